package engine

import (
	"slices"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/jsjson"
)

func TestATreeTicksAtTheConfiguredRate(t *testing.T) {
	for settings, want := range map[string]int{`{}`: 60, `{"tickRateHz": 10}`: 10} {
		onVirtualClock(t, settings, func(b *bench) {
			id := b.run(counter, Load{})
			b.pass(time.Second)
			x := b.status(id)
			b.equal("ticks", x.CurrentTick, want)
			b.equal("count", jsjson.Plain(Blackboard(x)), map[string]any{"resource_count": want})
			b.equal("actual_hz", x.State.Measures.ActualHz, want)
			b.equal("late ticks", x.State.Measures.LateTicks, 0)
		})
	}
}

func TestEndings(t *testing.T) {
	for name, c := range map[string]struct {
		tree   string
		load   Load
		status behavior.Status
		cause  behavior.Cause
	}{
		"once succeeds": {counter, Load{Mode: behavior.Once}, behavior.Success, behavior.CauseFinished},
		"once fails":    {`{"type":"condition","name":"hp_below"}`, Load{Mode: behavior.Once}, behavior.Failed, behavior.CauseFinished},
		"finish":        {`{"type":"action","name":"finish"}`, Load{}, behavior.Success, behavior.CauseFinished},
		"time limit":    {counter, Load{MaxDuration: 300 * time.Millisecond}, behavior.Aborted, behavior.CauseExpired},
	} {
		t.Run(name, func(t *testing.T) {
			onVirtualClock(t, `{}`, func(b *bench) {
				id := b.run(c.tree, c.load)
				b.pass(time.Second)
				stored := must(b.db.Execution(b.ctx, id))
				b.equal("stored ending", []any{stored.Status, stored.State.Cause}, []any{c.status, c.cause})
				b.equal("events", b.events(), []string{"behavior/register", "execution/start", "execution/stop"})
				b.equal("ticks in the metrics", must(b.db.Metrics(b.ctx, id, "", store.Range{}))[0].TickCount, stored.CurrentTick)
				b.equal("spool entries", len(must(b.db.Spool(b.ctx, true, store.Range{}))), 1)
				b.replaysIdentically(id)
			})
		})
	}
}

func TestNothingIsLeftRunningWhenIdle(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		b.run(counter, Load{Mode: behavior.Once})
		b.pass(time.Second)
		b.workers.Wait() // the bubble would report a deadlock, or run for ever, if any were left
		b.equal("executions held", len(b.owned()), 0)
		b.equal("live count", b.engine.live.Load(), 0)
	})
}

func TestMissedTicksAreCountedAndDropped(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id, other := b.run(counter, Load{}), b.run(counter, Load{})
		must(0, b.own(id).between(b.ctx, func() error { time.Sleep(time.Second / 2); return nil }))
		b.pass(time.Second / 2)
		m := b.status(id).State.Measures
		b.equal("ticks and late ticks", []int64{m.TickCount, m.LateTicks}, []int64{31, 29})
		b.equal("the other execution's ticks", b.status(other).CurrentTick, 60)
	})
}

func TestPauseStopsTheTicksAndResumeGoesOn(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id := b.run(counter, Load{})
		b.pass(time.Second)
		must(b.Pause(b.ctx, Command{Reason: "lunch"}))
		b.equal("stored status", must(b.db.Execution(b.ctx, id)).Status, behavior.Paused)
		b.pass(2 * watchdogTimeout)
		b.ended(id, behavior.Paused, "lunch")
		must(b.Resume(b.ctx, Command{}))
		b.pass(time.Second)
		x := b.status(id)
		b.equal("after resuming", []any{x.Status, x.CurrentTick, x.Error, x.State.Measures.LateTicks, x.State.Measures.ActualHz}, []any{behavior.Running, 120, nil, 0, 60})
		b.replaysIdentically(id)
	})
}

func TestSwapKeepsTheIDAndTheBlackboard(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id := b.run(counter, Load{})
		b.register("healer", `{"type":"action","name":"heal"}`)
		b.pass(time.Second)
		swapped, _, err := b.Swap(b.ctx, "", Dispatch{Name: "healer", Parameters: object(`{"dose":2}`)})
		b.equal("swapped", []any{swapped.ID, swapped.BehaviorName, err}, []any{id, "healer", nil})
		b.pass(time.Second)
		b.equal("blackboard", b.status(id).BlackboardJSON, `{"resource_count":60,"dose":2,"healing":true}`)
		b.equal("executions", len(must(b.Executions(b.ctx, "", store.Range{}))), 1)
		b.replaysIdentically(id)
	})
}

func TestParametersReachTheNodesAndReset(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		b.register("main", `{"type":"action","name":"set","parameters":{"key":"double","value":{"$expr":"speed * 2"}}}`)
		x, _, err := b.Dispatch(b.ctx, Dispatch{Name: "main", Parameters: object(`{"speed":1}`)}, Load{}, "")
		must(x, err)
		must(b.SetParameters(b.ctx, x.ID, object(`{"speed":5,"extra":true}`), nil))
		b.pass(frame)
		b.equal("after set", b.status(x.ID).BlackboardJSON, `{"speed":5,"parameters":{"extra":true,"speed":5},"extra":true,"double":10}`)
		must(b.Abort(b.ctx, Command{}))
		b.equal("after reset", must(b.ResetParameters(b.ctx, x.ID)).BlackboardJSON, `{"speed":1,"parameters":{},"double":10}`)
	})
}

func TestATriggerPreemptsAndTheTreeStartsAgain(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id, urgent := b.run(counter, Load{}), b.run(counter, Load{Priority: 1})
		b.trigger("rescue", `{"type":"action","name":"set","parameters":{"key":"hp","value":100}}`, "hp < 30", 0.9)
		must(0, b.set(id, "hp", 10.0))
		must(0, b.set(urgent, "hp", 10.0))
		_, reason, _ := b.Wait(b.ctx, id, time.Minute)
		b.equal("wait reason", reason, WaitInterrupted)
		b.pass(time.Second - frame)
		b.equal("blackboard", b.status(id).BlackboardJSON, `{"hp":100,"resource_count":59}`)
		b.equal("interrupts above its priority", b.status(urgent).State.Measures.InterruptCount, 0)
		b.equal("last_fired_at is stored", must(b.db.Trigger(b.ctx, "rescue")).LastFiredAt != nil, true)
		b.equal("the firing is audited", slices.Contains(b.events(), "trigger/fire"), true)
		b.replaysIdentically(id)
	})
}

func TestTriggersFollowTheirScopeAndOtherProcesses(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id, other := b.run(counter, Load{}), newBench(b.t, b.dir)
		for name, scope := range map[string][]string{"elsewhere": {"another"}, "here": {"main"}} {
			g := store.Trigger{Name: name, BehaviorName: "late", ConditionType: "timer_elapsed", ConditionParams: object(`{}`), Priority: 1, CooldownMs: 60_000}
			g.AppliesTo = scope
			_, warnings, err := other.RegisterTrigger(b.ctx, g, Permit{})
			b.equal("warnings for an unregistered behavior", []any{len(warnings), err}, []any{1, nil})
		}
		b.pass(2 * refreshInterval)
		b.equal("triggers that cannot run", len(b.status(id).State.TriggerErrors), 1)

		other.register("late", counter)
		b.pass(2 * refreshInterval)
		x := b.status(id)
		b.equal("interrupts, errors, and whether here fired", []any{x.State.Measures.InterruptCount, len(x.State.TriggerErrors), x.State.Fired["here"] != ""}, []any{1, 0, true})
	})
}

func TestWaitReportsEachPieceOfNewsOnce(t *testing.T) {
	onVirtualClock(t, `{"stuckThreshold": 30}`, func(b *bench) {
		id := b.run(`{"type":"selector","children":[
			{"type":"sequence","children":[{"type":"condition","name":"semantic_check","parameters":{"key":"safe"}},{"type":"action","name":"wait","parameters":{"ticks":1000}}]},
			{"type":"action","name":"request_semantic_evaluation","parameters":{"key":"safe"}}]}`, Load{})
		next := func(want string) {
			b.t.Helper()
			_, reason, err := b.Wait(b.ctx, id, 2*time.Second)
			b.equal("wait", []any{reason, err}, []any{want, nil})
		}
		b.pass(10 * frame) // it asks before anyone waits
		next(WaitQuestion)
		must(0, b.set(id, "semantic_decision_safe", true))
		next(WaitStuck)
		next(WaitTimeout)
		b.equal("stuck ends nothing", []any{b.status(id).Status, b.status(id).StuckScore}, []any{behavior.Running, 1})
		b.equal("stuck score after unstick", must(b.Unstick(b.ctx, Command{})).StuckScore, 0)
		next(WaitStuck)
		time.AfterFunc(time.Second, func() { _, _ = b.Abort(b.ctx, Command{}) })
		next(WaitEnded)
	})
}

func TestAnExecutionBelongsToItsProcess(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id, other := b.run(counter, Load{}), newBench(b.t, b.dir)
		b.pass(time.Second)
		x, tree, err := other.Tree(b.ctx, "")
		b.equal("seen from outside", []any{x.Status, x.CurrentTick > 30, tree.Nodes, tree.Program.Definition.Name, err}, []any{behavior.Running, true, "S", "main", nil})
		_, err = other.Abort(b.ctx, Command{ExecutionID: id})
		b.refused(err, behavior.CodeValidation, "belongs to another process")
		b.refused(other.set(id, "k", 1.0), behavior.CodeValidation, "belongs to another process")
		_, err = other.Restore(b.ctx, must(other.Snapshot(b.ctx, "s", "")).Name)
		b.refused(err, behavior.CodeValidation, "is running")

		time.AfterFunc(time.Second, func() { _ = b.engine.Close() })
		x, reason, _ := other.Wait(b.ctx, id, time.Minute)
		b.equal("after its process shut down", []any{reason, x.Status}, []any{WaitEnded, behavior.Interrupted})
		other.replaysIdentically(id)
	})
}

func TestASubtreeIsPinnedAtLoad(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		b.register("inner", counter)
		before := b.run(`{"type":"subtree","parameters":{"name":"inner"}}`, Load{})
		b.register("inner", `{"type":"action","name":"heal"}`)
		after := must(b.dispatch("main", Load{}))
		b.pass(frame)
		b.equal("blackboards", b.status(before).BlackboardJSON+b.status(after).BlackboardJSON, `{"resource_count":1}{"healing":true}`)
	})
}

func TestALoadCanBeRetried(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		b.register("main", counter)
		first, _, _ := b.Dispatch(b.ctx, Dispatch{Name: "main"}, Load{}, "request-1")
		b.register("other", counter)
		_, _, err := b.Swap(b.ctx, first.ID, Dispatch{Name: "other"})
		b.equal("swap", err, nil)
		second, _, err := b.Dispatch(b.ctx, Dispatch{Name: "main"}, Load{}, "request-1")
		b.equal("the retry", []any{second.ID, len(b.owned()), err}, []any{first.ID, 1, nil})
	})
}

func TestAPanicFailsOneExecution(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		other := b.run(counter, Load{})
		id, page := b.drive(holdLeft)
		page.with(func() { page.onCommit = func() { panic("boom") } })
		b.pass(time.Second)
		b.ended(id, behavior.Failed, "internal fault: boom")
		b.equal("held", page.down(), []string{})
		b.equal("the other's ticks", b.status(other).CurrentTick, 60)
	})
}

func TestP99IsWithinAnEighth(t *testing.T) {
	for _, slow := range []time.Duration{7, 100, 1500, 3 * time.Millisecond, time.Second} {
		var m meter
		m.count(time.Hour, 0)
		for range 50 {
			m.count(slow, 0)
			m.count(1, 0)
		}
		if got := m.p99(); got < slow || got > slow+slow/8 {
			t.Errorf("p99 = %v, want from %v to an eighth more", got, slow)
		}
	}
}

func TestFramesAreHeldToTheTickRate(t *testing.T) {
	for display, want := range map[int]int{30: 300, 60: 600, 144: 600} {
		p := pace{period: frame}
		p.restart(time.Time{})
		ticks := 0
		for i := 1; i <= 10*display; i++ {
			jitter := time.Duration(i%3) * 3 * time.Millisecond
			if _, due := p.onFrame(time.Time{}.Add(time.Duration(i)*time.Second/time.Duration(display) + jitter)); due {
				ticks++
			}
		}
		if ticks < want || ticks > want+2 {
			t.Errorf("%d frames a second for 10 s gave %d ticks, want %d", display, ticks, want)
		}
	}
}

func TestAnAbortWithoutAnIDStopsWhatIsRunningFirst(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		running, paused := b.run(counter, Load{}), b.run(counter, Load{})
		must(b.Pause(b.ctx, Command{}))
		b.equal("aborted", []string{must(b.Abort(b.ctx, Command{})).ID, must(b.Abort(b.ctx, Command{})).ID}, []string{running, paused})
	})
}
