package behavior

import (
	"fmt"
	"maps"
	"slices"
)

const (
	// MaxComputedWatches bounds the selectors that an execution's expressions have the page watch at one time.
	MaxComputedWatches = 128
	// maxRetired is how many selectors that are no longer watched are still known, for reports that are on their way.
	maxRetired = 256
)

// A binding is a condition whose parameters have expressions, tied to their present values.
type binding struct {
	args  arguments
	test  func() outcome
	slots []*slot // of the blackboard, held for the test
	watch string  // a computed selector
}

// testComputed binds the condition anew whenever its parameters change. It is
// running from a new selector until the page has reported on that.
func (n *node) testComputed() outcome {
	if n.binding == nil || n.template.stale() {
		args, err := n.template.resolve()
		if err == nil && (n.binding == nil || !same(map[string]any(args), map[string]any(n.binding.args))) {
			err = n.bind(args)
		}
		if err != nil {
			n.unbind()
			return n.cannotEvaluate(err)
		}
		n.problem = nil
	}
	if n.awaitsPage() {
		return running
	}
	return n.binding.test()
}

func (n *node) awaitsPage() bool {
	return n.binding != nil && n.binding.watch != "" && !n.exec.computed.selectors[n.binding.watch].reported
}

func (n *node) bind(args arguments) error {
	next := &binding{args: args}
	if n.spec.computesSelector() {
		next.watch = args.text("selector")
		if err := n.exec.computed.add(next.watch); err != nil {
			return err
		}
	}
	n.unbind()
	n.binding = next
	next.test = n.spec.leaf.test(n, args)
	return nil
}

func (n *node) unbind() {
	if n.binding == nil {
		return
	}
	for _, s := range n.binding.slots {
		n.exec.board.release(s)
	}
	if n.binding.watch != "" {
		n.exec.unwatch(n.binding.watch)
	}
	n.binding, n.needs = nil, nil
}

func (s *spec) computesSelector() bool {
	return s.leaf.is(needsPage) && isExpression(s.args["selector"])
}

// computedWatches are the selectors that conditions have worked out.
type computedWatches struct {
	selectors map[string]computedWatch
	fixed     map[string]bool // those that a tree names outright, whose elements its nodes hold on to
	retired   []string        // oldest first
	changed   bool
}

type computedWatch struct {
	users    int
	reported bool
}

func (c computedWatches) clone() computedWatches {
	return computedWatches{maps.Clone(c.selectors), maps.Clone(c.fixed), slices.Clone(c.retired), c.changed}
}

func (c *computedWatches) add(selector string) error {
	w, known := c.selectors[selector]
	if !known && len(c.selectors) == MaxComputedWatches {
		return fmt.Errorf("conditions would watch more than %d computed selectors", MaxComputedWatches)
	}
	w.users++
	c.selectors[selector], c.changed = w, c.changed || !known
	return nil
}

// hear notes a report on a selector, and tells whether a condition was waiting for it.
func (c *computedWatches) hear(selector string) bool {
	w, known := c.selectors[selector]
	if !known || w.reported {
		return false
	}
	c.selectors[selector] = computedWatch{w.users, true}
	return true
}

func (x *Evaluator) unwatch(selector string) {
	c := &x.computed
	if w := c.selectors[selector]; w.users > 1 {
		c.selectors[selector] = computedWatch{w.users - 1, w.reported}
		return
	}
	delete(c.selectors, selector)
	c.retired, c.changed = append(c.retired, selector), true
	if len(c.retired) <= maxRetired {
		return
	}
	oldest := c.retired[0]
	if c.retired = c.retired[1:]; !c.fixed[oldest] && c.selectors[oldest].users == 0 {
		delete(x.page.elements, oldest)
	}
}

// TakeWatches returns what the page has to report besides [Evaluator.Watches], if that has
// changed since the last call. The page must report on each of them once more, changed or not.
func (x *Evaluator) TakeWatches() (watches []Watch, changed bool) {
	if !x.computed.changed {
		return nil, false
	}
	x.computed.changed = false
	for _, selector := range slices.Sorted(maps.Keys(x.computed.selectors)) {
		watches = append(watches, Watch{Selector: selector, Text: true})
	}
	return watches, true
}
