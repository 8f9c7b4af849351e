package schema

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// maxRefDepth tells a recursive schema, which cannot be written out, from a deep one.
const maxRefDepth = 16

// Inlined returns the schema as one self-contained value, with every $ref replaced by its
// target and without $schema, which some hosts refuse. The caller must not change it.
// It panics on a recursive schema.
func (s *Schema) Inlined() *jsjson.Object { return must(s.inlined()) }

func (s *Schema) inline() (*jsjson.Object, error) {
	root, err := s.read(s.name)
	if err != nil {
		return nil, err
	}
	v, err := s.expand(root, s.name, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	object, _ := v.(*jsjson.Object)
	return object, nil
}

// expand copies the subschema v of the given file. Keywords beside a $ref win over the target's.
func (s *Schema) expand(v any, file string, refs int) (any, error) {
	sub, ok := v.(*jsjson.Object)
	if !ok {
		return v, nil
	}
	out := &jsjson.Object{}
	if ref := jsjson.Field[string](sub, "$ref"); ref != "" {
		if refs == maxRefDepth {
			return nil, fmt.Errorf("$ref %q is recursive", ref)
		}
		target, targetFile, err := s.resolve(file, ref)
		if err == nil {
			target, err = s.expand(target, targetFile, refs+1)
		}
		if err != nil {
			return nil, err
		}
		if object, ok := target.(*jsjson.Object); ok {
			out = object
		}
	}
	for keyword, value := range sub.All() {
		if slices.Contains([]string{"$ref", "$schema", "$id", "$defs", "$comment"}, keyword) {
			continue
		}
		var failed error
		out.Set(keyword, MapSubschemas(keyword, value, func(child any) any {
			expanded, err := s.expand(child, file, refs)
			if err != nil {
				failed = err
			}
			return expanded
		}))
		if failed != nil {
			return nil, failed
		}
	}
	return out, nil
}

// MapSubschemas returns a keyword's value with f applied to each schema directly in it.
func MapSubschemas(keyword string, value any, f func(any) any) any {
	if _, isList := value.([]any); isList && keyword == "items" {
		keyword = "prefixItems" // as drafts before 2020 wrote it
	}
	switch keyword {
	case "items", "additionalItems", "unevaluatedItems", "additionalProperties", "unevaluatedProperties",
		"propertyNames", "contains", "not", "if", "then", "else":
		return f(value)
	case "anyOf", "oneOf", "allOf", "prefixItems":
		list, _ := value.([]any)
		out := make([]any, len(list))
		for i, child := range list {
			out[i] = f(child)
		}
		return out
	case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
		named, _ := value.(*jsjson.Object)
		out := &jsjson.Object{}
		for name, child := range named.All() {
			out.Set(name, f(child))
		}
		return out
	}
	return value
}

// resolve returns the subschema that ref names, seen from file, and the file it is in.
func (s *Schema) resolve(file, ref string) (any, string, error) {
	name, fragment, _ := strings.Cut(ref, "#")
	if name != "" {
		file = path.Join(path.Dir(file), name)
	}
	root, err := s.read(file)
	if err != nil {
		return nil, "", err
	}
	pointer, _ := url.PathUnescape(fragment)
	target := at(root, slices.Collect(jsontext.Pointer(pointer).Tokens()))
	if target == nil {
		return nil, "", fmt.Errorf("$ref %q leads nowhere", ref)
	}
	return target, file, nil
}
