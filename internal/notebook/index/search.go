package index

import (
	"cmp"
	"context"
	"strings"

	"github.com/ethogram/ethogram/internal/notebook"
)

// A Query is a search in plain words.
type Query struct {
	Text, Type, Status string
	Offset, Limit      int
}

// A Hit is one result of a search.
type Hit struct {
	Type         string `json:"type"`
	ID           string `json:"id"`
	Path         string `json:"path"`
	Snippet      string `json:"snippet"`
	Title        string `json:"title,omitempty"`
	Status       string `json:"status,omitempty"`
	RunTimestamp string `json:"run_timestamp,omitempty"`
	Retracted    bool   `json:"retracted,omitempty"`
}

// titleWeight is how much more a match in a title counts than one in a body.
const titleWeight = 5.0

// Search returns the records that have every word, best first.
func (v *View) Search(ctx context.Context, q Query) ([]Hit, error) {
	wanted := phrases(q.Text)
	return v.ranked(ctx, q, matchExpression(wanted), wanted, func(entry) bool { return true })
}

// Near returns the records that have some of the words that matter, best first. Rare words count most.
// Each proposal is represented by one run at most, since its runs say much the same.
func (v *View) Near(ctx context.Context, q Query) ([]Hit, error) {
	var choices []string
	var wanted [][]string
	for _, t := range terms(q.Text, maxQueryTerms) {
		choices, wanted = append(choices, t.expression()), append(wanted, t...)
	}
	limit, found, seen := q.Limit, 0, map[string]bool{}
	q.Limit = nearCandidates
	return v.ranked(ctx, q, strings.Join(choices, " OR "), wanted, func(e entry) bool {
		if found == limit || (e.kind == TypeExperiment && seen[e.id]) {
			return false
		}
		found, seen[e.id] = found+1, seen[e.id] || e.kind == TypeExperiment
		return true
	})
}

const (
	maxQueryTerms  = 32
	nearCandidates = 2000
)

func (v *View) ranked(ctx context.Context, q Query, expression string, wanted [][]string, keep func(entry) bool) ([]Hit, error) {
	hits := []Hit{}
	if err := v.checkAll(ctx); err != nil || expression == "" {
		return hits, err
	}
	var key []byte
	var e entry
	var rows []int64
	var row int64
	err := v.db.interruptibly(ctx, `SELECT entry, key, type, entries.id, entries.status
		FROM words CROSS JOIN entries ON entry = words.rowid CROSS JOIN files USING (file)
		WHERE words MATCH ?1 AND ?2 IN ('', type) AND ?3 IN ('', entries.status)
		ORDER BY bm25(words, ?4, 1.0), key, entries.id, entries.title LIMIT ?5 + 0 OFFSET ?6 + 0`,
		[]any{expression, q.Type, q.Status, titleWeight, q.Limit, q.Offset},
		[]any{&row, &key, &e.kind, &e.id, &e.status}, func() error {
			if keep(e) {
				hits, rows = append(hits, Hit{Type: e.kind, ID: e.id, Path: pathOf(key), Status: e.status}), append(rows, row)
			}
			return nil
		})
	for i := 0; i < len(hits) && err == nil; i++ {
		err = v.quote(ctx, &hits[i], rows[i], wanted)
	}
	return hits, cmp.Or(ctx.Err(), err)
}

// quote fills in what a hit shows of its entry.
func (v *View) quote(ctx context.Context, hit *Hit, row int64, wanted [][]string) error {
	var e entry
	if err := v.db.each(ctx, "SELECT title, text FROM entries WHERE entry = ?", []any{row}, []any{&e.title, &e.text}, nil); err != nil {
		return err
	}
	hit.Snippet, hit.Title = snippet(e, wanted), excerpt(e.title, 0)
	if hit.Type != TypeExperiment {
		return nil
	}
	if at, ok := notebook.RunTime(hit.Path); ok {
		hit.RunTimestamp = at.Canonical()
	}
	retraction, _, err := v.db.state(ctx, notebook.RetractionPath(hit.Path))
	hit.Retracted = retraction != 0
	return err
}
