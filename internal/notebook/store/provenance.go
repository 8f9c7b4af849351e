package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/notebook"
)

const gitTimeout = 20 * time.Second

// A checkout is the state of a Git work tree. It is empty outside one.
type checkout struct {
	top, commit string
	dirty       *bool
}

// NoteCheckout records the commit of the Git work tree that holds dir, and whether any file differs from it.
// The notebook's own files and the outputs of the run do not count. Without Git, or outside a work tree, it records nothing.
func (f *Filing) NoteCheckout(ctx context.Context, dir string, outputs []string) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	git := func(args ...string) (string, error) {
		cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-c", "core.fsmonitor=false"}, args...)...)
		cmd.Dir, cmd.WaitDelay = dir, time.Second
		out, err := cmd.Output()
		return string(out), err
	}
	head, err := git("rev-parse", "HEAD", "--show-toplevel")
	if err != nil {
		return
	}
	commit, top, _ := strings.Cut(strings.TrimSpace(head), "\n")
	f.checkout = checkout{top: resolveLinks(filepath.FromSlash(top)), commit: commit}
	status, err := git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
	if err != nil {
		return
	}
	var ignored []string
	for _, name := range append([]string{ownDir, notebook.GapsFile, AttributesFile}, notebook.RecordDirs...) {
		ignored = append(ignored, f.store.full(name))
	}
	for _, file := range starterFiles {
		ignored = append(ignored, f.store.full(file[0]))
	}
	for _, output := range outputs {
		ignored = append(ignored, absolute(output))
	}
	f.checkout.dirty = new(slices.ContainsFunc(strings.Split(status, "\x00"), func(entry string) bool {
		if len(entry) <= len("XY ") {
			return false
		}
		changed := filepath.Join(f.checkout.top, filepath.FromSlash(entry[len("XY "):]))
		return !slices.ContainsFunc(ignored, func(place string) bool { _, inside := below(place, changed); return inside })
	}))
}

func absolute(file string) string {
	full, _ := filepath.Abs(file) // it fails only if the working directory has gone, and then nothing can run
	return resolveLinks(full)
}

// below returns a path relative to dir, if it is dir or inside it.
func below(dir, file string) (string, bool) {
	relative, err := filepath.Rel(dir, file)
	return relative, err == nil && filepath.IsLocal(relative)
}

type artifact struct {
	Path   string `json:"path"` // from the top of the work tree if it is inside, else absolute
	SHA256 string `json:"sha256,omitempty"`
}

func (f *Filing) artifacts(files []string) (list []artifact) {
	for _, file := range files {
		if _, known := f.hashed[file]; !known {
			a := artifact{absolute(file), hashFile(file, f.began)}
			if relative, inside := below(f.checkout.top, a.Path); inside {
				a.Path = filepath.ToSlash(relative)
			}
			f.hashed[file] = a
		}
		list = append(list, f.hashed[file])
	}
	return list
}

// hashFile returns the hash of a file that the run wrote. It returns "" if the file cannot be read back,
// as with /dev/stdout, or if the file is older than the run.
func hashFile(name string, began time.Time) string {
	const coarsestClock = 2 * time.Second
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.ModTime().Before(began.Add(-coarsestClock)) {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}
