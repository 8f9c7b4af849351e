package story

import (
	"encoding/json"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
)

// A Result is how a call ended.
type Result struct {
	Status Status
	Output Value
	Error  *CallError
}

// Result returns how the call really ended.
func (c *Call) Result() Result { return Result{c.Status, c.Output, c.Error} }

// SetResult says how the call really ended.
func (c *Call) SetResult(r Result) { c.Status, c.Output, c.Error = r.Status, r.Output, r.Error }

// Returned returns the result of a tool that returned normally, according to the recorder. The status is success,
// even with no output. But if the output itself reports an error, the status is unknown.
func Returned(output Value) Result {
	if reportsError(output.json) != no {
		return Result{Status: StatusUnknown, Output: output}
	}
	return Result{Status: StatusSuccess, Output: output}
}

// ReportsError reports whether output is certainly an object, or the JSON text of one, that reports an error.
func ReportsError(output any) bool { return reportsError(output) == yes }

// errorKey finds an error field in text that looks like an object but is not JSON, such as truncated JSON or a
// Python dict. Group 1 matches if the field is empty.
var errorKey = lazy.Regexp(`["']error["']\s*:\s*(None|null|false|False|0[,}]|''|""|\[\]|\{\})?|["']isError["']\s*:\s*[Tt]rue`)

func reportsError(output any) truth {
	if text, _ := output.(string); strings.HasPrefix(text, `"{`) { // a tool's JSON text, which its recorder encoded again
		output, _ = ParseText(text)
	}
	if text, _ := output.(string); startsLikeObject(text) && strings.Contains(text, "rror") { // most results then need no parsing
		var ok bool
		if output, ok = ParseText(text); !ok {
			for _, found := range errorKey().FindAllStringSubmatch(text, -1) {
				if found[1] == "" {
					return maybe
				}
			}
		}
	}
	object, _ := output.(*jsjson.Object)
	reported, _ := object.Get("error")
	return truthOf(!IsBlank(reported) || jsjson.Field[bool](object, "isError"))
}

// IsBlank reports whether a JSON value is null, false, 0 or empty.
func IsBlank(v any) bool {
	switch v := v.(type) {
	case bool:
		return !v
	case string:
		return v == ""
	case json.Number:
		f, err := v.Float64()
		return err == nil && f == 0
	case []any:
		return len(v) == 0
	case *jsjson.Object:
		return v.Len() == 0
	}
	return v == nil
}
