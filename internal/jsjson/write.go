package jsjson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Marshal writes v compactly, with keys in their order and numbers in their own text.
// Unlike [json.Marshal] it leaves <, > and & alone. Other Go values, at any depth, are
// written by encoding/json.
func Marshal(v any) ([]byte, error) { return writer{}.append(nil, v) }

// Stringify writes v as JSON.stringify(JSON.parse(text)) would: keys that are array
// indexes come first, in numeric order, and numbers take their shortest form.
func Stringify(v any) ([]byte, error) { return writer{javascript: true}.append(nil, v) }

// Indent returns compact JSON indented by two spaces.
func Indent(compact []byte) string {
	var out bytes.Buffer
	if err := json.Indent(&out, compact, "", "  "); err != nil {
		return string(compact)
	}
	return out.String()
}

// Quote returns s as a JSON string, escaping only what JSON.stringify escapes.
func Quote(s string) string { return string(appendQuoted(nil, s)) }

func appendQuoted(b []byte, s string) []byte {
	b, _ = jsontext.AppendQuote(b, s) // the only error is bad UTF-8, which becomes U+FFFD
	return b
}

// FormatNumber returns f as JSON.stringify writes it; NaN and ±Inf are "null".
func FormatNumber(f float64) string {
	switch abs := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return "null"
	case f == 0:
		return "0"
	case abs < 1e-6 || abs >= 1e21:
		return strings.Replace(strconv.FormatFloat(f, 'e', -1, 64), "e-0", "e-", 1)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

type writer struct{ javascript bool }

func (w writer) append(b []byte, v any) ([]byte, error) {
	switch v := v.(type) {
	case nil:
		return append(b, "null"...), nil
	case bool:
		return strconv.AppendBool(b, v), nil
	case string:
		return appendQuoted(b, v), nil
	case json.Number:
		if w.javascript {
			return append(b, FormatNumber(Float(v))...), nil
		}
		return append(b, v...), nil
	case float64:
		return append(b, FormatNumber(v)...), nil
	case []any:
		return w.appendArray(b, v)
	case *Object:
		return w.appendObject(b, v)
	}
	return w.appendForeign(b, v)
}

func (w writer) appendArray(b []byte, items []any) ([]byte, error) {
	b = append(b, '[')
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		var err error
		if b, err = w.append(b, item); err != nil {
			return nil, err
		}
	}
	return append(b, ']'), nil
}

func (w writer) appendObject(b []byte, o *Object) ([]byte, error) {
	keys := o.Keys()
	if w.javascript {
		keys = slices.Clone(keys)
		slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(arrayIndex(a), arrayIndex(b)) })
	}
	b = append(b, '{')
	for i, k := range keys {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(appendQuoted(b, k), ':')
		value, _ := o.Get(k)
		var err error
		if b, err = w.append(b, value); err != nil {
			return nil, err
		}
	}
	return append(b, '}'), nil
}

func (w writer) appendForeign(b []byte, v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	data := bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
	if !w.javascript {
		return append(b, data...), nil
	}
	parsed, err := Parse(data)
	if err != nil {
		return nil, err
	}
	return w.append(b, parsed)
}

// arrayIndex returns the index that key spells, or a value above every index.
func arrayIndex(key string) uint64 {
	if key == "" || key[0] > '9' || (key[0] == '0' && len(key) > 1) {
		return math.MaxUint32
	}
	n, err := strconv.ParseUint(key, 10, 32)
	if err != nil {
		return math.MaxUint32
	}
	return n
}
