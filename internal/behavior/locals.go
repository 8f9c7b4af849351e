package behavior

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
)

const (
	maxArguments = 64
	maxItems     = 10_000 // of a for_each
)

// A scope holds the local names that a for_each or a subtree node defines for the nodes below it. A local name hides
// the blackboard key of the same name. Each node has its own scope, so two uses of one subtree can run at once.
type scope struct {
	slots []*slot
	outer *scope
}

// slot returns the slot that key refers to at this node: the nearest local name, or else the blackboard's key.
func (n *node) slot(key string) *slot {
	for in := n.scope; in != nil; in = in.outer {
		if at := slices.IndexFunc(in.slots, func(s *slot) bool { return s.key == key }); at >= 0 {
			return in.slots[at]
		}
	}
	s := n.exec.board.hold(key)
	if n.binding != nil {
		n.binding.slots = append(n.binding.slots, s)
	}
	return s
}

// localNames lists the names that the node gives to those below it.
func (s *spec) localNames() []string {
	switch s.Type {
	case typeForEach:
		return []string{s.args.text("as"), s.args.text("index")}
	case typeSubtree:
		args, _ := s.args["args"].(map[string]any)
		return slices.Sorted(maps.Keys(args))
	}
	return nil
}

// declare makes the slots for the node's local names. A for_each gets one more slot, with no name, for its list.
func (n *node) declare() {
	for _, name := range n.spec.localNames() {
		n.locals = append(n.locals, &slot{key: name})
	}
	if n.below = n.scope; len(n.locals) > 0 {
		n.below = &scope{n.locals, n.scope}
	}
	if n.spec.Type == typeForEach {
		n.locals = append(slices.Clip(n.locals), &slot{})
	}
}

// setLocal changes a slot that is not on the blackboard, but counts towards its size.
func (b *blackboard) setLocal(s *slot, value any) error {
	if s.present && same(s.value, value) {
		return nil
	}
	size, _ := measure(value, 0, 0) // cannot fail: value is part of parameters that were measured already
	if b.size+size-s.size > MaxBlackboardBytes {
		return fmt.Errorf("with the lists of loops and the arguments of subtrees, the blackboard would be larger than %d bytes",
			MaxBlackboardBytes)
	}
	b.revision++
	b.size += size - s.size
	*s = slot{key: s.key, value: value, present: true, size: size, revision: b.revision}
	return nil
}

func (n *node) dropLocals() {
	b := &n.exec.board
	for _, s := range n.locals {
		if s.present {
			b.revision++
			b.size -= s.size
			*s = slot{key: s.key, revision: b.revision}
		}
	}
}

// giveUp fails a node that cannot go on with its child.
func (n *node) giveUp(err error) outcome {
	n.haltChildren()
	n.cursor, n.exec.active = 0, n
	return n.cannotEvaluate(err)
}

var subtreeSignature = signature{
	parameters: []parameter{
		{name: "name", kind: nameValue, required: true, doc: "The registered name. The node's own `name` serves if this is absent."},
		{name: "version", kind: countValue, doc: "The highest if absent."},
		{
			name: "args", kind: objectValue, computed: true,
			doc: "Names that the subtree reads like keys, and their values. An `$expr` among them follows the blackboard on every tick.",
		},
	},
	together: func(args arguments) error {
		switch given, _ := args["args"].(map[string]any); {
		case isExpression(given):
			return errors.New(`needs "args" to name each argument; "$expr" stands for the value of one`)
		case len(given) > maxArguments:
			return fmt.Errorf("has %d arguments, and the limit is %d", len(given), maxArguments)
		}
		return nil
	},
}

func (n *node) tickSubtree() outcome {
	if len(n.locals) > 0 && (!n.locals[0].present || n.problem != nil || n.template != nil && n.template.stale()) {
		args, err := n.resolve()
		given, _ := args["args"].(map[string]any)
		for i := 0; i < len(n.locals) && err == nil; i++ {
			err = n.exec.board.setLocal(n.locals[i], given[n.locals[i].key])
		}
		if err != nil {
			return n.giveUp(err)
		}
		n.problem = nil
	}
	return n.children[0].tick()
}

var forEachSignature = signature{
	parameters: []parameter{
		{name: "items", kind: listValue, required: true, computed: true, doc: "The list, or an `$expr` that gives it. It is read on entry."},
		{name: "as", kind: nameValue, fallback: "item", doc: "The name under which the nodes below read the item."},
		{name: "index", kind: nameValue, fallback: "index", doc: "The name for its place, from 0."},
		{name: "memory", kind: oneOf(true, keepMemory), fallback: true, doc: "With `\"keep\"` the list and the place in it survive a halt."},
	},
	together: func(args arguments) error {
		switch items, _ := args["items"].([]any); {
		case args.text("as") == args.text("index"):
			return errors.New(`needs different names in "as" and "index"`)
		case len(items) > maxItems:
			return fmt.Errorf("has %d items, and the limit is %d", len(items), maxItems)
		}
		return nil
	},
}

// tickForEach keeps the index of the current item in n.cursor.
func (n *node) tickForEach() outcome {
	b, item, index, list := &n.exec.board, n.locals[0], n.locals[1], n.locals[2]
	if n.last != running && n.cursor == 0 {
		args, err := n.resolve()
		if err == nil {
			err = b.setLocal(list, args["items"])
		}
		if err != nil {
			return n.giveUp(err)
		}
		n.problem = nil
	}
	items := list.value.([]any)
	if len(items) == 0 {
		n.exec.active = n
		return success
	}
	child := n.children[0]
	if child.last != running {
		if err := cmp.Or(b.setLocal(item, items[n.cursor]), b.setLocal(index, float64(n.cursor))); err != nil {
			return n.giveUp(err)
		}
	}
	result := child.tick()
	if result == running {
		return running
	}
	if n.cursor++; result == success && int(n.cursor) < len(items) {
		return running
	}
	n.cursor = 0
	n.dropLocals()
	return result
}
