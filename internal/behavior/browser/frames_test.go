package browser_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/fault"
)

func TestBadSensorsAreReportedAndHarmNothing(t *testing.T) {
	t.Parallel()
	// The policy forbids eval, so sensors cannot rely on it.
	r := newRigAt(t, serve(t, `<script>let ball = {x: 1}</script>`), "/?strict", browser.Settings{Sensors: map[string]string{
		"ball":     "{x: ball.x, tags: new Set(['a']), big: 2n, nan: NaN}; ",
		"comment":  "1 // one",
		"unset":    "ball.y",
		"throws":   "ball.y.z",
		"cyclic":   "(() => { const a = []; a.push(a); return a })()",
		"full":     `[{a: [], b: "\n", c: undefined}, "x".repeat(65536 - 22)]`,
		"brimming": `[{a: [], b: "\n", c: undefined}, "x".repeat(65536 - 21)]`,
		"huge":     "new Array(1e9)",
		"long":     "'x'.repeat(1e6)",
		"deep":     "Array.from({length: 99}).reduce((inner) => [inner], 0)",
		"node":     "document.body",
		"promise":  "Promise.resolve(1)",
		"arrow":    "() => 1",
		"odd":      "(() => { throw Object.create(null) })()",
	}})
	want := map[string]any{"ball": map[string]any{"x": 1.0, "tags": []any{"a"}, "big": 2.0, "nan": nil}, "comment": 1.0}
	want["full"] = []any{map[string]any{"a": []any{}, "b": "\n"}, strings.Repeat("x", 65536-22)}
	if diff := cmp.Diff(want, r.board); diff != "" {
		t.Error(diff)
	}
	reasons := map[string]string{
		"throws": "TypeError", "cyclic": "cyclic",
		"brimming": "larger than 65536", "huge": "larger than 65536", "long": "larger than 65536",
		"deep": "deeper than 32", "node": "DOM node", "promise": "promise", "arrow": "function", "odd": "has no text",
	}
	for key, part := range reasons {
		if got := r.last.SensorErrors[key]; !strings.Contains(got, part) {
			t.Errorf("sensor %s: error %q, want %q", key, got, part)
		}
	}
	if len(r.last.SensorErrors) != len(reasons) {
		t.Errorf("errors: %v", r.last.SensorErrors)
	}

	r.tab.Eval(`ball = null`)
	r.until("a sensor that starts to throw loses its last reading", func() bool {
		return r.board["ball"] == nil && r.last.SensorErrors["ball"] != ""
	})
}

func TestSensorsReadTheFrameThatThePageHasJustComputed(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<script>let drawnAt</script>`,
		browser.Settings{Sensors: map[string]string{"current": "Math.abs(drawnAt - document.timeline.currentTime) < 1"}})
	// This loop starts after the script's, so at first its callback runs later in each frame.
	r.tab.Eval(`(function draw(now) { drawnAt = now; requestAnimationFrame(draw) })()`)
	r.until("the sensor reads this frame", func() bool { return r.board["current"] == true })
}

func TestConfigureReplacesOrChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", browser.Settings{Sensors: map[string]string{"old": "1"}})
	bad := r.settings
	bad.Sensors = map[string]string{"typo": "game.(", "statement": "1); (2"}
	bad.Watches = []behavior.Watch{{Selector: "button:contains('Go')"}}
	bad.DeniedSelectors = []string{"##"}
	err := r.Configure(t.Context(), bad)
	for _, part := range []string{
		"sensors.typo: is not a JavaScript expression: SyntaxError", "sensors.statement",
		"selector: \"button:contains", `deniedSelectors: "##"`,
	} {
		if !fault.Is(err, behavior.CodeValidation) || !strings.Contains(err.Error(), part) {
			t.Errorf("error %v, want %s", err, part)
		}
	}
	bad.Sensors = map[string]string{}
	for i := range 65 {
		bad.Sensors[fmt.Sprint(i)] = "1"
	}
	if err := r.Configure(t.Context(), bad); err == nil || !strings.Contains(err.Error(), "the limit is 64") {
		t.Errorf("65 sensors: %v", err)
	}
	bad.Sensors = map[string]string{strings.Repeat("k", 1025): "1"}
	if err := r.Configure(t.Context(), bad); err == nil || !strings.Contains(err.Error(), "the limit is 1024") {
		t.Errorf("a long name: %v", err)
	}
	r.frame()
	if diff := cmp.Diff(map[string]any{"old": 1.0}, r.board); diff != "" {
		t.Error(diff)
	}

	r.settings.Sensors = map[string]string{"new": "2"}
	if err := r.Configure(t.Context(), r.settings); err != nil {
		t.Fatal(err)
	}
	r.frame()
	if diff := cmp.Diff(map[string]any{"new": 2.0}, r.board); diff != "" {
		t.Error(diff)
	}
}

func TestWatchesReportVisibilityAndText(t *testing.T) {
	t.Parallel()
	watches := []behavior.Watch{
		{Selector: "#score", Text: true}, {Selector: "#gone", Text: true}, {Selector: "#ghost"},
		{Selector: "#name", Text: true}, {Selector: "#secret", Text: true},
	}
	r := newRig(t, `<p id=score>Score <b>12</b><i hidden>x</i></p><p id=ghost style="visibility: hidden">boo</p>
		<input id=name value=Ada><input id=secret type=password value=hunter2>`, browser.Settings{Watches: watches})
	want := []behavior.Element{
		{Selector: "#score", Visible: true, Text: "Score 12"}, {Selector: "#gone"}, {Selector: "#ghost"},
		{Selector: "#name", Visible: true, Text: "Ada"}, {Selector: "#secret", Visible: true},
	}
	if diff := cmp.Diff(want, r.last.Elements); diff != "" {
		t.Error(diff)
	}
}

func TestBridgeWorksAsTheOriginalsDoes(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<script>window.__PUTERVISION_GAME_STATE__ = {mana: 7}</script>`, browser.Settings{})
	r.tab.Eval(`__PUTERVISION_TELEMETRY__.update({hp: 80, position: {x: 1}});
		dispatchEvent(new CustomEvent("putervision:telemetry", {detail: {in_combat: true}}))`)
	want := map[string]any{"mana": 7.0, "hp": 80.0, "position": map[string]any{"x": 1.0}, "in_combat": true}
	r.until("the telemetry arrives", func() bool { return cmp.Equal(want, r.board) })
	r.want(`__PUTERVISION_TELEMETRY__.get().hp + __BEHAVIOR_RUNTIME__.blackboard.hp`, 160.0)

	r.board["in_combat"] = false // as a tree might
	r.tab.Eval(`__PUTERVISION_TELEMETRY__.update({in_combat: true}); __PUTERVISION_TELEMETRY__.clear()`)
	r.until("the same value is merged again", func() bool { return cmp.Equal(want, r.board) })
	r.want(`JSON.stringify([__PUTERVISION_GAME_STATE__, __BEHAVIOR_RUNTIME__.blackboard.hp])`, "[{},80]")

	r.Commit(42, "root/sel_1_action")
	r.tab.Wait(`__BEHAVIOR_RUNTIME__.tickCount === 42 && __BEHAVIOR_RUNTIME__.activeNodePath === "root/sel_1_action"`)

	r.tab.Eval(`for (let i = 0; i < 5000; i++) __PUTERVISION_TELEMETRY__.update({["k" + i]: i})`)
	r.until("too many keys are reported", func() bool {
		return strings.Contains(r.last.SensorErrors["__PUTERVISION_GAME_STATE__"], "more than 256")
	})
	if len(r.board) > len(want)+256 {
		t.Errorf("the page wrote %d keys", len(r.board))
	}
}

func TestFrameThatIsTooLargeIsNotTakenForAHungPage(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<textarea></textarea>`,
		browser.Settings{Watches: slices.Repeat([]behavior.Watch{{Selector: "textarea", Text: true}}, 44)})
	// Each of these characters takes six in JSON. They are read once, so that only one such frame is sent.
	r.tab.Eval(`let reads = 0; Object.defineProperty(document.querySelector("textarea"), "value", {get() {
		if (++reads === 44) Object.defineProperty(document, "pointerLockElement", {get() { if (reads > 44) throw "no more frames" }});
		return "\x01".repeat(16384);
	}})`)
	r.tab.AllowError("no more frames")
	r.until("the stall is explained", func() bool { return strings.Contains(r.Stall(), "selectors that hold less text") })
}

func TestPageAtRestIsNotRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<script>let reads = 0</script>`, browser.Settings{Sensors: map[string]string{"reads": "++reads"}})
	r.Rest()
	r.Press(key("KeyA"))
	r.tab.Wait(`__BEHAVIOR_RUNTIME__.currentStatus === "idle"`)
	r.want(`(async (before) => {
		for (let i = 0; i < 5; i++) await new Promise(requestAnimationFrame);
		return reads - before + events.length;
	})(reads)`, 0.0)
	if err := r.Configure(t.Context(), r.settings); err != nil {
		t.Fatal(err)
	}
	r.frame()
}

func TestPageCannotGetRoundItsLimitsOverManyFrames(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", browser.Settings{})
	r.tab.Eval(`(async () => {
		for (let frame = 0; frame < 10; frame++) {
			__PUTERVISION_TELEMETRY__.clear();
			for (let i = 0; i < 100; i++) __PUTERVISION_TELEMETRY__.update({[frame + "." + i]: i});
			await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
		}
		history.pushState(null, "", "?" + "x".repeat(100000));
	})()`)
	r.until("the address arrives", func() bool { return strings.Contains(r.last.URL, "xxx") })
	if reported := r.last.SensorErrors["__PUTERVISION_GAME_STATE__"]; len(r.board) != 256 || !strings.Contains(reported, "more than 256") {
		t.Errorf("the page wrote %d keys, and the report is %q", len(r.board), reported)
	}
	if len(r.last.URL) > 4<<10 {
		t.Errorf("the address has %d bytes", len(r.last.URL))
	}
}
