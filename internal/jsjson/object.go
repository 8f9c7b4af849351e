// Package jsjson reads and writes JSON the way JavaScript does, for the places
// where key order and number text matter: hashes, stored trees, tool arguments.
//
// A value is nil, bool, string, [json.Number], []any or *[Object].
package jsjson

import (
	"bytes"
	"errors"
	"iter"
	"slices"
)

// maxScanned is the most keys that an Object searches without an index. Up to this size, a linear search is faster
// and smaller than a map.
const maxScanned = 16

// An Object is a JSON object that keeps its keys in the order they were first set.
// The zero value is empty and ready for use; a nil *Object reads as empty.
type Object struct {
	keys   []string
	values []any
	index  map[string]int // each key's position; nil while there are at most maxScanned keys
}

// NewObject returns an object of alternating keys and values.
// It panics if a key is not a string.
func NewObject(pairs ...any) *Object {
	o := &Object{}
	for i := 0; i < len(pairs); i += 2 {
		o.Set(pairs[i].(string), pairs[i+1])
	}
	return o
}

// Len returns the number of keys.
func (o *Object) Len() int { return len(o.Keys()) }

// Keys returns the keys in order. The caller must not change the slice.
func (o *Object) Keys() []string {
	if o == nil {
		return nil
	}
	return o.keys
}

// Get returns the value of key and whether the key is present.
func (o *Object) Get(key string) (any, bool) {
	if i, ok := o.find(key); ok {
		return o.values[i], true
	}
	return nil, false
}

func (o *Object) find(key string) (int, bool) {
	if o.Len() > maxScanned {
		i, ok := o.index[key]
		return i, ok
	}
	i := slices.Index(o.Keys(), key)
	return i, i >= 0
}

// Field returns the value of key if it is present and a T, else T's zero value.
func Field[T any](o *Object, key string) T {
	v, _ := o.Get(key)
	t, _ := v.(T)
	return t
}

// Set stores a value. A key that is already present keeps its position.
func (o *Object) Set(key string, value any) {
	if i, ok := o.find(key); ok {
		o.values[i] = value
		return
	}
	if o.keys == nil {
		const usual = 4
		o.keys, o.values = make([]string, 0, usual), make([]any, 0, usual)
	}
	o.keys, o.values = append(o.keys, key), append(o.values, value)
	o.reindex(len(o.index))
}

// reindex brings the index up to date for the keys from a position on.
func (o *Object) reindex(from int) {
	if len(o.keys) <= maxScanned {
		o.index = nil
		return
	}
	if o.index == nil {
		o.index = map[string]int{}
	}
	for i := from; i < len(o.keys); i++ {
		o.index[o.keys[i]] = i
	}
}

// Delete removes key, if present. It is safe while ranging over [Object.All].
func (o *Object) Delete(key string) {
	if i, ok := o.find(key); ok {
		o.keys, o.values = slices.Concat(o.keys[:i], o.keys[i+1:]), slices.Delete(o.values, i, i+1)
		delete(o.index, key)
		o.reindex(i)
	}
}

// Without returns a copy that lacks keys.
func (o *Object) Without(keys ...string) *Object {
	rest := &Object{}
	for key, value := range o.All() {
		if !slices.Contains(keys, key) {
			rest.Set(key, value)
		}
	}
	return rest
}

// All yields the entries in order.
func (o *Object) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, k := range o.Keys() {
			if v, ok := o.Get(k); ok && !yield(k, v) {
				return
			}
		}
	}
}

// MarshalJSON implements [json.Marshaler].
func (o *Object) MarshalJSON() ([]byte, error) { return Marshal(o) }

// UnmarshalJSON implements [json.Unmarshaler].
func (o *Object) UnmarshalJSON(data []byte) error {
	if bytes.Equal(data, []byte("null")) {
		return nil
	}
	v, err := Parse(data)
	if err != nil {
		return err
	}
	parsed, ok := v.(*Object)
	if !ok {
		return errors.New("expected a JSON object, got " + TypeName(v))
	}
	*o = *parsed
	return nil
}
