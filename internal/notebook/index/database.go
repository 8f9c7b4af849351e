package index

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/sqlitedb"
)

// A file's key is its path with a zero byte for each slash, which sorts paths
// component by component and makes a directory's tree one range. The words
// table keeps no text of its own; its row ids are those of entries. The runs
// tables repeat what a comparison needs, so that it decodes no record.
const tables = `
CREATE TABLE files (
	file     INTEGER PRIMARY KEY,
	key      BLOB NOT NULL UNIQUE,
	top      TEXT NOT NULL,
	folder   TEXT NOT NULL COLLATE NOCASE,
	name     TEXT NOT NULL COLLATE NOCASE,
	id       TEXT NOT NULL COLLATE NOCASE,
	status   TEXT NOT NULL,
	kind     TEXT NOT NULL,
	stamp    INTEGER NOT NULL,
	modified INTEGER NOT NULL,
	revision TEXT NOT NULL,
	summary  BLOB NOT NULL
);
CREATE INDEX files_by_id ON files (top, id);
CREATE INDEX files_by_name ON files (top, name);
CREATE INDEX files_by_folder ON files (top, folder);
CREATE INDEX files_by_status ON files (top, status, modified);
CREATE TABLE contents (file INTEGER PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE entries (
	entry  INTEGER PRIMARY KEY,
	file   INTEGER NOT NULL,
	type   TEXT NOT NULL,
	id     TEXT NOT NULL,
	status TEXT NOT NULL,
	title  TEXT NOT NULL,
	text   TEXT NOT NULL
);
CREATE INDEX entries_by_file ON entries (file);
CREATE VIRTUAL TABLE words USING fts5 (title, text, content='', tokenize='porter ascii');
INSERT INTO words (words, rank) VALUES ('secure-delete', 1);
CREATE TABLE runs (
	file     INTEGER PRIMARY KEY,
	proposal TEXT NOT NULL,
	tested   TEXT NOT NULL,
	seed     TEXT NOT NULL,
	at       INTEGER NOT NULL,
	flags    INTEGER NOT NULL
);
CREATE TABLE run_values (name TEXT NOT NULL, file INTEGER NOT NULL, value NOT NULL, PRIMARY KEY (name, file)) WITHOUT ROWID;
CREATE INDEX run_values_by_file ON run_values (file);
`

// A database is one connection, with its statements prepared once.
type database struct {
	pool       *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	path       string // empty in memory
	info       fs.FileInfo
	// soiled says that the write-ahead log may hold text which has been deleted since.
	soiled bool
}

// A damage is a failure of the database rather than of the notebook or the caller.
type damage struct{ error }

func (d damage) Unwrap() error { return d.error }

func damaged(err error) bool {
	_, ok := errors.AsType[damage](err)
	return ok
}

func busy(err error) bool { return sqlitedb.Code(err) == sqlite3.SQLITE_BUSY }

// blame marks an error from SQLite as damage, unless waiting would cure it.
func blame(err error) error {
	if err == nil || busy(err) {
		return err
	}
	return damage{err}
}

func openDatabase(ctx context.Context, path string) (*database, error) {
	ctx = context.WithoutCancel(ctx)
	d := &database{path: path, soiled: true, statements: map[string]*sql.Stmt{}}
	var err error
	if path != "" {
		err = os.MkdirAll(filepath.Dir(path), 0o700) // it holds the text of the notebook
	}
	if err == nil {
		// Losing the last changes to a power cut is harmless: the next sweep finds them again.
		options := sqlitedb.Options{BusyTimeout: busyTimeout, Pragmas: []string{"synchronous(NORMAL)", "secure_delete(ON)"}}
		d.pool, err = sqlitedb.Open(ctx, cmp.Or(path, sqlitedb.Memory), options)
	}
	if err != nil {
		return nil, blame(err)
	}
	if err = sqlitedb.Migrate(ctx, d.pool, []string{tables}); err == nil {
		d.conn, err = d.pool.Conn(ctx)
	}
	if err == nil && path != "" {
		d.info, err = atomicfile.Stat(path)
	}
	if err != nil {
		d.close()
		return nil, blame(err)
	}
	return d, nil
}

// replaced reports whether the file was deleted or rebuilt since it was opened.
func (d *database) replaced() bool {
	if d.path == "" {
		return false
	}
	info, err := atomicfile.Stat(d.path)
	return err != nil || !os.SameFile(info, d.info)
}

const (
	busyTimeout  = 5 * time.Second
	scrubTimeout = 100 * time.Millisecond
)

// scrub leaves no copy of deleted text, which may be a secret. SQLite has overwritten it with zeros, but only in
// the log's newest pages: this moves those into the database and empties the log. If another process is in the way,
// the next view tries again.
func (d *database) scrub(ctx context.Context) {
	wait := func(limit time.Duration) { _ = d.exec(ctx, fmt.Sprint("PRAGMA busy_timeout = ", limit.Milliseconds())) }
	if !d.soiled || d.path == "" {
		return
	}
	wait(scrubTimeout)
	defer wait(busyTimeout)
	var blocked, frames int
	err := d.each(ctx, "PRAGMA wal_checkpoint(TRUNCATE)", nil, []any{&blocked, &frames, &frames}, nil)
	d.soiled = err != nil || blocked != 0
}

func (d *database) close() {
	for _, statement := range d.statements {
		_ = statement.Close()
	}
	if d.conn != nil {
		_ = d.conn.Close()
	}
	_ = d.pool.Close()
}

func removeDatabase(path string) {
	if path == "" {
		return
	}
	for _, suffix := range []string{"-wal", "-shm", ""} {
		_ = os.Remove(path + suffix) // if it stays, the index moves to memory
	}
}

func (d *database) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if statement, ok := d.statements[query]; ok {
		return statement, nil
	}
	statement, err := d.conn.PrepareContext(ctx, query)
	if err == nil {
		d.statements[query] = statement
	}
	return statement, err
}

// exec and each run to their end, since an interrupt would roll back a whole batch;
// cancellation is seen between transactions.

func (d *database) exec(ctx context.Context, query string, args ...any) error {
	ctx = context.WithoutCancel(ctx)
	statement, err := d.prepare(ctx, query)
	if err == nil {
		_, err = statement.ExecContext(ctx, args...)
	}
	return blame(err)
}

// errEnough, returned by a row's callback, ends a query early.
var errEnough = errors.New("enough rows")

// each scans every row into dest and then calls row, if that is not nil.
func (d *database) each(ctx context.Context, query string, args, dest []any, row func() error) error {
	return d.interruptibly(context.WithoutCancel(ctx), query, args, dest, row)
}

// interruptibly is each for a read that may take long. If ctx ends, its error means nothing.
func (d *database) interruptibly(ctx context.Context, query string, args, dest []any, row func() error) error {
	statement, err := d.prepare(ctx, query)
	if err != nil {
		return blame(err)
	}
	rows, err := statement.QueryContext(ctx, args...)
	if err != nil {
		return blame(err)
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		if err = rows.Scan(dest...); err == nil && row != nil {
			err = row()
		}
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return blame(errors.Join(err, rows.Err()))
}

// stallLimit leaves time to answer before a host gives up on the call.
const stallLimit = 45 * time.Second

// begin takes the database's write lock. It waits for as long as the process that
// holds it keeps committing, since that one is doing work that this one needs.
func (d *database) begin(ctx context.Context, now func() time.Time) error {
	var version int64
	for progressed := now(); ctx.Err() == nil; {
		if err := d.exec(ctx, "BEGIN IMMEDIATE"); !busy(err) {
			return err
		}
		before := version
		if err := d.each(ctx, "PRAGMA data_version", nil, []any{&version}, nil); err != nil {
			return err
		}
		if before != 0 && version != before {
			progressed = now()
		} else if now().Sub(progressed) > stallLimit {
			return fault.New(notebook.CodeBusy, "another process has held the notebook's index for %s", stallLimit).
				WithRemedy("Try again. If it lasts, look for a stopped ethogram process.")
		}
	}
	return ctx.Err()
}

// transaction runs change under the database's write lock.
func (d *database) transaction(ctx context.Context, now func() time.Time, change func() error) error {
	if err := d.begin(ctx, now); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			_ = d.exec(ctx, "ROLLBACK") // the first error is the one to report
		}
	}()
	err := change()
	if err == nil {
		err = d.exec(ctx, "COMMIT")
	}
	committed = err == nil
	return err
}
