package release

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/schemas"
)

var limitKeywords = []string{
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength",
	"minItems", "maxItems", "minProperties", "maxProperties", "pattern", "uniqueItems",
}

// addSchema adds a JSON Schema under name, a property under name.KEY, and items under name[].
// Alternatives share one shape. file holds the schema, and open lists the references being followed.
func (s surface) addSchema(name string, schema any, file string, open []string) {
	sh := s.at(name)
	keywords, _ := schema.(map[string]any)
	add := func(suffix string, schema any) { s.addSchema(name+suffix, schema, file, open) }
	for keyword, value := range keywords {
		object, _ := value.(map[string]any)
		list, isList := value.([]any)
		if !isList || keyword == "const" {
			list = []any{value}
		}
		switch keyword {
		case "$ref":
			if target, targetFile, id := resolve(file, value.(string)); !slices.Contains(open, id) {
				s.addSchema(name, target, targetFile, append(slices.Clone(open), id))
			}
		case "type":
			sh.Types = union(sh.Types, list, func(v any) string { return v.(string) })
		case "enum", "const":
			sh.Values = union(sh.Values, list, compact)
		case "required":
			for _, key := range list {
				s.at(fmt.Sprint(name, ".", key)).Required = true
			}
		case "properties":
			for key, property := range object {
				add("."+key, property)
			}
		case "additionalProperties":
			if value == false {
				sh.limit(keyword, value)
			} else if len(object) > 0 {
				add(".*", object)
			}
		case "items":
			add("[]", value)
		case "anyOf", "oneOf", "allOf":
			for _, branch := range list {
				add("", branch)
			}
		case "then":
			add(condition(keywords["if"]), value)
		case "else":
			add("", value)
		default:
			if slices.Contains(limitKeywords, keyword) {
				sh.limit(keyword, value)
			}
		}
	}
}

func (s surface) at(name string) *shape {
	if s[name] == nil {
		s[name] = &shape{}
	}
	return s[name]
}

// limit keeps the looser of two alternatives' limits, whichever comes first.
func (s *shape) limit(keyword string, value any) {
	if s.Limits == nil {
		s.Limits = map[string]any{}
	}
	if known, ok := s.Limits[keyword]; !ok || tighter(keyword, value, known) {
		s.Limits[keyword] = value
	}
}

func union(known []string, more []any, text func(any) string) []string {
	for _, v := range more {
		known = append(known, text(v))
	}
	slices.Sort(known)
	return slices.Compact(known)
}

// condition names the case that an "if" picks, such as "(tool-called)". One that tests only a type has no name.
func condition(schema any) string {
	var names []string
	properties, _ := testkit.At(schema, "properties").(map[string]any)
	for _, property := range properties {
		for _, name := range []any{testkit.At(property, "const"), testkit.At(property, "enum.0")} {
			if name != nil {
				names = append(names, fmt.Sprint(name))
			}
		}
	}
	if names == nil {
		return ""
	}
	slices.Sort(names)
	return "(" + strings.Join(names, " ") + ")"
}

// resolve follows a reference from an embedded file. id is the same however the reference is spelt.
func resolve(from, ref string) (target any, file, id string) {
	file, pointer, _ := strings.Cut(ref, "#")
	if file == "" {
		file = from
	} else {
		file = path.Join(path.Dir(from), file)
	}
	text, err := fs.ReadFile(schemas.FS, file)
	if err != nil {
		panic(err) // the binary would not start either
	}
	return testkit.At(decode(string(text)), strings.ReplaceAll(pointer, "/", ".")), file, file + "#" + pointer
}
