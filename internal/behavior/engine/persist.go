package engine

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
)

const (
	// In the background, at most saveBatch executions are stored each saveInterval, so that storing does not take the
	// CPU from the ticks. With more executions, each is stored less often.
	saveBatch    = 32
	saveInterval = 100 * time.Millisecond

	// settleBatch is how many endings go in one transaction. A shutdown that runs out of time still keeps the earlier
	// batches.
	settleBatch = 250

	retryInterval = time.Second
	// pruneEvery is the number of stored endings between two prunings of the database. The first ending also prunes.
	pruneEvery = 25
)

func (p *Project) wakeStorer() {
	select {
	case p.unsaved <- struct{}{}:
	default:
	}
}

// persist stores what executions publish, the longest waiting first, until ctx ends.
func (p *Project) persist(ctx context.Context) {
	defer p.wakeStorer() // this goroutine may have taken a wake-up meant for the next persist
	failing := false
	for ctx.Err() == nil {
		batch := p.backlog()
		if len(batch) == 0 {
			select {
			case <-p.unsaved:
			case <-ctx.Done():
			}
			continue
		}
		rest := saveInterval
		err := p.saveInBackground(ctx, batch)
		if err != nil && ctx.Err() == nil {
			rest = retryInterval
			if !failing {
				slog.Error("executions cannot be stored; they go on, and storing is retried", "project", p.Slug, "error", fault.From(err).Message)
			}
		}
		failing = err != nil
		sleep(ctx, rest)
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (p *Project) backlog() []*execution {
	since := map[*execution]time.Time{}
	waiting := slices.DeleteFunc(p.owned(), func(x *execution) bool {
		at, pending := x.outbox.backlog(x.now())
		since[x] = at
		return !pending
	})
	slices.SortFunc(waiting, func(a, b *execution) int { return since[a].Compare(since[b]) })
	return waiting[:min(len(waiting), saveBatch)]
}

// flush stores executions as they are at this moment, recordings included.
func (p *Project) flush(ctx context.Context, executions ...*execution) error {
	var published errgroup.Group // in parallel, since each call waits for a tick to finish
	for _, x := range executions {
		published.Go(func() error {
			if err := x.do(ctx, func() error { return nil }); !errors.Is(err, errEnded) {
				return err
			}
			return x.awaitEnd(ctx)
		})
	}
	if err := published.Wait(); err != nil {
		return err
	}
	return p.save(ctx, nil, executions...)
}

// saveInBackground stores a batch, and syncs to disk only if the batch has an audit event or an ending. Those are
// never stored unsynced. A call that finds its event already stored writes nothing more, and reports success.
func (p *Project) saveInBackground(ctx context.Context, batch []*execution) error {
	if slices.ContainsFunc(batch, func(x *execution) bool { return x.outbox.peek().momentous() }) {
		return p.save(ctx, nil, batch...)
	}
	err := p.db.UpdateUnsynced(ctx, func(tx *store.Tx) error {
		for _, x := range batch {
			if parcel := x.outbox.peek(); !parcel.momentous() { // an event or ending that came since waits for the next batch
				if err := p.deliver(tx, x, parcel); err != nil {
					return err
				}
			}
		}
		return nil
	})
	noteUndelivered(err, batch)
	return err
}

// save runs change, if it is not nil, and then stores the executions' outboxes in the same transaction. If the
// transaction fails, the data stays in the outboxes for the next try.
func (p *Project) save(ctx context.Context, change func(*store.Tx) error, executions ...*execution) error {
	if change == nil && len(executions) == 0 {
		return nil
	}
	changed := false
	err := p.db.Update(ctx, func(tx *store.Tx) error {
		if change != nil {
			if err := change(tx); err != nil {
				return err
			}
			changed = true
		}
		for _, x := range executions {
			if err := p.deliver(tx, x, x.outbox.peek()); err != nil {
				return err
			}
		}
		if p.endingsToPrune >= 0 {
			return nil
		}
		p.endingsToPrune = pruneEvery - 1
		return tx.Prune(store.DefaultRetention)
	})
	if noteUndelivered(err, executions) && changed {
		return unstored("the change has taken effect", err)
	}
	return err
}

// noteUndelivered reports whether err is a database error. If so, it sets the executions' StorageError.
func noteUndelivered(err error, executions []*execution) bool {
	if !fault.Is(err, store.CodeDatabase) {
		return false
	}
	for _, x := range executions {
		x.outbox.undelivered(err)
	}
	return true
}

// errUnstored is the cause of an error that came after the change had been made.
var errUnstored = errors.New("that is not stored")

// unstored returns an error which says that effect happened, but was not stored because of err. It returns nil if err
// is nil.
func unstored(effect string, err error) error {
	if err == nil || errors.Is(err, errUnstored) {
		return err
	}
	cause := fault.From(err)
	return fault.New(cause.Code, "%s, but %w: %s", effect, errUnstored, cause.Message).WithRemedy("%s", cause.Remedy)
}

func (p *Project) deliver(tx *store.Tx, x *execution, parcel parcel) error {
	if !parcel.pending {
		return nil
	}
	record := parcel.execution()
	size := len(record.BlackboardJSON)
	tx.OnCommit(func() {
		x.outbox.delivered(parcel, size, x.now())
		if parcel.final {
			p.forget(x)
		}
	})
	if err := tx.PutExecution(record); err != nil {
		return err
	}
	if parcel.newProgram {
		if err := tx.PutExecutionTree(x.id, parcel.program.Pinned()); err != nil {
			return err
		}
	}
	for _, chunk := range parcel.chunks {
		if err := tx.AppendChunk(x.id, chunk); err != nil {
			return err
		}
	}
	for name, at := range parcel.fired {
		if err := tx.StampTrigger(name, store.Timestamp(at)); err != nil {
			return err
		}
	}
	var events []store.Event
	for _, event := range parcel.events {
		events = append(events, event.Concealing(x.conceal))
	}
	if parcel.droppedEvents > 0 {
		events = append(events, store.NewEvent("safety", "events_lost", x.id, "count", parcel.droppedEvents))
	}
	if err := tx.Log(events...); err != nil || !parcel.final {
		return err
	}
	p.endingsToPrune--
	return tx.CloseExecution(record, parcel.traceID)
}
