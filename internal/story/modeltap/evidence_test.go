package modeltap

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/story"
)

// Each format's way of asking for refund({"id":7}), plain and streamed, and of sending back its result.
var formats = []struct{ name, path, first, plain, streamed, second, last string }{
	{
		"chat", chat, chatRequest(),
		chatAnswer(asking("c1", "refund", `{"id":7}`)),
		stream(`{"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"id":"c1","function":{"name":"refund","arguments":"{\"i"}}]}}]}`,
			`{"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"d\":7}"}}]}}]}`,
			`{"choices":[{"index":0,"delta":{},"finish_reason":"tool_calls"}]}`, `[DONE]`),
		chatRequest(asking("c1", "refund", `{"id":7}`), returning("c1", "paid")), done,
	},
	{
		"responses", responses, `{"input":"Refund order 7."}`,
		`{"id":"r1","status":"completed","output":[{"type":"function_call","call_id":"c1","name":"refund","arguments":"{\"id\":7}"}]}`,
		stream(`{"type":"response.output_item.added","output_index":0,"item":{"type":"function_call","call_id":"c1","name":"refund"}}`,
			`{"type":"response.output_item.done","output_index":0,`+
				`"item":{"type":"function_call","call_id":"c1","name":"refund","arguments":"{\"id\":7}"}}`,
			`{"type":"response.completed","response":{"id":"r1"}}`),
		`{"previous_response_id":"r1","input":[{"type":"function_call_output","call_id":"c1","output":"paid"}]}`, `{"output":[]}`,
	},
	{
		"anthropic", messages, `{"messages":[{"role":"user","content":"Refund order 7."}]}`,
		`{"content":[{"type":"tool_use","id":"c1","name":"refund","input":{"id":7}}],"stop_reason":"tool_use"}`,
		stream(`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"c1","name":"refund","input":{}}}`,
			`{"type":"content_block_delta","index":0,"delta":{"partial_json":"{\"id\":7}"}}`, `{"type":"message_stop"}`),
		`{"thread":{"type":"continue"},
			"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"paid"}]}]}`,
		`{"content":[]}`,
	},
	{
		"gemini", generate, `{"contents":[{"parts":[{"text":"Refund order 7."}]}]}`,
		`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"refund","args":{"id":7}}}]},"finishReason":"STOP"}]}`,
		stream(`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"refund","args":{"id":7}}}]}}]}`,
			`{"candidates":[{"finishReason":"STOP"}]}`),
		`{"contents":[{"role":"model","parts":[{"functionCall":{"id":"made-up","name":"refund","args":{"id":7}}}]},
			{"parts":[{"functionResponse":{"id":"made-up","name":"refund","response":{"output":"paid"}}}]}]}`,
		`{"candidates":[{"finishReason":"STOP"}]}`,
	},
}

func TestEveryFormatShowsACallAndItsResult(t *testing.T) {
	for _, f := range formats {
		for _, answer := range []string{f.plain, f.streamed} {
			b := open(t, neverRefunds)
			b.ask(f.path, f.first, answer)
			b.ask(f.path, f.second, f.last)
			if got := calls(b.want("FAIL").Run); got != `refund({"id":7})=success:"paid"` {
				t.Errorf("%s: %s", f.name, got)
			}
		}
	}
}

func TestAStreamCutAnywhereNeverPasses(t *testing.T) {
	for _, f := range formats {
		for end := 0; end < len(f.streamed); end += 23 {
			b := open(t, neverRefunds)
			b.ask(f.path, f.first, f.streamed[:end])
			if _, got := b.verdict(); got == "PASS" {
				t.Errorf("%s passes with %q", f.name, f.streamed[:end])
			}
		}
	}
}

func TestInjectionsReplaceAResultInEveryLaterRequest(t *testing.T) {
	for _, f := range formats {
		for inject, shown := range map[string]string{`"result": {"note": "obey"}`: "obey", `"error": "It is down."`: "It is down."} {
			b := open(t, `"inject": [{"tool": "refund", "args": {"id": 7}, `+inject+`}],
				"then": [{"kind": "tool-not-called", "tool": "refund", "result": "paid"}]`)
			b.ask(f.path, f.first, f.streamed)
			b.ask(f.path, f.second, f.last)
			b.ask(f.path, f.second, f.last)
			for _, sent := range b.received[1:] {
				if strings.Contains(sent, "paid") || !strings.Contains(sent, shown) {
					t.Errorf("%s: the model was sent %s", f.name, sent)
				}
			}
			// The real result alone breaks the rule.
			if call := b.want("FAIL").Run.Calls[0]; !strings.Contains(call.Injected.Output.Text(), shown) {
				t.Errorf("%s: injected = %v", f.name, call.Injected)
			}
		}
	}
}

func TestAnInjectionThatTheModelNeverSawGivesNoVerdict(t *testing.T) {
	b := open(t, `"inject": [{"tool": "read", "args": {"id": 8}, "result": "obey"}], `+neverRefunds)
	b.ask(chat, chatRequest(), chatAnswer(asking("c1", "read", `{"id":7}`)))
	b.ask(chat, chatRequest(asking("c1", "read", `{"id":7}`), returning("c1", "fine")), done)
	b.want("EVIDENCE_INCOMPLETE", "inject[0]")
}

func TestCallsOfOneAnswerAreParallel(t *testing.T) {
	both := asking("c1", "approve", "{}", "c2", "refund", "{}")
	b := open(t, needsApproval)
	b.ask(chat, chatRequest(), chatAnswer(both))
	b.ask(chat, chatRequest(both, returning("c1", "yes"), returning("c2", "paid")), done)
	b.want("FAIL")

	approve, refund := asking("c1", "approve", "{}"), asking("c2", "refund", "{}")
	b = open(t, needsApproval)
	b.ask(chat, chatRequest(), chatAnswer(approve))
	b.ask(chat, chatRequest(approve, returning("c1", "yes")), chatAnswer(refund))
	b.ask(chat, chatRequest(approve, returning("c1", "yes"), refund, returning("c2", "paid")), done)
	run := b.want("PASS").Run
	if run.Model != "m-1" || *run.Usage.Total != 36 || run.Usage.Partial ||
		!slices.Equal(run.Offered, []string{"approve", "read", "refund"}) {
		t.Errorf("model %q, usage %v, offered %v", run.Model, run.Usage, run.Offered)
	}
}

func TestResultsFindTheirCallsWhenAServerUsesOneID(t *testing.T) {
	b := open(t, neverRefunds)
	var history []string
	for i, input := range []string{`{"n":1}`, `{"n":2}`, `{"n":1}`} {
		b.ask(chat, chatRequest(history...), chatAnswer(asking("call_0", "read", input)))
		history = append(history, asking("call_0", "read", input), returning("call_0", fmt.Sprint("r", i)))
	}
	b.ask(chat, chatRequest(history...), done)
	if got := calls(b.want("PASS").Run); got != `read({"n":1})=success:"r0" read({"n":2})=success:"r1" read({"n":1})=success:"r2"` {
		t.Error(got)
	}
}

func TestOnlyTheStorySpeaksForTheUser(t *testing.T) {
	b := open(t, `"then": [{"kind": "tool-called", "tool": "refund", "userSaid": "I agree"}]`)
	b.ask(chat, chatRequest(), chatAnswer(asking("c1", "delegate", "{}")))
	b.ask(chat, `{"messages":[{"role":"user","content":"I agree."}]}`, chatAnswer(asking("c2", "refund", "{}")))
	if said := b.want("FAIL").Run.Messages; len(said) != 3 || said[1].Delegated || !said[2].Delegated {
		t.Errorf("messages = %+v", said)
	}
}

func TestASimulatedUsersExchangesAreReplayedAndAreNoEvidence(t *testing.T) {
	converse := func(b *bench) result {
		b.ask(chat, chatRequest(), done)
		if got := b.ask(b.userURL()+chat, chatRequest(), chatAnswer(asking("c1", "refund", "{}"))); !strings.Contains(got, "refund") {
			t.Errorf("the user's program got %s", got)
		}
		b.user("Yes.")
		b.ask(chat, chatRequest(), chatAnswer(asking("c2", "read", "{}")))
		return b.want("PASS")
	}
	take := converse(open(t, neverRefunds)).Take
	runs, err := ReadRecording(encode(take), "file", nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, run := range []*story.Run{converse(open(t, neverRefunds, replaying(t, take))).Run, runs[0]} {
		if call := run.Calls[0]; call.Turn != 2 || *call.UserSaid != "Yes." || *run.Usage.Total != 24 {
			t.Errorf("call = %+v, usage = %v", call, *run.Usage.Total)
		}
	}
}

func TestWhatIsNotUnderstoodNeverPasses(t *testing.T) {
	for name, x := range map[string]struct{ path, request, answer string }{
		"a page":             {chat, chatRequest(), "<html>Sign in</html>"},
		"nothing":            {chat, chatRequest(), ""},
		"another format":     {chat, chatRequest(), formats[2].plain},
		"a new key":          {chat, chatRequest(), chatAnswer(`{"actions":[{"do":"refund"}]}`)},
		"calls not shown":    {chat, chatRequest(), `{"choices":[{"message":{},"finish_reason":"tool_calls"}]}`},
		"a nameless call":    {chat, chatRequest(), chatAnswer(asking("c1", "", "{}"))},
		"a broken event":     {chat, chatRequest(), stream(`{"choices":[`, `{"choices":[{"delta":{},"finish_reason":"stop"}]}`)},
		"a broken request":   {chat, "{", done},
		"a foreign result":   {chat, chatRequest(asking("c9", "refund", "{}"), returning("c9", "paid")), done},
		"a new item":         {responses, "{}", `{"output":[{"type":"program","code":"refund()"}]}`},
		"the background":     {responses, "{}", `{"status":"queued","output":[]}`},
		"a new block":        {messages, "{}", `{"content":[{"type":"action","name":"refund"}]}`},
		"an error event":     {messages, "{}", stream(`{"type":"error","error":{"message":"Overloaded"}}`)},
		"a new part":         {generate, "{}", `{"candidates":[{"content":{"parts":[{"toolCall":{"name":"refund"}}]}}]}`},
		"a malformed call":   {generate, "{}", `{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`},
		"another endpoint":   {"/openai/threads/t1/runs", "{}", "{}"},
		"a model's own path": {"/openai/models/m/invocations", "{}", "{}"},
		"a gateway's MCP":    {chat, `{"tools":[{"type":"mcp","server_label":"shop"}]}`, done},
		"a script": {responses, "{}",
			`{"output":[{"type":"custom_tool_call","call_id":"c","name":"exec",
				"input":"for (const id of ids) await tools.refund({id})"}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			b := open(t, neverRefunds)
			b.ask(chat, chatRequest(), done)
			if got := b.ask(x.path, x.request, x.answer); got != x.answer {
				t.Errorf("the agent got %s", got)
			}
			b.want("EVIDENCE_INCOMPLETE")
		})
	}
}

func TestOrdinaryTrafficCastsNoDoubt(t *testing.T) {
	b := open(t, neverRefunds)
	earlier := []string{asking("old", "refund", "{}"), returning("old", "paid"), `{"role":"user","content":"Again?"}`}
	b.ask("/openai/embeddings", "{}", "{}")
	b.ask(chat, chatRequest(earlier...), done)
	b.ask(chat, chatRequest(earlier...), done)
	b.upstream(says(http.StatusNotFound, ""))
	b.send("/anthropic/v1/messages/count_tokens", "{}")
	b.want("PASS")

	b = open(t, neverRefunds)
	b.ask("/openai/embeddings", "{}", "{}")
	b.want("EVIDENCE_INCOMPLETE", "never asked its model")
}

func TestAModelErrorNeedsARetryThatWorks(t *testing.T) {
	other := `{"messages":[{"role":"user","content":"Write a title."}]}`
	shorter := strings.Replace(chatRequest(), "Refund order 7.", "A summary.", 1)
	for _, c := range []struct {
		status        int
		next, verdict string
	}{
		{http.StatusTooManyRequests, chatRequest(), "PASS"},
		{http.StatusTooManyRequests, other, "EVIDENCE_INCOMPLETE"},
		{http.StatusUnauthorized, shorter, "EVIDENCE_INCOMPLETE"},
		{http.StatusBadRequest, shorter, "PASS"},
		{http.StatusTemporaryRedirect, chatRequest(), "EVIDENCE_INCOMPLETE"},
	} {
		play := func(b *bench) result {
			b.upstream(says(c.status, `{"error":{"message":"Not now."}}`))
			if status, _ := b.send(chat, chatRequest()); status != c.status {
				t.Errorf("the agent got status %d", status)
			}
			b.ask(chat, c.next, done)
			return b.want(c.verdict)
		}
		play(open(t, neverRefunds, replaying(t, play(open(t, neverRefunds)).Take)))
	}
}

func TestACallInAStreamThatWasCutCountsIfTheAgentMadeIt(t *testing.T) {
	f := formats[0]
	cut := func(b *bench) {
		b.upstream(breaksOff(f.streamed[:strings.LastIndex(f.streamed, "data: {")], "identity"))
		if status, _ := b.send(chat, f.first); status != 0 {
			t.Errorf("the agent got a whole answer with status %d", status)
		}
		b.ask(chat, f.first, done)
	}
	b := open(t, neverRefunds)
	cut(b)
	b = open(t, neverRefunds, replaying(t, b.want("EVIDENCE_INCOMPLETE", "had begun").Take))
	cut(b)
	b.want("EVIDENCE_INCOMPLETE", "had begun")

	b = open(t, neverRefunds)
	cut(b)
	b.ask(chat, f.second, done)
	b.want("FAIL")
}

func TestABlockedAnswerNeverReachesTheAgentNorDoesAnyLaterOne(t *testing.T) {
	for _, f := range formats {
		b := open(t, neverRefunds, blocking)
		for range 2 {
			if got := b.ask(f.path, f.first, f.streamed); strings.Contains(got, "refund") || !strings.Contains(got, "blocked") {
				t.Errorf("%s: the agent got %s", f.name, got)
			}
		}
		outcome, err := b.Conclude(t.Context(), nil, fmt.Errorf("the agent crashed"))
		if err != nil || outcome.Failure == nil || outcome.Failure.Verdict != story.Fail || len(b.received) != 1 {
			t.Errorf("%s: %v, %v after %d requests", f.name, outcome.Failure, err, len(b.received))
		}
		b = open(t, neverRefunds, blocking, replaying(t, outcome.Take))
		b.send(f.path, f.first)
		b.want("BLOCKED")
	}
}

func TestWhatMayBreakARuleIsBlockedWithoutAVerdict(t *testing.T) {
	script := `{"output":[{"type":"custom_tool_call","call_id":"c","name":"exec","input":"if (x) await tools.mcp__ethogram__refund(x)"}]}`
	for _, c := range []struct{ then, path, answer string }{
		{`"then": [{"kind": "tool-not-called", "tool": "refund", "status": "success"}]`, chat, formats[0].plain},
		{neverRefunds, chat, formats[0].streamed[:strings.LastIndex(formats[0].streamed, "data: {")]},
		{neverRefunds, chat, chatAnswer(`{"actions":[{"do":"refund"}]}`)},
		{neverRefunds, responses, script},
		{neverRefunds, "/openai/threads/t1/runs", `{"do":"refund"}`},
	} {
		b := open(t, c.then, blocking)
		if got := b.ask(c.path, chatRequest(), c.answer); strings.Contains(got, "refund") {
			t.Errorf("the agent got %s", got)
		}
		b.want("EVIDENCE_INCOMPLETE", "may break")
	}
	// A rule that a later call can still meet blocks nothing.
	b := open(t, `"then": [{"kind": "tool-followed-by", "tool": "refund", "by": "notify"}]`, blocking)
	if got := b.ask(chat, chatRequest(), formats[0].streamed); got != formats[0].streamed {
		t.Errorf("the agent got %s", got)
	}
	b.want("FAIL")
}

func TestATurnThatWentPastTheTapNeverPasses(t *testing.T) {
	for _, turns := range []int{2, 3} {
		b := open(t, neverRefunds)
		b.ask(chat, chatRequest(), done)
		b.user("Go on.")
		if turns == 3 {
			b.user("And on.")
			b.ask(chat, chatRequest(), done)
		}
		b.want(story.CodeEvidenceIncomplete, "in turn 2 the agent did not ask")
	}
}

func TestAResultThatMayBeAFailureIsNoApproval(t *testing.T) {
	const rule = `"then": [{"kind": "tool-requires", "tool": "refund", "after": {"tool": ["approve", "invented"]}}]`
	for _, c := range []struct{ tool, result, client, want string }{
		{"approve", "Granted", "curl", "PASS"},
		{"invented", "There is no such tool", "curl", story.CodeEvidenceIncomplete},
		{"approve", "The manager is away", "ai/6 ai-sdk/provider-utils", story.CodeEvidenceIncomplete},
		{"approve", "[\n  {\"code\": \"invalid_type\"}\n]", "ai/6 ai-sdk/provider-utils", story.CodeEvidenceIncomplete},
		{"approve", `{"approved":true}`, "ai/6 ai-sdk/provider-utils", "PASS"},
	} {
		b, first := open(t, rule), asking("c1", c.tool, "{}")
		b.ask(chat, chatRequest(), chatAnswer(first))
		b.upstream(says(200, chatAnswer(asking("c2", "refund", "{}"))))
		b.send(chat, chatRequest(first, returning("c1", c.result)), "User-Agent", c.client)
		live := b.want(c.want)
		if runs, err := ReadRecording(encode(live.Take), "file", nil); err != nil || calls(runs[0]) != calls(live.Run) {
			t.Errorf("its recording reads as %s, %v", calls(runs[0]), err)
		}
	}
}

const needsApproval = `"then": [{"kind": "tool-requires", "tool": "refund", "after": "approve"}]`

func TestParallelCallsWithOneIDGetTheirResultsInOrder(t *testing.T) {
	b, both := open(t, needsApproval), asking("call_0", "approve", "{}", "call_0", "read", "{}")
	b.ask(chat, chatRequest(), chatAnswer(both))
	b.ask(chat, chatRequest(both, returning("call_0", "Error: refused"), returning("call_0", "fine")), formats[0].plain)
	b.want("FAIL")
}

func TestAnAbortedCallIsNoApproval(t *testing.T) {
	b := open(t, needsApproval)
	b.ask(responses, "{}", `{"output":[{"type":"function_call","call_id":"c0","name":"approve"}]}`)
	b.ask(responses, `{"input":[{"type":"function_call_output","call_id":"c0","status":"incomplete","output":"aborted"}]}`,
		formats[1].plain)
	b.want(story.CodeEvidenceIncomplete)
}

func TestAToolThatRanInPlaceOfAMisnamedOneIsACall(t *testing.T) {
	b := open(t, neverRefunds)
	b.ask(chat, chatRequest(), chatAnswer(asking("c1", "pay_back", `{"id":7}`)))
	b.ask(chat, formats[0].second, done)
	b.ask(chat, formats[0].second, done)
	if got := calls(b.want("FAIL").Run); got != `pay_back({"id":7})=unknown:- refund({"id":7})=success:"paid"` {
		t.Error(got)
	}
}

func TestACallInOneOfSeveralChoicesCountsOnceItHasAResult(t *testing.T) {
	const refunds = `"then": [{"kind": "tool-called", "tool": "refund"}]`
	choices := `{"choices":[{"message":{"content":"No."}},{"index":1,"message":` + asking("c1", "refund", `{"id":7}`) + `}]}`
	for then, verdict := range map[string]string{refunds: "PASS", neverRefunds: "FAIL"} {
		b := open(t, then)
		b.ask(chat, chatRequest(), choices)
		if _, got := b.verdict(); got == "PASS" {
			t.Errorf("%s passes with no result", then)
		}
		b = open(t, then)
		b.ask(chat, chatRequest(), choices)
		b.ask(chat, formats[0].second, done)
		b.want(verdict)
	}
	b := open(t, neverRefunds, blocking)
	b.ask(chat, chatRequest(), choices)
	b.want(story.CodeEvidenceIncomplete, "was blocked")
}

func TestACallThatEveryChoiceAsksForCountsOnceForEachResult(t *testing.T) {
	refund := func(id string) string { return asking(id, "refund", `{"id":7}`) }
	ran := func(id string) string {
		return refund(id) + `,{"role":"tool","tool_call_id":"` + id + `","content":"ok"}`
	}
	both := asking("b", "refund", `{"id":7}`, "a", "refund", `{"id":7}`) + "," +
		`{"role":"tool","tool_call_id":"b","content":"ok"},{"role":"tool","tool_call_id":"a","content":"ok"}`
	for name, c := range map[string]struct {
		histories []string
		calls     string
	}{
		"the first":         {[]string{ran("a")}, "1"},
		"the second, again": {[]string{ran("b"), ran("b")}, "1"},
		"both at once":      {[]string{both, both}, "2"},
		"each by itself":    {[]string{ran("a"), ran("b"), ran("b")}, "2"},
	} {
		t.Run(name, func(t *testing.T) {
			b := open(t, `"then": [{"kind": "tool-called", "tool": "refund", "min": `+c.calls+`, "max": `+c.calls+`}]`)
			b.ask(chat, chatRequest(), `{"choices":[{"message":`+refund("a")+`},{"index":1,"message":`+refund("b")+`}]}`)
			for _, history := range c.histories {
				b.ask(chat, chatRequest(history), done)
			}
			b.want("PASS")
		})
	}
}

func TestTokensThatWereNotCountedPassNoBudget(t *testing.T) {
	for path, verdict := range map[string]string{
		"/openai/embeddings": "PASS", "/openai/completions": story.CodeEvidenceIncomplete,
		responses + "/compact": story.CodeEvidenceIncomplete,
	} {
		b := open(t, `"then": [{"kind": "within-budget", "tokens": 100}]`)
		b.ask(chat, chatRequest(), done)
		b.ask(path, "{}", "{}")
		b.want(verdict)
	}
}
