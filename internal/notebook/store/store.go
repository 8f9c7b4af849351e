// Package store reads and writes a notebook folder that any number of processes
// and people share. Its rule: an acknowledged write is never lost.
//
// Reads go through the index and take no lock. A write holds a lock that other
// processes respect, replaces each file atomically and syncs it, and stores the
// new version, and any hand-edited one that it replaces, in the history.
// Errors are *[fault.Error] values with the codes of package notebook.
package store

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/suggest"
)

// DefaultDir is the notebook's folder when nothing names another.
const DefaultDir = "~/Documents/EbonyEnriching"

// Options configure a [Store].
type Options struct {
	// Dir is the notebook's folder. If empty it comes from EBONY_ENRICHING_DIR,
	// else EBONY_DIR, else it is [DefaultDir]. It need not exist.
	Dir string
	// ReadOnly refuses writes, so that nothing in the folder changes.
	ReadOnly bool
	// NoCache keeps the index in memory, so that nothing is written outside the folder.
	NoCache bool
	// Index overrides the index's defaults.
	Index index.Options
}

// A Store is one process's handle on a notebook. It is safe for concurrent use.
type Store struct {
	root     string
	readOnly bool
	now      func() time.Time
	index    *index.Index
	indexed  atomic.Bool

	turn   chan struct{}          // this process's writers, one at a time
	holder atomic.Pointer[string] // the tool that has the turn
	// reached is called at each step of a write. Tests use it to interfere.
	reached func(step string) error
}

// Open returns the store. It touches nothing on disk.
func Open(options Options) (*Store, error) {
	root, err := resolveDir(cmp.Or(options.Dir, os.Getenv("EBONY_ENRICHING_DIR"), os.Getenv("EBONY_DIR"), DefaultDir))
	if err != nil {
		return nil, err
	}
	if options.Index.Now == nil {
		options.Index.Now = time.Now
	}
	if strings.EqualFold(os.Getenv("ETHOGRAM_NOTEBOOK_WATCH"), "off") {
		options.Index.Sweep = true
	}
	if cache, err := os.UserCacheDir(); err == nil && !options.NoCache && options.Index.CacheDir == "" {
		options.Index.CacheDir = filepath.Join(cache, "ethogram", "notebook")
	}
	return &Store{
		root: root, readOnly: options.ReadOnly, now: options.Index.Now, index: index.New(root, options.Index),
		turn: make(chan struct{}, 1), reached: func(string) error { return nil },
	}, nil
}

func resolveDir(dir string) (string, error) {
	if rest, ok := strings.CutPrefix(dir, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand %s: %w; name the notebook's folder in full", dir, err)
		}
		dir = home + rest
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return resolveLinks(dir), nil
}

// resolveLinks follows the links in as much of a path as exists.
func resolveLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolveLinks(parent), filepath.Base(path))
	}
	return path
}

// Close releases the index.
func (s *Store) Close() { s.index.Close() }

// Dir returns the absolute path of the notebook's folder.
func (s *Store) Dir() string { return s.root }

// Exists reports whether the folder is there, which is all that "initialised" means.
func (s *Store) Exists() bool {
	info, err := os.Stat(s.root)
	return err == nil && info.IsDir()
}

// Status is the state of the folder and of this process's write lock.
type Status struct {
	Dir    string `json:"ebony_dir"`
	Exists bool   `json:"exists"`
	Mutex  struct {
		Locked bool    `json:"locked"`
		Holder *string `json:"holder"`
	} `json:"mutex"`
}

// Status never waits for a writer.
func (s *Store) Status() Status {
	status := Status{Dir: s.root, Exists: s.Exists()}
	status.Mutex.Holder = s.holder.Load()
	status.Mutex.Locked = status.Mutex.Holder != nil
	return status
}

type clientKey struct{}

// WithClient returns a context whose writes the history credits to name.
func WithClient(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, clientKey{}, name)
}

// Require returns the error that every operation gives while the folder is missing.
func (s *Store) Require() error {
	if s.Exists() {
		return nil
	}
	return fault.New(notebook.CodeNotInitialized, "there is no notebook at %s", s.root).
		WithRemedy("Create it with the bootstrap tool or `ethogram notebook init --dir FOLDER`. " +
			"If yours is elsewhere, name it with --dir or --notebook-dir.")
}

func (s *Store) full(file string) string { return filepath.Join(s.root, filepath.FromSlash(file)) }

func (s *Store) view(ctx context.Context, read func(*index.View) error) error {
	if err := s.Require(); err != nil {
		return err
	}
	err := s.index.View(ctx, read)
	s.indexed.Store(true)
	return err
}

// viewing is view for a read that returns a value.
func viewing[T any](ctx context.Context, s *Store, read func(*index.View) (T, error)) (result T, err error) {
	err = s.view(ctx, func(v *index.View) (err error) {
		result, err = read(v)
		return err
	})
	return result, err
}

// need checks alternating names and values, and refuses the first that is empty.
func need(pairs ...string) error {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] == "" {
			return fault.New(notebook.CodeMissingArgument, "%s must not be empty", pair[0])
		}
	}
	return nil
}

func oneOf(field, value string, allowed []string) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fault.New(notebook.CodeInvalidValue, "%s must be one of %s, not %.60q%s",
		field, strings.Join(allowed, ", "), value, suggest.Hint(value, allowed)).With("field", field)
}

func checkOutcome(outcome string) error {
	if outcome == "" {
		return nil
	}
	return oneOf("outcome", outcome, notebook.Outcomes)
}

func checkProposalID(id string) error {
	if err := notebook.CheckID(id); err != nil {
		return fault.New(notebook.CodeValidation, "proposal_id: %w", err).With("field", "proposal_id")
	}
	return nil
}

func parseTime(field, text string) (notebook.Timestamp, error) {
	at, err := notebook.ParseTimestamp(text)
	if err != nil {
		return at, fault.New(notebook.CodeInvalidValue, "%s: %w", field, err).With("field", field)
	}
	return at, nil
}

func unreadable(file string, cause error) *fault.Error {
	broken := notebook.AsParseError(cause)
	failure := fault.New(notebook.CodeParseError, "%s", broken.In(file)).With("path", file).WithRemedy("Mend the file by hand.")
	if broken.Line > 0 {
		return failure.With("line", broken.Line)
	}
	return failure
}
