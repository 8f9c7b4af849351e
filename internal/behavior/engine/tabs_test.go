package engine

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/pool"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/behavior/store"
)

func TestNoKeyStaysDown(t *testing.T) {
	for name, c := range map[string]struct {
		stop   func(b *bench, id string, page *fakePage)
		status behavior.Status
		reason string
	}{
		"abort":  {func(b *bench, _ string, _ *fakePage) { must(b.Abort(b.ctx, Command{Reason: "enough"})) }, behavior.Aborted, "enough"},
		"unload": {func(b *bench, _ string, _ *fakePage) { must(b.Unload(b.ctx, Command{}, "main")) }, behavior.Aborted, "unloaded"},
		"pause":  {func(b *bench, _ string, _ *fakePage) { must(b.Pause(b.ctx, Command{})) }, behavior.Paused, ""},
		"kill":   {func(b *bench, _ string, _ *fakePage) { must(0, b.Kill(b.ctx, "oops")) }, behavior.Aborted, "stopped by the kill switch: oops"},
		"shutdown": {func(b *bench, _ string, _ *fakePage) {
			must(0, b.engine.Close())
			b.Project = newBench(b.t, b.dir).Project
		}, behavior.Interrupted, "shut down"},
		"swap": {func(b *bench, id string, _ *fakePage) {
			b.register("other", counter)
			_, _, err := b.Swap(b.ctx, id, Dispatch{Name: "other"})
			must(0, err)
			b.pass(frame)
		}, behavior.Running, ""},
		"kill from another process": {func(b *bench, _ string, _ *fakePage) {
			must(0, safety.NewLatch(b.engine.Root.StateDir()).Engage(""))
			b.pass(100 * time.Millisecond)
		}, behavior.Aborted, "kill switch"},
		"hung page": {func(b *bench, _ string, page *fakePage) {
			page.with(func() { page.frozen = true })
			b.pass(watchdogTimeout + watchdogInterval)
		}, behavior.Failed, "watchdog: no tick for 5000 ms: the page is hung"},
		"hung tick": {func(b *bench, _ string, page *fakePage) {
			page.with(func() { page.onCommit = func() { <-b.ctx.Done() } })
			b.pass(watchdogTimeout + abandonAfter + 3*watchdogInterval)
		}, behavior.Failed, "watchdog"},
		"lost page": {func(b *bench, _ string, page *fakePage) {
			page.lose(errors.New("the page crashed"))
			b.pass(frame)
		}, behavior.Failed, "the page crashed"},
		"another origin": {func(b *bench, _ string, page *fakePage) {
			page.visit("http://localhost:3001/")
			b.pass(frame)
		}, behavior.Paused, "not the origin"},
		"a leaf denied since": {func(b *bench, _ string, _ *fakePage) {
			b.configure(`{"deniedActions": ["key_hold"]}`)
			b.pass(refreshInterval)
		}, behavior.Failed, "denied by policy"},
		"a leaf denied just before new sensors": {func(b *bench, id string, _ *fakePage) {
			b.configure(`{"deniedActions": ["key_hold"]}`)
			_, err := b.SetParameters(b.ctx, id, nil, map[string]string{"x": "1"})
			b.refused(err, safety.Code, "denied by policy")
			b.pass(refreshInterval)
		}, behavior.Failed, "denied by policy"},
		"a denied selector that the page refuses": {func(b *bench, _ string, _ *fakePage) {
			b.configure(`{"deniedSelectors": ["!"]}`)
			b.pass(refreshInterval)
		}, behavior.Failed, "not a selector"},
	} {
		t.Run(name, func(t *testing.T) {
			onVirtualClock(t, `{}`, func(b *bench) {
				id, page := b.drive(holdLeft)
				b.pass(time.Second)
				b.equal("held before", page.down(), []string{"ArrowLeft"})
				c.stop(b, id, page)
				b.equal("held after", page.down(), []string{})
				b.ended(id, c.status, c.reason)
				b.pass(time.Second)
				b.equal("presses", read(page, &page.presses), 1)
				b.equal("the page is closed", page.Err() != nil, !c.status.Live())
			})
		})
	}
}

func TestAnExecutionWaitsOffItsOrigin(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id, page := b.drive(holdLeft)
		page.visit("https://elsewhere.test/")
		_, reason, _ := b.Wait(b.ctx, id, time.Minute)
		b.equal("wait reason", reason, WaitPaused)
		_, err := b.Resume(b.ctx, Command{})
		b.refused(err, safety.Code, "not the origin")
		page.visit(site + "back")
		must(b.Resume(b.ctx, Command{}))
		b.pass(2 * frame)
		b.equal("held", page.down(), []string{"ArrowLeft"})
	})
}

func TestASwapKeepsAKeyThatBothTreesHold(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id, page := b.drive(holdLeft)
		b.register("both", `{"type":"parallel","children":[`+holdLeft+`,`+counter+`]}`)
		b.register("bad", `{"type":"condition","name":"element_visible","parameters":{"selector":"!"}}`)
		b.pass(time.Second)
		_, _, err := b.Swap(b.ctx, id, Dispatch{Name: "bad"})
		b.refused(err, behavior.CodeValidation, "not a selector")
		b.equal("after a refused swap", b.status(id).BehaviorName, "main")
		_, _, err = b.Swap(b.ctx, id, Dispatch{Name: "both"})
		b.pass(time.Second)
		b.equal("held, presses and error", []any{page.down(), read(page, &page.presses), err}, []any{[]string{"ArrowLeft"}, 1, nil})
	})
}

func TestAKeptPageIsTakenOverOnce(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		first := b.run(holdLeft, Load{Target: &Target{URL: site, KeepOpen: true, Sensors: map[string]string{"hp": "game.hp"}}})
		page := b.lastPage()
		takeOver := func(from string) (string, error) {
			return b.dispatch("main", Load{Target: &Target{ExecutionID: from, KeepOpen: true}})
		}
		_, err := takeOver(first)
		b.refused(err, store.CodeNotFound, "left no page open")

		must(b.Abort(b.ctx, Command{}))
		_, shown, err := b.Tab(b.ctx, "")
		b.equal("a kept page rests and can be looked at", []any{read(page, &page.resting), shown, err}, []any{true, first, nil})
		second := must(takeOver(first))
		b.pass(time.Second)
		b.equal("held and sensors", []any{page.down(), read(page, &page.settings).Sensors}, []any{[]string{"ArrowLeft"}, map[string]string{"hp": "game.hp"}})
		_, err = takeOver(first)
		b.refused(err, store.CodeNotFound, "left no page open")

		must(b.Abort(b.ctx, Command{}))
		must(b.Unload(b.ctx, Command{ExecutionID: second}, ""))
		b.pass(0)
		b.equal("closed by unload", page.Err(), "closed")
	})
}

func TestSensorsAndSettingsReachThePage(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id, page := b.drive(counter)
		must(b.SetParameters(b.ctx, id, nil, map[string]string{"x": "game.x"}))
		b.equal("sensors", read(page, &page.settings).Sensors, map[string]string{"x": "game.x"})
		page.with(func() {
			page.update.Changes = []behavior.Change{{Key: "x", Value: 3.0}, {Key: "semantic_decision_safe", Value: true}}
			page.update.Refusals = []string{"#buy is denied"}
		})
		b.pass(frame)
		b.equal("blackboard", b.status(id).BlackboardJSON, `{"x":3,"resource_count":1}`)

		b.configure(`{"allowSensors": false, "deniedSelectors": ["#buy"]}`)
		b.pass(refreshInterval)
		settings := read(page, &page.settings)
		b.equal("after editing the settings", []any{len(settings.Sensors), settings.DeniedSelectors}, []any{0, []string{"#buy"}})
		b.equal("the page's refusal is audited", slices.Contains(b.events(), "safety/refuse"), true)
		_, err := b.SetParameters(b.ctx, id, nil, map[string]string{"x": "game.x"})
		b.refused(err, safety.Code, "allowSensors")
	})
}

func TestTargetsThatAreRefused(t *testing.T) {
	onVirtualClock(t, `{"allowlistOrigins": ["http://localhost:3000"], "allowSensors": false}`, func(b *bench) {
		b.register("main", holdLeft)
		_, err := b.dispatch("main", Load{})
		b.refused(err, behavior.CodeValidation, "needs a page")
		for part, target := range map[string]Target{
			"not in allowlistOrigins": {URL: "http://localhost:3001/"},
			"not an address":          {URL: "javascript:alert(1)"},
			"allowAttach":             {URL: site, CDPURL: "http://localhost:9222"},
			"allowSensors":            {URL: site, Sensors: map[string]string{"a": "1"}},
		} {
			_, err := b.dispatch("main", Load{Target: &target})
			b.refused(err, safety.Code, part)
		}
		b.equal("pages opened and executions counted", []any{len(b.opened), b.engine.live.Load()}, []any{0, 0})

		for range pool.MaxTabs {
			must(b.dispatch("main", Load{Target: &Target{URL: site}}))
		}
		_, err = b.dispatch("main", Load{Target: &Target{URL: site}})
		b.refused(err, behavior.CodeValidation, "which is the limit")
	})
}

func TestATriggerWithABadSelectorStopsNothingElse(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		earlier, _ := b.drive(counter)
		b.trigger("bad", `{"type":"condition","name":"element_visible","parameters":{"selector":"!"}}`, "true", 0.9)
		b.trigger("good", `{"type":"guard","name":"element_visible","parameters":{"selector":"#ok"}}`, "true", 0.5)
		later, page := b.drive(counter)
		b.pass(2 * frame)
		for _, id := range []string{earlier, later} {
			state := b.status(id).State
			b.equal("errors and firings", []any{state.TriggerErrors, state.Measures.InterruptCount}, []any{map[string]string{"bad": "! is not a selector"}, 1})
		}
		b.equal("watches", len(read(page, &page.settings).Watches), 1)
	})
}
