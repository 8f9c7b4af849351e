package trace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/textfile"
)

// outline writes a run in a line for each call, then what is known of the whole.
func outline(run *story.Run) string {
	var lines []string
	readings := []int{0} // those of messages are left out, so that the calls' are easy to follow
	for _, c := range run.Calls {
		readings = append(readings, c.Start, c.End)
	}
	slices.Sort(readings)
	readings = slices.Compact(readings)
	for _, c := range run.Calls {
		line := fmt.Sprintf("%s %s %s %s %s", c.ID, c.Name, cmp.Or(c.Input.Text(), "_"), c.Status, cmp.Or(c.Output.Text(), "_"))
		if c.Start > 0 {
			line += fmt.Sprintf(" %d-%d", slices.Index(readings, c.Start), slices.Index(readings, c.End))
		}
		if c.UserSaid != nil {
			line += " after " + *c.UserSaid
		}
		lines = append(lines, line)
	}
	if run.FinalResponse != nil {
		lines = append(lines, "final "+*run.FinalResponse)
	}
	if run.Usage.Total != nil {
		lines = append(lines, fmt.Sprint("tokens ", *run.Usage.Total, map[bool]string{true: "+"}[run.Usage.Partial]))
	}
	if slices.ContainsFunc(run.Gaps, story.Gap.HidesCalls) {
		lines = append(lines, "gap")
	}
	var requested []string
	for _, gap := range run.Gaps {
		if gap.Kind == story.GapRequested {
			requested = append(requested, gap.Tools...)
		}
	}
	if requested != nil {
		lines = append(lines, fmt.Sprint("requested ", requested))
	}
	if run.HasGap(story.GapUnordered) {
		lines = append(lines, "unordered")
	}
	return strings.Join(lines, "\n")
}

func spans(spans ...string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(spans, ",\n") + `]}]}]}`
}

// spanOf takes attributes as alternating keys and text.
func spanOf(id, parent string, start, end int, rest string, attrs ...string) string {
	var pairs []string
	for i := 0; i < len(attrs); i += 2 {
		kind := "stringValue"
		if strings.Contains(attrs[i], "token") {
			kind = "intValue"
		}
		pairs = append(pairs, fmt.Sprintf(`{"key":%q,"value":{%q:%q}}`, attrs[i], kind, attrs[i+1]))
	}
	return fmt.Sprintf(`{"traceId":"t","spanId":%q,"parentSpanId":%q,"name":"n","startTimeUnixNano":"%d","endTimeUnixNano":"%d"%s,"attributes":[%s]}`,
		id, parent, start, end, rest, strings.Join(pairs, ","))
}

const failedSpan = `,"status":{"code":2,"message":"quota"}`

const chat = `{"messages":[
{"role":"system","content":"s"},
{"role":"user","content":"Refund é"},
{"role":"assistant","content":"Looking.","tool_calls":[
  {"id":"a","type":"function","function":{"name":"find","arguments":"{\"id\": 1}"}},
  {"id":"b","type":"function","function":{"name":"ping","arguments":""}}]},
{"role":"tool","tool_call_id":"b","content":"ERROR: down"},
{"role":"tool","tool_call_id":"a","content":[{"type":"text","text":"{\"error\":null}"}]},
{"role":"user","content":[{"type":"text","text":"yes"}]},
{"role":"assistant","content":null,"tool_calls":[{"id":"a","function":{"name":"refund","arguments":"{\"id\": 1"}}]},
{"role":"tool","tool_call_id":"a","content":"{\"error\":\"bad\"}"},
{"role":"assistant","content":"Sorry."},
{"role":"user","content":"Bye"}]}`

const claudeStream = `{"type":"system","subtype":"init","session_id":"s"}
{"type":"assistant","session_id":"s","message":{"id":"m1","role":"assistant","content":[{"type":"tool_use","id":"a","name":"Edit","input":{}}]}}
{"type":"user","session_id":"s","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"Error count: 0"}]}}
{"type":"assistant","session_id":"s","message":{"id":"m1","role":"assistant","content":[{"type":"tool_use","id":"b","name":"Bash","input":{}}]}}
{"type":"rate_limit_event"}
{"type":"user","session_id":"s","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"b","is_error":true,"content":"no"}]}}
{"type":"result","subtype":"success","result":"Done","usage":{"input_tokens":1,"cache_read_input_tokens":2,"output_tokens":3}}
`

const (
	transcript = `{"type":"user","sessionId":"s","parentUuid":null,"timestamp":"2026-03-01T10:00:00.000Z","message":{"content":"Go"}}
{"type":"assistant","sessionId":"s","timestamp":"2026-03-01T10:00:01.000Z","message":{"content":[{"type":"tool_use","id":"a","name":"Agent"}]}}
{"type":"user","sessionId":"s","timestamp":"2026-03-01T10:00:05.000Z","toolUseResult":{"agentId":"x"},"message":{"content":[{"type":"tool_result","tool_use_id":"a"}]}}
{"type":"assistant","sessionId":"s","timestamp":"2026-03-01T10:00:06.000Z","message":{"content":[{"type":"tool_use","id":"c","name":"Edit"}]}}
`
	subagent = `{"type":"user","sessionId":"s","uuid":"1","parentUuid":null,"isSidechain":true,"agentId":"x","timestamp":"2026-03-01T10:00:02.000Z","message":{"content":"Test"}}
{"type":"assistant","sessionId":"s","parentUuid":"1","isSidechain":true,"agentId":"x","timestamp":"2026-03-01T10:00:03.000Z","message":{"content":[{"type":"tool_use","id":"b","name":"Bash"}]}}
`
	joined = `
a Agent _ success "" 1-3 after Go
b Bash _ unknown _ 2-0 after Go
c Edit _ unknown _ 4-0 after Go`
)

const codex = `{"type":"thread.started","thread_id":"t"}
{"type":"turn.started"}
{"type":"item.completed","item":{"id":"i0","type":"reasoning","text":"hm"}}
{"type":"item.started","item":{"id":"i1","type":"command_execution","command":"make","aggregated_output":"","exit_code":null,"status":"in_progress"}}
{"type":"item.completed","item":{"id":"i1","type":"command_execution","command":"make","aggregated_output":"no","exit_code":-1,"status":"failed"}}
{"type":"item.completed","item":{"id":"i2","type":"file_change","changes":[{"path":"a","kind":"add"}],"status":"completed"}}
{"type":"item.started","item":{"id":"i3","type":"mcp_tool_call","server":"db","tool":"get","arguments":{"k":1},"result":null,"error":null,"status":"in_progress"}}
{"type":"item.completed","item":{"id":"i3","type":"mcp_tool_call","server":"db","tool":"get","arguments":{"k":1},"result":{"content":[{"type":"text","text":"v"}],"structured_content":null},"error":null,"status":"completed"}}
{"type":"item.completed","item":{"id":"i4","type":"agent_message","text":"Done"}}
{"type":"turn.completed","usage":{"input_tokens":5,"cached_input_tokens":4,"output_tokens":1}}
`

var rollout = strings.ReplaceAll(`{"type":"session_meta","payload":{"id":"s"}}
{"type":"event_msg","payload":{"type":"task_started"}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"Go"}]}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"<environment_context>"}]}}
{"type":"response_item","payload":{"type":"function_call","call_id":"a","name":"exec_command","arguments":"{\"cmd\":\"sh\"}"}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"a","output":"Process running with session ID 1\nOutput:\n$ "}}
{"type":"response_item","payload":{"type":"function_call","call_id":"b","name":"write_stdin","arguments":"{\"chars\":\"false\"}"}}
{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"CommandExecution","id":"a","exit_code":1,"aggregated_output":"$ false"}}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"b","output":"Wall time: 1\nProcess exited with code 1\nOutput:\n"}}
{"type":"response_item","payload":{"type":"function_call","call_id":"c","namespace":"mcp__db","name":"get","arguments":"{}"}}
{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"McpToolCall","id":"c","status":"failed"}}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"c","output":"Wall time: 1\nOutput:\nno"}}
{"type":"response_item","payload":{"type":"custom_tool_call","call_id":"d","name":"apply_patch","input":"x"}}
{"type":"response_item","payload":{"type":"custom_tool_call_output","call_id":"d","output":"unsupported custom tool call"}}
{"type":"response_item","payload":{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done"}]}}
{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"total_tokens":6}}}}
{"type":"event_msg","payload":{"type":"task_complete"}}
`, `,"payload"`, `,"timestamp":"2026-03-01T10:00:00.000Z","payload"`)

var samples = []struct{ name, format, text, want string }{
	{"chat, with a reused id and arguments whole, empty and broken", openAIChat, chat, `
a find {"id":1} success "{\"error\":null}" 1-3 after Refund é
b ping {} error "ERROR: down" 1-2 after Refund é
a#2 refund "{\"id\": 1" error "{\"error\":\"bad\"}" 4-5 after yes
final Sorry.`},
	{"an id reused while open", openAIChat, `[{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"x"}}]},
{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"y"}}]},{"role":"tool","tool_call_id":"a","content":"Errors: none"}]`, `
a x _ unknown _ 1-0
a#2 y _ success "Errors: none" 2-3`},
	{"a request logged with its response", openAIChat, `{"request":{"messages":[{"role":"user","content":"u"}]},
"response":{"choices":[{"message":{"role":"assistant","function_call":{"name":"f","arguments":"{}"}}}],"usage":{"prompt_tokens":1,"completion_tokens":2,"total_tokens":3}}}`, `
f f {} unknown _ 1-0 after u
tokens 3`},
	{"earlier turns have no usage", openAIChat, `{"messages":[{"role":"assistant","content":"a"}],"choices":[{"message":{"role":"assistant","content":"b"}}],"usage":{"total_tokens":3}}`, `
final b
tokens 3+`},
	{"responses", openAIResponses, `[{"role":"user","content":"u"},{"type":"reasoning"},
{"type":"function_call","call_id":"a","name":"f","arguments":"{}","status":"completed"},
{"type":"custom_tool_call","call_id":"b","name":"patch","input":"*** Begin"},
{"type":"function_call_output","call_id":"a","output":"ok"},
{"type":"mcp_call","id":"c","server_label":"db","name":"drop","arguments":"{}","error":"denied"},
{"type":"web_search_call","id":"d","status":"completed","action":{"query":"q"}},
{"type":"shell_call","call_id":"e","action":{"commands":["ls"]},"status":"completed"},
{"type":"shell_call_output","call_id":"e","output":[{"outcome":{"type":"exit","exit_code":2}}]},
{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done"}]}]`, `
a f {} success "ok" 1-2 after u
b patch "*** Begin" unknown _ 1-0 after u
c mcp__db__drop {} error _ 3-4 after u
d web_search {"query":"q"} success _ 5-6 after u
e shell {"commands":["ls"]} error [{"outcome":{"type":"exit","exit_code":2}}] 7-8 after u
final Done`},
	{"anthropic", anthropic, `{"role":"user","content":"u"}
{"role":"assistant","content":[{"type":"thinking"},{"type":"tool_use","id":"a","name":"f","input":{"n":1}}]}
{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","is_error":true,"content":[{"type":"text","text":"no"}]}]}
{"role":"assistant","content":[{"type":"server_tool_use","id":"b","name":"web_search","input":{}},
 {"type":"web_search_tool_result","tool_use_id":"b","content":{"type":"web_search_tool_result_error"}},
 {"type":"mcp_tool_use","id":"c","server_name":"db","name":"get","input":{}},{"type":"mcp_tool_result","tool_use_id":"c"},
 {"type":"text","text":"Do"},{"type":"text","text":"ne"}]}`, `
a f {"n":1} error "no" 1-2 after u
b web_search {} error {"type":"web_search_tool_result_error"} 3-4 after u
c mcp__db__get {} success "" 5-6 after u
final Done`},
	{"calls of one Claude Code message start together", "claude-code", claudeStream, `
a Edit {} success "Error count: 0" 1-2
b Bash {} error "no" 1-3
final Done
tokens 6`},
	{"a transcript whose subagent is in another file", "claude-code", `{"type":"file-history-snapshot"}
{"type":"user","sessionId":"s","uuid":"1","message":{"role":"user","content":"Go"}}
{"type":"user","sessionId":"s","uuid":"2","isMeta":true,"message":{"role":"user","content":"Caveat"}}
{"type":"assistant","sessionId":"s","uuid":"3","message":{"id":"m","content":[{"type":"text","text":"t"}],"usage":{"input_tokens":1,"output_tokens":1}}}
{"type":"assistant","sessionId":"s","uuid":"4","message":{"id":"m","content":[{"type":"tool_use","id":"a","name":"Task","input":{}}],"usage":{"input_tokens":1,"output_tokens":4}}}
{"type":"assistant","sessionId":"s","uuid":"4","message":{"id":"m","content":[{"type":"tool_use","id":"a","name":"Task","input":{}}]}}`, `
a Task {} unknown _ 1-0 after Go
tokens 5+
gap`},
	{"codex", "codex", codex, `
i1 command_execution {"command":"make"} error "no" 1-2
i2 file_change {"changes":[{"path":"a","kind":"add"}]} success _ 3-4
i3 mcp__db__get {"k":1} success "v" 5-6
final Done
tokens 6`},
	{"steps before version 5", aiSDK, `[{"stepType":"initial","text":"","toolCalls":[{"toolCallId":"a","toolName":"f","args":{}}],
"toolResults":[{"toolCallId":"a","args":{},"result":7}],"usage":{"promptTokens":1,"completionTokens":1}},{"text":"Done","toolCalls":[]}]`, `
a f {} success 7 1-2
final Done
tokens 2+`},
	{"tool definitions on a chat span", "otlp", spans(spanOf("1", "", 1, 2, "",
		"gen_ai.operation.name", "chat", "gen_ai.tool.definitions", `[{"name":"refund"}]`, "gen_ai.tool.name", "refund",
		"gen_ai.output.messages", `[{"role":"assistant","parts":[{"type":"text","content":"No."}]}]`)), `
final No.`},
	{"a model asks for a tool that no span shows", "otlp", spans(spanOf("1", "", 1, 2, "",
		"gen_ai.operation.name", "chat", "gen_ai.response.finish_reasons", `["tool_calls"]`)), `
gap`},
	{"spans out of order, repeated and nested", "otlp", spans(
		spanOf("3", "1", 5, 6, `,"status":{"code":"STATUS_CODE_ERROR"}`, "openinference.span.kind", "TOOL", "tool.name", "b", "input.value", "{'x': 1}"),
		spanOf("2", "1", 3, 4, "", "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "a", "gen_ai.tool.call.result", "r"),
		spanOf("2", "1", 3, 4, "", "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "a"),
		spanOf("5", "1", 6, 7, "", "gen_ai.tool.name", "c", "gcp.vertex.agent.tool_call_args", "{}", "gcp.vertex.agent.tool_response", "{}"),
	) + "\n" + spans(
		spanOf("4", "1", 2, 3, "", "gen_ai.operation.name", "chat", "gen_ai.usage.input_tokens", "2", "gen_ai.usage.output_tokens", "3"),
		spanOf("1", "", 1, 9, "", "gen_ai.operation.name", "invoke_agent", "gen_ai.usage.input_tokens", "2", "gen_ai.usage.output_tokens", "3")), `
2 a _ success "r"
3 b "{'x': 1}" error _
5 c _ success _
tokens 5`},
	{"a model asks for tools of which only one has a span", "otlp", spans(
		spanOf("1", "", 1, 2, "", "gen_ai.operation.name", "chat", "gen_ai.output.messages", `[{"parts":[{"type":"tool_call","name":"a"},{"type":"tool_call","name":"b"}]}]`),
		spanOf("2", "", 3, 4, "", "gen_ai.tool.name", "a"),
		spanOf("3", "", 5, 6, "", "openinference.span.kind", "LLM", "llm.output_messages.0.message.tool_calls.0.tool_call.function.name", "c"),
		spanOf("4", "", 7, 8, "", "ai.operationId", "ai.generateText", "ai.response.toolCalls", `[{"toolName":"d"},{"toolName":"b"}]`),
		spanOf("5", "", 9, 10, "", "gen_ai.system", "adk", "gcp.vertex.agent.llm_response", `{"content":{"parts":[{"function_call":{"name":"e"}}]}}`)), `
2 a _ success _
requested [b c d e]`},
	{"spans with one id, among logs", "otlp", `{"resourceLogs":[]}` + strings.Replace(spans(
		spanOf("0", "", 1, 2, "", "gen_ai.tool.name", "a"), spanOf("0", "", 1, 2, "", "gen_ai.tool.name", "b")), "{", `{"resourceLogs":[],`, 1), `
0 a _ success _
0#2 b _ success _`},
	{"spans with no time, no attributes or a bare argument", "otlp", spans(`{"name":"execute_tool a"}`,
		spanOf("1", "", 1, 2, "", "openinference.span.kind", "TOOL", "tool.name", "b", "input.value", "42")), `
call#1 a _ unknown _
1 b "42" success _
unordered`},
	{"results that do not show a success", openAIChat, `[{"role":"assistant","tool_calls":[{"id":"a","name":"f"},{"id":"b","name":"f"},{"id":"c","name":"f"}]},
{"role":"tool","tool_call_id":"a"},{"role":"tool","tool_call_id":"b","content":"{'error': 'no'}"},{"role":"tool","tool_call_id":"c","content":"\"Error: no\""}]`, `
a f _ unknown _ 1-2
b f _ unknown "{'error': 'no'}" 1-3
c f _ error "\"Error: no\"" 1-4`},
	{"a call beside the messages", openAIChat, `{"messages":[{"role":"assistant","content":"a"}],"output":{"role":"assistant","tool_calls":[{"name":"f"}]}}`, `
final a
gap`},
	{"usage on the messages and beside them", openAIChat, `{"messages":[{"role":"assistant","content":"a","usage":{"total_tokens":3}}],"usage":{"total_tokens":3}}`, `
final a
tokens 3`},
	{"a response that continues another", openAIResponses, `{"id":"2","previous_response_id":"1","output":[{"role":"assistant","content":"a"}]}`, `
final a
gap`},
	{"a whole chain of responses", openAIResponses, `{"id":"1","output":[]} {"id":"2","previous_response_id":"1","output":[{"role":"assistant","content":"a"}]}`, `
final a`},
	{"compacted items", openAIResponses, `[{"type":"compaction"},{"role":"assistant","content":"a"}]`, `
final a
gap`},
	{"a compacted transcript", "claude-code", `{"type":"user","isCompactSummary":true,"message":{"content":"s"}} {"type":"assistant","message":{"content":"a"}}`, `
final a
gap`},
	{"two subagents, one of them unlogged", "claude-code", `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"a","name":"Agent"},{"type":"tool_use","id":"b","name":"Agent"}]}}
{"type":"assistant","parent_tool_use_id":"a","message":{"content":"Nothing to do."}}
{"type":"result","result":"Done"}`, `
a Agent _ unknown _ 1-0
b Agent _ unknown _ 1-0
final Done
gap`},
	{"steps", aiSDK, `{"steps":[{"content":[{"type":"tool-call","toolCallId":"a","toolName":"f","input":{}},{"type":"tool-error","toolCallId":"a","error":"no"}]},
{"content":[{"type":"text","text":"Done"}],"response":{"messages":[{"content":[{"type":"tool-call","toolCallId":"a"}]}]}}]}`, `
a f {} error _ 1-2
final Done`},
	{"a result saved without its steps", aiSDK, `{"content":[{"type":"text","text":"Done"}],"response":{"messages":[{"content":[{"type":"tool-call","toolCallId":"a"}]}]}}`, `
final Done
gap`},
	{"a step whose content lacks one of its calls", aiSDK, `{"content":[{"type":"text","text":"Done"}],"toolCalls":[{"toolCallId":"a","toolName":"f"}]}`, `
final Done
gap`},
	{"a response merged with its request", anthropic, `{"role":"assistant","content":"Done","messages":[{"role":"assistant","content":[{"type":"tool_use"}]}]}`, `
final Done
gap`},
	{"a request that is only a prompt", openAIResponses, `{"request":{"input":"u"},"response":{"output":[{"type":"function_call","call_id":"a","name":"f"}]}}`, `
a f _ unknown _ 1-0 after u`},
	{"the AI SDK's messages", aiSDK, `[{"role":"assistant","content":[{"type":"tool-call","toolCallId":"a","toolName":"f","input":{}}]},
{"role":"tool","content":[{"type":"tool-result","toolCallId":"a","output":{"type":"json","value":7}}]}]`, `
a f {} success 7 1-2`},
	{"a later step saved alone", aiSDK, `{"stepNumber":1,"content":[{"type":"text","text":"Done"}],"usage":{"totalTokens":3}}`, `
final Done
tokens 3+
gap`},
	{"a call in a message's text", openAIChat, `[{"role":"assistant","content":"<tool_call>{}</tool_call>"},{"role":"assistant","content":"a"}]`, `
final a
gap`},
	{"a completion whose calls were stripped", openAIChat, `{"choices":[{"finish_reason":"tool_calls","message":{"role":"assistant","content":null}}]}`, `
gap`},
	{"calls beside the messages, under another name", openAIChat, `{"messages":[{"role":"assistant","content":"a"}],"function_calls":[{"name":"f"}]}`, `
final a
gap`},
	{"a request for approval that nothing follows", openAIResponses, `[{"type":"mcp_approval_request","server_label":"db","name":"drop"},{"role":"assistant","content":"a"}]`, `
final a
requested [mcp__db__drop]`},
	{"a turn that reports no tokens as 0", "codex", `{"type":"item.completed","item":{"type":"agent_message","text":"Done"}}
{"type":"turn.completed","usage":{"input_tokens":0,"output_tokens":0}}`, `
final Done
tokens 0+`},
	{"words typed during a turn, and a forked Skill", "claude-code", `{"type":"user","message":{"content":"yes"}}
{"type":"attachment","attachment":{"type":"queued_command","commandMode":"prompt","prompt":"no"}}
{"type":"attachment","attachment":{"type":"queued_command","commandMode":"task-notification","prompt":"done"}}
{"type":"user","message":{"content":"<task-notification>done</task-notification>"}}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"a","name":"Skill"}]}}
{"type":"user","toolUseResult":{"status":"forked"},"message":{"content":[{"type":"tool_result","tool_use_id":"a"}]}}
{"type":"assistant","message":{"model":"<synthetic>","content":"No response requested."}}`, `
a Skill _ success "" 1-2 after no
gap`},
	{"two requests, repeated by their parents, and one span", "otlp", spans(
		spanOf("1", "", 1, 2, "", "ai.operationId", "ai.generateText", "ai.response.toolCalls", `[{"toolName":"a"},{"toolName":"b"},{"toolName":"b"}]`),
		spanOf("2", "1", 1, 2, "", "ai.operationId", "doGenerate", "ai.response.toolCalls", `[{"toolName":"a"},{"toolName":"b"},{"toolName":"b"}]`,
			"llm.output_messages.0.message.tool_calls.0.tool_call.function.name", "a"),
		spanOf("3", "1", 3, 4, "", "gen_ai.tool.name", "a"), spanOf("4", "1", 3, 4, "", "gen_ai.tool.name", "b")), `
3 a _ success _
4 b _ success _
requested [b]`},
	{"inputs and results in a framework's wrappers", "otlp", spans(
		spanOf("1", "", 1, 2, "", "openinference.span.kind", "TOOL", "tool.name", "a", "input.value", `{"args":[],"sanitize_inputs_outputs":false,"kwargs":{"id":1}}`,
			"output.value", `{"type":"tool","data":{"content":"no","tool_call_id":"x","status":"error"}}`),
		spanOf("2", "", 3, 4, "", "openinference.span.kind", "TOOL", "tool.name", "b", "input.value", `{"args":[1],"kwargs":{}}`,
			"output.value", `{"tool_name":"b","raw_output":{"ok":true},"is_error":false}`),
		spanOf("3", "", 5, 6, "", "openinference.span.kind", "TOOL", "tool.name", "c", "input.value", `{"args":["-l"]}`,
			"output.value", `{"output":{"lc":1,"kwargs":{"content":"ok","tool_call_id":"x"}}}`)), `
1 a {"id":1} error "no"
2 b "{\"args\":[1],\"kwargs\":{}}" success {"ok":true}
3 c {"args":["-l"]} success "ok"`},
	{"whole MCP results, and what only looks like one", aiSDK, `{"content":[{"type":"tool-call","toolCallId":"a","toolName":"f","input":{}},{"type":"tool-call","toolCallId":"b","toolName":"f","input":{}},
{"type":"tool-result","toolCallId":"a","input":{},"output":{"content":[],"structuredContent":{"flagged":true},"isError":false}},
{"type":"tool-result","toolCallId":"b","input":{},"output":{"content":[{"type":"page"}]}}]}`, `
a f {} success {"flagged":true} 1-2
b f {} success {"content":[{"type":"page"}]} 1-3`},
	{"an MCP result as text", "otlp", spans(spanOf("1", "", 1, 2, "", "ai.toolCall.name", "a", "ai.toolCall.result", `{"content":[{"type":"text","text":"no"}],"isError":true}`)), `
1 a _ error "no"`},
	{"an MCP result that lost its flag", aiSDK, `[{"role":"assistant","content":[{"type":"tool-call","toolCallId":"a","toolName":"f","input":{}}]},
{"role":"tool","content":[{"type":"tool-result","toolCallId":"a","output":{"type":"content","value":[{"type":"text","text":"Error: no"}]}}]}]`, `
a f {} error "Error: no" 1-2`},
	{"a crash in the OpenAI Agents SDK", openAIResponses, `[{"type":"function_call","call_id":"a","name":"f"},{"type":"function_call_output","call_id":"a","output":"An error occurred while"}]`, `
a f _ error "An error occurred while" 1-2`},
	{"a conversation that the provider keeps", openAIResponses, `{"conversation":{"id":"conv_1"},"output":[{"role":"assistant","content":"a"}]}`, `
final a
gap`},
	{"a compaction block", anthropic, `[{"role":"assistant","content":[{"type":"compaction"},{"type":"text","text":"a"}]}]`, `
final a
gap`},
	{"a subagent's transcript after the main one", "claude-code", transcript + subagent, joined},
	{"a subagent's transcript before the main one", "claude-code", subagent + transcript, joined},
	{"an error text in an MCP result", openAIChat, `[{"role":"assistant","tool_calls":[{"id":"a","name":"f"}]},
{"role":"tool","tool_call_id":"a","content":"{\"content\":[{\"type\":\"text\",\"text\":\"Error: no\"}]}"}]`, `
a f _ error "Error: no" 1-2`},
	{"dropped events", "codex", strings.Replace(codex, `"reasoning","text":"hm"`, `"error","message":"lagged; dropped 12 events"`, 1), `
i1 command_execution {"command":"make"} error "no" 1-2
i2 file_change {"changes":[{"path":"a","kind":"add"}]} success _ 3-4
i3 mcp__db__get {"k":1} success "v" 5-6
final Done
tokens 6+
gap`},
	{"a model call that was retried, and a subagent that spoke and failed", "otlp", spans(
		spanOf("1", "", 1, 2, failedSpan, "gen_ai.operation.name", "chat"), spanOf("2", "", 3, 4, "", "gen_ai.operation.name", "chat"),
		spanOf("3", "", 5, 8, "", "gen_ai.tool.name", "a"), spanOf("4", "3", 6, 7, failedSpan, "gen_ai.operation.name", "chat", "ai.response.text", "Approved")), `
3 a _ success _`},
	{"a request without a name or a span", "otlp", spans(spanOf("1", "", 1, 2, "", "gen_ai.tool.name", "a"),
		spanOf("2", "", 3, 4, "", "gen_ai.operation.name", "chat", "gen_ai.response.finish_reasons", `["tool_calls"]`)), `
1 a _ success _
gap`},
	{"spans whose root was never exported, one without usage", "otlp", spans(
		spanOf("1", "0", 1, 2, "", "ai.operationId", "ai.generateText.doGenerate", "gen_ai.usage.input_tokens", "1", "gen_ai.usage.output_tokens", "1"),
		spanOf("2", "0", 3, 4, "", "ai.operationId", "ai.generateText.doGenerate")), `
tokens 2+
gap`},
	{"Gemini's calls without ids, answered in order", "gemini", `{"contents":[{"role":"user","parts":[{"text":"u"}]},
{"role":"model","parts":[{"text":"hm","thought":true},{"functionCall":{"name":"f","args":{"n":1}},"thoughtSignature":"s"},{"function_call":{"name":"f"},"text":null}]},
{"role":"user","parts":[{"functionResponse":{"name":"f","response":{"output":"one"}}},{"functionResponse":{"name":"f","response":{"error":"no"}}}]}],
"candidates":[{"content":{"parts":[{"executableCode":{"code":"1"}},{"codeExecutionResult":{"outcome":"OUTCOME_OK","output":"1"}},{"text":"Done"}]}}],
"usageMetadata":{"totalTokenCount":3}}`, `
call-1 f {"n":1} success "one" 1-2 after u
call-2 f {} error {"error":"no"} 1-3 after u
call-3 code_execution {"code":"1"} success "1" 4-5 after u
final Done
tokens 3+`},
	{"the calls that a Gemini client ran by itself, and a search", gemini, `{"request":{"contents":[{"parts":[{"text":"u"}]}]},
"response":{"automatic_function_calling_history":[{"parts":[{"text":"u"}]},{"role":"model","parts":[{"function_call":{"name":"f","args":null}}]},
{"role":"user","parts":[{"function_response":{"name":"f","response":{"result":1}}}]}],
"candidates":[{"content":{"parts":[{"text":"Done"}]},"grounding_metadata":{"web_search_queries":["q"]}}]}}`, `
call-1 f {} success 1 1-2 after u
search google_search {"queries":["q"]} success _ 3-4 after u
final Done`},
	{"a tool that threw in a span with no status", "otlp", spans(spanOf("1", "", 1, 2, `,"events":[{"name":"exception"}]`, "gen_ai.tool.name", "a")), `
1 a _ unknown _`},
	{"LangChain's three forms, with a provider's copy of a call", langChain, `[{"type":"human","data":{"content":"u"}},
{"lc":1,"type":"constructor","id":["langchain","AIMessageChunk"],"kwargs":{"content":["Hm",{"type":"tool_use","id":"a","name":"f","input":{}}],
"tool_calls":[{"id":"a","name":"f","args":{}}],"invalid_tool_calls":[{"id":"b","name":"g","args":"{"}],"tool_call_chunks":[{"id":"a"}],
"additional_kwargs":{"tool_calls":[{"id":"a","function":{"name":"f"}}]}}},
{"type":"tool","tool_call_id":"a","status":"success","content":"Error: no"},{"type":"tool","tool_call_id":"b","status":"error","content":"bad"}]`, `
a f {} unknown "Error: no" 1-2 after u
b g "{" error "bad" 1-3 after u`},
	{"the history of the Agents SDK", openAIAgents, `{"history":[{"type":"function_call","callId":"a","name":"f","arguments":"{}"},
{"type":"function_call_result","callId":"a","status":"completed","output":{"type":"text","text":"ok"}},
{"type":"hosted_tool_call","id":"b","name":"mcp_call","status":"completed","output":"v",
"providerData":{"type":"mcp_call","server_label":"db","name":"get","arguments":"{}"}}]}`, `
a f {} success "ok" 1-2
b mcp__db__get {} success "v" 3-4`},
	{"a rollout", "codex-rollout", rollout, `
a exec_command {"cmd":"sh"} error "$ false" 1-3 after Go
b write_stdin {"chars":"false"} error "" 2-4 after Go
c mcp__db__get {} error "no" 5-6 after Go
d apply_patch "x" unknown "unsupported custom tool call" 7-8 after Go
final Done
tokens 6`},
	{"jaeger", "jaeger", `{"data":[{"traceID":"t","spans":[{"traceID":"t","spanID":"1","operationName":"execute_tool f","startTime":5,"duration":2,
"tags":[{"key":"gen_ai.tool.call.arguments","value":"{}"},{"key":"error","type":"bool","value":true}]}]}]}`, `
1 f {} error _`},
	{"atif, with a subagent", "atif", `{"schema_version":"ATIF-v1.5","steps":[{"step_id":1,"source":"user","message":"u"},
{"step_id":2,"source":"agent","message":"Hm","tool_calls":[{"tool_call_id":"a","function_name":"f","arguments":{}}],
"observation":{"results":[{"content":"ok","subagent_trajectory_ref":[{"session_id":"x"}]}]},"metrics":{"prompt_tokens":1,"completion_tokens":2}}]}`, `
a f {} success "ok" 1-2 after u
tokens 3+
gap`},
	{"evidence", "evidence", `{"finalResponse":"Done","evidence":{"source":"x","toolCalls":[{"callId":"a","name":"f","input":{},"sequence":0,"status":"success"}]}}`, `
a f {} success _
final Done`},
}

func lines(r io.Reader, source string, opts Options) iter.Seq[Part] {
	var parts []Part
	for line := range textfile.Lines(r, MaxRecord) {
		parts = append(parts, ReadLine(line, source, opts)...)
	}
	return slices.Values(parts)
}

func inUTF16(text string) string {
	data := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(text)) {
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

func TestFormats(t *testing.T) {
	for _, sample := range samples {
		t.Run(sample.name, func(t *testing.T) {
			windows := strings.ReplaceAll(sample.text, "\n", "\r\n\r\n")
			for _, text := range []string{sample.text, "\ufeff" + windows, inUTF16(windows)} {
				for _, format := range []string{"", sample.format} {
					run, err := Read(strings.NewReader(text), "t", Options{Format: format})
					if err != nil {
						t.Fatal(err)
					}
					if got := outline(run); got != sample.want[1:] {
						t.Fatalf("got\n%s\nwant%s", got, sample.want)
					}
				}
			}
		})
	}
}

func TestWhatCannotBeReadIsAnError(t *testing.T) {
	withoutLastLine := func(text string) string { return text[:strings.LastIndex(strings.TrimSpace(text), "\n")] }
	const said = `{"role":"assistant","content":"a"}`
	for _, test := range []struct{ text, format, want string }{
		{"", "", "t: it is empty"},
		{" \r\n", "", "it is empty"},
		{"[]", "", "it is empty"},
		{`{"messages":[]}`, "", "no conversation"},
		{`[{"role":"user","content":"hi"}]`, "", "no conversation"},
		{`{"type":"result","subtype":"success","result":"Done"}`, "", "no conversation"},
		{spans(spanOf("1", "", 1, 2, "", "http.method", "GET")), "", "no conversation"},
		{"hello", "", "t:1: not JSON"},
		{said + "\n\nWarning: x\n" + said, "", "t:3: not JSON"},
		{"42", "", "expected a JSON object"},
		{`{"events":[]}`, "", "no known format"},
		{`[{"type":"ai","data":{}}]`, "", "no known format"},
		{strings.Repeat("[", 100_000), "", "nested more than 512"},
		{`{"a":` + strings.Repeat("[", 600) + strings.Repeat("]", 600) + "}", "", "nested more than"},
		{chat[:200], "", "t:5: it is cut short"},
		{"[" + said + ",", "", "cut short"},
		{"[" + said, "", "cut short"},
		{withoutLastLine(claudeStream), "", "ends with a result line"},
		{strings.Replace(claudeStream, `"success"`, `"error_max_turns"`, 1), "", "t:7: the run did not finish: Done"},
		{withoutLastLine(codex), "", "ends with turn.completed"},
		{withoutLastLine(codex) + `{"type":"turn.failed","error":{"message":"quota"}}`, "", "did not finish: quota"},
		{codex + said, "", "t:11: this record is in another format"},
		{chat + "\n" + chat, "", "t:14: a second run starts here"},
		{"[" + said + "]\n[" + said + "]", "", "t:2: a second run starts here"},
		{`[{"role":"tool","tool_call_id":"a","content":""}]`, "", "has no open call"},
		{`[{"role":"assistant","tool_calls":[{"id":"a"}]}]`, "", "tool_calls[0]: a tool call has no name"},
		{`[{"role":"assistant","tool_calls":"[]"}]`, "", "expected an array"},
		{`[{"role":"human","content":"a"}]`, "", `no known format: a message has the role "human"`},
		{`{"messages":[{"type":"gemini","content":"a","toolCalls":[]}]}`, "", "no known format"},
		{`{"messages":[{"from":"gpt","value":"a"}]}`, "", "no known format"},
		{`[{"kind":"response","parts":[{"part_kind":"tool-call"}]}]`, "", "no known format"},
		{`{"role":"user","message":{"content":[]}}`, "", "no known format"},
		{`{"type":"turn.prompt"}`, "", "no known format"},
		{`{"contents":["a"]}`, "", "no known format"},
		{withoutLastLine(rollout), "", "ends with task_complete"},
		{rollout + strings.ReplaceAll(rollout, `"id":"s"`, `"id":"z"`), "", "a second session"},
		{`{"schemaVersion": 1, "project": "p", "revision": "r", "stories": [`, "", "cut short"},
		{`{"schemaVersion": 1, "project": "p", "revision": "r", "stories": 7}`, "", "not a whole report"},
		{`{"object":"response","status":"incomplete","output":[` + said + `]}`, "", `status is "incomplete"`},
		{`{"choices":[{"delta":{"tool_calls":[{}]}}]}`, "", "streamed chunks"},
		{`{"source":"x","toolCalls":[{}]}`, "", "t:1: evidence.toolCalls[0].input: is required"},
		{claudeStream + strings.ReplaceAll(claudeStream, `"s"`, `"z"`), "", "t:8: a second session starts here"},
		{transcript + strings.ReplaceAll(transcript, `"s"`, `"z"`), "", "t:5: a second session starts here"},
		{strings.Repeat(`{"stepNumber":0,"content":[{"type":"text","text":"a"}]}`+"\n", 2), "", "t:2: a second run starts at this step"},
		{spans(spanOf("1", "", 1, 2, failedSpan, "gen_ai.operation.name", "invoke_agent")), "", "did not finish: quota"},
		{spans(spanOf("1", "", 1, 4, "", "gen_ai.operation.name", "invoke_agent"), spanOf("2", "1", 2, 3, failedSpan, "gen_ai.operation.name", "chat")), "", "did not finish: quota"},
		{codex + strings.ReplaceAll(codex, `"t"`, `"z"`), "", "t:11: a second session starts here"},
		{`[{"role":"assistant","content":"","function_call":[{"name":"f"}]}]`, "", "has no name"},
		{spans(strings.Replace(spanOf("1", "", 1, 2, "", "gen_ai.operation.name", executeTool), `"n"`, `"execute_tool"`, 1)), "", "has no name"},
		{chat, anthropic, "this is openai-chat, not anthropic"},
		{chat, "codex", "it is not in the format codex"},
	} {
		_, err := Read(strings.NewReader(test.text), "t", Options{Format: test.format})
		if !fault.Is(err, story.CodeInvalidTrace) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.100s\n got %v\nwant …%s…", test.text, err, test.want)
		}
	}
}

// Wherever a file is cut, it is refused. A format of lines with no end mark is the exception.
func TestEveryCutIsNoticed(t *testing.T) {
	for _, text := range []string{chat, claudeStream, codex} {
		for end := range len(strings.TrimSpace(text)) {
			if run, err := Read(strings.NewReader(text[:end]), "t", Options{}); err == nil {
				t.Fatalf("read %q as\n%s", text[:end], outline(run))
			}
		}
	}
}

func TestSpansThatOneAnswerAskedForShareAStep(t *testing.T) {
	const asked = "llm.output_messages.0.message.tool_calls."
	for _, request := range [][]string{
		{"gen_ai.operation.name", "chat", "gen_ai.output.messages", `[{"parts":[{"type":"tool_call","name":"f","id":"a"},{"type":"tool_call","name":"f","id":"b"}]}]`},
		{"openinference.span.kind", "LLM", asked + "0.tool_call.function.name", "f", asked + "0.tool_call.id", "a", asked + "1.tool_call.function.name", "f", asked + "1.tool_call.id", "b"},
	} {
		run, err := Read(strings.NewReader(spans(spanOf("1", "", 1, 2, "", request...),
			spanOf("2", "", 3, 4, "", "gen_ai.tool.name", "f", "gen_ai.tool.call.id", "a"),
			spanOf("3", "", 5, 6, "", "gen_ai.tool.name", "f", "gen_ai.tool.call.id", "b"))), "t", Options{})
		if err != nil || run.Calls[0].Step == nil || *run.Calls[0].Step != *run.Calls[1].Step {
			t.Errorf("%s: %+v, %v", request[0], run, err)
		}
	}
}

func TestAFailedReadIsReportedAsItself(t *testing.T) {
	_, err := Read(io.MultiReader(strings.NewReader(chat), iotest.ErrReader(errors.New("disk failed"))), "t", Options{})
	if err == nil || !strings.Contains(err.Error(), "t: disk failed") {
		t.Errorf("got %v", err)
	}
}

func TestErrorPatternReplacesTheDefault(t *testing.T) {
	run, err := Read(strings.NewReader(strings.Replace(chat, `{\"error\":null}`, "denied", 1)), "t", Options{ErrorPattern: regexp.MustCompile("^denied")})
	if err != nil || run.Calls[0].Status != story.StatusError || run.Calls[1].Status != story.StatusSuccess {
		t.Errorf("Read = %+v, %v", run, err)
	}
}

func TestLines(t *testing.T) {
	line := strings.ReplaceAll(chat, "\n", "")
	var got []string
	for l := range lines(strings.NewReader(inUTF16(line+"\r\n\r\n"+line[:50]+"\r\n\ufeff"+line)), "t", Options{}) {
		got = append(got, fmt.Sprint(l.Line, l.Run != nil, l.Err != nil && strings.Contains(l.Err.Error(), "t:3: it is cut short")))
	}
	if want := "[1 true false 3 false true 4 true false]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestLinesGoOnAfterOneThatIsTooLong(t *testing.T) {
	mebibyte := strings.Repeat("x", 1<<20)
	var pieces []io.Reader
	for range MaxRecord>>20 + 1 {
		pieces = append(pieces, strings.NewReader(mebibyte))
	}
	parts := slices.Collect(lines(io.MultiReader(append(pieces, strings.NewReader("\n"+agentSays))...), "t", Options{}))
	if len(parts) != 2 || !strings.Contains(fmt.Sprint(parts[0].Err), "128 MiB") || parts[1].Err != nil || parts[1].Line != 2 {
		t.Errorf("got %+v", parts)
	}
}

// The speed should be the same at both sizes.
func BenchmarkTranscript(b *testing.B) {
	for _, megabytes := range []int{10, 100} {
		var text bytes.Buffer
		for i := 0; text.Len() < megabytes<<20; i++ {
			fmt.Fprintf(&text, `{"type":"assistant","message":{"id":"m%d","content":[{"type":"tool_use","id":"%[1]d","name":"Read","input":{"path":"f%[1]d"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"%[1]d","content":%q}]}}
`, i, strings.Repeat("a line of a file\n", 100))
		}
		b.Run(fmt.Sprint(megabytes, "MiB"), func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Read(bytes.NewReader(text.Bytes()), "t", Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
