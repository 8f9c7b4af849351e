package behavior

import "testing"

func TestResultsAndActivePaths(t *testing.T) {
	guarded := func(test string, children ...string) string {
		return branch("guard", "", children...)[:1] + `"guard":` + test + "," + branch("guard", "", children...)[1:]
	}
	missing := when("absent > 0")
	for _, c := range []struct{ name, tree, results, path string }{
		{"empty sequence", seq(), "S", "root"},
		{"empty selector", sel(), "F", "root"},
		{"sequence succeeds", seq(pass, pass), "S", "root"},
		{"sequence fails", seq(pass, flop, pass), "F", "root/seq_1_condition"},
		{"selector fails", sel(flop, flop), "F", "root"},
		{"nested", sel(flop, seq(sleep(99))), "R", "root/sel_1_sequence/seq_0_action"},
		{"inverter", not(pass), "F", "root/inv"},
		{"inverter passes running", not(sleep(10)), "RF", "root/inv"},
		{"guard node", guarded(pass, sleep(99)), "R", "root/guard_child"},
		{"guard node fails", guarded(flop, pass), "F", "root/guard_cond"},
		{"running guard node fails", guarded(sleep(10), pass), "FFF", "root/guard_cond"},
		{"childless guard", guarded(pass), "S", "root/guard_cond"},
		{"named guard", `{"type":"guard","name":"timer_elapsed","parameters":{"threshold_ticks":2},"children":[` + pass + `]}`, "FS", "root/guard_child"},
		{"timeout", branch("timeout", `"timeout_ms":20`, sleep(99)), "RRFRRF", "root/timeout_exceeded"},
		{"timeout field", `{"type":"timeout","timeout_ms":10,"parameters":{"timeout_ms":99},"children":[` + sleep(99) + `]}`, "RF", "root/timeout_exceeded"},
		{"timeout counts from entry", memSeq(sleep(30), branch("timeout", `"timeout_ms":20`, sleep(99))), "RRRRRF", "root/seq_1_timeout/timeout_exceeded"},
		{"repeater", branch("repeater", `"count":3`, pass), "RRSRRS", "root/repeat"},
		{"repeater fails", branch("repeater", "", flop), "F", "root/repeat"},
		{"retry", branch("retry", `"attempts":2`, flop), "RFRF", "root/retry"},
		{"retry succeeds", branch("retry", "", cond("timer_elapsed", `"threshold_ticks":3`)), "RRS", "root/retry"},
		{"cooldown", branch("cooldown", `"ms":30`, pass), "SFFSF", "root"},
		{"parallel waits for all", par(sleep(10), sleep(20)), "RRSR", "root/par_0_action"},
		{"parallel needs one", branch("parallel", `"success_count":1`, flop, sleep(99), sleep(10)), "RS", "root/par_2_action"},
		{"parallel out of reach", branch("parallel", `"success_count":2`, flop, sleep(99), not(sleep(10))), "RF", "root/par_2_inverter/inv"},
		{"wait goes by the global tick", act("wait", `"ticks":3`), "RRSRRS", "root"},
		{"missing key", missing, "F", "root"},
		{"missing key under an inverter", not(missing), "F", "root/inv"},
		{"missing key deep under an inverter", not(sel(seq(pass, missing), flop)), "F", "root/inv"},
		{"a selector moves past a missing key", sel(missing, pass), "S", "root/sel_1_action"},
		{"an expression that is no boolean", not(when("1 + 1")), "F", "root/inv"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := begin(t, c.tree, Options{}).want(c.results)
			equal(t, "active path", r.Snapshot().ActivePath, c.path)
		})
	}
}

func TestReactiveSequenceRepeatsEarlierChildrenAndMemoryDoesNot(t *testing.T) {
	begin(t, seq(bump("n"), sleep(20)), Options{}).want("RRS").has("n", "3")
	begin(t, memSeq(bump("n"), sleep(20)), Options{}).want("RRS").has("n", "1").want("R").has("n", "2")
	begin(t, branch("selector", `"memory":true`, when("go"), sleep(20)), Options{}).
		set(`"go":false`).want("R").set(`"go":true`).want("RS")
}

func TestParallelDoesNotTickFinishedChildrenAndHaltsTheRest(t *testing.T) {
	tree := branch("parallel", `"success_count":2`, bump("n"), holdKey("a"), sleep(20))
	begin(t, tree, Options{}).want("RR").did("press a").want("S").has("n", "1").did("release a")
}

func TestHaltReachesEveryRunningDescendant(t *testing.T) {
	deep := par(
		not(seq(holdKey("a"))),
		branch("timeout", "", branch("retry", "", branch("cooldown", `"ms":5`, tool("slow")))),
		branch("repeater", "", par(sel(flop, holdKey("b")), tool("slower"))),
	)
	r := begin(t, seq(when("go"), deep), Options{}).set(`"go":true`)
	r.want("RR").did("start slow", "start slower", "press a", "press b")
	r.set(`"go":false`).want("F").did("cancel slow", "cancel slower", "release b", "release a")
	equal(t, "nodes", r.Snapshot().Nodes, "FFHHHHHHHHHHHfHH")
}

func TestRunningChildOfAReactiveNodeMayChange(t *testing.T) {
	r := begin(t, sel(seq(when("left"), holdKey("ArrowLeft")), holdKey("ArrowRight")), Options{})
	r.set(`"left":false`).want("R").did("press ArrowRight")
	r.set(`"left":true`).want("R").did("release ArrowRight", "press ArrowLeft")
	r.set(`"left":false`).want("R").did("release ArrowLeft", "press ArrowRight")
}

func TestHaltResetsRetryAndRepeatCounters(t *testing.T) {
	for tree, last := range map[string]string{branch("retry", `"attempts":3`, flop): "F", branch("repeater", `"count":3`, pass): "S"} {
		r := begin(t, seq(when("go"), tree), Options{})
		r.set(`"go":true`).want("RR").set(`"go":false`).want("F").set(`"go":true`).want("RR" + last)
	}
}

func TestHaltResetsTimersAndMemoryButNotACooldown(t *testing.T) {
	interrupt := func(tree, before, after string) *rig {
		t.Helper()
		return begin(t, seq(when("go"), tree), Options{}).
			set(`"go":true`).want(before).set(`"go":false`).want("F").set(`"go":true`).want(after)
	}
	interrupt(sleep(30), "RR", "RRRS")
	interrupt(branch("timeout", `"timeout_ms":30`, sleep(99)), "RR", "RRRF")
	interrupt(memSeq(bump("n"), sleep(99)), "RR", "R").has("n", "2")
	interrupt(par(bump("n"), sleep(99)), "RR", "R").has("n", "2")
	interrupt(branch("sequence", `"memory":"keep"`, bump("n"), sleep(20)), "RR", "RRS").has("n", "1")
	interrupt(memSeq(branch("cooldown", `"ms":40`, pass), sleep(99)), "RR", "FR")
}

func TestEndlessRetryOverAnInstantChildYieldsEachTick(t *testing.T) {
	begin(t, branch("retry", "", seq(bump("n"), flop)), Options{}).want("RRR").has("n", "3")
	begin(t, branch("repeater", "", bump("n")), Options{}).want("RRR").has("n", "3")
}

func TestChildThatFinishesOnTheDeadlineTickBeatsTheTimeout(t *testing.T) {
	begin(t, branch("timeout", `"timeout_ms":30`, sleep(30)), Options{}).want("RRRS")
	begin(t, branch("timeout", `"timeout_ms":30`, sleep(31)), Options{}).want("RRRF")
}

func TestKeyHeldByTheOldAndTheNewBranchStaysDown(t *testing.T) {
	r := begin(t, sel(seq(when("run"), par(holdKey("KeyW"), holdKey("Shift"))), holdKey("w")), Options{})
	r.set(`"run":false`).want("R").did("press w")
	r.set(`"run":true`).want("R").did("press Shift")
	r.set(`"run":false`).want("R").did("release Shift")
}

func TestInputWantedAndHaltedWithinOneTickIsNeverPressed(t *testing.T) {
	begin(t, par(holdKey("a"), flop), Options{}).want("FF").did()
}

func TestHeldInputsFollowTheirExpressions(t *testing.T) {
	r := begin(t, par(act("key_hold", `"key":{"$expr":"k"}`), act("mouse_hold", `"x":{"$expr":"x"},"y":5`)), Options{})
	r.set(`"k":"a","x":1`).want("RR").did("press a", "press left button")
	r.set(`"k":"b","x":2`).want("R").did("release a", "press b", "press left button")
	r.set(`"k":"no such key"`).want("F").did("release b", "release left button")
	mentioned(t, r.Snapshot().Errors, "root/par_0_action", "no such key")
}

func TestActionThatIsPutOffStaysRunningUntilItsTurn(t *testing.T) {
	r := begin(t, par(tool("t"), holdKey("a")), Options{})
	r.world.busy = true
	r.want("RR").did()
	r.world.busy = false
	r.want("RR").did("start t", "press a")
	r.world.busy = true
	r.Pause()
	r.did("cancel t", "release a")
	equal(t, "actions dispatched", r.Snapshot().ActionsDispatched, 2)
}

func TestCallToolWaitsForItsResult(t *testing.T) {
	r := begin(t, act("call_tool", `"tool":"t","args":{"ids":[{"$expr":"id + 1"}]},"into":"order"`), Options{})
	r.want("F").did()
	mentioned(t, r.Snapshot().MissingKeys, "[id]")
	r.set(`"id":1`).want("RR").did("start t")
	equal(t, "args", jsonText(r.world.actions[0].Params["args"]), `{"ids":[2]}`)
	r.answer(map[string]int{"total": 3}, "").want("S").has("order", `{"total":3}`)
	r.want("R").answer(nil, "no such order").want("F").has("order", `{"total":3}`)
	mentioned(t, r.Snapshot().Errors, "no such order")
	r.want("R").answer(string(make([]byte, MaxValueBytes)), "").want("F")
	mentioned(t, r.Snapshot().Errors, "the result is larger than")
}

func TestResultOfAHaltedCallIsNotTakenForTheNext(t *testing.T) {
	r := begin(t, seq(when("go"), tool("t")), Options{})
	r.set(`"go":true`).want("R").set(`"go":false`).want("F").answer(nil, "")
	r.set(`"go":true`).want("RR").did("start t", "cancel t", "start t")
}

func TestKeptPlaceDoesNotRepeatAClickThatWentThrough(t *testing.T) {
	form := branch("sequence", `"memory":"keep"`, act("click", `"selector":"#submit"`), sleep(999))
	start := func() *rig {
		return begin(t, sel(when("banner"), form), Options{}).set(`"banner":false`).want("R").did("start click")
	}
	start().answer(nil, "").set(`"banner":true`).want("S").set(`"banner":false`).want("RR").did()
	start().set(`"banner":true`).want("S").answer(nil, "").set(`"banner":false`).want("RR").did("cancel click")
	start().set(`"banner":true`).want("S").set(`"banner":false`).want("R").did("cancel click", "start click")
	start().set(`"banner":true`).want("S").answer(nil, "cancelled").set(`"banner":false`).want("R").did("cancel click", "start click")
}

func TestFinishStopsTheTickAndReleasesInputs(t *testing.T) {
	tree := par(holdKey("a"), sel(seq(cond("timer_elapsed", `"threshold_ticks":2`), not(act("finish", ""))), sleep(99)), seq(bump("n"), sleep(99)))
	r := begin(t, tree, Options{}).want("RE").did("press a", "release a").has("n", "1")
	equal(t, "status", r.Status(), Success)
	r.run(1)
	equal(t, "ticks", r.Ticks(), 2)
	equal(t, "status", begin(t, act("finish", `"status":"failed"`), Options{}).want("E").Status(), Failed)
}
