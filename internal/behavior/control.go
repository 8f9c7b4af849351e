package behavior

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The calls in this file change an execution between two ticks. Each is recorded.

// Write changes the blackboard: all of changes, or none if they break a limit.
func (x *Evaluator) Write(changes ...Change) error {
	checked, err := x.board.checkAll(changes)
	for _, c := range checked {
		x.apply(c)
	}
	return err
}

// Sense merges untrusted data from a page into the blackboard. It skips a change that breaks a limit, or that writes
// a [reserved] key, and lists those in the error. The other changes are made.
func (x *Evaluator) Sense(changes ...Change) error {
	var refused []error
	for _, c := range changes {
		checked, err := check(c)
		switch {
		case reserved(c.Key):
			err = fmt.Errorf("a page may not write the key %q", shorten(c.Key, MaxKeyBytes))
		case err == nil:
			err = x.board.room(checked)
		}
		if err != nil {
			refused = append(refused, err)
			continue
		}
		x.apply(checked)
	}
	return errors.Join(refused...)
}

func (x *Evaluator) apply(c checkedChange) {
	if x.board.apply(c) {
		x.recorder.change(c.Change)
	}
}

// Blackboard returns every entry, oldest first.
func (x *Evaluator) Blackboard() []Change { return x.board.entries() }

// Watches lists what the page has to report for the tree and the triggers.
func (x *Evaluator) Watches() []Watch {
	watches := x.base.program.Watches()
	for _, t := range x.triggers {
		watches = MergeWatches(watches, t.Watches())
	}
	return watches
}

// Observe takes the page's latest answers to [Evaluator.Watches].
func (x *Evaluator) Observe(elements ...Element) {
	for _, e := range elements {
		if len(e.Text) > MaxElementText {
			e.Text = strings.ToValidUTF8(e.Text[:MaxElementText], "")
		}
		if known := x.page.element(e.Selector); x.computed.hear(e.Selector) || known.revision == 0 || known.Element != e {
			known.Element = e
			known.revision++
			x.recorder.element(e)
		}
	}
}

// SetHandlers takes the names in the page's __BEHAVIOR_RUNTIME__.actions.
func (x *Evaluator) SetHandlers(names []string) {
	var handlers []string
	for _, l := range gameActions {
		if slices.Contains(names, l.name) {
			handlers = append(handlers, l.name)
		}
	}
	slices.Sort(handlers)
	if !slices.Equal(handlers, x.page.handlers) {
		x.page.handlers = handlers
		x.recorder.document(opHandlers, handlers)
	}
}

// Swap replaces the tree. Held inputs are released only on the next tick, so a key that both trees hold stays down.
// If a trigger's behaviour is running, it continues.
func (x *Evaluator) Swap(p *Program) {
	if !x.status.Live() {
		return
	}
	x.recorder.number(opSwap, x.recorder.program(p))
	x.base.restart()
	x.base = newTree(x, p)
	if x.firing == nil {
		x.active, x.stillTicks = nil, 0
	}
}

// Pause halts what is running and releases its inputs.
func (x *Evaluator) Pause() {
	if x.status != Running {
		return
	}
	x.recorder.mark(opPause)
	x.status, x.stillTicks = Paused, 0
	x.current().root().halt()
	x.reconcile()
}

// Resume lets a paused execution tick again.
func (x *Evaluator) Resume(now time.Time) {
	if x.status == Paused {
		x.resume(x.since(now) - x.elapsed)
	}
}

func (x *Evaluator) resume(pausedMs int64) {
	x.recorder.number(opResume, pausedMs)
	x.status = Running
	x.elapsed += pausedMs
	x.paused += pausedMs
}

// Unstick halts what is running and releases its inputs. The next tick starts
// from the root, even where a node would keep its place.
func (x *Evaluator) Unstick() {
	if !x.status.Live() {
		return
	}
	x.recorder.mark(opUnstick)
	x.stillTicks = 0
	x.current().restart()
	x.reconcile()
}

// End stops a live execution with a final status, and releases its inputs.
func (x *Evaluator) End(status Status, reason string) {
	if !x.status.Live() {
		return
	}
	if status == "" || status.Live() {
		status = Aborted
	}
	x.recorder.document(opEnd, stop{status, x.recorder.text(reason)})
	x.recorder.close()
	x.decideEnding(status, CauseStopped, reason)
	x.end()
}
