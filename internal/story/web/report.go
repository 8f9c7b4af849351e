package web

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/webpage"
)

type reportView struct {
	*report.Report
	Took    string
	Problem *fault.Error
	Groups  groups
	Views   []*storyView

	anchors map[string]string // by the Story's id
}

// Link returns the address of a Story's part of the page, or "".
func (v *reportView) Link(id string) string { return v.anchors[id] }

// A resultView is what only a report shows of a Story.
type resultView struct {
	Verdict story.Verdict // the one that counts: the gate's, if there is one
	Facts   []fact
	Marks   []string
	Gate    string // why the Story blocks the gate, or ""

	Change *report.Change
	Since  string // how the Story compares with the baseline
	Tone   string
}

// Diff shows how the calls differ from the baseline's.
func (v *resultView) Diff() string {
	if v.Change == nil {
		return ""
	}
	return clip(strings.Join(v.Change.Calls, "\n"))
}

var groupTitles = map[story.Verdict]string{
	story.Fail: "Failed", report.NotEvaluated: "Not evaluated", report.NoWorse: "Not shown to be worse",
}

var changeTones = map[string]string{report.Regressed: "fail", report.Fixed: "pass", report.Missing: "warn"}

// WriteReport writes a report as one HTML file, which needs no server and makes no request.
func WriteReport(w io.Writer, r *report.Report) error {
	view := &reportView{Report: r, Took: duration(new(float64(r.DurationMs))), anchors: map[string]string{}}
	if r.Error != nil {
		view.Problem = problemOf(r.Error)
	}
	changes, stories := r.ChangesByID(), r.WorstFirst()
	for len(stories) > 0 && report.Stops(r.Standing(stories[0])) {
		view.addStory(stories[0], changes[stories[0].ID])
		stories = stories[1:]
	}
	for i, change := range r.Changes {
		if change.Kind == report.Missing {
			view.addMissing(&r.Changes[i])
		}
	}
	for _, s := range stories {
		view.addStory(s, changes[s.ID])
	}
	return site.Standalone(w, webpage.Page{Title: cmp.Or(r.Project, "Report"), Subject: r.Project, Template: "report", Data: view})
}

func (v *reportView) nextAnchor() string { return "story" + strconv.Itoa(len(v.Views)+1) }

func (v *reportView) add(key groupKey, shown *storyView, e entry) {
	e.URL, e.Verdict = "#"+shown.Anchor, shown.Result.Verdict
	if c := shown.Result.Change; c != nil {
		shown.Result.Tone = cmp.Or(changeTones[c.Kind], "info")
		e.Also = append(e.Also, "changed")
		e.mark(shown.Result.Tone, c.Word())
	}
	if shown.Result.Gate != "" {
		shown.Result.Tone = lookOf(e.Verdict).Tone
	}
	v.Views, v.anchors[e.ID] = append(v.Views, shown), e.URL
	v.Groups.add(key, e)
}

func (v *reportView) addMissing(c *report.Change) {
	since := "It was " + c.Before.Result() + " in the baseline, and did not run now."
	shown := &storyView{ID: c.ID, Anchor: v.nextAnchor(), Result: &resultView{Verdict: missing, Change: c, Since: since}}
	v.add(groupKey{title: "Missing"}, shown, entry{ID: c.ID})
}

func (v *reportView) addStory(s *report.Story, change *report.Change) {
	shown := viewStory(s, v.nextAnchor())
	shown.Result = &resultView{
		Verdict: v.Standing(s), Facts: rateFacts(s), Marks: s.Marks(), Gate: v.Gate.Against(s.ID), Change: change, Since: s.Since(change),
	}
	if s.Comparison != nil {
		shown.Result.Since = s.Comparison.String()
	}
	agent := jsjson.Field[string](jsjson.Field[*jsjson.Object](s.Contract, "agent"), "name")
	key, e := agentGroup(s.Agent, agent), entry{ID: s.ID, Name: s.Name, Agent: cmp.Or(agent, s.Agent), Source: s.Source, Tags: s.Tags}
	if verdict := shown.Result.Verdict; verdict != story.Pass {
		key, e.Reason = groupKey{title: groupTitles[verdict]}, shown.Result.Gate
		if run := s.Telling(); run != nil {
			e.Reason = brief(*run)
		}
		if verdict == report.NotEvaluated && s.PassedRuns+s.ErrorRuns < s.TotalRuns { // a Story with no verdict may have runs that failed
			e.Also = []string{string(story.Fail)}
		}
	}
	e.markRuns(s)
	shown.Warnings = runWarnings(s)
	e.warn(shown.Warnings)
	v.add(key, shown, e)
}

// rateFacts sums up the runs of a Story that had more than one.
func rateFacts(s *report.Story) []fact {
	if s.TotalRuns < 2 || s.Rates == nil {
		return nil
	}
	return []fact{
		{"Passed", fmt.Sprintf("%d of %d runs", s.PassedRuns, s.TotalRuns)},
		{"Pass rate", report.Percent(s.PassRate)},
		{"95% interval", s.Interval.String()},
		{"pass^2", report.Percent(s.PassHatK[1])},
	}
}
