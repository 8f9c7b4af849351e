package server

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/report"
)

// How much of a check's failures is shown.
const (
	maxFailures     = 10 // of one Story
	maxBlamedCalls  = 3  // for one failure
	maxSummaryLines = 10
)

// A verdictsView is the result of ethogram_check_traces.
type verdictsView struct {
	Verdict    story.Verdict  `json:"verdict"`
	Revision   string         `json:"revision,omitempty"`
	Summary    report.Summary `json:"summary"`
	Stories    []checkedStory `json:"stories"`
	Unreadable []failure      `json:"unreadable,omitempty"`
	Warnings   []string       `json:"warnings,omitempty"`
	Truncated  bool           `json:"truncated"`

	strict bool
}

type checkedStory struct {
	ID string `json:"id"`
	report.Tally
	ErrorRuns   int       `json:"errorRuns"`
	SkippedRuns int       `json:"skippedRuns"`
	Replayed    bool      `json:"replayed,omitzero"`
	Failures    []failure `json:"failures,omitempty"`
}

// A failure is a group of runs, with the calls that its reason refers to in the group's first run.
type failure struct {
	report.Group
	Calls []story.ObservedCall `json:"calls,omitempty"`
}

// viewVerdicts builds the tool's result from a report. hideRoot removes the root's path, which a command matcher's
// program may print.
func viewVerdicts(r *report.Report, hideRoot func(string) string) *verdictsView {
	v := &verdictsView{Verdict: r.Verdict(), Revision: r.Revision, Summary: r.Summary, Stories: []checkedStory{}, Warnings: r.Warnings}
	if v.strict = r.FailsOnWarnings(); len(r.Stories) == 0 {
		v.Verdict = report.NotEvaluated // no Story applied to any run, which a model must not take for a pass
	}
	for i, s := range r.Stories {
		checked := checkedStory{
			ID: s.ID, Tally: s.Tally, ErrorRuns: s.ErrorRuns, SkippedRuns: s.SkippedRuns, Replayed: s.Model == report.Replayed,
		}
		for _, group := range s.Commonest() {
			group.Reason = hideRoot(group.Reason)
			switch unreadable := group.Expectation == "" && group.Description == story.CodeInvalidTrace; {
			case unreadable && i == 0: // every Story lists the same unreadable runs
				v.Unreadable = append(v.Unreadable, failure{Group: group})
			case unreadable:
			case len(checked.Failures) == maxFailures:
				v.Truncated = true
			default:
				checked.Failures = append(checked.Failures, failure{group, v.blamedCalls(&s, group)})
			}
		}
		v.Stories = append(v.Stories, checked)
	}
	// Stories with failures come first, because truncation removes the end of the list.
	slices.SortStableFunc(v.Stories, func(a, b checkedStory) int { return min(len(b.Failures), 1) - min(len(a.Failures), 1) })
	return v
}

func (v *verdictsView) blamedCalls(s *report.Story, group report.Group) (calls []story.ObservedCall) {
	i := slices.IndexFunc(s.Runs, func(run report.Run) bool { return run.Source == group.Examples[0] && run.ObservedRun != nil })
	if i < 0 {
		return nil
	}
	run, results := s.Runs[i], s.Runs[i].Results
	if run.EvaluationResult != nil {
		results = run.EvaluationResult.Results
	}
	clip := func(text string) string {
		clipped := bound.Clip(text, maxItemText)
		v.Truncated = v.Truncated || clipped != text
		return clipped
	}
	for _, result := range results {
		for _, id := range result.ReasonCallIDs {
			at := slices.IndexFunc(run.ObservedRun.ToolCalls, func(c story.ObservedCall) bool { return c.CallID == id })
			if result.ID != group.Expectation || len(calls) == maxBlamedCalls || at < 0 {
				break
			}
			call := run.ObservedRun.ToolCalls[at]
			call.Input, call.Output = clip(call.Input), clip(call.Output)
			calls = append(calls, call)
		}
	}
	return calls
}

func (v *verdictsView) summary() string {
	text := fmt.Sprintf("%s. Stories passed: %d, failed: %d, not evaluated: %d.",
		v.Verdict, v.Summary.Passed, v.Summary.Failed, v.Summary.Errors)
	if slices.ContainsFunc(v.Stories, func(s checkedStory) bool { return s.Replayed }) {
		text += " In some runs the model's answers were replayed from a recording."
	}
	if v.strict {
		text += " Strict mode is on, so a warning leaves no verdict."
	}
	var lines []string
	for _, f := range v.Unreadable {
		lines = append(lines, fmt.Sprintf("Runs that cannot be read: %d, such as %q: %s", f.Runs, f.Examples[0], f.Reason))
	}
	for _, s := range v.Stories {
		for _, f := range s.Failures {
			lines = append(lines, fmt.Sprintf("%s %q in %d of %d runs, such as %q: %s",
				f.Verdict, s.ID, f.Runs, s.TotalRuns, f.Examples[0], f.Reason))
		}
	}
	lines = lines[:min(len(lines), maxSummaryLines)]
	for i, line := range lines {
		lines[i] = bound.Clip(line, maxItemText)
	}
	return strings.Join(append([]string{text}, lines...), "\n")
}
