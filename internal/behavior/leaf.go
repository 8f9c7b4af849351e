package behavior

import "slices"

// An outcome is what a node returns from a tick.
type outcome uint8

const (
	unvisited outcome = iota
	success
	failure
	running
	// unknown is the failure of something that could not be evaluated. It counts
	// as failure everywhere, but an inverter does not turn it into success.
	unknown
	// ended unwinds the tick once the execution's ending has been decided.
	ended
	// halted is never returned; it marks a running node that was abandoned.
	halted
)

func (o outcome) failed() bool { return o == failure || o == unknown }

func verdict(holds bool) outcome {
	if holds {
		return success
	}
	return failure
}

// A leaf declares a condition or an action. Validation, the catalogue, the node
// reference and the evaluator all work from this one declaration.
type leaf struct {
	name    string
	aliases []string
	doc     string
	signature
	traits trait

	// A condition has test, which binds a node to its slots and returns the check.
	test func(n *node, args arguments) func() outcome
	// An action has act, which is called on each tick that reaches the node.
	act func(n *node, args arguments) outcome
}

// A trait is a property of a leaf, which the warnings and the evaluator use.
type trait uint8

const (
	needsPage trait = 1 << iota
	lasts           // may return running
	holds           // always returns running
	calls           // makes one outward call each time it is entered
	submits         // is harmful to repeat for ever
	readsText       // needs the text of the element that it watches
	evaluates       // its parameter "expr" is an expression
	rests           // is not stuck however long it runs
)

func (l *leaf) is(t trait) bool { return l != nil && l.traits&t != 0 }

var (
	conditions = slices.Concat(blackboardConditions, gameConditions, spatialConditions, pageConditions)
	actions    = slices.Concat(generalActions, pageActions, gameActions)
)

func findLeaf(leaves []*leaf, name string) *leaf {
	for _, l := range leaves {
		if l.name == name || slices.Contains(l.aliases, name) {
			return l
		}
	}
	return nil
}

func leafNames(leaves []*leaf) []string {
	names := make([]string, len(leaves))
	for i, l := range leaves {
		names[i] = l.name
	}
	return names
}
