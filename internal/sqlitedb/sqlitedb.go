// Package sqlitedb opens SQLite databases that several processes share, and migrates them.
package sqlitedb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Memory is the path of a database that lives only as long as its *sql.DB.
const Memory = ":memory:"

// defaultBusyTimeout is how long a statement waits for another process's lock.
const defaultBusyTimeout = 5 * time.Second

// Options adjust [Open].
type Options struct {
	ReadOnly    bool
	BusyTimeout time.Duration
	// Pragmas run on every connection, spelt like "synchronous(NORMAL)".
	Pragmas []string
}

// Open opens the database with foreign keys on and, unless it is read-only, creates it and
// puts it in WAL mode. A transaction takes the write lock when it begins, so it never fails
// half-way for want of it; begin with [sql.TxOptions.ReadOnly] to take none.
func Open(ctx context.Context, path string, opts Options) (*sql.DB, error) {
	busy := cmp.Or(opts.BusyTimeout, defaultBusyTimeout)
	query := url.Values{
		// Without fullfsync, macOS may reorder a checkpoint's writes, and a power cut then damages the file.
		"_pragma": append([]string{fmt.Sprintf("busy_timeout(%d)", busy.Milliseconds()), "foreign_keys(1)", "fullfsync(1)"}, opts.Pragmas...),
		"_txlock": {"immediate"},
	}
	if opts.ReadOnly {
		query.Set("mode", "ro")
	}
	db, err := sql.Open("sqlite", "file:"+uriPath(path)+"?"+query.Encode())
	if err != nil {
		return nil, err
	}
	switch {
	case path == Memory:
		db.SetMaxOpenConns(1) // each connection would be a database of its own
	case opts.ReadOnly:
		err = db.PingContext(ctx)
	default:
		err = useWAL(ctx, db, busy)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return db, nil
}

var uriEscaper = strings.NewReplacer("%", "%25", "?", "%3F", "#", "%23")

func uriPath(path string) string {
	path = uriEscaper.Replace(filepath.ToSlash(path))
	if strings.HasPrefix(path, "//") {
		return "//" + path // an empty authority, then a network share
	}
	return path
}

// useWAL retries by itself: when two processes create a database at once, SQLite reports
// the change of journal mode as busy without waiting.
func useWAL(ctx context.Context, db *sql.DB, patience time.Duration) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		var mode string
		err := db.QueryRowContext(ctx, "PRAGMA journal_mode=WAL").Scan(&mode)
		if err == nil && mode != "wal" {
			return fmt.Errorf("this file system does not support WAL (the journal mode is %s); use a local disk", mode)
		}
		if Code(err) != sqlite3.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
	}
}

// Code returns SQLite's primary result code in err's chain, or 0.
func Code(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xFF
	}
	return 0
}

// InTx runs work in a write transaction, and commits if it returns nil.
func InTx(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // a no-op after Commit
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// ErrNewer reports a database that a later release has migrated.
var ErrNewer = errors.New("the database was written by a newer release; upgrade Ethogram")

// Migrate applies, in one transaction, the scripts that the database has not had yet.
// Their count is kept in user_version, so scripts may only ever be appended.
func Migrate(ctx context.Context, db *sql.DB, scripts []string) error {
	var have int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&have); err != nil || have == len(scripts) {
		return err
	}
	err := InTx(ctx, db, func(tx *sql.Tx) error {
		// Another process may have got here first.
		if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&have); err != nil {
			return err
		}
		if have > len(scripts) {
			return ErrNewer
		}
		for i := max(have, 0); i < len(scripts); i++ {
			if _, err := tx.ExecContext(ctx, scripts[i]); err != nil {
				return fmt.Errorf("migration %d: %w", i+1, err)
			}
		}
		_, err := tx.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", len(scripts)))
		return err
	})
	// The process that got here first may have gone on to keep the lock for work of its own.
	if Code(err) == sqlite3.SQLITE_BUSY && db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&have) == nil && have == len(scripts) {
		return nil
	}
	return err
}
