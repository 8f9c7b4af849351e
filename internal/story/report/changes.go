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
	Regressed = "regression" // its pass rate is shown to be worse
	Fixed     = "fix"        // its pass rate is shown to be better
	Changed   = "changed"    // neither, but its verdict, pass rate, calls or text differ
	Added     = "new"
	Missing   = "missing" // from this report, perhaps only because it was not selected
)

// A Change is how one Story differs from the baseline.
type Change struct {
	ID     string   `json:"id"`
	Kind   string   `json:"kind"`
	Edited bool     `json:"edited,omitzero"` // the Story's task changed, so its rates are not compared
	Before *Tally   `json:"before,omitempty"`
	After  *Tally   `json:"after,omitempty"`
	Calls  []string `json:"calls,omitempty"` // a unified diff, with one call on each line
}

// changeOf returns how a Story differs from the baseline. The Kind is "" if nothing differs. after.Comparison must
// already be set.
func changeOf(before *pastStory, after *Story) Change {
	c := Change{ID: after.ID, After: new(after.Tally)}
	if before == nil {
		c.Kind = Added
		return c
	}
	c.Before, c.Edited = &before.Tally, before.edited(after)
	if was, is := before.typicalRun(after.Comparison.is(Worse)), after.typicalRun(); was != nil && is != nil {
		c.Calls = diffCalls(callLines(was.Observed.Calls), callLines(comparedCalls(is)))
	}
	rateDiffers := after.Rates != nil && before.PassedRuns*after.TotalRuns != after.PassedRuns*before.TotalRuns
	switch {
	case after.Comparison.is(Worse):
		c.Kind = Regressed
	case after.Comparison.is(Better):
		c.Kind = Fixed
	case c.Edited || before.Verdict != after.Verdict || rateDiffers || c.Calls != nil:
		c.Kind = Changed
	}
	if after.Rates == nil {
		c.After = &Tally{Verdict: after.Verdict}
	}
	return c
}

func sortChanges(changes []Change) {
	order := []string{Regressed, Fixed, Changed, Added, Missing}
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Compare(slices.Index(order, a.Kind), slices.Index(order, b.Kind))
	})
}

// typicalRun returns the first run that has the Story's verdict. If the Story got worse, it returns a run that did
// not pass. It returns nil if no kept run has that verdict, which can happen in a Brief Story.
func (s *Story) typicalRun() *Run {
	i := slices.IndexFunc(s.Runs, func(r Run) bool { return r.Verdict() == s.Verdict })
	switch {
	case i < 0:
		return nil
	case s.Comparison.is(Worse):
		return s.Telling()
	}
	return &s.Runs[i]
}

func comparedCalls(run *Run) (calls []comparedCall) {
	if run.ObservedRun != nil {
		for _, call := range run.ObservedRun.ToolCalls {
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

// sortedKeys returns JSON text with its keys sorted, because models vary the order of keys. Other text is returned
// unchanged.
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

// ChangesByID returns the Changes by the id of their Story.
func (r *Report) ChangesByID() map[string]*Change {
	changes := make(map[string]*Change, len(r.Changes))
	for i, c := range r.Changes {
		changes[c.ID] = &r.Changes[i]
	}
	return changes
}

// Since returns one line that compares the Story with the baseline. c is the Story's Change, or nil.
func (s *Story) Since(c *Change) string {
	switch {
	case s.Comparison != nil:
		return fmt.Sprintf("%s: was %s, %s", s.Comparison.Outcome.Words(), s.Comparison.Before, s.Comparison.Change())
	case c == nil:
		return ""
	}
	return c.Word()
}

// Word names the change in a word.
func (c *Change) Word() string {
	if c.Edited {
		return "edited"
	}
	return c.Kind
}
