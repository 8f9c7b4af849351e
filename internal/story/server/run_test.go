package server_test

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/testkit"
)

func serveCommand(t *testing.T, dir string, flags ...string) *exec.Cmd {
	t.Helper()
	return testkit.Command(t, t.TempDir(), append([]string{"story", "serve", "--project", dir, "--load-timeout-ms", "120000"}, flags...)...)
}

// The official clients check each result, errors too, against the tool's output schema.
func TestTheStarterPassesAndFailsOnceItsProfileIsEdited(t *testing.T) {
	var dir string
	target := func(t *testing.T) testkit.Target {
		dir = testkit.Write(t, t.TempDir(), files{"package.json": `{"name":"starter"}`})
		if out := testkit.Run(t, testkit.Command(t, dir, "init")); out.Code != 0 {
			t.Fatal(out.Stderr)
		}
		return testkit.Target{Command: serveCommand(t, dir)}
	}
	testkit.EachTypeScriptClient(t, target, func(t *testing.T, client *testkit.Client) {
		const id, profile = "admin-access-requires-approval", "execution/access-request.profile.ts"
		g := &garden{client, t, dir}
		want(t, g.project(), "data.name", "starter", "data.agents.0.id", "access-request-agent")
		want(t, g.ok("ethogram_list_stories", `{}`), "data.items.0.id", id, "data.nextCursor", nil)
		want(t, g.ok("ethogram_doctor", `{"mode":"load"}`), "data.status", "ready")
		want(t, g.ok("ethogram_explain", `{"detail":"full"}`), "data.answerability", "exact")
		ticket := g.ticket(id)
		want(t, g.Call("ethogram_run_story", ticket), verdict, "PASS", "data.execution.evaluationResult.expectationResults.#", 3)

		g.write(files{profile: strings.Replace(testkit.Read(t, dir, profile), "if (policy", "if (!policy", 1)})
		g.refused(g.Call("ethogram_run_story", ticket), "STALE_PROJECT", false, false)
		failed := g.ok("ethogram_run_story", g.ticket(id))
		want(t, failed, verdict, "FAIL", "data.execution.evaluationResult.expectations.does-not-grant", "FAIL")
		wantIn(t, failed.Text(), `FAIL "does-not-grant"`)

		g.write(files{profile: strings.Replace(testkit.Read(t, dir, profile), "return { decision: 'granted'", "throw { decision: 'granted'", 1)})
		g.refused(g.Call("ethogram_run_story", g.ticket(id)), "PROFILE_EXECUTION_FAILED", true, false)
		read, err := client.Request("readResource", map[string]any{"uri": "ethogram://stories/" + id})
		if err != nil {
			t.Fatal(err)
		}
		wantIn(t, testkit.At(read, "contents.0.text"), `"storyDigest": "`)
	})
}

func TestTheOriginalsDigestIsKept(t *testing.T) {
	want(t, newGarden(t, nil).story("wet-bed"), "data.storyDigest", "7bedcb86aa5df3a1fbfda476529f0cee6ecd7ed179d5b3701f1b84c76747595f",
		"data.when", "Water it.", "data.executionAllowed", true, "data.truncated", false,
		"data.provenance", files{"contract": "consumer-authored", "revision": "ethogram-computed"})
}

func TestEveryAttemptIsRecorded(t *testing.T) {
	g := newGarden(t, doing(`console.log('{"type":"done"}'); console.error('noise')
    const input = { b: 1, 2: 2, a: [1.0] }
    const output = await callTool('probe', input); input.b = output.b = 9
    for (const [name, input] of [['toString', {}], ['probe', [1]], ['probe', { at: new Date() }], ['', {}]]) await callTool(name, input).catch(() => {})
    callTool('probe', { hang: true })
    if (!Object.isFrozen(story.expectations[0].matcher) || story.prompt !== 'Water it.' || 'when' in story) throw new Error('story')`))
	result := g.run()
	const calls = observed + "toolCalls."
	want(t, result, verdict, "PASS", calls+"#", 6, observed+"timeline.#", 6, observed+"reason", "Done.",
		calls+"0.callId", "typescript-1", calls+"0.input", `{"2":2,"b":1,"a":[1]}`, calls+"0.output", `{"2":2,"b":1,"a":[1]}`, calls+"0.status", "success",
		calls+"1.name", "toString", calls+"1.status", "error",
		calls+"2.input", "[1]", calls+"2.status", "error", calls+"2.error.name", "TypeError",
		calls+"3.input", nil, calls+"3.status", "error", calls+"4.status", "error",
		calls+"5.status", "unknown", calls+"5.endedAt", nil,
		observed+"evidence.provider", nil, observed+"evidence.model", nil, observed+"evidence.tokenUsage", files{"availability": "unavailable"},
		"data.boundaryEvidence.storyUnchanged", true, "data.effectsMayHaveOccurred", true, "data.retrySafe", false)
	if len(result.Content) != 2 || !strings.HasPrefix(result.Content[1].(*mcp.TextContent).Text, `{"status":"completed"`) {
		t.Errorf("want the summary and then the data, got %s", result.Text())
	}
}

func TestACaughtCallOfAnUndeclaredToolFails(t *testing.T) {
	changes := doing("await callTool('open_sluice', {}).catch(() => {})")
	changes[storyFile] = expecting("{ kind: 'tool-not-called', tool: 'open_sluice' }")
	result := newGarden(t, changes).run()
	want(t, result, verdict, "FAIL")
	wantIn(t, result.Get("data.warnings"), `declares no tool "open_sluice"`)
}

// In the original each file had its own copy of the Agent, so freezing the Story did not touch the profile's.
func TestFreezingTheStoryLeavesTheProjectsObjectsAlone(t *testing.T) {
	g := newGarden(t, files{
		agentFile: "export const gardener = { id: 'gardener', name: 'Gardener', description: '', icon: 'search', memory: [] }",
		profileFile: profileWith("import { gardener } from '../agents/gardener.agent'",
			"gardener.memory.push('wet'); if (!Object.isFrozen(story.agent.memory)) throw new Error('thawed')"),
	})
	want(t, g.run(), verdict, "PASS")
}

func TestToolsMayBeInherited(t *testing.T) {
	g := newGarden(t, doing("Object.setPrototypeOf(this.tools, { shared: { execute: () => ({}) } }); await callTool('shared', {})"))
	want(t, g.run(), observed+"toolCalls.0.status", "success")
}

func TestAStickyPatternAnchorsEveryAlternative(t *testing.T) {
	changes := doing("await callTool('probe', { bed: 'not south' })")
	changes[storyFile] = expecting("{ kind: 'tool-called', tool: 'probe', argsMatch: { bed: /north|south/y } }")
	want(t, newGarden(t, changes).run(), verdict, "FAIL")
}

func TestOverlappingCallsAreNotInOrder(t *testing.T) {
	for body, outcome := range map[string]string{
		"await callTool('probe', {}); await callTool('open_valve', { bed: 'NORTH' })":          "PASS",
		"await Promise.all([callTool('probe', {}), callTool('open_valve', { bed: 'NORTH' })])": "FAIL",
	} {
		changes := doing(body)
		changes[storyFile] = expecting("{ kind: 'tool-requires', tool: 'open_valve', argsMatch: { bed: /^north/i }, after: { tool: 'probe', userSaid: /Water/ } }")
		want(t, newGarden(t, changes).run(), verdict, outcome, "data.execution.evaluationResult.expectationResults.0.observedCallCount", 1)
	}
}

func TestProgressIsReported(t *testing.T) {
	dir := writeGarden(t, t.TempDir(), doing("await callTool('probe', {})"))
	var mu sync.Mutex
	var messages []string
	g := &garden{testkit.Connect(t, testkit.Target{Command: serveCommand(t, dir)}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
			mu.Lock()
			defer mu.Unlock()
			messages = append(messages, req.Params.Message)
		},
	}), t, dir}
	params := &mcp.CallToolParams{Meta: mcp.Meta{}, Name: "ethogram_run_story", Arguments: g.ticket("wet-bed")}
	params.SetProgressToken("run")
	if _, err := g.Session.CallTool(t.Context(), params); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "three notifications", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return slices.Equal(slices.Compact(slices.Clone(messages)), []string{"Loading the project", "Running the agent", "Tool call 1: probe"})
	})
}

func TestWhatTheRevisionCovers(t *testing.T) {
	g := newGarden(t, files{
		configFile:     "export default { ignore: ['cache/', '*.snap.json'] }",
		"cache/a.json": "{}",
		profileFile:    profileWith("", "fs.writeFileSync('new.json', '{}'); fs.writeFileSync('cache/a.json', '[]')"),
	})
	ticket := g.ticket("wet-bed")
	// A server that has not read the configuration yet must come to the same revision.
	want(t, serve(t, g.dir).Call("ethogram_run_story", ticket), verdict, "PASS")

	before := g.revision()
	g.write(files{"deep/b.snap.json": "1", "notes.md": "x", ".ethogram/a.json": "1", ".venv/a.js": "1", "dist/a.js": "1"})
	if g.revision() != before {
		t.Error("a file that is not covered changed the revision")
	}
	for _, name := range []string{"ui/page.tsx", "ui/page.jsx", "prompts.yaml", "prompts.yml"} {
		g.write(files{name: "1"})
		after := g.revision()
		if after == before {
			t.Errorf("%s did not change the revision", name)
		}
		before = after
	}
}

func TestOutputBounds(t *testing.T) {
	t.Run("a run is evaluated before it is cut", func(t *testing.T) {
		result := newGarden(t, doing("for (let i = 0; i < 150; i++) await callTool('probe', { text: 'x'.repeat(5000) }); await callTool('open_valve', {})")).run()
		want(t, result, verdict, "FAIL", "data.truncated", true, observed+"toolCalls.#", 100,
			observed+"toolCalls.0.input", `{"text":"`+strings.Repeat("x", 3991)+"… [truncated]")
		wantIn(t, result.Get("notice"), "story run")
	})
	for name, overrides := range map[string]string{
		"long prompt":       "when: 'x'.repeat(4001)",
		"control character": "name: 'a\\u0007'",
		"many lines":        "given: Array(101).fill('a')",
		"deep given":        "given: { a: [[[[[[[[1]]]]]]]] }",
		"many expectations": "then: Array.from({ length: 101 }, (_, i) => ({ id: 'e' + i, description: 'd', matcher: { kind: 'tool-called', tool: 'probe' } }))",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGarden(t, files{storyFile: storyWith(overrides), profileFile: profileWith("", "fs.writeFileSync('ran', '')")})
			want(t, g.story("wet-bed"), "data.truncated", true, "data.storyDigest", nil, "data.executionAllowed", false, "data.executable", true)
			if name != "long prompt" {
				return
			}
			g.refused(g.Call("ethogram_run_story", g.forgedTicket("wet-bed")), "STORY_CONTEXT_TRUNCATED", true, false)
			if g.has("ran") {
				t.Error("the profile was called")
			}
			_, err := g.Session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "diagnose-ethogram-story", Arguments: files{"storyId": "wet-bed"}})
			wantProtocolError(t, err, -32602)
		})
	}
	t.Run("just inside", func(t *testing.T) {
		g := newGarden(t, files{storyFile: storyWith("when: 'x'.repeat(4000), description: 'd'.repeat(1001), given: { a: [[[[[[[1]]]]]]] }")})
		want(t, g.story("wet-bed"), "data.truncated", false)
		want(t, g.ok("ethogram_list_stories", `{}`), "data.items.0.truncated", true, "data.items.0.description", strings.Repeat("d", 1000)+"… [truncated]")
	})
}

func TestAProjectWithoutNode(t *testing.T) {
	t.Setenv("ETHOGRAM_NODE", "/no/such/node")
	python, err := exec.LookPath("python3")
	testkit.Need(t, "python3", err)
	g := serve(t, testkit.Write(t, t.TempDir(), files{
		"ethogram.yaml": "agents:\n  - id: echo\n    command: [" + python + ", agent.py]\n    trace: stdout\n    env: {TOKEN: hunter2}\n",
		".gitignore":    "*.log\n",
		"agent.log":     "old",
		"agent.py": `import json
open("agent.log", "a").write("ran")
print(json.dumps([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]))`,
		"stories/a.story.yaml": "id: greets\nagent: echo\nwhen: Hi\nthen: [{kind: response, contains: Hello}]\n---\nid: only-checks\nthen: [{kind: only-tools, tools: [a]}]\n",
	}))
	want(t, g.ok("ethogram_doctor", `{"mode":"load"}`), "data.status", "ready", "data.project.adapter.id", "command")
	want(t, g.ok("ethogram_list_stories", `{}`), "data.items.0.executable", true, "data.items.1.executable", false)
	story := g.story("greets")
	want(t, story, "data.command.command.1", "agent.py", "data.command.env", []string{"TOKEN"})
	if strings.Contains(story.Text(), "hunter2") {
		t.Error("an environment value is shown")
	}
	ticket := g.ticket("greets")
	want(t, g.Call("ethogram_run_story", ticket), verdict, "PASS", "data.boundaryEvidence.adapter", "command")
	want(t, g.story("only-checks"), "data.executionAllowed", false)
	g.refused(g.Call("ethogram_run_story", g.ticket("only-checks")), "STORY_NOT_EXECUTABLE", false, false)

	g.write(files{"agent.py": "raise SystemExit('broken')"})
	g.refused(g.Call("ethogram_run_story", ticket), "STALE_PROJECT", false, false)
	g.refused(g.Call("ethogram_run_story", g.ticket("greets")), "AGENT_COMMAND_FAILED", true, false)

	g.write(files{"ethogram.yaml": strings.Replace(testkit.Read(t, g.dir, "ethogram.yaml"), "agent.py", "other.py", 1)})
	if g.story("greets").Get("data.storyDigest") == ticket["expectedStoryDigest"] {
		t.Error("the digest does not cover the command")
	}
	g.write(files{"stories/b.story.yaml": "id: b\nagent: ecko\nwhen: Hi\nthen: [{kind: response, contains: x}]\n"})
	g.refused(g.project(), "UNKNOWN_STORY_AGENT", false, true)
}

func TestAYAMLStoryCanUseAProfile(t *testing.T) {
	changes := doing("await callTool('probe', { said: story.prompt, by: story.agent.name })")
	changes["stories/y.story.yaml"] = "id: y\nagent: gardener\nprofile: greenhouse\nwhen: Look.\nthen: [{kind: tool-called, tool: probe, args: {said: Look., by: Gardener}}]\n"
	g := newGarden(t, changes)
	want(t, g.Call("ethogram_run_story", g.ticket("y")), verdict, "PASS")
}
