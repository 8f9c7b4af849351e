package behavior

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ethogram/ethogram/internal/behavior/keyboard"
)

// maxReasonBytes bounds the reason that comes with a failed action.
const maxReasonBytes = 2000

// A request is a leaf's outward call, from its start until its result is read.
type request struct {
	id        uint64 // 0 when there is none
	into      string
	answered  bool
	cancelled bool
	value     any
	err       string
}

// start offers an action to the world, and returns its id if it was taken.
func (x *Evaluator) start(a Action) (uint64, bool) {
	a.ID = x.lastAction + 1
	if !x.world.Start(a) {
		x.decide(effectDefer, a.Name, nil)
		return 0, false
	}
	x.lastAction++
	x.dispatched++
	x.decide(effectStart, a.Name, a.Params)
	return a.ID, true
}

// call is the step of a leaf that makes one outward call and waits for its result.
func (n *node) call(args arguments) outcome {
	if id, ok := n.exec.start(Action{Name: n.spec.leaf.name, Params: args, Path: n.spec.Path}); ok {
		n.request = request{id: id, into: args.text("into")}
		n.exec.requests[id] = n
	}
	return running
}

// await returns the outcome of the node's request. waiting is false if the request was cancelled and did not succeed,
// so that the call must be made again.
func (n *node) await() (result outcome, waiting bool) {
	r := n.request
	if !r.answered && !r.cancelled {
		return running, true
	}
	n.dropRequest()
	switch {
	case r.cancelled && (!r.answered || r.err != ""):
		return unvisited, false
	case r.err != "":
		return n.fail(errors.New(r.err)), true
	}
	n.problem = nil
	if r.into == "" {
		return success, true
	}
	return n.write(r.into, r.value), true
}

// cancelRequest cancels the call of a halted leaf. If the parent has memory "keep", the node remembers the request.
// If the call then turns out to have succeeded, the leaf succeeds when it is next ticked. This avoids, for example,
// submitting a form twice.
func (n *node) cancelRequest() {
	if n.request.id == 0 {
		return
	}
	if !n.request.answered {
		n.exec.world.Cancel(n.request.id)
		n.exec.decide(effectCancel, n.spec.leaf.name, nil)
	}
	n.request.cancelled = true
	if !n.spec.parentKeeps {
		n.dropRequest()
	}
}

func (n *node) dropRequest() {
	delete(n.exec.requests, n.request.id)
	n.request = request{}
}

// Resolve delivers the result of an action. Its leaf reads it on the next tick. If the leaf was halted and forgot the
// request, the result is still recorded, because another tree replayed against the recording may be waiting for it.
func (x *Evaluator) Resolve(r Result) {
	n := x.requests[r.ID]
	if r.ID > x.lastAction || n != nil && n.request.answered || !x.status.Live() {
		return
	}
	value, _, err := admit(r.Value)
	if err != nil {
		value = nil
		if r.Err == "" && n != nil && n.request.into != "" {
			r.Err = fmt.Sprintf("the result %v", err)
		}
	}
	r.Value, r.Err = value, shorten(r.Err, maxReasonBytes)
	x.recorder.result(r)
	if n != nil {
		n.request.answered, n.request.value, n.request.err = true, r.Value, r.Err
	}
}

// hold is the step of a leaf that wants an input down for as long as it runs.
func (n *node) hold(in Input) outcome {
	x := n.exec
	if n.input == (Input{}) {
		x.holders = append(x.holders, n)
	}
	if n.input != in {
		n.input, x.unreconciled = in, true
	}
	return running
}

func (n *node) letGo() {
	if n.input == (Input{}) {
		return
	}
	x := n.exec
	at := slices.Index(x.holders, n)
	x.holders = slices.Delete(x.holders, at, at+1)
	n.input, x.unreconciled = Input{}, true
}

// indexOfInput returns the index of in among inputs, or -1. A button matches at any position, and a key matches under
// any of its names.
func indexOfInput(inputs []Input, in Input) int {
	return slices.IndexFunc(inputs, func(other Input) bool { return other.Button == in.Button && sameKey(other.Key, in.Key) })
}

func sameKey(a, b string) bool {
	if a == b {
		return true
	}
	first, _ := keyboard.Lookup(a) // both were checked as parameters
	second, _ := keyboard.Lookup(b)
	return first.ID() == second.ID()
}

// reconcile presses and releases inputs until exactly those that running leaves want are down. It runs after the
// whole tree is ticked, so a key that passes from one branch to another stays down.
func (x *Evaluator) reconcile() {
	if !x.unreconciled {
		return
	}
	x.unreconciled = false
	x.wanted = x.wanted[:0]
	for _, n := range x.holders {
		if indexOfInput(x.wanted, n.input) < 0 {
			x.wanted = append(x.wanted, n.input)
		}
	}
	for i, in := range slices.Backward(x.held) {
		if indexOfInput(x.wanted, in) < 0 {
			x.held = slices.Delete(x.held, i, i+1)
			x.world.Release(in)
			x.decide(effectRelease, in.String(), nil)
		}
	}
	for _, in := range x.wanted {
		if at := indexOfInput(x.held, in); at < 0 || in.At && x.held[at] != in {
			x.press(in)
		}
	}
}

func (x *Evaluator) press(in Input) {
	if !x.world.Press(in) {
		x.unreconciled = true
		x.decide(effectDefer, in.String(), nil)
		return
	}
	if at := indexOfInput(x.held, in); at >= 0 {
		x.held[at] = in
	} else {
		x.held = append(x.held, in)
	}
	x.dispatched++
	var point any
	if in.At {
		point = []any{in.X, in.Y}
	}
	x.decide(effectPress, in.String(), point)
}
