package behavior

import (
	"errors"

	"github.com/ethogram/ethogram/internal/expression"
)

// A node is the state of one node of a program in one execution. It holds only the fields that every visit uses, so
// that a large tree fits in the processor's cache. The other fields are in detail.
type node struct {
	step     func(*node) outcome
	test     func() outcome // of a condition, or a guard that names one
	exec     *Evaluator
	visited  int64 // the tick of the last visit or halt
	last     outcome
	settled  bool // finished in its parallel parent's current run
	memory   bool
	cursor   int32 // the child that was running, or the item of a for_each
	children []*node
	*detail
}

type detail struct {
	spec     *spec
	guard    *node
	rounds   int64
	deadline int64 // in the execution's elapsed milliseconds

	template *template // nil if the parameters are all literal
	formulas []*formula
	binding  *binding // of a condition that has a template
	request  request
	input    Input
	question map[string]any // asked and not yet answered
	logged   string

	scope, below *scope  // the local names that this node sees, and those that its children see
	locals       []*slot // the slots of the names that this node defines

	needs       []*slot // keys whose absence is worth reporting
	problem     error   // why the node last failed, if it can say
	problemTick int64
}

// A tree is a program bound to an execution.
type tree struct {
	program *Program
	nodes   []node // in the order of Program.Nodes
	details []detail
}

func newTree(x *Evaluator, p *Program) *tree {
	nodes, details := make([]node, len(p.specs)), make([]detail, len(p.specs))
	for i, s := range p.specs {
		n := &nodes[i]
		details[i].spec = s
		*n = node{step: s.kind.tick, exec: x, memory: s.remembers(), detail: &details[i]}
		switch {
		case s.isGuardTest:
			nodes[s.Parent].guard = n
		case s.Parent >= 0:
			nodes[s.Parent].children = append(nodes[s.Parent].children, n)
		}
		if s.Parent >= 0 {
			n.scope = nodes[s.Parent].below
		}
		n.declare()
		switch isCondition := s.leaf != nil && s.leaf.test != nil; {
		case isCondition && (len(s.expressions) == 0 || s.leaf.is(evaluates)):
			n.test = s.leaf.test(n, s.args)
		case isCondition:
			n.template, n.test = newTemplate(n), n.testComputed
		case len(s.expressions) > 0:
			n.template = newTemplate(n)
		}
	}
	for _, w := range p.Watches() {
		x.computed.fixed[w.Selector] = true
	}
	return &tree{program: p, nodes: nodes, details: details}
}

func (t *tree) root() *node { return &t.nodes[0] }

// restart halts the tree, and also clears the state that survives a halt under memory "keep".
func (t *tree) restart() {
	t.root().halt()
	for i := range t.nodes {
		t.nodes[i].cursor = 0
		t.nodes[i].dropRequest()
		t.nodes[i].dropLocals()
		t.nodes[i].unbind()
	}
}

// tick visits the node. During step, n.last still holds the previous visit's outcome. So a step knows that the node
// is being entered if n.last is not running.
func (n *node) tick() outcome {
	result := n.step(n)
	n.last, n.visited = result, n.exec.ticks
	return result
}

// halt abandons the node and its running descendants, if it is running.
func (n *node) halt() {
	if n.last != running {
		return
	}
	n.haltChildren()
	n.last, n.visited = halted, n.exec.ticks
	if !n.spec.keeps() {
		n.cursor = 0
	}
	n.abandon()
}

func (n *node) haltChildren() {
	for _, child := range n.children {
		child.halt()
	}
}

// abandon drops a running leaf's question, its held input and its outward call.
func (n *node) abandon() {
	n.question = nil
	n.letGo()
	n.cancelRequest()
}

// need returns the slot of a key, and marks the key to be reported in MissingKeys when it is absent.
func (n *node) need(key string) *slot {
	s := n.slot(key)
	n.needs = append(n.needs, s)
	return s
}

// cannotEvaluate records why the node has no result, and returns unknown. If expressions ran out of steps it ends the
// execution, because every later tick could be just as slow.
func (n *node) cannotEvaluate(err error) outcome {
	n.problem, n.problemTick = err, n.exec.ticks
	if errors.Is(err, expression.ErrTooMuchWork) {
		return n.exec.decideEnding(Failed, CauseFault, n.spec.Path+": "+err.Error())
	}
	return unknown
}

// fail notes and announces why an action failed.
func (n *node) fail(err error) outcome {
	n.problem, n.problemTick = err, n.exec.ticks
	n.exec.announce(EventActionFailed, n.spec.Path, err.Error())
	return failure
}

// write sets a key on behalf of an action, which fails if that breaks a limit.
func (n *node) write(key string, value any) outcome {
	x := n.exec
	if old, present := x.board.get(key); present && same(old, value) {
		return success
	}
	change, err := check(Change{Key: key, Value: value})
	if err == nil {
		err = x.board.room(change)
	}
	if err != nil {
		return n.fail(err)
	}
	x.board.apply(change)
	x.decide(effectWrite, key, change.Value)
	return success
}
