package runner

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
)

// pollInterval is how often Wait checks the files. Polling works on every kind of mount, and needs no watcher for
// each folder.
const pollInterval = 250 * time.Millisecond

func (r *Runner) knownScope() project.Scope {
	if scope := r.scope.Load(); scope != nil {
		return *scope
	}
	return project.Scope{}.Without(r.root, r.options.Ignore)
}

// Stamp returns a number that changes when a file that the revision covers is touched, added or removed.
func (r *Runner) Stamp(ctx context.Context) uint64 { return r.stamps(ctx).Sum() }

// Snapshot hashes the files that the revision covers, so that a later change can be named. It returns nil if they cannot be read in time.
func (r *Runner) Snapshot(ctx context.Context) *project.Snapshot {
	ctx, cancel := r.loadDeadline(ctx)
	defer cancel()
	snapshot, _ := project.Take(ctx, r.root, r.knownScope()) // the next load reports the same error
	return snapshot
}

// stamps returns the stamps of the files that the revision covers. It returns nil if the root has no configuration:
// such a root may be a whole home folder, which is too large to walk.
func (r *Runner) stamps(ctx context.Context) project.Stamps {
	if _, err := project.FindConfig(r.root); fault.Is(err, story.CodeMissingEthogramConfig) {
		return nil
	}
	return project.Stamp(ctx, r.root, r.knownScope())
}

// Wait blocks until a file that the revision covers is changed, added or removed, and returns that file. If ctx
// ends, it returns the error of ctx.
//
// s is the last session, or nil. A file that was edited during that session also counts, but not for two Waits in a
// row. Otherwise a run that rewrites one of its own files would repeat for ever.
//
// Wait calls ready once it can no longer miss a change. ready returns the line that it printed. A file that ends
// with that line is ignored, because it is the command's own output, as with `| tee run.log`.
func (r *Runner) Wait(ctx context.Context, s *Session, ready func() string) (string, error) {
	before := r.stamps(ctx)
	var edited []fault.Problem
	if s != nil && !r.reran.Swap(false) {
		edited, _, _ = s.snapshot.Changes(ctx) // the next load reports a file that cannot be read
	}
	notice := ready()
	for {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(pollInterval):
		}
		for ; len(edited) > 0; edited = edited[1:] {
			if file := edited[0].Source; !r.endsWith(file, notice) {
				r.reran.Store(true)
				return file, ctx.Err()
			}
		}
		now := r.stamps(ctx)
		for _, file := range now.Since(before) {
			if !r.endsWith(file, notice) {
				return file, ctx.Err()
			}
		}
		before = now
	}
}

func (r *Runner) endsWith(file, line string) bool {
	f, err := os.Open(filepath.Join(r.root, file))
	if err != nil {
		return false
	}
	defer f.Close()
	tail := make([]byte, len(line))
	if _, err = f.Seek(-int64(len(tail)), io.SeekEnd); err == nil {
		_, err = io.ReadFull(f, tail)
	}
	return err == nil && bytes.Equal(tail, []byte(line))
}
