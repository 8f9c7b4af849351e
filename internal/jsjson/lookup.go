package jsjson

import (
	"encoding/json"
	"math"
	"slices"
)

// These lookups are for JSON that other programs wrote. A value that is absent or of another type
// reads as the zero value, so a chain such as o.Child("usage").Amount("tokens") needs no checks.
// Several keys are spellings of one field, and the first that is not null counts.

// First returns the first value of keys that is not null, or nil.
func (o *Object) First(keys ...string) any {
	for _, key := range keys {
		if v, _ := o.Get(key); v != nil {
			return v
		}
	}
	return nil
}

// Has reports whether one of keys is present, even as null.
func (o *Object) Has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { _, ok := o.find(key); return ok })
}

// Text returns a string.
func (o *Object) Text(keys ...string) string { return As[string](o.First(keys...)) }

// Flag returns a boolean.
func (o *Object) Flag(keys ...string) bool { return As[bool](o.First(keys...)) }

// Child returns an object.
func (o *Object) Child(keys ...string) *Object { return As[*Object](o.First(keys...)) }

// List returns an array.
func (o *Object) List(keys ...string) []any { return As[[]any](o.First(keys...)) }

// Objects returns an array of objects. An item of another type is nil, which reads as empty.
func (o *Object) Objects(keys ...string) []*Object {
	items := o.List(keys...)
	objects := make([]*Object, len(items))
	for i, item := range items {
		objects[i] = As[*Object](item)
	}
	return objects
}

// Amount returns a count or a duration. It is nil unless the number is from 0 up to what an int64 holds.
func (o *Object) Amount(keys ...string) *float64 {
	if n, ok := o.First(keys...).(json.Number); ok {
		if f, err := n.Float64(); err == nil && f >= 0 && f < math.MaxInt64 {
			return &f
		}
	}
	return nil
}

// As returns v if it is a T, or else T's zero value.
func As[T any](v any) T {
	t, _ := v.(T)
	return t
}
