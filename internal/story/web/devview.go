package web

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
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
	Groups        *groups // nil if the list was not asked for
	Story         *storyView
	Missing       string // the id that was asked for, if no Story has it
}

// liveView is what only the dev page shows of a Story.
type liveView struct {
	Loads, Executable bool
	Busy              bool // some batch is running
	Queued, Running   bool // this Story is in it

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

func (d *Dev) stale(r result) bool {
	return r.revision != d.loaded.project.Revision || d.loaded.err != nil
}

func (d *Dev) pending(id string) (running, queued bool) {
	if d.batch != nil {
		running, queued = d.batch.pending[id]
	}
	return running, queued && !running
}

// viewStory shows a result beside the Story as it was when it ran.
func (d *Dev) viewStory(s *project.Story) *storyView {
	now := report.Policy{}.Start(s.Story, suite.ContractOf(s))
	live := &liveView{Loads: d.loaded.err == nil, Executable: s.Executable(), Busy: d.batch != nil}
	live.Running, live.Queued = d.pending(s.ID)
	warnings := s.Warnings
	last, ran := d.results[s.ID]
	if ran && !live.Running {
		current := now.Contract
		now.Contract, now.Runs = last.story.Contract, last.story.Runs
		if live.Stale = d.stale(last); live.Stale {
			live.noteChanges(last.files, d.loaded.files)
		}
		if story.Known(current).Text() != story.Known(now.Contract).Text() {
			live.Now = new(viewContract(current))
		}
		var seen story.Sightings
		seen.Add(last.run().Evidence)
		warnings = slices.Concat(warnings, s.RunWarnings(&seen))
	}
	view := viewStory(now, "story")
	view.Live, view.Warnings = live, append(slices.Clone(warnings), view.Warnings...)
	return view
}

func (v *liveView) noteChanges(then, now *project.Snapshot) {
	if then != nil && now != nil {
		all := slices.Concat(then.Until(now))
		v.Changed = all[:min(len(all), maxStaleFiles)]
		v.MoreFiles = len(all) - len(v.Changed)
	}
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
	if last, ran := d.results[s.ID]; ran {
		e.Verdict, e.Stale, e.Reason = last.run().Verdict(), d.stale(last), brief(last.run())
		e.mark("info", last.story.Marks()...)
	}
	return e
}
