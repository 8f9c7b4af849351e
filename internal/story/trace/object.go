package trace

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// An object is a JSON object. Reading a nil one gives zero values, so a chain
// of lookups needs no checks.
type object = *jsjson.Object

func text(o object, key string) string  { return jsjson.Field[string](o, key) }
func child(o object, key string) object { return jsjson.Field[object](o, key) }
func list(o object, key string) []any   { return jsjson.Field[[]any](o, key) }
func flag(o object, key string) bool    { return jsjson.Field[bool](o, key) }

// first returns the first of keys that has a value other than null.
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
	for _, key := range keys {
		if _, ok := o.Get(key); ok {
			return true
		}
	}
	return false
}

// number returns the first of keys as a count or a duration, or nil.
func number(o object, keys ...string) *float64 {
	n, _ := first(o, keys...).(json.Number)
	if f, err := n.Float64(); err == nil && f >= 0 && f < math.MaxInt64 {
		return &f
	}
	return nil
}

func asObject(v any) object {
	o, _ := v.(object)
	return o
}

// without returns a copy of o that lacks keys.
func without(o object, keys ...string) object {
	rest := &jsjson.Object{}
	for key, value := range o.All() {
		if !slices.Contains(keys, key) {
			rest.Set(key, value)
		}
	}
	return rest
}

// eachObject calls visit for each item of a list, all of which must be objects.
func eachObject(items []any, name string, visit func(object) error) error {
	for i, item := range items {
		o, ok := item.(object)
		if !ok {
			return fmt.Errorf("%s[%d]: expected an object, found %s", name, i, jsjson.TypeName(item))
		}
		if err := visit(o); err != nil {
			return fmt.Errorf("%s[%d]: %w", name, i, err)
		}
	}
	return nil
}

// eachIn is eachObject for the list at key, which may be absent or null.
func eachIn(o object, key string, visit func(object) error) error {
	v := first(o, key)
	items, ok := v.([]any)
	if v != nil && !ok {
		return fmt.Errorf("%s: expected an array, found %s", key, jsjson.TypeName(v))
	}
	return eachObject(items, key, visit)
}
