package store

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/textfile"
)

// Links in a body name files, where tools name ids. These reads go by path.

func noFile(file string) error {
	return fault.New(notebook.CodeNotFound, "the notebook has no Markdown file %.300q", file).WithRemedy("It may have been moved or deleted.")
}

// ExperimentAt returns the run in a file, and whether a proposal has its id.
func (s *Store) ExperimentAt(ctx context.Context, file string) (e Experiment, proposed bool, err error) {
	err = s.view(ctx, func(v *index.View) error {
		f, err := v.Get(ctx, file)
		if err != nil {
			return err
		}
		if f == nil || notebook.Top(file) != notebook.ExperimentsDir {
			return noFile(file)
		}
		if e, err = s.experiment(ctx, v, *f); err != nil {
			return err
		}
		m, err := s.match(ctx, v, f.ID)
		proposed = len(m.candidates()) > 0
		return err
	})
	return e, proposed, err
}

// ProposalNamed returns the id of the proposal whose id is name or, failing that, whose file is NAME.md. It is "" if there is none.
func (s *Store) ProposalNamed(ctx context.Context, name string) (string, error) {
	m, err := viewing(ctx, s, func(v *index.View) (matches, error) { return s.match(ctx, v, name) })
	if len(m.candidates()) > 0 {
		return name, err
	}
	for _, f := range m.others {
		if f.ID != "" && notebook.Stem(f.Path) == name {
			return f.ID, err
		}
	}
	return "", err
}

// ReadMarkdown returns the text of any Markdown file in the folder. It reads no hidden file, and follows no link out of the folder.
func (s *Store) ReadMarkdown(file string) (string, error) {
	if !fs.ValidPath(file) || !strings.HasSuffix(file, notebook.Suffix) || strings.Contains("/"+file, "/.") || strings.Contains(file, `\`) {
		return "", noFile(file)
	}
	root, err := os.OpenRoot(s.root)
	if err != nil {
		return "", cmp.Or(s.Require(), noFile(file))
	}
	defer root.Close()
	if info, err := root.Stat(file); err != nil || !info.Mode().IsRegular() {
		return "", noFile(file)
	}
	text, err := textfile.Read(s.full(file), notebook.MaxFileBytes)
	if err != nil {
		return "", unreadable(file, fault.WithoutPath(err))
	}
	return text, nil
}
