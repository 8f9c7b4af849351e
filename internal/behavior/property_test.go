package behavior

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ethogram/ethogram/internal/testkit/seeded"
)

func drawModel(t *rapid.T, depth int) *model {
	kinds := []string{"check", "expr", "bump", "sleep", "hold", "call"}
	if depth > 0 && rapid.IntRange(0, 9).Draw(t, "leaf") < 7 {
		kinds = []string{"sequence", "selector", "parallel", "sequence", "selector", "guard", "inverter", "timeout", "repeater", "retry", "cooldown"}
	}
	m := &model{kind: rapid.SampledFrom(kinds).Draw(t, "kind"), n: rapid.IntRange(0, 2).Draw(t, "n")}
	children := 0
	switch m.kind {
	case "sequence", "selector":
		m.memory = rapid.SampledFrom([]string{"false", "true", `"keep"`}).Draw(t, "memory")
		children = rapid.IntRange(2, 4).Draw(t, "children")
	case "parallel", "guard":
		children = 2
	case "inverter", "repeater", "retry":
		children = 1
	case "timeout", "cooldown":
		m.n, children = 10+15*m.n, 1
	case "sleep":
		m.n *= 20
	}
	for range children {
		m.children = append(m.children, drawModel(t, depth-1))
	}
	return m
}

// preorder lists nodes as a program does.
func (m *model) preorder() []*model {
	nodes := []*model{m}
	for _, child := range m.children {
		nodes = append(nodes, child.preorder()...)
	}
	return nodes
}

func drawChange(t *rapid.T) Change {
	value := rapid.SampledFrom([]any{true, false, nil}).Draw(t, "value")
	return Change{Key: fmt.Sprint("k", rapid.IntRange(0, 2).Draw(t, "key")), Value: value, Delete: value == nil}
}

// A strictWorld fails the test on any call that is out of turn: a second press
// or release, or a cancel of what is not open.
type strictWorld struct {
	t    *rapid.T
	down map[string]bool
	open map[uint64]Action
	busy func() bool
}

func newStrictWorld(t *rapid.T, busy func() bool) *strictWorld {
	return &strictWorld{t, map[string]bool{}, map[uint64]Action{}, busy}
}

func (w *strictWorld) Start(a Action) bool {
	if w.busy() {
		return false
	}
	w.open[a.ID] = a
	return true
}

func (w *strictWorld) Cancel(id uint64) {
	if _, ok := w.open[id]; !ok {
		w.t.Errorf("action %d was cancelled, but is not open", id)
	}
	delete(w.open, id)
}

func (w *strictWorld) Press(in Input) bool {
	if w.down[in.Key] {
		w.t.Errorf("%s was pressed while down", in)
	}
	if w.busy() {
		return false
	}
	w.down[in.Key] = true
	return true
}

func (w *strictWorld) Release(in Input) {
	if !w.down[in.Key] {
		w.t.Errorf("%s was released while up", in)
	}
	delete(w.down, in.Key)
}

func (w *strictWorld) answerAll(x *Evaluator) {
	for _, id := range slices.Sorted(maps.Keys(w.open)) {
		result := Result{ID: id}
		if w.open[id].Text("tool") == "t0" {
			result.Err = "refused"
		}
		delete(w.open, id)
		x.Resolve(result)
	}
}

func TestEvaluatorAgreesWithTheReferenceInterpreter(t *testing.T) {
	seeded.Check(t, 600, func(rt *rapid.T) {
		root := drawModel(rt, 4)
		nodes := root.preorder()
		for _, m := range nodes {
			// The reference does not model a kept call that completes while halted.
			if slices.ContainsFunc(m.children, func(child *model) bool { return child.kind == "call" }) && m.memory == `"keep"` {
				m.memory = "true"
			}
		}
		world, reference := newStrictWorld(rt, func() bool { return false }), newInterpreter()
		x, _ := New(compile(t, root.json()), world, Options{Start: testEpoch})
		for tick := range 30 {
			change := drawChange(rt)
			if reference.board[change.Key] = change.Value; change.Delete {
				delete(reference.board, change.Key)
			}
			if err := x.Write(change); err != nil {
				rt.Fatal(err)
			}
			world.answerAll(x)
			x.Tick(testEpoch.Add(time.Duration(tick) * 10 * time.Millisecond))
			want := strings.Replace(reference.step(root, tick*10), "U", "F", 1)

			letters, held, calls := x.Snapshot().Nodes, map[string]bool{}, 0
			for i, m := range nodes {
				_, isRunning := reference.running[m]
				if isRunning != (letters[i] == 'R') || letters[:1] != want {
					rt.Fatalf("tick %d: nodes %s, want root %s and node %d running: %v\n%s", tick+1, letters, want, i, isRunning, root.json())
				}
				if isRunning && m.kind == "hold" {
					held[fmt.Sprint("Digit", m.n)] = true
				}
				if isRunning && m.kind == "call" {
					calls++
				}
			}
			board := map[string]any{}
			for _, entry := range x.Blackboard() {
				board[entry.Key] = entry.Value
			}
			if !maps.Equal(board, reference.board) || !maps.Equal(world.down, held) || len(world.open) != calls {
				rt.Fatalf("tick %d: got %v, %v, %d calls; want %v, %v, %d\n%s",
					tick+1, board, world.down, len(world.open), reference.board, held, calls, root.json())
			}
		}
	})
}

// stir makes random calls of every kind on an execution, and calls after following each.
func stir(t *testing.T, rt *rapid.T, after func(*Evaluator, *strictWorld)) {
	tree := func() string { return drawModel(rt, 3).json() }
	turns, offered := rapid.Uint64().Draw(rt, "turns"), 0
	world := newStrictWorld(rt, func() bool { offered++; return turns>>(offered%64)&1 == 1 })
	x, _ := New(compile(t, tree()), world, Options{Start: testEpoch, StuckThreshold: 3})
	now := testEpoch
	for range 50 {
		now = now.Add(time.Duration(rapid.IntRange(1, 30_000).Draw(rt, "microseconds")) * time.Microsecond)
		switch rapid.SampledFrom([]string{"tick", "write", "answer", "resume", "triggers", "tick", "pause", "swap", "unstick", "tick"}).Draw(rt, "call") {
		case "write":
			if err := x.Write(drawChange(rt)); err != nil {
				rt.Fatal(err)
			}
		case "answer":
			world.answerAll(x)
		case "pause":
			x.Pause()
		case "resume":
			x.Resume(now)
		case "swap":
			x.Swap(compile(t, tree()))
		case "unstick":
			x.Unstick()
		case "triggers":
			var triggers []*Trigger
			for i := range rapid.IntRange(0, 2).Draw(rt, "triggers") {
				spec := on(fmt.Sprint("k", i), float64(i+1))
				spec.While, spec.CooldownMs = rapid.Bool().Draw(rt, "while"), 40
				triggers = append(triggers, trigger(t, spec, tree()))
			}
			x.SetTriggers(triggers)
		}
		after(x, world)
		x.Tick(now)
		after(x, world)
	}
	x.End(Aborted, "")
	after(x, world)
}

// The world sees to it that nothing is halted twice; this looks for what is not halted at all.
func TestEveryRunningNodeIsFinishedOrHaltedExactlyOnce(t *testing.T) {
	seeded.Check(t, 150, func(rt *rapid.T) {
		trees, wasRunning := map[*tree]bool{}, map[*node]bool{}
		stir(t, rt, func(x *Evaluator, world *strictWorld) {
			trees[x.base], trees[x.current()] = true, true
			waiting := 0
			for tr := range trees {
				for i := range tr.nodes {
					n := &tr.nodes[i]
					if wasRunning[n] && n.last != running && n.visited != x.ticks {
						rt.Fatalf("%s stopped running without being finished or halted", n.spec.Path)
					}
					if wasRunning[n] = n.last == running; n.last != running {
						continue
					}
					if tr != x.current() || x.status != Running || n.visited != x.ticks || i > 0 && tr.nodes[n.spec.Parent].last != running {
						rt.Fatalf("%s was left running", n.spec.Path)
					}
					if n.request.id != 0 && !n.request.answered {
						waiting++
					}
				}
			}
			if len(world.open) != waiting || x.status != Running && len(world.down) > 0 {
				rt.Fatalf("%s with %d leaves waiting, yet %v are open and %v down", x.status, waiting, world.open, world.down)
			}
		})
	})
}

func TestEveryRecordingReplaysAsIdentical(t *testing.T) {
	seeded.Check(t, 150, func(rt *rapid.T) {
		var data []byte
		states := []string{""} // by tick
		describe := func(s Snapshot, board []Change) string {
			return jsonText([]any{s, board})
		}
		stir(t, rt, func(x *Evaluator, _ *strictWorld) {
			data = append(data, x.TakeRecording()...)
			if int(x.Ticks()) == len(states) {
				states = append(states, describe(x.Snapshot(), x.Blackboard()))
			}
		})
		if got := replay(t, data, nil); !got.Identical || !got.Complete || int(got.Ticks) != len(states)-1 {
			rt.Fatalf("verdict %s after %d ticks", jsonText(got), len(states)-1)
		}
		player := read(t, data).Player()
		player.spacing = 4
		var ticks []int
		for tick := 1; tick < len(states); tick++ {
			ticks = append(ticks, tick)
		}
		for _, tick := range rapid.Permutation(ticks).Draw(rt, "seeks") {
			moment, err := player.Seek(context.Background(), int64(tick))
			if got := describe(moment.Snapshot, moment.Blackboard); err != nil || got != states[tick] {
				rt.Fatalf("tick %d replays as %s (%v), and was %s", tick, got, err, states[tick])
			}
		}
	})
}
