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
	Swap            int         `json:"swap,omitempty"` // the swap whose tree was replaced; 0 is the tree that was loaded
}

// A Divergence is the first tick that went differently.
type Divergence struct {
	Tick     int64    `json:"tick"`
	TimeMs   int64    `json:"time_ms"`
	Recorded Decision `json:"recorded"`
	Replayed Decision `json:"replayed"`
}

// Replay runs the evaluator again on the recorded inputs, and compares every decision. If other is not nil, it runs
// in place of one recorded tree: the one with the same name, or else the same content, or else the one that was
// loaded. The verdict on a recording with a hole is never Identical.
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

// ReplayInstead runs other in place of the tree of the given swap. Swaps count from 1, and 0 means the tree that was
// loaded. With other set it compares only effects, since two trees can do the same things from different nodes.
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
	// If the recorded tree replays identically, the redaction did not matter. In any other case, the hidden text may
	// have changed a decision.
	if r.redacted && (other != nil || verdict.FirstDivergence != nil) {
		verdict.Hole = cmp.Or(verdict.Hole, "some of what the tree saw was redacted, and a replay sees "+redact.Redacted+" in its place")
	}
	verdict.Identical = verdict.FirstDivergence == nil && verdict.Hole == ""
	return verdict, nil
}

func sameEffect(a, b effect) bool {
	return a.kind == b.kind && a.name == b.name && same(a.value, b.value)
}

// noteOtherTick counts a tick of p.other. It sets blindSpot if p.other watches a selector, or its text, that the
// recorded run was not watching then.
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

// unanswered returns a message about a selector that p.other computed and that the recording has no report on, or "".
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
