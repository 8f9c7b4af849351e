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
	hits, err := viewing(ctx, s, func(v *index.View) ([]index.Hit, error) {
		return v.Search(ctx, index.Query{Text: req.Query, Type: req.Type, Status: req.Status, Offset: offset, Limit: p.limit + 1})
	})
	for i, hit := range hits {
		if !p.admit(hit, strconv.Itoa(offset+i+1)) {
			break
		}
	}
	return SearchResults{hits[:p.Count], p.Portion}, err
}
