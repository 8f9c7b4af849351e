package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/textfile"
)

// Seed registers each default tree whose name is free, and returns their names.
func (p *Project) Seed(ctx context.Context) (seeded []string, err error) {
	err = p.Update(ctx, "init", func(tx *store.Tx) error {
		for _, d := range behavior.Defaults() {
			highest, err := tx.HighestVersion(ctx, d.Name)
			if err == nil && highest == 0 {
				_, _, err = tx.Register(store.Behavior{Name: d.Name, Description: store.Optional(d.Description), TreeJSON: d.JSON})
				seeded = append(seeded, d.Name)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return seeded, err
}

// IgnoreState adds the state folder to the root's .gitignore, if there is one, and reports whether it had to.
func IgnoreState(root *config.Root) (bool, error) {
	path, folder := filepath.Join(root.Dir, ".gitignore"), filepath.Base(root.StateDir())
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	text, encoding, err := textfile.Decode(data)
	if err != nil {
		return false, fault.New(fault.InvalidFile, "%s: %w", path, err).WithRemedy("Add %s/ to it by hand.", folder)
	}
	for line := range strings.Lines(text) {
		if strings.Trim(line, "/ \t\r\n") == folder {
			return false, nil
		}
	}
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += newline
	}
	return true, atomicfile.Update(path, data, encoding.Encode(text+folder+"/"+newline))
}

// hideFromGit makes the state folder ignore itself, since recordings hold what pages and tools
// returned and `init` may never be run. A failure is no reason to refuse the work.
func hideFromGit(stateDir string) {
	path := filepath.Join(stateDir, ".gitignore")
	if _, err := os.Lstat(path); err != nil {
		_ = os.WriteFile(path, []byte("*\n"), 0o600)
	}
}
