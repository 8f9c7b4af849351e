package sqlitedb

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestMigrationsRunOnceWholeOrNotAtAll(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "50% of #1.db")
	scripts := []string{"CREATE TABLE t(n)", "INSERT INTO t VALUES (1)"}
	var openers errgroup.Group
	for range 4 {
		openers.Go(func() error {
			db, err := Open(ctx, path, Options{})
			if err != nil {
				return err
			}
			return errors.Join(Migrate(ctx, db, scripts), db.Close())
		})
	}
	if err := openers.Wait(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(path); err != nil {
		t.Fatal(err)
	}
	db, err := Open(ctx, path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := Migrate(ctx, db, append(scripts, "INSERT INTO t VALUES (2)", "nonsense")); err == nil {
		t.Error("a broken migration passed")
	}
	var rows int
	if err := db.QueryRowContext(ctx, "SELECT count(*) FROM t").Scan(&rows); err != nil || rows != 1 {
		t.Errorf("%d rows, %v; want 1", rows, err)
	}
	if err := Migrate(ctx, db, scripts[:1]); !errors.Is(err, ErrNewer) {
		t.Errorf("an older release got %v", err)
	}
}
