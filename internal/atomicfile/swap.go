package atomicfile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrChanged reports that another program, such as an editor, got to a file first.
var ErrChanged = errors.New("another program changed the file during the write")

// swapPattern matches the name of a staged file while it trades places with its target.
// The name lists the hashes of the two contents that may be thrown away, so that after
// a crash any third one is known to be somebody's work.
const swapPattern = tempPattern + ".*.swap"

// hashBytes keeps that name within the 143 bytes that eCryptfs allows.
const hashBytes = 16

// swap is a variable so that tests can save a file at the worst moment.
var swap = exchange

// ReplaceIf puts the file at path if that still holds was, and otherwise leaves path as
// it is and returns [ErrChanged]. Where the system cannot exchange two files, a save in
// the instant after the comparison is replaced.
func (s *Staged) ReplaceIf(path string, was []byte) error {
	old := hash(was)
	if now, err := hashFile(path); errors.Is(err, fs.ErrNotExist) || err == nil && now != old {
		return ErrChanged
	} else if err != nil {
		return err
	}
	ours, err := hashFile(s.path)
	if err != nil {
		return err
	}
	aside := &Staged{s.path + "." + old + "." + ours + ".swap"}
	if err := rename(s.path, aside.path); err != nil {
		return err
	}
	// Some FUSE file systems take an exchange for a plain rename. In the other order, that would destroy the new file.
	if err := swap(aside.path, path); err != nil {
		defer aside.Discard()
		if errors.Is(err, fs.ErrNotExist) {
			return ErrChanged
		}
		return aside.Replace(path)
	}
	defer announce(path)
	// Nothing is aside after a plain rename.
	_, gone := os.Lstat(aside.path)
	if displaced, _ := hashFile(aside.path); displaced == old || errors.Is(gone, fs.ErrNotExist) {
		defer aside.Discard()
		return SyncDir(filepath.Dir(path))
	}
	err = errors.Join(swap(aside.path, path), SyncDir(filepath.Dir(path)))
	if spare(aside.path) {
		aside.Discard()
	}
	return errors.Join(ErrChanged, err)
}

// announce tells watchers that a file is there: the last they hear of an exchange is that it has left.
func announce(path string) {
	if f, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		_ = f.Close() // nothing was written
	}
}

// Tidy removes what killed writers staged in dir, which nobody may be writing to now.
// It leaves the files that [Displaced] lists.
func Tidy(dir string) {
	for _, file := range matching(dir, tempPattern+"*") {
		if !strings.HasSuffix(file, ".swap") || spare(file) {
			_ = os.Remove(file) // it harms nothing, and the next writer tries again
		}
	}
}

// Displaced lists the files in dir that hold another program's save: [Staged.ReplaceIf]
// took it out of its place, and was killed or overtaken by a further save before it was back.
func Displaced(dir string) (files []string) {
	for _, file := range matching(dir, swapPattern) {
		if !spare(file) {
			files = append(files, file)
		}
	}
	return files
}

// matching is [filepath.Glob] for a dir whose own name may look like a pattern.
func matching(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern) // the pattern is valid
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

// spare reports whether a swap file is gone, or holds one of the contents in its name.
func spare(file string) bool {
	sum, err := hashFile(file)
	return errors.Is(err, fs.ErrNotExist) || err == nil && strings.Contains(filepath.Base(file), sum)
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:hashBytes])
}

func hashFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return hex.EncodeToString(sum.Sum(nil)[:hashBytes]), err
}
