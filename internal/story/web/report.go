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
}

// WriteReport writes a report as one HTML file, which needs no server and makes no request.
func WriteReport(w io.Writer, r *report.Report) error {
	view := reportView{Report: r, Took: duration(new(float64(r.DurationMs)))}
	if r.Error != nil {
		view.Problem = problemOf(r.Error)
	}
	changes := map[string]*report.Change{}
	for i, change := range r.Changes {
		changes[change.ID] = &r.Changes[i]
	}
	for i, s := range r.Stories {
		if s.Story == nil {
			s.Story = described(&s)
		}
		shown := viewStory(s.Story, "story"+strconv.Itoa(i+1), s.Runs)
		shown.Result, shown.Change = &r.Stories[i], changes[s.ID]
		view.Views = append(view.Views, shown)
		view.Groups.add(s.Story.Agent, entry{ID: s.ID, Name: s.Name, URL: "#" + shown.Anchor, Verdict: s.Verdict})
	}
	return site.Standalone(w, webpage.Page{Title: cmp.Or(r.Project, "Report"), Subject: r.Project, Template: "report", Data: view})
}

// described returns as much of a Story as a report that was read can show.
func described(s *report.Story) *story.Story {
	given, _ := s.Contract.Get("given")
	return &story.Story{
		ID: s.ID, Name: s.Name, Agent: story.Agent{ID: s.Agent}, Tags: s.Tags, Source: s.Source, Line: s.Line, Given: given,
		Description: jsjson.Field[string](s.Contract, "description"), Prompt: jsjson.Field[string](s.Contract, "prompt"),
	}
}

// Diff shows how the calls differ from the baseline's.
func (v *storyView) Diff() string { return clip(strings.Join(v.Change.Calls, "\n")) }

// Rate sums up the runs of a Story that had more than one.
func (v *storyView) Rate() []fact {
	s := v.Result
	if s == nil || s.TotalRuns < 2 {
		return nil
	}
	if s.Rates == nil {
		return []fact{{"Runs", strconv.Itoa(s.TotalRuns)}}
	}
	return []fact{
		{"Passed", fmt.Sprintf("%d of %d runs", s.PassedRuns, s.TotalRuns)},
		{"Pass rate", report.Percent(s.PassRate)},
		{"95% interval", s.Interval.String()},
		{"pass^2", report.Percent(s.PassHatK[1])},
	}
}
