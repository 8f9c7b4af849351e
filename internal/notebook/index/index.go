// Package index keeps a disposable SQLite copy of what a notebook's files say.
//
// The files are the truth. What a [View] reads is first brought up to date, so a
// change made by hand shows in the very next call, and a file that has not changed
// is never parsed again. A copy that is missing or damaged is rebuilt.
package index

import (
	"context"
	"io/fs"
	"path/filepath"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/ethogram/ethogram/internal/notebook"
)

// fileSuffix carries the index's format. Raise it when the tables change, or
// anything that decides what a file means: old copies are then deleted.
const fileSuffix = ".v2.db"

var oldSuffixes = []string{".v1.db"}

// Options configure an [Index].
type Options struct {
	// CacheDir holds the database, which processes on one notebook share.
	// If it is empty, or cannot be written, the index lives in memory.
	CacheDir string
	// Sweep turns the watcher off: each read compares the times of the files that it depends on.
	Sweep bool
	// Now defaults to [time.Now].
	Now func() time.Time
}

// An Index is safe for concurrent use. It opens nothing until its first view, and
// runs nothing between views.
type Index struct {
	root    string
	options Options
	turn    chan struct{} // a mutex that a waiting call can give up on; guards the rest

	db        *database
	watcher   *watcher
	rootInfo  fs.FileInfo
	unwatched map[string]bool // files that can change with no event, such as links
	folders   map[string]folder
	current   bool // the open database has been compared with the whole notebook once
	swept     bool
	parsed    int
}

// New returns the index of the notebook at the absolute path root.
func New(root string, options Options) *Index {
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Index{root: root, options: options, turn: make(chan struct{}, 1), unwatched: map[string]bool{}, folders: map[string]folder{}}
}

// View calls read with an index that matches the folder. If the database proves
// to be damaged, it is rebuilt and read is called again.
func (x *Index) View(ctx context.Context, read func(*View) error) error {
	select {
	case x.turn <- struct{}{}:
		defer func() { <-x.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	err := x.view(ctx, read)
	if damaged(err) {
		x.close()
		removeDatabase(x.file(fileSuffix))
		err = x.view(ctx, read)
	}
	if damaged(err) {
		// The cache is full or not ours to write, which must not stop the notebook.
		x.close()
		x.options.CacheDir = ""
		err = x.view(ctx, read)
	}
	return err
}

func (x *Index) view(ctx context.Context, read func(*View) error) error {
	if x.db != nil && x.db.replaced() {
		x.close()
	}
	if x.db == nil {
		db, err := openDatabase(ctx, x.file(fileSuffix))
		if err != nil {
			return err
		}
		x.db = db
		for _, suffix := range oldSuffixes {
			removeDatabase(x.file(suffix)) // it would keep text that is removed from now on
		}
	}
	defer x.db.scrub(ctx)
	complete, err := x.refresh(ctx)
	if err != nil {
		return err
	}
	return read(&View{x: x, db: x.db, complete: complete, swept: map[string]bool{}, skimmed: map[string]bool{}})
}

func (x *Index) file(suffix string) string {
	if x.options.CacheDir == "" {
		return ""
	}
	// A contentless FTS5 table must be given a row's very words to delete it, and they follow Unicode.
	return filepath.Join(x.options.CacheDir, notebook.Revision([]byte(x.root+unicode.Version+norm.Version))+suffix)
}

// Parsed returns how many files this process has had to parse.
func (x *Index) Parsed() int {
	x.turn <- struct{}{}
	defer func() { <-x.turn }()
	return x.parsed
}

// Close releases the database and the watches.
func (x *Index) Close() {
	x.turn <- struct{}{}
	defer func() { <-x.turn }()
	x.close()
}

func (x *Index) close() {
	x.unwatch()
	x.current = false
	if x.db != nil {
		x.db.close()
		x.db = nil
	}
}
