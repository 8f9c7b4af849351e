package story

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/expression"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// exprKey marks an expression: the object {$expr: TEXT} is replaced by the value of TEXT.
const exprKey = "$expr"

// A formula is an expression over state and args.
type formula struct {
	expr *expression.Expr
	err  error // why it does not compile
	at   fault.Problem
}

func readFormula(r reader, source string) *formula {
	f := &formula{at: r.here("")}
	if f.expr, f.err = expression.Compile(source); f.err != nil {
		return f
	}
	for _, key := range f.expr.Keys {
		if name, _, _ := strings.Cut(key, "."); name != "state" && name != "args" {
			f.err = fmt.Errorf("there is no %q; an expression reads state and args, and text needs quotes", name)
		}
	}
	return f
}

func because(at fault.Problem, format string, args ...any) fault.Problem {
	at.Cause = fmt.Sprintf(format, args...)
	return at
}

func (f *formula) problems() []fault.Problem {
	if f.err == nil {
		return nil
	}
	return []fault.Problem{because(f.at, "is not a valid expression: %v", f.err)}
}

// A scope holds the variables that the formulas of one call can read. The formulas also share its machine, and so
// one limit on work.
type scope struct {
	machine expression.Machine
	names   map[string]any // in the expression language's own types
	keys    []string       // of the formula that is running
}

// Value implements [expression.Values].
func (s *scope) Value(index int) (any, bool) {
	v, ok := s.names[s.keys[index]]
	return v, ok
}

// run returns the formula's value as JSON.
func (f *formula) run(s *scope) (any, error) {
	s.keys = f.expr.Keys
	v, err := s.machine.Run(f.expr, s)
	if missing, ok := errors.AsType[*expression.MissingError](err); ok {
		err = fmt.Errorf("there is no %s; write ?? after it for a default", missing.Name)
	} else if errors.Is(err, expression.ErrTooMuchWork) {
		err = errors.New("the expressions of one call did more than their limit of work")
	} else if err == nil {
		v, err = asJSON(v)
	}
	if err != nil {
		return nil, standInFailed(because(f.at, "cannot be evaluated: %v", err))
	}
	return v, nil
}

// asJSON refuses a number that is not finite, which JavaScript would turn into null.
func asJSON(v any) (any, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, errors.New("its value is not JSON, as after a division by zero")
	}
	return jsjson.Parse(data)
}

func standInFailed(p fault.Problem) error {
	return fault.New(CodeStandInFailed, "a stand-in could not answer").WithProblems(p).
		WithRemedy("Correct the response, or the Story's state.")
}

// forExpressions converts a JSON value to the expression language's types. An integer too large for a float64 stays
// exact, because it is probably an id.
func forExpressions(v any) any {
	switch v := v.(type) {
	case json.Number:
		if n, err := strconv.Atoi(string(v)); err == nil && (n > 1<<53 || n < -1<<53) {
			return n
		}
		return jsjson.Float(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = forExpressions(item)
		}
		return items
	case *jsjson.Object:
		object := make(map[string]any, v.Len())
		for key, item := range v.All() {
			object[key] = forExpressions(item)
		}
		return object
	}
	return v
}

// A template is a JSON value with formulas at any depth.
type template struct {
	value    any
	formulas map[*jsjson.Object]*formula
}

func readTemplate(r reader, v any) *template {
	t := &template{value: v, formulas: map[*jsjson.Object]*formula{}}
	var find func(steps []string, v any)
	find = func(steps []string, v any) {
		switch v := v.(type) {
		case []any:
			for i, item := range v {
				find(append(steps, strconv.Itoa(i)), item)
			}
		case *jsjson.Object:
			if source, ok := v.Get(exprKey); ok {
				text, isText := source.(string)
				if t.formulas[v] = readFormula(r.at(nil, steps...), text); !isText || v.Len() > 1 {
					t.formulas[v].err = errors.New("write {$expr: TEXT}, with no other key")
				}
				return
			}
			for key, item := range v.All() {
				find(append(steps, key), item)
			}
		}
	}
	find(nil, v)
	return t
}

func (t *template) problems() (problems []fault.Problem) {
	if t == nil {
		return nil
	}
	for _, f := range t.formulas {
		problems = append(problems, f.problems()...)
	}
	slices.SortFunc(problems, func(a, b fault.Problem) int { return cmp.Compare(a.Path, b.Path) })
	return problems
}

// fill returns v, a part of the template, with each formula's value in its place.
func (t *template) fill(v any, s *scope) (_ any, err error) {
	switch v := v.(type) {
	case []any:
		items := make([]any, len(v))
		for i := 0; i < len(v) && err == nil; i++ {
			items[i], err = t.fill(v[i], s)
		}
		return items, err
	case *jsjson.Object:
		if f := t.formulas[v]; f != nil {
			return f.run(s)
		}
		object := &jsjson.Object{}
		for key, item := range v.All() {
			if item, err = t.fill(item, s); err != nil {
				return nil, err
			}
			object.Set(key, item)
		}
		return object, nil
	}
	return v, nil
}
