package engine

import (
	"context"
	"errors"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/pool"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
)

// maxTasks bounds a project's tasks in one process. Each has a browser.
const maxTasks = 4

// A task is work that outlives the call that asked for it, and starts executions of its own: a run of trials.
type task struct {
	stop context.CancelCauseFunc
	done chan struct{}
}

// Now reads the engine's clock.
func (p *Project) Now() time.Time { return p.engine.now() }

// Vet returns an error if a load could not start. It starts nothing. For a remote caller, Vet fills in the load's
// tree and parameters from d, and uses up d's token. For a person at a terminal, d is nil.
func (p *Project) Vet(ctx context.Context, load *Load, d *Dispatch) error {
	return p.permit(ctx, "trials", func(settings *config.Settings) (err error) {
		p.mu.Lock()
		running := len(p.tasks)
		p.mu.Unlock()
		if running >= maxTasks {
			return fault.New(behavior.CodeValidation, "%d runs of trials are under way, which is the limit", running).
				WithRemedy("Wait for one with get_status action trials, or stop one with abort_behavior.")
		}
		spend := func() error { return nil }
		if d != nil {
			if load.Program, spend, err = p.admit(ctx, settings, d); err != nil {
				return err
			}
			load.Parameters, load.sessionID, load.intentionID, load.traceID = Changes(d.Parameters), d.SessionID, d.IntentionID, d.TraceID
		}
		if err := p.check(settings, *load); err != nil {
			return err
		}
		return spend()
	})
}

// StartTask runs work until it returns. Its context ends at [Project.StopTask], or when the engine closes.
func (p *Project) StartTask(id string, work func(context.Context)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return pool.ErrClosing
	}
	ctx, stop := context.WithCancelCause(context.Background())
	t := task{stop, make(chan struct{})}
	p.tasks[id] = t
	p.workers.Go(func() {
		defer close(t.done)
		work(ctx)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.tasks, id)
	})
	return nil
}

// StopTask ends a task of this process and waits for it. It reports whether there was one.
func (p *Project) StopTask(ctx context.Context, id, reason string) (bool, error) {
	p.mu.Lock()
	t, found := p.tasks[id]
	p.mu.Unlock()
	if !found {
		return false, nil
	}
	t.stop(errors.New(clip(reason)))
	select {
	case <-t.done:
		return true, nil
	case <-ctx.Done():
		return true, ctx.Err()
	}
}

// SaveTrials stores a run of trials, with this process as its owner. The kill switch and read-only mode do not block it.
func (p *Project) SaveTrials(ctx context.Context, run store.Trials) (err error) {
	if run.Owner, err = p.db.Claim(); err != nil {
		return err
	}
	return p.db.Update(ctx, func(tx *store.Tx) error { return tx.PutTrials(run) })
}
