// Package expression evaluates expr-lang expressions over a set of keys, such as a
// behavior tree's blackboard.
//
// An expression is a pure function of the keys it names: it has no clock, no
// randomness and no map order to observe, and its work is counted in steps, so
// a recording replays alike on any machine. Reading something absent is an
// error rather than nil, unless the expression asks with ?? or ?. instead.
package expression

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

const (
	// maxLength is the longest source accepted, in bytes.
	maxLength = 4096
	// maxSteps is the work allowed between two calls of [Machine.Refill]. A
	// step is one value read or built, 16 bytes of text, or one turn of a loop,
	// which costs another for every 8 operations in its body.
	maxSteps = 100_000

	maxNodes          = 2 * maxLength
	bytesPerStep      = 16
	operationsPerStep = 8
	// maxErrorBytes cuts a message that quotes a value.
	maxErrorBytes = 300
	// maxMemory stops one operation from building far more than the steps could pay for.
	maxMemory = maxSteps * bytesPerStep
)

// ErrTooMuchWork reports that the steps are used up.
var ErrTooMuchWork = fmt.Errorf("expressions did more than %d steps of work in one tick", maxSteps)

// A MissingError reports a key, or a field under one, that is not there.
type MissingError struct{ Name string }

func (e *MissingError) Error() string { return e.Name + " is not on the blackboard" }

// An Expr is a compiled expression. It is immutable and may be shared.
type Expr struct {
	// Keys are all the blackboard keys that the expression can read.
	Keys []string
	// Parts counts its names, values and operators, which its memory goes by.
	Parts int

	program    *vm.Program
	references []*reference
}

// Compile checks source and prepares it for [Machine.Run].
func Compile(source string) (*Expr, error) {
	if len(source) > maxLength {
		return nil, fmt.Errorf("it is %d bytes long, and the limit is %d", len(source), maxLength)
	}
	config := conf.CreateNew()
	for name, fn := range functions {
		expr.Function(name, fn)(config)
	}
	tree, err := parser.ParseWithConfig(source, config)
	if err != nil {
		return nil, oneLine(err)
	}
	allowance := maxNodes
	if tree.Node = unshare(tree.Node, &allowance); allowance < 0 {
		return nil, errors.New("its chained comparisons are nested too deeply")
	}
	e := &Expr{Parts: maxNodes - allowance}
	r := newRewriter(e, &tree.Node)
	ast.Walk(&tree.Node, r)
	if err := r.finish(); err != nil {
		return nil, err
	}
	if _, err := checker.Check(tree, config); err != nil {
		return nil, oneLine(err)
	}
	if e.program, err = compiler.Compile(tree, config); err != nil {
		return nil, oneLine(err)
	}
	return e, nil
}

// oneLine drops the source excerpt that expr-lang draws under its messages.
func oneLine(err error) error {
	if located, ok := errors.AsType[*file.Error](err); ok {
		message := located.Message
		if len(message) > maxErrorBytes {
			message = strings.ToValidUTF8(message[:maxErrorBytes], "") + "…"
		}
		return fmt.Errorf("%s (column %d)", message, located.Column+1)
	}
	return err
}

// Values gives the value of an expression's key by its index in [Expr.Keys].
type Values interface {
	Value(index int) (value any, present bool)
}

// A Machine runs expressions one at a time against a shared allowance of steps.
// The zero value is ready to use.
type Machine struct {
	vm       vm.VM
	steps    int
	expr     *Expr
	values   Values
	patterns map[string]Pattern
}

// Clone returns a machine that will count steps as m would.
func (m *Machine) Clone() Machine { return Machine{steps: m.steps, patterns: maps.Clone(m.patterns)} }

// Refill restores the allowance of steps.
func (m *Machine) Refill() { m.steps = 0 }

// Run evaluates e. The error is a [*MissingError], [ErrTooMuchWork] or a type error.
func (m *Machine) Run(e *Expr, values Values) (any, error) {
	if m.steps > maxSteps {
		return nil, ErrTooMuchWork
	}
	m.expr, m.values = e, values
	m.vm.MemoryBudget = maxMemory
	result, err := m.vm.Run(e.program, m)
	if err == nil {
		return result, nil
	}
	if missing, ok := errors.AsType[*MissingError](err); ok {
		return nil, missing
	}
	if outOfMemory(err) {
		m.steps += maxSteps + 1
	}
	if m.steps > maxSteps {
		return nil, ErrTooMuchWork
	}
	return nil, oneLine(err)
}

// outOfMemory goes by the message, since expr-lang has no value for this error.
func outOfMemory(err error) bool {
	located, ok := errors.AsType[*file.Error](err)
	return ok && located.Message == "memory budget exceeded"
}

// charge pays for v in proportion to its size. It stops as soon as the steps
// run out, so a value built from shared parts cannot make it slow.
func (m *Machine) charge(v any) error {
	m.steps++
	switch v := v.(type) {
	case string:
		m.steps += len(v) / bytesPerStep
	case []int:
		m.steps += len(v)
	case []string:
		for _, item := range v {
			m.steps += 1 + len(item)/bytesPerStep
		}
	case []any:
		for _, item := range v {
			if err := m.charge(item); err != nil {
				return err
			}
		}
	case map[string]any:
		for key, item := range v {
			m.steps += len(key) / bytesPerStep
			if err := m.charge(item); err != nil {
				return err
			}
		}
	}
	if m.steps > maxSteps {
		return ErrTooMuchWork
	}
	return nil
}
