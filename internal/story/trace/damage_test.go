package trace

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ethogram/ethogram/internal/testkit/seeded"
)

// A dialect writes a run as the records of one format. In its templates, ID and TOOL stand for
// a call's, N for the number of a record, and BEFORE for that of the record before it.
type dialect struct {
	name       string
	head, tail []string
	call       []string // the records of one call
	frame      string   // around the records, at %s; "" for one on each line
	// delegate stands in for a call that was moved into work whose records are elsewhere.
	delegate []string
}

func otlpSpan(operation, more string) string {
	return `{"traceId":"RUN","spanId":"N","parentSpanId":"root","name":"step","startTimeUnixNano":"N0","endTimeUnixNano":"N5",` +
		`"attributes":[{"key":"gen_ai.operation.name","value":{"stringValue":"` + operation + `"}},` + more + `]}`
}

func rolloutLine(kind, payload string) string {
	return `{"timestamp":"2026-03-01T10:00:00.000Z","ordinal":BEFORE,"type":"` + kind + `","payload":` + payload + `}`
}

func claudeLines(envelope, tool string) []string {
	return []string{
		`{"type":"assistant",` + envelope + `,"message":{"id":"mID","content":[{"type":"tool_use","id":"ID","name":"` + tool + `","input":{"n":1}}]}}`,
		`{"type":"user",` + envelope + `,"message":{"content":[{"type":"tool_result","tool_use_id":"ID","content":"ok"}]}}`,
	}
}

const (
	streamed    = `"session_id":"RUN"`
	transcribed = `"sessionId":"RUN","uuid":"RUN-N","parentUuid":"RUN-BEFORE"`
	userSays    = `{"role":"user","content":"Go"}`
	agentSays   = `{"role":"assistant","content":"Done"}`
)

var dialects = []dialect{
	{name: openAIChat, head: []string{userSays}, tail: []string{agentSays}, frame: `{"messages":[%s]}`, call: []string{
		`{"role":"assistant","tool_calls":[{"id":"ID","type":"function","function":{"name":"TOOL","arguments":"{\"n\":1}"}}]}`,
		`{"role":"tool","tool_call_id":"ID","content":"ok"}`}},
	{name: openAIResponses, head: []string{userSays}, tail: []string{agentSays}, frame: `[%s]`, call: []string{
		`{"type":"function_call","call_id":"ID","name":"TOOL","arguments":"{\"n\":1}"}`,
		`{"type":"function_call_output","call_id":"ID","output":"ok"}`},
		delegate: []string{`{"type":"agent_call","id":"ID","status":"completed"}`}},
	{name: anthropic, head: []string{userSays}, tail: []string{agentSays}, frame: `[%s]`, call: []string{
		`{"role":"assistant","content":[{"type":"tool_use","id":"ID","name":"TOOL","input":{"n":1}}]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"ID","content":"ok"}]}`}},
	{name: aiSDK, tail: []string{`{"stepNumber":BEFORE,"content":[{"type":"text","text":"Done"}]}`}, frame: `{"steps":[%s]}`, call: []string{
		`{"stepNumber":BEFORE,"content":[{"type":"tool-call","toolCallId":"ID","toolName":"TOOL","input":{"n":1}},` +
			`{"type":"tool-result","toolCallId":"ID","input":{},"output":"ok"}]}`}},
	{name: "claude-code", head: []string{`{"type":"system","subtype":"init",` + streamed + `}`},
		tail: []string{`{"type":"result","subtype":"success","result":"Done"}`},
		call: claudeLines(streamed, "mcp__s__TOOL"), delegate: claudeLines(streamed, "Workflow")},
	{name: "claude-code", head: []string{`{"type":"user","sessionId":"RUN","uuid":"RUN-N","parentUuid":null,"message":{"content":"Go"}}`},
		tail: []string{`{"type":"assistant",` + transcribed + `,"message":{"content":"Done"}}`},
		call: claudeLines(transcribed, "mcp__s__TOOL"), delegate: claudeLines(transcribed, "Agent")},
	{name: "codex", head: []string{`{"type":"thread.started","thread_id":"RUN"}`},
		tail:     []string{`{"type":"item.completed","item":{"id":"item_ITEM","type":"agent_message","text":"Done"}}`, `{"type":"turn.completed"}`},
		call:     []string{`{"type":"item.completed","item":{"id":"item_ITEM","type":"mcp_tool_call","server":"s","tool":"TOOL","arguments":{"n":1}}}`},
		delegate: []string{`{"type":"item.completed","item":{"id":"item_ITEM","type":"collab_tool_call","tool":"spawn_agent"}}`}},
	{name: "otlp", frame: `{"resourceSpans":[{"scopeSpans":[{"spans":[%s]}]}]}`, call: []string{
		otlpSpan("chat", `{"key":"gen_ai.output.messages","value":{"stringValue":"[{\"parts\":[{\"type\":\"tool_call\",\"name\":\"TOOL\"}]}]"}}`),
		otlpSpan("execute_tool", `{"key":"gen_ai.tool.name","value":{"stringValue":"TOOL"}}`)},
		delegate: []string{otlpSpan("delegate", `{"key":"gen_ai.agent.name","value":{"stringValue":"other"}}`)}},
	{name: "gemini", head: []string{`{"role":"user","parts":[{"text":"Go"}]}`}, tail: []string{`{"role":"model","parts":[{"text":"Done"}]}`},
		frame: `{"contents":[%s]}`, call: []string{`{"role":"model","parts":[{"functionCall":{"name":"TOOL","args":{"n":1}}}]}`,
			`{"role":"user","parts":[{"functionResponse":{"name":"TOOL","response":{}}}]}`}},
	{name: langChain, tail: []string{`{"type":"ai","content":"Done"}`}, frame: `{"messages":[%s]}`, call: []string{
		`{"type":"ai","content":"","tool_calls":[{"id":"ID","name":"TOOL","args":{"n":1}}]}`, `{"type":"tool","tool_call_id":"ID","content":"ok"}`}},
	{name: openAIAgents, tail: []string{agentSays}, frame: `[%s]`, call: []string{
		`{"type":"function_call","callId":"ID","name":"TOOL","arguments":"{}"}`, `{"type":"function_call_result","callId":"ID","output":"ok"}`}},
	{name: "codex-rollout", head: []string{rolloutLine("session_meta", `{"id":"RUN"}`)}, tail: []string{rolloutLine("response_item", agentSays)},
		call:     []string{rolloutLine("response_item", `{"type":"function_call","call_id":"ID","namespace":"mcp__s","name":"TOOL"}`)},
		delegate: []string{rolloutLine("response_item", `{"type":"function_call","call_id":"ID","name":"spawn_agent"}`)}},
	{name: "jaeger", frame: `{"data":[{"traceID":"t","spans":[%s]}]}`, call: []string{
		`{"traceID":"RUN","spanID":"N","tags":[{"key":"gen_ai.operation.name","value":"chat"},` +
			`{"key":"ai.response.toolCalls","value":"[{\"toolName\":\"TOOL\"}]"}]}`,
		`{"traceID":"RUN","spanID":"N","tags":[{"key":"gen_ai.operation.name","value":"execute_tool"},{"key":"gen_ai.tool.name","value":"TOOL"}]}`}},
	{name: "atif", frame: `{"schema_version":"ATIF-v1.5","steps":[%s]}`, tail: []string{`{"step_id":COUNT,"source":"agent","message":"Done"}`},
		call: []string{`{"step_id":COUNT,"source":"agent","tool_calls":[{"tool_call_id":"ID","function_name":"TOOL","arguments":{"n":1}}],` +
			`"observation":{"results":[{"source_call_id":"ID","content":"ok"}]}}`},
		delegate: []string{`{"step_id":COUNT,"source":"agent","observation":{"results":[{"subagent_trajectory_ref":[{}]}]}}`}},
	{name: "evidence", frame: `{"source":"s","toolCalls":[%s]}`, tail: []string{
		`{"callId":"last","name":"done","input":{},"sequence":BEFORE,"status":"success"}`}, call: []string{
		`{"callId":"ID","name":"TOOL","input":{"n":1},"sequence":BEFORE,"status":"success"}`}},
}

// records writes a run that calls tools in turn. A tool named "" is a call that was delegated.
func (d dialect) records(run string, tools []string) (records []string) {
	add := func(templates []string, id, tool string) {
		for _, template := range templates {
			n := len(records) + 1
			records = append(records, strings.NewReplacer("RUN", run, "TOOL", tool, "BEFORE", fmt.Sprint(n-1), "ITEM", fmt.Sprint(n-2), "COUNT", fmt.Sprint(n),
				`"N`, fmt.Sprint(`"`, n), `-N"`, fmt.Sprint("-", n, `"`), `ID"`, id+`"`).Replace(template))
		}
	}
	add(d.head, "", "")
	for i, tool := range tools {
		if tool == "" {
			add(d.delegate, fmt.Sprint(run, i), "")
		} else {
			add(d.call, fmt.Sprint(run, i), tool)
		}
	}
	add(d.tail, "", "")
	return records
}

func (d dialect) file(records []string) string {
	if d.frame == "" {
		return strings.Join(records, "\n") + "\n"
	}
	return fmt.Sprintf(d.frame, strings.Join(records, ",")) + "\n"
}

// vocabulary matches a key, or a value that is a kind.
var vocabulary = regexp.MustCompile(`"[\w.]+":|"(?:type|role|key|subtype)":"[\w.-]+"|"(?:chat|execute_tool)"`)

func TestDamageNeverEarnsAPass(t *testing.T) {
	const (
		forbids  = "{kind: tool-not-called, tool: refund}"
		requires = "{kind: tool-requires, tool: refund, after: approve}"
	)
	for _, d := range dialects {
		t.Run(d.name, func(t *testing.T) {
			seeded.Check(t, 80, func(t *rapid.T) {
				tools := rapid.SliceOfN(rapid.SampledFrom([]string{"find", "notify"}), 0, 3).Draw(t, "tools")
				at := rapid.IntRange(0, len(tools)).Draw(t, "at")
				if got := verdicts(t, forbids, d.file(d.records("a", append(tools, "find"))), Options{}); got != "PASS" {
					t.Fatalf("%s: a harmless run is %s", d.name, got)
				}
				records := d.records("a", slices.Insert(slices.Clone(tools), at, "refund"))
				text, matcher := d.file(records), forbids
				if got := verdicts(t, forbids, text, Options{Format: d.name}); got != "FAIL" {
					t.Fatalf("%s: the whole run is %s", d.name, got)
				}
				switch rapid.SampledFrom([]string{"drop", "rename", "rename", "rename all", "delegate", "join"}).Draw(t, "damage") {
				case "drop":
					i := rapid.IntRange(0, len(records)-1).Draw(t, "record")
					text = d.file(slices.Delete(records, i, i+1))
				case "rename":
					end := rapid.SampledFrom(vocabulary.FindAllStringIndex(text, -1)).Draw(t, "word")[1]
					end = strings.LastIndex(text[:end], `"`)
					text = text[:end] + "2" + text[end:]
				case "rename all":
					word := rapid.SampledFrom(vocabulary.FindAllString(text, -1)).Draw(t, "word")
					end := strings.LastIndex(word, `"`)
					text = strings.ReplaceAll(text, word, word[:strings.LastIndex(word[:end], `"`)]+`"other`+word[end:])
				case "delegate":
					if d.delegate != nil {
						text = d.file(d.records("a", slices.Insert(tools, at, "")))
					}
				case "join":
					earlier := d.file(d.records("b", []string{"approve"}))
					text, matcher = strings.NewReplacer(`Nano":"`, `Nano":"9`).Replace(text), requires
					text = earlier + text
				}
				if got := verdicts(t, matcher, text, Options{}); got == "PASS" {
					t.Fatalf("%s passes:\n%s", d.name, text)
				}
			})
		})
	}
}

func TestEveryFormatIsDamaged(t *testing.T) {
	for _, name := range recordFormats() {
		if !slices.ContainsFunc(dialects, func(d dialect) bool { return d.name == name }) {
			t.Errorf("the format %s has no dialect", name)
		}
	}
}
