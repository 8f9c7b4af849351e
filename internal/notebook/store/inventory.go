package store

import (
	"context"
	"iter"
	"os"
	"path/filepath"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
)

// An Inventory is the whole notebook, for checking it. Files come in path order, and without their bodies.
type Inventory struct {
	// Files are the records as they are on disk, gaps.md among them.
	Files []index.File
	// Proposals are as readers see them, with the links of an interrupted supersession.
	Proposals []index.File
	// Interrupted reports such a supersession. JournalError says why its journal cannot be read.
	Interrupted  bool
	JournalError error
	// Displaced are the files that hold a save which collided with a write.
	Displaced []string
}

// Inventory reads every record.
func (s *Store) Inventory(ctx context.Context) (Inventory, error) {
	return viewing(ctx, s, func(v *index.View) (all Inventory, err error) {
		pending, journalErr := s.readJournal()
		all.Interrupted, all.JournalError = pending != nil, journalErr
		for _, dir := range notebook.RecordDirs {
			err := v.Each(ctx, index.Filter{Dir: dir, WithContent: true}, func(f index.File) bool {
				f.Body = ""
				if all.Files = append(all.Files, f); dir == notebook.ProposalsDir {
					all.Proposals = append(all.Proposals, s.withLinks(pending, f))
				}
				return true
			})
			if err != nil {
				return all, err
			}
		}
		for _, file := range atomicfile.Displaced(s.full(workDir)) {
			all.Displaced = append(all.Displaced, workDir+"/"+filepath.Base(file))
		}
		gaps, err := v.Get(ctx, notebook.GapsFile)
		if gaps != nil {
			all.Files = append(all.Files, *gaps)
		}
		return all, err
	})
}

// Bytes returns a record's file as it is now, or nil if it cannot be read.
func (s *Store) Bytes(file string) []byte {
	current, _ := s.read(file)
	return current.data
}

// Chosen returns the proposal that stands for an id among the files that have it, or nil if none does.
func Chosen(id string, holders []index.File) *index.File {
	return matches{id: id, holders: holders}.chosen()
}

// A Shelf is one directory of the history.
type Shelf struct {
	Dir      string
	Versions []notebook.Version // oldest first, and without their text
	Damaged  []fault.Problem
}

// Shelves yields the history of one kind of record: a record directory's name, or [GapsKind].
// see is shown each version with its text, before its shelf is yielded.
func (s *Store) Shelves(kind string, see func(dir string, v notebook.Version)) iter.Seq[Shelf] {
	return func(yield func(Shelf) bool) {
		top := HistoryDir + "/" + kind
		entries, err := os.ReadDir(s.full(top))
		if err != nil && !os.IsNotExist(err) && !yield(Shelf{Dir: top, Damaged: []fault.Problem{{Source: top, Cause: err.Error()}}}) {
			return
		}
		for _, entry := range entries {
			if !entry.IsDir() {
				continue
			}
			shelf := Shelf{Dir: top + "/" + entry.Name()}
			shelf.Versions, shelf.Damaged, err = s.versions(shelf.Dir, func(v notebook.Version) { see(shelf.Dir, v) })
			if err != nil {
				shelf.Damaged = append(shelf.Damaged, fault.Problem{Source: shelf.Dir, Cause: err.Error()})
			}
			if !yield(shelf) {
				return
			}
		}
	}
}
