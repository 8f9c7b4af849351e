package behavior

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/redact"
)

// A Verdict is the outcome of a replay.
type Verdict struct {
	Identical       bool        `json:"identical"`
	Ticks           int64       `json:"ticks"`    // how many were run
	Complete        bool        `json:"complete"` // the recording runs to the execution's end
	FirstDivergence *Divergence `json:"first_divergence,omitempty"`
	Hole            string      `json:"hole,omitempty"` // what the recording lacks
	Swap            int         `json:"swap,omitempty"` // which swapped-in tree the other one stood in for
}

// A Divergence is the first tick that went differently.
type Divergence struct {
	Tick     int64    `json:"tick"`
	TimeMs   int64    `json:"time_ms"`
	Recorded Decision `json:"recorded"`
	Replayed Decision `json:"replayed"`
}

// Replay runs the evaluator again on what was recorded, and compares every
// decision. Given another program, it runs that in place of the recorded tree with
// its name, else of one with its content, else of the one that was loaded.
// A recording with a hole is never identical.
func (r *Recording) Replay(ctx context.Context, other *Program) (Verdict, error) {
	if other == nil {
		return r.ReplayInstead(ctx, nil, 0)
	}
	trees := append([]Definition{r.Behavior}, r.Swapped...)
	swap := slices.IndexFunc(trees, func(d Definition) bool { return d.Name == other.Definition.Name })
	if swap < 0 {
		swap = slices.IndexFunc(trees, func(d Definition) bool { return d.JSON == other.Definition.JSON })
	}
	return r.ReplayInstead(ctx, other, max(swap, 0))
}

// ReplayInstead runs another program in place of the tree of the given swap, counted from 1, or with 0 of the tree
// that was loaded. It compares only effects, since the paths of two trees may differ where their acts do not.
func (r *Recording) ReplayInstead(ctx context.Context, other *Program, swap int) (Verdict, error) {
	if swap < 0 || swap > len(r.Swapped) {
		return Verdict{}, fault.New(CodeValidation, "there is no swap %d: the recording has %d", swap, len(r.Swapped)).
			WithRemedy("Swaps are counted from 1, and 0 is the tree that was loaded.")
	}
	p := r.Player()
	p.other, p.place = other, swap
	verdict := Verdict{Complete: r.Complete, Hole: r.Hole, Swap: swap}
	for verdict.Ticks < r.Ticks {
		if err := p.step(ctx); err != nil {
			return Verdict{}, err
		}
		verdict.Ticks++
		recorded, replayed := p.cursor.decided, &p.exec.decision
		sameRoute := other != nil || recorded.result == replayed.result && recorded.path == replayed.path
		if !sameRoute || !slices.EqualFunc(recorded.effects, replayed.effects, sameEffect) {
			verdict.FirstDivergence = &Divergence{verdict.Ticks, p.exec.elapsed, recorded.public(), replayed.public()}
			break
		}
	}
	if other != nil {
		verdict.Hole = cmp.Or(verdict.Hole, p.blindSpot, p.unanswered())
		if verdict.Hole == "" && p.otherTicks == 0 {
			verdict.Hole = "the tree that was loaded never ticked, so there is nothing to compare this one with"
			if swap > 0 {
				verdict.Hole = "the tree that was swapped in never ticked, so there is nothing to compare this one with"
			}
		}
	}
	// The recorded tree is shown to decide alike. Of another, the hidden text might have changed a decision.
	if r.redacted && (other != nil || verdict.FirstDivergence != nil) {
		verdict.Hole = cmp.Or(verdict.Hole, "some of what the tree saw was redacted, and a replay sees "+redact.Redacted+" in its place")
	}
	verdict.Identical = verdict.FirstDivergence == nil && verdict.Hole == ""
	return verdict, nil
}

func sameEffect(a, b effect) bool {
	return a.kind == b.kind && a.name == b.name && same(a.value, b.value)
}

// noteOtherTick notes a tick of the other tree, and anything that it would ask
// of the page which the recorded run was not asking at the time.
func (p *Player) noteOtherTick() {
	if p.otherTicks++; p.watchesChecked || p.blindSpot != "" {
		return
	}
	p.watchesChecked = true
	watched := p.replaced.Watches()
	for _, t := range p.exec.triggers {
		watched = MergeWatches(watched, t.Watches())
	}
	for _, w := range p.other.Watches() {
		covers := func(recorded Watch) bool { return recorded.Selector == w.Selector && (recorded.Text || !w.Text) }
		if !slices.ContainsFunc(watched, covers) {
			p.blindSpot = fmt.Sprintf("the recording does not hold what this tree asks about %q", w.Selector)
			return
		}
	}
}

// unanswered names a selector that the other tree computed, and that the recording never reports on.
func (p *Player) unanswered() string {
	if p.exec == nil {
		return ""
	}
	for _, selector := range slices.Sorted(maps.Keys(p.exec.computed.selectors)) {
		if !p.exec.computed.selectors[selector].reported {
			return fmt.Sprintf("the recording does not hold what this tree asks about %q", selector)
		}
	}
	return ""
}
