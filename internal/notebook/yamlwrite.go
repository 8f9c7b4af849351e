package notebook

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// maxSimpleKey is the longest key written before a colon; YAML parsers look only
// so far ahead, and a longer one takes the explicit "? key" form.
const maxSimpleKey = 120

// yamlWriter writes block YAML that a YAML 1.1 parser reads back unchanged. The
// library's encoder follows YAML 1.2, and leaves bare what 1.1 takes for a value.
type yamlWriter struct {
	strings.Builder
}

// mapping writes an object's entries in key order. The first starts where the
// cursor stands, and the others at indent.
func (w *yamlWriter) mapping(object *jsjson.Object, indent string) {
	for i, key := range slices.Sorted(slices.Values(object.Keys())) {
		if i > 0 {
			w.WriteString(indent)
		}
		name := yamlString(key)
		if len(name) > maxSimpleKey {
			name = "? " + name + "\n" + indent
		}
		w.WriteString(name + ":")
		value, _ := object.Get(key)
		w.value(value, indent+"  ", "\n"+indent+"  ")
	}
}

func (w *yamlWriter) sequence(items []any, indent string) {
	for i, item := range items {
		if i > 0 {
			w.WriteString(indent)
		}
		w.WriteString("-")
		w.value(item, indent+"  ", " ")
	}
}

// value writes what follows a colon or a dash; lead comes before a collection.
func (w *yamlWriter) value(value any, indent, lead string) {
	if object, ok := value.(*jsjson.Object); ok && object.Len() > 0 {
		w.WriteString(lead)
		w.mapping(object, indent)
	} else if items, ok := value.([]any); ok && len(items) > 0 {
		w.WriteString(lead)
		w.sequence(items, indent)
	} else if text, ok := value.(string); ok && fitsLiteral(text) {
		w.literal(text, indent)
	} else {
		w.WriteString(" " + yamlScalar(value) + "\n")
	}
}

// literal writes text as a block, which people find easier to read and edit.
func (w *yamlWriter) literal(text, indent string) {
	text, finalNewline := strings.CutSuffix(text, "\n")
	w.WriteString(" |")
	if !finalNewline {
		w.WriteString("-")
	}
	w.WriteString("\n")
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" {
			w.WriteString(indent + line)
		}
		w.WriteString("\n")
	}
}

// fitsLiteral reports whether a block keeps text exactly, even through an editor
// that strips trailing spaces.
func fitsLiteral(text string) bool {
	text = strings.TrimSuffix(text, "\n")
	return strings.Contains(text, "\n") && text == strings.TrimFunc(text, isSpace) &&
		!strings.Contains(text, " \n") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && needsEscape(r) })
}

// yamlScalar writes, on one line, a value that has no members.
func yamlScalar(value any) string {
	switch v := value.(type) {
	case string:
		return yamlString(v)
	case bool:
		return strconv.FormatBool(v)
	case json.Number:
		if !strings.ContainsAny(string(v), ".eE") {
			return string(v)
		}
		if f, err := v.Float64(); err == nil {
			return formatFloat(f)
		}
		return doubleQuoted(string(v)) // beyond a float's range
	case []any:
		return "[]"
	case *jsjson.Object:
		return "{}"
	}
	return "null"
}

func yamlString(s string) string {
	switch {
	case strings.ContainsFunc(s, needsEscape):
		return doubleQuoted(s)
	case fitsPlain(s):
		return s
	}
	return singleQuoted(s)
}

// fitsPlain is cautious: only text that starts with a letter goes unquoted, which
// rules out every number, date and indicator at once.
func fitsPlain(s string) bool {
	if strings.IndexFunc(s, unicode.IsLetter) != 0 || s != strings.TrimFunc(s, isSpace) ||
		strings.Contains(s+" ", ": ") || strings.Contains(s, " #") {
		return false
	}
	if strings.EqualFold(s, "y") || strings.EqualFold(s, "n") {
		return false // booleans in the YAML 1.1 specification, though not in PyYAML
	}
	value, err := plainScalar(s)
	return err == nil && value == s
}

func needsEscape(r rune) bool {
	return unicode.IsControl(r) || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff
}

func singleQuoted(s string) string {
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}

// doubleQuoted uses only the escapes that YAML and JSON share.
func doubleQuoted(s string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\t':
			b.WriteString(`\t`)
		case needsEscape(r):
			fmt.Fprintf(&b, `\u%04X`, r)
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
	return b.String()
}
