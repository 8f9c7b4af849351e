package index

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/notebook"
)

// A View reads the index. It is valid only inside [Index.View]. Files come in path order.
type View struct {
	x  *Index
	db *database
	// Unless the whole index is up to date, each method first checks the part that it reads, once.
	complete       bool
	swept, skimmed map[string]bool
}

const (
	selectSummary = "SELECT key, revision, stamp, modified, summary, NULL FROM files "
	selectContent = "SELECT key, revision, stamp, modified, summary, content FROM files JOIN contents USING (file) "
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
	var stamp, modified int64
	return v.db.each(ctx, query, args, []any{&key, &revision, &stamp, &modified, &summary, &content}, func() error {
		f := File{Path: pathOf(key), Revision: revision, Modified: time.UnixMicro(modified), stamp: stamp}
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
	if err := v.checkFile(ctx, path); err != nil {
		return nil, err
	}
	files, err := v.collect(ctx, selectContent+"WHERE key = ?", keyOf(path))
	if len(files) == 0 {
		return nil, err
	}
	return &files[0], err
}

// Called returns, with their content, the files below top that have this id or
// this name, in any letter case.
func (v *View) Called(ctx context.Context, top, id, name string) ([]File, error) {
	find := func() ([]File, error) {
		return v.collect(ctx, selectContent+`WHERE file IN (
			SELECT file FROM files WHERE top = ?1 AND id = ?2 UNION ALL SELECT file FROM files WHERE top = ?1 AND name = ?3
		) ORDER BY key`, top, id, name)
	}
	if v.checked(top) {
		return find()
	}
	files, err := v.checkFound(ctx, top, find)
	// If ID.md has the id, it is the file to use, even if other files have that id too.
	// Otherwise every file must be checked: an edit can give a file the id without changing its folder's time.
	if err != nil || slices.ContainsFunc(files, func(f File) bool { return f.ID == id && notebook.Stem(f.Path) == name }) {
		return files, err
	}
	if err := v.checkTree(ctx, top); err != nil {
		return nil, err
	}
	return find()
}

// Spelling returns how the directory top/name is spelt in the folder: as given if
// that has records, else in the letter case of another that has, else as "".
func (v *View) Spelling(ctx context.Context, top, name string) (string, error) {
	if err := v.checkSpellings(ctx, top, name); err != nil {
		return "", err
	}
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
	if err := v.checkTree(ctx, filter.Dir); err != nil {
		return err
	}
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
	if err := v.checkTree(ctx, notebook.ProposalsDir); err != nil {
		return nil, err
	}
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
	if err := v.checkTree(ctx, top); err != nil {
		return nil, err
	}
	return v.collect(ctx, selectContent+"WHERE top = ? AND status = ? ORDER BY modified DESC LIMIT ? + 0", top, status, n)
}
