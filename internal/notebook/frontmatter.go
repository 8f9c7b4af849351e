package notebook

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/textfile"
)

// maxDepth limits the nesting of frontmatter.
const maxDepth = 64

var dialect = document.Options{LastKeyWins: true, Scalar: func(n *yaml.Node) (any, error) {
	switch {
	case n.Style&yaml.TaggedStyle != 0:
		return taggedScalar(n.Tag, n.Value)
	case n.Style != 0:
		return n.Value, nil
	}
	return plainScalar(n.Value)
}}

// frontmatter parses the block, as YAML 1.1 or as JSON.
func (s source) frontmatter() (*jsjson.Object, error) {
	var docs []*document.Document
	var err error
	if s.isJSON {
		docs = make([]*document.Document, 1)
		docs[0], err = document.JSON("", s.block, dialect)
	} else {
		docs, err = document.YAML("", s.block, dialect)
	}
	if err != nil {
		problem := fault.From(err).Problems[0]
		return nil, &ParseError{s.linesBefore() + problem.Line, problem.Cause}
	}
	var object *jsjson.Object
	if len(docs) == 1 {
		object, _ = docs[0].Value.(*jsjson.Object)
	}
	line := s.linesBefore() + 1
	switch depth, size := measure(object); {
	case object.Len() == 0:
		return nil, &ParseError{line, "the frontmatter must be lines of key: value"}
	case depth > maxDepth:
		return nil, &ParseError{line, fmt.Sprintf("the frontmatter is nested deeper than the limit of %d levels", maxDepth)}
	case size > MaxFileBytes:
		return nil, &ParseError{line, "with its aliases expanded, the frontmatter is over the limit of " + textfile.Size(MaxFileBytes)}
	}
	return object, nil
}

// measure returns how deeply a value is nested, and the bytes of text in it.
func measure(value any) (depth, size int) {
	add := func(member any) {
		d, n := measure(member)
		depth, size = max(depth, d), size+n
	}
	switch v := value.(type) {
	case *jsjson.Object:
		for key, member := range v.All() {
			size += len(key)
			add(member)
		}
	case []any:
		for _, member := range v {
			add(member)
		}
	default:
		return 0, len(Display(v))
	}
	return depth + 1, size
}
