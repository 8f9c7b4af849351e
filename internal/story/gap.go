package story

import (
	"fmt"
	"slices"

	"github.com/ethogram/ethogram/internal/suggest"
)

// A Gap is something that the evidence of a run cannot show.
type Gap struct {
	Kind GapKind `json:"kind"`
	// Tools are the tools that it covers. None means every tool that is not in Except.
	Tools  []string `json:"tools,omitempty"`
	Except []string `json:"except,omitempty"`
	// Why is a clause for people. Nothing is decided by it.
	Why string `json:"why"`
	// Parts, for a [GapJoined], are the runs apart. A report does not keep them.
	Parts []*Run `json:"-"`
}

// A GapKind says what sort of thing is missing.
type GapKind string

// With these gaps, calls may have been made that the run does not show. Neither
// a pass nor a failure can rest on the absence of a call that one covers.
const (
	GapUnread    GapKind = "unread"    // something that could hold or start a call is not understood
	GapLost      GapKind = "lost"      // part of the record is missing
	GapEarlier   GapKind = "earlier"   // the run began before its record
	GapDelegated GapKind = "delegated" // work was handed elsewhere, and its own records are not there
)

// These gaps are narrower.
const (
	// GapRequested is a request with no call to show for it. It withdraws a pass, but not a failure.
	GapRequested GapKind = "requested"
	// GapUnserved withdraws a pass that names a tool which the MCP tap does not serve.
	GapUnserved GapKind = "unserved"
	// GapJoined says that the run may be several. A verdict stands only if they give it apart too.
	GapJoined GapKind = "joined"
	// GapUnordered says that the order of the calls is not known.
	GapUnordered GapKind = "unordered"
	// GapUnwatched says that no call could have been seen. It is a warning, since the original passes such a run.
	GapUnwatched GapKind = "unwatched"
	// GapUnheard says that a profile may have given its agent user messages that it did not report. It is a warning.
	GapUnheard GapKind = "unheard"
	// GapRedacted says that text was hidden. No verdict is given that the text could change.
	GapRedacted GapKind = "redacted"
)

// Requested is the gap for a tool that was asked for more often than it was seen to be called.
func Requested(tool string) Gap {
	why := fmt.Sprintf("the agent asked for %s more often than the trace shows it being called", preview(tool))
	return Gap{Kind: GapRequested, Tools: []string{tool}, Why: why}
}

// Unserved is the gap of a recorder that sees only the calls to the tools that it serves.
func Unserved(served []string) Gap {
	return Gap{Kind: GapUnserved, Except: served, Why: "the tap sees only the tools that it serves"}
}

// HasGap reports whether the run has a gap of that kind.
func (r *Run) HasGap(kind GapKind) bool {
	return slices.ContainsFunc(r.Gaps, func(g Gap) bool { return g.Kind == kind })
}

// HidesCalls reports whether calls may have been made in the gap.
func (g Gap) HidesCalls() bool {
	return !slices.Contains([]GapKind{GapRequested, GapUnserved, GapJoined, GapUnordered, GapUnwatched, GapUnheard, GapRedacted}, g.Kind)
}

// covers reports whether the gap covers a tool that is picked.
func (g Gap) covers(picked func(tool string) bool) bool {
	return len(g.Tools) == 0 || slices.ContainsFunc(g.Tools, picked)
}

func mayBeOneOf(tools []string) func(string) bool {
	return func(tool string) bool { return named(tools, tool).truth != no }
}

// unlessUnseen withdraws a pass that rests on there being no further call to one of tools.
func (t *timeline) unlessUnseen(f finding, tools []string) finding {
	return f.unless(t.sawEveryCall(tools))
}

// unlessUnseenBut withdraws a pass that rests on there being no call to any tool but those allowed.
func (t *timeline) unlessUnseenBut(f finding, allowed []string) finding {
	return f.unless(t.sawEvery(func(tool string) bool { return named(allowed, tool).truth != yes }))
}

func (f finding) unless(seen answer) finding {
	if f.truth == yes && seen.truth != yes {
		f.truth, f.reason = seen.truth, seen.why
	}
	return f
}

// unlessMissing withdraws a failure for want of a call to one of tools, if a gap may hide that call.
func (t *timeline) unlessMissing(f finding, tools []string) finding {
	for _, g := range t.Gaps {
		if f.lacking && g.HidesCalls() && g.covers(mayBeOneOf(tools)) {
			f.truth, f.reason = maybe, f.reason+"; but calls may be missing: "+g.Why
			break
		}
	}
	return f
}

// sawEveryCall says whether the evidence is sure to hold every call to one of tools.
func (t *timeline) sawEveryCall(tools []string) answer {
	a := t.sawEvery(mayBeOneOf(tools))
	for _, g := range t.Gaps {
		for _, tool := range tools {
			if g.Kind == GapUnserved && tool != anyTool && !offered(g.Except, tool) {
				why := fmt.Sprintf("the tap does not serve %q, so it could not have seen a call to it%s", tool, suggest.Hint(tool, g.Except))
				return a.and(answer{maybe, why})
			}
		}
	}
	return a
}

func (t *timeline) sawEvery(picked func(tool string) bool) answer {
	for _, g := range t.Gaps {
		switch {
		case !g.covers(picked):
		case g.HidesCalls():
			return answer{maybe, "calls may be missing: " + g.Why}
		case g.Kind == GapRequested:
			return answer{maybe, g.Why}
		}
	}
	return certain
}

// settleWhole judges a rule. If the run may be several, they must give the same verdict apart.
func (t *timeline) settleWhole(r rule) finding {
	f := t.settle(r)
	i := slices.IndexFunc(t.Gaps, func(g Gap) bool { return g.Kind == GapJoined })
	if i < 0 || f.truth == maybe {
		return f
	}
	apart := yes
	if t.Gaps[i].Parts == nil {
		apart = maybe
	}
	for _, part := range t.Gaps[i].Parts {
		one := newTimeline(part)
		one.done, one.given = t.done, t.given
		apart = min(apart, one.settle(r).truth)
	}
	if apart != f.truth {
		f.reason = fmt.Sprintf("%s, and give %s as one run but %s apart; say what a run is with --split trace|conversation|file",
			t.Gaps[i].Why, verdicts[f.truth], verdicts[apart])
		f.truth, f.blamed = maybe, nil
	}
	return f
}
