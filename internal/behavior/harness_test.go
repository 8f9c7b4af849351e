package behavior

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// Trees are written in tests with these few constructors.

func branch(kind, parameters string, children ...string) string {
	return fmt.Sprintf(`{"type":%q,"parameters":{%s},"children":[%s]}`, kind, parameters, strings.Join(children, ","))
}

func seq(children ...string) string    { return branch("sequence", "", children...) }
func sel(children ...string) string    { return branch("selector", "", children...) }
func par(children ...string) string    { return branch("parallel", "", children...) }
func memSeq(children ...string) string { return branch("sequence", `"memory":true`, children...) }
func not(child string) string          { return branch("inverter", "", child) }

func act(name, parameters string) string {
	return fmt.Sprintf(`{"type":"action","name":%q,"parameters":{%s}}`, name, parameters)
}

func cond(name, parameters string) string {
	return fmt.Sprintf(`{"type":"condition","name":%q,"parameters":{%s}}`, name, parameters)
}

func when(source string) string { return cond("expr", fmt.Sprintf(`"expr":%q`, source)) }
func holdKey(key string) string { return act("key_hold", fmt.Sprintf(`"key":%q`, key)) }
func tool(name string) string   { return act("call_tool", fmt.Sprintf(`"tool":%q`, name)) }
func sleep(ms int) string       { return act("sleep", fmt.Sprintf(`"ms":%d`, ms)) }
func bump(key string) string {
	return act("set", fmt.Sprintf(`"key":%q,"value":{"$expr":"(%s ?? 0) + 1"}`, key, key))
}

var (
	pass = act("idle", "")
	flop = when("false")
)

func compile(t testing.TB, tree string) *Program {
	t.Helper()
	p, err := Compile(Definition{Name: "test", Version: 1, JSON: tree}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func object(t testing.TB, text string) map[string]any {
	t.Helper()
	var values map[string]any
	if err := json.Unmarshal([]byte("{"+text+"}"), &values); err != nil {
		t.Fatal(err)
	}
	return values
}

// A fakeWorld notes what it is asked to do.
type fakeWorld struct {
	log     []string
	actions []Action
	busy    bool
}

func (w *fakeWorld) Start(a Action) bool {
	if !w.busy {
		w.actions = append(w.actions, a)
		w.log = append(w.log, "start "+cmp.Or(a.Text("tool"), a.Name))
	}
	return !w.busy
}

func (w *fakeWorld) Cancel(id uint64) {
	a := w.actions[id-1]
	w.log = append(w.log, "cancel "+cmp.Or(a.Text("tool"), a.Name))
}

func (w *fakeWorld) Press(in Input) bool {
	if !w.busy {
		w.log = append(w.log, "press "+in.String())
	}
	return !w.busy
}

func (w *fakeWorld) Release(in Input) { w.log = append(w.log, "release "+in.String()) }

// A rig is an execution on a clock that moves 10 ms a tick.
type rig struct {
	*Evaluator
	t      *testing.T
	world  *fakeWorld
	now    time.Time
	events []Event
}

var testEpoch = time.UnixMilli(1_000_000)

// begin starts a tree. When the test ends, its recording must replay as identical.
func begin(t *testing.T, tree string, options Options) *rig {
	t.Helper()
	return beginProgram(t, compile(t, tree), options)
}

func beginProgram(t *testing.T, p *Program, options Options) *rig {
	t.Helper()
	r := &rig{t: t, world: &fakeWorld{}, now: testEpoch}
	var err error
	if r.Evaluator, err = New(p, r.world, options); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if r.recorder.chunks > 0 {
			return // the test looks at the recording itself
		}
		if got := replay(t, r.TakeRecording(), nil); !got.Identical || got.Ticks != r.Ticks() {
			t.Errorf("replay of %d ticks = %s", r.Ticks(), jsonText(got))
		}
	})
	return r
}

func read(t testing.TB, data []byte) *Recording {
	t.Helper()
	recording, err := ReadRecording(data)
	if err != nil {
		t.Fatal(err)
	}
	return recording
}

func replay(t testing.TB, data []byte, other *Program) Verdict {
	t.Helper()
	verdict, err := read(t, data).Replay(context.Background(), other)
	if err != nil {
		t.Fatal(err)
	}
	return verdict
}

func (r *rig) set(entries string) *rig {
	r.t.Helper()
	if err := r.Write(changesOf(object(r.t, entries))...); err != nil {
		r.t.Fatal(err)
	}
	return r
}

// run ticks n times, and returns the first letter of the root's result for each.
func (r *rig) run(n int) string {
	var results []byte
	for range n {
		r.events = append(r.events, r.Tick(r.now)...)
		r.now = r.now.Add(10 * time.Millisecond)
		results = append(results, resultNames[r.decision.result][0])
	}
	return string(results)
}

// want ticks once for each letter, and checks the root's results.
func (r *rig) want(results string) *rig {
	r.t.Helper()
	if got := r.run(len(results)); got != results {
		r.t.Errorf("results up to tick %d = %s, want %s", r.Ticks(), got, results)
	}
	return r
}

// did checks what the world has been asked since the last check.
func (r *rig) did(calls ...string) *rig {
	r.t.Helper()
	if !slices.Equal(r.world.log, calls) {
		r.t.Errorf("by tick %d the world got %q, want %q", r.Ticks(), r.world.log, calls)
	}
	r.world.log = nil
	return r
}

func (r *rig) has(key, valueJSON string) *rig {
	r.t.Helper()
	if value, _ := r.board.get(key); jsonText(value) != valueJSON {
		r.t.Errorf("at tick %d, %s = %s, want %s", r.Ticks(), key, jsonText(value), valueJSON)
	}
	return r
}

// answer completes the newest action.
func (r *rig) answer(value any, reason string) *rig {
	r.Resolve(Result{ID: uint64(len(r.world.actions)), Value: value, Err: reason})
	return r
}

func (r *rig) count(kind EventKind) int {
	return len(slices.DeleteFunc(slices.Clone(r.events), func(e Event) bool { return e.Kind != kind }))
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func mentioned(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("got %v\nwant it to mention %s", got, part)
		}
	}
}
