package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// The kinds of Change.
const (
	regressed = "regression" // it passed, and no longer does
	fixed     = "fix"        // it did not pass, and now does
	changed   = "changed"    // neither, but its verdict, pass rate or calls differ
	added     = "new"
	removed   = "missing" // from this report, perhaps only because it was not selected
)

// A Change is how one Story differs from the baseline.
type Change struct {
	ID     string   `json:"id"`
	Kind   string   `json:"kind"`
	Before *Tally   `json:"before,omitempty"`
	After  *Tally   `json:"after,omitempty"`
	Calls  []string `json:"calls,omitempty"` // a unified diff, a call to a line
}

// A Tally is a Story's result in one report.
type Tally struct {
	Verdict    story.Verdict `json:"verdict"`
	PassedRuns int           `json:"passedRuns"`
	TotalRuns  int           `json:"totalRuns"`
}

func (s *Story) tally() *Tally { return &Tally{s.Verdict, s.PassedRuns, s.TotalRuns} }

func (t *Tally) String() string {
	if t.TotalRuns == 1 {
		return string(t.Verdict)
	}
	return fmt.Sprintf("%s %d/%d", t.Verdict, t.PassedRuns, t.TotalRuns)
}

// Compare sets Changes to how the Stories differ from those of baseline.
func (r *Report) Compare(baseline *Baseline) {
	before := make(map[string]*pastStory, len(baseline.Stories))
	for i, s := range baseline.Stories {
		before[s.ID] = &baseline.Stories[i]
	}
	r.Changes = []Change{}
	for _, s := range r.Stories {
		if c := compare(before[s.ID], &s); c.Kind != "" && !s.interrupted() {
			r.Changes = append(r.Changes, c)
		}
		delete(before, s.ID)
	}
	for _, s := range baseline.Stories {
		if before[s.ID] != nil {
			r.Changes = append(r.Changes, Change{ID: s.ID, Kind: removed, Before: &s.Tally})
		}
	}
	order := []string{regressed, fixed, changed, added, removed}
	slices.SortStableFunc(r.Changes, func(a, b Change) int {
		return cmp.Compare(slices.Index(order, a.Kind), slices.Index(order, b.Kind))
	})
}

// interrupted reports whether the Story's only trouble is that it was not allowed to finish.
func (s *Story) interrupted() bool {
	return slices.ContainsFunc(s.Runs, Run.interrupted) &&
		!slices.ContainsFunc(s.Runs, func(r Run) bool { return r.Verdict() != story.Pass && !r.interrupted() })
}

// compare returns a Change with no Kind if nothing differs.
func compare(before *pastStory, after *Story) Change {
	c := Change{ID: after.ID, After: after.tally()}
	if before == nil {
		c.Kind = added
		return c
	}
	c.Before, c.Calls = &before.Tally, diffCalls(callLines(before.typicalCalls()), callLines(after.typicalCalls()))
	switch passed, passes := before.Verdict == story.Pass, after.Verdict == story.Pass; {
	case passed && !passes:
		c.Kind = regressed
	case !passed && passes:
		c.Kind = fixed
	case before.Verdict != after.Verdict || before.PassedRuns*after.TotalRuns != after.PassedRuns*before.TotalRuns || c.Calls != nil:
		c.Kind = changed
	}
	return c
}

// typicalCalls returns the calls of the first run that has the Story's verdict.
func (s *Story) typicalCalls() (calls []comparedCall) {
	if i := slices.IndexFunc(s.Runs, func(r Run) bool { return r.Verdict() == s.Verdict }); i >= 0 && s.Runs[i].ObservedRun != nil {
		for _, call := range s.Runs[i].ObservedRun.ToolCalls {
			calls = append(calls, comparedCall{call.Name, call.Input, call.Status})
		}
	}
	return calls
}

func callLines(calls []comparedCall) (lines []byte) {
	for _, call := range calls {
		line := strings.TrimSpace(call.Name + " " + sortedKeys(call.Input))
		if call.Status != story.StatusSuccess {
			line += " (" + string(call.Status) + ")"
		}
		lines = append(append(lines, strings.ReplaceAll(line, "\n", " ")...), '\n')
	}
	return lines
}

// sortedKeys rewrites JSON so that key order, which models vary, is no difference.
func sortedKeys(text string) string {
	v, ok := story.ParseText(text)
	if !ok {
		return text
	}
	return story.Known(jsjson.Unordered(v)).Text()
}

func diffCalls(before, after []byte) []string {
	const headerLines = 3
	lines := strings.Split(strings.TrimSuffix(string(diff.Diff("before", before, "after", after)), "\n"), "\n")
	if len(lines) <= headerLines {
		return nil
	}
	return lines[headerLines:]
}
