package runner

import (
	"context"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
)

// pollInterval is how often Wait looks. Polling works on every kind of mount, and needs no watch for each folder.
const pollInterval = 250 * time.Millisecond

func (r *Runner) knownScope() project.Scope {
	if scope := r.scope.Load(); scope != nil {
		return *scope
	}
	return project.Scope{}.Without(r.root, r.options.Ignore)
}

// Stamp returns a number that changes when a file that the revision covers is touched, added or
// removed. It is 0 for a folder with no configuration, which may be a whole home folder.
func (r *Runner) Stamp(ctx context.Context) uint64 {
	if _, err := project.FindConfig(r.root); fault.Is(err, story.CodeMissingEthogramConfig) {
		return 0
	}
	return project.Stamp(ctx, r.root, r.knownScope())
}

// Wait blocks until a covered file is changed, added or removed, or returns the error of ctx.
// s is the last session, or nil. A file edited while it ran counts too, but not twice in a
// row: a run that rewrites a file of its own would otherwise repeat for ever.
// ready is called once no later change can be missed.
func (r *Runner) Wait(ctx context.Context, s *Session, ready func()) error {
	before := r.Stamp(ctx)
	if s != nil && !r.reran.Load() && s.verify(ctx) != nil {
		r.reran.Store(true)
		return ctx.Err()
	}
	r.reran.Store(false)
	ready()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
		if r.Stamp(ctx) != before {
			return ctx.Err()
		}
	}
}
