package index

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/ethogram/ethogram/internal/notebook"
)

// A View reads the index. It is valid only inside [Index.View]. Files come in path order.
type View struct {
	db *database
}

const (
	selectSummary = "SELECT key, revision, modified, summary, NULL FROM files "
	selectContent = "SELECT key, revision, modified, summary, content FROM files JOIN contents USING (file) "
)

func decode(data []byte, into any) error {
	if data == nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func (v *View) files(ctx context.Context, query string, args []any, yield func(File) bool) error {
	var key, summary, content []byte
	var revision string
	var modified int64
	return v.db.each(ctx, query, args, []any{&key, &revision, &modified, &summary, &content}, func() error {
		f := File{Path: pathOf(key), Revision: revision, Modified: time.UnixMicro(modified)}
		if err := errors.Join(decode(summary, &f.Summary), decode(content, &f.Content)); err != nil {
			return err
		}
		if !yield(f) {
			return errEnough
		}
		return nil
	})
}

func (v *View) collect(ctx context.Context, query string, args ...any) ([]File, error) {
	var files []File
	err := v.files(ctx, query, args, func(f File) bool {
		files = append(files, f)
		return true
	})
	return files, err
}

// Get returns the file at a path with its content, or nil.
func (v *View) Get(ctx context.Context, path string) (*File, error) {
	files, err := v.collect(ctx, selectContent+"WHERE key = ?", keyOf(path))
	if len(files) == 0 {
		return nil, err
	}
	return &files[0], err
}

// Called returns, with their content, the files below top that have this id or
// this name, in any letter case.
func (v *View) Called(ctx context.Context, top, id, name string) ([]File, error) {
	return v.collect(ctx, selectContent+`WHERE file IN (
		SELECT file FROM files WHERE top = ?1 AND id = ?2 UNION ALL SELECT file FROM files WHERE top = ?1 AND name = ?3
	) ORDER BY key`, top, id, name)
}

// Spelling returns how the directory top/name is spelt in the folder: as given if
// that has records, else in the letter case of another that has, else as "".
func (v *View) Spelling(ctx context.Context, top, name string) (string, error) {
	var spelling string
	low, high := tree(top + "/" + name)
	err := v.db.each(ctx, `SELECT coalesce(
		(SELECT folder FROM files WHERE key > ? AND key < ? LIMIT 1),
		(SELECT folder FROM files WHERE top = ? AND folder = ? LIMIT 1), '')`,
		[]any{low, high, top, name}, []any{&spelling}, nil)
	return spelling, err
}

// A Filter selects files. Empty fields select all.
type Filter struct {
	Dir          string // required: the tree to list
	After        string // a path; only those that sort after it
	Status, Kind string
	ChangedSince time.Time
	WithContent  bool
	Backwards    bool
}

// Each yields the selected files until yield returns false. yield must not use the view.
func (v *View) Each(ctx context.Context, filter Filter, yield func(File) bool) error {
	low, high := tree(filter.Dir)
	if after := keyOf(filter.After); bytes.Compare(after, low) > 0 {
		low = after
	}
	query := selectSummary
	if filter.WithContent {
		query = selectContent
	}
	query += "WHERE key > ?1 AND key < ?2 AND ?3 IN ('', status) AND ?4 IN ('', kind) AND modified >= ?5 ORDER BY key"
	if filter.Backwards {
		query += " DESC"
	}
	return v.files(ctx, query, []any{low, high, filter.Status, filter.Kind, filter.ChangedSince.UnixMicro()}, yield)
}

// Statuses counts the proposals that have each status. Those with none count under "".
func (v *View) Statuses(ctx context.Context) (map[string]int, error) {
	counts := map[string]int{}
	var status string
	var count int
	return counts, v.db.each(ctx, "SELECT status, count(*) FROM files WHERE top = ? GROUP BY status",
		[]any{notebook.ProposalsDir}, []any{&status, &count}, func() error {
			counts[status] = count
			return nil
		})
}

// Recent returns, with their content, the n files below top that changed last, newest
// first. Only proposals have a status; for the others it is "".
func (v *View) Recent(ctx context.Context, top, status string, n int) ([]File, error) {
	return v.collect(ctx, selectContent+"WHERE top = ? AND status = ? ORDER BY modified DESC LIMIT ? + 0", top, status, n)
}

// A Query is a search. Text is plain words, all of which must occur.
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
}

// titleWeight is how much more a match in a title counts than one in a body.
const titleWeight = 5.0

// Search returns the best hits first.
func (v *View) Search(ctx context.Context, q Query) ([]Hit, error) {
	hits := []Hit{}
	wanted := phrases(q.Text)
	if len(wanted) == 0 {
		return hits, nil
	}
	var key []byte
	var e entry
	err := v.db.interruptibly(ctx, `SELECT key, type, entries.id, entries.status, entries.title, entries.text
		FROM words CROSS JOIN entries ON entry = words.rowid CROSS JOIN files USING (file)
		WHERE words MATCH ?1 AND ?2 IN ('', type) AND ?3 IN ('', entries.status)
		ORDER BY bm25(words, ?4, 1.0), key, entries.id, entries.title LIMIT ?5 + 0 OFFSET ?6 + 0`,
		[]any{matchExpression(wanted), q.Type, q.Status, titleWeight, q.Limit, q.Offset},
		[]any{&key, &e.kind, &e.id, &e.status, &e.title, &e.text}, func() error {
			hit := Hit{Type: e.kind, ID: e.id, Path: pathOf(key), Snippet: snippet(e, wanted), Title: excerpt(e.title, 0), Status: e.status}
			if at, ok := notebook.RunTime(hit.Path); ok && e.kind == TypeExperiment {
				hit.RunTimestamp = at.Canonical()
			}
			hits = append(hits, hit)
			return nil
		})
	return hits, cmp.Or(ctx.Err(), err)
}
