package behavior

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/expression"
)

// expressionKey marks an object in a node's parameters as an expression.
const expressionKey = "$expr"

// maxKeptBytes is the largest size of evaluated parameters that a node caches. Larger ones are evaluated again, and
// charged steps, on each tick that needs them. Otherwise every node of a tree could keep a megabyte.
const maxKeptBytes = 4 << 10

func isExpression(v any) bool {
	object, _ := v.(map[string]any)
	_, ok := object[expressionKey]
	return ok
}

// A formula is an expression bound to an execution's slots. It caches its result until one of the slots changes, so a
// tick with no changes evaluates and allocates nothing.
type formula struct {
	exec      *Evaluator
	expr      *expression.Expr
	slots     []*slot
	evaluated bool
	revision  uint64 // the blackboard's revision at the last evaluation
	value     any
	err       error
}

// formula binds one of the expressions that were compiled with the node.
func (n *node) formula(source string) *formula {
	f := &formula{exec: n.exec, expr: n.spec.expressions[source]}
	for _, key := range f.expr.Keys {
		f.slots = append(f.slots, n.slot(key))
	}
	n.formulas = append(n.formulas, f)
	return f
}

// Value implements [expression.Values].
func (f *formula) Value(index int) (any, bool) {
	return f.slots[index].value, f.slots[index].present
}

func (f *formula) stale() bool {
	for _, s := range f.slots {
		if s.revision > f.revision {
			return true
		}
	}
	return !f.evaluated
}

func (f *formula) evaluate() (any, error) {
	if f.stale() {
		f.evaluated, f.revision = true, f.exec.board.revision
		if f.value, f.err = f.exec.machine.Run(f.expr, f); f.err == nil {
			if f.value, _, f.err = admit(f.value); f.err != nil {
				f.err = fmt.Errorf("the expression's result %w", f.err)
			}
		}
	}
	return f.value, f.err
}

// A template is a node's parameters that have expressions in them.
type template struct {
	spec     *spec
	formulas map[string]*formula // by source
	list     []*formula          // the same formulas, as a slice that is faster to scan on each tick
	args     arguments
	err      error
}

func newTemplate(n *node) *template {
	t := &template{spec: n.spec, formulas: map[string]*formula{}}
	for source := range n.spec.expressions {
		t.formulas[source] = n.formula(source)
	}
	t.list = n.formulas
	return t
}

func (t *template) stale() bool { return slices.ContainsFunc(t.list, (*formula).stale) }

// resolve returns the node's arguments, with expressions evaluated against the current blackboard.
func (n *node) resolve() (arguments, error) {
	if n.template == nil {
		return n.spec.args, nil
	}
	return n.template.resolve()
}

func (t *template) resolve() (arguments, error) {
	if !t.stale() {
		return t.args, t.err
	}
	t.args, t.err = nil, nil
	given := t.fill(t.spec.given).(map[string]any)
	size, err := measure(given, 0, 0)
	if err != nil || size > maxKeptBytes {
		defer t.forget()
	}
	if err != nil && t.err == nil {
		t.err = fmt.Errorf(`with its expressions filled in, "parameters" %w`, err)
	}
	if t.err != nil {
		return nil, t.err
	}
	args, problems := t.spec.signature().bind(given, false)
	maps.Copy(args, t.spec.unread)
	if len(problems) > 0 {
		t.err = errors.New(t.spec.subject() + " " + strings.Join(problems, ", and "))
	}
	t.args = args
	return t.args, t.err
}

func (t *template) forget() {
	t.args = nil
	for _, f := range t.list {
		f.evaluated, f.value = false, nil
	}
}

// fill copies v with each expression replaced by its result. It goes in key
// order, so that the first error and the steps spent are the same on replay.
func (t *template) fill(v any) any {
	switch v := v.(type) {
	case []any:
		filled := make([]any, len(v))
		for i, item := range v {
			filled[i] = t.fill(item)
		}
		return filled
	case map[string]any:
		if source, ok := v[expressionKey].(string); ok {
			value, err := t.formulas[source].evaluate()
			if err != nil && (t.err == nil || errors.Is(err, expression.ErrTooMuchWork)) {
				t.err = err
			}
			return value
		}
		filled := make(map[string]any, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			filled[key] = t.fill(v[key])
		}
		return filled
	}
	return v
}
