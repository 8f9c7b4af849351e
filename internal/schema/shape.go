package schema

import (
	"encoding/json"
	"slices"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// A Shape is what a schema says about structure: enough to change a value and keep it valid.
// A nil *Shape allows anything.
type Shape struct {
	Types      []string // empty: any
	Properties map[string]*Shape
	Required   []string
	Others     *Shape // of the keys not in Properties
	Items      *Shape
	MinItems   int
	// Whole is set by "x-whole": true, and for values that a cut would make invalid:
	// those with enum, const, pattern or maxLength.
	Whole bool

	branches []*Shape // of anyOf or oneOf
	options  []any    // of enum or const
}

// Shape returns the schema's structure. It panics on a recursive schema.
func (s *Schema) Shape() *Shape { return s.shape() }

func shapeOf(v any) *Shape {
	sub, _ := v.(*jsjson.Object)
	if sub == nil {
		return nil
	}
	get := func(keyword string) any { v, _ := sub.Get(keyword); return v }
	s := &Shape{
		Types:      stringList(get("type")),
		Required:   stringList(get("required")),
		Properties: map[string]*Shape{},
		Others:     shapeOf(get("additionalProperties")),
		Items:      shapeOf(get("items")),
		MinItems:   int(jsjson.Float(jsjson.Field[json.Number](sub, "minItems"))),
		options:    jsjson.Field[[]any](sub, "enum"),
	}
	if constant, ok := sub.Get("const"); ok {
		s.options = []any{constant}
	}
	s.Whole = get("x-whole") == true || s.options != nil || get("pattern") != nil || get("maxLength") != nil
	for name, property := range jsjson.Field[*jsjson.Object](sub, "properties").All() {
		s.Properties[name] = shapeOf(property)
	}
	for _, branch := range slices.Concat(jsjson.Field[[]any](sub, "anyOf"), jsjson.Field[[]any](sub, "oneOf")) {
		s.branches = append(s.branches, shapeOf(branch))
	}
	return s
}

func stringList(v any) []string {
	items, ok := v.([]any)
	if !ok {
		items = []any{v}
	}
	var out []string
	for _, item := range items {
		if s, ok := item.(string); ok {
			out = append(out, s)
		}
	}
	return out
}

// Allows reports whether a value may have the JSON Schema type.
func (s *Shape) Allows(typeName string) bool {
	if s == nil {
		return true
	}
	if len(s.branches) > 0 && len(s.Types) == 0 {
		return slices.ContainsFunc(s.branches, func(b *Shape) bool { return b.Allows(typeName) })
	}
	return len(s.Types) == 0 || slices.Contains(s.Types, typeName) || typeName == "number" && slices.Contains(s.Types, "integer")
}

// For returns the shape that applies to v; never nil. Among alternatives that is the first
// of v's type whose required keys v has and whose constants it agrees with.
func (s *Shape) For(v any) *Shape {
	if s == nil {
		return &Shape{}
	}
	if len(s.Properties) == 0 && !s.Whole {
		for _, branch := range s.branches {
			if branch.suits(v) {
				return branch.For(v)
			}
		}
	}
	return s
}

func (s *Shape) suits(v any) bool {
	if s == nil {
		return true
	}
	if word, ok := v.(string); ok && s.options != nil {
		return slices.Contains(s.options, any(word))
	}
	object, _ := v.(*jsjson.Object)
	for _, key := range s.Required {
		if value, ok := object.Get(key); object != nil && (!ok || !s.Properties[key].suits(value)) {
			return false
		}
	}
	if len(s.branches) > 0 && !slices.ContainsFunc(s.branches, func(b *Shape) bool { return b.suits(v) }) {
		return false
	}
	return s.Allows(jsjson.TypeName(v))
}

// Property returns the shape of a key's value, and whether the schema names that key.
func (s *Shape) Property(key string) (*Shape, bool) {
	if property, ok := s.Properties[key]; ok {
		return property, true
	}
	return s.Others, slices.Contains(s.Required, key)
}
