// Package atomicfile writes files so that a crash leaves the old content or the new, never a
// mixture, and so that a write which has returned survives a power cut.
package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// tempPattern matches the names of staged files, which only a crash leaves behind.
const tempPattern = ".ethogram-*.tmp"

// Write replaces or creates the file at path. An existing file keeps its mode, and a
// symlink keeps pointing at it; a new file gets perm.
func Write(path string, data []byte, perm fs.FileMode) error {
	return WriteFunc(path, perm, writes(data))
}

func writes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// WriteFunc is like [Write] for content too large to hold. If write fails, the file is left as it was.
func WriteFunc(path string, perm fs.FileMode, write func(io.Writer) error) error {
	return writeWith(path, perm, write, (*Staged).Replace)
}

// Update is [Write] for a file that was read as was. See [Staged.ReplaceIf].
func Update(path string, was, data []byte) error {
	return writeWith(path, 0o600, writes(data), func(s *Staged, path string) error { return s.ReplaceIf(path, was) })
}

func writeWith(path string, perm fs.FileMode, write func(io.Writer) error, place func(*Staged, string) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		perm = info.Mode().Perm()
	}
	staged, err := stage(filepath.Dir(path), perm, write)
	if err != nil {
		return err
	}
	defer staged.Discard()
	return place(staged, path)
}

// A Staged file is complete and on disk, but not in its place yet.
type Staged struct{ path string }

// Stage writes data, with exactly the mode perm, under a temporary name in dir.
// dir must be on the same file system as the final place.
func Stage(dir string, data []byte, perm fs.FileMode) (*Staged, error) {
	return stage(dir, perm, writes(data))
}

func stage(dir string, perm fs.FileMode, write func(io.Writer) error) (*Staged, error) {
	f, err := os.CreateTemp(dir, tempPattern)
	if err != nil {
		return nil, err
	}
	_ = f.Chmod(perm) // some file systems have no modes
	if err = write(f); err == nil {
		err = f.Sync()
	}
	staged := &Staged{f.Name()}
	if err = errors.Join(err, f.Close()); err != nil {
		staged.Discard()
		return nil, err
	}
	return staged, nil
}

// Replace puts the file at path, over whatever is there.
func (s *Staged) Replace(path string) error {
	if err := rename(s.path, path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// Create puts the file at path, unless something is there: that error is [fs.ErrExist].
func (s *Staged) Create(path string) error {
	if os.Link(s.path, path) != nil {
		return Move(s.path, path) // which needs no links, and reports any other cause
	}
	s.Discard()
	return SyncDir(filepath.Dir(path))
}

// Move renames a file durably, unless something is at to: that error is [fs.ErrExist].
func Move(from, to string) error {
	if renameNew(from, to) != nil {
		// Where the system cannot refuse for us, looking first is the best there is.
		if _, err := os.Lstat(to); err == nil {
			return &fs.PathError{Op: "create", Path: to, Err: fs.ErrExist}
		}
		if err := rename(from, to); err != nil {
			return err
		}
	}
	return errors.Join(SyncDir(filepath.Dir(to)), SyncDir(filepath.Dir(from)))
}

// Discard removes the staged file if it was not put in place. It is safe to defer.
func (s *Staged) Discard() { _ = os.Remove(s.path) }

// SyncDir makes a folder's entries durable.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // folders cannot be synced there; rename writes through instead
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Sync(); !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}

// MkdirAll is [os.MkdirAll] with each new folder made durable.
func MkdirAll(dir string, perm fs.FileMode) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(dir)
	if parent != dir {
		if err := MkdirAll(parent, perm); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, perm); err != nil {
		return err
	}
	return SyncDir(parent)
}
