package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// A Reader answers queries, on the store or inside a transaction.
type Reader struct {
	db interface {
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
	slug string
	dir  string // the database's folder
}

// A Range is part of a list. A zero Limit means all of it.
type Range struct{ Limit, Offset int }

func (r Range) limit() int {
	if r.Limit <= 0 {
		return -1
	}
	return r.Limit
}

// each scans every row of a query into the fields of a new T and visits it.
func each[T any](ctx context.Context, r Reader, fields func(*T) []any, visit func(T) error, query string, args ...any) error {
	rows, err := r.db.QueryContext(ctx, query, args...)
	if err != nil {
		return storageError(err)
	}
	defer rows.Close()
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return storageError(err)
		}
		if err := visit(item); err != nil {
			return err
		}
	}
	return storageError(rows.Err())
}

func list[T any](ctx context.Context, r Reader, fields func(*T) []any, query string, args ...any) ([]T, error) {
	items := []T{}
	err := each(ctx, r, fields, func(item T) error {
		items = append(items, item)
		return nil
	}, query, args...)
	return items, err
}

func first[T any](ctx context.Context, r Reader, fields func(*T) []any, query string, args ...any) (item T, found bool, _ error) {
	items, err := list(ctx, r, fields, query, args...)
	if err != nil || len(items) == 0 {
		return item, false, err
	}
	return items[0], true, nil
}

// matching returns an SQL condition with one parameter, to be bound to value. The condition is column = value, or
// always true if value is empty. Choosing between the two in SQL would keep SQLite from using an index.
func matching(column, value string) string {
	if value == "" {
		return ` ? = '' `
	}
	return ` ` + column + ` = ? `
}

// column returns the scan targets of a row that has one column.
func column[T any](value *T) []any { return []any{value} }

// A jsonColumn decodes a JSON column into its target. It ignores decoding errors: behavior-mcp stored whatever it was
// sent, and one bad value must not fail the whole query.
type jsonColumn struct{ target any }

// Scan implements [sql.Scanner].
func (c jsonColumn) Scan(value any) error {
	if text, ok := value.(string); ok {
		_ = json.Unmarshal([]byte(text), c.target)
	}
	return nil
}

// encode returns the compact JSON of a value that is known to have one.
func encode(value any) string {
	data, _ := jsjson.Marshal(value)
	return string(data)
}

// NewID returns a new ULID.
func NewID() string { return ulid.Make().String() }

// Timestamp writes a time as it is stored: UTC, with milliseconds.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func now() string { return Timestamp(time.Now()) }

// Optional returns nil for empty text, which is stored and reported as null.
func Optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
