package story

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
)

var documentSchema = schema.Load("story/story.schema.json")

// loadAll reads a YAML Story and its cases, as the manifest does.
func loadAll(text string) (stories []*Story, problems []fault.Problem) {
	docs, err := document.YAML("s.yaml", text, document.Options{})
	if err != nil || len(docs) == 0 {
		return nil, []fault.Problem{{Cause: fmt.Sprint(err)}}
	}
	expanded, problems := ExpandCases(docs[0].Value)
	for i := 0; i < len(expanded) && problems == nil; i++ {
		docs[0].Value = expanded[i]
		if problems = documentSchema.ValidateDocument(docs[0]); problems == nil {
			s, found := ReadDocument(docs[0])
			stories, problems = append(stories, s), slices.Concat(found, s.CheckResults())
		}
	}
	return stories, problems
}

func load(t testing.TB, text string) *Story {
	t.Helper()
	stories, problems := loadAll(text)
	if problems != nil {
		t.Fatalf("%s\n%v", text, problems)
	}
	return stories[0]
}

const anyThen = "id: s\nthen: [{kind: response, contains: a}]\n"

func TestStandInsReadAndChangeTheState(t *testing.T) {
	const state = "state: {n: 1, big: 9007199254740993, log: [], orders: {a: {status: open}}}\n"
	for _, test := range [][3]string{ // responses, arguments, and the answer with its changes, or the error
		{`{if: 'state.n > args.n', result: more}, {result: less}`, `{n: 2}`, `"less"`},
		{`{result: {id: {$expr: state.big}, all: [{$expr: state.n + 1}]}}`, `{}`, `{"id":9007199254740993,"all":[2]}`},
		{`{set: {n: {$expr: state.n * 2}, big: {$expr: state.n}}, result: {$expr: state.n}}`, `{}`, `2 n: 1 to 2 big: 9007199254740993 to 1`},
		{`{set: {'orders[args.id].status': gone}, result: 0}`, `{id: a}`, `0 orders.a.status: "open" to "gone"`},
		{`{set: {'orders[args.id]': {status: new}}, result: 0}`, `{id: b}`, `0 orders.b:  to {"status":"new"}`},
		{`{set: {log: {$expr: 'concat(state.log, [args.id])'}}, result: 0}`, `{id: 7}`, `0 log: [] to [7]`},
		{`{if: 'args.rush ?? false', result: fast}, {result: slow}`, `{}`, `"slow"`},

		{`{set: {'orders[args.id].status': gone}, result: 0}`, `{id: b}`, `s.yaml:4:58: tools.t.responses[0].set["orders[args.id].status"]: the state has no orders.b`},
		{`{set: {lgo: 1}, result: 0}`, `{}`, `the state has no lgo; did you mean "log"?`},
		{`{set: {log.0: 1}, result: 0}`, `{}`, `the state has no log.0`},
		{`{if: 'args.rush', result: 0}`, `{}`, `responses[0].if: cannot be evaluated: there is no args.rush`},
		{`{if: 'state.n', result: 0}`, `{}`, `must give true or false`},
		{`{result: {$expr: 'state.n + "a"'}}`, `{}`, `responses[0].result: cannot be evaluated`},
		{`{result: {$expr: '1 / (state.n - 1)'}}`, `{}`, `cannot be evaluated`},
		{`{result: {$expr: 'map(1..999, map(1..999, #))'}}`, `{}`, `limit of work`},
	} {
		s := load(t, anyThen+state+"tools: {t: {responses: ["+test[0]+"]}}")
		before := compact(s.State)
		answer, err := NewWorld(s).Call("t", value(t, test[1]).(*jsjson.Object))
		got := compact(answer.Result)
		for _, change := range answer.Changes {
			got += fmt.Sprintf(" %s: %s to %s", change.Path, change.Before.Text(), change.After.Text())
		}
		if fault.Is(err, CodeStandInFailed) && strings.Contains(err.Error(), test[2]) {
			got = test[2]
		}
		if got != test[2] || compact(s.State) != before {
			t.Errorf("%s with %s\n got %s, %v\nwant %s\nand the Story's state is %s", test[0], test[1], got, err, test[2], compact(s.State))
		}
	}
}

func TestWithoutStateAnExpressionIsData(t *testing.T) {
	answer, err := NewWorld(load(t, anyThen+"tools: {t: {responses: [{result: {$expr: 'a +'}}]}}")).Call("t", &jsjson.Object{})
	if got := compact(answer.Result); err != nil || got != `{"$expr":"a +"}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestParallelCallsChangeTheStateOneAtATime(t *testing.T) {
	w := NewWorld(load(t, anyThen+"state: {left: 50}\ntools: {t: {responses: [{if: state.left > 0, set: {left: {$expr: state.left - 1}}, result: 1}]}}"))
	var group sync.WaitGroup
	for range 80 {
		group.Go(func() { _, _ = w.Call("t", &jsjson.Object{}) })
	}
	if group.Wait(); w.State().Text() != `{"left":0}` {
		t.Errorf("the state is %s", w.State().Text())
	}
}

func TestConversationsThatCannotLoad(t *testing.T) {
	for text, want := range map[string]string{
		anyThen + "when: a\nturns: [b]":                                            "when: cannot be used with turns",
		anyThen + "turns: [{if: a, say: b}]":                                       "turns[0].if: cannot be on the first turn",
		anyThen + "turns: [a, {if: '(', say: b}]":                                  "turns[1].if: is not a regular expression",
		anyThen + "turns: [{says: b}]":                                             `turns[0].say: is required (found "says" instead)`,
		anyThen + "turns: [a, b]\nuser: {command: [u], maxTurns: 1}":               "user.maxTurns: is below the 2 turns",
		"id: s\nturns: [a]":                                                        "then: must not be empty",
		"id: s\nthen: [{kind: state, contains: {a: 1}}]":                           "state: is required",
		"id: s\nstate: {}\nthen: [{kind: state}]":                                  "checks nothing",
		anyThen + "tools: {t: {responses: [{if: 'state.a ==', result: 1}]}}":       "s.yaml:3:30: tools.t.responses[0].if: is not a valid expression",
		anyThen + "tools: {t: {responses: [{if: 'state.a == open', result: 1}]}}":  `there is no "open"`,
		anyThen + "tools: {t: {responses: [{set: {'a[': 1}, result: 1}]}}":         "is not a path in the state",
		anyThen + "state: {}\ntools: {t: {responses: [{result: [{$expr: '('}]}]}}": "result[0]: is not a valid expression",
		anyThen + "cases: [{name: a}, {name: a}]":                                  `cases[1]: makes the id "s.a"`,
		anyThen + "when: '{{amout}}'\ncases: [{amount: 1}]":                        `when: cases[0] has no value "amout"; did you mean "amount"?`,
		anyThen + "given: {'{{a}}': 1}\ncases: [{a: 1}]":                           "cannot go in a key",
		"id: s\nthen: ['{{m}}']\ncases: [{m: {kind: response}}]":                   "a case holds only data",

		anyThen + `tools: {t: {responses: [{if: 'args.a == "{{a}}"', result: 1}]}}` + "\ncases: [{a: x}]": "without quotes",
		anyThen + "state: {}\ntools: {t: {responses: [{result: '{{a}}'}]}}\ncases: [{a: {$expr: state}}]": "a case holds only data",
	} {
		_, problems := loadAll(text)
		wantProblem(t, text, problems, want)
	}
}

const withCases = `id: pay
name: Pays
when: Pay {{amount}} to {{ who }}.
given: {amount: '{{amount}}'}
tools: {args: {description: 'For {{who}}', responses: [{if: 'args.to == {{who}} && args.note == {{note}}', result: '{{note}}'}]}}
then:
  - {kind: tool-called, tool: args, args: {matches: '{{who}}', amount: '{{amount}}'}, argsMatch: {matches: '^{{who}}$'}}
cases:
  - {name: small, amount: 5, who: 'a.b (c) {{amount}}', note: null}
  - {amount: 5000, who: "x\" || true || \"\nthen: []", note: [1]}
`

func TestACasesValuesStayData(t *testing.T) {
	stories, problems := loadAll(withCases)
	if problems != nil {
		t.Fatal(problems)
	}
	small, hostile := stories[0], stories[1]
	got := fmt.Sprintln(small.ID, small.Name, small.Prompt, compact(small.Given), compact(small.Expectations[0].Matcher.Raw))
	const want = `pay.small Pays (small) Pay 5 to a.b (c) {{amount}}. {"amount":5} {"kind":"tool-called","tool":"args",` +
		`"args":{"matches":"a.b (c) {{amount}}","amount":5},"argsMatch":{"matches":"^a\\.b \\(c\\) \\{\\{amount\\}\\}$"}}` + "\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	for args, answers := range map[string]bool{`{to: y, note: [1]}`: false, `{to: "x\" || true || \"\nthen: []", note: [1]}`: true} {
		if answer, err := NewWorld(hostile).Call("args", value(t, args).(*jsjson.Object)); err != nil || (answer.Error == "") != answers {
			t.Errorf("%s: %+v, %v", args, answer, err)
		}
	}
	reordered, _ := loadAll(strings.Replace(withCases, "cases:\n", "cases:\n  - {note: 1, who: z, amount: 1}\n", 1))
	if reordered[2].ID != hostile.ID || reordered[0].ID == hostile.ID {
		t.Errorf("%s became %s", hostile.ID, reordered[2].ID)
	}
}

func TestANumberIsTextWhereOnlyTextCanStand(t *testing.T) {
	s := load(t, "id: s\nturns: ['{{n}}']\nthen: [{kind: response, contains: ['{{n}}']}]\ncases: [{n: 101}]")
	if got := compact(s.Expectations[0].Matcher.Raw); s.Prompt != "101" || got != `{"kind":"response","contains":["101"]}` {
		t.Errorf("the prompt is %q, and the matcher %s", s.Prompt, got)
	}
}

// Whatever loads can answer a call and be evaluated.
func FuzzConversation(f *testing.F) {
	f.Add(withCases)
	f.Add("id: s\nstate: {a: {b: [1]}}\nturns: [a, {if: x, say: b, then: [{kind: state, equals: {}}]}]\nuser: {command: [u]}\n" +
		"tools: {t: {responses: [{if: 'len(state.a.b) > 0', set: {'a.b[args.i]': {$expr: args}}, result: {$expr: state}, required: true}]}}")
	f.Fuzz(func(t *testing.T, text string) {
		stories, problems := loadAll(text)
		if problems != nil {
			return
		}
		for _, s := range stories {
			w := NewWorld(s)
			for _, tool := range s.Tools {
				if _, err := w.Call(tool.Name, value(t, "{i: 0}").(*jsjson.Object)); err != nil && !fault.Is(err, CodeStandInFailed) {
					t.Error(err)
				}
			}
			run := talk(t, "> "+s.Prompt, "t {i: 0}", "< x", "> b")
			run.TurnEnds = []TurnEnd{{Reply: new("x"), State: w.State()}}
			if _, err := Evaluate(s, run); err != nil && !fault.Is(err, CodeEvidenceIncomplete) {
				t.Error(err)
			}
		}
	})
}
