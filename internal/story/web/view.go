package web

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/report"
)

const (
	maxShownText = 20_000 // UTF-16 code units of one value
	maxCallLinks = 12     // under one expectation
	maxShownRuns = 1_000  // of one Story
	minShownRuns = 12     // of each verdict, even beyond that
)

// A fact is a label and a value.
type fact struct{ Label, Value string }

// known leaves out the facts that were not recorded.
func known(facts []fact) []fact {
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Value == "" })
}

type storyView struct {
	ID, Name, Place, Anchor string
	Tags, Warnings          []string
	contractView

	Only     *runView   // its run, if it has just one
	Groups   []runGroup // or else its runs
	MoreRuns int
	Ways     []report.Group // the kinds of failure among recorded runs
	Brief    bool           // Groups hold only some examples

	Live   *liveView   // on the dev page
	Result *resultView // in a report
}

// A runGroup is the runs that have one verdict.
type runGroup struct {
	Verdict story.Verdict
	Count   int
	Runs    []runView
}

type runView struct {
	Label, Reason   string
	Verdict         story.Verdict
	Marks           []string
	Held            int
	Problem         *fault.Error
	Facts           []fact
	Expectations    []expectationView
	Timeline        timeline
	Gaps            []string
	Response, State string
}

func viewStory(s *report.Story, anchor string) *storyView {
	view := &storyView{ID: s.ID, Name: s.Name, Place: s.Place(), Tags: s.Tags, Anchor: anchor, contractView: viewContract(s.Contract)}
	view.Brief = s.Brief
	if s.TotalRuns > 1 {
		view.Ways = s.Commonest()
	}
	counts := map[story.Verdict]int{
		story.Pass: s.PassedRuns, report.NotEvaluated: s.ErrorRuns, story.Fail: s.TotalRuns - s.PassedRuns - s.ErrorRuns,
	}
	room := maxShownRuns // if there are too many runs, passing ones are left out first
	for _, verdict := range []story.Verdict{story.Fail, report.NotEvaluated, story.Pass} {
		group := runGroup{Verdict: verdict, Count: counts[verdict]}
		for i, run := range s.Runs {
			if run.Verdict() != verdict {
				continue
			}
			// Always show some runs of each verdict. Even after many failures, a run that was not evaluated may
			// decide the Story's verdict.
			if room <= 0 && len(group.Runs) >= minShownRuns {
				view.MoreRuns++
				continue
			}
			shown := viewRun(run, view.contractView, fmt.Sprintf("%s-run%d", anchor, i+1))
			shown.Label = cmp.Or(run.Source, "Run "+strconv.Itoa(i+1))
			group.Runs, room = append(group.Runs, shown), room-1
		}
		if group.Count > 0 {
			view.Groups = append(view.Groups, group)
		}
	}
	if s.TotalRuns == 1 && len(s.Runs) == 1 {
		view.Only, view.Groups = &view.Groups[0].Runs[0], nil
	}
	return view
}

// runWarnings returns the warnings of a Story's runs, each once.
func runWarnings(s *report.Story) (warnings []string) {
	for _, run := range s.Runs {
		if run.EvaluationResult != nil {
			warnings = append(warnings, run.EvaluationResult.Warnings...)
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

func viewRun(run report.Run, contract contractView, anchor string) runView {
	evidence := cmp.Or(run.Evidence, &story.Run{})
	view := runView{Verdict: run.Verdict(), Reason: brief(run), Timeline: newTimeline(evidence, anchor), Facts: runFacts(evidence)}
	if evidence.FinalResponse != nil {
		view.Response = clip(*evidence.FinalResponse)
	}
	view.State = indented(evidence.FinalState().Text())
	if replay := run.Replay; replay != nil {
		view.Marks = []string{fmt.Sprintf("replayed: take %d of %s", replay.Take, replay.Recording)}
	} else if run.Model == report.Recorded {
		view.Marks = []string{"recorded"}
	}
	for _, gap := range evidence.Gaps {
		if gap.Kind != story.GapUnserved { // every run that uses the MCP tap has this gap
			view.Gaps = append(view.Gaps, clip(gap.Why))
		}
	}
	results := run.Results
	if run.Error != nil {
		view.Problem = problemOf(run.Error)
	} else {
		results = run.EvaluationResult.Results
	}
	// A run that ended in an error may have results only for the expectations that it had already failed.
	if run.Error != nil && len(results) < len(contract.Expectations) {
		view.Expectations = slices.Clone(contract.Expectations)
	}
	for _, result := range results {
		e := view.judged(result)
		e.Idle = e.Idle && contract.Expectations != nil // a report from the first release has no contract, and does not record this
		if i := slices.IndexFunc(contract.Expectations, func(other expectationView) bool { return other.ID == e.ID }); i >= 0 {
			e.Turn = contract.Expectations[i].Turn
		}
		if i := slices.IndexFunc(view.Expectations, func(other expectationView) bool { return other.ID == e.ID }); i >= 0 {
			view.Expectations[i] = e
		} else {
			view.Expectations = append(view.Expectations, e)
		}
	}
	return view
}

func (v *runView) judged(result story.ExpectationResult) expectationView {
	e := viewExpectation(result.ID, result.Description, result.Matcher.Raw)
	if e.Verdict, e.Reason = result.Verdict, result.Reason; result.Verdict == story.Pass {
		v.Held++
		e.Idle = !result.Exercised
		return e
	}
	calls := v.Timeline.blame(result.ReasonCallIDs, result.Verdict)
	e.Calls = calls[:min(len(calls), maxCallLinks)]
	e.MoreCalls = len(calls) - len(e.Calls)
	for _, call := range e.Calls {
		call.linked = true
	}
	return e
}

func problemOf(e *report.Error) *fault.Error {
	problem := e.Fault()
	problem.Message = e.Code + ": " + e.Message
	return problem
}

func runFacts(run *story.Run) []fact {
	var decision, tokens string
	if run.Decision != nil {
		decision = clip(*run.Decision)
	}
	switch u := run.Usage; {
	case u.Total != nil:
		tokens = jsjson.FormatNumber(*u.Total)
	case u.Input != nil && u.Output != nil:
		tokens = jsjson.FormatNumber(*u.Input) + " in, " + jsjson.FormatNumber(*u.Output) + " out"
	}
	return known([]fact{
		{"Decision", decision}, {"Latency", duration(run.LatencyMs)}, {"Tokens", tokens},
		{"Provider", clip(run.Provider)}, {"Model", clip(run.Model)},
	})
}

func duration(ms *float64) string {
	switch {
	case ms == nil:
		return ""
	case *ms < 1000:
		return fmt.Sprintf("%.0f ms", *ms)
	}
	return fmt.Sprintf("%.2f s", *ms/1000)
}

func clip(text string) string { return bound.Clip(text, maxShownText) }

// plain shows a string as itself, and anything else as JSON.
func plain(v any) string {
	if text, ok := v.(string); ok && text != "" {
		return clip(text)
	}
	return clip(story.Known(v).Text())
}

func pretty(v any) string { return indented(story.Known(v).Text()) }

func indented(compactJSON string) string {
	if len(compactJSON) > maxShownText {
		return clip(compactJSON)
	}
	return clip(jsjson.Indent([]byte(compactJSON)))
}
