package store

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/notebook"
)

// starterFiles are for people: no tool reads them, and none replaces them.
var starterFiles = [][2]string{
	{notebook.GapsFile, `# Gaps

Questions that nothing here answers yet. Tools add and remove the entries below,
and leave any other text alone.
`},
	{"schema/SCHEMA.md", `# Schema

Describe here what your proposals and experiments should contain: the sections of a
body, any frontmatter keys of your own, and what each metric measures.
`},
	{"schema/POLICY.md", `# Policy

Describe here how a proposal moves along: who may test it, what counts as enough
evidence, and who decides to apply or reject it. The notebook records; it does not decide.
`},
	{"config.toml", ""},
}

// Bootstrapped lists what was missing and has been made.
type Bootstrapped struct {
	Dir          string   `json:"ebony_dir"`
	CreatedDirs  []string `json:"created_dirs"`
	CreatedFiles []string `json:"created_files"`
}

// Bootstrap makes the folder and whichever of its usual parts are missing.
func (s *Store) Bootstrap(ctx context.Context) (Bootstrapped, error) {
	if !s.readOnly {
		if err := atomicfile.MkdirAll(s.root, newDirMode); err != nil {
			return Bootstrapped{}, err
		}
	}
	dirs := []string{notebook.ProposalsDir}
	for _, system := range notebook.Systems {
		dirs = append(dirs, notebook.ProposalsDir+"/"+system)
	}
	dirs = append(dirs, notebook.ExperimentsDir, "schema")

	return writing(ctx, s, "bootstrap", func(*writer) (Bootstrapped, error) {
		result := Bootstrapped{s.root, []string{}, []string{}}
		for _, dir := range dirs {
			if !s.missing(dir) {
				continue
			}
			if err := s.makeDir(dir); err != nil {
				return result, err
			}
			result.CreatedDirs = append(result.CreatedDirs, dir)
		}
		for _, file := range starterFiles {
			if !s.missing(file[0]) {
				continue
			}
			if err := s.create(file[0], []byte(file[1])); err != nil {
				return result, err
			}
			result.CreatedFiles = append(result.CreatedFiles, file[0])
		}
		return result, nil
	})
}

func (s *Store) missing(file string) bool {
	_, err := os.Lstat(s.full(file))
	return errors.Is(err, fs.ErrNotExist)
}
