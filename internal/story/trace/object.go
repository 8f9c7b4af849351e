package trace

import (
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

type object = *jsjson.Object

func asObject(v any) object { return jsjson.As[object](v) }
func asText(v any) string   { return jsjson.As[string](v) }
func asList(v any) []any    { return jsjson.As[[]any](v) }

// decoded returns the object or the list that v is the JSON text of, or else v.
func decoded(v any) any {
	if said := strings.TrimSpace(asText(v)); strings.HasPrefix(said, "{") || strings.HasPrefix(said, "[") {
		if parsed, ok := story.ParseText(said); ok {
			return parsed
		}
	}
	return v
}

// isEmpty reports whether v is blank, or an object whose values all are.
func isEmpty(v any) bool {
	if o := asObject(v); o != nil {
		return !slices.ContainsFunc(o.Keys(), func(key string) bool { return !story.IsBlank(o.First(key)) })
	}
	return story.IsBlank(v)
}

// arguments reads a call's input. A log may leave it out, and then it is not known.
func arguments(o object, keys ...string) story.Value {
	return wire.Logged.Arguments(o.First(keys...))
}

// valueOf returns the value at key as it is.
func valueOf(o object, key string) story.Value {
	if v, ok := o.Get(key); ok {
		return story.Known(v)
	}
	return story.Value{}
}
