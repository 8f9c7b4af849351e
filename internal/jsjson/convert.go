package jsjson

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// From converts anything that [json.Marshal] accepts into a value of this package.
// The result shares no memory with v.
func From(v any) (any, error) {
	data, err := Marshal(v)
	if err != nil {
		return nil, err
	}
	return Parse(data)
}

// Into decodes a value into the Go value that target points to. Numbers held in an
// `any` stay [json.Number]; use a *[Object] or [json.RawMessage] field to keep key order.
func Into(v, target any) error {
	data, err := Marshal(v)
	if err != nil {
		return err
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	return dec.Decode(target)
}

// Plain returns v as [json.Unmarshal] would give it: map[string]any and float64.
func Plain(v any) any {
	return unordered(v, func(n json.Number) any { return Float(n) })
}

// Unordered returns v with each object as a map[string]any; numbers keep their text.
func Unordered(v any) any {
	return unordered(v, func(n json.Number) any { return n })
}

func unordered(v any, number func(json.Number) any) any {
	switch v := v.(type) {
	case json.Number:
		return number(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = unordered(item, number)
		}
		return items
	case *Object:
		m := make(map[string]any, v.Len())
		for k, item := range v.All() {
			m[k] = unordered(item, number)
		}
		return m
	}
	return v
}

// Float returns the number as JavaScript reads it: ±Inf when it is out of range.
func Float(n json.Number) float64 {
	f, _ := strconv.ParseFloat(string(n), 64)
	return f
}

// TypeName returns the JSON Schema name of a value's type.
func TypeName(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case string:
		return "string"
	case []any:
		return "array"
	case *Object, map[string]any:
		return "object"
	}
	return "number"
}

// Length returns the length of s as JavaScript counts it, in UTF-16 code units.
func Length(s string) int {
	n := 0
	for _, r := range s {
		n++
		if r > 0xFFFF {
			n++
		}
	}
	return n
}

// CountValues returns how many JSON values v is made of, itself included.
func CountValues(v any) int {
	n := 1
	switch v := v.(type) {
	case *Object:
		for _, value := range v.All() {
			n += CountValues(value)
		}
	case []any:
		for _, item := range v {
			n += CountValues(item)
		}
	}
	return n
}
