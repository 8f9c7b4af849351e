package schema

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// maxDigits bounds a number's text and its exponent. The validator compares numbers
// exactly, so 1e999999 would cost it a million digits, and more than that makes it panic.
const maxDigits = 1000

// HugeNumber returns the path of the first number that no schema accepts, for its length or its exponent.
func HugeNumber(v any) ([]string, bool) {
	switch v := v.(type) {
	case json.Number:
		exponent := 0
		if i := strings.IndexAny(string(v), "eE"); i >= 0 {
			exponent, _ = strconv.Atoi(string(v[i+1:])) // out of range gives the extreme
		}
		return nil, len(v) > maxDigits || exponent > maxDigits || exponent < -maxDigits
	case []any:
		for i, item := range v {
			if path, found := HugeNumber(item); found {
				return append([]string{strconv.Itoa(i)}, path...), true
			}
		}
	case *jsjson.Object:
		for key, item := range v.All() {
			if path, found := HugeNumber(item); found {
				return append([]string{key}, path...), true
			}
		}
	}
	return nil, false
}
