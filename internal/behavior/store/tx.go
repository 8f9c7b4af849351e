package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/sqlitedb"
)

// queueTimeout bounds the wait behind this process's other writes, on top of the busy timeout.
const queueTimeout = 15 * time.Second

// A Tx is a write transaction.
type Tx struct {
	Reader
	ctx        context.Context
	statements statements
	committed  []func()
}

// Update runs change in one transaction. When Update returns nil, the transaction survives a power cut. ctx can
// cancel only the wait behind other writes, not a transaction that has begun.
func (s *Store) Update(ctx context.Context, change func(*Tx) error) error {
	return s.update(ctx, "FULL", change)
}

// UpdateUnsynced is like [Store.Update], but does not wait for the disk. A power cut may undo the change, until a
// later Update has written something. Use it only for data that no caller is told has been stored.
func (s *Store) UpdateUnsynced(ctx context.Context, change func(*Tx) error) error {
	return s.update(ctx, "NORMAL", change)
}

func (s *Store) update(ctx context.Context, synchronous string, change func(*Tx) error) error {
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-time.After(queueTimeout):
		return fault.New(CodeDatabase, "the database is busy: earlier writes have not finished in %v", queueTimeout).WithRemedy(lockedRemedy)
	case <-ctx.Done():
		return ctx.Err()
	}
	t := &Tx{Reader: s.Reader, ctx: context.WithoutCancel(ctx)}
	if err := s.checkFiles(t.ctx, false); err != nil {
		return err
	}
	// This pragma can be set only between transactions. If the connection is reopened meanwhile, it starts at FULL,
	// which is safe.
	if _, err := s.writer.ExecContext(t.ctx, "PRAGMA synchronous = "+synchronous); err != nil {
		return storageError(err)
	}
	err := sqlitedb.InTx(t.ctx, s.writer, func(tx *sql.Tx) error {
		t.statements = statements{tx, map[string]*sql.Stmt{}}
		t.db = t.statements
		return change(t)
	})
	if err != nil {
		return storageError(err)
	}
	for _, hook := range t.committed {
		hook()
	}
	return s.checkFiles(t.ctx, true)
}

// OnCommit runs hook if the transaction commits, before the next one begins.
func (t *Tx) OnCommit(hook func()) { t.committed = append(t.committed, hook) }

func (t *Tx) exec(query string, args ...any) error {
	if !t.Exists() {
		return t.Absent()
	}
	statement, err := t.statements.prepare(t.ctx, query)
	if err == nil {
		_, err = statement.ExecContext(t.ctx, args...)
	}
	return storageError(err)
}

// statements parses each query once in a transaction, which may repeat it for thousands of executions.
type statements struct {
	tx       *sql.Tx
	prepared map[string]*sql.Stmt // closed when the transaction ends
}

func (s statements) prepare(ctx context.Context, query string) (statement *sql.Stmt, err error) {
	if statement = s.prepared[query]; statement == nil {
		statement, err = s.tx.PrepareContext(ctx, query)
		s.prepared[query] = statement
	}
	return statement, err
}

func (s statements) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := s.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}
