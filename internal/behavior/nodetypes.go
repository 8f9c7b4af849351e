package behavior

import "fmt"

const defaultTimeoutMs = 5000.0

// Names of the node types that the compiler treats specially.
const (
	typeSequence  = "sequence"
	typeSelector  = "selector"
	typeParallel  = "parallel"
	typeGuard     = "guard"
	typeTimeout   = "timeout"
	typeForEach   = "for_each"
	typeSubtree   = "subtree"
	typeCondition = "condition"
	typeAction    = "action"
)

// An arity says how many children a node type takes.
type arity struct {
	least, most int
	text        string
}

var (
	noChildren    = arity{0, 0, "no children"}
	oneChild      = arity{1, 1, "exactly one child"}
	optionalChild = arity{0, 1, "at most one child"}
	anyChildren   = arity{0, maxNodes, "any number of children"}
	someChildren  = arity{1, maxNodes, "at least one child"}
)

// A nodeType declares one value of a node's type field.
type nodeType struct {
	name     string
	doc      string
	children arity
	step     string // what a child adds to the path
	signature
	repeats bool // it may return running when its child does not
	tick    func(*node) outcome
}

// childPath is the path of a child of a node of this type.
func (t *nodeType) childPath(parent string, index int, childType string) string {
	if t.children.most > 1 {
		return fmt.Sprintf("%s/%s_%d_%s", parent, t.step, index, childType)
	}
	return parent + "/" + t.step
}

const (
	rootPath    = "root"
	guardStep   = "/guard_cond"
	expiredStep = "/timeout_exceeded"
)

func findType(name string) *nodeType {
	for _, t := range nodeTypes {
		if t.name == name {
			return t
		}
	}
	return nil
}

func typeNames() []string {
	names := make([]string, len(nodeTypes))
	for i, t := range nodeTypes {
		names[i] = t.name
	}
	return names
}

const keepMemory = "keep"

var memoryParameter = parameter{
	name: "memory", kind: oneOf(false, true, keepMemory), fallback: false,
	doc: "`false` starts each tick at the first child. `true` resumes the running child. With `\"keep\"` that place also survives a halt.",
}

var nodeTypes = []*nodeType{
	{
		name: typeSequence, children: anyChildren, step: "seq", signature: takes(memoryParameter),
		doc:  "Ticks its children in order and returns the first result that is not success; otherwise succeeds.",
		tick: (*node).tickSequence,
	},
	{
		name: typeSelector, children: anyChildren, step: "sel", signature: takes(memoryParameter),
		doc:  "Ticks its children in order and returns the first result that is not failure; otherwise fails.",
		tick: (*node).tickSelector,
	},
	{
		name: typeParallel, children: someChildren, step: "par",
		doc: "Ticks its unfinished children in order. " +
			"Succeeds as soon as enough have succeeded, fails as soon as that is out of reach, and halts the rest.",
		signature: takes(parameter{name: "success_count", kind: countValue, doc: "How many must succeed; all if absent."}),
		tick:      (*node).tickParallel,
	},
	{
		name: "inverter", children: oneChild, step: "inv",
		doc:  "Swaps its child's success and failure. A failure that comes from something that could not be evaluated stays a failure.",
		tick: (*node).tickInverter,
	},
	{
		name: typeGuard, children: optionalChild, step: "guard_child",
		doc: "On each tick, tests the node in its `guard` field, or else the condition in `name` with `parameters`. " +
			"Unless that succeeds, it halts its child and fails; otherwise it returns the child's result.",
		tick: (*node).tickGuard,
	},
	{
		name: typeTimeout, children: oneChild, step: "timeout_child",
		doc: "Halts its child and fails once the time has passed since the node was entered. A child that finishes on that tick wins.",
		signature: takes(parameter{
			name: "timeout_ms", kind: durationValue, fallback: defaultTimeoutMs, falsyIsUnset: true,
			doc: "Milliseconds. A `timeout_ms` field on the node itself comes first.",
		}),
		tick: (*node).tickTimeout,
	},
	{
		name: "repeater", children: oneChild, step: "repeat", repeats: true,
		doc:       "Runs its child again after each success, one round a tick at most. Fails when the child does.",
		signature: takes(parameter{name: "count", kind: countValue, doc: "The rounds after which it succeeds; for ever if absent."}),
		tick:      (*node).tickRepeater,
	},
	{
		name: "retry", children: oneChild, step: "retry", repeats: true,
		doc:       "Runs its child again after each failure, one round a tick at most. Succeeds when the child does.",
		signature: takes(parameter{name: "attempts", kind: countValue, doc: "The rounds after which it fails; for ever if absent."}),
		tick:      (*node).tickRetry,
	},
	{
		name: "cooldown", children: oneChild, step: "cooldown",
		doc:       "Fails for a time after its child has succeeded. A halt does not reset that time.",
		signature: takes(parameter{name: "ms", kind: durationValue, required: true, doc: "Milliseconds."}),
		tick:      (*node).tickCooldown,
	},
	{
		name: typeForEach, children: oneChild, step: "each", repeats: true, signature: forEachSignature,
		doc:  "Runs its child for each item of a list, one item a tick at most. Fails when the child does.",
		tick: (*node).tickForEach,
	},
	{
		name: typeSubtree, children: noChildren, step: "subtree", signature: subtreeSignature,
		doc:  "Runs a registered tree on the same blackboard. Its version is pinned at load, and cycles are refused.",
		tick: (*node).tickSubtree,
	},
	{
		name: typeCondition, children: noChildren,
		doc:  "Tests the condition in `name`: success when true, failure when false. Any parameter may be `{\"$expr\": \"...\"}`.",
		tick: (*node).tickCondition,
	},
	{
		name: typeAction, children: noChildren,
		doc:  "Runs the action in `name`. Any parameter, at any depth, may be `{\"$expr\": \"...\"}`.",
		tick: (*node).tickAction,
	},
}
