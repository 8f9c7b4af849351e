package web

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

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
	chunkSize    = 100    // entries of the list that the browser lays out together
)

// A group is an Agent's entries in the list of Stories.
type group struct {
	Name    string
	Entries []entry
}

// Chunks returns the entries in parts, so that a browser can pass over those that are out of view.
func (g *group) Chunks() [][]entry { return slices.Collect(slices.Chunk(g.Entries, chunkSize)) }

type entry struct {
	ID, Name, URL  string
	Verdict        story.Verdict
	Stale, Current bool
}

// groups collects entries by Agent, in the order in which the Agents first come.
type groups struct {
	List    []*group
	byAgent map[string]*group
}

func (g *groups) of(agent story.Agent) *group {
	if g.byAgent == nil {
		g.byAgent = map[string]*group{}
	}
	if g.byAgent[agent.ID] == nil {
		g.byAgent[agent.ID] = &group{Name: cmp.Or(agent.Name, agent.ID, "Recorded traces")}
		g.List = append(g.List, g.byAgent[agent.ID])
	}
	return g.byAgent[agent.ID]
}

func (g *groups) add(agent story.Agent, e entry) {
	to := g.of(agent)
	to.Entries = append(to.Entries, e)
}

// A fact is a label and a value; an empty value was not recorded.
type fact struct{ Label, Value string }

type storyView struct {
	*story.Story
	Anchor       string
	Facts        []fact // its given
	When         string // its prompt
	Starts       string // what a command agent would start
	Expectations []expectationView
	Warnings     []string
	Runs         []runView
	MoreRuns     int

	// On the dev page.
	Live, Stale bool
	Running     string // the id of the Story that is running, which may be another
	// In a report.
	Result *report.Story
	Change *report.Change
}

type expectationView struct {
	ID, Description, Kind, Reason string
	Fields                        []fact
	Verdict                       story.Verdict
	Calls                         []*callView // those that a failure points at
	MoreCalls                     int
}

type runView struct {
	Label        string
	Verdict      story.Verdict
	Held         int
	Problem      *fault.Error
	Facts        []fact
	Expectations []expectationView
	Timeline     timeline
	Response     *string
}

func viewStory(s *story.Story, anchor string, runs []report.Run) *storyView {
	view := &storyView{Story: s, Anchor: anchor, Facts: givenFacts(s.Given), When: clip(s.Prompt)}
	if s.Command != nil {
		view.Starts = pretty(story.Known(s.Command.Describe()))
	}
	for _, e := range s.Expectations {
		view.Expectations = append(view.Expectations, viewExpectation(e.ID, e.Description, e.Matcher))
	}
	for _, i := range runsToShow(runs) {
		shown := viewRun(runs[i], fmt.Sprintf("%s-run%d", anchor, i+1))
		shown.Label = cmp.Or(runs[i].Source, "Run "+strconv.Itoa(i+1))
		if shown.Expectations == nil {
			shown.Expectations = view.Expectations
		}
		view.Runs = append(view.Runs, shown)
	}
	view.MoreRuns = len(runs) - len(view.Runs)
	return view
}

// runsToShow returns indexes in order. Where there are too many, runs that passed are the first to go.
func runsToShow(runs []report.Run) []int {
	var passed, others []int
	for i, run := range runs {
		if run.Verdict() == story.Pass {
			passed = append(passed, i)
		} else {
			others = append(others, i)
		}
	}
	shown := append(others, passed...)[:min(len(runs), maxShownRuns)]
	slices.Sort(shown)
	return shown
}

// givenFacts splits lines at their first colon, and an object by key.
func givenFacts(given any) (facts []fact) {
	lines, _ := given.([]any)
	for _, line := range lines {
		label, value, found := strings.Cut(fmt.Sprint(line), ":")
		if !found {
			label, value = "", label
		}
		facts = append(facts, fact{clip(label), clip(strings.TrimSpace(value))})
	}
	object, _ := given.(*jsjson.Object)
	for key, value := range object.All() {
		facts = append(facts, fact{clip(key), plain(value)})
	}
	return facts
}

func viewExpectation(id, description string, matcher story.Matcher) expectationView {
	view := expectationView{ID: id, Description: description, Kind: matcher.Kind}
	for key, value := range matcher.Raw.All() {
		if key != "kind" {
			view.Fields = append(view.Fields, fact{key, plain(value)})
		}
	}
	return view
}

func viewRun(run report.Run, anchor string) runView {
	evidence := cmp.Or(run.Evidence, &story.Run{})
	view := runView{Verdict: run.Verdict(), Timeline: newTimeline(evidence, anchor), Facts: runFacts(evidence)}
	if evidence.FinalResponse != nil {
		view.Response = new(clip(*evidence.FinalResponse))
	}
	if run.Error != nil {
		view.Problem = problemOf(run.Error)
		return view
	}
	for _, result := range run.EvaluationResult.Results {
		e := viewExpectation(result.ID, result.Description, result.Matcher)
		e.Verdict, e.Reason = result.Verdict, result.Reason
		if result.Verdict == story.Pass {
			view.Held++
		} else {
			calls := view.Timeline.blame(result.ReasonCallIDs, result.Verdict)
			e.Calls = calls[:min(len(calls), maxCallLinks)]
			e.MoreCalls = len(calls) - len(e.Calls)
			for _, call := range e.Calls {
				call.linked = true
			}
		}
		view.Expectations = append(view.Expectations, e)
	}
	return view
}

func problemOf(e *report.Error) *fault.Error {
	return &fault.Error{Message: e.Code + ": " + e.Message, Problems: e.Details, Remedy: e.Remediation}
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
	return []fact{{"Decision", decision}, {"Latency", duration(run.LatencyMs)}, {"Tokens", tokens}, {"Provider", clip(run.Provider)}, {"Model", clip(run.Model)}}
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

func pretty(v story.Value) string {
	compactJSON := v.Text()
	if len(compactJSON) > maxShownText {
		return clip(compactJSON)
	}
	return clip(jsjson.Indent([]byte(compactJSON)))
}
