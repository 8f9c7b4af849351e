package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/store"
)

// A dossier shows the newest of its runs and versions, and the start of each diff.
const (
	maxRuns      = 200
	maxVersions  = 20
	maxDiffLines = 300
	maxDiffLine  = 5000 // characters
)

// headingKeys are shown in the dossier's heading and chain, and so not among its facts.
var headingKeys = []string{"id", "title", "type", notebook.KeyStatus, notebook.KeySupersedes, notebook.KeySupersededBy}

type fact struct {
	Name  string
	Value any
}

type dossierData struct {
	store.Dossier
	Title, Status string
	Problems      []fault.Problem
	Facts         []fact
	Runs          []store.Experiment // newest first
	Outcomes      []fact
	Tally         store.Tally
	Charts        []chart
	MoreMetrics   bool
	Versions      []version // newest first
	VersionCount  int
	Damaged       []string
}

func (p pages) dossier(r *http.Request) (string, any, error) {
	dossier, tally, err := p.store.RecentDossier(r.Context(), r.PathValue("id"), maxRuns)
	if err != nil {
		return "", nil, p.orProposal(r, r.PathValue("id"), err)
	}
	proposal := dossier.Proposal
	history, err := p.store.RecentHistory(r.Context(), proposal.ID, maxVersions+1)
	if err != nil {
		return "", nil, err
	}
	data := dossierData{
		Dossier: dossier, Tally: tally, Title: titleOr(proposal.Value("title"), proposal.ID), Status: notebook.Display(proposal.List().Status),
		Problems: proposal.Problems(proposal.Path),
		Versions: versions(history.Versions), VersionCount: len(history.Versions), Damaged: history.Damaged,
	}
	for key, value := range proposal.Frontmatter.All() {
		if !slices.Contains(headingKeys, key) && plainValue(value) != "" {
			data.Facts = append(data.Facts, fact{key, value})
		}
	}
	for _, outcome := range notebook.Outcomes {
		if n := tally.Outcomes[outcome]; n > 0 {
			data.Outcomes = append(data.Outcomes, fact{outcome, n})
		}
	}
	data.Runs = slices.Clone(dossier.Experiments)
	data.Charts, data.MoreMetrics = charts(data.Runs)
	slices.Reverse(data.Runs)
	return data.Title, data, nil
}

// A version is a row of the history with what it changed.
type version struct {
	store.VersionRow
	First          bool
	Added, Removed int
	Lines          []diffLine
	Omitted        int
}

type diffLine struct {
	Kind string // added, removed, same or skip
	Text string
}

func versions(rows []store.VersionRow) []version {
	var list []version
	for i := len(rows) - 1; i >= max(0, len(rows)-maxVersions); i-- {
		v, before := version{VersionRow: rows[i], First: i == 0}, ""
		if i > 0 {
			before = rows[i-1].Text
		}
		v.compare(before)
		list = append(list, v)
	}
	return list
}

func (v *version) compare(before string) {
	// Line ends and a final newline are an editor's doing, and would drown the real changes.
	tidy := func(text string) []byte {
		if text == "" {
			return nil
		}
		return []byte(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n") + "\n")
	}
	_, hunks, _ := strings.Cut(string(diff.Diff("a", tidy(before), "b", tidy(v.Text))), "@@\n")
	for text := range strings.Lines(hunks) {
		line := diffLine{"same", bound.Clip(strings.TrimSuffix(text[1:], "\n"), maxDiffLine)}
		switch text[0] {
		case '+':
			line.Kind = "added"
			v.Added++
		case '-':
			line.Kind = "removed"
			v.Removed++
		case '@':
			line = diffLine{"skip", "⋯"}
		}
		if len(v.Lines) < maxDiffLines {
			v.Lines = append(v.Lines, line)
		} else {
			v.Omitted++
		}
	}
}
