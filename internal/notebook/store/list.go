package store

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/suggest"
)

// A ProposalSelection describes proposals. Empty fields select all.
type ProposalSelection struct {
	System string `json:"system"`
	Status string `json:"status"`
	Kind   string `json:"kind"`
	Tag    string `json:"tag"`
}

func (s ProposalSelection) matches(f index.File) bool {
	is := func(want string, value any) bool { return want == "" || want == notebook.Display(value) }
	return is(s.System, notebook.System(f.Path)) && is(s.Status, f.Listing.Status) && is(s.Kind, f.Listing.Kind) &&
		(s.Tag == "" || slices.Contains(f.Work.Tags, s.Tag))
}

// ProposalFilter selects the proposals of a list.
type ProposalFilter struct {
	ProposalSelection
	// Ready selects those that someone could start on now, and orders them by priority.
	Ready bool `json:"ready"`
	Paging
}

// A ProposalRow is one file below proposals/, readable or not.
type ProposalRow struct {
	notebook.Listing
	Path       string `json:"path"`
	Subdir     string `json:"subdir"`
	UpdatedAt  string `json:"updated_at"`
	ParseError string `json:"parse_error,omitempty"`
	notebook.Plan
	Claim *notebook.Claim `json:"claim,omitempty"`
}

// ProposalList is a page of proposals, in path order unless it is of the ready ones.
type ProposalList struct {
	Proposals []ProposalRow `json:"proposals"`
	Portion
	Note string `json:"note,omitempty"`
}

func proposalRow(f index.File) ProposalRow {
	row := ProposalRow{Listing: f.Listing, Plan: f.Work, Path: f.Path, Subdir: notebook.System(f.Path),
		UpdatedAt: notebook.At(f.Modified).String()}
	if f.Broken != nil {
		row.ParseError = f.Broken.In(f.Path).String()
	}
	return row
}

// ListProposals returns the proposals that match every filter.
func (s *Store) ListProposals(ctx context.Context, filter ProposalFilter) (ProposalList, error) {
	return viewing(ctx, s, func(v *index.View) (ProposalList, error) {
		list := ProposalList{Proposals: []ProposalRow{}}
		name := notebook.ProposalsDir
		if filter.Ready {
			name = "ready"
		}
		p, err := newPager(name, filter.Paging)
		if err != nil {
			return list, err
		}
		leases, err := s.leases(ctx, v)
		if err != nil {
			return list, err
		}
		add := func(f index.File, position string) bool {
			if !filter.matches(f) || f.Modified.Before(p.since) {
				return true
			}
			row := proposalRow(f)
			if len(leases) > 0 {
				row.Claim = leases[notebook.ClaimPath(f.ID)]
			}
			if !p.admit(row, position) {
				return false
			}
			list.Proposals = append(list.Proposals, row)
			return true
		}
		if filter.Ready {
			err = s.eachReady(ctx, v, p.after, add)
		} else {
			dir := strings.TrimSuffix(notebook.ProposalsDir+"/"+filter.System, "/")
			narrowed := index.Filter{Dir: dir, After: p.after, Status: filter.Status, Kind: filter.Kind, ChangedSince: p.since}
			err = v.Each(ctx, narrowed, func(f index.File) bool { return add(f, f.Path) })
		}
		if list.Portion = p.Portion; err != nil || p.Count > 0 {
			return list, err
		}
		list.Note = s.systemNote(filter.System)
		return list, checkFilters(ctx, v, filter.ProposalSelection)
	})
}

// AllProposals is ListProposals with every page joined, for a terminal.
func (s *Store) AllProposals(ctx context.Context, filter ProposalFilter) (ProposalList, error) {
	all, err := s.ListProposals(ctx, filter)
	for err == nil && all.Truncated {
		var next ProposalList
		filter.Cursor = all.NextCursor
		next, err = s.ListProposals(ctx, filter)
		all.Proposals, all.Portion = append(all.Proposals, next.Proposals...), next.Portion
	}
	all.Count = len(all.Proposals)
	return all, err
}

// checkFilters tells a misspelt filter from one that nothing matches. A value outside
// the usual ones is fine as long as some hand-made file has it.
func checkFilters(ctx context.Context, v *index.View, filter ProposalSelection) error {
	check := func(field, value string, allowed []string, alone index.Filter) error {
		unknown := oneOf(field, value, allowed)
		if value == "" || unknown == nil {
			return nil
		}
		alone.Dir = notebook.ProposalsDir
		if err := v.Each(ctx, alone, func(index.File) bool { unknown = nil; return false }); err != nil {
			return err
		}
		return unknown
	}
	if err := check("status", filter.Status, notebook.Statuses, index.Filter{Status: filter.Status}); err != nil {
		return err
	}
	return check("kind", filter.Kind, notebook.Kinds, index.Filter{Kind: filter.Kind})
}

// systemNote is only a note: a proposer that has written nothing yet has no directory.
func (s *Store) systemNote(system string) string {
	if system == "" {
		return ""
	}
	systems := slices.Clone(notebook.Systems)
	entries, _ := os.ReadDir(s.full(notebook.ProposalsDir)) // with no directory there are only the usual ones
	for _, entry := range entries {
		systems = append(systems, entry.Name())
	}
	if slices.Contains(systems, system) {
		return ""
	}
	return "there is no such directory under proposals/" + suggest.Hint(system, systems)
}

// Overview is the proposals at a glance.
type Overview struct {
	// Counts are by status. Files with no status count under "".
	Counts map[string]int
	// Recent are the most recently changed proposals of each status, newest first.
	Recent map[string][]ProposalRow
}

// Overview returns the counts, and at most n proposals of each of the usual
// statuses and of none.
func (s *Store) Overview(ctx context.Context, n int) (Overview, error) {
	return viewing(ctx, s, func(v *index.View) (o Overview, err error) {
		if o.Counts, err = v.Statuses(ctx); err != nil {
			return o, err
		}
		o.Recent = map[string][]ProposalRow{}
		for _, status := range append([]string{""}, notebook.Statuses...) {
			files, err := v.Recent(ctx, notebook.ProposalsDir, status, n)
			if err != nil {
				return o, err
			}
			for _, f := range files {
				o.Recent[status] = append(o.Recent[status], proposalRow(f))
			}
		}
		return o, nil
	})
}
