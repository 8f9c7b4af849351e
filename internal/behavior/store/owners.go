package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// An execution belongs to the process that holds the lock file it names. The
// system drops the lock however the process dies, and no reused process id can
// fake it.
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

// ownerAlive errs towards alive, since a dead owner's executions are ended for it.
func (r Reader) ownerAlive(owner string) bool {
	if owner == "" {
		return false
	}
	lock := flock.New(r.ownerPath(owner), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	_ = lock.Close()
	return !free && !errors.Is(err, fs.ErrNotExist)
}
