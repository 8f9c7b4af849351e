package redact_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/testkit"
)

// agent asks its model, makes the calls that it asks for, and prints its answer.
func agent() error {
	ctx := context.Background()
	tools, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).
		Connect(ctx, &mcp.StreamableClientTransport{Endpoint: os.Getenv("ETHOGRAM_MCP_URL"), DisableStandaloneSSE: true}, nil)
	if err != nil {
		return err
	}
	defer tools.Close()
	messages := []any{map[string]any{"role": "user", "content": fmt.Sprint("Go. ", os.Args[1:], " ", os.Getenv("AGENT_SECRET"))}}
	for {
		offered := json.RawMessage(`[{"type": "function", "function": {"name": "local"}}, {"type": "function", "function": {"name": "remote"}}]`)
		body := strings.NewReader(asJSON(map[string]any{"model": "m", "messages": messages, "tools": offered}))
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, os.Getenv("OPENAI_BASE_URL")+"/chat/completions", body)
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		var answer any
		err = json.NewDecoder(response.Body).Decode(&answer)
		if _ = response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
			return fmt.Errorf("the model answered %v", answer)
		}
		message := testkit.At(answer, "choices.0.message")
		calls, _ := testkit.At(message, "tool_calls").([]any)
		if messages = append(messages, message); calls == nil {
			fmt.Println(testkit.At(message, "content"))
			return nil
		}
		for _, c := range calls {
			name, arguments := testkit.At(c, "function.name").(string), testkit.At(c, "function.arguments").(string)
			result, err := tools.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
			if err != nil {
				return err
			}
			text := testkit.Result{CallToolResult: result}.Text()
			messages = append(messages, map[string]any{"role": "tool", "tool_call_id": name, "content": text})
		}
	}
}

const stories = `
{id: names, agent: tapped, when: Go., then: [{kind: tool-called, tool: local}, {kind: only-tools, tools: [local, remote]}]}
---
id: sees # that every secret did arrive, and that the verdict is judged on them
agent: tapped
when: Go for ` + customer + `.
then:
  - {kind: tool-called, tool: local, args: {who: ` + customer + `}}
  - {kind: response, matches: 'cust-4711.* formodelZq'}
  - {kind: command, command: [PROGRAM, 'joinedZq.*forenvZq.*flagZq.*dsnZq', as-matcher]}
  - {kind: command, command: [PROGRAM, 'a1b2c3pathZq.*queryZq.*forurlZq.*forheaderZq.*userZq', as-matcher]}
---
{id: leaks, agent: tapped, when: Go., then: [{kind: tool-not-called, tool: remote, argsMatch: {who: '^cust-\d'}}]}
---
{id: crashes, agent: crashing, when: Go., then: [{kind: tool-not-called, tool: remote}]}
---
{id: no-server, agent: unserved, when: Go., then: [{kind: tool-not-called, tool: remote}]}
---
{id: no-host, agent: unreached, when: Go., then: [{kind: tool-not-called, tool: remote}]}
`

func storyProject(t *testing.T) (dir string, inputs map[string]string) {
	t.Helper()
	host := serve(t)
	program := func(role string) []string { return []string{os.Args[0], "--password", "command" + planted, role} }
	config := map[string]any{"redact": []string{customerPattern}, "agents": []any{
		map[string]any{
			"id": "tapped", "command": program("as-agent"), "env": map[string]string{"AGENT_SECRET": "agentenv" + planted}, "servers": servers(host),
			"model": map[string]any{"upstream": map[string]string{"openai": "http://" + host + "/v1?key=${MODEL_KEY}&sig=upstream" + planted}},
		},
		map[string]any{"id": "crashing", "command": program("as-crash")},
		map[string]any{"id": "unserved", "command": program("as-agent"), "servers": map[string]any{
			"s": map[string]any{"command": os.Args[0], "args": program("as-crash")[1:]},
		}},
		map[string]any{"id": "unreached", "command": program("as-agent"), "servers": map[string]any{
			"s": map[string]any{"url": "http://" + host + "/nothing?token=unreached" + planted},
		}},
	}}
	inputs = map[string]string{
		"ethogram.yaml": asJSON(config), "notes/proposals/curate/idea.md": proposal,
		"stories/a.story.yaml": strings.ReplaceAll(stories, "PROGRAM", asJSON(os.Args[0])),
	}
	return testkit.Write(t, t.TempDir(), inputs), inputs
}

func verdicts(t *testing.T, report string) string {
	t.Helper()
	var parsed struct {
		Stories []struct{ ID, Verdict string }
	}
	if err := json.NewDecoder(strings.NewReader(report)).Decode(&parsed); err != nil {
		t.Fatalf("%v: %s", err, report)
	}
	return fmt.Sprint(parsed.Stories)
}

func TestNoOutputOfStoriesShowsASecret(t *testing.T) {
	dir, inputs := storyProject(t)
	printed := run(t, dir, 2, "story", "run", "--model", "record", "--notebook", "idea",
		"--report", "json=out/r.json", "--report", "junit=out/r.xml", "--report", "html=out/r.html", "--report", "markdown=out/r.md")
	expect(t, printed, "--password [redacted]", "SOME_TOKEN=[redacted]")
	report := testkit.Read(t, dir, "out/r.json")
	expect(t, verdicts(t, report), "{names PASS}", "{sees PASS}", "{leaks FAIL}", "{crashes ERROR}", "{no-server ERROR}", "{no-host ERROR}")
	expect(t, report, "postgres://app:[redacted]@db/app", "?token=[redacted]&api_key=${FOR_URL}")
	expect(t, testkit.Read(t, dir, "recordings/leaks.recording.json"), "{{ethogram:redacted}}")
	run(t, dir, 0, "story", "list", "--json")
	run(t, dir, 0, "notebook", "show", "idea")

	t.Run("what is judged again cannot pass for being hidden", func(t *testing.T) {
		run(t, dir, 1, "story", "run", "leaks", "--report", "json=out/leaks.json")
		for _, line := range []string{"check out/leaks.json", "check recordings/leaks.recording.json", "run --model replay"} {
			again := strings.Fields(line)
			run(t, dir, 0, append([]string{"story", again[0], "names"}, again[1:]...)...)
			printed := run(t, dir, 2, append([]string{"story", again[0], "leaks"}, again[1:]...)...)
			expect(t, printed, "evidence that was redacted")
		}
		mutated := testkit.Run(t, command(t, dir, "story", "mutate", "sees", "--from", "out/r.json", "--json"))
		expect(t, search(t, "mutate --from", mutated.Stdout), `"mutants": 0`, "evidence that was redacted")
		mutated = testkit.Run(t, command(t, dir, "story", "mutate", "sees", "--json"))
		expect(t, search(t, "mutate", mutated.Stdout+mutated.Stderr), `"runs": 1`)
	})

	t.Run("traces", func(t *testing.T) {
		inputs["trace.json"] = `[{"role": "user", "content": "Help ` + customer + `"}, {"role": "assistant", "tool_calls":
			[{"id": "1", "function": {"name": "remote", "arguments": "{\"who\": \"` + customer + `\"}"}}]},
			{"role": "tool", "tool_call_id": "1", "content": "flag` + planted + `"}, {"role": "assistant", "content": "Done."}]`
		testkit.Write(t, dir, inputs)
		run(t, dir, 1, "story", "check", "leaks", "trace.json", "--report", "json=out/check.json", "--report", "html=out/check.html")
		expect(t, run(t, dir, 0, "story", "draft", "trace.json", "--agent", "tapped"), "[redacted]")
	})

	t.Run("MCP", func(t *testing.T) {
		client := testkit.Stdio(t, command(t, dir, "story", "serve"))
		const failed = "AGENT_COMMAND_FAILED"
		for id, want := range map[string]string{"sees": "PASS", "leaks": "FAIL", "crashes": failed, "no-host": failed} {
			shown := call(t, client, "ethogram_get_story", map[string]any{"storyId": id})
			expect(t, asJSON(call(t, client, "ethogram_run_story", map[string]any{
				"storyId": id, "expectedRevision": shown.Get("data.revision"), "expectedStoryDigest": shown.Get("data.storyDigest"),
				"acknowledgeExternalEffects": true,
			}).CallToolResult), want)
		}
		checked := call(t, client, "ethogram_check_traces", map[string]any{"traces": []string{"trace.json"}, "storyIds": []string{"leaks"}})
		expect(t, checked.Text(), "FAIL")
	})

	t.Run("the page", func(t *testing.T) {
		address, log := testkit.Listening(t, command(t, dir, "dev", "--port", "0", "--no-open"))
		var project struct{ Runtime map[string]any }
		if err := json.Unmarshal([]byte(fetch(t, "GET", address+"/api/project", "")), &project); err != nil {
			t.Fatal(err)
		}
		project.Runtime["storyId"] = "sees"
		expect(t, fetch(t, "POST", address+"/api/run", asJSON(project.Runtime)), "PASS")
		expect(t, fetch(t, "GET", address+"/view?story=sees", ""), "[redacted]")
		search(t, "dev", log.String())
	})
	searchFiles(t, dir, inputs)
}

func TestBadSettingsAreRefusedWithoutTheirSecrets(t *testing.T) {
	for config, want := range map[string]string{
		`{"redact": ["("]}`:  "is not a regular expression",
		`{"redact": ["x*"]}`: "matches empty text",
		`{"servers": {"s": {"command": "x", "args": "--token a` + planted + `"}}}`: "must be an array",
		`{"servers": {"s": {"command": "x", "env": ["TOKEN=a` + planted + `"]}}}`:  "must be an object",
		`{"servers": {"s": {"url": "ws://app:user` + planted + `@host/"}}}`:        "url",
		`{"servers": {"s": {"url": "http://${UNSET}/?key=k` + planted + `"}}}`:     "url uses ${UNSET}, which is not set",
	} {
		forStories := config
		if strings.Contains(config, "servers") {
			forStories = `{"agents": [{"id": "a", "command": ["true"], ` + config[1:] + `]}`
		}
		dir := testkit.Write(t, t.TempDir(), map[string]string{
			"ethogram.yaml": forStories, "stories/a.story.yaml": "{id: a, agent: a, when: Go., then: [{kind: tool-called, tool: x}]}",
			".behavior-mcp.json": config, "tree.yaml": "steps: [{call_tool: {tool: x}}]",
		})
		expect(t, run(t, dir, 2, "story", "run"), want)
		played := testkit.Run(t, command(t, dir, "behavior", "play", "tree.yaml", "--root", ".", "--once"))
		expect(t, search(t, "play", played.Stdout+played.Stderr), want)
	}
}
