package store

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
)

// A roster maps each proposal's id to the readable file that is used for it. The files have no content.
type roster map[string]*index.File

func (s *Store) roster(ctx context.Context, v *index.View) (roster, error) {
	holders := map[string][]index.File{}
	pending, _ := s.readJournal() // as in match
	err := v.Each(ctx, index.Filter{Dir: notebook.ProposalsDir}, func(f index.File) bool {
		if f.ID != "" {
			holders[f.ID] = append(holders[f.ID], s.withLinks(pending, f))
		}
		return true
	})
	r := make(roster, len(holders))
	for id, files := range holders {
		if f := Chosen(id, files); f != nil {
			r[id] = f
		}
	}
	return r, err
}

// waiting reports whether a proposal depends on one that is not settled, or not there.
func (r roster) waiting(f *index.File) bool {
	return slices.ContainsFunc(f.Work.DependsOn, func(id string) bool { return r[id] == nil || !r[id].Settled() })
}

// A turn is a proposal's sort key in the ready list. A cursor holds a turn and not an offset,
// so the next page skips nothing when earlier proposals are claimed in between.
type turn struct {
	priority float64
	path     string
}

func turnOf(f *index.File) turn { return turn{*cmp.Or(f.Work.Priority, new(math.Inf(1))), f.Path} }

func (t turn) compare(other turn) int {
	return cmp.Or(cmp.Compare(t.priority, other.priority), strings.Compare(t.path, other.path))
}

func (t turn) String() string { return strconv.FormatFloat(t.priority, 'g', -1, 64) + " " + t.path }

func parseTurn(position string) (turn, error) {
	number, file, _ := strings.Cut(cmp.Or(position, "-Inf"), " ")
	priority, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return turn{}, badCursor()
	}
	return turn{priority, file}, nil
}

// eachReady yields, by priority and with their positions, the proposals that someone could start on now.
func (s *Store) eachReady(ctx context.Context, v *index.View, after string, yield func(f index.File, position string) bool) error {
	start, err := parseTurn(after)
	if err != nil {
		return err
	}
	leases, err := s.leases(ctx, v)
	if err != nil {
		return err
	}
	all, err := s.roster(ctx, v)
	var ready []*index.File
	for id, f := range all {
		free := f.Listing.Status == notebook.Statuses[0] && !f.Superseded && leases[notebook.ClaimPath(id)] == nil
		if free && !all.waiting(f) && turnOf(f).compare(start) > 0 {
			ready = append(ready, f)
		}
	}
	slices.SortFunc(ready, func(a, b *index.File) int { return turnOf(a).compare(turnOf(b)) })
	for _, f := range ready {
		if !yield(*f, turnOf(f).String()) {
			break
		}
	}
	return err
}
