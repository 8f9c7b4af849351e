package document

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/textfile"
)

// YAML parses decoded text into its documents, leaving out the empty ones. Aliases and
// `<<` merges are expanded. A key that is no string becomes its JSON text.
// Every error is a *[fault.Error].
func YAML(source, text string, opts Options) ([]*Document, error) {
	if opts.Scalar == nil {
		opts.Scalar = coreScalar
	}
	if Marks(text) > maxValues {
		return nil, invalid(fault.Problem{Source: source, Line: 1 + opts.LineOffset, Cause: fmt.Sprintf(
			"it has more than the limit of %d commas, colons, dashes and brackets; split it, or keep bulky data in another file", maxValues)})
	}
	c := &converter{source: source, Options: opts}
	dec := yaml.NewDecoder(strings.NewReader(text))
	var docs []*Document
	for {
		var top yaml.Node
		if err := dec.Decode(&top); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			p := syntaxProblem(text, err)
			p.Source, p.Line = source, p.Line+opts.LineOffset
			return nil, invalid(p)
		}
		root := top.Content[0]
		if root.Tag == "!!null" && root.Value == "" {
			continue
		}
		value, err := c.convert(root, 0)
		if err != nil {
			return nil, err
		}
		docs = append(docs, &Document{Source: source, Value: value, Node: root, locate: func(path []string, key bool) (int, int) {
			n := find(root, path, key)
			return n.Line + opts.LineOffset, n.Column
		}})
	}
}

// Marks counts the characters that can start a YAML value, as an estimate of the number of values. An exact count
// would come too late, because the YAML library first builds the whole document.
func Marks(text string) (count int) {
	for _, mark := range []string{",", ":", "-", "?", "[", "{"} {
		count += strings.Count(text, mark)
	}
	return count
}

type converter struct {
	Options
	source string

	aliases                 []*yaml.Node // the aliases being expanded, outermost first
	aliasValues, aliasBytes int
}

// errorAt reports a problem at n. args may quote the user's text, so they go in Cause and never in Rule.
func (c *converter) errorAt(n *yaml.Node, format string, args ...any) error {
	p := fault.Problem{
		Kind: fault.Syntax, Cause: fmt.Sprintf(format, args...), Rule: "cannot be read as it is written; put the value in quotes",
	}
	if len(args) == 0 {
		p.Rule = p.Cause
	}
	return c.problemAt(n, p)
}

func (c *converter) problemAt(n *yaml.Node, p fault.Problem) error {
	p.Source, p.Line, p.Column = c.source, n.Line+c.LineOffset, n.Column
	return invalid(p)
}

func (c *converter) convert(n *yaml.Node, depth int) (any, error) {
	if depth > maxDepth {
		return nil, c.problemAt(n, tooDeep)
	}
	if len(c.aliases) > 0 {
		c.aliasValues++
		c.aliasBytes += len(n.Value)
		if c.aliasValues > maxAliasValues || c.aliasBytes > maxAliasBytes {
			return nil, c.errorAt(c.aliases[0], "aliases expand to more than %d values or %s", maxAliasValues, textfile.Size(maxAliasBytes))
		}
	}
	switch {
	case n.Kind == yaml.AliasNode:
		if slices.Contains(c.aliases, n) {
			return nil, c.errorAt(n, "the alias *%s contains itself", n.Value)
		}
		c.aliases = append(c.aliases, n)
		defer func() { c.aliases = c.aliases[:len(c.aliases)-1] }()
		return c.convert(n.Alias, depth)
	case n.Kind == yaml.ScalarNode:
		v, err := c.Scalar(n)
		if err != nil {
			return nil, c.errorAt(n, "%v", err)
		}
		return v, nil
	case n.Kind == yaml.SequenceNode && n.Tag == "!!seq":
		return c.sequence(n, depth)
	case n.Kind == yaml.MappingNode && n.Tag == "!!map":
		return c.mapping(n, depth)
	}
	return nil, c.errorAt(n, "unknown tag %s", n.Tag)
}

func (c *converter) sequence(n *yaml.Node, depth int) (any, error) {
	items := make([]any, len(n.Content))
	for i, item := range n.Content {
		var err error
		if items[i], err = c.convert(item, depth+1); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (c *converter) mapping(n *yaml.Node, depth int) (any, error) {
	object := &jsjson.Object{}
	own := make(map[string]bool, len(n.Content)/2)
	for pair := range slices.Chunk(n.Content, 2) {
		value, err := c.convert(pair[1], depth+1)
		if err != nil {
			return nil, err
		}
		if pair[0].Tag == "!!merge" {
			if !merge(object, value) {
				return nil, c.errorAt(pair[1], "<< takes a mapping or a list of mappings")
			}
			continue
		}
		key, err := c.key(pair[0], depth+1)
		if err != nil {
			return nil, err
		}
		if own[key] && !c.LastKeyWins {
			return nil, c.problemAt(pair[0], repeated(key))
		}
		if c.NoBareKeys && n.Style&yaml.FlowStyle != 0 && pair[1].Tag == "!!null" && pair[1].Value == "" {
			return nil, c.errorAt(pair[0], "the key %.60q has no value; put a space after a colon, quote text that has a comma, or write null", key)
		}
		own[key] = true
		object.Set(key, value)
	}
	return object, nil
}

func (c *converter) key(n *yaml.Node, depth int) (string, error) {
	if cmp.Or(n.Alias, n).Kind != yaml.ScalarNode {
		return "", c.errorAt(n, "a key must be plain text; quote a value that starts with { or [")
	}
	v, err := c.convert(n, depth)
	if text, ok := v.(string); ok || err != nil {
		return text, err
	}
	text, err := jsjson.Marshal(v)
	return string(text), err
}

// merge adds the keys that object lacks, from a mapping or a list of them.
func merge(object *jsjson.Object, from any) bool {
	sources, ok := from.([]any)
	if !ok {
		sources = []any{from}
	}
	for _, source := range sources {
		mapping, ok := source.(*jsjson.Object)
		if !ok {
			return false
		}
		for k, v := range mapping.All() {
			if _, present := object.Get(k); !present {
				object.Set(k, v)
			}
		}
	}
	return true
}

// find returns the node at path, its key node if key is set, or the nearest ancestor.
func find(n *yaml.Node, path []string, key bool) *yaml.Node {
	for i, step := range path {
		if n.Kind == yaml.AliasNode {
			n = n.Alias
		}
		at := -1
		if index, err := strconv.Atoi(step); n.Kind == yaml.SequenceNode && err == nil && index < len(n.Content) {
			at = index
		}
		for j := 0; n.Kind == yaml.MappingNode && j < len(n.Content); j += 2 {
			if n.Content[j].Value == step {
				at = j + 1
			}
		}
		if at < 0 {
			return n
		}
		if key && i == len(path)-1 && n.Kind == yaml.MappingNode {
			at--
		}
		n = n.Content[at]
	}
	return n
}
