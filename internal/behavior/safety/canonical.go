package safety

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"unicode/utf16"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// paramsHash is the SHA-256 of the canonical JSON of an intention's parameters.
func paramsHash(parameters *jsjson.Object) string {
	if parameters == nil {
		parameters = &jsjson.Object{}
	}
	return sha256Hex(appendCanonical(nil, parameters))
}

func sha256Hex(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// appendCanonical writes a jsjson value as token minters do: keys sorted by
// UTF-16 code unit and numbers rounded to six places.
func appendCanonical(out []byte, value any) []byte {
	switch v := value.(type) {
	case *jsjson.Object:
		keys := slices.SortedFunc(slices.Values(v.Keys()), func(a, b string) int {
			return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
		})
		out = append(out, '{')
		for i, key := range keys {
			if i > 0 {
				out = append(out, ',')
			}
			member, _ := v.Get(key)
			out = appendCanonical(append(append(out, jsjson.Quote(key)...), ':'), member)
		}
		return append(out, '}')
	case []any:
		out = append(out, '[')
		for i, item := range v {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendCanonical(out, item)
		}
		return append(out, ']')
	case json.Number:
		return append(out, canonicalNumber(v)...)
	case string:
		return append(out, jsjson.Quote(v)...)
	case bool:
		return strconv.AppendBool(out, v)
	}
	return append(out, "null"...)
}

// canonicalNumber shifts the decimal text rather than multiplying, so 1.0000005
// is exactly a half. Minters do the same, and print NaN where JavaScript's text
// already has an exponent.
func canonicalNumber(n json.Number) string {
	f, _ := n.Float64()
	if size := math.Abs(f); f != 0 && (size < 1e-6 || size >= 1e15) {
		return "NaN"
	}
	scaled := shift(f, "e6")
	rounded := math.Floor(scaled)
	if scaled-rounded >= 0.5 {
		rounded++
	}
	if rounded == 0 {
		return "0"
	}
	return jsjson.FormatNumber(shift(rounded, "e-6"))
}

func shift(f float64, exponent string) float64 {
	shifted, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'f', -1, 64)+exponent, 64)
	return shifted
}
