package store

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
)

const journalFormat = 1

// A journal is a supersession under way. Writing it is the moment the supersession
// happens: from then on readers see every link in it, and if the writer dies the
// next one finishes the job. It holds edits, not files, so finishing it keeps
// whatever was changed by hand in between.
type journal struct {
	Format int    `json:"format"`
	By     string `json:"by"`
	Tool   string `json:"tool"`
	Links  []link `json:"links"`
}

// A link sets supersedes or superseded_by in one proposal; an empty Value is null.
type link struct {
	Path  string `json:"path"`
	ID    string `json:"id"`
	Key   string `json:"key"`
	Value string `json:"value"`
}

func (w *writer) writeJournal(links []link) error {
	data, err := json.Marshal(journal{journalFormat, w.by, w.tool, links})
	if err != nil {
		return err
	}
	return w.create(JournalFile, data)
}

// readJournal returns nil if no supersession is under way.
func (s *Store) readJournal() (*journal, error) {
	file, err := s.read(JournalFile)
	if err != nil || !file.exists() {
		return nil, err
	}
	var j journal
	if json.Unmarshal(file.data, &j) != nil || j.Format != journalFormat || !j.confined() {
		return nil, fault.New(notebook.CodeParseError, "%s is damaged, or was left by a newer ethogram", JournalFile).
			With("path", JournalFile).WithRemedy("Delete it, then run `ethogram notebook doctor` to check the links between proposals.")
	}
	return &j, nil
}

// confined reports whether the journal, which anyone can edit, touches only links between proposals.
func (j *journal) confined() bool {
	for _, l := range j.Links {
		if !notebook.IsProposalPath(l.Path) || (l.Key != notebook.KeySupersedes && l.Key != notebook.KeySupersededBy) {
			return false
		}
	}
	return true
}

// finishJournal completes the supersession of a writer that died. The lock is held.
func (s *Store) finishJournal() error {
	j, err := s.readJournal()
	if j == nil {
		return err
	}
	w := &writer{Store: s, by: j.By, tool: j.Tool}
	for _, links := range byFile(j.Links) {
		c, err := s.linkChange(links)
		if fault.Is(err, notebook.CodeParseError) {
			continue // it has been deleted or broken by hand since; doctor names the loose end
		}
		if err == nil {
			err = w.commit(nil, c)
		}
		if err != nil {
			return stuck(err, links[0].Path)
		}
	}
	return s.remove(JournalFile) // durably, or a power cut could bring it back to undo a later write
}

// stuck explains a failure to put one of the journal's links in its file.
func stuck(err error, file string) error {
	if errors.Is(err, errChanged) {
		return err
	}
	return fault.From(err).WithRemedy("A supersession is recorded, and no proposal can be written until its link is in %s. "+
		"Make that file writable, or delete %s and run `ethogram notebook doctor`.", file, JournalFile)
}

// byFile splits links into those of each file, in the order that the files first occur.
func byFile(links []link) (files [][]link) {
	for _, l := range links {
		if i := slices.IndexFunc(files, func(same []link) bool { return same[0].Path == l.Path }); i >= 0 {
			files[i] = append(files[i], l)
		} else {
			files = append(files, []link{l})
		}
	}
	return files
}

// linkChange reads one file and returns the change that sets its links.
func (s *Store) linkChange(links []link) (change, error) {
	before, err := s.read(links[0].Path)
	if err != nil {
		return change{}, err
	}
	after := before.data
	for _, l := range links {
		if after, err = notebook.SetField(after, l.Key, l.Value); err != nil {
			return change{}, unreadable(l.Path, err)
		}
	}
	return change{before: before, after: after, subject: subject{notebook.ProposalsDir, links[0].ID}}, nil
}

// withLinks returns a proposal as it will be once the journal is finished.
func (s *Store) withLinks(j *journal, f index.File) index.File {
	if j == nil {
		return f
	}
	for _, links := range byFile(j.Links) {
		if links[0].Path != f.Path {
			continue
		}
		if c, err := s.linkChange(links); err == nil {
			linked := index.Describe(f.Path, c.after)
			linked.Modified = f.Modified
			return linked
		}
	}
	return f
}
