package notebook

import (
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/textfile"
)

const (
	// maxDepth limits the nesting of frontmatter.
	maxDepth = 64
	// MaxValues limits its values, each of which takes hundreds of bytes to check.
	MaxValues = 100_000
	// maxMarks limits the punctuation of frontmatter that is larger than any we write. The
	// parser builds every value, at 200 bytes each, before any can be counted.
	maxMarks = 500_000
)

var tooDeep = fmt.Sprintf("the frontmatter is nested deeper than the limit of %d levels", maxDepth)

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
	line := s.linesBefore() + 1
	if len(s.block) > MaxWriteBytes && document.Marks(s.block) > maxMarks {
		return nil, &ParseError{line, fmt.Sprintf(
			"the frontmatter has more than the limit of %d commas, colons, dashes and brackets; move bulky data to the body", maxMarks)}
	}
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
		if problem.Kind == fault.TooDeep {
			problem.Cause = tooDeep // the parsers have higher limits of their own
		}
		return nil, &ParseError{s.linesBefore() + problem.Line, problem.Cause}
	}
	var object *jsjson.Object
	if len(docs) == 1 {
		object, _ = docs[0].Value.(*jsjson.Object)
	}
	if object.Len() == 0 {
		return nil, &ParseError{line, "the frontmatter must be lines of key: value"}
	}
	if excess := overLimit(object, "the frontmatter, with its aliases expanded,", MaxFileBytes); excess != "" {
		return nil, &ParseError{line, excess}
	}
	// No result may hold such a number, so one in a title would fail the whole list.
	if path, found := schema.HugeNumber(object); found {
		return nil, &ParseError{line, fmt.Sprintf("the number in %.60q is too large or too long; put it in quotes", path[0])}
	}
	return object, nil
}

// overLimit says which limit the frontmatter is over, or returns "". subject is what has too many bytes.
func overLimit(frontmatter *jsjson.Object, subject string, maxBytes int64) string {
	var e extent
	switch e.add(frontmatter, 1); {
	case e.depth > maxDepth:
		return tooDeep
	case e.values > MaxValues:
		return fmt.Sprintf("the frontmatter has more than the limit of %d values", MaxValues)
	case int64(e.bytes) > maxBytes:
		return subject + " is over the limit of " + textfile.Size(maxBytes)
	}
	return ""
}

// An extent is how deeply a value is nested, and the values and bytes of text in it.
type extent struct{ depth, values, bytes int }

func (e *extent) add(value any, level int) {
	e.values++
	switch v := value.(type) {
	case *jsjson.Object:
		e.depth = max(e.depth, level)
		for key, member := range v.All() {
			e.bytes += len(key)
			e.add(member, level+1)
		}
	case []any:
		e.depth = max(e.depth, level)
		for _, member := range v {
			e.add(member, level+1)
		}
	case json.Number:
		e.bytes += len(v)
	case string:
		e.bytes += len(v)
	}
}
