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
	// Near holds the best records that have only some of the words. It is set if there are no results, or none as good.
	Near []index.Hit `json:"near,omitzero"`
	Portion
}

// Search looks through proposals, experiments, and open and resolved gaps.
func (s *Store) Search(ctx context.Context, req SearchRequest) (SearchResults, error) {
	err := need("query", notebook.Flatten(req.Query))
	if len(req.Query) > maxQueryBytes {
		err = fault.New(notebook.CodeTooLarge, "the query is over the limit of %d bytes", maxQueryBytes).
			WithRemedy("Search for a few distinctive words.")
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
		if found.Results, err = v.Search(ctx, query); err == nil && offset == 0 {
			found.Near, err = near(ctx, v, query, found.Results, p.limit)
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

// near finds records that have some of a query's words. For a sentence, it does so even if there are results.
// A long text can have every word of "has anyone tried warmup" by chance, while the proposal about warmup does not.
func near(ctx context.Context, v *index.View, query index.Query, results []index.Hit, limit int) ([]index.Hit, error) {
	if len(results) > 0 && !index.IsSentence(query.Text) {
		return nil, nil
	}
	query.Limit = min(limit, maxNear)
	hits, err := v.Near(ctx, query)
	firstResult := slices.IndexFunc(hits, func(hit index.Hit) bool {
		return slices.ContainsFunc(results, func(result index.Hit) bool { return result.Path == hit.Path && result.ID == hit.ID })
	})
	switch {
	case firstResult == 0 || (len(hits) == 0 && len(results) > 0):
		return nil, err
	case firstResult > 0:
		return hits[:firstResult], err
	}
	return hits, err
}
