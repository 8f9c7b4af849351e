package wire

import (
	"fmt"
	"strings"
	"testing"
)

func describe(a *Answer) string {
	var parts []string
	for _, c := range a.Calls {
		parts = append(parts, c.Name+c.Input.Text())
	}
	for _, c := range a.Alternatives {
		parts = append(parts, "or "+c.Name+c.Input.Text())
	}
	for _, r := range a.Results {
		parts = append(parts, fmt.Sprintf("%s=%d", r.ID, r.Flag))
	}
	for _, tool := range a.Scripted {
		parts = append(parts, tool+"?")
	}
	return strings.Join(parts, " ")
}

func deltas(calls ...string) (stream string) {
	for _, call := range calls {
		stream += `data: {"choices":[{"delta":{"tool_calls":[` + call + "]}}]}\r\n\r\n: a comment\r\n"
	}
	return stream + "data: [DONE]"
}

var answers = []struct{ path, body, want string }{
	// Servers that imitate Chat: one index for every call, no ids, a name in each piece, arguments as an object.
	{"/chat/completions", deltas(`{"index":0,"id":"1","function":{"name":"a"}}`, `{"index":0,"id":"2","function":{"name":"b"}}`),
		"a{} b{}"},
	{"/chat/completions", deltas(`{"function":{"name":"a","arguments":"{}"}}`, `{"function":{"name":"a","arguments":"{}"}}`), "a{} a{}"},
	{"/chat/completions", deltas(`{"id":"1","function":{"name":"a","arguments":"{"}}`,
		`{"id":"1","function":{"name":"a","arguments":"}"}}`), "a{}"},
	{"/chat/completions", deltas(`{"function":{"name":"ref"}}`, `{"function":{"name":"und","arguments":{"n":1}}}`), `refund{"n":1}`},
	{"/chat/completions", deltas(`{"function":{"name":"a","arguments":"{}"}}`, `{"function":{"name":"b"}}`), "a{} b{}"},
	{"/chat/completions", `{"choices":[{"message":{"function_call":{"name":"a"}},"delta":{"content":""}}]}`, "a{}"},
	// Several choices.
	{"/chat/completions", `{"choices":[{"message":{"function_call":{"name":"a"}}},
		{"index":1,"message":{"tool_calls":[{"custom":{"name":"b","input":"x"}},{"function":{"name":"a"}}]}}]}`, `a{} or b"x"`},
	{"/m:generateContent", `{"candidates":[{"content":{"parts":[{"functionCall":{"name":"a"}}]}},{"index":1,"finishReason":"STOP"}]}`,
		"or a{}"},
	// Tools that the provider runs.
	{"/responses", `{"output":[{"type":"function_call","call_id":"1","namespace":"mcp__shop__","name":"a"}]}`, "mcp__shop__a{}"},
	{"/responses", `{"output":[{"type":"mcp_call","id":"1","name":"a","output":"x","error":false}]}`, `a{} 1=2`},
	{"/responses", `{"output":[{"type":"web_search_call","id":"1","status":"completed","action":{"q":1}}]}`, `web_search{"q":1} 1=2`},
	{"/responses", `{"output":[{"type":"mcp_approval_request","id":"1","server_label":"shop","name":"a","arguments":"{}"}]}`,
		"mcp__shop__a{}"},
	{"/responses", `{"output":[{"type":"mcp_call","id":"2","approval_request_id":"1","name":"a","error":"no"}]}`, "1=4"},
	{"/messages", `{"content":[{"type":"server_tool_use","id":"1","name":"a","input":{}},
		{"type":"a_tool_result","tool_use_id":"1","content":{"return_code":1}}]}`, "a{} 1=4"},
	{"/m:streamGenerateContent", `[{"candidates":[{"content":{"parts":[{"functionCall":{"name":"a"}}]}}]},
		{"candidates":[{"finishReason":"STOP"}]}]`, "a{}"},
}

func TestAnswersThatPublicRecordingsLack(t *testing.T) {
	for _, c := range answers {
		a, err := FormatOf("POST", c.path).ReadAnswer(Parse([]byte(c.body)))
		if got := describe(a); err != nil || got != c.want || a.Failure+a.Unknown != "" {
			t.Errorf("%s\ngot %s (%v %s %s), want %s", c.body, got, err, a.Failure, a.Unknown, c.want)
		}
	}
}

func TestAScriptShowsTheCallsThatItIsSureToAskFor(t *testing.T) {
	for script, want := range map[string]string{
		`r = await tools.run({cmd: 'rm "a"', n: -1, list: [true,],}); text(r.out ?? "")`: `run{"cmd":"rm \"a\"","n":-1,"list":[true]}`,
		"// tools.no()\nawait Promise.all([tools.a(), tools.b(`if tools.c()\n$5`)])":     `a{} b"if tools.c()\n$5"`,
		`await tools.a({}); if (x) await tools.b({})`:                                    "a{} b?",
		`await tools.a({cmd: "rm " + x})`:                                                "a?",
		`await tools.a({cmd})`:                                                           "a?",
		`await tools.a({cmd: "\x72m"})`:                                                  "a?",
		"text(`${await tools.a()}`)":                                                     "a?",
		`x = /"/; tools.a(); y = "1"`:                                                    "a?",
		`await tools[name]({})`:                                                          "*?",
		`const {a} = tools`:                                                              "*?",
		`globalThis["to" + "ols"].a()`:                                                   "*?",
		`text(1 / 2); eval("to" + "ols.a()")`:                                            "*?",
	} {
		var a Answer
		if a.readScript("1", script); describe(&a) != want {
			t.Errorf("%s\ngot %s, want %s", script, describe(&a), want)
		}
	}
}

func FuzzWire(f *testing.F) {
	for _, c := range answers {
		f.Add(c.body)
	}
	f.Add(`await tools.a({b: 'c'})`)
	f.Fuzz(func(t *testing.T, text string) {
		body := Parse([]byte(text))
		new(Answer).readScript("1", text)
		for _, format := range formats {
			_, _ = format.ReadRequest(body)
			a, err := format.ReadAnswer(body)
			again, errAgain := format.ReadAnswer(Parse(body.Bytes()))
			if (err == nil) != (errAgain == nil) || describe(a) != describe(again) {
				t.Errorf("%s: a replay would read %q (%v) for %q (%v)", format.Name, describe(again), errAgain, describe(a), err)
			}
		}
	})
}
