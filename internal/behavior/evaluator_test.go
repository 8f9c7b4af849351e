package behavior

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

func trigger(t testing.TB, spec TriggerSpec, tree string) *Trigger {
	t.Helper()
	made, err := NewTrigger(spec, compile(t, tree))
	if err != nil {
		t.Fatal(err)
	}
	return made
}

// on describes a trigger that fires while the key of its name is true.
func on(name string, priority float64) TriggerSpec {
	return TriggerSpec{Name: name, ConditionType: "expr", Params: map[string]any{"expr": name}, Priority: priority}
}

func TestModeOnceEndsWithTheRootsFirstResult(t *testing.T) {
	equal(t, "status", begin(t, sleep(10), Options{Mode: Once}).want("RS").Status(), Success)
	end := begin(t, sel(when("hp > 0"), flop), Options{Mode: Once}).want("F").Snapshot()
	equal(t, "status", end.Status, Failed)
	equal(t, "reason", end.Reason, "the tree failed at root/sel_0_condition: hp is not on the blackboard")
}

func TestTimeLimitLeavesOutPauses(t *testing.T) {
	r := begin(t, holdKey("a"), Options{MaxDuration: 30 * time.Millisecond}).want("RR")
	r.Pause()
	r.did("press a", "release a")
	r.run(50)
	equal(t, "ticks while paused", r.Ticks(), 2)
	r.Resume(r.now)
	equal(t, "status", r.want("RR").Status(), Running)
	r.want("R").did("press a", "release a")
	equal(t, "cause", r.Snapshot().Cause, CauseExpired)
	equal(t, "duration", r.Snapshot().DurationMs, 30)
}

func TestSwapKeepsTheBlackboardAndASharedKey(t *testing.T) {
	r := begin(t, par(bump("n"), holdKey("a"), holdKey("b"), tool("t")), Options{}).want("R").did("start t", "press a", "press b")
	r.Swap(compile(t, par(bump("n"), holdKey("b"))))
	r.want("R").has("n", "2").did("cancel t", "release a")
	r.End(Aborted, "enough")
	r.did("release b")
}

func TestTriggerPreemptsAndTheTreeStartsAgain(t *testing.T) {
	r := begin(t, memSeq(bump("starts"), holdKey("a")), Options{}).set(`"hp":31`)
	spec := TriggerSpec{Name: "low", ConditionType: "hp_threshold", Priority: 0.5, CooldownMs: 50}
	r.SetTriggers([]*Trigger{trigger(t, spec, memSeq(bump("heals"), sleep(10)))})
	r.want("R").did("press a").set(`"hp":30`).want("R").did("release a")
	equal(t, "trigger", r.Snapshot().Trigger, "low")
	r.want("S").want("RRR").did("press a").has("starts", "2").has("heals", "1")
	r.want("R").has("heals", "2")
	equal(t, "interrupts", r.Snapshot().InterruptCount, 2)
	equal(t, "last fired", r.Snapshot().Fired["low"].UnixMilli(), testEpoch.UnixMilli()+60)
}

func TestTriggerMustOutrankWhatIsRunning(t *testing.T) {
	r := begin(t, holdKey("a"), Options{Priority: 0.2})
	r.SetTriggers([]*Trigger{
		trigger(t, on("weak", 0.2), holdKey("w")), trigger(t, on("low", 0.5), holdKey("l")),
		trigger(t, on("peer", 0.5), holdKey("p")), trigger(t, on("high", 0.9), sleep(10)),
	})
	r.set(`"weak":true`).want("R").did("press a")
	r.set(`"low":true,"peer":true`).want("RR").did("release a", "press l")
	r.set(`"low":false,"peer":false,"high":true`).want("R").did("release l")
	r.set(`"high":false`).want("SR").did("press a") // the lower trigger does not resume
}

func TestWhileTriggerLoopsUntilItsConditionClears(t *testing.T) {
	spec := on("danger", 1)
	spec.While = true
	r := begin(t, holdKey("a"), Options{Mode: Once}).set(`"danger":true`)
	r.SetTriggers([]*Trigger{trigger(t, spec, bump("n"))})
	r.want("SSS").has("n", "3").set(`"danger":false`).want("R").did("press a")
	equal(t, "firings", r.count(EventTrigger), 1)
}

func TestRemovingARunningTriggerHaltsItAndRepeatingItDoesNot(t *testing.T) {
	r := begin(t, pass, Options{}).set(`"go":true`)
	r.SetTriggers([]*Trigger{trigger(t, on("go", 1), holdKey("a"))})
	r.want("R").did("press a")
	r.SetTriggers([]*Trigger{trigger(t, on("other", 2), pass), trigger(t, on("go", 1), holdKey("a"))})
	r.want("R").did()
	r.SetTriggers(nil)
	r.did("release a").want("S")
}

func TestTriggerConditions(t *testing.T) {
	for _, c := range []struct{ kind, parameters, blackboard, want string }{
		{"enemy_proximity", ``, `"enemy_distance":10`, "F"},
		{"enemy_proximity", `"radius":9`, `"enemy_distance":10`, "S"},
		{"semantic", `"key":"k"`, `"semantic_decision_k":true`, "F"},
		{"semantic", `"key":"k"`, `"k":false,"semantic_decision_k":true`, "S"},
		{"semantic", `"key":"k"`, `"semantic_decision_k":{"result":true}`, "S"},
		{"hp_below", ``, `"hp":29`, "F"},
	} {
		r := begin(t, pass, Options{}).set(c.blackboard)
		r.SetTriggers([]*Trigger{trigger(t, TriggerSpec{ConditionType: c.kind, Params: object(t, c.parameters), Priority: 1}, flop)})
		r.want(c.want)
	}
	_, err := CheckCondition("hp_treshold", nil)
	mentioned(t, err, `did you mean "hp_threshold"?`)
}

func TestStuckIsCountedAndEndsNothing(t *testing.T) {
	r := begin(t, branch("sequence", `"memory":"keep"`, bump("starts"), holdKey("a")), Options{StuckThreshold: 3})
	equal(t, "stuck early", r.want("RR").set(`"news":1`).want("RR").Snapshot().Stuck, false)
	equal(t, "stuck", r.set(`"news":1`).want("RRR").Snapshot().Stuck, true)
	equal(t, "stuck events", r.count(EventStuck), 1)
	r.Unstick()
	r.did("press a", "release a").want("R").has("starts", "2")
	equal(t, "stuck after unstick", r.Snapshot().Stuck, false)
	equal(t, "stuck count", r.Snapshot().StuckCount, 1)
	equal(t, "stuck asleep", begin(t, sleep(999), Options{StuckThreshold: 3}).want("RRRRR").Snapshot().Stuck, false)
}

type brokenWorld struct{ *fakeWorld }

func (w brokenWorld) Start(a Action) bool {
	if a.Text("tool") == "broken" {
		panic("out of order")
	}
	return w.fakeWorld.Start(a)
}

func TestFaultWhileTickingFailsTheExecutionAndReleasesInputs(t *testing.T) {
	r := &rig{t: t, world: &fakeWorld{}, now: testEpoch}
	tree := par(holdKey("a"), memSeq(sleep(10), par(tool("t"), holdKey("b"), tool("broken"))))
	r.Evaluator, _ = New(compile(t, tree), brokenWorld{r.world}, Options{})
	r.want("RE").did("press a", "start t", "cancel t", "release a")
	equal(t, "cause", r.Snapshot().Cause, CauseFault)
	mentioned(t, r.Snapshot().Reason, "par_2_action: out of order")
}

func TestRunawayExpressionFailsItsExecution(t *testing.T) {
	r := begin(t, par(holdKey("a"), sel(when("go and all(1..999, all(1..999, true))"), sleep(99))), Options{})
	r.set(`"go":false`).want("R").set(`"go":true`).want("E").did("press a", "release a")
	mentioned(t, r.Snapshot().Reason, "root/par_1_selector/sel_0_condition", "100000 steps")
}

func TestBlackboardLimitsRefuseTheWholeWrite(t *testing.T) {
	large := strings.Repeat("x", MaxValueBytes-2)
	var deep any
	for range MaxValueDepth + 1 {
		deep = []any{deep}
	}
	many := make([]Change, MaxKeys)
	for i := range many {
		many[i].Key = fmt.Sprint(i)
	}
	for want, changes := range map[string][]Change{
		"larger than 1048576":  {{Key: "a", Value: large + "x"}},
		"larger than 4194304":  {{Key: "a", Value: large}, {Key: "b", Value: large}, {Key: "c", Value: large}, {Key: "d", Value: large}},
		"deeper than 64":       {{Key: "a", Value: deep}},
		"longer than 1024":     {{Key: large}},
		"infinite":             {{Key: "a", Value: math.Inf(1)}},
		"more than 10000 keys": many,
	} {
		r := begin(t, pass, Options{})
		mentioned(t, r.Write(append(changes, Change{Key: "fine"})...), want)
		equal(t, "entries", len(r.Blackboard()), 0)
	}
	equal(t, "a full blackboard", CheckBlackboard(many), nil)
}

func TestTreeThatOutgrowsTheBlackboardFailsItsAction(t *testing.T) {
	r := begin(t, act("set", `"key":{"$expr":"'k' + string(n)"},"value":{"$expr":"large"}`), Options{})
	r.set(`"large":"` + strings.Repeat("x", MaxValueBytes-100) + `"`)
	for n, want := range "SSSF" {
		r.set(fmt.Sprint(`"n":`, n)).want(string(want))
	}
	mentioned(t, r.Snapshot().Errors, "the blackboard would be larger")
}

func TestExpressionsCannotGrowParametersPastTheLimit(t *testing.T) {
	r := begin(t, act("call_tool", `"tool":"t","args":{"a":{"$expr":"half"},"b":{"$expr":"half"}}`), Options{})
	r.set(`"half":"` + strings.Repeat("x", MaxValueBytes/2) + `"`).want("F").did()
	mentioned(t, r.Snapshot().Errors, `"parameters" is larger than`)
}

func TestNodesDoNotHoardLargeResults(t *testing.T) {
	// Each tick reaches one more node. If they kept their results, no tick would run out of steps.
	var steps []string
	for i := range 4 {
		steps = append(steps, cond("timer_elapsed", fmt.Sprint(`"threshold_ticks":`, i+1)),
			act("log", fmt.Sprintf(`"message":{"$expr":"repeat('%d', 600000)"}`, i)))
	}
	r := begin(t, seq(steps...), Options{}).want("FFE")
	mentioned(t, r.Snapshot().Reason, "steps of work in one tick")
}

func TestPatternThatCouldStallATickIsRefused(t *testing.T) {
	tree := cond("text_matches", fmt.Sprintf(`"selector":"p","pattern":%q`, strings.Repeat("(a?){999}", 100)))
	_, err := Compile(Definition{JSON: tree}, nil)
	mentioned(t, err, `bad "pattern"`, "the limit is 4096")
}

func TestBlackboardKeepsItsOrder(t *testing.T) {
	r := begin(t, cond("hp_below", ""), Options{}).set(`"z":"<"`).set(`"hp":1`).set(`"a":2`).set(`"z":"&"`)
	equal(t, "error", r.Write(Change{Key: "hp", Delete: true}), nil)
	mentioned(t, r.want("F").Snapshot().MissingKeys, "[hp]")
	equal(t, "JSON", BlackboardJSON(r.set(`"hp":3`).want("S").Blackboard()), `{"z":"&","a":2,"hp":3}`)
}

func TestPageCannotWriteLeasesOrDecisions(t *testing.T) {
	r := begin(t, pass, Options{})
	err := r.Sense(changesOf(object(t, `"_locks":{},"semantic_decision_k":true,"semantic_timestamp_k":1,"x":1`))...)
	mentioned(t, err, "_locks", "semantic_decision_k", "semantic_timestamp_k")
	equal(t, "blackboard", BlackboardJSON(r.Blackboard()), `{"x":1}`)
}
