package index

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
)

func keyOf(file string) []byte { return []byte(strings.ReplaceAll(file, "/", "\x00")) }

func pathOf(key []byte) string { return strings.ReplaceAll(string(key), "\x00", "/") }

// tree returns the keys between which everything below dir lies.
func tree(dir string) (low, high []byte) { return keyOf(dir + "/"), keyOf(dir + "\x01") }

// fileState is what tells whether a file must be read, and then parsed, again.
type fileState struct {
	stamp, modified int64
	revision        string
}

func (d *database) stamps(ctx context.Context, dir string) (map[string]int64, error) {
	stamps := map[string]int64{}
	var key []byte
	var stamp int64
	low, high := tree(dir)
	return stamps, d.each(ctx, "SELECT key, stamp FROM files WHERE key > ? AND key < ?", []any{low, high}, []any{&key, &stamp}, func() error {
		stamps[pathOf(key)] = stamp
		return nil
	})
}

func (d *database) hasRows(ctx context.Context, dir string) (found bool, err error) {
	low, high := tree(dir)
	err = d.each(ctx, "SELECT EXISTS (SELECT 1 FROM files WHERE key > ? AND key < ?)", []any{low, high}, []any{&found}, nil)
	return found, err
}

// state returns a file's row number and state, or zeros if it has no row.
func (d *database) state(ctx context.Context, file string) (row int64, s fileState, err error) {
	err = d.each(ctx, "SELECT file, stamp, modified, revision FROM files WHERE key = ?",
		[]any{keyOf(file)}, []any{&row, &s.stamp, &s.modified, &s.revision}, nil)
	return row, s, err
}

func (d *database) touch(ctx context.Context, file string, s fileState) error {
	return d.exec(ctx, "UPDATE files SET stamp = ?, modified = ? WHERE key = ?", s.stamp, s.modified, keyOf(file))
}

// put stores a record in its row, or in a new one if that is 0. It avoids upserts and
// RETURNING: each opens a savepoint, at which FTS5 writes out a segment and merges.
func (d *database) put(ctx context.Context, row int64, r record, s fileState) error {
	summary, err := jsjson.Marshal(r.Summary)
	if err != nil {
		return err
	}
	content, err := jsjson.Marshal(r.Content)
	if err != nil {
		return err
	}
	if row == 0 {
		err = d.each(ctx, "SELECT coalesce(max(file), 0) + 1 FROM files", nil, []any{&row}, nil)
	} else {
		err = d.deleteRow(ctx, row)
	}
	if err != nil {
		return err
	}
	err = d.exec(ctx, `INSERT INTO files (file, key, top, folder, name, id, status, kind, stamp, modified, revision, summary)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		row, keyOf(r.Path), notebook.Top(r.Path), notebook.System(r.Path), notebook.Stem(r.Path), r.ID,
		notebook.Display(r.Listing.Status), notebook.Display(r.Listing.Kind), s.stamp, s.modified, s.revision, summary)
	if err != nil {
		return err
	}
	if err := d.exec(ctx, "INSERT INTO contents VALUES (?, ?)", row, content); err != nil {
		return err
	}
	if notebook.Top(r.Path) == notebook.ExperimentsDir {
		if err := d.putRun(ctx, row, r.File); err != nil {
			return err
		}
	}
	return d.setEntries(ctx, row, r.entries)
}

func (d *database) remove(ctx context.Context, file string) error {
	row, _, err := d.state(ctx, file)
	if err != nil || row == 0 {
		return err
	}
	if err := d.deleteRow(ctx, row); err != nil {
		return err
	}
	return d.setEntries(ctx, row, nil)
}

// deleteRow leaves the file's entries to setEntries.
func (d *database) deleteRow(ctx context.Context, row int64) error {
	d.soiled = true
	for _, table := range []string{"files", "contents", "runs", "run_values"} {
		if err := d.exec(ctx, "DELETE FROM "+table+" WHERE file = ?", row); err != nil {
			return err
		}
	}
	return nil
}

// setEntries touches only the entries that differ, so one new gap does not index all the others again.
func (d *database) setEntries(ctx context.Context, file int64, entries []entry) error {
	wanted := make(map[entry]bool, len(entries))
	for _, e := range entries {
		wanted[e] = true
	}
	outdated := map[int64]entry{}
	var id int64
	var e entry
	err := d.each(ctx, "SELECT entry, type, id, status, title, text FROM entries WHERE file = ?",
		[]any{file}, []any{&id, &e.kind, &e.id, &e.status, &e.title, &e.text}, func() error {
			if !wanted[e] {
				outdated[id] = e
			}
			delete(wanted, e)
			return nil
		})
	if err != nil {
		return err
	}
	// FTS5 also writes out a segment whenever a row number is lower than the last.
	for _, id := range slices.Sorted(maps.Keys(outdated)) {
		title, text := outdated[id].words()
		if err := d.exec(ctx, "INSERT INTO words (words, rowid, title, text) VALUES ('delete', ?, ?, ?)", id, title, text); err != nil {
			return err
		}
		if err := d.exec(ctx, "DELETE FROM entries WHERE entry = ?", id); err != nil {
			return err
		}
	}
	for e := range wanted {
		err := d.exec(ctx, "INSERT INTO entries (file, type, id, status, title, text) VALUES (?, ?, ?, ?, ?, ?)",
			file, e.kind, e.id, e.status, e.title, e.text)
		if err != nil {
			return err
		}
		title, text := e.words()
		if err := d.exec(ctx, "INSERT INTO words (rowid, title, text) VALUES (last_insert_rowid(), ?, ?)", title, text); err != nil {
			return err
		}
	}
	return nil
}

// words returns the two columns that are searched. An experiment's id is that of
// its proposal, which should rank above it.
func (e entry) words() (title, text string) {
	if e.kind == TypeExperiment {
		return "", spaced(e.text + " " + e.id)
	}
	return spaced(e.title + " " + e.id), spaced(e.text)
}
