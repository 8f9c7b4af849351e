package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/sqlitedb"
)

// Suffixes of the files beside a database. SQLite makes the first two. This package makes the third, to tell every
// process that the database was found damaged.
const (
	walSuffix     = "-wal"
	shmSuffix     = "-shm"
	damagedSuffix = ".damaged"
)

// DamageRemedy says what to do about a damaged database.
const DamageRemedy = "Bring a backup back with `ethogram behavior restore FILE`, or move the database away to start afresh."

// files records the identity and size of a store's files, to detect outside changes. SQLite assumes that nothing else
// touches its files, and would go on acknowledging writes that can never be read back.
type files struct {
	path      string
	salvaging sync.Once

	mu     sync.Mutex
	seen   fileInfos
	folded string // the result of [Store.foldedSoFar] when seen was set
	lost   error  // why nothing more may be written
}

// fileInfos has nil for a file that is not there.
type fileInfos struct{ db, wal, shm os.FileInfo }

func statFiles(path string) (infos fileInfos) {
	infos.db, _ = atomicfile.Stat(path)
	infos.wal, _ = atomicfile.Stat(path + walSuffix)
	infos.shm, _ = atomicfile.Stat(path + shmSuffix)
	return infos
}

// IsAt reports whether the store was opened at a path.
func (s *Store) IsAt(path string) bool { return s.files != nil && s.files.path == path }

// CheckInPlace returns an error if one of the database's files was deleted or replaced since [Open], or was found damaged.
func (s *Store) CheckInPlace() error {
	if s.files == nil {
		return nil
	}
	_, err := s.files.look()
	return err
}

func (f *files) look() (fileInfos, error) {
	now := statFiles(f.path)
	f.mu.Lock()
	defer f.mu.Unlock()
	for suffix, pair := range map[string][2]os.FileInfo{
		"": {f.seen.db, now.db}, walSuffix: {f.seen.wal, now.wal}, shmSuffix: {f.seen.shm, now.shm},
	} {
		if f.lost == nil && !os.SameFile(pair[0], pair[1]) {
			f.lost = fault.New(CodeDatabase, "%s was deleted or replaced while it was in use", f.path+suffix).
				WithRemedy("Once this server's live executions have ended, its next call opens the database afresh. End them with abort_behavior.")
		}
	}
	return now, f.lost
}

// checkFiles detects outside changes to the database's files. It runs before and after each write, while s.writing is
// held. Only a checkpoint should change the main file. If that file changed without one, or the WAL shrank, the whole
// database is checked.
func (s *Store) checkFiles(ctx context.Context, written bool) error {
	f := s.files
	if f == nil {
		return nil
	}
	now, err := f.look()
	if err != nil {
		s.salvage(ctx)
		return err
	}
	changed := now.db.Size() != f.seen.db.Size() || !now.db.ModTime().Equal(f.seen.db.ModTime())
	cut := now.wal.Size() < f.seen.wal.Size()
	if !changed && !cut && !written {
		return nil
	}
	folded := s.foldedSoFar(ctx)
	if cut || changed && folded == f.folded {
		if err := s.distrust(ctx); err != nil {
			return err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seen, f.folded = now, folded
	return nil
}

// foldedSoFar returns a text that changes with each checkpoint. It holds the WAL's header, which changes whenever the
// WAL restarts, and the number of WAL pages already copied into the database.
func (s *Store) foldedSoFar(ctx context.Context) string {
	var header [32]byte
	// Closing a file drops this process's locks on it. SQLite locks the database and the -shm file, but not the WAL.
	if wal, err := os.Open(s.files.path + walSuffix); err == nil {
		_, _ = wal.Read(header[:]) // an empty WAL has none
		_ = wal.Close()
	}
	var busy, pages, folded int
	_ = s.writer.QueryRowContext(ctx, "PRAGMA wal_checkpoint(NOOP)").Scan(&busy, &pages, &folded) // the write itself reports any fault
	return fmt.Sprintf("%x %d", header, folded)
}

// distrust checks a database that another program may have overwritten. If the database is sound, distrust clears
// SQLite's page caches.
func (s *Store) distrust(ctx context.Context) error {
	f := s.files
	err := checkSound(ctx, f.path)
	if errors.Is(err, errDamaged) {
		_ = os.WriteFile(f.path+damagedSuffix, nil, 0o600) // if this fails, only this process knows of the damage
		f.mu.Lock()
		defer f.mu.Unlock()
		f.lost = err
	}
	if err != nil {
		return err
	}
	s.readers.SetMaxIdleConns(0)
	s.readers.SetMaxIdleConns(maxReaders)
	_, err = s.writer.ExecContext(ctx, "PRAGMA shrink_memory")
	return storageError(err)
}

var errDamaged = errors.New("is damaged")

// checkSound reads a whole database, through a connection that has nothing cached.
func checkSound(ctx context.Context, path string) error {
	err := examineWhole(ctx, path)
	if err == nil || ctx.Err() != nil || sqlitedb.Code(err) == sqlite3.SQLITE_BUSY {
		return err
	}
	return fault.New(CodeDatabase, "%s %w, as happens when it is written over or cut short while in use: %s",
		path, errDamaged, fault.From(err).Message).
		WithRemedy(DamageRemedy)
}

// examineWhole returns the first thing that is wrong with a database.
func examineWhole(ctx context.Context, path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() == 0 { // SQLite would treat an empty file as new, and delete its WAL
		return errors.New("the file is empty")
	}
	s, err := Examine(ctx, path, "")
	if err != nil {
		return err
	}
	defer s.Close()
	verdict, _, err := first(ctx, s.Reader, column[string], `PRAGMA integrity_check(1)`)
	if err == nil && verdict != "ok" {
		return errors.New(verdict)
	}
	if err == nil {
		_, err = s.Stats(ctx) // this fails for another program's database
	}
	return err
}

// heedDamage checks a database again if it is marked as damaged, and returns an error if it still is. It removes the
// mark once the database is sound or gone.
func heedDamage(ctx context.Context, path string) error {
	if _, err := os.Stat(path + damagedSuffix); err != nil {
		return nil
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		if err := checkSound(ctx, path); err != nil {
			return err
		}
	}
	_ = os.Remove(path + damagedSuffix) // if it stays, the next opening checks again
	return nil
}

// salvage runs after one of the database's files was deleted or replaced. It checkpoints the WAL into the old
// database, through the file handles that are still open. That saves the writes in a deleted WAL. It also keeps those
// writes out of a new database at the same path.
func (s *Store) salvage(ctx context.Context) {
	f := s.files
	now := statFiles(f.path)
	f.mu.Lock()
	seen, damaged := f.seen, errors.Is(f.lost, errDamaged)
	f.mu.Unlock()
	replaced := !os.SameFile(seen.db, now.db)
	succeeded := now.wal != nil && now.wal.Size() > 0 && !os.SameFile(seen.wal, now.wal) // another process has written a new WAL
	if damaged || succeeded && !replaced {
		return
	}
	f.salvaging.Do(func() {
		_, _ = s.writer.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)") // there is nothing else to try
	})
	for _, pair := range [][2]os.FileInfo{{seen.wal, now.wal}, {seen.shm, now.shm}} {
		if replaced && os.SameFile(pair[0], pair[1]) {
			_ = os.Remove(filepath.Join(s.dir, pair[0].Name()))
		}
	}
}
