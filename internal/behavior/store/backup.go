package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/fault"
)

// Backup writes the database as it is at one moment to a new file. Other processes may be writing to it meanwhile.
func (r Reader) Backup(ctx context.Context, to string) error {
	if !r.Exists() {
		return r.Absent()
	}
	if _, err := os.Lstat(to); err == nil {
		return fault.New(fault.InvalidFile, "%s exists", to).WithRemedy("Give the backup a new name, so that no earlier one is lost.")
	}
	err := staging(filepath.Dir(to), func(staged string) error {
		if err := os.WriteFile(staged, nil, 0o600); err != nil {
			return err
		}
		if _, err := list(ctx, r, column[string], `VACUUM INTO ?`, staged); err != nil {
			return err
		}
		file, err := os.OpenFile(staged, os.O_RDWR, 0)
		if err == nil {
			err = errors.Join(file.Sync(), file.Close())
		}
		if err != nil {
			return err
		}
		return atomicfile.Move(staged, to)
	})
	if err != nil {
		return fmt.Errorf("%s was not written: %w", to, err)
	}
	return nil
}

// staging makes a temporary folder inside dir, and calls work with the absolute path for a database there. It then
// removes the folder.
func staging(dir string, work func(path string) error) error {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = atomicfile.MkdirAll(dir, 0o700)
	}
	if err == nil {
		dir, err = os.MkdirTemp(dir, ".staging-")
	}
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return work(filepath.Join(dir, "behavior.db"))
}

// RestoreBackup puts a copy of a backup at path. It moves the old database aside and returns where that is kept, or
// "" if there was none. A process that has the old database open notices the change before it acknowledges another
// write.
func RestoreBackup(ctx context.Context, backup, path, slug string) (kept string, err error) {
	if os.SameFile(statFiles(backup).db, statFiles(path).db) {
		return "", badBackup(backup, errors.New("it is the project's own database"))
	}
	err = staging(filepath.Dir(path), func(staged string) error {
		if err := prepareBackup(ctx, backup, staged, slug); err != nil {
			return badBackup(backup, err)
		}
		if err := checkIdle(ctx, path); err != nil {
			return err
		}
		if kept, err = moveAside(path); err != nil {
			return fault.New(CodeDatabase, "the present database cannot be moved aside: %w", err).
				WithRemedy("End the processes that use it, and try again.")
		}
		return atomicfile.Move(staged, path)
	})
	return kept, err
}

func badBackup(path string, err error) error {
	return fault.New(fault.InvalidFile, "%s cannot be restored, and nothing was changed: %s", path, fault.From(err).Message).
		WithRemedy("Give a file that `ethogram behavior backup` wrote.")
}

// prepareBackup copies a backup to staged, then checks and migrates the copy. No execution or run of trials in the
// copy is left running.
func prepareBackup(ctx context.Context, backup, staged, slug string) error {
	if err := copyFile(backup, staged); err != nil {
		return err
	}
	if err := copyFile(backup+walSuffix, staged+walSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := examineWhole(ctx, staged); err != nil {
		return err
	}
	s, err := Open(ctx, staged, slug, Options{})
	if err != nil {
		return err
	}
	return errors.Join(s.Reap(ctx), s.Update(ctx, func(t *Tx) error {
		return errors.Join(t.exec(`UPDATE trials SET owner = ''`), t.Log(NewEvent("database", "restore", slug, "from", filepath.Base(backup))))
	}), s.Close())
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return atomicfile.WriteFunc(to, 0o600, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}

// checkIdle returns an error if the database has live executions. A missing or damaged database passes, so that it
// can be replaced.
func checkIdle(ctx context.Context, path string) error {
	if statFiles(path).db == nil || statFiles(path+damagedSuffix).db != nil {
		return nil
	}
	var live []Execution
	if s, err := Examine(ctx, path, ""); err == nil {
		live, _ = s.LiveExecutions(ctx)
		_ = s.Close()
	}
	if len(live) > 0 {
		return fault.New(behavior.CodeValidation, "the execution %s is %s, so nothing was changed", live[0].ID, live[0].Status).
			WithRemedy("Wait for it, or end every execution with `ethogram behavior stop`.")
	}
	return nil
}

// moveAside moves a database and its WAL to a new folder beside them, and returns the database's new path.
func moveAside(path string) (kept string, err error) {
	if infos := statFiles(path); infos.db != nil || infos.wal != nil {
		dir, err := os.MkdirTemp(filepath.Dir(path), "replaced-"+time.Now().UTC().Format("20060102-150405-"))
		if err != nil {
			return "", err
		}
		kept = filepath.Join(dir, filepath.Base(path))
		for _, suffix := range []string{"", walSuffix, shmSuffix} {
			if err := atomicfile.Move(path+suffix, kept+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return "", err
			}
		}
	}
	_ = os.Remove(path + damagedSuffix) // if this fails, the next Open checks the new database and tries again
	return kept, nil
}
