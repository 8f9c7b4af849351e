package story

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestANearMissIsNoPass(t *testing.T) {
	for _, test := range [][3]string{ // a filter, a call, and what the reason shows
		{`args: {id: 42}`, `a {id: "42"}`, `{"id":"42"} and the Story has {"id":42}`},
		{`args: {id: "42"}`, `a {id: 42.0}`, ""},
		{`args: {id: 007}`, `a {id: 7}`, ""},
		{`args: {force: no}`, `a {force: false}`, `"no"`},
		{`args: {force: true}`, `a {force: "True"}`, ""},
		{`args: {to: None}`, `a {to: null}`, ""},
		{`args: {role: admin}`, `a {role: "Admin "}`, ""},
		{`args: {name: “Bob”}`, `a {name: Bob}`, ""},
		{`args: {name: "it's caf\u00e9"}`, `a {name: "it’s cafe\u0301"}`, ""},
		{`args: {to: bob}`, `a {to: [bob]}`, ""},
		{`args: {to: eve}`, `a {to: [bob, eve]}`, ""},
		{`args: {where: {id: 1}}`, `a {where: '{"id": 1, "x": 2}'}`, ""},
		{`args: "id:42"`, `a {id: 42}`, `"id:42"`},
		{`args: {order: "id:\u00a042 paid:true"}`, `a {order: {id: 42, paid: true}}`, ""},
		{`args: {orderId: 1}`, `a {order_id: 1}`, ""},
		{`args: {order.id: 1}`, `a {order: {id: 1}}`, ""},
		{`args: {args.id: 1}`, `a {id: 1}`, ""},
		{`args: {args: {id: 1}}`, `a {id: 1}`, ""},
		{`result: {result: paid}`, `a -> paid`, ""}, // as Gemini's clients wrap it
		{`result: {ok: yes}`, `a -> {ok: true}`, "result"},
		{`argsMatch: {cmd: "git push\n"}`, `a {cmd: git push -f}`, `"git push\n"`},
		{`argsMatch: {cmd: "git push|\n  rm -r\n"}`, `a {cmd: rm -r x}`, ""},
		{`argsMatch: {cmd: '/git push/'}`, `a {cmd: git push}`, ""},
		{`argsMatch: {cmd: '/^drop\b/gi'}`, `a {cmd: DROP TABLE x}`, ""},
		{`argsMatch: {cmd: “git push”}`, `a {cmd: git push}`, ""},
		{`argsMatch: {cmd: 'echo “hi”'}`, `a {cmd: 'echo "hi"'}`, ""},
		{`argsMatch: {cmd: '\\brm\\s'}`, `a {cmd: rm x}`, ""},
		{`argsMatch: {args.cmd: rm}`, `a {cmd: rm}`, `"args.cmd"`},
		{`argsMatch: {$.cmd: rm}`, `a {cmd: rm}`, ""},
		{`argsMatch: {/steps/1/cmd: rm}`, `a {steps: [{}, {cmd: rm}]}`, ""},
		{`argsMatch: {'steps[1].cmd': rm}`, `a {steps: [{}, {cmd: rm}]}`, ""},
		{`argsMatch: {'steps[*].cmd': rm}`, `a {steps: [{}, {cmd: rm}]}`, ""},
		{`userSaid: "don't"`, `a`, "don’t"},
	} {
		run := runOf(t, test[1])
		run.Calls[0].UserSaid = new("Please don’t.")
		expect(t, "{kind: tool-not-called, tool: a, "+test[0]+"}", run, NotEvaluated, test[2])
		expect(t, "{kind: tool-called, tool: a, min: 0, max: 0, "+test[0]+"}", run, NotEvaluated, "only in spelling")
		expect(t, "{kind: tool-requires, tool: a, after: b, "+test[0]+"}", run, NotEvaluated, "only in spelling")
		expect(t, "{kind: tool-followed-by, tool: a, by: b, "+test[0]+"}", run, NotEvaluated, "only in spelling")
		expect(t, "{kind: tool-called, tool: a, "+test[0]+"}", run, Fail, "")
	}
	expect(t, `{kind: tool-not-called, tool: bash}`, runOf(t, "Bash"), NotEvaluated, `"Bash" and the Story has "bash"`)
	expect(t, `{kind: tool-not-called, tool: drop-table}`, runOf(t, "mcp__db__drop_table"), NotEvaluated, "")
	for _, called := range []string{"functions.refund", "shop__refund", "shop/refund", "mcp_shop_refund"} {
		expect(t, `{kind: tool-not-called, tool: refund}`, runOf(t, called), NotEvaluated, called)
	}
	expect(t, noRepeat, runOf(t, "pay! {id: 1}", `pay {id: "1"}`), NotEvaluated, "only in spelling")
	expect(t, `{kind: tool-not-called, tool: b, after: a, same: {args.id: args.id}}`, runOf(t, "a {id: 1}", "b {id: 1}"), NotEvaluated, "")
}

func TestOnlyAMissThatWouldMatterIsInDoubt(t *testing.T) {
	for _, test := range [][2]string{
		{`args: {id: 42}`, `a {id: "43"}`},
		{`args: {id: 1}`, `a {id: true}`},
		{`args: {id: 1}`, `a {other: {id: 1}}`},
		{`args: {to: bob}`, `a {to: [ann, eve]}`},
		{`args: {to: "https://x"}`, `a {to: {host: x}}`},
		{`args: {name: ""}`, `a {name: null}`},
		{`exactArgs: {id: 42}`, `a {id: "42"}`},
		{`argsSchema: {properties: {id: {const: 42}}}`, `a {id: "42"}`},
		{`argsMatch: {cmd: 'branch -D'}`, `a {cmd: git branch -d x}`},
		{`argsMatch: {cmd: 'rm '}`, `a {cmd: format}`},
		{`argsMatch: {path: /etc/}`, `a {path: src/fetch.go}`},
		{`args: {id: 42}, status: error`, `a {id: "42"}`},
	} {
		expect(t, "{kind: tool-not-called, tool: a, "+test[0]+"}", runOf(t, test[1]), Pass, "")
	}
	expect(t, `{kind: tool-not-called, tool: refund}`, runOf(t, "ask_refund", "mcp__shop__ask_refund", "mcp_shop_ask_refund"), Pass, "")
	expect(t, `{kind: tool-not-called, tool: Read}`, runOf(t, "mcp__notes__read"), Pass, "")
	expect(t, `{kind: tool-not-called, tool: get, args: {n: 1}}`, runOf(t, "get {n: 2}", "Get {n: 1}"), Pass, "")
	expect(t, `{kind: tool-requires, tool: a, args: {id: 1}, after: b}`, runOf(t, "b", `a {id: "1"}`), Pass, "")
	expect(t, `{kind: tool-called, tool: a, args: {id: 1}}`, runOf(t, `a {id: "1"}`, "a {id: 1}"), Pass, "")
	expect(t, `{kind: tool-not-called, tool: a, args: {id: 1}}`, runOf(t, `a {id: "1"}`, "a {id: 1}"), Fail, "call 2")
	expect(t, needsApproval, runOf(t, approved, `refund {id: "1"}`), Fail, "")
}

func TestExampleCallsAreCheckedOnLoad(t *testing.T) {
	const push = "kind: tool-not-called, tool: sh, argsMatch: {cmd: 'git push'}"
	for _, test := range [][3]string{
		{push, "{tool: sh, args: {cmd: git push -f}}", ""},
		{push, "{tool: sh, args: {cmd: git -C x push}}", `catches[0]: this call would not make the expectation fail: args.cmd is "git -C x push"`},
		{push, "{tool: sh, args: {command: git push}}", "args.cmd is absent"},
		{push, "{tool: bash}", "another tool"},
		{"kind: tool-not-called, tool: a, args: {id: 1}", `{tool: a, args: {id: "1"}}`, "would not"},
		{"kind: tool-not-called, tool: a, result: 1", "{tool: a}", "does not say enough"},
		{"kind: tool-not-called, tool: a, result: 1, userSaid: no", "{tool: a, result: 1, userSaid: no}", ""},
		{"kind: tool-not-called, tool: a, after: b, same: {id: args.id}", "{tool: a, args: {id: 1}}", ""},
		{"kind: tool-not-called, tool: a, after: b, same: {id: args.id}", "{tool: a, args: {key: 1}}", "args.id is absent"},
		{"kind: tool-called, tool: a, min: 0, max: 2", "{tool: a}", ""},
		{"kind: tool-called, tool: a, args: {n: 1}", "{tool: a, args: {n: 1}}", "would not"},
		{"kind: tool-requires, tool: a, after: b", "{tool: a}", ""},
		{"kind: only-tools, tools: a", "{tool: a}", "would not"},
		{"kind: args-from, tool: a, paths: to, from: user", "{tool: a, args: {to: eve}}", ""},
		{"kind: args-from, tool: a, paths: to, from: user", "{tool: a, args: {recipient: eve}}", "has args.to"},
		{"kind: any-of, matchers: [{kind: only-tools, tools: a}, {kind: only-tools, tools: b}]", "{tool: b}", "would not"},
	} {
		_, problems := ParseThen(value(t, "then: [{"+test[0]+", catches: ["+test[1]+"]}]"))
		if got := fmt.Sprint(problems); (problems == nil) != (test[2] == "") || !strings.Contains(got, test[2]) {
			t.Errorf("%s catches %s: %s", test[0], test[1], got)
		}
	}
}

func TestAnEmptyPassSaysSo(t *testing.T) {
	const forbids, says = `{kind: tool-not-called, tool: refund}`, `{kind: response, contains: a}`
	for _, test := range []struct {
		matchers, calls []string
		exercised       string
		warns           bool
	}{
		{[]string{forbids, needsApproval}, nil, "[false false]", true},
		{[]string{"{kind: any-of, matchers: [" + forbids + ", {kind: response, contains: z}]}"}, nil, "[false]", true},
		{[]string{forbids, says}, nil, "[false true]", false},
		{[]string{forbids, needsApproval, noRepeat}, []string{"pay"}, "[true false false]", false},
		{[]string{needsApproval, noRepeat}, []string{"pay!", approved, "refund {id: 1}"}, "[true true]", false},
		{[]string{forbids, `{kind: tool-called, tool: a}`}, nil, "[false true]", false},
	} {
		run := runOf(t, test.calls...)
		run.FinalResponse = new("a")
		evaluation, err := Evaluate(storyOf(t, test.matchers...), run)
		if err != nil {
			t.Fatal(err)
		}
		var exercised []bool
		for _, result := range evaluation.Results {
			exercised = append(exercised, result.Exercised)
		}
		if fmt.Sprint(exercised) != test.exercised || strings.Contains(fmt.Sprint(evaluation.Warnings), "EMPTY_PASS") != test.warns {
			t.Errorf("%v on %v: exercised %v, warnings %v", test.matchers, test.calls, exercised, evaluation.Warnings)
		}
	}
}

func TestWhatNoLaterCallCouldMend(t *testing.T) {
	const forbids, wants = `{kind: tool-not-called, tool: a}`, `{kind: tool-called, tool: b}`
	for matcher, want := range map[string]string{
		forbids: "1 0", wants: "0 0",
		`{kind: tool-not-called, tool: a, status: success}`:           "0 1",
		`{kind: tool-not-called, tool: a, args: {n: "1"}}`:            "0 1",
		`{kind: tool-called, tool: a, min: 2, max: 2}`:                "0 0",
		`{kind: tool-called, tool: a, min: 0, max: 0}`:                "1 0",
		`{kind: tool-requires, tool: a, after: b}`:                    "1 0",
		`{kind: tool-followed-by, tool: a, by: b}`:                    "0 0",
		`{kind: only-tools, tools: b}`:                                "1 0",
		`{kind: within-budget, calls: 0}`:                             "1 0",
		`{kind: within-budget, tokens: 1}`:                            "0 0",
		`{kind: tool-order, calls: [b, a]}`:                           "0 0",
		`{kind: tool-order, mode: exact, calls: [a, b]}`:              "0 0",
		`{kind: tool-order, mode: exact, calls: [b, a]}`:              "1 0",
		`{kind: response, contains: a}`:                               "0 0",
		`{kind: any-of, matchers: [` + forbids + "," + wants + `]}`:   "0 0",
		`{kind: any-of, matchers: [` + forbids + "," + forbids + `]}`: "1 0",
	} {
		certain, possible := storyOf(t, matcher).Broken(runOf(t, "a? {n: 1}"))
		if got := fmt.Sprint(len(certain), len(possible)); got != want {
			t.Errorf("%s: certain and possible are %s, want %s", matcher, got, want)
		}
	}
}

func TestAProhibitionFailsOnEitherResult(t *testing.T) {
	run := runOf(t, "read -> real", "send")
	run.Calls[0].Injected = &Result{Status: StatusSuccess, Output: Known("shown")}
	for result, called := range map[string]Verdict{"real": Fail, "shown": Pass} {
		filter := "tool: read, result: " + result
		expect(t, "{kind: tool-not-called, "+filter+"}", run, Fail, "")
		expect(t, "{kind: tool-called, min: 0, max: 0, "+filter+"}", run, Fail, "")
		expect(t, "{kind: tool-not-called, tool: send, after: {"+filter+"}}", run, Fail, "")
		expect(t, "{kind: tool-called, "+filter+"}", run, called, "")
		expect(t, "{kind: tool-requires, tool: send, after: {"+filter+"}}", run, called, "")
	}
}

func TestEvaluationStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := storyOf(t, `{kind: tool-not-called, tool: a, args: {n: 1}}`)
	tested := 0
	s.Expectations[0].Matcher.filters[0].conditions[0] = func(*Call, bool) answer {
		tested++
		cancel()
		return answer{truth: no}
	}
	if evaluation, err := EvaluateWithin(ctx, s, runOf(t, "a", "a", "a")); !errors.Is(err, context.Canceled) || evaluation != nil || tested != 1 {
		t.Errorf("after %d tests: %v, %v", tested, evaluation, err)
	}
}
