package expression

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/ethogram/ethogram/internal/suggest"
)

// environment is expr-lang's name for the value that an expression runs
// against. In a source, $env["a key"] reads a key that is not an identifier.
const environment = "$env"

// A rewriter changes a syntax tree so that every read calls this package's functions, and so that every operation
// that loops or builds a value is charged steps. It visits children before their parent.
type rewriter struct {
	expr      *Expr
	variables map[ast.Node]bool     // identifiers that a let binds
	callees   map[ast.Node]bool     // identifiers that are called, not read
	turnSteps map[ast.Node]int      // for a loop's body, the extra steps that each turn costs
	lookups   map[ast.Node]ast.Node // for a charge that lookup added, the node inside the charge
	reads     map[ast.Node]*reference
	fields    map[ast.Node]bool
	captures  map[ast.Node]*ast.BoolNode // for each capture, whether it may find nothing
	err       error
}

type visitor func(*ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

func newRewriter(e *Expr, root *ast.Node) *rewriter {
	r := &rewriter{
		expr:      e,
		variables: map[ast.Node]bool{},
		turnSteps: map[ast.Node]int{},
		lookups:   map[ast.Node]ast.Node{},
		callees:   map[ast.Node]bool{},
		reads:     map[ast.Node]*reference{},
		fields:    map[ast.Node]bool{},
		captures:  map[ast.Node]*ast.BoolNode{},
	}
	ast.Walk(root, visitor(func(node *ast.Node) {
		switch n := (*node).(type) {
		case *ast.VariableDeclaratorNode:
			r.bind(n)
		case *ast.PredicateNode:
			r.turnSteps[n] = countOperations(&n.Node) / operationsPerStep
		case *ast.CallNode:
			r.callees[n.Callee] = true
			if name, ok := n.Callee.(*ast.IdentifierNode); ok {
				r.checkFunction(name.Value)
			} else {
				r.err = errors.New("values have no methods; write a function, as in len(items)")
			}
		case *ast.BuiltinNode:
			r.checkFunction(n.Name)
		}
	}))
	return r
}

// bind marks the uses of a variable. Outside the let's body, as in let hp = hp ?? 100, the name is still a key.
func (r *rewriter) bind(let *ast.VariableDeclaratorNode) {
	name := let.Name
	// expr-lang refuses a variable that has a function's name, so a new function would break a stored let pi = 3.14.
	if functions[name] != nil {
		let.Name = "variable " + name
	}
	ast.Walk(&let.Expr, visitor(func(node *ast.Node) {
		if n, ok := (*node).(*ast.IdentifierNode); ok && n.Value == name && !r.callees[n] {
			r.variables[n], n.Value = true, let.Name
		}
	}))
}

func countOperations(root *ast.Node) (count int) {
	ast.Walk(root, visitor(func(node *ast.Node) {
		count++
		if text, ok := (*node).(*ast.StringNode); ok {
			count += len(text.Value) / bytesPerStep
		}
	}))
	return count
}

func (r *rewriter) checkFunction(name string) {
	if known := Functions(); !slices.Contains(known, name) {
		r.err = fmt.Errorf("there is no function %q%s", name, suggest.Hint(name, known))
	}
}

// Visit implements [ast.Visitor].
func (r *rewriter) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		r.identifier(node, n)
	case *ast.MemberNode:
		r.member(node, n)
	case *ast.ChainNode:
		r.allowAbsence(n.Node)
		*node = n.Node
	case *ast.PredicateNode:
		charged(&n.Node, r.turnSteps[n])
	case *ast.PointerNode:
		r.lookup(node)
	case *ast.BuiltinNode:
		charged(node, 0)
	case *ast.CallNode:
		r.call(node, n)
	case *ast.BinaryNode:
		switch n.Operator {
		case "??":
			r.allowAbsence(n.Left)
		case "..":
			charged(node, 0)
		case "matches":
			r.checkPattern(n.Right)
			ast.Patch(node, call(matchFunction, machine(), n.Left, n.Right))
		case "%": // expr-lang's own takes integers only, and JSON has none
			ast.Patch(node, call(moduloFunction, n.Left, n.Right))
		}
	}
}

func (r *rewriter) checkPattern(node ast.Node) {
	if literal, ok := node.(*ast.StringNode); ok && r.err == nil {
		_, r.err = CompilePattern(literal.Value)
	}
}

func (r *rewriter) call(node *ast.Node, n *ast.CallNode) {
	switch name := n.Callee.String(); {
	case name != captureOne && name != captureEvery:
		charged(node, 0)
	case len(n.Arguments) != 2:
		r.err = fmt.Errorf("%s takes a text and a pattern", name)
	default:
		r.checkPattern(n.Arguments[1])
		n.Arguments = []ast.Node{machine(), n.Arguments[0], n.Arguments[1], &ast.BoolNode{}}
		charged(node, 0)
		r.captures[*node] = n.Arguments[3].(*ast.BoolNode)
	}
}

func (r *rewriter) identifier(node *ast.Node, n *ast.IdentifierNode) {
	switch {
	case r.callees[n]:
	case r.variables[n]:
		r.lookup(node)
	default:
		ref := &reference{}
		if n.Value != environment {
			ref.path = []string{n.Value}
		}
		ast.Patch(node, call(readFunction, machine(), &ast.IntegerNode{Value: len(r.expr.references)}))
		r.expr.references = append(r.expr.references, ref)
		r.reads[*node] = ref
		r.lookup(node)
	}
}

// lookup charges for reading a value that exists already. If the expression uses only a part of the value, member
// removes the charge. So grid[y][x] is charged for one cell, not for the whole grid.
func (r *rewriter) lookup(node *ast.Node) {
	plain := *node
	charged(node, 0)
	r.lookups[*node] = plain
}

func (r *rewriter) uncharged(node ast.Node) ast.Node {
	if plain, ok := r.lookups[node]; ok {
		return plain
	}
	return node
}

func (r *rewriter) member(node *ast.Node, n *ast.MemberNode) {
	name, constant := n.Property.(*ast.StringNode)
	from := r.uncharged(n.Node)
	if ref := r.reads[from]; ref != nil && constant {
		ref.path = append(ref.path, name.Value)
		*node = n.Node
		return
	}
	ast.Patch(node, call(fieldFunction, from, n.Property, &ast.BoolNode{}))
	r.fields[*node] = true
	r.lookup(node)
}

// allowAbsence makes a chain of reads give nil where something is missing.
func (r *rewriter) allowAbsence(node ast.Node) {
	for node = r.uncharged(node); r.fields[node]; {
		args := node.(*ast.CallNode).Arguments
		args[2].(*ast.BoolNode).Value = true
		node = args[0]
	}
	if ref := r.reads[node]; ref != nil {
		ref.optional = true
	}
	if optional := r.captures[node]; optional != nil {
		optional.Value = true
	}
	if binary, ok := node.(*ast.BinaryNode); ok && binary.Operator == "??" {
		r.allowAbsence(binary.Right)
	}
}

// finish numbers the keys, now that each reference has its whole path.
func (r *rewriter) finish() error {
	index := func(key string) int {
		if !slices.Contains(r.expr.Keys, key) {
			r.expr.Keys = append(r.expr.Keys, key)
		}
		return slices.Index(r.expr.Keys, key)
	}
	for _, ref := range r.expr.references {
		if len(ref.path) == 0 {
			return errors.New(`$env needs a literal key, as in $env["a key"]`)
		}
		ref.key, ref.flatKey = index(ref.path[0]), -1
		if len(ref.path) > 1 {
			ref.flatKey = index(ref.path[0] + "." + ref.path[1])
		}
	}
	return r.err
}

// unshare copies a syntax tree so that no node has two parents, as the middle
// of a < b < c does when parsed. It gives up once the allowance of nodes is spent.
func unshare(node ast.Node, allowance *int) ast.Node {
	if *allowance--; *allowance < 0 {
		return node
	}
	original := reflect.ValueOf(node).Elem()
	clone := reflect.New(original.Type())
	clone.Elem().Set(original)
	for _, field := range clone.Elem().Fields() {
		if !field.CanSet() {
			continue
		}
		switch child := field.Interface().(type) {
		case ast.Node:
			field.Set(reflect.ValueOf(unshare(child, allowance)))
		case []ast.Node:
			children := make([]ast.Node, len(child))
			for i := range child {
				children[i] = unshare(child[i], allowance)
			}
			field.Set(reflect.ValueOf(children))
		}
	}
	return clone.Interface().(ast.Node)
}

func charged(node *ast.Node, extraSteps int) {
	ast.Patch(node, call(chargeFunction, machine(), *node, &ast.IntegerNode{Value: extraSteps}))
}

func machine() ast.Node { return &ast.IdentifierNode{Value: environment} }

func call(name string, args ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: args}
}
