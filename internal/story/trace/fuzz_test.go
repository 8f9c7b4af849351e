package trace

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/testkit"
)

// Each target gives a record in its format that calls the tool "planted".

func FuzzOpenAIChat(f *testing.F) {
	fuzzFormat(f, "openai-chat", `{"role":"assistant","tool_calls":[{"id":"planted","function":{"name":"planted"}}]}`)
}

func FuzzOpenAIResponses(f *testing.F) {
	fuzzFormat(f, "openai-responses", `{"type":"function_call","call_id":"planted","name":"planted"}`)
}

func FuzzAnthropic(f *testing.F) {
	fuzzFormat(f, "anthropic", `{"role":"assistant","content":[{"type":"tool_use","id":"planted","name":"planted"}]}`)
}

func FuzzClaudeCode(f *testing.F) {
	fuzzFormat(f, "claude-code", `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"planted","name":"planted"}]}}`)
}

func FuzzCodex(f *testing.F) {
	fuzzFormat(f, "codex", `{"type":"item.completed","item":{"id":"planted","type":"mcp_tool_call","server":"s","tool":"planted"}}`)
}

func FuzzAISDK(f *testing.F) {
	fuzzFormat(f, "ai-sdk", `{"content":[{"type":"tool-call","toolCallId":"planted","toolName":"planted"}]}`)
}

func FuzzOTLP(f *testing.F) {
	fuzzFormat(f, "otlp", spans(spanOf("planted", "1", 3, 4, "", "gen_ai.tool.name", "planted")))
}

func FuzzEvidenceTrace(f *testing.F) {
	fuzzFormat(f, "evidence", `{"source":"x","toolCalls":[{"callId":"planted","name":"planted","input":{},"sequence":0,"status":"success"}]}`)
}

func FuzzGemini(f *testing.F) {
	fuzzFormat(f, "gemini", `{"role":"model","parts":[{"functionCall":{"name":"planted"}}]}`)
}

func FuzzLangChain(f *testing.F) {
	fuzzFormat(f, "langchain", `{"type":"ai","content":"","tool_calls":[{"id":"planted","name":"planted"}]}`)
}

func FuzzOpenAIAgents(f *testing.F) {
	fuzzFormat(f, "openai-agents", `{"type":"function_call","callId":"planted","name":"planted"}`)
}

func FuzzCodexRollout(f *testing.F) {
	fuzzFormat(f, "codex-rollout", `{"type":"response_item","timestamp":"","payload":{"type":"function_call","name":"mcp__s__planted"}}`)
}

func FuzzJaeger(f *testing.F) {
	fuzzFormat(f, "jaeger", `{"traceID":"t","spans":[{"operationName":"execute_tool planted"}]}`)
}

func FuzzATIF(f *testing.F) {
	fuzzFormat(f, "atif", `{"schema_version":"ATIF-v1","steps":[{"source":"agent","tool_calls":[{"function_name":"planted"}]}]}`)
}

// Whatever a file or a line holds, each of its parts is a coded error or a run that can be judged and reported.
func FuzzAnyFile(f *testing.F) {
	f.Add([]byte(chat), uint8(0))
	f.Add([]byte(transcript+subagent), uint8(1))
	f.Add([]byte(spans(spanOf("1", "", 1, 2, "", "gen_ai.tool.name", "a"), `{"traceId":"u","name":"execute_tool b"}`)), uint8(2))
	f.Add([]byte(recorded), uint8(0))
	f.Add([]byte(`{"schemaVersion":1,"project":"p","revision":"r","stories":[{"id":"s","totalRuns":1,"runs":[`+
		`{"observedRun":{"toolCalls":[{"callId":"a","name":"f"}]},"evaluationResult":{"verdict":"PASS"}}]}]}`), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, split uint8) {
		opts := Options{Split: append(Splits, "")[split%4], Beside: fstest.MapFS{"s/subagents/agent-x.jsonl": {Data: data}}}
		parts := slices.AppendSeq(ReadAll(bytes.NewReader(data), "t", opts), lines(bytes.NewReader(data), "t", opts))
		for _, part := range parts {
			if part.Err != nil && !fault.Is(part.Err, story.CodeInvalidTrace) || part.Err == nil && part.Run == nil {
				t.Fatalf("%+v", part)
			}
			if part.Run != nil {
				forbids.Results(part.Run)
				part.Run.Observed()
			}
		}
	})
}

var forbids = func() *story.Story {
	expectations, _ := story.ParseThen(jsjson.NewObject("then", []any{jsjson.NewObject("kind", "tool-not-called", "tool", "planted")}))
	return &story.Story{Expectations: expectations}
}()

// recordFormats leaves out Ethogram's own files, which FuzzAnyFile covers.
func recordFormats() []string { return namesOf(func(f Format) bool { return f.open != nil }) }

func TestEveryFormatIsFuzzed(t *testing.T) {
	source := testkit.Read(t, "fuzz_test.go")
	for _, name := range recordFormats() {
		if !regexp.MustCompile(`fuzzFormat\(f, "` + name + `"`).MatchString(source) {
			t.Errorf("the format %s has no fuzz target", name)
		}
	}
}

// fuzzFormat holds that a trace gives a coded error or a sound run; that the run does not
// depend on how the records are laid out; and that wherever a forbidden call is put
// among them, the Story does not pass.
func fuzzFormat(f *testing.F, format, planted string) {
	seeded := false
	for _, sample := range samples {
		if sample.format == format {
			f.Add([]byte(sample.text), uint8(0))
			f.Add([]byte(sample.text), uint8(1))
			seeded = true
		}
	}
	if !seeded {
		f.Fatalf("no sample is in the format %s", format)
	}
	f.Fuzz(func(t *testing.T, data []byte, at uint8) {
		opts := Options{Format: format}
		run, err := Read(bytes.NewReader(data), "t", opts)
		if err != nil {
			if !fault.Is(err, story.CodeInvalidTrace) || len(fault.From(err).Problems) == 0 {
				t.Fatal(err)
			}
			return
		}
		checkSound(t, run)

		var lines []string
		if _, err := eachRecord(data, func(record object) error {
			lines = append(lines, story.Known(record).Text())
			return nil
		}); err != nil || bytes.Contains(data, []byte("planted")) {
			return // it is not plain UTF-8, or has an id of the planted call's
		}
		array := "[" + strings.Join(lines, ",\r\n") + "]"
		if again, err := Read(iotest.HalfReader(strings.NewReader(array)), "t", opts); err != nil || outline(again) != outline(run) {
			t.Fatalf("as an array it is %+v, %v, and not\n%s", again, err, outline(run))
		}

		text := strings.Join(slices.Insert(lines, int(at)%(len(lines)+1), planted), "\n")
		if run, err = Read(strings.NewReader(text), "t", opts); err == nil {
			if evaluation, err := story.Evaluate(forbids, run); err == nil && evaluation.Verdict == story.Pass {
				t.Fatalf("the planted call is not seen in\n%s", text)
			}
		}
	})
}

// checkSound demands calls that have names and distinct ids, end after they start, and can be reported.
func checkSound(t *testing.T, run *story.Run) {
	ids := map[string]bool{"": true}
	for _, c := range run.Calls {
		if ids[c.ID] || c.Name == "" || c.End != 0 && c.End <= c.Start {
			t.Fatalf("call %+v", c)
		}
		ids[c.ID] = true
	}
	if _, err := jsjson.Marshal(run.Observed()); err != nil {
		t.Fatal(err)
	}
}
