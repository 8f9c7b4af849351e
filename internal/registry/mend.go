package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
)

// parseArguments accepts an object, that object as a JSON string, null, or nothing.
func parseArguments(raw []byte) (*jsjson.Object, error) {
	if len(bytes.TrimSpace(raw)) == 0 {
		return &jsjson.Object{}, nil
	}
	v, err := jsjson.Parse(raw)
	if text, ok := v.(string); ok {
		v, err = jsjson.Parse([]byte(text))
	}
	if object, ok := v.(*jsjson.Object); ok {
		return object, nil
	}
	switch {
	case err != nil:
		return nil, err
	case v != nil:
		return nil, errors.New("the arguments must be an object")
	}
	return &jsjson.Object{}, nil
}

// mend undoes what hosts do to top-level arguments: an unset option arrives as null, "" or
// "null", and an object or array as a JSON string. A value that is valid as it stands stays.
func mend(args *jsjson.Object, input *schema.Schema) *jsjson.Object {
	shape := input.Shape()
	out := &jsjson.Object{}
	for key, value := range args.All() {
		property, known := shape.Properties[key]
		if value == nil && (!known || !property.Allows("null")) {
			continue
		}
		if text, ok := value.(string); ok && known {
			if (text == "" || text == "null") && !slices.Contains(shape.Required, key) && refuses(input, key, text) {
				continue
			}
			if !property.Allows("string") {
				value = unquoted(text, property)
			}
		}
		out.Set(key, value)
	}
	return out
}

func refuses(input *schema.Schema, key, text string) bool {
	return slices.ContainsFunc(input.Validate(jsjson.NewObject(key, text)), func(p fault.Problem) bool { return p.Path == key })
}

// unquoted returns the object or array that text spells, if one is wanted; else text.
func unquoted(text string, wanted *schema.Shape) any {
	v, _ := jsjson.Parse([]byte(text))
	if name := jsjson.TypeName(v); (name == "object" || name == "array") && wanted.Allows(name) {
		return v
	}
	return text
}

// declared readies valid arguments for encoding/json. That would match an unknown key to a
// field by letter case, and refuse 2.0 for an integer.
func declared(args *jsjson.Object, shape *schema.Shape) *jsjson.Object {
	out := &jsjson.Object{}
	for key, value := range args.All() {
		property, known := shape.Properties[key]
		if !known {
			continue
		}
		if n, ok := value.(json.Number); ok && slices.Contains(property.For(n).Types, "integer") {
			value = jsjson.Float(n)
		}
		out.Set(key, value)
	}
	return out
}
