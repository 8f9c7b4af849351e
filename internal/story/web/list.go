package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/report"
)

const (
	chunkSize = 100 // entries of the list that the browser lays out together
	maxReason = 240 // in a row
)

// An entry is a Story's row in the list.
type entry struct {
	ID, Name, Agent, Source, URL string
	Tags                         []string

	Verdict story.Verdict
	Reason  string
	Badges  []badge
	Also    []string // other values of the verdict filter that match this row

	Stale, Running, Runnable bool
}

type badge struct{ Tone, Text string }

func (e *entry) mark(tone string, texts ...string) {
	for _, text := range texts {
		e.Badges = append(e.Badges, badge{tone, text})
	}
}

// markRuns adds how many of a Story's runs passed, and what must be said beside its verdict.
func (e *entry) markRuns(s *report.Story) {
	if s.TotalRuns > 1 && s.Rates != nil {
		e.mark("idle", fmt.Sprintf("%d/%d", s.PassedRuns, s.TotalRuns))
	}
	e.mark("info", s.Marks()...)
}

// warn marks a Story that has warnings, so that a pass that may have tested nothing stands out.
func (e *entry) warn(warnings []string) {
	if len(warnings) > 0 {
		e.mark("warn", "warning")
		e.Also = append(e.Also, "warned")
	}
}

// States lists the values of the filter by verdict that find the entry.
func (e entry) States() string {
	states := append([]string{cmp.Or(string(e.Verdict), "none")}, e.Also...)
	if e.Stale {
		states = append(states, "stale")
	}
	return strings.Join(states, " ")
}

// TagList returns the tags as JSON, since a tag may hold any character.
func (e entry) TagList() string {
	text, _ := json.Marshal(append([]string{}, e.Tags...)) // strings always marshal
	return string(text)
}

func brief(run report.Run) string { return bound.Clip(run.Brief(), maxReason) }

// A group is a part of the list under one title.
type group struct {
	Title   string
	Entries []entry
}

// Chunks returns the entries in parts, so that a browser can pass over those that are out of view.
func (g *group) Chunks() [][]entry { return slices.Collect(slices.Chunk(g.Entries, chunkSize)) }

// A groupKey identifies a group. It includes the Agent's id, because two groups may have the same title.
type groupKey struct{ agent, title string }

func agentGroup(id, name string) groupKey { return groupKey{id, cmp.Or(name, id, "Recorded traces")} }

// groups collects entries, in the order in which their groups first come.
type groups struct {
	List  []*group
	byKey map[groupKey]*group
}

func (g *groups) of(key groupKey) *group {
	if g.byKey == nil {
		g.byKey = map[groupKey]*group{}
	}
	if g.byKey[key] == nil {
		g.byKey[key] = &group{Title: key.title}
		g.List = append(g.List, g.byKey[key])
	}
	return g.byKey[key]
}

func (g *groups) add(key groupKey, e entry) {
	to := g.of(key)
	to.Entries = append(to.Entries, e)
}
