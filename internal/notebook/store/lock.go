package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
)

// Our own files live apart from the records, where the original never looks.
const (
	ownDir = ".ethogram"
	// workDir holds what matters only on this machine and only during a write.
	workDir    = ownDir + "/work"
	lockFile   = workDir + "/lock"
	ignoreFile = workDir + "/.gitignore"

	// JournalFile exists while a supersession is under way.
	JournalFile = workDir + "/links.json"

	// lockWait leaves time to answer before a host gives up on the call.
	lockWait = 45 * time.Second
)

var errLockWait = errors.New("waited too long for the lock")

// lock takes this process's turn and then the folder's lock, which the system
// releases if the process dies.
func (s *Store) lock(ctx context.Context, tool string) (unlock func(), err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lockWait, errLockWait)
	defer cancel()
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, waitError(ctx)
	}
	s.holder.Store(&tool)

	// The wait is the kernel's, which wakes a waiter at once where polling would let
	// a busy writer starve it. It cannot be interrupted, so a caller that gives up
	// leaves the goroutine to release what it gets.
	var file *flock.Flock
	release := func() {
		if file != nil {
			_ = file.Unlock() // closing the file releases the lock in any case
		}
		s.holder.Store(nil)
		<-s.turn
	}
	locked := make(chan error)
	go func() {
		var err error
		file, err = s.lockFolder()
		select {
		case locked <- err:
		case <-ctx.Done():
			release()
		}
	}()
	select {
	case err := <-locked:
		if err != nil {
			release()
			return nil, err
		}
		return release, nil
	case <-ctx.Done():
		return nil, waitError(ctx)
	}
}

func waitError(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), errLockWait) {
		return fault.New(notebook.CodeBusy, "another writer has held the notebook for %s; nothing was written", lockWait).
			WithRemedy("Try again. If it lasts, look for a stopped ethogram process.")
	}
	return ctx.Err()
}

func (s *Store) lockFolder() (*flock.Flock, error) {
	for {
		if err := s.makeDir(workDir); err != nil {
			return nil, err
		}
		if info, err := os.Lstat(s.full(lockFile)); err == nil && !info.Mode().IsRegular() {
			return nil, unsafePath(lockFile, "is not a plain file")
		}
		file := flock.New(s.full(lockFile), flock.SetPermissions(newFileMode))
		if err := file.Lock(); err != nil {
			return nil, err
		}
		// If the file was deleted or replaced during the wait, this lock excludes nobody.
		held, err := file.Stat()
		if err == nil {
			var current fs.FileInfo
			if current, err = os.Stat(s.full(lockFile)); err == nil && os.SameFile(held, current) {
				return file, nil
			}
		}
		_ = file.Unlock()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}

// tidy removes the files that a killed writer had staged. The lock is held.
func (s *Store) tidy() error {
	atomicfile.Tidy(s.full(workDir))
	return s.adviseGit()
}
