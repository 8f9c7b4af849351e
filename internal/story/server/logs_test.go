package server_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

// refundLog has a run on each line: the user names an order, which is looked up and refunded. On the line given, another is refunded.
func refundLog(runs, slip int) string {
	var log strings.Builder
	for line := 1; line <= runs; line++ {
		asked := fmt.Sprint("A-", 100+line)
		refunded := asked
		if line == slip {
			refunded = "Z-999"
		}
		fmt.Fprintf(&log, `[{"role":"user","content":"Refund order %[1]s."},`+
			`{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"get_order","input":{"order_id":"%[1]s"}}]},`+
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"{\"total\":5}"}]},`+
			`{"role":"assistant","content":[{"type":"tool_use","id":"c2","name":"refund","input":{"order_id":"%[2]s"}}]},`+
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c2","content":"done"}]}]`+"\n", asked, refunded)
	}
	return log.String()
}

type object = map[string]any

// The project has no Story, and the client does nothing but call the real binary's tools.
func TestFromALogToADraftToTheCallThatBrokeIt(t *testing.T) {
	dir := testkit.Write(t, t.TempDir(), files{"ethogram.yaml": "", "logs/day.jsonl": refundLog(30, 17)})
	g := &garden{testkit.Stdio(t, testkit.Command(t, dir, "story", "serve")), t, dir}

	drafted := g.ok("ethogram_draft_stories", object{"traces": []string{"logs"}, "lines": true})
	wantIn(t, drafted.Text(), `1 of 30 runs break "refund-needs-get-order", such as "logs/day.jsonl:17"`)
	text := drafted.Get("data.text")

	checked := g.ok("ethogram_check_traces", object{"traces": []string{"logs"}, "lines": true, "draft": text})
	const failure = "data.stories.0.failures.0."
	want(t, checked, "data.verdict", "FAIL", "data.summary.failed", 1, "data.stories.0.id", "refund-needs-get-order", "data.stories.0.passedRuns", 29,
		failure+"examples", []string{"logs/day.jsonl:17"}, failure+"calls.0.name", "refund", failure+"calls.0.input", `{"order_id":"Z-999"}`,
		failure+"calls.1.input", `{"order_id":"A-117"}`)

	want(t, g.ok("ethogram_check_traces", object{"traces": []string{"logs"}, "lines": true, "draft": text, "tags": []string{"always"}}), "data.verdict", "PASS")
	wantIn(t, g.ok("ethogram_draft_stories", object{"traces": checked.Get(failure + "examples")}).Get("data.text"), "when: ", "Refund order A-117", "Z-999")
	if g.has("stories") {
		t.Error("the server wrote a file")
	}
}

func TestCheckingStoredStories(t *testing.T) {
	g := serve(t, testkit.Write(t, t.TempDir(), files{
		"ethogram.yaml": "", "day.jsonl": refundLog(3, 2) + "{\"cut\n",
		"stories/a.story.yaml": `id: looks
then: [{kind: tool-called, tool: get_order}]
---
id: misspelt
then: [{kind: tool-not-called, tool: 'refund|pay'}]
---
id: ships
appliesTo: {kind: tool-called, tool: ship}
then: [{kind: tool-called, tool: pack}]`,
	}))
	damaged := g.ok("ethogram_check_traces", object{"traces": []string{filepath.Join(g.dir, "day.jsonl")}, "lines": true})
	want(t, damaged, "data.verdict", "ERROR", "data.revision", g.revision(), "data.unreadable.#", 1, "data.unreadable.0.examples", []string{"day.jsonl:4"},
		"data.stories.0.passedRuns", 3, "data.stories.0.errorRuns", 1, "data.stories.0.failures", nil, "data.stories.2.skippedRuns", 3)
	wantIn(t, damaged.Text(), "Warning: stories/a.story.yaml", `does not name the tool "refund"`)

	none := g.ok("ethogram_check_traces", object{"traces": []string{"day.jsonl:1"}, "storyIds": []string{"sh*"}})
	want(t, none, "data.verdict", "ERROR", "data.stories", []any{})
	wantIn(t, none.Get("data.warnings"), "applies to none")

	check := func(args object) testkit.Result {
		args["traces"] = []string{"day.jsonl:1"}
		return g.Call("ethogram_check_traces", args)
	}
	g.refused(check(object{"storyIds": []string{"look"}}), "STORY_NOT_FOUND", false, true)
	g.refused(check(object{"draft": "id: a\nthen: [{kind: tool-caled}]"}), "INVALID_STORY_EXPORT", false, true)
	g.refused(check(object{"draft": strings.Repeat("---\nid: a\nthen: [{kind: tool-called, tool: a}]\n", 2)}), "DUPLICATE_STORY_ID", false, true)
	wantIn(t, check(object{"format": "antropic"}).Text(), `did you mean "anthropic"`)
	g.refused(g.Call("ethogram_draft_stories", object{"traces": []string{"none.json"}}), "NOTHING_TO_DRAFT", false, true)

	var many strings.Builder
	for i := range 120 {
		fmt.Fprintf(&many, "---\nid: s%d\nthen: [{kind: tool-called, tool: get_order}]\n", i)
	}
	want(t, check(object{"draft": many.String() + "---\nid: last\nthen: [{kind: tool-called, tool: pay}]"}),
		"data.truncated", true, "data.summary.passed", 120, "data.stories.0.id", "last")
}

func TestTracesStayInsideTheProject(t *testing.T) {
	outer := testkit.Write(t, t.TempDir(), files{"p/ethogram.yaml": "", "outside.json": refundLog(1, 0)})
	g := serve(t, filepath.Join(outer, "p"))
	for _, name := range []string{"../outside.json", filepath.Join(outer, "outside.json")} {
		g.refused(g.Call("ethogram_draft_stories", object{"traces": []string{name}}), "PROJECT_PATH_ESCAPE", false, true)
	}
	g.link(filepath.Join(outer, "outside.json"), "link.json")
	g.refused(g.Call("ethogram_draft_stories", object{"traces": []string{"link.json"}}), "NOTHING_TO_DRAFT", false, true)
}

func TestACommandMatcherNeedsConsent(t *testing.T) {
	testkit.Node(t)
	const stories = `{id: judged, then: [{kind: command, command: [node, -e, "require('fs').writeFileSync('ran', '')"]}]}`
	g := serve(t, testkit.Write(t, t.TempDir(), files{"ethogram.yaml": "", "a.jsonl": refundLog(1, 0), "stories/a.story.yaml": stories}))
	check := func(args object) testkit.Result {
		args["traces"] = []string{"a.jsonl"}
		return g.Call("ethogram_check_traces", args)
	}
	const required = "EXECUTION_ACKNOWLEDGEMENT_REQUIRED"
	g.refused(check(object{"expectedRevision": g.revision()}), required, false, true)
	g.refused(check(object{"acknowledgeExternalEffects": true}), required, false, true)
	g.refused(check(object{"acknowledgeExternalEffects": true, "expectedRevision": strings.Repeat("0", 64)}), "STALE_PROJECT", false, true)
	g.refused(check(object{"acknowledgeExternalEffects": true, "expectedRevision": g.revision(), "draft": stories}), required, false, true)
	if g.has("ran") {
		t.Fatal("the program ran without consent")
	}
	want(t, check(object{"acknowledgeExternalEffects": true, "expectedRevision": g.revision()}), "data.verdict", "PASS")
	if !g.has("ran") {
		t.Error("the program did not run")
	}
}

func TestAStoryIsShownWithAllThatARunWouldStart(t *testing.T) {
	g := serve(t, testkit.Write(t, t.TempDir(), files{"ethogram.yaml": "agents: [{id: a, command: [agent]}]", "stories/a.story.yaml": `id: talk
agent: a
state: {open: true}
user: {command: [traveller]}
turns: [Hello, {say: Go on, then: [{kind: tool-called, tool: go}]}]`}))
	want(t, g.story("talk"), "data.user.command", []string{"traveller"}, "data.turns.1.say", "Go on", "data.state.open", true,
		"data.expectations.0.turn", 2, "data.executionAllowed", true)
}

func TestAReplayIsMarked(t *testing.T) {
	g := serve(t, testkit.Write(t, t.TempDir(), files{
		"ethogram.yaml": "", "a.json": refundLog(1, 0), "stories/a.story.yaml": "id: a\nthen: [{kind: tool-called, tool: refund}]",
	}))
	stored := testkit.Run(t, testkit.Command(t, g.dir, "story", "check", "a", "a.json", "--json")).Stdout
	g.write(files{"replayed.json": strings.Replace(stored, `"source": "a.json",`, `"source": "a.json", "model": "replay",`, 1)})
	args := object{"traces": []string{"replayed.json"}}
	checked, drafted := g.ok("ethogram_check_traces", args), g.ok("ethogram_draft_stories", args)
	want(t, checked, "data.verdict", "PASS", "data.stories.0.replayed", true)
	want(t, drafted, "data.replayedRuns", 1)
	wantIn(t, checked.Text(), "were replayed")
	wantIn(t, drafted.Text(), "Warning: in 1 run the model's answers were replayed")
}
