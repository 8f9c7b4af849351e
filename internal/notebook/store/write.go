package store

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
)

// maxAttempts bounds how often a write starts again because its file was edited meanwhile.
const maxAttempts = 8

// A writer is a tool call that holds the lock.
type writer struct {
	*Store
	by, tool string
	// unfinished says why an earlier supersession still cannot be completed, if it cannot.
	unfinished error
}

// writing runs one tool's work under the lock. The work may run more than once.
func writing[T any](ctx context.Context, s *Store, tool string, work func(*writer) (T, error)) (result T, err error) {
	if s.readOnly {
		return result, fault.New(notebook.CodeForbidden, "%s writes, and the notebook is open read-only", tool)
	}
	if err := s.Require(); err != nil {
		return result, err
	}
	if !s.indexed.Load() {
		// The first view can be long, and other writers need not wait for it.
		if err := s.view(ctx, func(*index.View) error { return nil }); err != nil {
			return result, err
		}
	}
	unlock, err := s.lock(ctx, tool)
	if err != nil {
		return result, err
	}
	defer unlock()
	if err := s.tidy(); err != nil {
		return result, err
	}
	by, _ := ctx.Value(clientKey{}).(string)
	for range maxAttempts {
		if err = s.finishJournal(); !errors.Is(err, errChanged) {
			result, err = work(&writer{s, by, tool, err})
		}
		if !errors.Is(err, errChanged) {
			return result, err
		}
	}
	return result, fault.New(notebook.CodeBusy, "another program keeps changing the file").WithRemedy("Try again when it has finished.")
}

// writingProposals is writing for work that an unfinished supersession could undo.
// Gaps and experiments need not wait for one.
func writingProposals[T any](ctx context.Context, s *Store, tool string, work func(*writer) (T, error)) (T, error) {
	return writing(ctx, s, tool, func(w *writer) (result T, err error) {
		if w.unfinished != nil {
			return result, w.unfinished
		}
		return work(w)
	})
}

// A change gives one file new content.
type change struct {
	before  snapshot
	after   []byte
	moveTo  string // a new path for the file, or ""
	subject subject
	// entry, if set, is what the history keeps in place of the whole file.
	entry []byte
}

// A stagedChange has its new content and its version on disk, ready to be renamed.
type stagedChange struct {
	change
	file, version stagedFile
}

// commit makes the changes and records them. If links is not empty the changes
// are those links, and a crash that leaves only some of them made is put right.
func (w *writer) commit(links []link, changes ...change) error {
	var staged []stagedChange
	defer func() {
		for _, c := range staged {
			c.file.Discard()
			c.version.Discard()
		}
	}()
	for _, c := range changes {
		if w.alreadyMade(c) {
			continue
		}
		ready, err := w.stageChange(c)
		if err != nil {
			return err
		}
		staged = append(staged, ready)
	}
	journalled := len(links) > 0 && len(staged) > 1
	if journalled {
		if err := w.writeJournal(links); err != nil {
			return err
		}
	}
	for _, c := range staged {
		if err := w.apply(c); err != nil && journalled {
			return stuck(err, c.before.path)
		} else if err != nil {
			return err
		}
	}
	if journalled {
		return w.remove(JournalFile)
	}
	return nil
}

// alreadyMade reports whether both the file and the history hold the change, as when a call is repeated.
func (w *writer) alreadyMade(c change) bool {
	if !c.before.exists() || c.moveTo != "" || !bytes.Equal(c.before.data, c.after) {
		return false
	}
	newest, err := w.newestVersion(c.subject)
	return err == nil && notebook.IsRevision(c.after, newest.Revision)
}

func (w *writer) stageChange(c change) (stagedChange, error) {
	version := notebook.Version{
		ID: c.subject.id, Path: c.before.path, At: notebook.At(w.now()).String(), By: w.by, Tool: w.tool, Text: c.after,
	}
	if c.moveTo != "" {
		version.Path = c.moveTo
	}
	if c.entry != nil {
		version.Text = c.entry
	}
	file, err := w.stage(version.Path, c.after, c.before.info)
	if err != nil {
		return stagedChange{}, err
	}
	staged := stagedChange{change: c, file: file}
	if staged.version, err = w.stageVersion(c, version); err != nil {
		file.Discard()
	}
	return staged, err
}

// apply puts a file in place before its version, so that the history never holds
// a write that did not happen.
func (w *writer) apply(c stagedChange) error {
	if err := w.reached("replace " + c.before.path); err != nil {
		return err
	}
	if err := w.place(c); err != nil {
		return err
	}
	return c.version.Replace(c.version.destination)
}

// place replaces only the bytes that were read, since editors take no lock.
func (s *Store) place(c stagedChange) (err error) {
	defer func() {
		if errors.Is(err, fs.ErrExist) {
			err = errChanged
		}
	}()
	if !c.before.exists() {
		return c.file.Create(c.file.destination)
	}
	if c.moveTo != "" {
		// The old file moves first, so that whenever a crash comes, exactly one file holds the id.
		if err := s.move(c.before, c.moveTo); err != nil {
			return err
		}
	}
	return c.file.ReplaceIf(c.file.destination, c.before.data)
}

func (s *Store) move(file snapshot, to string) error {
	if _, err := s.reread(file.path, notebook.Revision(file.data)); err != nil {
		return err
	}
	if _, err := s.read(to); err != nil {
		return err // something other than a file is in the way
	}
	source, err := s.destination(file.path)
	if err != nil {
		return err
	}
	return atomicfile.Move(source, s.full(to))
}
