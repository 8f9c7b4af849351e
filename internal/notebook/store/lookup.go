package store

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
)

// matches are the proposal files that have something to do with one id.
type matches struct {
	id      string
	holders []index.File // their frontmatter has the id
	unnamed []index.File // they are named for the id, but are broken or give none
	others  []index.File // they are named for the id but give another, or match in another letter case
}

func (s *Store) match(ctx context.Context, v *index.View, id string) (matches, error) {
	m := matches{id: id}
	name := notebook.FileName(id)
	files, err := v.Called(ctx, notebook.ProposalsDir, id, strings.TrimSuffix(name, notebook.Suffix))
	if err != nil {
		return m, err
	}
	// A damaged journal stops the writers of proposals, who report it; reading goes on without it.
	pending, _ := s.readJournal()
	for _, f := range files {
		f = s.withLinks(pending, f)
		_, textual := f.Value("id").(string)
		switch {
		case f.ID == id:
			m.holders = append(m.holders, f)
		case path.Base(f.Path) == name && !textual:
			m.unnamed = append(m.unnamed, f)
		default:
			m.others = append(m.others, f)
		}
	}
	return m, nil
}

func (m matches) candidates() []index.File {
	if len(m.holders) > 0 {
		return m.holders
	}
	return m.unnamed
}

// chosen returns the file that stands for the id, or nil if none or several do.
// Among copies, such as a sync conflict, that is the only one named for the id.
func (m matches) chosen() *index.File {
	files := m.candidates()
	named := slices.DeleteFunc(slices.Clone(files), func(f index.File) bool { return path.Base(f.Path) != notebook.FileName(m.id) })
	switch {
	case len(named) == 1:
		return &named[0]
	case len(named) == 0 && len(m.unnamed) == 1 && m.unnamed[0].Broken != nil:
		return &m.unnamed[0] // serving a copy of a broken file would hide the newer text
	case len(files) == 1:
		return &files[0]
	}
	return nil
}

// readable returns the chosen file, or the error that says why there is none to use.
func (m matches) readable() (*index.File, error) {
	f := m.chosen()
	switch {
	case len(m.candidates()) == 0:
		failure := notFound(m.id)
		if len(m.others) > 0 && m.others[0].ID != "" {
			return nil, failure.WithRemedy("%s has the id %q.", m.others[0].Path, m.others[0].ID)
		}
		return nil, failure
	case f == nil:
		return nil, fault.New(notebook.CodeAmbiguousID, "more than one file has the id %q", m.id).
			With("id", m.id).With("matches", paths(m.candidates(), "")).WithRemedy("Delete the copies, or give each its own id.")
	case f.Broken != nil:
		return nil, unreadable(f.Path, f.Broken)
	}
	return f, nil
}

func notFound(id string) *fault.Error {
	return fault.New(notebook.CodeNotFound, "no proposal has the id %.300q", id).With("id", id).
		WithRemedy("list_proposals, or `ethogram notebook list`, shows the ids.")
}

// paths lists the files' paths, leaving one out.
func paths(files []index.File, except string) []string {
	list := []string{}
	for _, f := range files {
		if f.Path != except {
			list = append(list, f.Path)
		}
	}
	return list
}

// find returns the proposal with this id, and the paths of any copies of it.
func (s *Store) find(ctx context.Context, v *index.View, id string) (f *index.File, copies []string, err error) {
	m, err := s.match(ctx, v, id)
	if err == nil {
		f, err = m.readable()
	}
	if err != nil {
		return nil, nil, err
	}
	return f, paths(m.holders, f.Path), nil
}

// peek is find for callers to whom a missing, ambiguous or broken proposal is simply nil.
func (s *Store) peek(ctx context.Context, v *index.View, id string) (*index.File, error) {
	if id == "" {
		return nil, nil
	}
	m, err := s.match(ctx, v, id)
	if f := m.chosen(); err == nil && f != nil && f.Broken == nil {
		return f, nil
	}
	return nil, err
}

// caseConflict refuses a name that macOS and Windows would merge with one in use.
func caseConflict(id, existing string) error {
	return fault.New(notebook.CodeIDConflict, "%q differs only in letter case from %s, and macOS and Windows would merge them", id, existing).
		With("id", id).With("existing_paths", []string{existing}).WithRemedy("Use the same spelling, or another id.")
}

// checkSpelling refuses a new directory top/name if it is in use in another letter case.
func checkSpelling(ctx context.Context, v *index.View, top, name string) error {
	spelling, err := v.Spelling(ctx, top, name)
	if lower := strings.ToLower(name); spelling == "" && top == notebook.ProposalsDir && slices.Contains(notebook.Systems, lower) {
		spelling = lower
	}
	if err == nil && spelling != "" && spelling != name {
		return caseConflict(name, top+"/"+spelling)
	}
	return err
}

func checkRevision(id, expected string, f *index.File) error {
	var actual any
	if f != nil {
		actual = f.Revision
	}
	if expected == "" || expected == actual {
		return nil
	}
	return fault.New(notebook.CodeRevisionConflict, "%s has changed since revision %.80s", id, expected).
		With("id", id).With("expected_revision", expected).With("revision", actual).
		WithRemedy("Read it again and make your change to what is there now.")
}
