package store

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
)

// The limits of a search.
const (
	DefaultSearchLimit = 20
	maxSearchLimit     = 200
	maxNear            = 10
	maxQueryBytes      = 2000
)

// SearchTypes are the things that a search finds.
var SearchTypes = []string{index.TypeProposal, index.TypeExperiment, index.TypeGap}

var searchStatuses = slices.Concat(notebook.Statuses, notebook.Outcomes, []string{index.GapOpen, index.GapResolved})

// SearchRequest is a search in plain words, all of which must occur.
type SearchRequest struct {
	Query  string `json:"query"`
	Type   string `json:"type"`
	Status string `json:"status"` // a proposal's status, an experiment's outcome, or open or resolved
	Limit  int    `json:"limit"`
	Cursor string `json:"cursor"`
}

// SearchResults is a page of hits, best first.
type SearchResults struct {
	Results []index.Hit `json:"results"`
	// Near is set when no record has every word. It holds the best that have some.
	Near []index.Hit `json:"near,omitzero"`
	Portion
}

// Search looks through proposals, experiments, and open and resolved gaps.
func (s *Store) Search(ctx context.Context, req SearchRequest) (SearchResults, error) {
	err := need("query", notebook.Flatten(req.Query))
	if len(req.Query) > maxQueryBytes {
		err = fault.New(notebook.CodeTooLarge, "the query is over the limit of %d bytes", maxQueryBytes).WithRemedy("Search for a few distinctive words.")
	}
	if err == nil && req.Type != "" {
		err = oneOf("type", req.Type, SearchTypes)
	}
	if err == nil && req.Status != "" {
		err = oneOf("status", req.Status, searchStatuses)
	}
	if err != nil {
		return SearchResults{}, err
	}
	p, err := newPager("search", Paging{Limit: min(cmp.Or(req.Limit, DefaultSearchLimit), maxSearchLimit), Cursor: req.Cursor})
	if err != nil {
		return SearchResults{}, err
	}
	offset, _, err := p.offset()
	if err != nil {
		return SearchResults{}, err
	}
	query := index.Query{Text: req.Query, Type: req.Type, Status: req.Status, Offset: offset, Limit: p.limit + 1}
	found, err := viewing(ctx, s, func(v *index.View) (found SearchResults, err error) {
		if found.Results, err = v.Search(ctx, query); err == nil && len(found.Results) == 0 && offset == 0 {
			loose := query
			loose.Limit = min(p.limit, maxNear)
			found.Near, err = v.Near(ctx, loose)
		}
		return found, err
	})
	for i, hit := range found.Results {
		if !p.admit(hit, strconv.Itoa(offset+i+1)) {
			break
		}
	}
	found.Results, found.Portion = found.Results[:p.Count], p.Portion
	return found, err
}
