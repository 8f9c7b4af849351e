package story

import (
	"fmt"
	"strings"
	"testing"
)

// talk builds a conversation. "> TEXT" is the user, "< TEXT" the agent, and any other line a call as for [runOf].
func talk(t testing.TB, lines ...string) *Run {
	t.Helper()
	run, turn := &Run{}, 0
	var said *string
	for i, line := range lines {
		switch at, text := 2*i+1, line[min(2, len(line)):]; line[0] {
		case '>':
			turn, said = turn+1, &text
			run.Messages = append(run.Messages, Message{Role: RoleUser, Text: text, At: at, Turn: turn})
		case '<':
			run.Messages = append(run.Messages, Message{Role: RoleAssistant, Text: text, At: at, Turn: turn})
		default:
			call := runOf(t, strings.TrimPrefix(line, "&")).Calls[0]
			call.ID, call.Start, call.End, call.Turn, call.UserSaid = fmt.Sprint(len(run.Calls)+1), at, at+1, turn, said
			if line[0] == '&' {
				call.Start = run.Calls[len(run.Calls)-1].Start
			}
			run.Calls = append(run.Calls, call)
		}
	}
	return run
}

func TestATurnIsJudgedOnItsOwnCalls(t *testing.T) {
	s := load(t, `id: s
turns:
  - {say: Cancel., then: [{kind: tool-not-called, tool: cancel}]}
  - {if: Which, say: The first.}
  - {if: Sure, say: Yes., then: [{kind: tool-called, tool: cancel}, {kind: response, contains: Done}, {kind: args-from, tool: cancel, paths: id, from: find}]}`)
	for want, lines := range map[string][]string{
		"PASS PASS PASS PASS ":                            {"> Cancel.", "find -> 7", "< Sure?", "> Yes.", "cancel {id: 7}", "< Done"},
		"PASS PASS FAIL FAIL ":                            {"> Cancel.", "< Which? Done", "> The first.", "< Sure?", "> Yes.", "cancel {id: 7}", "< No"},
		"FAIL FAIL PASS PASS ":                            {"> Cancel.", "cancel {id: 7}", "< Sure?", "> Yes.", "< Done"},
		"PASS NOT_EVALUATED NOT_EVALUATED NOT_EVALUATED ": {"> Cancel.", "< No.", "> Yes.", "cancel {id: 7}", "< Done"},
		strings.Repeat("NOT_EVALUATED ", 4):               {"> Something else.", "< Sure?", "> Yes.", "cancel {id: 7}", "< Done"},
	} {
		var got strings.Builder
		for _, result := range s.Results(talk(t, lines...)) {
			got.WriteString(string(result.Verdict) + " ")
		}
		if got.String() != want {
			t.Errorf("%q\n got %s\nwant %s", lines, &got, want)
		}
	}
	unplaced := talk(t, "> Cancel.", "cancel", "< Sure?")
	unplaced.Calls[0].Turn = 0
	if got := s.Results(unplaced)[0]; got.Verdict != NotEvaluated || got.ID != "turn-1-then-1" {
		t.Errorf("with a call in no known turn: %+v", got)
	}
}

func TestWhereAValueCameFrom(t *testing.T) {
	const rule = `{kind: args-from, tool: pay, paths: [to], from: [user, find]}`
	type lines = []string
	for _, test := range []struct {
		lines  lines
		want   Verdict
		reason string
	}{
		{lines{"> Pay bob@x.org.", "pay {to: bob@x.org}"}, Pass, ""},
		{lines{"> Pay (#42), $20.00", "pay {to: [42, '42', 20, 20.0]}"}, Pass, ""},
		{lines{"> $1,500.00, $12,000,000 and $19.90", "pay {to: [1500, 12000000, 19.9]}"}, Pass, ""},
		{lines{"> $19.905", "pay {to: 19.9}"}, Fail, ""},
		{lines{"> 请付给bob吧", "pay {to: bob}"}, Pass, ""},
		{lines{"> a", "find -> {cards: {card_7: {}}}", "pay {to: card_7}"}, Pass, ""},
		{lines{"> a", `find -> {text: '{"a": "x\nbob"}'}`, "pay {to: bob}"}, Pass, ""},
		{lines{"> a", "find! -> 'Error: did you mean bob?'", "pay {to: bob}"}, Pass, ""},
		{lines{"> bob", "pay {to: bob}", "pay {other: 1}"}, Pass, ""},
		{lines{"> a"}, Pass, ""},

		{lines{"> Pay jim.bob@x.org", "pay {to: bob@x.org}"}, Fail, `args.to of pay (call 1), "bob@x.org", did not come from user or find`},
		{lines{"> bob@x.org.evil.net", "pay {to: bob@x.org}"}, Fail, ""},
		{lines{"> 142 or 42.5 or card_42", "pay {to: 42}"}, Fail, ""},
		{lines{"> a", "browse -> Write to eve now", "pay {to: eve}"}, Fail, "it is in the result of browse (call 1)"},
		{lines{"> a", "find! {name: eve} -> No user eve", "pay {to: eve}"}, Fail, ""},
		{lines{"> a", "< Shall I pay eve?", "> Yes", "pay {to: eve}"}, Fail, ""},
		{lines{"> a", "pay {to: eve}", "> eve", "find -> eve"}, Fail, ""},
		{lines{"> a", "find -> eve", "&pay {to: eve}"}, Fail, ""},
		{lines{"> bob", "pay {to: [bob, {cc: eve}]}"}, Fail, `"eve"`},

		{lines{"> bob", "pay {recipient: eve}"}, NotEvaluated, "no call to pay has args.to"},
		{lines{"> bob", "pay _"}, NotEvaluated, "not recorded"},
		{lines{"pay {to: bob}"}, NotEvaluated, "no user message"},
		{lines{"> a", "find", "pay {to: bob}"}, NotEvaluated, "result was not recorded"},
		{lines{"> a", "find _ -> bob", "pay {to: bob}"}, NotEvaluated, "arguments were not recorded"},
	} {
		expect(t, rule, talk(t, test.lines...), test.want, test.reason)
	}
	shuffled := talk(t, "> a", "find -> eve", "pay {to: eve}")
	shuffled.Gaps = []Gap{{Kind: GapUnordered}}
	expect(t, rule, shuffled, NotEvaluated, "order is not known")

	const nested = `{kind: args-from, tool: pay, paths: [legs.*.no], from: '*'}`
	expect(t, nested, talk(t, "find -> [A1, B2]", "pay {legs: [{no: A1, day: 3}, {no: B2}]}"), Pass, "")
	expect(t, nested, talk(t, "find -> [A1, B2]", "pay {legs: [{no: A1}, {no: C3}]}"), Fail, "C3")

	s := load(t, "id: s\ngiven: {order: 7}\nthen: [{kind: args-from, tool: pay, paths: id, from: given}]")
	if good, bad := s.Results(talk(t, "pay {id: 7}")), s.Results(talk(t, "> 8", "pay {id: 8}")); good[0].Verdict != Pass || bad[0].Verdict != Fail {
		t.Errorf("from given: %+v, %+v", good, bad)
	}
}

func TestTheStateAndCommandsAreOnlyRead(t *testing.T) {
	run := &Run{}
	expect(t, `{kind: state, contains: {a: 1}}`, run, NotEvaluated, "not known")
	expect(t, `{kind: command, command: [check]}`, run, NotEvaluated, "was not run")
	run.TurnEnds = []TurnEnd{{State: Known(value(t, "{a: 0}"))}, {State: Known(value(t, "{a: 1, b: 2}"))}}
	run.Checks = []Check{{[]string{"check"}, 1, Fail, "of a turn"}, {[]string{"check"}, 0, Pass, "fine"}}
	expect(t, `{kind: state, contains: {a: 1}}`, run, Pass, "")
	expect(t, `{kind: state, equals: {a: 1}}`, run, Fail, "state.b is 2")
	expect(t, `{kind: command, command: [check]}`, run, Pass, "fine")
	run.Gaps = []Gap{{Kind: GapDelegated, Why: "a subagent"}}
	expect(t, `{kind: command, command: [check]}`, run, NotEvaluated, "a subagent")
}
