package engine

import (
	"context"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/store"
)

// The reasons for Wait to return.
const (
	WaitEnded       = "ended"
	WaitPaused      = "paused" // the page left its origin
	WaitQuestion    = "semantic_request"
	WaitStuck       = "stuck"
	WaitInterrupted = "interrupted" // a trigger fired
	WaitTimeout     = "timeout"
)

// foreignPoll is how often Wait looks at an execution of another process.
const foreignPoll = 100 * time.Millisecond

// Wait returns when an execution needs attention, or after timeout. For an execution of this process, events since
// the previous Wait count too. So no event is missed between two calls, and none is reported twice.
func (p *Project) Wait(ctx context.Context, id string, timeout time.Duration) (_ store.Execution, reason string, _ error) {
	id, err := p.resolve(ctx, id)
	if err != nil {
		return store.Execution{}, "", err
	}
	deadline := time.NewTimer(timeout)
	defer deadline.Stop()
	x := p.own(id)
	if x == nil {
		return p.waitStored(ctx, id, deadline.C)
	}
	since := x.outbox.lastHeard()
	for {
		v, reason, changed := x.outbox.newsSince(since)
		if reason == WaitEnded {
			// If storing fails, the record's StorageError says so.
			_ = p.settle(ctx, x)
			v = x.outbox.latest()
		}
		if reason != "" {
			return v.execution(), reason, nil
		}
		select {
		case <-changed:
		case <-x.ended:
		case <-deadline.C:
			return x.current(ctx).execution(), WaitTimeout, nil
		case <-ctx.Done():
			return store.Execution{}, "", ctx.Err()
		}
	}
}

func (o *outbox) lastHeard() uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.heard
}

// newsSince returns the most urgent Wait reason that arose after the given change and still applies. If there is
// none, it returns a channel that the next news closes.
func (o *outbox) newsSince(change uint64) (_ view, reason string, changed <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	reason = pressing(o.view.record, o.sealed, func(reason string) bool { return o.news[reason] > change })
	if reason != "" {
		o.heard = o.published
	} else if o.changed == nil {
		o.changed = make(chan struct{})
	}
	return o.view, reason, o.changed
}

func pressing(x store.Execution, ended bool, isNew func(reason string) bool) string {
	switch {
	case ended:
		return WaitEnded
	case isNew(WaitPaused) && x.Status == behavior.Paused:
		return WaitPaused
	case isNew(WaitQuestion) && len(x.State.Questions) > 0:
		return WaitQuestion
	case isNew(WaitStuck) && x.State.Stuck:
		return WaitStuck
	case isNew(WaitInterrupted):
		return WaitInterrupted
	}
	return ""
}

// waitStored is Wait for an execution that this process does not hold. It polls the database, and reports only an
// ending or what changes during the call.
func (p *Project) waitStored(ctx context.Context, id string, deadline <-chan time.Time) (store.Execution, string, error) {
	before, err := p.db.Execution(ctx, id)
	for x := before; err == nil; x, err = p.db.Execution(ctx, id) {
		news := map[string]bool{
			WaitPaused:      before.Status != x.Status,
			WaitQuestion:    len(x.State.Questions) > len(before.State.Questions),
			WaitStuck:       x.State.Measures.StuckCount > before.State.Measures.StuckCount,
			WaitInterrupted: x.State.Measures.InterruptCount > before.State.Measures.InterruptCount,
		}
		if reason := pressing(x, !x.Live(), func(reason string) bool { return news[reason] }); reason != "" {
			return x, reason, nil
		}
		before = x
		select {
		case <-time.After(foreignPoll):
		case <-deadline:
			return x, WaitTimeout, nil
		case <-ctx.Done():
			return store.Execution{}, "", ctx.Err()
		}
	}
	return store.Execution{}, "", err
}
