package notebook

import (
	"cmp"
	"reflect"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// SetField returns the file with one top-level frontmatter key set to a string,
// or to null if value is empty. Every other byte stays as it was.
//
// YAML has too many spellings to trust one way of editing, so each candidate is
// parsed, and the first that changes that key and nothing else is taken.
func SetField(data []byte, key, value string) ([]byte, error) {
	s, err := split(data)
	if err != nil {
		return nil, err
	}
	want, err := s.frontmatter()
	if err != nil {
		return nil, err
	}
	var wanted any
	if value != "" {
		wanted = value
	}
	if current, present := want.Get(key); present && current == wanted {
		return data, nil
	}
	want.Set(key, wanted)

	if b, ok := readBlock(s.block); ok {
		for _, block := range b.edits(key, wanted) {
			s.block = block
			got, err := s.frontmatter()
			if err == nil && reflect.DeepEqual(jsjson.Unordered(got), jsjson.Unordered(want)) {
				return s.bytes(), nil
			}
		}
	}
	return nil, &ParseError{KeyLine(data, key), key + " cannot be changed without changing other keys; give it a plain line of its own"}
}

// KeyLine returns the line of the file that holds a top-level key, or 0.
func KeyLine(data []byte, key string) int {
	s, err := split(data)
	if err != nil {
		return 0
	}
	if b, ok := readBlock(s.block); ok {
		if i := b.find(key); i >= 0 {
			return s.linesBefore() + b.root.Content[i].Line
		}
	}
	return 0
}

// A block is frontmatter text together with the positions of its entries.
type block struct {
	text string
	root *yaml.Node
}

func readBlock(text string) (block, bool) {
	var file yaml.Node
	if yaml.Unmarshal([]byte(text), &file) != nil || len(file.Content) == 0 || len(file.Content[0].Content) == 0 {
		return block{}, false
	}
	return block{text, file.Content[0]}, file.Content[0].Kind == yaml.MappingNode
}

// find returns the index of the key's node, or -1. Of repeated keys the last counts.
func (b block) find(key string) int {
	for i := len(b.root.Content) - 2; i >= 0; i -= 2 {
		if node := b.root.Content[i]; node.Kind == yaml.ScalarNode && node.Value == key {
			return i
		}
	}
	return -1
}

// offset turns a node's position into bytes, counting lines as the YAML parser does.
func (b block) offset(node *yaml.Node) int {
	line, column := 1, 1
	for i, r := range b.text {
		if line > node.Line || (line == node.Line && column == node.Column) {
			return i
		}
		column++
		if strings.ContainsRune("\r\n\u0085\u2028\u2029", r) && !strings.HasPrefix(b.text[i:], "\r\n") {
			line, column = line+1, 1
		}
	}
	return len(b.text)
}

// edits returns ways to set the key, the least intrusive first.
func (b block) edits(key string, value any) []string {
	var edits []string
	flow := b.root.Style&yaml.FlowStyle != 0
	if i := b.find(key); i >= 0 {
		node := b.root.Content[i+1]
		start := b.offset(node)
		text := spell(value, node.Style, flow)
		if length, ok := scalarLength(b.text[start:], node); ok && length > 0 {
			edits = append(edits, b.text[:start]+text+b.text[start+length:])
		} else if ok {
			edits = append(edits, b.text[:start]+" "+text+b.text[start:])
		}
		if comment := cmp.Or(node.LineComment, b.root.Content[i].LineComment); comment != "" {
			text += " " + comment
		}
		if !flow {
			edits = append(edits, b.text[:b.offset(b.root.Content[i])]+key+": "+text+b.text[b.entryEnd(i):])
		}
	}
	// A new entry also overrides one that cannot be edited, such as a merged or anchored one.
	first, end := b.offset(b.root.Content[0]), lineEnd(b.text)
	indent := strings.Repeat(" ", b.root.Content[0].Column-1)
	if flow {
		return append(edits, b.text[:first]+doubleQuoted(key)+": "+spell(value, 0, true)+","+end+indent+b.text[first:])
	}
	return append(edits, b.text+indent+key+": "+yamlScalar(value)+end)
}

// spell writes a value in the quotes that the old one had.
func spell(value any, style yaml.Style, flow bool) string {
	text, isString := value.(string)
	switch {
	case isString && (flow || style&yaml.DoubleQuotedStyle != 0):
		return doubleQuoted(text)
	case isString && style&yaml.SingleQuotedStyle != 0 && !strings.ContainsFunc(text, needsEscape):
		return singleQuoted(text)
	}
	return yamlScalar(value)
}

// scalarLength measures the quoted, one-line or alias value that text starts with.
func scalarLength(text string, node *yaml.Node) (int, bool) {
	switch {
	case node.Kind == yaml.AliasNode:
		return len("*" + node.Value), true
	case node.Kind != yaml.ScalarNode || node.Anchor != "":
		return 0, false
	case node.Style == 0:
		return len(node.Value), strings.HasPrefix(text, node.Value)
	case node.Style != yaml.SingleQuotedStyle && node.Style != yaml.DoubleQuotedStyle:
		return 0, false
	}
	for i := 1; i < len(text); i++ {
		if (text[0] == '"' && text[i] == '\\') || (text[0] == '\'' && strings.HasPrefix(text[i:], "''")) {
			i++
		} else if text[i] == text[0] {
			return i + 1, true
		}
	}
	return 0, false
}

// entryEnd returns where the entry whose key is node i ends, short of the blank
// lines and comments that lead up to the next.
func (b block) entryEnd(i int) int {
	start, limit := b.offset(b.root.Content[i]), len(b.text)
	if i+2 < len(b.root.Content) {
		limit = max(start, b.offset(b.root.Content[i+2]))
	}
	end := start
	for rest := b.text[start:limit]; rest != ""; {
		lineStart := limit - len(rest)
		var line string
		line, _, rest = cutLine(rest)
		if first, _ := utf8.DecodeRuneInString(strings.TrimSpace(line)); first != '#' && !isBlank(line) {
			end = lineStart + len(line)
		}
	}
	return end
}
