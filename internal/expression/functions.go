package expression

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/expr-lang/expr/vm/runtime"
)

// builtins are the functions of expr-lang that are allowed. The rest read the
// clock, expose map order, build values that are not JSON or take quadratic time.
var builtins = strings.Fields(`abs all any ceil concat count filter find findIndex findLast findLastIndex
	first flatten float floor fromJSON get hasPrefix hasSuffix indexOf int join last lastIndexOf len lower map
	max mean median min none one reduce repeat replace reverse round sort sortBy split sum take toJSON
	trimPrefix trimSuffix type upper`)

// Names of the functions that the rewriter inserts. No source can spell them.
const (
	readFunction   = "read key"
	fieldFunction  = "read field"
	chargeFunction = "charge steps"
	moduloFunction = "operator %"
	matchFunction  = "operator matches"
)

// Functions whose calls the rewriter adds arguments to.
const (
	captureOne   = "capture"
	captureEvery = "captureAll"
)

var functions = map[string]func(args ...any) (any, error){
	readFunction:   read,
	fieldFunction:  field,
	chargeFunction: pay,
	moduloFunction: ofNumbers(2, func(n []float64) float64 { return math.Mod(n[0], n[1]) }),
	matchFunction:  match,
	"sqrt":         ofNumbers(1, func(n []float64) float64 { return math.Sqrt(n[0]) }),
	"hypot":        rounded(2, func(n []float64) float64 { return math.Hypot(n[0], n[1]) }),
	"sin":          rounded(1, func(n []float64) float64 { return math.Sin(n[0]) }),
	"cos":          rounded(1, func(n []float64) float64 { return math.Cos(n[0]) }),
	"tan":          rounded(1, func(n []float64) float64 { return math.Tan(n[0]) }),
	"asin":         rounded(1, func(n []float64) float64 { return math.Asin(n[0]) }),
	"acos":         rounded(1, func(n []float64) float64 { return math.Acos(n[0]) }),
	"atan":         rounded(1, func(n []float64) float64 { return math.Atan(n[0]) }),
	"atan2":        rounded(2, func(n []float64) float64 { return math.Atan2(n[0], n[1]) }),
	"degrees":      ofNumbers(1, func(n []float64) float64 { return roundTo(n[0]*180/math.Pi, degreeScale) }),
	"radians":      ofNumbers(1, func(n []float64) float64 { return n[0] * math.Pi / 180 }),
	"pi":           ofNumbers(0, func([]float64) float64 { return math.Pi }),
	captureOne:     capture,
	captureEvery:   captureAll,
	"quote":        quote,
	"string":       toText,
	"trim":         trim,
	"keys":         inKeyOrder(func(key string, _ any) any { return key }),
	"values":       inKeyOrder(func(_ string, value any) any { return value }),
}

// Functions lists the functions that an expression may call, sorted.
func Functions() []string {
	names := slices.Clone(builtins)
	for name := range functions {
		if !strings.Contains(name, " ") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// A reference is a key with the fields named after it, such as ball.x.
type reference struct {
	path []string
	// key and flatKey are indexes into Expr.Keys. key is for path[0]. flatKey is for a key with a dot in its
	// name, such as "ball.x", which is tried if path[0] is absent. flatKey is -1 if path has one part.
	key, flatKey int
	optional     bool
}

// read returns the value of a reference. Its arguments are the machine and the reference's index.
func read(args ...any) (any, error) {
	m := args[0].(*Machine)
	ref := m.expr.references[args[1].(int)]
	value, used, found := ref.follow(m.values)
	if !found && !ref.optional {
		return nil, &MissingError{Name: strings.Join(ref.path[:used], ".")}
	}
	return value, nil
}

// pay charges steps for a value, and returns the value. Its arguments are the machine, the value, and a number of
// extra steps to charge.
func pay(args ...any) (any, error) {
	m := args[0].(*Machine)
	m.steps += args[2].(int)
	return args[1], m.charge(args[1])
}

// toText replaces expr-lang's string function, which writes the number 1234567 as 1.234567e+06. A value that is not a
// string becomes its JSON text.
func toText(args ...any) (any, error) {
	if len(args) != 1 {
		return nil, fmt.Errorf("got %d arguments, want 1", len(args))
	}
	if text, ok := args[0].(string); ok {
		return text, nil
	}
	return toJSON(args[0])
}

func toJSON(v any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return strings.TrimSuffix(text.String(), "\n"), err
}

// quote writes a text or a number as a JSON string, so that it can go into an element's locator without being read as
// syntax.
func quote(args ...any) (any, error) {
	text, err := toText(args...)
	if err != nil {
		return nil, err
	}
	switch args[0].(type) {
	case string, float64, int, bool:
		return toJSON(text)
	}
	return nil, fmt.Errorf("got %v, want a text or a number", text)
}

// trim replaces expr-lang's trim, which takes quadratic time unless the characters to cut are ASCII.
func trim(args ...any) (any, error) {
	texts := make([]string, len(args))
	for i, arg := range args {
		var ok bool
		if texts[i], ok = arg.(string); !ok {
			return nil, fmt.Errorf("got %T, want a string", arg)
		}
	}
	switch len(texts) {
	case 1:
		return strings.TrimSpace(texts[0]), nil
	case 2:
		cut := map[rune]bool{}
		for _, r := range texts[1] {
			cut[r] = true
		}
		return strings.TrimFunc(texts[0], func(r rune) bool { return cut[r] }), nil
	}
	return nil, fmt.Errorf("got %d arguments, want 1 or 2", len(args))
}

// field returns an object's field or a list's item. Its arguments are the object or list, the name or index, and
// whether a missing one gives nil instead of an error.
func field(args ...any) (any, error) {
	var value any
	found := false
	switch from := args[0].(type) {
	case map[string]any:
		if name, ok := args[1].(string); ok {
			value, found = from[name]
		}
	case []any:
		value, found = item(from, args[1])
	case []int:
		value, found = item(from, args[1])
	case []string:
		value, found = item(from, args[1])
	}
	if !found && !args[2].(bool) {
		return nil, fmt.Errorf("there is no field or item %v", args[1])
	}
	return value, nil
}

// item counts a negative index from the end, as expr-lang does.
func item[T any](list []T, index any) (any, bool) {
	at := runtime.ToFloat64(index)
	if at < 0 {
		at += float64(len(list))
	}
	if at < 0 || at >= float64(len(list)) || at != math.Trunc(at) {
		return nil, false
	}
	return list[int(at)], true
}

func ofNumbers(count int, fn func([]float64) float64) func(...any) (any, error) {
	return func(args ...any) (any, error) {
		if len(args) != count {
			return nil, fmt.Errorf("got %d arguments, want %d", len(args), count)
		}
		numbers := make([]float64, count)
		for i, arg := range args {
			numbers[i] = runtime.ToFloat64(arg)
		}
		return fn(numbers), nil
	}
}

const (
	trigonometryScale = 1e12
	degreeScale       = 1e9 // coarser, so that degrees(atan2(1, 1)) is 45
)

// rounded rounds fn's result to 12 decimal places, because processors differ in the last digits. This also makes
// sin(pi()) exactly 0.
func rounded(count int, fn func([]float64) float64) func(...any) (any, error) {
	return ofNumbers(count, func(n []float64) float64 { return roundTo(fn(n), trigonometryScale) })
}

func roundTo(n, scale float64) float64 {
	if n = math.Round(n*scale) / scale; n == 0 {
		return 0 // not -0
	}
	return n
}

func inKeyOrder(pick func(key string, value any) any) func(...any) (any, error) {
	return func(args ...any) (any, error) {
		if len(args) != 1 {
			return nil, fmt.Errorf("got %d arguments, want 1", len(args))
		}
		object, ok := args[0].(map[string]any)
		if !ok {
			return nil, fmt.Errorf("got %T, want an object", args[0])
		}
		list := make([]any, 0, len(object))
		for _, key := range slices.Sorted(maps.Keys(object)) {
			list = append(list, pick(key, object[key]))
		}
		return list, nil
	}
}
