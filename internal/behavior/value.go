package behavior

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// scalarBytes is what a number, boolean or null counts towards the limits.
const scalarBytes = 8

var (
	errNotPlain = errors.New("is not plain JSON")
	errTooLarge = fmt.Errorf("is larger than %d bytes", MaxValueBytes)
	errTooDeep  = fmt.Errorf("is nested deeper than %d levels", MaxValueDepth)
	errInfinite = errors.New("holds a number that is infinite or not a number")
)

// admit returns v as plain JSON within the limits on a value, and its size.
func admit(v any) (any, int, error) {
	size, err := measure(v, 0, 0)
	if !errors.Is(err, errNotPlain) {
		return v, size, err
	}
	text, err := json.Marshal(v)
	if err != nil {
		return nil, 0, errNotPlain
	}
	var plain any
	if err := json.Unmarshal(text, &plain); err != nil {
		return nil, 0, errInfinite
	}
	size, err = measure(plain, 0, 0)
	return plain, size, err
}

// measure adds the size of v, roughly that of its JSON, to total.
func measure(v any, depth, total int) (int, error) {
	if depth > MaxValueDepth {
		return 0, errTooDeep
	}
	var err error
	switch v := v.(type) {
	case nil, bool:
		total += scalarBytes
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return 0, errInfinite
		}
		total += scalarBytes
	case string:
		total += len(v) + len(`""`)
	case []any:
		total += len("[]")
		for _, item := range v {
			if total, err = measure(item, depth+1, total); err != nil {
				return 0, err
			}
		}
	case map[string]any:
		total += len("{}")
		for key, item := range v {
			if total, err = measure(item, depth+1, total+len(key)+len(`"":`)); err != nil {
				return 0, err
			}
		}
	default:
		return 0, errNotPlain
	}
	if total > MaxValueBytes {
		return 0, errTooLarge
	}
	return total, nil
}

// same reports whether two values are the same JSON.
func same(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, same)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, same)
	}
	return a == b
}

func isScalar(v any) bool {
	switch v.(type) {
	case []any, map[string]any:
		return false
	}
	return true
}

// strictlyEqual is JavaScript's ===, under which no two objects are equal.
func strictlyEqual(a, b any) bool { return isScalar(a) && a == b }

// truthy is JavaScript's test for the left side of ||.
func truthy(v any) bool {
	return v != nil && v != false && v != "" && v != 0.0
}

// numberOr reads v as JavaScript's (v ?? fallback) does in a comparison. What
// has no numeric reading is NaN, with which every comparison is false.
func numberOr(v any, fallback float64) float64 {
	switch v := v.(type) {
	case float64:
		return v
	case nil:
		return fallback
	case bool:
		if v {
			return 1
		}
		return 0
	case string:
		if n, err := strconv.ParseFloat(strings.TrimSpace(v), 64); err == nil {
			return n
		}
	}
	return math.NaN()
}

// describe names a value for an error message.
func describe(v any) string {
	const most = 40
	switch v := v.(type) {
	case []any:
		return "an array"
	case map[string]any:
		return "an object"
	case string:
		return "the string " + strconv.Quote(shorten(v, most))
	}
	return jsonText(v)
}

// shorten cuts s to about most bytes, and marks the cut.
func shorten(s string, most int) string {
	if len(s) <= most {
		return s
	}
	return strings.ToValidUTF8(s[:most], "") + "…"
}

// jsonText writes a plain value compactly, leaving <, > and & as they are.
func jsonText(v any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return fmt.Sprint(v)
	}
	return strings.TrimSuffix(text.String(), "\n")
}
