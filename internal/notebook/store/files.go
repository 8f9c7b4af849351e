package store

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
)

// New files and directories get these modes, less the umask.
const (
	newFileMode = 0o666
	newDirMode  = 0o777
)

// A snapshot is a file as a writer found it.
type snapshot struct {
	path string
	data []byte
	info fs.FileInfo // nil if there was no file
}

func (f snapshot) exists() bool { return f.info != nil }

// read returns a file's present state. A missing file is no error.
func (s *Store) read(file string) (snapshot, error) {
	info, err := os.Stat(s.full(file))
	if errors.Is(err, fs.ErrNotExist) {
		return snapshot{path: file}, nil
	}
	if err != nil {
		return snapshot{}, err
	}
	if !info.Mode().IsRegular() {
		return snapshot{}, unsafePath(file, "is not a plain file")
	}
	data, err := index.ReadFile(s.full(file), file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return snapshot{path: file}, nil
	case index.TooLarge(err):
		return snapshot{}, unreadable(file, fault.WithoutPath(err))
	}
	return snapshot{file, data, info}, err
}

// errChanged means that someone who takes no lock, such as an editor, changed a
// file after it was read. The write starts again from what is there now.
var errChanged = atomicfile.ErrChanged

// reread returns a file that must still be at the revision.
func (s *Store) reread(file, revision string) (snapshot, error) {
	current, err := s.read(file)
	if err == nil && (!current.exists() || notebook.Revision(current.data) != revision) {
		err = errChanged
	}
	return current, err
}

func unsafePath(file, why string) error {
	return fault.New(notebook.CodeUnsafePath, "cannot write there: %s %s", file, why).With("path", file).
		WithRemedy("Put a real file or directory in its place.")
}

// follow returns where a symbolic link leads, provided that is inside the notebook.
func (s *Store) follow(file string) (string, error) {
	target, err := filepath.EvalSymlinks(s.full(file))
	if err != nil {
		return "", unsafePath(file, "is a link that leads nowhere")
	}
	if inside, err := filepath.Rel(resolveLinks(s.root), target); err != nil || !filepath.IsLocal(inside) {
		return "", unsafePath(file, "is a link that leads out of the notebook")
	}
	return target, nil
}

func (s *Store) isLink(file string) bool {
	info, err := os.Lstat(s.full(file))
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// makeDir makes a directory and its parents, durably. It refuses to pass through
// a link that reads would not follow.
func (s *Store) makeDir(dir string) error {
	if dir == "." {
		return nil
	}
	parent := path.Dir(dir)
	if err := s.makeDir(parent); err != nil {
		return err
	}
	info, err := os.Lstat(s.full(dir))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := os.Mkdir(s.full(dir), newDirMode); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		return atomicfile.SyncDir(s.full(parent))
	case err != nil || info.IsDir():
		return err
	case info.Mode()&fs.ModeSymlink == 0:
		return unsafePath(dir, "is not a directory")
	case parent != ".":
		return unsafePath(dir, "is a link to a directory, and what is behind one is never read")
	}
	_, err = s.follow(dir)
	return err
}

// destination makes the directories for a file and returns the absolute path to
// rename onto. For a link that is its target, so that the link stays a link.
func (s *Store) destination(file string) (string, error) {
	if err := s.makeDir(path.Dir(file)); err != nil {
		return "", err
	}
	if s.isLink(file) {
		return s.follow(file)
	}
	return s.full(file), nil
}

// A stagedFile is complete and synced, but not yet in its place. Staging is the
// only step that needs space, so a full disk fails a write before anything changes.
type stagedFile struct {
	*atomicfile.Staged
	destination string
}

// stage prepares data for file, with the mode of the file it replaces, if there is one.
func (s *Store) stage(file string, data []byte, replaces fs.FileInfo) (stagedFile, error) {
	destination, err := s.destination(file)
	if err == nil {
		err = s.reached("stage " + file)
	}
	if err != nil {
		return stagedFile{}, err
	}
	// A new file takes after the work directory, whose mode shows the umask.
	mask := fs.ModePerm
	if replaces == nil {
		if replaces, err = os.Stat(s.full(workDir)); err != nil {
			return stagedFile{}, err
		}
		mask = newFileMode
	}
	staged, err := atomicfile.Stage(s.full(workDir), data, replaces.Mode()&mask)
	return stagedFile{staged, destination}, err
}

// create writes a file that must not exist yet.
func (s *Store) create(file string, data []byte) error {
	staged, err := s.stage(file, data, nil)
	if err != nil {
		return err
	}
	defer staged.Discard()
	return staged.Create(staged.destination)
}

// remove deletes a file durably.
func (s *Store) remove(file string) error {
	if err := s.makeDir(path.Dir(file)); err != nil {
		return err // the way there leads through a link
	}
	if err := os.Remove(s.full(file)); err != nil {
		return err
	}
	return atomicfile.SyncDir(s.full(path.Dir(file)))
}
