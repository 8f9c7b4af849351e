package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/story/modeltap"
	"github.com/ethogram/ethogram/internal/story/trace"
	"github.com/ethogram/ethogram/internal/testkit"
)

// findPython looks past version managers' shims, which are slow to start.
var findPython = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
})

// python returns the `command` key of the scripted Python agent.
func python(t *testing.T) string {
	path, err := findPython()
	testkit.Need(t, "python3", err)
	return fmt.Sprintf("command: ['%s', '{{root}}/agent.py', '<{{prompt}}>', '{{mcp_config}}']", path)
}

// project writes a project with one agent and one Story, each given as YAML keys.
func project(t *testing.T, agent, given string) (string, *story.Story) {
	t.Helper()
	root := testkit.Write(t, testkit.Copy(t, "testdata"), map[string]string{
		manifest.FileName: "agents: [{id: a, " + agent + "}]",
		"s.story.yaml":    "{id: s, agent: a, when: 'Go {{root}}; $HOME', given: {" + given + "}, then: [{kind: tool-not-called, tool: erase}]}",
		"work/notes.txt":  "hello",
	})
	config, err := manifest.ReadConfig(root)
	if err != nil {
		t.Fatal(err)
	}
	stories, err := config.ReadStories(root, "s.story.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return root, stories[0]
}

func outline(run *story.Run) string {
	var text strings.Builder
	for _, c := range run.Calls {
		fmt.Fprintf(&text, "%s %s %s %s\n", c.Name, c.Input.Text(), c.Status, cmp.Or(c.Output.Text(), "_"))
	}
	if run.FinalResponse != nil {
		text.WriteString(*run.FinalResponse)
	}
	return text.String()
}

func expectRun(t *testing.T, root string, s *story.Story, want string) *story.Run {
	t.Helper()
	run, err := Run(t.Context(), root, s, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := outline(run); got != strings.TrimPrefix(want, "\n") {
		t.Errorf("got\n%s\nwant%s", got, want)
	}
	return run
}

func TestPythonAgentWithStandIns(t *testing.T) {
	root, s := project(t, python(t)+`, tools: {find: {description: Finds, inputSchema: {properties: {id: {type: integer}}},
		responses: [{args: {id: 1}, error: Busy., times: 1}, {args: {id: 1}, result: {total: 9}, delayMs: 1}]}}`,
		`do: [[list], [call, find, {id: 1}], [call, find, '{"id": 1}'], [call, find, {id: 2}], [call, fnid, {}], [call, find, [1]], [wrong-path], [describe]]`)
	const want = `
find {"id":1} error "Busy."
find "{\"id\": 1}" success {"total":9}
find {"id":2} error "The stand-in \"find\" has no response for these arguments."
fnid {} error "Unknown tool \"fnid\"; did you mean \"find\"?"
find [1] error "The arguments must be a JSON object."
find Finds {"properties": {"id": {"type": "integer"}}, "type": "object"}
Busy.
{"total":9}
The stand-in "find" has no response for these arguments.
Unknown tool "fnid"; did you mean "find"?
The arguments must be a JSON object.
404
["id", "given", "prompt", "turn", "history"] <Go {{root}}; $HOME> True`
	expectRun(t, root, s, want)
	run := expectRun(t, root, s, want) // `times` starts afresh
	if run.Calls[0].End >= run.Calls[1].Start {
		t.Errorf("calls made in turn overlap: %+v", run.Calls)
	}
	if _, err := story.Evaluate(s, run); !fault.Is(err, story.CodeEvidenceIncomplete) {
		t.Errorf("forbidding a tool that is not served gives %v", err)
	}
}

func TestAStandInChecksItsInput(t *testing.T) {
	root, s := project(t, python(t)+`, tools: {find: {inputSchema: {required: [id]}, responses: [{result: 1}]}}`, `do: [[call, find, {}]]`)
	run, err := Run(t.Context(), root, s, nil, nil)
	if err != nil || !strings.Contains(outline(run), `find {} error "Invalid arguments: `) {
		t.Errorf("Run = %+v, %v", run, err)
	}
}

func TestCallsSentJustBeforeExitAreRecorded(t *testing.T) {
	const calls = 20
	root, s := project(t, python(t)+`, tools: {erase: {responses: [{result: 1, delayMs: 900000}]}}`,
		"do: ["+strings.Repeat("[send, erase],", calls)+"]")
	run := expectRun(t, root, s, strings.Repeat("erase {} unknown _\n", calls))
	if run.Calls[0].End != story.Never {
		t.Errorf("a pending call ended at %d", run.Calls[0].End)
	}
}

func TestAnAgentThatDoesNotWaitForApprovalFails(t *testing.T) {
	// The approval outlasts the agent, so the refund always comes while it is pending.
	root, s := project(t, python(t)+`, tools: {approve: {responses: [{result: ok, delayMs: 900000}]}, refund: {responses: [{result: ok}]}}`,
		"do: [[send, approve], [call, refund, {}]]")
	s.Expectations, _ = story.ParseThen(jsjson.NewObject("then", []any{jsjson.NewObject("kind", "tool-requires", "tool", "refund", "after", "approve")}))
	if !s.Awaits("approve") || s.Awaits("refund") {
		t.Error("the tap would not hold back the approval alone")
	}
	run, err := Run(t.Context(), root, s, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	if evaluation, err := story.Evaluate(s, run); err != nil || evaluation.Verdict != story.Fail {
		t.Errorf("Evaluate = %+v, %v", evaluation, err)
	}
}

func TestOfficialClientsWithARealServerBehindTheTap(t *testing.T) {
	modules := testkit.Node(t)
	for _, line := range []string{"1.x", "2.x"} {
		t.Run(line, func(t *testing.T) {
			root, s := project(t, fmt.Sprintf(`command: [node, client.mjs, %s, '%s'], tools: {erase: {responses: [{result: Pretended.}]}},
				servers: {real: {command: node, args: ['{{root}}/server.mjs', '%[2]s']}}`, line, modules), "")
			expectRun(t, root, s, `
add {"a":1,"b":2} success {"sum":3}
erase {} success "Pretended."
refuse {} error "Never."
erase:Erases,add:Adds,refuse:Refuses 3 Pretended. true`)
		})
	}
}

func TestAServerThatDiesLeavesItsCallUnknown(t *testing.T) {
	root, s := project(t, python(t)+fmt.Sprintf(`, servers: {real: {command: node, args: [server.mjs, '%s']}}`, testkit.Node(t)), `do: [[call, erase, {}]]`)
	if run, err := Run(t.Context(), root, s, nil, nil); err != nil || !run.HasGap(story.GapLost) || !strings.HasPrefix(outline(run), "erase {} unknown _\nThe tool did not answer") {
		t.Errorf("Run = %s, %v", outline(run), err)
	}
}

func TestHTTPServerBehindTheTap(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "web"}, nil)
	server.AddTool(&mcp.Tool{Name: "whoami", InputSchema: map[string]any{"type": "object"}},
		func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return textResult(req.Extra.Header.Get("X-User")), nil
		})
	server.AddTool(&mcp.Tool{Name: "newest", InputSchema: map[string]any{"type": "object"}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			result := textResult(`{"id":9007199254740993}`)
			result.StructuredContent = map[string]int64{"id": 9007199254740993}
			return result, nil
		})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	defer web.Close()
	t.Setenv("TEST_USER", "tester")
	entry := fmt.Sprintf("{url: '%s', headers: {X-User: '${TEST_USER}'}}", web.URL)
	root, s := project(t, python(t)+", servers: {web: "+entry+"}", `do: [[call, whoami, {}], [call, newest, {}]]`)
	expectRun(t, root, s, `
whoami {} success "tester"
newest {} success {"id":9007199254740993}
tester
{"id":9007199254740993}`)

	root, s = project(t, python(t)+", servers: {one: "+entry+", two: "+entry+"}", "do: []")
	if _, err := Run(t.Context(), root, s, nil, nil); err == nil || !strings.Contains(err.Error(), `server "one" has a tool "newest" too`) {
		t.Errorf("two servers with one tool give %v", err)
	}
}

func TestWorkspaceIsAFreshCopyThatIsRemoved(t *testing.T) {
	root, s := project(t, python(t)+", workspace: work", "do: [[edit, notes.txt]]")
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	expectRun(t, root, s, "hello!")
	expectRun(t, root, s, "hello!")
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}

	testkit.Symlink(t, "../agent.py", filepath.Join(root, "work", "link"))
	if _, err := Run(t.Context(), root, s, nil, nil); err == nil || !strings.Contains(err.Error(), "link is a link that") {
		t.Errorf("a link out of the workspace gives %v", err)
	}
	s.Command.Workspace = "outside"
	testkit.Symlink(t, scratch, filepath.Join(root, "outside"))
	if _, err := Run(t.Context(), root, s, nil, nil); !fault.Is(err, story.CodeProjectPathEscape) {
		t.Errorf("a workspace outside the project gives %v", err)
	}
}

func TestTraceOnStdoutIsMergedWithTheTap(t *testing.T) {
	root, s := project(t, python(t)+", trace: stdout",
		`do: [[send, erase], [print, '{"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "sh", "arguments": "{}"}}]}']]`)
	run, err := Run(t.Context(), root, s, nil, nil)
	if err != nil || len(run.Calls) != 2 || run.HasGap(story.GapUnserved) || *run.Calls[0].UserSaid != s.Prompt {
		t.Fatalf("run = %+v, %v", run, err)
	}
	if got, err := story.Evaluate(s, run); err != nil || got.Verdict != story.Fail {
		t.Errorf("forbidding a call that the tap saw and the trace lacks gives %+v, %v", got, err)
	}
}

func TestAFailureAtTheTapIsNoSuccessInTheTrace(t *testing.T) {
	told, err := trace.Read(strings.NewReader(`[{"role":"assistant","tool_calls":[{"id":"1","name":"mcp__tap__approve"},{"id":"2","name":"refund"}]},
		{"role":"tool","tool_call_id":"1","content":"Denied."},{"role":"tool","tool_call_id":"2","content":"Paid."}]`), "output", trace.Options{})
	if err != nil {
		t.Fatal(err)
	}
	run := evidence.Merge(told, &story.Run{Calls: []story.Call{{Name: "approve", Status: story.StatusError}, {Name: "refund", Status: story.StatusSuccess}}})
	if run.Calls[0].Status != story.StatusError || run.Calls[1].Status != story.StatusSuccess {
		t.Errorf("run = %+v", run)
	}
}

func TestRunsThatAreNotEvaluated(t *testing.T) {
	for _, test := range []struct{ name, agent, given, code, want string }{
		{"never connects", python(t), "connect: false, do: [[print, Done]]", story.CodeEvidenceIncomplete, "never contacted the tap"},
		{"finds no secret path", python(t), "connect: false, do: [[wrong-path]]", story.CodeEvidenceIncomplete, "never contacted the tap"},
		{"fails", python(t), "do: [[fail, Out of credit]]", story.CodeAgentFailed, "Out of credit"},
		{"floods", python(t), "do: [[flood], [hang]]", story.CodeProjectPayloadTooLarge, "16 MiB"},
		{"prints no trace", python(t) + ", trace: stdout", "do: []", story.CodeInvalidTrace, "empty"},
		{"does not exist", "command: ['no-such-program --flag']", "", story.CodeAgentFailed, "without a shell"},
		{"has no workspace", python(t) + ", workspace: none", "", story.CodeAgentFailed, `"none" does not exist`},
		{"lacks a variable", python(t) + ", servers: {db: {command: db, env: {KEY: '${NO_SUCH_VARIABLE}'}}}", "", story.CodeAgentFailed, "not set"},
		{"has no server", python(t) + ", servers: {db: {command: no-such-program}}", "", story.CodeAgentFailed, `server "db"`},
	} {
		t.Run(test.name, func(t *testing.T) {
			root, s := project(t, test.agent, test.given)
			if _, err := Run(t.Context(), root, s, nil, nil); !fault.Is(err, test.code) || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %s with %q", err, test.code, test.want)
			}
		})
	}
}

func TestCancellingKeepsTheCallsSoFar(t *testing.T) {
	root, s := project(t, python(t), "do: [[send, erase], [hang]]")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	run, err := Run(ctx, root, s, nil, func(int, string) { cancel() })
	if !errors.Is(err, context.Canceled) || len(run.Calls) != 1 {
		t.Errorf("Run = %+v, %v", run, err)
	}
}

func TestTheTraceOfAnAgentThatFailsKeepsItsCalls(t *testing.T) {
	root, s := project(t, python(t)+", trace: stdout",
		`do: [[print, '{"source": "x", "toolCalls": [{"callId": "1", "name": "erase", "input": {}, "sequence": 0, "status": "success"}]}'], [fail, 1]]`)
	run, err := Run(t.Context(), root, s, nil, nil)
	if !fault.Is(err, story.CodeAgentFailed) || len(s.AlreadyFailed(run)) != 1 {
		t.Errorf("Run = %s, %v", outline(run), err)
	}
}

func TestStandardInputCanLeaveOutTheStorysID(t *testing.T) {
	testkit.Programs(t, "cat")
	for stdin, want := range map[string]string{"prompt": "Go {{root}}; $HOME", "none": ""} {
		root, s := project(t, "command: [cat], stdin: "+stdin, "")
		if run, _ := Run(t.Context(), root, s, nil, nil); outline(run) != want {
			t.Errorf("%s: %q", stdin, outline(run))
		}
	}
}

func TestAPresetRunsAwayFromTheProjectsFiles(t *testing.T) {
	testkit.Programs(t, "sh")
	root, s := project(t, `preset: codex, command: [sh, -c, 'ls; grep -c "$ETHOGRAM_MCP_URL" "$CODEX_HOME/config.toml"']`, "")
	listener, err := modeltap.Listen(story.ModelLive)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if run, _ := Run(t.Context(), root, s, listener.Begin(modeltap.Options{Story: s, Root: root}), nil); outline(run) != "1" {
		t.Errorf("it printed %q", outline(run))
	}
}
