package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
)

const (
	// The kill switch is polled: that works on every file system, and costs
	// nothing when there is no execution to kill.
	latchInterval = 20 * time.Millisecond

	watchdogInterval = 100 * time.Millisecond
	watchdogTimeout  = 5 * time.Second
	// abandonAfter is how long a halted execution's goroutine has to finish by itself.
	abandonAfter = time.Second
)

// guard polls the kill switch and runs the watchdog. It never waits for an execution, a page or the database.
func (p *Project) guard(ctx context.Context) {
	ticker := time.NewTicker(latchInterval)
	defer ticker.Stop()
	for round := 1; ; round++ {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if err := p.Latched(); err != nil {
			p.haltAll(killed(err), false)
		}
		if round%int(watchdogInterval/latchInterval) == 0 {
			now := p.engine.now()
			for _, x := range p.owned() {
				x.watch(now)
			}
		}
	}
}

func killed(refusal error) ending {
	reason := fault.From(refusal).Message
	if engaged, ok := errors.AsType[*safety.KilledError](refusal); ok {
		reason = engaged.Ending()
	}
	return ending{status: behavior.Aborted, cause: store.CauseKilled, reason: reason}
}

func (x *execution) watch(now time.Time) {
	if how := x.order.Load(); how != nil {
		if now.Sub(how.at) > abandonAfter && x.abandoned.CompareAndSwap(false, true) {
			go x.conclude()
		}
		return
	}
	beat := x.heartbeat.Load()
	if beat == atRest || now.Sub(x.project.engine.epoch)-time.Duration(beat) < watchdogTimeout {
		return
	}
	reason := fmt.Sprintf("watchdog: no tick for %d ms", watchdogTimeout.Milliseconds())
	if x.tab != nil && x.tab.Stall() != "" {
		reason += ": " + x.tab.Stall()
	}
	x.outbox.log(store.NewEvent("safety", "watchdog", x.id, "reason", reason))
	how := failure(reason)
	how.hung = true
	x.halt(how)
}

// Kill engages the root's kill switch, and logs that in the named project. When Kill returns, this process's
// executions have ended. Other processes see the switch within latchInterval.
func (e *Engine) Kill(ctx context.Context, project, reason string) error {
	reason = clip(reason)
	latch := safety.NewLatch(e.Root.StateDir())
	latchErr := latch.Engage(reason)
	// This process's executions stop even if the latch file cannot be written.
	projects := e.openProjects()
	for _, p := range projects {
		p.haltAll(killed(latch.Killed(reason)), false)
	}
	named, err := e.Existing(ctx, project)
	if err == nil {
		err = named.AuditSwitch(ctx, "kill", reason)
	}
	for _, p := range projects {
		err = cmp.Or(err, p.settle(ctx, p.owned()...))
	}
	switch {
	case latchErr != nil:
		return fault.New(behavior.CodeExecution, "this process's executions are stopped, but other processes' are not: %w", latchErr).
			WithRemedy("End the other servers, and make the folder writable.")
	case err != nil:
		return unstored("the kill switch is engaged", err)
	}
	return nil
}

// Kill is [Engine.Kill], logged in this project.
func (p *Project) Kill(ctx context.Context, reason string) error {
	return p.engine.Kill(ctx, p.Slug, reason)
}

// AuditSwitch logs that the kill switch was engaged or cleared; action is "kill" or "reset".
func (p *Project) AuditSwitch(ctx context.Context, action, reason string) error {
	settings, _ := p.engine.Root.Settings() // the switch works with broken ones
	return p.audit(ctx, store.NewEvent("safety", action, p.Slug, "reason", clip(reason)).Concealing(settings.Concealed("", "")))
}

// audit logs an event in a transaction of its own. It does nothing if the project has no database.
func (p *Project) audit(ctx context.Context, event store.Event) error {
	if !p.db.Exists() {
		return nil
	}
	return p.db.Update(ctx, func(tx *store.Tx) error { return tx.Log(event) })
}
