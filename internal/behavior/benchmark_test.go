package behavior

import (
	"fmt"
	"testing"
	"time"
)

// wideTree is a sequence of selectors of 8 conditions, of which only the last
// holds, so that a tick visits all 9 × selectors + 1 nodes.
func wideTree(selectors int, condition func(key string) string) string {
	groups := make([]string, selectors)
	for i := range groups {
		checks := make([]string, 8)
		for j := range checks {
			checks[j] = condition(fmt.Sprint("k", j))
		}
		groups[i] = sel(checks...)
	}
	return seq(groups...)
}

func isTrue(key string) string {
	return cond("blackboard_check", fmt.Sprintf(`"key":%q,"expected":true`, key))
}

const wideBlackboard = `"k0":false,"k1":false,"k2":false,"k3":false,"k4":false,"k5":false,"k6":false,"k7":true`

// ticker returns a function that ticks a new, recorded execution at 60 Hz.
func ticker(t testing.TB, p *Program) (*Evaluator, func()) {
	x, err := New(p, &fakeWorld{}, Options{Blackboard: changesOf(object(t, wideBlackboard)), RecordLimit: 1 << 30})
	if err != nil {
		t.Fatal(err)
	}
	now := testEpoch
	return x, func() {
		now = now.Add(time.Second / DefaultTickRate)
		x.Tick(now)
	}
}

func TestTickAllocatesNothing(t *testing.T) {
	everything := par(
		branch("repeater", "", wideTree(3, isTrue)),
		branch("repeater", "", wideTree(3, when)),
		branch("retry", "", sel(when("absent"), cond("semantic_check", ""), cond("hp_below", ""), cond("threat_in_frustum", ""))),
		branch("repeater", "", seq(act("move_to", ""), act("set", `"key":"a","value":{"$expr":"[k7]"}`), act("log", `"message":"hi"`))),
		branch("repeater", "", branch("timeout", "", memSeq(sleep(20), act("wait", "")))),
		holdKey("a"), tool("t"),
	)
	x, tick := ticker(t, compile(t, everything))
	x.SetTriggers([]*Trigger{trigger(t, on("k0", 1), pass)})
	const ticks = 100
	run := func() {
		for range ticks {
			tick()
		}
		x.recorder.buffer = x.recorder.buffer[:0] // as TakeRecording does, without its copy
	}
	run()
	run()
	equal(t, "allocations in 100 ticks", testing.AllocsPerRun(5, run), 0)
	equal(t, "status", x.Status(), Running)
}

func BenchmarkTick1000Nodes(b *testing.B) {
	for name, condition := range map[string]func(string) string{"blackboard_check": isTrue, "expr_unchanged": when} {
		b.Run(name, func(b *testing.B) {
			p := compile(b, wideTree(111, condition))
			_, tick := ticker(b, p)
			b.ReportAllocs()
			for b.Loop() {
				tick()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(p.specs)), "ns/node")
		})
	}
}

// One operation is one frame's work for all of them, which has 16.7 ms.
func BenchmarkTick500RecordedExecutions(b *testing.B) {
	p := compile(b, wideTree(11, isTrue))
	ticks := make([]func(), 500)
	for i := range ticks {
		_, ticks[i] = ticker(b, p)
	}
	b.ReportAllocs()
	for b.Loop() {
		for _, tick := range ticks {
			tick()
		}
	}
}

func BenchmarkTickWithChangingSensor(b *testing.B) {
	x, tick := ticker(b, compile(b, sel(seq(when("ball.x < paddle - 8"), holdKey("a")), pass)))
	positions := []any{map[string]any{"x": 1.5}, map[string]any{"x": 2.5}}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if err := x.Sense(Change{Key: "ball", Value: positions[i%2]}, Change{Key: "paddle", Value: 50.0}); err != nil {
			b.Fatal(err)
		}
		tick()
	}
}

func BenchmarkCompile1000Nodes(b *testing.B) {
	tree := wideTree(111, isTrue)
	for b.Loop() {
		compile(b, tree)
	}
}
