package web

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap/recording"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/story/suite"
)

// maxStaleFiles is how many changed files a stale result names.
const maxStaleFiles = 5

type devView struct {
	Name, Version string
	Problem       *fault.Error // the project does not load
	Refusal       *fault.Error
	Warnings      []string // those that belong to no single Story
	Tapped        bool     // some Story has the model tap
	Groups        *groups  // nil if the list was not asked for
	Story         *storyView
	Missing       string // the id that was asked for, if no Story has it
}

// liveView is what only the dev page shows of a Story.
type liveView struct {
	Loads, Executable bool
	Busy              bool // some batch is running
	Queued, Running   bool // this Story is in it
	Strict            bool // its warnings would leave `story run` without a verdict

	Stale     bool
	Changed   []fault.Problem // files, since the result
	MoreFiles int
	Now       *contractView // the Story as it is, if the result is of an older one
}

// view shows the Story with an id, or else the first.
func (d *Dev) view(id string, withList bool) devView {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.loaded.project
	view := devView{Name: p.Name, Version: d.version(), Problem: d.loaded.err, Refusal: d.refusal}
	view.Tapped = slices.ContainsFunc(p.Stories, func(s *project.Story) bool { return s.Model != nil })
	for _, problem := range p.Unloaded {
		view.Warnings = append(view.Warnings, problem.String())
	}
	if id == "" && len(p.Stories) > 0 {
		id = p.Stories[0].ID
	}
	if shown := p.Story(id); shown == nil {
		view.Missing = id
	} else {
		view.Story = d.viewStory(shown)
	}
	if withList {
		view.Groups = d.list()
	}
	return view
}

// stale reports whether the files have changed since a result, and lists them if it can. It ignores other Stories'
// recordings, and the recording that the result's own runs wrote.
func (d *Dev) stale(r result) (stale bool, changed []fault.Problem) {
	now := d.loaded
	switch {
	case r.revision == now.project.Revision:
		return now.err != nil, nil
	case r.files == nil || now.files == nil || now.files.Revision != now.project.Revision:
		return true, nil
	case now.since[r.files] == nil:
		now.since[r.files] = slices.Concat(r.files.Until(now.files))
	}
	own := recording.Path(r.story.ID)
	for _, file := range now.since[r.files] {
		if !strings.HasPrefix(file.Source, recording.Folder+"/") || file.Source == own && r.story.Model != report.Recorded {
			changed = append(changed, file)
		}
	}
	return changed != nil || now.err != nil, changed
}

func (d *Dev) pending(id string) (running, queued bool) {
	if d.batch != nil {
		running, queued = d.batch.pending[id]
	}
	return running, queued && !running
}

// viewStory shows a result beside the Story as it was when it ran.
func (d *Dev) viewStory(s *project.Story) *storyView {
	shown := everyRunMustPass.Start(s.Story, suite.ContractOf(s))
	live := &liveView{Loads: d.loaded.err == nil, Executable: s.Executable(), Busy: d.batch != nil}
	live.Running, live.Queued = d.pending(s.ID)
	warnings := s.Warnings
	if last, ran := d.results[s.ID]; ran && !live.Running {
		if story.Known(shown.Contract).Text() != story.Known(last.story.Contract).Text() {
			live.Now = new(viewContract(shown.Contract))
		}
		var changed []fault.Problem
		live.Stale, changed = d.stale(last)
		live.Changed = changed[:min(len(changed), maxStaleFiles)]
		live.MoreFiles = len(changed) - len(live.Changed)
		shown, warnings = new(*last.story), last.warnings(s)
		shown.Name, shown.Source, shown.Line, shown.Tags = s.Name, s.Source, s.Line, s.Tags
	}
	view := viewStory(shown, "story")
	view.Live, view.Warnings = live, warnings
	if len(shown.Runs) > 1 {
		view.Result = &resultView{Verdict: shown.Verdict, Facts: rateFacts(shown), Marks: shown.Marks()}
	}
	live.Strict = d.loaded.project.Config.Strict && len(warnings) > 0
	return view
}

// warnings returns the warnings about a Story and about this result.
func (r result) warnings(s *project.Story) []string {
	all := slices.Concat(s.Warnings, s.RunWarnings(r.seen), runWarnings(r.story))
	if r.mode == story.ModelReplay && s.Model == nil {
		all = append(all, "This Story was not replayed, since its agent has no `model`.")
	}
	return all
}

func (d *Dev) list() *groups {
	list, p := &groups{}, d.loaded.project
	for _, verdict := range []story.Verdict{story.Fail, report.NotEvaluated} {
		for _, s := range p.Stories {
			if d.first[s.ID] == verdict {
				list.add(groupKey{title: "Failures of the last batch"}, d.entry(s))
			}
		}
	}
	hasStories := map[string]bool{}
	for _, s := range p.Stories {
		if hasStories[s.Agent.ID] = true; d.first[s.ID] == "" {
			list.add(agentGroup(s.Agent.ID, s.Agent.Name), d.entry(s))
		}
	}
	for _, agent := range p.Agents {
		if !hasStories[agent.ID] {
			list.of(agentGroup(agent.ID, agent.Name))
		}
	}
	return list
}

func (d *Dev) entry(s *project.Story) entry {
	e := entry{
		ID: s.ID, Name: s.Name, Agent: cmp.Or(s.Agent.Name, s.Agent.ID), Source: s.Source, Tags: s.Tags,
		URL: "/?story=" + url.QueryEscape(s.ID), Runnable: s.Executable() && d.loaded.err == nil,
	}
	e.Running, _ = d.pending(s.ID)
	last, ran := d.results[s.ID]
	if !ran {
		e.warn(s.Warnings)
		return e
	}
	e.Verdict = last.story.Verdict
	e.Stale, _ = d.stale(last)
	if run := last.story.Telling(); run != nil && e.Verdict != story.Pass {
		e.Reason = brief(*run)
	}
	e.markRuns(last.story)
	e.warn(last.warnings(s))
	return e
}
