package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/textfile"
)

const (
	// HistoryDir holds every version, in a directory for each kind of record.
	HistoryDir = ownDir + "/history"
	// GapsKind is the kind of the entries of gaps.md. The other kinds are named for their directories.
	GapsKind = "gaps"

	maxVersionBytes = 2 * notebook.MaxFileBytes
)

// A subject is what a directory of the history is about: one proposal, gap or
// answer, or all the experiments of one proposal.
type subject struct {
	kind, id string
}

func (s subject) dir() string { return HistoryDir + "/" + s.kind + "/" + notebook.HistoryName(s.id) }

// versionNames lists a directory of the history, oldest first.
func (s *Store) versionNames(dir string) ([]string, error) {
	entries, err := os.ReadDir(s.full(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if _, ok := notebook.VersionNumber(entry.Name()); ok && entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

func (s *Store) readVersion(dir, name string) (notebook.Version, error) {
	data, err := textfile.ReadFile(s.full(dir+"/"+name), maxVersionBytes)
	if err != nil {
		return notebook.Version{}, fault.WithoutPath(err)
	}
	return notebook.ParseVersion(name, data)
}

// versions returns a directory's versions, oldest first and without their text,
// and the files in it that are damaged. keep, if not nil, sees each with its text.
func (s *Store) versions(dir string, keep func(notebook.Version)) (versions []notebook.Version, damaged []fault.Problem, err error) {
	names, err := s.versionNames(dir)
	for _, name := range names {
		v, err := s.readVersion(dir, name)
		if err != nil {
			damaged = append(damaged, fault.Problem{Source: dir + "/" + name, Cause: err.Error()})
			continue
		}
		if keep != nil {
			keep(v)
		}
		v.Text = nil
		versions = append(versions, v)
	}
	// Two machines that share a synced folder can each use the same number.
	slices.SortStableFunc(versions, func(a, b notebook.Version) int {
		return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(a.At, b.At))
	})
	return versions, damaged, err
}

// newestVersion returns the zero version if there is none, and only the number of a damaged one.
func (s *Store) newestVersion(of subject) (notebook.Version, error) {
	names, err := s.versionNames(of.dir())
	if len(names) == 0 {
		return notebook.Version{}, err
	}
	last := names[len(names)-1]
	newest, _ := s.readVersion(of.dir(), last)
	newest.Number, _ = notebook.VersionNumber(last)
	return newest, nil
}

// stageVersion numbers and stages the version that a change makes. If the file it
// replaces is not the newest in the history, that is stored first.
func (w *writer) stageVersion(c change, v notebook.Version) (stagedFile, error) {
	stage := func(v notebook.Version) (stagedFile, error) {
		name, data := v.Encode()
		return w.stage(c.subject.dir()+"/"+name, data, c.before.info) // as private as the file itself
	}
	if c.subject.kind == notebook.ExperimentsDir {
		v.Number = 1 // each is written once, so it needs no place in an order
		return stage(v)
	}
	newest, err := w.newestVersion(c.subject)
	if err != nil {
		return stagedFile{}, err
	}
	v.Number = newest.Number + 1
	if !c.before.exists() || c.entry != nil || notebook.IsRevision(c.before.data, newest.Revision) {
		return stage(v)
	}
	byHand, err := stage(notebook.Version{
		Number: v.Number, ID: v.ID, Path: c.before.path, At: notebook.At(c.before.info.ModTime()).String(),
		Tool: notebook.HandEdit, Text: c.before.data,
	})
	if err != nil {
		return stagedFile{}, err
	}
	defer byHand.Discard()
	if err := byHand.Replace(byHand.destination); err != nil {
		return stagedFile{}, err
	}
	v.Number++
	return stage(v)
}

// HistoryRequest names a proposal and, optionally, one of its revisions.
type HistoryRequest struct {
	ID       string `json:"id"`
	Revision string `json:"revision"`
}

// A VersionRow says who made a version, and when. By is nil if that is unknown.
type VersionRow struct {
	Revision string  `json:"revision"`
	At       string  `json:"at"`
	By       *string `json:"by"`
	Tool     string  `json:"tool"`
	Text     string  `json:"-"`
}

// History is the versions of a proposal, oldest first.
type History struct {
	ID       string       `json:"id"`
	Versions []VersionRow `json:"versions"`
	Damaged  []string     `json:"damaged,omitempty"`
	Revision string       `json:"revision,omitempty"`
	Text     *string      `json:"text,omitempty"`
}

// History returns who changed a proposal and when, even one whose file is gone.
func (s *Store) History(ctx context.Context, req HistoryRequest) (History, error) {
	h, err := s.history(ctx, req.ID, func(revision string) bool { return revision == req.Revision })
	if err != nil || req.Revision == "" {
		return h, err
	}
	i := slices.IndexFunc(h.Versions, func(v VersionRow) bool { return v.Revision == req.Revision })
	if i < 0 {
		return History{}, fault.New(notebook.CodeNotFound, "%s has no revision %.80q", req.ID, req.Revision).
			With("id", req.ID).With("revision", req.Revision).WithRemedy("Leave out revision to list them.")
	}
	h.Revision, h.Text = req.Revision, &h.Versions[i].Text
	return h, nil
}

// RecentHistory is History with the text of the newest n versions filled in.
func (s *Store) RecentHistory(ctx context.Context, id string, n int) (History, error) {
	h, err := s.History(ctx, HistoryRequest{ID: id})
	if err != nil {
		return h, err
	}
	recent := h.Versions[max(0, len(h.Versions)-n):]
	return s.history(ctx, id, func(revision string) bool {
		return slices.ContainsFunc(recent, func(v VersionRow) bool { return v.Revision == revision })
	})
}

func (s *Store) history(ctx context.Context, id string, wantText func(revision string) bool) (History, error) {
	if err := need("id", id); err != nil {
		return History{}, err
	}
	found, err := viewing(ctx, s, func(v *index.View) (matches, error) { return s.match(ctx, v, id) })
	if err != nil {
		return History{}, err
	}
	texts := map[string]string{}
	keep := func(v notebook.Version) {
		if wantText(v.Revision) {
			texts[v.Revision], _, _ = textfile.Decode(v.Text) // a damaged text is still worth having
		}
	}
	versions, damaged, err := s.versions(subject{notebook.ProposalsDir, id}.dir(), keep)
	if err != nil {
		return History{}, err
	}
	// Where letter case is ignored, the histories of two ids can share a directory.
	versions = slices.DeleteFunc(versions, func(v notebook.Version) bool { return v.ID != id })

	// A hand edit is stored only when it is about to be replaced; until then the file is its record.
	if file := found.chosen(); file != nil {
		current, err := s.read(file.Path)
		if last := len(versions) - 1; err == nil && current.exists() {
			v := notebook.Version{At: notebook.At(current.info.ModTime()).String(), Tool: notebook.HandEdit}
			if last >= 0 && notebook.IsRevision(current.data, versions[last].Revision) {
				v, versions = versions[last], versions[:last] // at most its line ends differ, which is no edit
			}
			v.Revision, v.Text = notebook.Revision(current.data), current.data
			keep(v)
			versions = append(versions, v)
		}
	}
	if len(versions)+len(damaged) == 0 {
		_, err := found.readable()
		return History{}, cmp.Or[error](err, notFound(id))
	}
	h := History{ID: id, Versions: []VersionRow{}}
	for _, v := range versions {
		row := VersionRow{Revision: v.Revision, At: v.At, Tool: v.Tool, Text: texts[v.Revision]}
		if v.By != "" {
			row.By = &v.By
		}
		h.Versions = append(h.Versions, row)
	}
	for _, problem := range damaged {
		h.Damaged = append(h.Damaged, problem.Source)
	}
	return h, nil
}
