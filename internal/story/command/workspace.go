package command

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/textfile"
)

// Limits on a workspace, which is copied for every run.
const (
	maxWorkspaceBytes = 1 << 30
	maxWorkspaceFiles = 200_000
)

// copyWorkspace copies the project's folder dir to the new folder target.
func copyWorkspace(ctx context.Context, root, dir, target string) error {
	source, err := filepath.EvalSymlinks(filepath.Join(root, filepath.FromSlash(dir)))
	if err != nil {
		return fault.New(story.CodeAgentFailed, `the workspace "%s" does not exist`, dir).
			WithRemedy("Give a folder relative to the project's root.")
	}
	if !within(root, source) {
		return fault.New(story.CodeProjectPathEscape, "the workspace %q is a link that leaves the project", dir)
	}
	if err = checkWorkspace(ctx, source); err == nil {
		err = os.CopyFS(target, os.DirFS(source))
	}
	if err != nil {
		return fault.New(story.CodeAgentFailed, `cannot copy the workspace "%s": %w`, dir, err).
			WithRemedy("Keep in it only the files that the agent needs; it is copied for every run.")
	}
	return nil
}

// within reports whether path, which has no links in it, is dir or is below it.
func within(dir, path string) bool {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// checkWorkspace refuses a folder that is too large, or that holds a link to a place outside it. Through such a
// link, the agent could edit real files from inside the copy.
func checkWorkspace(ctx context.Context, dir string) error {
	var files, size int64
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if files, size = files+1, size+info.Size(); files > maxWorkspaceFiles || size > maxWorkspaceBytes {
			return fmt.Errorf("it holds more than %d files or %s", maxWorkspaceFiles, textfile.Size(maxWorkspaceBytes))
		}
		if entry.Type() == fs.ModeSymlink {
			target, err := os.Readlink(filepath.Join(dir, name))
			if err != nil || filepath.IsAbs(target) || !filepath.IsLocal(filepath.Join(filepath.Dir(name), target)) {
				return fmt.Errorf("%s is a link that is absolute or leaves the workspace", name)
			}
		}
		return ctx.Err()
	})
}

// removeAll removes a run's scratch folder, even if the agent made parts of it read-only.
func removeAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir) // a leftover in the temporary folder does not affect the run's result
}
