package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
)

// lookTimeout is how long a reader waits for a slow tick before it takes the published state.
const lookTimeout = 250 * time.Millisecond

// ErrIdle is the cause of the error for "the newest execution" of a project that has none.
var ErrIdle = errors.New("no execution yet")

// current returns the execution as it is at this moment.
func (x *execution) current(ctx context.Context) view {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	looked := make(chan view, 1)
	err := x.between(ctx, func() error {
		looked <- x.look(x.now())
		return nil
	})
	if errors.Is(err, errEnded) {
		_ = x.awaitEnd(ctx) // the status reads as live until the final state is published
	}
	published := x.outbox.latest()
	if err != nil {
		return published
	}
	v := <-looked
	v.record.State.StorageError = published.record.State.StorageError
	return v
}

// resolve turns an empty id into that of the newest execution.
func (p *Project) resolve(ctx context.Context, id string) (string, error) {
	if id != "" {
		return id, nil
	}
	id, err := p.db.NewestExecution(ctx)
	if err == nil && id == "" {
		err = fault.New(store.CodeNotFound, "project %q has %w", p.Slug, ErrIdle).WithRemedy("Start one with load_behavior.")
	}
	return id, err
}

// Execution returns an execution of any process; an empty id means the newest.
func (p *Project) Execution(ctx context.Context, id string) (store.Execution, error) {
	id, err := p.resolve(ctx, id)
	if err != nil {
		return store.Execution{}, err
	}
	if x := p.own(id); x != nil {
		return x.current(ctx).execution(), nil
	}
	return p.db.Execution(ctx, id)
}

// Executions lists executions of every process, newest first: those of one behavior, or all if the name is empty.
func (p *Project) Executions(ctx context.Context, behaviorName string, page store.Range) ([]store.Execution, error) {
	stored, err := p.db.Executions(ctx, behaviorName, page)
	return p.freshen(stored), err
}

// LiveExecutions lists the running and paused executions of every process, newest first.
func (p *Project) LiveExecutions(ctx context.Context) ([]store.Execution, error) {
	stored, err := p.db.LiveExecutions(ctx)
	return slices.DeleteFunc(p.freshen(stored), func(x store.Execution) bool { return !x.Live() }), err
}

func (p *Project) freshen(stored []store.Execution) []store.Execution {
	for i := range stored {
		if x := p.own(stored[i].ID); x != nil {
			stored[i] = x.outbox.latest().execution()
		}
	}
	return stored
}

// Tree returns an execution with the tree it is ticking and each node's status.
// The snapshot's Program is nil if the tree is not kept.
func (p *Project) Tree(ctx context.Context, id string) (store.Execution, behavior.Snapshot, error) {
	id, err := p.resolve(ctx, id)
	if err != nil {
		return store.Execution{}, behavior.Snapshot{}, err
	}
	if x := p.own(id); x != nil {
		v := x.current(ctx)
		record := v.execution()
		return record, snapshotOf(record, v.program), nil
	}
	record, definitions, err := p.db.ExecutionTree(ctx, id)
	var program *behavior.Program
	if err == nil && definitions != nil {
		program, err = p.cache.restore(definitions)
	}
	return record, snapshotOf(record, program), err
}

func snapshotOf(x store.Execution, program *behavior.Program) behavior.Snapshot {
	s := behavior.Snapshot{
		Status: x.Status, Cause: x.State.Cause, Tick: x.CurrentTick, DurationMs: x.DurationMs,
		Program: program, Trigger: x.State.Trigger, ActivePath: x.Path(), Nodes: x.State.Nodes,
		Stuck: x.State.Stuck, StuckScore: x.StuckScore, StuckCount: int(x.State.Measures.StuckCount),
		InterruptCount: int(x.State.Measures.InterruptCount), ActionsDispatched: int(x.State.Measures.ActionsDispatched),
		Held: x.State.Held, MissingKeys: x.State.MissingKeys, Errors: x.State.NodeErrors, Questions: x.State.Questions,
		Firings: x.State.Firings,
	}
	if x.Error != nil {
		s.Reason = *x.Error
	}
	return s
}

// Done returns a channel that is closed once this process is not running the execution.
func (p *Project) Done(id string) <-chan struct{} {
	if x := p.own(id); x != nil {
		return x.ended
	}
	done := make(chan struct{})
	close(done)
	return done
}
