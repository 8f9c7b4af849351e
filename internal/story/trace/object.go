package trace

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// An object is a JSON object. Reading a nil one gives zero values, so a chain
// of lookups needs no checks. A lookup with several keys takes the first that is not null.
type object = *jsjson.Object

func text(o object, keys ...string) string  { return as[string](first(o, keys...)) }
func child(o object, keys ...string) object { return as[object](first(o, keys...)) }
func list(o object, keys ...string) []any   { return as[[]any](first(o, keys...)) }
func flag(o object, keys ...string) bool    { return as[bool](first(o, keys...)) }
func asObject(v any) object                 { return as[object](v) }

func as[T any](v any) T {
	t, _ := v.(T)
	return t
}

func first(o object, keys ...string) any {
	for _, key := range keys {
		if v, _ := o.Get(key); v != nil {
			return v
		}
	}
	return nil
}

// has reports whether one of keys is present, even as null.
func has(o object, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { _, ok := o.Get(key); return ok })
}

// number returns a count or a duration, or nil.
func number(o object, keys ...string) *float64 {
	if n, ok := first(o, keys...).(json.Number); ok {
		if f, err := n.Float64(); err == nil && f >= 0 && f < math.MaxInt64 {
			return &f
		}
	}
	return nil
}

// decoded returns the object or the list that v is the JSON text of, or else v.
func decoded(v any) any {
	if said := strings.TrimSpace(as[string](v)); strings.HasPrefix(said, "{") || strings.HasPrefix(said, "[") {
		if parsed, ok := story.ParseText(said); ok {
			return parsed
		}
	}
	return v
}

// isEmpty reports whether v is blank, or an object whose values all are.
func isEmpty(v any) bool {
	if o := asObject(v); o != nil {
		return !slices.ContainsFunc(o.Keys(), func(key string) bool { return !story.IsBlank(first(o, key)) })
	}
	return story.IsBlank(v)
}

// arguments reads a call's input. A log may leave it out, and then it is not known.
func arguments(o object, keys ...string) story.Value {
	if v := first(o, keys...); v != nil {
		return story.Arguments(v)
	}
	return story.Value{}
}

// valueOf returns the value at key as it is.
func valueOf(o object, key string) story.Value {
	if v, ok := o.Get(key); ok {
		return story.Known(v)
	}
	return story.Value{}
}
