package story

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// previewLength is how much of a value a reason quotes, in bytes.
const previewLength = 120

// Contains reports whether got holds want: objects by subset at every depth,
// arrays whole and in order, numbers by value.
func Contains(got, want any) bool { return difference(got, want, "", false) == "" }

// difference describes the first place where got does not hold want, or returns
// "". With exact, got's objects may have no other keys either.
func difference(got, want any, path string, exact bool) string {
	switch want := want.(type) {
	case *jsjson.Object:
		if got, ok := got.(*jsjson.Object); ok {
			return objectDifference(got, want, path, exact)
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				if d := difference(got[i], want[i], join(path, strconv.Itoa(i)), exact); d != "" {
					return d
				}
			}
			return ""
		} else if ok {
			return fmt.Sprintf("%s has %s, expected %d", path, plural(len(got), "item"), len(want))
		}
	case json.Number:
		if got, ok := got.(json.Number); ok && normalNumber(got) == normalNumber(want) {
			return ""
		}
	default: // null, a boolean or a string: all comparable
		if got == want {
			return ""
		}
	}
	return fmt.Sprintf("%s is %s, expected %s", path, preview(got), preview(want))
}

func objectDifference(got, want *jsjson.Object, path string, exact bool) string {
	for key, wanted := range want.All() {
		value, ok := got.Get(key)
		if !ok {
			return fmt.Sprintf("%s is absent, expected %s", join(path, key), preview(wanted))
		}
		if d := difference(value, wanted, join(path, key), exact); d != "" {
			return d
		}
	}
	if exact {
		for key, value := range got.All() {
			if _, ok := want.Get(key); !ok {
				return fmt.Sprintf("%s is %s, expected no such key", join(path, clip(key, previewLength)), preview(value))
			}
		}
	}
	return ""
}

// normalNumber returns the same text for equal numbers. It works on the digits, because float64 would make
// neighbouring 64-bit ids equal.
func normalNumber(n json.Number) string {
	text, negative := strings.CutPrefix(strings.ToLower(string(n)), "-")
	mantissa, exponentText, hasExponent := strings.Cut(text, "e")
	var exponent int64
	if hasExponent {
		var err error
		if exponent, err = strconv.ParseInt(exponentText, 10, 32); err != nil {
			return string(n)
		}
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0"
	}
	exponent += int64(len(digits) - len(significant) - len(fraction))
	if negative {
		significant = "-" + significant
	}
	return significant + "e" + strconv.FormatInt(exponent, 10)
}

// fingerprint appends text that two values share exactly when they are equal.
func fingerprint(b []byte, v any) []byte {
	switch v := v.(type) {
	case *jsjson.Object:
		b = append(b, '{')
		for _, key := range slices.Sorted(slices.Values(v.Keys())) {
			value, _ := v.Get(key)
			b = fingerprint(fingerprint(b, key), value)
		}
		return append(b, '}')
	case []any:
		b = append(b, '[')
		for _, item := range v {
			b = fingerprint(b, item)
		}
		return append(b, ']')
	case json.Number:
		return append(append(append(b, '#'), normalNumber(v)...), ',')
	case string:
		return fmt.Appendf(b, "'%d:%s", len(v), v)
	default:
		return fmt.Append(b, v, ",")
	}
}

// wholeValue is the path of a value itself, for inputs that are plain text.
const wholeValue = "."

// pathIn returns a path as a reason shows it, with root ("args" or "result") in front.
func pathIn(root, path string) string {
	if path == wholeValue {
		return root
	}
	return join(root, path)
}

// lookup follows a dotted path. A number indexes an array, and a key that
// itself holds dots is found too.
func lookup(v any, path string) (any, bool) {
	if path == wholeValue {
		return v, true
	}
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '.') {
		child, ok := member(v, path[:end])
		if ok && end < len(path) {
			child, ok = lookup(child, path[end+1:])
		}
		if ok {
			return child, true
		}
	}
	return nil, false
}

func member(v any, key string) (any, bool) {
	switch v := v.(type) {
	case *jsjson.Object:
		return v.Get(key)
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(v) {
			return v[i], true
		}
	}
	return nil, false
}

// MaxValues limits the JSON values in the evidence of one run, and in any one text
// that is parsed from it. Small values take many times their size in memory.
const MaxValues = 4_000_000

func tooManyValues(text string) bool {
	return len(text) > MaxValues && jsjson.Count([]byte(text)) > MaxValues
}

// ParseText parses v if it is a string of JSON with at most [MaxValues] values.
func ParseText(v any) (any, bool) {
	text, ok := v.(string)
	if !ok || tooManyValues(text) {
		return nil, false
	}
	parsed, err := jsjson.Parse([]byte(text))
	return parsed, err == nil
}

// startsLikeObject reports whether v is a string that opens a JSON object.
func startsLikeObject(v any) bool {
	text, _ := v.(string)
	return strings.HasPrefix(strings.TrimSpace(text), "{")
}

func compact(v any) string {
	text, _ := jsjson.Marshal(v) // a JSON value always marshals
	return string(text)
}

func preview(v any) string {
	if text, ok := v.(string); ok {
		return jsjson.Quote(clip(text, previewLength))
	}
	return clip(compact(v), previewLength)
}

// clip cuts s to about limit bytes, between characters, and marks the cut.
func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit] + "…"
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

func join(path, key string) string {
	if path == "" || key == "" {
		return path + key
	}
	return path + "." + key
}
