package behavior

import (
	"fmt"
	"maps"
	"slices"
)

const (
	// MaxComputedWatches limits the computed selectors that one execution watches at a time. A computed selector is
	// one that comes from an expression.
	MaxComputedWatches = 128
	// maxRetired is how many selectors keep their element after they stop being watched. Late reports from the page
	// may still name them.
	maxRetired = 256
)

// A binding holds the test of a condition whose parameters have expressions. It is built for the current values of
// those expressions.
type binding struct {
	args  arguments
	test  func() outcome
	slots []*slot // the blackboard slots that test holds
	watch string  // a computed selector
}

// testComputed tests a condition whose parameters have expressions, and builds a new binding whenever their values
// change. After the selector changes, it returns running until the page has reported on the new one.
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

// computedWatches tracks the selectors that conditions compute from expressions.
type computedWatches struct {
	selectors map[string]computedWatch
	fixed     map[string]bool // literal selectors; nodes point to their elements, which must not be deleted
	retired   []string        // selectors that are no longer watched, oldest first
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

// TakeWatches returns the computed selectors, if they have changed since the last call. The page must watch them in
// addition to [Evaluator.Watches], and must report on each once more even if its element has not changed.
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
