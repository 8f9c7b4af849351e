package registry

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
)

// DefaultMaxValues limits the JSON values in a call's arguments. Each costs hundreds of
// bytes to hold and to check, so the limit on a message's size is not enough.
const DefaultMaxValues = 1_000_000

// An argumentReader turns what a host sent into one tool's arguments.
type argumentReader struct {
	tool      string
	maxValues int
}

func (r argumentReader) parse(text []byte) (any, error) {
	if jsjson.Count(text) > r.maxValues {
		return nil, fault.New(fault.TooLarge, "the arguments hold more than the limit of %d values", r.maxValues).
			WithRemedy("Send less in one call.")
	}
	v, err := jsjson.Parse(text)
	if err != nil {
		return nil, invalidArguments(r.tool, fault.Problem{Cause: err.Error()})
	}
	return v, nil
}

// object accepts an object, that object as a JSON string, null, or nothing.
func (r argumentReader) object(raw []byte) (*jsjson.Object, error) {
	if len(bytes.TrimSpace(raw)) == 0 {
		return &jsjson.Object{}, nil
	}
	v, err := r.parse(raw)
	if text, ok := v.(string); ok {
		v, err = r.parse([]byte(text))
	}
	if object, ok := v.(*jsjson.Object); ok {
		return object, nil
	}
	switch {
	case err != nil:
		return nil, err
	case v != nil:
		return nil, invalidArguments(r.tool, fault.Problem{Cause: "the arguments must be an object"})
	}
	return &jsjson.Object{}, nil
}

// mend repairs arguments that a host has altered. Hosts send an unset option as null, "" or "null", and may send any
// other value as JSON inside a string. A value that is already valid is not changed.
func (r argumentReader) mend(args *jsjson.Object, input *schema.Schema) (*jsjson.Object, error) {
	shape := input.Shape()
	out := &jsjson.Object{}
	for key, value := range args.All() {
		property, known := shape.Properties[key]
		if value == nil && (!known || !property.Allows("null")) {
			continue
		}
		text, isText := value.(string)
		if isText && known && (text == "" || text == "null") && !slices.Contains(shape.Required, key) && refuses(input, key, text) {
			continue
		}
		if isText && !property.Allows("string") {
			inner, err := r.parse([]byte(text))
			if fault.Is(err, fault.TooLarge) {
				return nil, err
			}
			if name := jsjson.TypeName(inner); (name == "object" || name == "array") && property.Allows(name) {
				value = inner
			}
		}
		out.Set(key, unquote(value, property))
	}
	return out, nil
}

// maxQuoted is the longest string that is tried as a number or a boolean.
const maxQuoted = 64

// unquote turns "2" and "true" into 2 and true, at any depth, where the schema takes those and no string.
// It does not look inside a value that has several alternative schemas.
func unquote(value any, shape *schema.Shape) any {
	if shape == nil {
		return value
	}
	switch v := value.(type) {
	case string:
		if shape.Allows("string") || len(v) > maxQuoted {
			break
		}
		inner, _ := jsjson.Parse([]byte(v))
		if name := jsjson.TypeName(inner); (name == "number" || name == "boolean") && shape.Allows(name) {
			return inner
		}
	case []any:
		for i, item := range v {
			v[i] = unquote(item, shape.Items)
		}
	case *jsjson.Object:
		for key, member := range v.All() {
			property, _ := shape.Property(key)
			v.Set(key, unquote(member, property))
		}
	}
	return value
}

// withoutUnread drops the invalid values of [Tool.Added] arguments that the call's action does not read.
func (e *entry) withoutUnread(args *jsjson.Object) *jsjson.Object {
	for name, action := range e.Added {
		if value, given := args.Get(name); given && action != jsjson.Field[string](args, "action") && refuses(e.input, name, value) {
			args = args.Without(name)
		}
	}
	return args
}

func refuses(input *schema.Schema, key string, value any) bool {
	return slices.ContainsFunc(input.Validate(jsjson.NewObject(key, value)), func(p fault.Problem) bool {
		return len(p.Steps) > 0 && p.Steps[0] == key
	})
}

// declared prepares valid arguments for encoding/json. It drops undeclared keys, which encoding/json could match to a
// field by ignoring case. It also writes 2.0 as 2 where the schema wants an integer, because encoding/json refuses
// 2.0 there.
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
