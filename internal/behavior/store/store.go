// Package store keeps one project's definitions, executions, triggers and audit log in SQLite, in the tables that
// behavior-mcp uses. Several processes may share a database.
//
// A database holds one project, so reads ignore the project column. behavior-mcp may have stored several spellings of
// the project's name there.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/sqlitedb"
)

// Error codes.
const (
	CodeDatabase = "DATABASE_ERROR"
	CodeNotFound = "NOT_FOUND_ERROR"
)

const (
	// A burst of reads waits for these few connections, rather than opening one each.
	maxReaders = 4
	// keptJournalBytes is the size that SQLite truncates the WAL to. By default the WAL stays as large as the largest
	// transaction.
	keptJournalBytes = 16 << 20
)

// A Store is an open database. It is safe for concurrent use.
type Store struct {
	Reader
	readers *sql.DB
	writer  *sql.DB       // has one connection of its own, so that no read can delay a write
	writing chan struct{} // held from the start of a write until its commit hooks have run
	files   *files        // nil for a store that takes no writes

	ownerMu sync.Mutex
	owner   *flock.Flock
}

// Options are the settings that reach SQLite.
type Options struct {
	BusyTimeout time.Duration
	MmapBytes   int64
}

func newStore(readers, writer *sql.DB, dir, slug string) *Store {
	return &Store{Reader: Reader{db: readers, dir: dir, slug: slug}, readers: readers, writer: writer, writing: make(chan struct{}, 1)}
}

// Open opens a project's database, making or migrating it as needed.
func Open(ctx context.Context, path, slug string, options Options) (*Store, error) {
	if err := atomicfile.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fault.New(CodeDatabase, "cannot make the project's folder: %w", err).
			WithRemedy("Start the server with --root naming a folder that it may write to.")
	}
	if err := heedDamage(ctx, path); err != nil {
		return nil, err
	}
	busy, mmap := max(options.BusyTimeout, time.Millisecond), fmt.Sprintf("mmap_size(%d)", options.MmapBytes)
	pragmas := []string{mmap, "synchronous(FULL)", fmt.Sprintf("journal_size_limit(%d)", keptJournalBytes)}
	if _, err := os.Stat(path); err != nil {
		// Only a new file can be given this mode. On an existing file, the pragma would wait for the write lock.
		pragmas = append(pragmas, "auto_vacuum(INCREMENTAL)")
	}
	writer, err := openMigrated(ctx, path, sqlitedb.Options{BusyTimeout: busy, Pragmas: pragmas})
	if err != nil {
		return nil, err
	}
	writer.SetMaxOpenConns(1)
	readers, err := sqlitedb.Open(ctx, path, sqlitedb.Options{ReadOnly: true, BusyTimeout: busy, Pragmas: []string{mmap}})
	if err != nil {
		return nil, storageError(errors.Join(err, writer.Close()))
	}
	readers.SetMaxOpenConns(maxReaders)
	readers.SetMaxIdleConns(maxReaders)
	s := newStore(readers, writer, filepath.Dir(path), slug)
	s.files = &files{path: path, seen: statFiles(path)}
	s.files.folded = s.foldedSoFar(ctx)
	return s, nil
}

func openMigrated(ctx context.Context, path string, options sqlitedb.Options) (*sql.DB, error) {
	db, err := sqlitedb.Open(ctx, path, options)
	if err != nil {
		return nil, storageError(err)
	}
	if err := sqlitedb.Migrate(ctx, db, migrations); err != nil {
		return nil, storageError(errors.Join(fmt.Errorf("%s: %w", path, err), db.Close()))
	}
	return db, nil
}

// Examine opens a database without changing it. It runs no migrations, so only behavior-mcp's tables are sure to exist.
func Examine(ctx context.Context, path, slug string) (*Store, error) {
	// A read-only connection would leave behind any journal files that it had to create.
	_, noJournal := os.Stat(path + "-wal")
	db, err := sqlitedb.Open(ctx, path, sqlitedb.Options{ReadOnly: noJournal == nil, Pragmas: []string{"query_only(1)"}})
	if err != nil {
		return nil, storageError(err)
	}
	return newStore(db, db, filepath.Dir(path), slug), nil
}

// Blank returns a store that is empty and takes no writes, to stand in for databases that do not exist.
func Blank(ctx context.Context) (*Store, error) {
	db, err := openMigrated(ctx, sqlitedb.Memory, sqlitedb.Options{})
	if err != nil {
		return nil, err
	}
	return newStore(db, db, "", ""), nil
}

// As returns a view of a [Blank] store under a project's name. Views share the blank store's connections, so close
// only the blank store.
func (s *Store) As(slug string) *Store { return newStore(s.readers, s.writer, "", slug) }

// Exists reports whether the store is a database on disk.
func (r Reader) Exists() bool { return r.dir != "" }

// Absent is the error for work that needs a database where there is none.
func (r Reader) Absent() error {
	return fault.New(CodeNotFound, "project %q has no database yet", r.slug).
		WithRemedy("Register a behavior, or run `ethogram behavior init`.")
}

// Close closes the database and releases this process's claim on its executions. The writer closes after the readers,
// since only the writer can checkpoint the WAL.
func (s *Store) Close() error {
	readers := s.readers.Close()
	if s.CheckInPlace() != nil {
		s.salvage(context.Background())
	}
	return errors.Join(readers, s.writer.Close(), s.disown())
}

// together runs several reads on one state of the database.
func (r Reader) together(ctx context.Context, read func(Reader) error) error {
	pool, ok := r.db.(*sql.DB)
	if !ok {
		return read(r) // it is in a transaction already
	}
	tx, err := pool.BeginTx(context.WithoutCancel(ctx), &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return storageError(err)
	}
	defer func() { _ = tx.Rollback() }() // nothing was written
	r.db = tx
	return read(r)
}

const lockedRemedy = "Another process holds the database's write lock. Try again, or end that process."

// storageError gives a database's error a code and a remedy, and leaves others as they are.
func storageError(err error) error {
	if _, coded := errors.AsType[*fault.Error](err); coded || err == nil ||
		errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	remedy := "Run `ethogram behavior doctor`."
	switch sqlitedb.Code(err) {
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED:
		remedy = lockedRemedy
	case sqlite3.SQLITE_FULL:
		remedy = "Make room on the disk. Live executions go on, and are stored once there is room."
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		remedy = "The file is damaged. " + DamageRemedy
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		remedy = "Make the database and its folder writable."
	}
	return fault.New(CodeDatabase, "%w", err).WithRemedy("%s", remedy)
}
