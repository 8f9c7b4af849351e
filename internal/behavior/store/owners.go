package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ownersDir holds one lock file for each process that runs executions. An execution's State.Owner names its process's
// file. The system releases the lock however the process dies. A process id would not do, because ids are reused.
const ownersDir = "owners"

// Claim returns the name under which this store owns executions, until Close.
func (s *Store) Claim() (string, error) {
	s.ownerMu.Lock()
	defer s.ownerMu.Unlock()
	if !s.Exists() {
		return "", s.Absent()
	}
	if s.owner == nil {
		if err := os.MkdirAll(filepath.Join(s.dir, ownersDir), 0o700); err != nil {
			return "", storageError(err)
		}
		lock := flock.New(s.ownerPath(NewID()))
		if err := lock.Lock(); err != nil {
			return "", storageError(err)
		}
		s.owner = lock
	}
	return filepath.Base(s.owner.Path()), nil
}

func (s *Store) disown() error {
	s.ownerMu.Lock()
	defer s.ownerMu.Unlock()
	if s.owner == nil {
		return nil
	}
	err := s.owner.Close()
	_ = os.Remove(s.owner.Path()) // an unlocked file already reads as a dead owner
	s.owner = nil
	return err
}

func (r Reader) ownerPath(owner string) string {
	return filepath.Join(r.dir, ownersDir, filepath.Base(owner))
}

// ownerAlive reports whether the owner's lock is held. If that cannot be determined it returns true, because a wrong
// false would mark live executions as interrupted.
func (r Reader) ownerAlive(owner string) bool {
	if owner == "" {
		return false
	}
	lock := flock.New(r.ownerPath(owner), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	_ = lock.Close()
	return !free && !errors.Is(err, fs.ErrNotExist)
}
