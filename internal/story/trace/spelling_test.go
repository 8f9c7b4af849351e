package trace

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/story"
)

func firstCall(t *testing.T, text string) story.Call {
	t.Helper()
	run, err := Read(strings.NewReader(text), "t", Options{})
	if err != nil || len(run.Calls) == 0 {
		t.Fatalf("%s\ngives %+v, %v", text, run, err)
	}
	return run.Calls[0]
}

// Each trace has one call, and a place for the sign of its failure.
var signed = map[string]string{
	"anthropic": `[{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f"}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"x","is_error":%s}]}]`,
	"chat":      `[{"role":"assistant","tool_calls":[{"id":"a","name":"f"}]},{"role":"tool","tool_call_id":"a","content":"x","status":%s}]`,
	"responses": `[{"type":"function_call","call_id":"a","name":"f"},{"type":"function_call_output","call_id":"a","output":"x","status":%s}]`,
	"steps":     `[{"text":"","toolCalls":[{"toolCallId":"a","toolName":"f"}],"toolResults":[{"toolCallId":"a","result":"x","isError":%s}]}]`,
	"codex":     `{"type":"item.completed","item":{"id":"a","type":"command_execution","exit_code":%s}} {"type":"turn.completed"}`,
}

func TestASignOfFailureMeansTheSameInEveryFormat(t *testing.T) {
	for want, signs := range map[story.Status][]string{
		story.StatusSuccess: {`null`, `false`, `0`, `0.0`, `"False"`, `"SUCCESS"`},
		story.StatusError:   {`true`, `1`, `-1.0`, `"true"`, `"ERROR"`, `"Failed"`},
		story.StatusUnknown: {`"in_progress"`, `"perhaps"`, `{}`},
	} {
		for _, sign := range signs {
			for format, text := range signed {
				want := want
				if strings.Contains(text, `"status":%s`) && sign != "null" && sign[0] != '"' {
					want = story.StatusUnknown // a status of 200 or true may well mean a success
				}
				if got := firstCall(t, fmt.Sprintf(text, sign)).Status; got != want {
					t.Errorf("%s with %s: got %s, want %s", format, sign, got, want)
				}
			}
		}
	}
	for _, code := range []string{`2`, `2.0`, `"2"`, `"Error"`} {
		if got := firstCall(t, spans(spanOf("1", "", 1, 2, `,"status":{"code":`+code+`}`, "gen_ai.tool.name", "f"))).Status; got != story.StatusError {
			t.Errorf("a span with the code %s: got %s", code, got)
		}
	}
}

func TestProvidersAreReadAsTheModelTapReadsThem(t *testing.T) {
	unflagged := strings.Replace(fmt.Sprintf(signed["anthropic"], "null"), `"x"`, `"Error: declined"`, 1)
	if got := firstCall(t, unflagged).Status; got != story.StatusUnknown {
		t.Errorf("an Anthropic result that reads as a failure and has no flag is %s", got)
	}
	if got := firstCall(t, `[{"type":"function_call","call_id":"a","namespace":"mcp__db__","name":"drop"}]`).Name; got != "mcp__db__drop" {
		t.Errorf("a call in an MCP server's namespace is named %s", got)
	}
	run, err := Read(strings.NewReader(`{"candidates":[{"content":{"parts":[{"text":"a"}]}}],
		"usageMetadata":{"promptTokenCount":1,"candidatesTokenCount":2,"thoughtsTokenCount":30,"totalTokenCount":33}}`), "t", Options{})
	if err != nil || *run.Usage.Output != 32 {
		t.Errorf("Gemini's reasoning is not counted as output: %+v, %v", run, err)
	}
}

func TestTimesCompareAsTimes(t *testing.T) {
	const inOrder, brief = "{kind: tool-order, calls: [Bash, Edit]}", "{kind: within-budget, ms: 5500}"
	last := func(at string) string {
		return strings.Replace(transcript, "2026-03-01T10:00:06.000Z", at, 1) + subagent
	}
	slow := spanOf("2", "1", 2e9, 3e9, "", "gen_ai.tool.name", "f")
	for _, c := range []struct{ text, matcher, want string }{
		{last("2026-03-01T10:00:06.000Z"), brief, "FAIL"},
		{last("2026-03-01T05:00:06-05:00"), brief, "FAIL"},
		{last("2026-03-01T11:00:06.000+0100"), brief, "FAIL"},
		{last("2026-03-01 10:00:06"), brief, "FAIL"},
		{last("soon"), brief, "undecided"},
		{transcript + strings.ReplaceAll(subagent, "T10:00:03.000Z", "T15:30:03+05:30"), inOrder, "PASS"},
		{transcript + strings.ReplaceAll(subagent, "T10:00:03.000Z", "T05:00:09-05:00"), inOrder, "FAIL"},
		{spans(spanOf("1", "", 1, 9e9, "", "gen_ai.operation.name", "invoke_agent"), slow), brief, "FAIL"},
		{spans(spanOf("1", "", 0, 4e9, "", "gen_ai.operation.name", "invoke_agent"), slow), brief, "undecided"},
	} {
		if got := verdicts(t, c.matcher, c.text, Options{}); got != c.want {
			t.Errorf("%s: got %s, want %s:\n%s", c.matcher, got, c.want, c.text)
		}
	}
}

func TestAFailureInAWrapperThatIsNotUnderstoodIsNoSuccess(t *testing.T) {
	rollout := func(event string) string {
		line := func(kind, payload string) string {
			return fmt.Sprintf(`{"timestamp":"2026-03-01T10:00:00Z","type":%q,"payload":%s}`, kind, payload)
		}
		return line("response_item", `{"type":"function_call","call_id":"a","name":"mcp__db__get"}`) +
			line("event_msg", `{"type":"`+event+`","item":{"type":"McpToolCall","id":"a","status":"failed"}}`) +
			line("response_item", `{"type":"function_call_output","call_id":"a","output":"Wall time: 1\nOutput:\naway"}`)
	}
	const agents = `[{"type":"function_call","callId":"a","name":"f"},
		{"type":"function_call_result","callId":"a","output":{"type":"TEXT","text":"Error: away"}}]`
	for text, want := range map[string]story.Status{
		rollout("item_completed"): story.StatusError, rollout("item_finished"): story.StatusUnknown, agents: story.StatusError,
	} {
		if got := firstCall(t, text).Status; got != want {
			t.Errorf("got %s, want %s:\n%s", got, want, text)
		}
	}
}

func TestABlankErrorIsNoFailure(t *testing.T) {
	for _, text := range []string{
		`[{"type":"function_call","call_id":"a","name":"f"},{"type":"function_call_output","call_id":"a","output":"x","error":%s}]`,
		`[{"type":"mcp_call","id":"a","name":"f","output":"x","error":%s}]`,
		`{"type":"item.completed","item":{"id":"a","type":"command_execution","error":%s}} {"type":"turn.completed"}`,
	} {
		for sign, want := range map[string]story.Status{`false`: story.StatusSuccess, `""`: story.StatusSuccess, `"away"`: story.StatusError} {
			if got := firstCall(t, fmt.Sprintf(text, sign)).Status; got != want {
				t.Errorf("got %s, want %s with %s:\n%s", got, want, sign, text)
			}
		}
	}
}
