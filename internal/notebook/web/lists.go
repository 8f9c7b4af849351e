package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/notebook/store"
)

const (
	// rowsPerColumn and rowsPerPage keep a page's cost independent of the notebook's size.
	rowsPerColumn = 5
	rowsPerPage   = 100
)

// A column is the proposals that have one status.
type column struct {
	Status string
	Count  int
	Recent []store.ProposalRow
}

// columns has the usual statuses in order, then any that were typed by hand.
func columns(o store.Overview) (all []column, total int) {
	statuses := slices.Clone(notebook.Statuses)
	for _, status := range slices.Sorted(maps.Keys(o.Counts)) {
		total += o.Counts[status]
		if status != "" && !slices.Contains(statuses, status) && len(statuses) < 2*len(notebook.Statuses) {
			statuses = append(statuses, status)
		}
	}
	for _, status := range statuses {
		all = append(all, column{status, o.Counts[status], o.Recent[status]})
	}
	return all, total
}

type overviewData struct {
	Missing     string // the folder, if it does not exist
	Total       int
	Columns     []column
	Unplaced    column // files that are broken or have no status
	Gaps        store.GapList
	GapsProblem *fault.Error
}

func (p pages) overview(r *http.Request) (string, any, error) {
	if !p.store.Exists() {
		return "", overviewData{Missing: p.store.Dir()}, nil
	}
	o, err := p.store.Overview(r.Context(), rowsPerColumn)
	if err != nil {
		return "", nil, err
	}
	data := overviewData{Unplaced: column{Count: o.Counts[""], Recent: o.Recent[""]}}
	data.Columns, data.Total = columns(o)
	if data.Gaps, err = p.store.ListGaps(r.Context(), store.Paging{Limit: 2 * rowsPerColumn}); err != nil {
		data.GapsProblem = fault.From(err)
	}
	return "", data, nil
}

// nextURL returns the request's own URL at the next page, or "" on the last.
func nextURL(r *http.Request, portion store.Portion) string {
	if portion.NextCursor == "" {
		return ""
	}
	return withQuery(r, "cursor", portion.NextCursor)
}

// withQuery returns the request's own URL with one parameter set, at its first page unless that is the cursor.
func withQuery(r *http.Request, name, value string) string {
	query := r.URL.Query()
	query.Del("cursor")
	query.Set(name, value)
	return (&url.URL{Path: r.URL.Path, RawQuery: query.Encode()}).String()
}

type proposalsData struct {
	Status, Tag string
	Ready       bool
	Total       int
	Columns     []column
	Rows        []store.ProposalRow
	Next        string
}

func (p pages) proposals(r *http.Request) (string, any, error) {
	data := proposalsData{Status: r.FormValue("status"), Tag: r.FormValue("tag"), Ready: r.FormValue("ready") != ""}
	o, err := p.store.Overview(r.Context(), 0)
	if err != nil {
		return "", nil, err
	}
	data.Columns, data.Total = columns(o)
	selection := store.ProposalSelection{Status: data.Status, Tag: data.Tag}
	paging := store.Paging{Limit: rowsPerPage, Cursor: r.FormValue("cursor")}
	list, err := p.store.ListProposals(r.Context(), store.ProposalFilter{ProposalSelection: selection, Ready: data.Ready, Paging: paging})
	data.Rows, data.Next = list.Proposals, nextURL(r, list.Portion)
	return "", data, err
}

type gapsData struct {
	Open           []notebook.Gap
	Total          int
	Resolved       []store.Answer
	Previous, Next string
}

// gaps shows the page that holds the gap asked for, among those around it, or else the first.
func (p pages) gaps(r *http.Request) (string, any, error) {
	open, err := p.store.OpenGaps(r.Context())
	if err != nil {
		return "", nil, err
	}
	wanted := r.FormValue("gap")
	start := max(0, slices.IndexFunc(open, func(gap notebook.Gap) bool { return gap.ID == wanted })) / rowsPerPage * rowsPerPage
	end := min(start+rowsPerPage, len(open))
	data := gapsData{Open: open[start:end], Total: len(open)}
	if start > 0 {
		data.Previous = withQuery(r, "gap", open[start-1].ID)
	}
	if end < len(open) {
		data.Next = withQuery(r, "gap", open[end].ID)
	}
	data.Resolved, err = p.store.RecentAnswers(r.Context(), 4*rowsPerColumn)
	return "", data, err
}

func (p pages) answer(r *http.Request) (string, any, error) {
	answer, err := p.store.ReadAnswer(r.Context(), r.PathValue("name"))
	return answer.Query, answer, p.orProposal(r, r.PathValue("name"), err)
}

type searchData struct {
	Query, Type string
	Types       []string
	Every, Near hitList // those with every word, and with some
	Next        string
}

type hitList struct {
	Hits   []index.Hit
	Marked string // the query whose words are marked in them
}

func (p pages) search(r *http.Request) (string, any, error) {
	data := searchData{Query: strings.TrimSpace(r.FormValue("q")), Type: r.FormValue("type"), Types: store.SearchTypes}
	if data.Query == "" {
		return "", data, nil
	}
	found, err := p.store.Search(r.Context(), store.SearchRequest{Query: data.Query, Type: data.Type, Cursor: r.FormValue("cursor")})
	data.Every, data.Near = hitList{found.Results, data.Query}, hitList{found.Near, index.Gist(data.Query)}
	data.Next = nextURL(r, found.Portion)
	return data.Query, data, err
}
