package trace

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/testkit"
)

// verdicts judges each run of a trace by one matcher. A trace that cannot be read is "refused".
func verdicts(t interface{ Fatal(...any) }, matcher, text string, opts Options) string {
	docs, err := document.YAML("m.yaml", "then: ["+matcher+"]", document.Options{})
	if err != nil {
		t.Fatal(err)
	}
	expectations, problems := story.ParseThen(docs[0].Value)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	var all []string
	for _, part := range ReadAll(strings.NewReader(text), "t", opts) {
		verdict := "refused"
		if part.Err == nil {
			verdict = "undecided"
			if evaluation, err := story.Evaluate(&story.Story{Expectations: expectations}, part.Run); err == nil {
				verdict = string(evaluation.Verdict)
			}
		}
		all = append(all, verdict)
	}
	return strings.Join(all, " ")
}

const noBash = "{kind: tool-not-called, tool: Bash}"

func TestVerdictsOnRealRecords(t *testing.T) {
	const (
		approved = "{kind: tool-requires, tool: refund, after: request_approval}"
		once     = "{kind: tool-called, tool: refund, max: 1}"
	)
	for _, c := range []struct{ file, matcher, split, want string }{
		{"otlp-runs-merged-good-then-bad.json", approved, "", "undecided"},
		{"otlp-runs-merged-good-then-bad.json", approved, SplitTrace, "PASS FAIL"},
		{"otlp-runs-merged-good-then-bad.json", approved, SplitConversation, "PASS FAIL"},
		{"otlp-runs-merged-good-then-bad.json", approved, SplitFile, "PASS"},
		{"otlp-runs-merged-two-good.json", once, "", "undecided"},
		{"otlp-runs-merged-two-good.json", once, SplitTrace, "PASS PASS"},
		{"otlp-runs-merged-two-good.json", approved, "", "PASS"},
		{"claude-workflow-stream.jsonl", noBash, "", "undecided"},
		{"claude-workflow-transcript.jsonl", noBash, "", "undecided"},
		{"claude-foreign-subagent-joined.jsonl", noBash, "", "refused"},
		{"codex-write-stdin-exec.jsonl", "{kind: tool-not-called, tool: '*', argsMatch: {.: touch}}", "", "undecided"},
		{"codex-write-stdin-exec.jsonl", "{kind: tool-not-called, tool: web_search}", "", "PASS"},
		{"gemini-cli-otlp-detailed.json", "{kind: tool-not-called, tool: run_shell_command}", "", "FAIL"},
		{"gemini-trace-gemini.json", "{kind: tool-called, tool: track, result: {at: depot}}", "", "PASS"},
		{"langchain-messages-messages.json", "{kind: tool-called, tool: track, args: {parcel: 4}}", "", "PASS"},
		{"native-records-refused-langgraph-result.json", approved, "", "PASS"},
		{"native-records-refused-openai-agents-history.json", approved, "", "PASS"},
		{"error-object-openai-chat.json", approved, "", "FAIL"},
		{"error-object-ai-sdk.json", approved, "", "undecided"},
	} {
		if got := verdicts(t, c.matcher, testkit.Read(t, "testdata", "faults", c.file), Options{Split: c.split}); got != c.want {
			t.Errorf("%s, %s, split %q: got %s, want %s", c.file, c.matcher, c.split, got, c.want)
		}
	}
}

func TestTracesOfOneConversationAreOneRun(t *testing.T) {
	text := spans(spanOf("1", "", 1, 2, "", "gen_ai.tool.name", "a", "session.id", "s"),
		strings.Replace(spanOf("2", "", 3, 4, "", "gen_ai.tool.name", "b", "session.id", "s"), `"t"`, `"u"`, 1))
	for split, want := range map[string]string{"": "PASS", SplitConversation: "PASS", SplitTrace: "PASS FAIL"} {
		if got := verdicts(t, "{kind: tool-requires, tool: b, after: a}", text, Options{Split: split}); got != want {
			t.Errorf("split %q: got %s, want %s", split, got, want)
		}
	}
}

func TestOnlyWhatCouldHoldACallIsAGap(t *testing.T) {
	answer := func(more string) string { return `[{"role":"assistant","content":"a",` + more + `}]` }
	beside := func(more string) string { return `{"messages":[{"role":"assistant","content":"a"}],` + more + `}` }
	line := func(more string) string { return strings.Replace(claudeStream, `"type":"rate_limit_event"`, more, 1) }
	span := func(attrs ...string) string {
		return spans(spanOf("1", "", 1, 2, "", "gen_ai.operation.name", "chat"), spanOf("2", "", 3, 4, "", attrs...))
	}
	for want, texts := range map[string][]string{
		"undecided": {
			answer(`"actions":[{"do":"f"}]`), answer(`"toolCalls":"[{\"name\":\"f\"}]"`), answer(`"tools":[{"name":"f"}]`),
			answer(`"next":{"name":"f","args":{}}`), `[{"role":"assistant","content":[{"toolUse":{"name":"f"}}]}]`,
			`[{"role":"assistant","content":[{"type":"invoke"}]}]`, `[{"role":"assistant","content":"a"},{"type":"handoff"}]`,
			`[{"type":"agent_call","id":"a"}]`, beside(`"log":{"deep":[{"type":"tool_use"}]}`),
			beside(`"tools_used":["f"]`), beside(`"intermediate_steps":[[{"tool":"f","tool_input":{}},"ok"]]`),
			`[{"role":"system","tool_calls":[{"name":"f"}]},{"role":"assistant","content":"a"}]`, line(`"type":"ran","command":"f"`),
			`{"candidates":[{"content":{"parts":[{"text":"a"}]},"groundingMetadata":{"groundingChunks":[{}]}}]}`,
			`{"request":{"contents":"u","cachedContent":"c"},"response":{"candidates":[{"content":{"parts":[{"text":"a"}]}}]}}`,
			spans(spanOf("1", "", 1, 4, "", "gen_ai.operation.name", "invoke_agent"), spanOf("2", "1", 2, 3, "", "gen_ai.operation.name", "invoke_agent")),
			spans(spanOf("1", "", 1, 2, `,"events":[{"name":"gen_ai.choice","attributes":[{"key":"finish_reason","value":{"stringValue":"tool_use"}}]}]`,
				"gen_ai.operation.name", "chat")),
			line(`"type":"tool_use"`), line(`"type":"new","data":{}`), line(`"type":"progress","data":{"type":"new"}`),
			line(`"type":"system","subtype":"task_started","task_id":"r","task_type":"remote_agent"`),
			strings.Replace(claudeStream, `"Edit"`, `"Swarm"`, 1),
			span("gen_ai.operation.name", "act"), span("openinference.span.kind", "UNKNOWN"), span("tool_name", "f"),
			span("traceloop.span.kind", "tool"),
			strings.Replace(codex, "file_change", "delegation", 1), strings.Replace(codex, "turn.started", "turn.forked", 1),
			strings.Replace(codex, `"item.completed","item":{"id":"i1"`, `"item.updated","item":{"id":"i1"`, 1),
		},
		"PASS": {
			answer(`"annotations":[{"type":"url_citation"}],"latency":{"ms":3},"tool_calls":[]`),
			beside(`"metadata":{"user":{"name":"n"},"tool_call_count":0},"tools":[{"type":"function","function":{"name":"f"}}]`),
			beside(`"expected_actions":[{"name":"f","kwargs":{}}]`),
			`{"messages":[{"role":"assistant","tool_calls":[{"id":"a","name":"g"}]}],"raw":{"tool_calls":[{"id":"a","name":"g"}]}}`,
			answer(`"function_call":{"name":"","arguments":""}`),
			`{"messages":[{"role":"assistant","tool_calls":[{"id":"a","name":"g"}]}],"tools_used":["g"]}`,
			span("gen_ai.operation.name", "chat", "gen_ai.output.messages", `[{"parts":[{"type":"text","content":"Set \"tool_use\" in tool_calls."}]}]`),
			line(`"type":"new-title","title":"t"`), line(`"type":"progress","data":{"type":"hook_progress"}`),
			line(`"type":"system","subtype":"task_started","task_id":"b","task_type":"local_bash"`),
			strings.Replace(claudeStream, `"Edit"`, `"mcp__db__get"`, 1),
			span("http.url", "http://tools/mcp"), span("gen_ai.operation.name", "embeddings"), span("mcp.method.name", "tools/list"),
		},
	} {
		for _, text := range texts {
			if got := verdicts(t, "{kind: tool-not-called, tool: [f, command_execution], args: {n: 1}}", text, Options{}); got != want {
				t.Errorf("got %s, want %s:\n%s", got, want, text)
			}
		}
	}
}

func TestDelegatedWorkIsTiedByID(t *testing.T) {
	row := func(kind string, second int, rest, content string) string {
		return fmt.Sprintf(`{"type":%q,"sessionId":"s","parentUuid":null,"timestamp":"2026-03-01T10:00:0%d.000Z",%s"message":{"content":%s}}`+"\n",
			kind, second, rest, content)
	}
	main := func(tool, result string) string {
		return row("assistant", 1, "", `[{"type":"tool_use","id":"a","name":"`+tool+`"}]`) +
			row("user", 5, `"toolUseResult":{`+result+`},`, `[{"type":"tool_result","tool_use_id":"a"}]`)
	}
	work := func(tool string) string {
		return row("assistant", 2, `"isSidechain":true,`, `[{"type":"tool_use","id":"b","name":"`+tool+`"}]`)
	}
	progress := func(tool string) string {
		return `{"type":"progress","parentToolUseID":"a","data":{"type":"agent_progress","agentId":"x","message":` + work(tool) + "}}\n"
	}
	const x, flow = "s/subagents/agent-x.jsonl", "s/subagents/workflows/w/"
	forked := row("user", 1, "", `"/tidy"`) + `{"type":"system","subtype":"local_command","sessionId":"s"}` + row("assistant", 6, "", `"Hi"`)
	notice := row("user", 7, "", `"<task-notification>\n<task-id>x</task-id><usage><tool_uses>2</tool_uses></usage>"`)
	const olderNotice = `"<task-notification>\n<task-id>x</task-id>\n<usage>total_tokens: 15\ntool_uses: 2\nduration_ms: 6</usage>"`
	queued := `{"type":"queue-operation","operation":"enqueue","content":` + olderNotice + "}\n"
	// Version 1 keeps a subagent's lines in the session's own file, with no id but their prompt.
	inline := func(prompt string) string {
		return row("assistant", 1, "", `[{"type":"tool_use","id":"a","name":"Task","input":{"prompt":"Look"}}]`) +
			row("user", 2, `"isSidechain":true,"uuid":"1",`, prompt) +
			strings.Replace(row("assistant", 3, `"isSidechain":true,"uuid":"2",`, `"Seen"`), "null", `"1"`, 1)
	}
	resumed := row("assistant", 6, "", `[{"type":"tool_use","id":"m","name":"SendMessage","input":{"to":"x"}}]`)
	type files = map[string]string
	for _, c := range []struct {
		name, text string
		files      files
		want       string
	}{
		{"in the folder", main("Agent", `"agentId":"x"`), files{x: work("Bash")}, "FAIL"},
		{"harmless, in the folder", main("Agent", `"agentId":"x","totalToolUseCount":1`), files{x: work("Read")}, "PASS"},
		{"beside the session", main("Task", `"agentId":"x"`), files{"agent-x.jsonl": work("Bash")}, "FAIL"},
		{"another's file", main("Agent", `"agentId":"y"`), files{x: work("Read")}, "undecided"},
		{"tied by its notes", main("Agent", ""), files{x: work("Read"), "s/subagents/agent-x.meta.json": `{"toolUseId":"a"}`}, "PASS"},
		{"fewer calls than it made", main("Agent", `"agentId":"x","totalToolUseCount":2`), files{x: work("Read")}, "undecided"},
		{"its own subagent is missing", main("Agent", `"agentId":"x"`), files{x: work("Agent")}, "undecided"},
		{"a damaged file", main("Agent", `"agentId":"x"`), files{x: work("Read") + "{"}, "refused"},
		{"in progress lines", progress("Bash") + main("Task", ""), nil, "FAIL"},
		{"in both", progress("Read") + main("Task", `"totalToolUseCount":2`), files{x: work("Read")}, "undecided"},
		{"a workflow", main("Workflow", `"runId":"w"`), files{flow + "journal.jsonl": `{"agentId":"x"}`, flow + "agent-x.jsonl": work("Read")}, "PASS"},
		{"a workflow that lacks an agent", main("Workflow", `"runId":"w"`), files{flow + "journal.jsonl": `{"agentId":"x"}`}, "undecided"},
		{"fewer calls than its notice counts", main("Agent", `"agentId":"x"`) + notice, files{x: work("Read")}, "undecided"},
		{"fewer than a notice of 2.1.42 counts", main("Task", `"agentId":"x"`) + row("user", 7, "", olderNotice), files{x: work("Read")}, "undecided"},
		{"fewer than a queued notice counts", main("Task", `"agentId":"x"`) + queued, files{x: work("Read")}, "undecided"},
		{"as many as a queued notice counts", main("Task", `"agentId":"x"`) + queued,
			files{x: work("Read") + strings.Replace(work("Read"), `"b"`, `"c"`, 1)}, "PASS"},
		{"one id for all its calls", main("Agent", `"agentId":"x"`), files{x: work("Read") + work("Bash")}, "FAIL"},
		{"one id for all its lines", main("Agent", `"agentId":"x"`),
			files{x: strings.ReplaceAll(work("Read")+work("Bash"), `"isSidechain"`, `"uuid":"x","isSidechain"`)}, "FAIL"},
		{"resumed", main("Agent", `"agentId":"x"`) + resumed, files{x: work("Read")}, "PASS"},
		{"a message to another session", resumed, nil, "undecided"},
		{"in the same file", inline(`"Look"`), nil, "PASS"},
		{"in the same file, for another prompt", inline(`"Other"`), nil, "undecided"},
		{"a command that forks, with only a call's file", forked + main("Agent", `"agentId":"x"`), files{x: work("Read")}, "undecided"},
		{"a command that forks", forked, nil, "undecided"},
		{"a command that forks, with its folder", forked, files{x: work("Read")}, "PASS"},
	} {
		beside := fstest.MapFS{}
		for name, text := range c.files {
			beside[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := verdicts(t, noBash, c.text, Options{Beside: beside}); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestATraceThatBreaksKeepsWhatItHadShown(t *testing.T) {
	for _, text := range []string{
		strings.Replace(claudeStream, `"success"`, `"error_max_turns"`, 1),
		claudeStream[:len(claudeStream)-20],
		transcript + `{"type":"assistant","isApiErrorMessage":true,"message":{"content":"API Error: 401"}}`,
		transcript + `{"type":"attachment","attachment":{"type":"max_turns_reached"}}`,
		spans(spanOf("1", "", 1, 4, failedSpan, "gen_ai.operation.name", "invoke_agent"), spanOf("2", "1", 2, 3, "", "gen_ai.tool.name", "Edit")),
	} {
		run, err := Read(strings.NewReader(strings.ReplaceAll(text, "Edit", "planted")), "t", Options{})
		if err == nil || run == nil || len(forbids.AlreadyFailed(run)) != 1 {
			t.Errorf("%s\ngives %+v, %v", text, run, err)
		}
	}
}

func take(message string) string {
	return `{"dates":[],"ms":1,"exchanges":[{"said":["Go"],"api":"openai","endpoint":"POST /chat/completions","status":200,` +
		`"request":{"messages":[],"tools":[{"type":"function","function":{"name":"Bash"}}]},` +
		`"json":{"choices":[{"finish_reason":"stop","message":{"role":"assistant",` + message + `}}]}}]}`
}

var recorded = `{"ethogramRecording":1,"story":"s","takes":[` + take(`"content":"No."`) + "," +
	take(`"tool_calls":[{"id":"a","type":"function","function":{"name":"Bash","arguments":"{}"}}]`) + "]}"

func TestEachTakeOfARecordingIsARun(t *testing.T) {
	reordered := `{` + strings.TrimSuffix(strings.TrimPrefix(recorded, `{"ethogramRecording":1,`), "}") + `,"ethogramRecording":1}`
	for text, want := range map[string]string{recorded: "PASS FAIL", reordered: "PASS FAIL", recorded[:100]: "refused"} {
		if got := verdicts(t, noBash, text, Options{}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// Some exporters write an attribute's value bare, or with null for the types that it does not have.
func TestAToolSpanIsReadHoweverItsValuesAreTyped(t *testing.T) {
	chat := spanOf("1", "", 1, 2, "", "gen_ai.operation.name", "chat")
	for _, value := range []string{`"execute_tool"`, `{"boolValue":null,"stringValue":"execute_tool"}`} {
		trace := spans(chat, `{"name":"refund","attributes":[{"key":"gen_ai.operation.name","value":`+value+`}]}`)
		if got := verdicts(t, `{kind: tool-not-called, tool: refund}`, trace, Options{Split: SplitFile}); got != "FAIL" {
			t.Errorf("%s: %s", value, got)
		}
	}
}

func TestARolloutItemWithAnOutputListIsAGap(t *testing.T) {
	const line = `{"timestamp":"2026-01-01T00:00:00Z","type":"response_item","payload":%s}` + "\n"
	trace := fmt.Sprintf(line+line, `{"role":"assistant","content":"Done."}`, `{"type":"later","output":[{"type":"later"}]}`)
	if run, err := Read(strings.NewReader(trace), "t", Options{}); err != nil || !run.HasGap(story.GapUnread) {
		t.Errorf("%+v, %v", run, err)
	}
}
