package behavior

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/suggest"
)

// maxNumber bounds counts and durations, so that they convert to integers exactly.
const maxNumber = 1e12

// A valueType is what a parameter accepts.
type valueType struct {
	name    string // in the catalogue
	wanted  string // in "must be ..."
	accepts func(any) bool
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

func numberIn(least float64, whole bool) func(any) bool {
	return func(v any) bool {
		n, ok := v.(float64)
		return ok && n >= least && n <= maxNumber && (!whole || n == math.Trunc(n))
	}
}

var (
	anyValue      = valueType{"any", "any value", func(any) bool { return true }}
	textValue     = valueType{"string", "a string", is[string]}
	nameValue     = valueType{"string", "a string that is not empty", func(v any) bool { return is[string](v) && v != "" }}
	numberValue   = valueType{"number", "a number", is[float64]}
	durationValue = valueType{"number", "a number from 0 to 1e12", numberIn(0, false)}
	countValue    = valueType{"integer", "a whole number from 1 to 1e12", numberIn(1, true)}
	maskValue     = valueType{"integer", "a whole number from 0 to 1e12", numberIn(0, true)}
	flagValue     = valueType{"boolean", "true or false", is[bool]}
	listValue     = valueType{"array", `an array, or {"$expr": "..."} that gives one`, is[[]any]}
	// In a locator, each ${...} is filled in as data.
	locatorValue = valueType{"locator", nameValue.wanted, nameValue.accepts}
	objectValue  = valueType{"object", "an object", is[map[string]any]}
)

func oneOf(choices ...any) valueType {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = jsonText(choice)
	}
	list := strings.Join(names, ", ")
	return valueType{list, "one of " + list, func(v any) bool { return isScalar(v) && slices.Contains(choices, v) }}
}

// A parameter declares one entry of a node's parameters.
type parameter struct {
	name     string
	aliases  []string // read in this order when name is unset
	kind     valueType
	doc      string
	fallback any
	required bool
	// falsyIsUnset makes 0, "" and false take the default, as behavior-mcp does with JavaScript's ||.
	falsyIsUnset bool
	// nullIsValue stops null from counting as absent.
	nullIsValue bool
	// computed lets a parameter of a node type hold expressions. A leaf's parameters always may.
	computed bool
	// check, if set, looks further at a value of the right type.
	check func(any) error
}

// find returns the value that given has for p, and the name it is under.
func (p *parameter) find(given map[string]any) (name string, value any, ok bool) {
	for i := -1; i < len(p.aliases); i++ {
		if name = p.name; i >= 0 {
			name = p.aliases[i]
		}
		value, ok = given[name]
		if ok && (value != nil || p.nullIsValue) && (truthy(value) || !p.falsyIsUnset) {
			return name, value, true
		}
	}
	return "", nil, false
}

// arguments are a node's parameters under their main names, with defaults
// filled in. Entries that no parameter declares are carried along.
type arguments map[string]any

func (a arguments) text(name string) string {
	s, _ := a[name].(string)
	return s
}

func (a arguments) number(name string) float64 {
	n, _ := a[name].(float64)
	return n
}

func (a arguments) has(name string) bool {
	_, ok := a[name]
	return ok
}

// A signature declares the parameters of a node type or leaf.
type signature struct {
	parameters []parameter
	// together, if set, checks rules that involve several parameters.
	together func(arguments) error
}

// bind checks given, and returns the arguments and any problems. If expressions is set, a value that is an expression
// is accepted unchecked. It is checked later, when it has a result.
func (s *signature) bind(given map[string]any, expressions bool) (arguments, []string) {
	args := make(arguments, len(given))
	maps.Copy(args, given)
	var problems []string
	for i := range s.parameters {
		p := &s.parameters[i]
		delete(args, p.name)
		name, value, ok := p.find(given)
		switch {
		case !ok && p.required:
			problems = append(problems, fmt.Sprintf("needs the parameter %q%s", p.name, s.misspelt(p.name, given)))
		case !ok && p.fallback != nil:
			args[p.name] = p.fallback
		case !ok:
		case expressions && isExpression(value):
			args[p.name] = value
		case !p.kind.accepts(value):
			problems = append(problems, fmt.Sprintf("needs %q to be %s, not %s", name, p.kind.wanted, describe(value)))
		default:
			args[p.name] = value
			if p.check == nil {
				break
			}
			if err := p.check(value); err != nil {
				problems = append(problems, fmt.Sprintf("has a bad %q: %v", name, err))
			}
		}
	}
	if len(problems) == 0 && s.together != nil {
		if err := s.together(args); err != nil {
			problems = append(problems, err.Error())
		}
	}
	return args, problems
}

// misspelt returns a hint that names the given parameter that is probably a misspelling of name, or "".
func (s *signature) misspelt(name string, given map[string]any) string {
	if near, ok := suggest.Nearest(name, s.unread(given)); ok {
		return fmt.Sprintf(" (it has %q)", near)
	}
	return ""
}

func (s *signature) computes(name string) bool {
	return slices.ContainsFunc(s.parameters, func(p parameter) bool { return p.name == name && p.computed })
}

func (s *signature) names() []string {
	var names []string
	for _, p := range s.parameters {
		names = append(append(names, p.name), p.aliases...)
	}
	return names
}

// unread lists the given names that no parameter declares, sorted.
func (s *signature) unread(given map[string]any) []string {
	known := s.names()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(given)), func(name string) bool { return slices.Contains(known, name) })
}

func takes(parameters ...parameter) signature { return signature{parameters: parameters} }
