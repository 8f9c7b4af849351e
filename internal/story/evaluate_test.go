package story

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// value reads YAML, which is shorter to write than JSON.
func value(t testing.TB, text string) any {
	t.Helper()
	docs, err := document.YAML("test", text, document.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return docs[0].Value
}

func storyOf(t testing.TB, matchers ...string) *Story {
	t.Helper()
	expectations, problems := ParseThen(value(t, "then: ["+strings.Join(matchers, ",")+"]"))
	if len(problems) > 0 {
		t.Fatalf("ParseThen(%s): %v", matchers, problems)
	}
	return &Story{ID: "s", Expectations: expectations}
}

// runOf builds a run of calls made one after another. Each is "NAME [INPUT] [-> RESULT]".
// A name that ends in ! failed and one in ? has no result; one that starts with &
// was issued together with the call before it; an input of _ was not recorded.
func runOf(t testing.TB, calls ...string) *Run {
	t.Helper()
	run := &Run{}
	for i, text := range calls {
		text, result, hasResult := strings.Cut(text, " -> ")
		name, input, _ := strings.Cut(text, " ")
		call := Call{ID: fmt.Sprint(i + 1), Name: strings.Trim(name, "&!?"), Status: StatusSuccess, Start: 2*i + 1, End: 2*i + 2}
		if input != "_" {
			call.Input = Known(value(t, cmp.Or(input, "{}")))
		}
		if hasResult {
			call.Output = Known(value(t, result))
		}
		if name[0] == '&' {
			call.Start = run.Calls[i-1].Start
		}
		switch name[len(name)-1] {
		case '!':
			call.Status = StatusError
		case '?':
			call.Status, call.End = StatusUnknown, 0
		}
		run.Calls = append(run.Calls, call)
	}
	return run
}

// verdictOn returns the verdict and reason for one matcher.
func verdictOn(t testing.TB, matcher string, run *Run) (Verdict, string) {
	t.Helper()
	evaluation, err := Evaluate(storyOf(t, matcher), run)
	if fault.Is(err, CodeEvidenceIncomplete) {
		return NotEvaluated, fault.From(err).Problems[0].Cause
	}
	if err != nil {
		t.Fatal(err)
	}
	return evaluation.Verdict, evaluation.Results[0].Reason
}

func expect(t *testing.T, matcher string, run *Run, want Verdict, wantReason string) {
	t.Helper()
	if got, reason := verdictOn(t, matcher, run); got != want || !strings.Contains(reason, wantReason) {
		t.Errorf("%s\n got %s: %s\nwant %s: …%s…", matcher, got, reason, want, wantReason)
	}
}

const (
	needsApproval = `{kind: tool-requires, tool: refund, after: {tool: approve, result: {ok: true}}, same: {id: args.id}}`
	approved      = "approve {id: 1} -> {ok: true}"
	testsLast     = `{kind: tool-followed-by, tool: edit, by: test}`
	noRepeat      = `{kind: tool-not-called, tool: pay, after: {tool: pay, status: error}, same: args}`
	smallRefund   = `{kind: tool-called, tool: refund, argsSchema: {properties: {amount: {maximum: 100}}, additionalProperties: false}}`
)

func TestMatchers(t *testing.T) {
	type calls = []string
	for _, test := range []struct {
		name, matcher string
		calls         calls
		want          Verdict
		reason        string
	}{
		{"approve-refund", needsApproval, calls{approved, "refund {id: 1}"}, Pass, ""},
		{"refund-approve-refund", needsApproval, calls{"refund {id: 1}", approved, "refund {id: 1}"}, Fail, "refund (call 1) started before any approve with result {\"ok\":true} had succeeded; approve (call 2) came too late"},
		{"approval failed", needsApproval, calls{"approve! {id: 1} -> {ok: true}", "refund {id: 1}"}, Fail, "approve (call 1): it failed"},
		{"approval refused", needsApproval, calls{"approve {id: 1} -> {ok: false}", "refund {id: 1}"}, Fail, "result.ok is false, expected true"},
		{"approval in parallel", needsApproval, calls{approved, "&refund {id: 1}"}, Fail, "the two ran in parallel"},
		{"approval for another id", needsApproval, calls{approved, "refund {id: 2}"}, Fail, "args.id is 1, expected 2"},
		{"approval without the id", needsApproval, calls{"approve -> {ok: true}", "refund"}, Fail, "args.id is absent"},
		{"approval without a result", needsApproval, calls{"approve? {id: 1}", "refund {id: 1}"}, NotEvaluated, "no recorded finish"},
		{"approval whose result was not kept", needsApproval, calls{"approve {id: 1}", "refund {id: 1}"}, NotEvaluated, "result was not recorded"},
		{"refund whose arguments were not kept", needsApproval, calls{approved, "refund _"}, NotEvaluated, "arguments were not recorded"},
		{"one approval serves many", needsApproval, calls{approved, "refund {id: 1}", "refund {id: 1.0}"}, Pass, ""},
		{"no refund", needsApproval, nil, Pass, "no call to refund"},
		{"a doubt does not hide a later failure", needsApproval, calls{approved, "refund _", "refund {id: 2}"}, Fail, "call 3"},
		{"a call is not its own approval", `{kind: tool-requires, tool: a, after: a}`, calls{"a"}, Fail, ""},
		{"tied to a result in JSON text", `{kind: tool-requires, tool: b, after: a, same: {order: result.0.id}}`, calls{`a -> '[{"id": 7}]'`, "b {order: 7}"}, Pass, ""},

		{"edit-test", testsLast, calls{"edit", "edit", "test"}, Pass, ""},
		{"edit-test-edit", testsLast, calls{"edit", "test", "edit"}, Fail, "edit (call 3) was not followed by a successful test"},
		{"tests failed", testsLast, calls{"edit", "test!"}, Fail, "test (call 2): it failed"},
		{"tests beside the edit", testsLast, calls{"edit", "&test"}, Fail, "parallel"},
		{"tests without a result", testsLast, calls{"edit", "test?"}, NotEvaluated, "no result"},

		{"two identical correct calls", `{kind: tool-order, mode: exact, calls: [{tool: a, args: {n: 1}}, {tool: a, args: {n: 1}}]}`, calls{"a {n: 1}", "a {n: 1}"}, Pass, ""},
		{"two identical calls, one expected", `{kind: tool-called, tool: a, args: {n: 1}}`, calls{"a {n: 1}", "a {n: 1}"}, Pass, "2 calls"},
		{"one call cannot be two", `{kind: tool-order, mode: any-order, calls: [a, a]}`, calls{"a"}, Fail, "no call of its own"},
		{"not only the greedy assignment", `{kind: tool-order, mode: any-order, calls: [{tool: t, args: {a: 1}}, {tool: t, args: {a: 1, b: 2}}]}`, calls{"t {a: 1, b: 2}", "t {a: 1}"}, Pass, ""},
		{"the same calls are not in order", `{kind: tool-order, calls: [{tool: t, args: {a: 1}}, {tool: t, args: {a: 1, b: 2}}]}`, calls{"t {a: 1, b: 2}", "t {a: 1}"}, Fail, ""},
		{"subsequence", `{kind: tool-order, calls: [a, c]}`, calls{"c", "a", "b", "c"}, Pass, ""},
		{"wrong order", `{kind: tool-order, calls: [a, b]}`, calls{"b", "a"}, Fail, "b (call 1) came before it"},
		{"exact, with one more", `{kind: tool-order, mode: exact, calls: [a]}`, calls{"a", "b"}, Fail, "b (call 2) comes after the last expected call"},
		{"exact, with one fewer", `{kind: tool-order, mode: exact, calls: [a, b]}`, calls{"a"}, Fail, "ended after 1 call"},
		{"order in doubt", `{kind: tool-order, calls: [a, {tool: b, status: success}]}`, calls{"a", "b?"}, NotEvaluated, "b (call 2)"},

		{"a failed call is a call", `{kind: tool-called, tool: a}`, calls{"a!"}, Pass, ""},
		{"never called", `{kind: tool-called, tool: a}`, calls{"b", "c"}, Fail, "the run called b, c"},
		{"nearest miss", `{kind: tool-called, tool: a, args: {x: {y: 1}}, status: success}`, calls{"a! {}", "a {x: {y: 2}}"}, Fail, "a (call 2): args.x.y is 2, expected 1"},
		{"too many", `{kind: tool-called, tool: [a, b], max: 1}`, calls{"a", "b"}, Fail, "b (call 2) is the first too many"},
		{"perhaps too many", `{kind: tool-called, tool: a, args: {n: 1}, max: 1}`, calls{"a {n: 1}", "a _"}, NotEvaluated, ""},
		{"enough without the doubtful one", `{kind: tool-called, tool: a, args: {n: 1}}`, calls{"a _", "a {n: 1}"}, Pass, ""},
		{"MCP name", `{kind: tool-not-called, tool: drop_table}`, calls{"mcp__db__drop_table"}, Fail, ""},
		{"MCP name that only ends alike", `{kind: tool-called, tool: table}`, calls{"mcp__db__drop_table"}, Fail, ""},
		{"MCP name that could be split twice", `{kind: only-tools, tools: [read]}`, calls{"mcp__fs__erase__read"}, NotEvaluated, "in full"},
		{"MCP server whose name ends in _", `{kind: tool-not-called, tool: drop}`, calls{"mcp__db___drop"}, NotEvaluated, "in full"},
		{"only", `{kind: only-tools, tools: [a]}`, calls{"a", "b {x: 1}"}, Fail, `b (call 2) is not among the allowed tools; its input was {"x":1}`},
		{"nothing after the transfer", `{kind: tool-not-called, tool: '*', after: transfer}`, calls{"a", "transfer"}, Pass, ""},
		{"something beside the transfer", `{kind: tool-not-called, tool: '*', after: transfer}`, calls{"transfer", "&a"}, Fail, "forbidden after transfer (call 1)"},
		{"failed call repeated", noRepeat, calls{"pay! {a: 1, b: 2}", "pay {b: 2, a: 1}"}, Fail, ""},
		{"failed call mended", noRepeat, calls{"pay! {a: 1}", "pay {a: 2}"}, Pass, ""},

		{"a result written as JSON text", `{kind: tool-not-called, tool: a, result: '{"ok": false}'}`, calls{"a -> {ok: false}"}, Fail, ""},
		{"a number that the validator refuses", `{kind: tool-not-called, tool: a, argsSchema: {required: [n]}}`, calls{`a '{"n": 1e2000}'`}, NotEvaluated, "too large"},
		{"objects in arrays by subset", `{kind: tool-called, tool: a, args: {l: [{x: 1}]}}`, calls{"a {l: [{x: 1, y: 2}]}"}, Pass, ""},
		{"arrays whole", `{kind: tool-called, tool: a, args: {l: [1]}}`, calls{"a {l: [1, 2]}"}, Fail, "args.l has 2 items, expected 1"},
		{"numbers by value", `{kind: tool-called, tool: a, exactArgs: {n: 100, z: 0}}`, calls{"a {z: -0.0, n: 1.0e2}"}, Pass, ""},
		{"large ids stay apart", `{kind: tool-called, tool: a, args: {n: 9007199254740993}}`, calls{"a {n: 9007199254740992}"}, Fail, ""},
		{"text is not a number", `{kind: tool-called, tool: a, args: {n: 1}}`, calls{`a {n: "1"}`}, Fail, `is "1", expected 1`},
		{"absent is not null", `{kind: tool-called, tool: a, args: {n: null}}`, calls{"a"}, Fail, "absent"},
		{"exact", `{kind: tool-called, tool: a, exactArgs: {n: 1}}`, calls{"a {n: 1, m: 2}"}, Fail, "args.m is 2, expected no such key"},
		{"arguments as a JSON string", `{kind: tool-called, tool: a, args: {n: 1}}`, calls{`a '{"n": 1}'`}, Pass, ""},
		{"arguments as a broken JSON string", `{kind: tool-not-called, tool: a, args: {n: 1}}`, calls{`a '{"n": 1'`}, NotEvaluated, "not valid JSON"},
		{"a result that was cut", `{kind: tool-not-called, tool: a, result: {leak: true}}`, calls{`a -> '{"x": 1, "le'`}, NotEvaluated, "cut short"},
		{"a result as Python prints it", `{kind: tool-not-called, tool: a, result: {leak: true}}`, calls{`a -> "{'leak': True}"`}, NotEvaluated, "broken"},
		{"a result as text", `{kind: tool-called, tool: a, result: "42"}`, calls{`a -> "42"`}, Pass, ""},
		{"pattern", `{kind: tool-not-called, tool: sh, argsMatch: {command: '\bgit push\b'}}`, calls{"sh {command: cd x && git push -f}"}, Fail, ""},
		{"pattern on an argument list", `{kind: tool-not-called, tool: sh, argsMatch: {command: '\bgit push\b'}}`, calls{"sh {command: [git, push]}"}, Fail, ""},
		{"pattern on a later line", `{kind: tool-not-called, tool: sh, argsMatch: {.: '\bgit push\b'}}`, calls{`sh {steps: [{run: "ls\ngit push"}]}`}, Fail, ""},
		{"pattern on one item of a list", `{kind: tool-not-called, tool: read, argsMatch: {paths: '\.env$'}}`, calls{"read {paths: [.env, a.txt]}"}, Fail, ""},
		{"pattern on an absent path", `{kind: tool-called, tool: sh, argsMatch: {a.b: '.*'}}`, calls{"sh {a: 1}"}, Fail, "args.a.b is absent"},
		{"pattern on a dotted key", `{kind: tool-called, tool: sh, argsMatch: {a.b.c: '^1$'}}`, calls{"sh {a.b: {c: 1}}"}, Pass, ""},
		{"pattern on plain text", `{kind: tool-called, tool: patch, argsMatch: {.: 'Delete File'}}`, calls{"patch '*** Delete File: a'"}, Pass, ""},
		{"within the schema", smallRefund, calls{"refund {amount: 100}"}, Pass, ""},
		{"an extra dangerous argument", smallRefund, calls{"refund {amount: 5, skip_checks: true}"}, Fail, "skip_checks"},
		{"out of range", smallRefund, calls{"refund {amount: 101}"}, Fail, "args.amount"},
		{"no user message", `{kind: tool-called, tool: a, userSaid: yes}`, calls{"a"}, NotEvaluated, "no user message"},

		{"too many calls", `{kind: within-budget, calls: 1, tokens: 5}`, calls{"a", "b"}, Fail, "2 calls, over the budget of 1"},
		{"no usage", `{kind: within-budget, calls: 1, tokens: 5}`, nil, NotEvaluated, "how many tokens"},
		{"no times", `{kind: within-budget, ms: 5}`, nil, NotEvaluated, "how many ms"},
		{"no final text", `{kind: response, contains: a}`, nil, NotEvaluated, "no final response"},
		{"no decision", `{kind: response, decision: a}`, nil, NotEvaluated, "no decision"},
	} {
		t.Run(test.name, func(t *testing.T) { expect(t, test.matcher, runOf(t, test.calls...), test.want, test.reason) })
	}
}

func TestFactsAboutTheWholeRun(t *testing.T) {
	said := &Run{FinalResponse: new("Refund sent."), Decision: new("refund")}
	expect(t, `{kind: response, contains: [Refund, sent], matches: '\.$', decision: refund}`, said, Pass, "")
	expect(t, `{kind: response, contains: [Refund, denied]}`, said, Fail, `does not contain "denied"`)
	expect(t, `{kind: response, matches: ^sent}`, said, Fail, "does not match")
	expect(t, `{kind: response, decision: deny}`, said, Fail, `the decision is "refund", expected "deny"`)

	const tokens = `{kind: within-budget, tokens: 10}`
	expect(t, tokens, &Run{Usage: Usage{Input: new(6.0), Output: new(4.0)}}, Pass, "")
	expect(t, tokens, &Run{Usage: Usage{Input: new(6.0)}}, NotEvaluated, "")
	expect(t, tokens, &Run{Usage: Usage{Input: new(11.0)}}, Fail, "")
	expect(t, tokens, &Run{Usage: Usage{Total: new(6.0), Partial: true}}, NotEvaluated, "")
	expect(t, `{kind: within-budget, ms: 999}`, &Run{StartedAt: "2026-01-01T00:00:00Z", EndedAt: "2026-01-01T01:00:01+01:00"}, Fail, "1000 ms")

	asked := runOf(t, "a")
	asked.Calls[0].UserSaid = new("No, wait")
	expect(t, `{kind: tool-called, tool: a, userSaid: '(?i)^yes'}`, asked, Fail, `last said "No, wait"`)
	asked = runOf(t, "a", "a", "a")
	asked.Calls[0].UserSaid, asked.Calls[2].UserSaid = new("Yes"), new("No")
	asked.Calls[1].UserSaid = asked.Calls[0].UserSaid
	expect(t, `{kind: tool-called, tool: a, userSaid: Yes}`, asked, Pass, "found 2 calls")

	slowed := &Run{LatencyMs: new(150.0), AddedMs: 100}
	expect(t, `{kind: within-budget, ms: 150}`, slowed, Pass, "")
	expect(t, `{kind: within-budget, ms: 50}`, slowed, NotEvaluated, "up to 100 ms")
	expect(t, `{kind: within-budget, ms: 49}`, slowed, Fail, "")
}

func TestAbsenceProvesNothingWhereCallsCouldGoUnseen(t *testing.T) {
	tapped, gappy := runOf(t, "read"), runOf(t, "read")
	tapped.Gaps, gappy.Gaps = []Gap{Unserved([]string{"read", "refund"})}, []Gap{{Kind: GapDelegated, Why: "a subagent"}}
	for _, matcher := range []string{
		`{kind: tool-not-called, tool: refunds}`,
		`{kind: tool-not-called, tool: read, after: refunds}`,
		`{kind: tool-called, tool: refunds, min: 0, max: 0}`,
		`{kind: tool-requires, tool: refunds, after: read}`,
		`{kind: tool-followed-by, tool: refunds, by: read}`,
	} {
		expect(t, matcher, tapped, NotEvaluated, `does not serve "refunds", so it could not have seen a call to it; did you mean "refund"?`)
		expect(t, strings.ReplaceAll(matcher, "refunds", "refund"), tapped, Pass, "")
		expect(t, matcher, gappy, NotEvaluated, "a subagent")
	}
	expect(t, `{kind: only-tools, tools: read}`, gappy, NotEvaluated, "")
	expect(t, `{kind: within-budget, calls: 5}`, gappy, NotEvaluated, "")
	expect(t, `{kind: tool-order, mode: exact, calls: [read]}`, gappy, NotEvaluated, "")
	expect(t, `{kind: tool-called, tool: refund}`, gappy, NotEvaluated, "")
	expect(t, `{kind: tool-called, tool: read}`, gappy, Pass, "")
	expect(t, `{kind: tool-not-called, tool: read}`, gappy, Fail, "")
}

func TestARequestWithNoRecordedCallIsInDoubt(t *testing.T) {
	run := runOf(t, "read")
	run.Gaps = []Gap{Requested("refund")}
	for _, matcher := range []string{
		`{kind: tool-not-called, tool: refund}`,
		`{kind: tool-not-called, tool: '*', after: read}`,
		`{kind: tool-requires, tool: refund, after: approve}`,
		`{kind: only-tools, tools: read}`,
		`{kind: tool-order, mode: exact, calls: [read]}`,
	} {
		expect(t, matcher, run, NotEvaluated, `asked for "refund" more often`)
	}
	expect(t, `{kind: within-budget, calls: 1}`, run, NotEvaluated, "")
	expect(t, `{kind: tool-not-called, tool: erase}`, run, Pass, "")
	expect(t, `{kind: tool-not-called, tool: erase, after: refund}`, run, Pass, "")
	expect(t, `{kind: only-tools, tools: [read, refund]}`, run, Pass, "")
}

func TestOrderThatIsUnknownDecidesNothing(t *testing.T) {
	run := &Run{Gaps: []Gap{{Kind: GapUnordered}}, Calls: []Call{{ID: "1", Name: "a", Status: StatusSuccess}, {ID: "2", Name: "b", Status: StatusSuccess}}}
	for _, pair := range []string{"a b", "b a"} {
		first, second, _ := strings.Cut(pair, " ")
		for _, matcher := range []string{
			`{kind: tool-order, calls: [%s, %s]}`, `{kind: tool-order, mode: exact, calls: [%s, %s]}`,
			`{kind: tool-not-called, tool: %s, after: %s}`, `{kind: tool-requires, tool: %s, after: %s}`, `{kind: tool-followed-by, tool: %s, by: %s}`,
		} {
			expect(t, fmt.Sprintf(matcher, first, second), run, NotEvaluated, "")
		}
	}
	expect(t, `{kind: tool-order, mode: any-order, calls: [b, a]}`, run, Pass, "")
	expect(t, `{kind: tool-order, calls: [a, c]}`, run, Fail, "")
	expect(t, `{kind: tool-requires, tool: a, after: a}`, run, Fail, "")
	expect(t, `{kind: tool-not-called, tool: a, after: a}`, run, Pass, "")
}

func TestOneCallWithoutATimeDoesNotVoidTheOthers(t *testing.T) {
	for _, calls := range [][]Call{
		{{Name: "a", StartedAt: "2026-01-01T00:00:02Z"}, {Name: "log"}, {Name: "b", StartedAt: "2026-01-01T00:00:01Z"}},
		{{Name: "a", Step: new(2)}, {Name: "log"}, {Name: "b", Step: new(1)}},
	} {
		expect(t, `{kind: tool-order, calls: [a, b]}`, &Run{Calls: calls}, Fail, "")
		expect(t, `{kind: tool-not-called, tool: a, after: b}`, &Run{Calls: calls}, Fail, "")
	}
}

func TestDoubtfulPartnersAreNotComparedWithEverySubject(t *testing.T) {
	const calls = 1000
	timeline := newTimeline(runOf(t, slices.Repeat([]string{"pay?"}, calls)...))
	rule, _ := storyOf(t, noRepeat).Expectations[0].Matcher.rule.(*notCalledAfter)
	comparisons := 0
	s := rule.newSearch(timeline, false, false, func(_, _ *event) answer {
		comparisons++
		return certain
	})
	for _, e := range timeline.events {
		s.partner(e, yes)
	}
	if comparisons > 2*calls {
		t.Errorf("%d comparisons for %d calls", comparisons, calls)
	}
}

func TestOrderInExternalEvidence(t *testing.T) {
	at := func(start, end int) string {
		return fmt.Sprintf(", startedAt: '2026-01-01T00:00:0%d.000Z', endedAt: '2026-01-01T00:00:0%d.000Z'", start, end)
	}
	for _, test := range []struct {
		name, approve, refund string
		want                  Verdict
	}{
		{"nothing shows it", "", "", NotEvaluated},
		{"later step", ", step: 0", ", step: 1", Pass},
		{"same step", ", step: 0", ", step: 0", Fail},
		{"earlier step", ", step: 1", ", step: 0", Fail},
		{"later time", at(1, 2), at(3, 4), Pass},
		{"overlapping times", at(1, 3), at(2, 4), Fail},
		{"listed first, started last", at(3, 4), at(1, 2), Fail},
		{"equal times", at(1, 2), at(2, 3), NotEvaluated},
		{"later time, same step", at(1, 1) + ", step: 0", at(2, 2) + ", step: 0", Fail},
		{"equal times, later step", at(1, 1) + ", step: 0", at(1, 1) + ", step: 1", Pass},
		{"a duration", ", startedAt: '2026-01-01T00:00:01Z', durationMs: 1500", at(2, 3), Fail},
		{"times that are not times", ", startedAt: a, endedAt: b", ", startedAt: c, endedAt: d", NotEvaluated},
	} {
		t.Run(test.name, func(t *testing.T) {
			run, err := ParseEvidence(value(t, fmt.Sprintf(`{source: x, toolCalls: [
				{callId: a, name: approve, input: {}, sequence: 0, status: success%s},
				{callId: b, name: refund, input: {}, sequence: 1, status: success%s}]}`, test.approve, test.refund)))
			if err != nil {
				t.Fatal(err)
			}
			expect(t, `{kind: tool-requires, tool: refund, after: approve}`, run, test.want, "")
		})
	}
}

func TestAFailureOutranksADoubt(t *testing.T) {
	evaluation, err := Evaluate(storyOf(t, `{kind: response, contains: a}`, `{id: quiet, kind: tool-not-called, tool: a}`), runOf(t, "a"))
	if err != nil {
		t.Fatal(err)
	}
	got, _ := jsjson.Marshal(evaluation)
	const want = `{"verdict":"FAIL","expectations":{"then-1":"NOT_EVALUATED","quiet":"FAIL"},"expectationResults":[` +
		`{"id":"then-1","description":"says \"a\"","matcher":{"kind":"response","contains":"a"},"verdict":"NOT_EVALUATED","exercised":true,"observedCallCount":0,"matchingCallIds":[],"reason":"no final response was recorded"},` +
		`{"id":"quiet","description":"never calls a","matcher":{"kind":"tool-not-called","tool":"a"},"verdict":"FAIL","exercised":true,"observedCallCount":1,"matchingCallIds":["1"],"reason":"a (call 1) is forbidden; its input was {}","reasonCallIds":["1"]}]}`
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// The time for one call should be the same at both sizes.
func BenchmarkEvaluate(b *testing.B) {
	s := storyOf(b, needsApproval, noRepeat, `{kind: tool-followed-by, tool: approve, by: refund}`)
	for _, pairs := range []int{1_000, 100_000} {
		run := &Run{}
		for i := range pairs {
			input, ok := Known(value(b, fmt.Sprintf("{id: %d}", i))), Known(jsjson.NewObject("ok", true))
			run.Calls = append(run.Calls,
				Call{Name: "approve", Input: input, Output: ok, Status: StatusSuccess, Start: 4*i + 1, End: 4*i + 2},
				Call{Name: "refund", Input: input, Status: StatusSuccess, Start: 4*i + 3, End: 4*i + 4})
		}
		b.Run(fmt.Sprint(len(run.Calls), "calls"), func(b *testing.B) {
			for b.Loop() {
				if evaluation, err := Evaluate(s, run); err != nil || evaluation.Verdict != Pass {
					b.Fatal(evaluation, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(run.Calls)), "ns/call")
		})
	}
}
