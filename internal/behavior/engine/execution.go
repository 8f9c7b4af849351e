package engine

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/pool"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/redact"
)

// An execution is one running tree and the goroutine that ticks it.
type execution struct {
	id       string
	project  *Project
	tab      *pool.Lease // nil without a page
	world    *world
	watchful Watchful
	secrets  secrets
	conceal  *redact.Set
	given    map[string]any // see [execution.remember]
	calls    chan func()
	halted   chan struct{} // closed when an ending is asked for
	ended    chan struct{} // closed when the final state is published
	order    atomic.Pointer[ending]
	// heartbeat is when the execution last ticked or resumed, in nanoseconds since the engine's epoch. It is atRest
	// before the execution starts and while it is paused.
	heartbeat atomic.Int64
	endOnce   sync.Once
	abandoned atomic.Bool
	outbox    outbox

	// setupMu serializes changes to the tree, triggers and sensors. Those changes wait for the page, so they run
	// outside the execution's goroutine.
	setupMu sync.Mutex
	setup   setup

	// Only the execution's goroutine touches the rest.
	core        *behavior.Evaluator
	record      store.Execution
	pace        pace
	steps       *steps // nil on the real clock
	eventful    bool   // something has been logged since the recording was last published
	meter       meter
	nextPublish time.Time
	nextChunk   time.Time
}

const atRest = -1

// An ending is the reason, from outside the tree, for an execution to end.
type ending struct {
	status  behavior.Status
	cause   behavior.Cause
	reason  string
	traceID string
	at      time.Time
	hung    bool // the watchdog ended it, so the page may not answer
}

func failure(reason string) ending {
	return ending{status: behavior.Failed, cause: behavior.CauseFault, reason: reason}
}

// halt asks the execution to end, and releases its keys and buttons without waiting for its goroutine. Any goroutine
// may call it. Only the first call has an effect.
func (x *execution) halt(how ending) {
	how.at = x.now()
	if !x.order.CompareAndSwap(nil, &how) {
		return
	}
	close(x.halted)
	if x.tab != nil {
		x.tab.LetGo()
	}
}

func (x *execution) isHalted() bool { return x.order.Load() != nil }

// now reads the real clock.
func (x *execution) now() time.Time { return x.project.engine.now() }

// awaitEnd waits until a halted execution's state is final. If the execution's goroutine is hung, the watchdog makes
// it final.
func (x *execution) awaitEnd(ctx context.Context) error {
	select {
	case <-x.ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

var errEnded = fault.New(behavior.CodeValidation, "the execution has ended").WithRemedy("Start another with load_behavior.")

// between runs f on the execution's goroutine, between two ticks.
func (x *execution) between(ctx context.Context, f func() error) error {
	result := make(chan error, 1)
	call := func() {
		if x.isHalted() {
			result <- errEnded
			return
		}
		result <- f()
	}
	select {
	case x.calls <- call:
	case <-x.ended:
		return errEnded
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-result:
		return err
	case <-x.ended:
	}
	select {
	case err := <-result:
		return err
	default:
		return errEnded
	}
}

// do makes a change between two ticks, and publishes the outcome.
func (x *execution) do(ctx context.Context, change func() error) error {
	return x.between(ctx, func() error {
		if err := change(); err != nil {
			return err
		}
		x.publish(x.now(), true)
		return nil
	})
}

func (x *execution) run() {
	x.guarded(x.loop)
	x.guarded(x.finish)
	x.conclude()
}

// guarded turns a panic into this execution's failure.
func (x *execution) guarded(work func()) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("an execution panicked", "execution", x.id, "panic", cause, "stack", string(debug.Stack()))
			x.halt(failure(fmt.Sprint("internal fault: ", cause)))
		}
	}()
	work()
}

// loop ticks and answers calls until the tree ends or is halted.
func (x *execution) loop() {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	var lost <-chan struct{}
	if x.tab != nil {
		lost = x.tab.Done()
	}
	x.started(x.now())
	for !x.isHalted() {
		var due <-chan time.Time
		var frames <-chan struct{}
		switch status := x.core.Status(); {
		case status == behavior.Paused:
		case status != behavior.Running:
			return
		case x.tab != nil:
			frames = x.tab.Wake()
			if wait := x.advance(); wait > 0 {
				timer.Reset(wait)
				due = timer.C
			}
		default:
			timer.Reset(x.pace.untilDue(x.now()))
			due = timer.C
		}
		select {
		case <-x.halted:
		case call := <-x.calls:
			call()
		case <-due:
			if now := x.now(); x.tab == nil {
				x.tick(now, x.pace.onClock(now))
			}
		case <-frames:
			x.takeFrame(x.tab.Take())
		case <-lost:
			x.halt(failure(lostPage(x.tab.Err())))
		}
	}
}

func lostPage(err error) string {
	if err == nil {
		return "the page was closed"
	}
	return fault.From(err).Message
}

// started restarts the pacing, the meter and the watchdog, at load and on resuming.
func (x *execution) started(now time.Time) {
	x.pace.restart(now)
	x.meter.start(now)
	x.beat(now)
}

// beat tells the watchdog that the execution is alive.
func (x *execution) beat(now time.Time) { x.heartbeat.Store(int64(now.Sub(x.project.engine.epoch))) }

func (x *execution) tick(now time.Time, missed int64) {
	if x.isHalted() {
		return
	}
	x.world.connecting = false
	events := x.core.Tick(x.treeTime(now))
	if x.steps != nil {
		x.record.State.ThrottledMs += x.steps.throttled.Milliseconds()
		now, x.steps.throttled = now.Add(x.steps.throttled), 0
	}
	x.meter.count(x.now().Sub(now), missed)
	x.beat(now)
	x.world.endTick()
	if x.world.refused != nil {
		x.refuse("dispatch", x.world.refused)
	}
	if x.core.Ticks() == x.watchful.UntilTick && x.core.Status().Live() {
		x.halt(ending{status: behavior.Aborted, cause: behavior.CauseExpired, reason: fmt.Sprintf("tick %d was reached", x.core.Ticks())})
	}
	if x.tab != nil && !x.isHalted() {
		if watches, changed := x.core.TakeWatches(); changed {
			x.tab.Watch(watches)
		}
		x.tab.Commit(x.core.Ticks(), x.core.ActivePath())
	}
	var news []string
	for _, event := range events {
		if reason := x.note(event, now); reason != "" {
			news = append(news, reason)
		}
	}
	if len(news) > 0 || !now.Before(x.nextPublish) {
		x.publish(now, false, news...)
	}
}

// refuse fails the execution for something that a safety layer forbids.
func (x *execution) refuse(what string, err error) {
	if !x.isHalted() {
		x.outbox.log(refusal(x.id, what, err))
		x.halt(failure(fault.From(err).Message))
	}
}

// note logs an event from the tree. It returns the reason for [Project.Wait] to return, or "" if the event gives none.
func (x *execution) note(event behavior.Event, now time.Time) string {
	switch event.Kind {
	case behavior.EventTrigger:
		x.logf("trigger", "%s fired", event.Name)
		x.outbox.logRepeat(store.NewEvent("trigger", "fire", x.project.triggers.idOf(event.Name),
			"name", event.Name, "execution_id", x.id, "tick", x.core.Ticks()))
		x.outbox.stamp(event.Name, now)
		return WaitInterrupted
	case behavior.EventStuck:
		x.logf("stuck", "no progress at %s", x.core.ActivePath())
		return WaitStuck
	case behavior.EventQuestion:
		return WaitQuestion
	case behavior.EventLog:
		x.logf("log", "%s", event.Detail)
	case behavior.EventActionFailed:
		x.logf("action_failed", "%s: %s", event.Name, event.Detail)
	case behavior.EventResumed, behavior.EventEnded:
	}
	return ""
}

// takeFrame passes an update from the page to the tree, and ticks if the update is a new frame and a tick is due.
func (x *execution) takeFrame(update browser.Update) {
	report := &x.record.State.Report
	if update.URL != "" {
		report.URL = update.URL
	}
	for _, notice := range update.Notices {
		x.logf("page", "%s", notice)
	}
	for _, reason := range update.Refusals {
		x.outbox.logRepeat(store.NewEvent("safety", "refuse", x.id, "call", "page", "reason", clip(reason)))
	}
	for _, result := range update.Results {
		x.core.Resolve(result)
	}
	if len(update.Changes) > 0 {
		if err := x.core.Sense(update.Changes...); err != nil {
			x.logf("page", "%s", fault.From(err).Detail())
		}
	}
	x.core.Observe(update.Elements...)
	x.noteEvidence(update)
	now := x.now()
	switch {
	case update.Away != nil && x.watchful.Unattended:
		x.refuse("page", fmt.Errorf("the page left its origin: %s", fault.From(update.Away).Message))
	case update.Away != nil:
		reason := fault.From(update.Away).Message
		x.outbox.log(refusal(x.id, "page", update.Away))
		x.pause(now, reason, "")
		x.publish(now, true, WaitPaused)
	case update.Frame:
		report.SensorErrors = update.SensorErrors
		x.core.SetHandlers(update.Handlers)
		if x.steps != nil {
			x.steps.frames, x.steps.lastAt = x.steps.frames+1, now
			x.tick(now, 0)
		} else if missed, due := x.pace.onFrame(now); due {
			x.tick(now, missed)
		}
	}
}

func (x *execution) pause(now time.Time, reason, traceID string) {
	x.core.Pause()
	x.heartbeat.Store(atRest)
	x.meter.stop(now)
	x.world.endTick()
	if x.tab != nil {
		x.tab.Rest()
	}
	x.record.Error = store.Optional(reason)
	// behavior-mcp logs a pause as a "stop" event, and programs that read its log expect that.
	x.outbox.log(store.NewEvent("execution", "stop", x.id, "status", behavior.Paused, "error", reason, "trace_id", traceID))
}

// finish ends the evaluator, if it has not ended itself, and publishes its last state.
func (x *execution) finish() {
	if x.core.Status().Live() {
		how := x.order.Load()
		x.core.End(how.status, how.reason)
	}
	if x.tab != nil {
		x.noteEvidence(x.tab.Take()) // an error that came after the last frame still counts
	}
	x.meter.stop(x.now())
	x.publish(x.now(), true)
}

// conclude frees what the execution holds, and makes its published state final. An ending passed to halt overrides
// the tree's own result, so a tree cannot succeed in a tick in which an action was refused. If the execution's
// goroutine is hung, the watchdog calls conclude instead.
func (x *execution) conclude() {
	x.endOnce.Do(func() {
		x.halt(ending{})
		x.world.close()
		x.project.engine.live.Add(-1)
		how := *x.order.Load()
		screenshot := x.keepScreenshot(how)
		if x.tab != nil {
			if err := x.project.engine.tabs.Leave(x.id, x.tab); err != nil {
				how = x.unsaved(how, err)
			}
		}
		x.outbox.seal(how, screenshot)
		close(x.ended)
		x.project.wakeStorer()
	})
}

// unsaved returns the ending for an execution whose login could not be saved. The execution fails with err, unless it
// has already failed for another reason.
func (x *execution) unsaved(how ending, err error) ending {
	if x.outbox.finalStatus(how) == behavior.Failed {
		slog.Warn("a login was not saved", "execution", x.id, "error", err)
		return how
	}
	failed := failure(err.Error())
	failed.at, failed.traceID = x.now(), how.traceID
	return failed
}
