package project

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/report"
)

const readBuffer = 64 << 10

// sumSeed seeds the hashes of single files. Those never leave the process, so a fast hash that is not cryptographic
// is enough.
var sumSeed = maphash.MakeSeed()

// A Snapshot is the state of a project's files at one moment.
type Snapshot struct {
	// Revision is the SHA-256 of path, NUL, content, NUL for each covered file.
	Revision string

	root  string
	scope Scope
	sums  map[string]uint64
}

// Take reads every file that the scope covers. Reports are left out: they are results of the project, not part of it.
func Take(ctx context.Context, root string, scope Scope) (*Snapshot, error) {
	files, err := scope.files(ctx, root)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{root: root, scope: scope, sums: make(map[string]uint64, len(files))}
	revision, buffer := sha256.New(), make([]byte, readBuffer)
	for _, f := range files {
		err := snapshot.read(ctx, f.path, revision, buffer)
		switch {
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return nil, tooMuchToHash(files)
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return nil, fault.New(story.CodeEthogramRuntimeError, "a file of the project cannot be read").
				WithRemedy("Make it readable, or name it under ignore in the configuration.").
				WithProblems(fault.Problem{Source: f.path, Cause: reason(err)})
		}
	}
	snapshot.Revision = hex.EncodeToString(revision.Sum(nil))
	return snapshot, nil
}

func tooMuchToHash(files []file) error {
	largest := slices.MaxFunc(files, func(a, b file) int { return cmp.Compare(a.info.Size(), b.info.Size()) })
	cause := fmt.Sprintf("it is the largest of %d files, with %d bytes", len(files), largest.info.Size())
	return fault.New(story.CodeProjectWorkerTimeout, "the time limit ran out while the project's files were being hashed").
		WithProblems(fault.Problem{Source: largest.path, Cause: cause}).
		WithRemedy("Name the files that the agent does not need under ignore in the configuration.")
}

func (s *Snapshot) read(ctx context.Context, path string, revision io.Writer, buffer []byte) error {
	f, err := os.Open(filepath.Join(s.root, path))
	if err != nil {
		return err
	}
	defer f.Close()
	n, err := f.Read(buffer)
	if report.IsReport(buffer[:n]) {
		return nil
	}
	var sum maphash.Hash
	sum.SetSeed(sumSeed)
	both := io.MultiWriter(revision, &sum)
	fmt.Fprint(both, path, "\x00")
	for ; err == nil && ctx.Err() == nil; n, err = f.Read(buffer) {
		_, _ = both.Write(buffer[:n]) // hashes do not fail
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	fmt.Fprint(both, "\x00")
	s.sums[path] = sum.Sum64()
	return nil
}

// Accept rehashes a file that Ethogram itself has written, so that it does not count as changed. The revision stays
// the same.
func (s *Snapshot) Accept(path string) {
	if _, covered := s.sums[path]; covered {
		_ = s.read(context.Background(), path, io.Discard, make([]byte, readBuffer)) // if this fails, the file counts as changed
	}
}

// Changes reads the files again, and lists those that have changed or gone and those that are new.
func (s *Snapshot) Changes(ctx context.Context) (changed, added []fault.Problem, err error) {
	now, err := Take(ctx, s.root, s.scope)
	if err != nil {
		return nil, nil, err
	}
	changed, added = s.Until(now)
	return changed, added, nil
}

// Until is like [Snapshot.Changes], but compares with the later snapshot now.
func (s *Snapshot) Until(now *Snapshot) (changed, added []fault.Problem) {
	if now.Revision == s.Revision {
		return nil, nil
	}
	for _, path := range slices.Sorted(maps.Keys(s.sums)) {
		if sum, ok := now.sums[path]; !ok {
			changed = append(changed, fault.Problem{Source: path, Cause: "it was deleted"})
		} else if sum != s.sums[path] {
			changed = append(changed, fault.Problem{Source: path, Cause: "it changed"})
		}
	}
	for _, path := range slices.Sorted(maps.Keys(now.sums)) {
		if _, ok := s.sums[path]; !ok {
			added = append(added, fault.Problem{Source: path, Cause: "it was created"})
		}
	}
	return changed, added
}
