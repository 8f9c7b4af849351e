package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
)

// A Command is a caller's order to one execution.
type Command struct {
	ExecutionID string // if empty, the newest execution that the command can apply to
	Reason      string
	TraceID     string
}

// controllable returns this process's live execution with the given id. If id is empty, it tries each of choices in
// order, and returns the newest live execution that the choice accepts.
func (p *Project) controllable(ctx context.Context, id string, choices ...func(store.Execution) bool) (*execution, error) {
	if id == "" {
		for _, suits := range choices {
			for _, x := range p.ownedNewestFirst() {
				if !x.isHalted() && suits(x.outbox.latest().record) {
					return x, nil
				}
			}
		}
		return nil, fault.New(store.CodeNotFound, "this process has no execution in project %q that the action applies to", p.Slug).
			WithRemedy("See get_status action history, or start one with load_behavior action load.")
	}
	x := p.own(id)
	if x != nil {
		if !x.isHalted() {
			return x, nil
		}
		if err := x.awaitEnd(ctx); err != nil {
			return nil, err
		}
	}
	record, err := p.Execution(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case x == nil && record.Live():
		return nil, foreign(record)
	}
	return nil, fault.New(behavior.CodeValidation, "%w: %s is %s", errEndedAlready, id, record.Status).WithRemedy("%s", errEnded.Remedy)
}

var errEndedAlready = errors.New("the execution has ended")

func foreign(x store.Execution) error {
	return fault.New(behavior.CodeValidation, "execution %s belongs to another process (pid %d)", x.ID, x.State.PID).
		WithRemedy("Make the call through that server. To stop everything under this root, use abort_behavior action kill.")
}

func is(status behavior.Status) func(store.Execution) bool {
	return func(x store.Execution) bool { return x.Status == status }
}

// Abort ends an execution. Without an id it picks the newest running one, or else the newest paused one. An execution
// that has already ended is returned unchanged. Stopping is never refused, and does not depend on the database.
func (p *Project) Abort(ctx context.Context, c Command) (store.Execution, error) {
	x, err := p.controllable(ctx, c.ExecutionID, is(behavior.Running), is(behavior.Paused))
	if errors.Is(err, errEndedAlready) {
		return p.abortEnded(ctx, c)
	}
	if err != nil {
		return store.Execution{}, err
	}
	return p.abort(ctx, x, c)
}

// abortEnded returns an execution that has already ended. It first makes sure that the ending is stored.
func (p *Project) abortEnded(ctx context.Context, c Command) (store.Execution, error) {
	if x := p.own(c.ExecutionID); x != nil {
		return p.abort(ctx, x, c)
	}
	return p.db.Execution(ctx, c.ExecutionID)
}

func (p *Project) abort(ctx context.Context, x *execution, c Command) (store.Execution, error) {
	x.halt(ending{status: behavior.Aborted, cause: behavior.CauseStopped, reason: clip(c.Reason), traceID: c.TraceID})
	err := p.settle(ctx, x)
	return x.outbox.latest().execution(), unstored("execution "+x.id+" is stopped", err)
}

// Unload aborts an execution; without an id, the newest of the named behavior, or of any if the name is empty.
// For one that has ended, it closes the page that was kept open.
func (p *Project) Unload(ctx context.Context, c Command, behaviorName string) (store.Execution, error) {
	c.Reason = cmp.Or(c.Reason, "unloaded")
	x, err := p.controllable(ctx, c.ExecutionID, func(x store.Execution) bool { return behaviorName == "" || x.BehaviorName == behaviorName })
	if err == nil {
		return p.abort(ctx, x, c)
	}
	if !errors.Is(err, errEndedAlready) {
		return store.Execution{}, err
	}
	record, err := p.abortEnded(ctx, c)
	if kept := p.engine.tabs.Take(c.ExecutionID); kept != nil {
		p.engine.tabs.Discard(kept)
	}
	return record, err
}

// Pause halts an execution's tree and releases its inputs. Like Abort, it is never refused.
func (p *Project) Pause(ctx context.Context, c Command) (store.Execution, error) {
	x, err := p.controllable(ctx, c.ExecutionID, is(behavior.Running))
	if err != nil {
		return store.Execution{}, err
	}
	err = x.do(ctx, func() error {
		if x.core.Status() == behavior.Running {
			x.pause(p.engine.now(), clip(c.Reason), c.TraceID)
		}
		return nil
	})
	if err != nil {
		return store.Execution{}, err
	}
	if x.tab != nil {
		x.tab.AwaitRelease()
	}
	record := x.outbox.latest().execution()
	err = p.save(ctx, func(tx *store.Tx) error { return tx.SpoolOutcome(record) }, x)
	return record, unstored("execution "+x.id+" is paused", err)
}

// Resume lets a paused execution go on.
func (p *Project) Resume(ctx context.Context, c Command) (record store.Execution, err error) {
	err = p.permit(ctx, "abort_behavior", func(*config.Settings) error {
		x, err := p.controllable(ctx, c.ExecutionID, is(behavior.Paused))
		if err != nil {
			return err
		}
		x.setupMu.Lock()
		defer x.setupMu.Unlock()
		if x.tab != nil {
			if err := x.configure(ctx, x.setup, nil); err != nil { // this also undoes tab.Rest
				return err
			}
			if err := x.tab.Away(); err != nil {
				return err
			}
		}
		record, err = p.steer(ctx, x, func() error {
			if x.core.Status() == behavior.Paused {
				now := p.engine.now()
				x.core.Resume(x.treeTime(now))
				x.started(now)
				x.record.Error = nil
				x.outbox.log(store.NewEvent("execution", "resume", x.id, "reason", clip(c.Reason), "trace_id", c.TraceID))
			}
			return nil
		})
		return err
	})
	return record, err
}

// Unstick halts an execution's tree, which starts again from its root.
func (p *Project) Unstick(ctx context.Context, c Command) (record store.Execution, err error) {
	err = p.permit(ctx, "abort_behavior", func(*config.Settings) error {
		x, err := p.controllable(ctx, c.ExecutionID, is(behavior.Running))
		if err != nil {
			return err
		}
		record, err = p.steer(ctx, x, func() error {
			x.core.Unstick()
			x.outbox.log(store.NewEvent("execution", "unstick", x.id, "reason", clip(c.Reason), "trace_id", c.TraceID))
			return nil
		})
		return err
	})
	return record, err
}

// steer runs change on the execution's goroutine, from inside the transaction that stores the result. So if the
// database is locked, the execution is not changed.
func (p *Project) steer(ctx context.Context, x *execution, change func() error) (record store.Execution, err error) {
	err = p.save(ctx, func(tx *store.Tx) error {
		if err := x.do(ctx, change); err != nil {
			return err
		}
		record = x.outbox.latest().execution()
		return tx.SpoolOutcome(record)
	}, x)
	return record, err
}
