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
	// Why explains the gap to people. No verdict depends on its text.
	Why string `json:"why"`
	// Parts holds the separate runs of a [GapJoined]. A report does not store them.
	Parts []*Run `json:"-"`
}

// A GapKind says what sort of thing is missing.
type GapKind string

// These gaps may hide calls: the agent may have made calls that the run does not show. For a tool that such a gap
// covers, the absence of a call proves neither a pass nor a failure.
const (
	GapUnread    GapKind = "unread"    // something that could hold or start a call is not understood
	GapLost      GapKind = "lost"      // part of the record is missing
	GapEarlier   GapKind = "earlier"   // the run began before the recording did
	GapDelegated GapKind = "delegated" // the agent handed work to another agent, whose calls are not recorded
)

// These gaps do not hide calls in general. Each has its own effect.
const (
	// GapRequested says that the agent asked for a tool, but no call was recorded. A pass that needs the call to be
	// absent becomes undecided. A failure stands.
	GapRequested GapKind = "requested"
	// GapUnserved says that the MCP tap sees only the tools that it serves. A pass that needs the absence of calls
	// to any other named tool becomes undecided.
	GapUnserved GapKind = "unserved"
	// GapJoined says that the run may really be several runs. A verdict stands only if judging them separately
	// gives the same one.
	GapJoined GapKind = "joined"
	// GapUnordered says that the order of the calls is not known.
	GapUnordered GapKind = "unordered"
	// GapUnwatched says that no call could have been seen. It causes only a warning, because @ethogram/mcp, which
	// Ethogram replaces, passes such a run.
	GapUnwatched GapKind = "unwatched"
	// GapUnheard says that a profile may have given its agent user messages that it did not report. It is a warning.
	GapUnheard GapKind = "unheard"
	// GapRedacted says that secret text was hidden. An expectation that could depend on that text is undecided.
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

// covers reports whether the gap covers any tool for which picked is true.
func (g Gap) covers(picked func(tool string) bool) bool {
	return len(g.Tools) == 0 || slices.ContainsFunc(g.Tools, picked)
}

func mayBeOneOf(tools []string) func(string) bool {
	return func(tool string) bool { return named(tools, tool).truth != no }
}

// unlessUnseen is for a pass that assumes no further call to tools. It makes the pass undecided if the evidence may
// lack such a call.
func (t *timeline) unlessUnseen(f finding, tools []string) finding {
	return f.unless(t.sawEveryCall(tools))
}

// unlessUnseenBut is like unlessUnseen, for calls to every tool that is not in allowed.
func (t *timeline) unlessUnseenBut(f finding, allowed []string) finding {
	return f.unless(t.sawEvery(func(tool string) bool { return named(allowed, tool).truth != yes }))
}

func (f finding) unless(seen answer) finding {
	if f.truth == yes && seen.truth != yes {
		f.truth, f.reason = seen.truth, seen.why
	}
	return f
}

// unlessMissing makes a failure undecided if the failure is a missing call to one of tools, and a gap may hide that
// call.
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

// settleWhole judges a rule on a whole run. If the run has a [GapJoined], its parts are also judged separately, and
// the finding is undecided unless both verdicts agree.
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
