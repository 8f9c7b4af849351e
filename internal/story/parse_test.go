package story

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/schemas"
)

func wantProblem(t *testing.T, input string, problems []fault.Problem, want string) {
	t.Helper()
	if got := fmt.Sprint(problems); !strings.Contains(got, want) {
		t.Errorf("%s\n got %s\nwant …%s…", input, got, want)
	}
}

func TestMatchersThatCannotLoad(t *testing.T) {
	for matcher, want := range map[string]string{
		`tool-called`:                                           "then[0]: must be an object",
		`{tool: a}`:                                             "kind: is required; use one such as",
		`{kind: tool-call, tool: a}`:                            `did you mean "tool-called"?`,
		`{kind: tool-called}`:                                   "tool: is required",
		`{kind: tool-called, tool: []}`:                         "tool: must not be empty",
		`{kind: tool-called, tool: ' '}`:                        "tool: must not be blank",
		`{kind: tool-not-called, tool: 'delete_*'}`:             "patterns are not supported",
		`{kind: tool-called, tool: a, arg: {}}`:                 `arg: unknown key; did you mean "args"?`,
		`{kind: tool-not-called, tool: a, min: 1}`:              `min: unknown key`,
		`{kind: tool-not-called, tool: a, args: }`:              "args: has no value",
		`{kind: tool-not-called, tool: a, args: '{"a": 1}'}`:    "write it as an object",
		`{kind: tool-called, tool: a, min: 3, max: 2}`:          "min: 3 is above max, 2",
		`{kind: tool-called, tool: a, max: 0}`:                  "use tool-not-called",
		`{kind: tool-called, tool: a, min: 0}`:                  "holds for every run",
		`{kind: tool-called, tool: a, min: 1.5}`:                "must be an integer",
		`{kind: tool-called, tool: a, min: '1'}`:                "must be an integer",
		`{kind: tool-called, tool: a, status: ok}`:              `must be one of "success", "error", not "ok"`,
		`{kind: tool-called, tool: a, argsMatch: {}}`:           "must not be empty",
		`{kind: tool-called, tool: a, argsMatch: {c: '(?!x)'}}`: "argsMatch.c: is not a regular expression",
		`{kind: tool-called, tool: a, argsMatch: {c: "\bx"}}`:   "backspace",
		`{kind: tool-called, tool: a, argsSchema: {type: 1}}`:   "argsSchema: ",
		`{kind: tool-called, tool: a, argsSchema: {}}`:          "must not be empty",

		`{kind: tool-called, tool: a, argsSchema: {properties: {n: {maximun: 1}}}}`:                                                                                    `did you mean "maximum"?`,
		`{kind: tool-called, tool: a, argsSchema: {additionalItems: false}}`:                                                                                           "would check nothing",
		`{kind: tool-called, tool: a, argsSchema: {$schema: 'http://json-schema.org/draft-04/schema#', const: 1}}`:                                                     "would check nothing",
		`{kind: tool-called, tool: a, argsSchema: {$schema: 'http://json-schema.org/draft-06/schema#', if: {}, then: false}}`:                                          "would check nothing",
		`{kind: tool-called, tool: a, argsSchema: {$schema: 'http://json-schema.org/draft-07/schema#', definitions: {a: {}}, $ref: '#/definitions/a', required: [n]}}`: `"required" beside $ref`,
		`{kind: tool-called, tool: a, argsSchema: {$defs: {a: {maximun: 1}}, $ref: '#/$defs/a'}}`:                                                                      `did you mean "maximum"?`,
		`{kind: tool-called, tool: a, argsSchema: {$reff: '#'}}`:                                                                                                       `did you mean "$ref"?`,
		`{kind: tool-called, tool: a, args: {n: 1}, exactArgs: {n: 2}}`:                                                                                                "can never hold together with exactArgs",
		`{kind: tool-requires, tool: a, after: {tool: b, status: error}}`:                                                                                              "after.status: can never hold",
		`{kind: tool-requires, tool: a, after: {tool: b, reslt: 1}}`:                                                                                                   `after.reslt: unknown key; did you mean "result"?`,

		`{kind: tool-requires, tool: a}`:                           "after: is required",
		`{kind: tool-requires, tool: a, after: b, same: {id: id}}`: "same.id: must be a path in the earlier call",
		`{kind: tool-requires, tool: a, after: b, same: id}`:       `must be "args"`,
		`{kind: tool-not-called, tool: a, same: args}`:             "needs after",
		`{kind: tool-followed-by, tool: a}`:                        "by: is required",
		`{kind: tool-order, calls: []}`:                            "calls: must not be empty",
		`{kind: tool-order, calls: [a], mode: inorder}`:            `did you mean "in-order"?`,
		`{kind: only-tools, tools: ['*']}`:                         "holds for every run",
		`{kind: within-budget}`:                                    "sets no budget",
		`{kind: within-budget, ms: -1}`:                            "at least 0",
		`{kind: response}`:                                         "checks nothing",
		`{kind: response, contains: ''}`:                           "must not be blank",
		`{kind: response, matches: ''}`:                            "must not be empty",

		`{id: x, kind: response, contains: a}, {id: x, kind: response, contains: b}`: "already the id",
	} {
		_, problems := ParseThen(value(t, "then: ["+matcher+"]"))
		wantProblem(t, matcher, problems, want)
	}
}

// The schema is where a kind's types and documentation come from, so it must have every kind.
func TestEachKindLoadsFromItsExample(t *testing.T) {
	data, _ := schemas.FS.ReadFile("story/matcher.schema.json")
	published, _ := jsjson.Parse(data)
	var described []string
	for _, branch := range jsjson.Field[[]any](published.(*jsjson.Object), "allOf") {
		examples := jsjson.Field[[]any](jsjson.Field[*jsjson.Object](branch.(*jsjson.Object), "then"), "examples")
		expectations, problems := ParseThen(jsjson.NewObject("then", examples))
		if problems != nil {
			t.Fatalf("%s: %v", compact(examples), problems)
		}
		described = append(described, expectations[0].Matcher.Kind)
	}
	if slices.Sort(described); !slices.Equal(described, Kinds) {
		t.Errorf("the schema describes %v, and the kinds are %v", described, Kinds)
	}
}

const exported = `{id: s, name: S, description: '', given: [], prompt: Go., execution: {profile: p},
  agent: {id: a, name: A, description: '', icon: search},
  expectations: [{id: e, description: E, note: kept, matcher: {kind: tool-not-called, tool: refnud}}]}`

func TestParseStory(t *testing.T) {
	s, problems := ParseStory(value(t, exported))
	if problems != nil || !s.Executable() || s.Agent.ID != "a" || jsjson.Field[string](s.Expectations[0].Raw, "note") != "kept" {
		t.Fatalf("ParseStory = %+v, %v", s, problems)
	}
	if got := fmt.Sprint(s.ToolWarnings([]string{"refund"})); !strings.Contains(got, `no tool "refnud"; did you mean "refund"?`) {
		t.Errorf("ToolWarnings = %s", got)
	}
	if got := s.ToolWarnings([]string{"mcp__shop__refnud"}); got != nil {
		t.Errorf("ToolWarnings for a declared tool = %s", got)
	}
	for _, edit := range [][3]string{
		{"id: s,", "id: " + strings.Repeat("😀", 201) + ",", "id: must have at most 200"},
		{"given: []", "given: [1]", "given[0]: must be a string"},
		{"given: []", "given: x", "given: must be an array or an object"},
		{", icon: search", "", "agent.icon: is required"},
		{"note: kept", "passed: true", "expectations[0].passed: is not allowed"},
		{"note: kept", "failureDescription: ' '", "must not be blank"},
		{"tool: refnud", "tool: a, id: x", `matcher.id: is not allowed`},
	} {
		_, problems := ParseStory(value(t, strings.Replace(exported, edit[0], edit[1], 1)))
		wantProblem(t, edit[1], problems, edit[2])
	}
}

func TestSpellingWarnings(t *testing.T) {
	for tool, warns := range map[string]bool{"bash": true, "Edit|Write": true, "drop-table": true, "Bash": false, "drop_tables": false, "*": false} {
		got := storyOf(t, "{kind: tool-not-called, tool: '"+tool+"'}").misspeltTools([]string{"Bash", "Write", "mcp__db__drop_table"})
		if (got != nil) != warns {
			t.Errorf("%s: %v", tool, got)
		}
	}
}

func TestArgumentWarnings(t *testing.T) {
	var called Sightings
	called.Add(runOf(t, "mcp__box__sh {cmd: ls, order_id: 1, loan: 7, opts: {a: 1}}", "other {laon: 7}", "sh _"))
	for filter, want := range map[string]string{
		"args: {laon: 7}": `"loan"`, "argsMatch: {command: x}": `"cmd"`, "exactArgs: {id: 1}": `"order_id"`, "argsMatch: {opt.a: x}": `"opts"`,
		"args: {force: true}": "", "argsMatch: {opts.b: x, .: x}": "", "args: {loan: 8, loans: 1}": "", "args: text": "",
	} {
		got := called.Warnings(storyOf(t, "{kind: tool-not-called, tool: pay, after: {tool: sh, "+filter+"}}"))
		if want == "" && got != nil || want != "" && (len(got) != 1 || !strings.Contains(got[0], "did you mean "+want)) {
			t.Errorf("%s: %q", filter, got)
		}
	}
}

func TestWarningsThatOnlyARunGives(t *testing.T) {
	for _, c := range []struct {
		matcher, want string
		run           *Run
	}{
		{"tool: pay, after: pay, same: {orderId: args.order_id}", `did you mean "order_id"`, runOf(t, "pay {order_id: 1}")},
		{"tool: read, args: {filename: a}", `no argument "filename"`, &Run{Declared: Signatures{"read": {"path": true}}}},
		{"tool: [refnd, launch]", `offered no tool "refnd"; did you mean "refund"?`, &Run{Offered: []string{"refund"}}},
		{"tool: pay", "no call could be seen", &Run{Gaps: []Gap{{Kind: GapUnwatched}}}},
	} {
		var seen Sightings
		seen.Add(c.run)
		if got := seen.Warnings(storyOf(t, "{kind: tool-not-called, "+c.matcher+"}")); len(got) != 1 || !strings.Contains(got[0], c.want) {
			t.Errorf("%s: %q", c.matcher, got)
		}
	}
}

func TestEvidenceThatShowsLessThanItSays(t *testing.T) {
	run, err := ParseEvidence(value(t, `{source: x, tokenUsage: {inputTokens: 0, outputTokens: 0},
		toolCalls: [{callId: c, name: a, input: {}, sequence: 0, status: success, output: {isError: true}}]}`))
	if err != nil || !run.Usage.Partial || run.Calls[0].Status != StatusUnknown {
		t.Errorf("run = %+v, %v", run, err)
	}
}

func TestStandInWarnings(t *testing.T) {
	schema := value(t, "{properties: {loan: {}}}").(*jsjson.Object)
	for filter, warns := range map[string]bool{"tool: find, args: {book: 1}": true, "tool: find, args: {loan: 1}": false, "tool: [find, free], args: {book: 1}": false} {
		s := storyOf(t, "{kind: tool-not-called, "+filter+"}")
		s.Command = &Command{Tools: []StandIn{{Name: "find", InputSchema: schema}, {Name: "free"}}}
		if got := s.StandInWarnings(); (got != nil) != warns {
			t.Errorf("%s: %q", filter, got)
		}
	}
}

const evidence = `{source: x, model: m, extra: 1, tokenUsage: {inputTokens: 3}, toolCalls: [
  {callId: c1, name: a, input: {b: 1, verdict: 2}, sequence: 0, status: success, output: null, durationMs: 1.5},
  {callId: c2, name: b, input: text, sequence: 1, status: error, error: {message: no}}]}`

func TestObservedRunOfExternalEvidence(t *testing.T) {
	run, err := ParseEvidence(value(t, evidence))
	if err != nil {
		t.Fatal(err)
	}
	run.Decision, run.FinalResponse = new("d"), new("r")
	got, _ := jsjson.Marshal(run.Observed())
	const want = `{"decision":"d","reason":"r","finalResponse":"r","toolCalls":[` +
		`{"callId":"c1","name":"a","input":"{\"b\":1,\"verdict\":2}","status":"success","output":"null","duration":"1.5ms"},` +
		`{"callId":"c2","name":"b","input":"\"text\"","status":"error","error":{"message":"no"}}],"timeline":[` +
		`{"label":"Tool completed: a","detail":"Operational status: success","duration":"1.5ms"},` +
		`{"label":"Tool completed: b","detail":"Operational status: error"}],` +
		`"evidence":{"model":"m","tokenUsage":{"availability":"available","inputTokens":3}}}`
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestEvidenceThatIsNotValid(t *testing.T) {
	for _, edit := range [][3]string{
		{evidence, "[]", "evidence: must be an object"},
		{"source: x", "source: ''", "source: must not be blank"},
		{"extra: 1", "verdict: PASS", "evidence.verdict: is not allowed"},
		{"inputTokens: 3", "passed: 3", "tokenUsage.passed: is not allowed"},
		{"inputTokens: 3", "inputTokens: -3", "at least 0"},
		{"model: m", "model: null", "must be a string"},
		{"toolCalls:", "calls:", "toolCalls: is required"},
		{"callId: c2", "callId: c1", "already the id"},
		{"sequence: 1", "sequence: 2", "must be the call's index, 1"},
		{"input: text, ", "", "toolCalls[1].input: is required"},
		{"status: error", "status: unknown", `not "unknown"`},
		{"status: error", "status: success", "error: is not allowed"},
		{"status: success", "status: error", "output: is not allowed"},
		{"{message: no}", "{name: E}", "error.message: is required"},
	} {
		_, err := ParseEvidence(value(t, strings.Replace(evidence, edit[0], edit[1], 1)))
		if !fault.Is(err, CodeInvalidExternalExecutionEvidence) {
			t.Fatalf("%s: error = %v", edit[1], err)
		}
		wantProblem(t, edit[1], fault.From(err).Problems, edit[2])
	}
}

// Whatever loads can be evaluated.
func FuzzMatcher(f *testing.F) {
	for _, seed := range []string{
		needsApproval, testsLast, noRepeat, smallRefund,
		`{kind: tool-order, mode: any-order, calls: [a, {tool: [a, b], argsMatch: {x.0: y}, userSaid: z}]}`,
		`{kind: any-of, matchers: [{kind: tool-order, calls: [{anyOrder: [a, edit]}, {together: [a, b]}]}], catches: [{tool: a}]}`,
		`{kind: only-tools, tools: [a]}`, `{kind: within-budget, calls: 1, tokens: 1, ms: 1}`,
		`{kind: response, contains: a, matches: b, decision: c}`, `{kind: tool-called, tool: a, exactArgs: [1], min: 0, max: 2}`,
	} {
		f.Add(compact(value(f, seed)))
	}
	run := runOf(f, approved, "refund {id: 1}", "&a! {x: [y]}", "edit _", "test?")
	f.Fuzz(func(t *testing.T, text string) {
		matcher, err := jsjson.Parse([]byte(text))
		if err != nil {
			return
		}
		expectations, problems := ParseThen(jsjson.NewObject("then", []any{matcher}))
		if problems != nil {
			return
		}
		evaluation, err := Evaluate(&Story{Expectations: expectations}, run)
		if err != nil && !fault.Is(err, CodeEvidenceIncomplete) || err == nil && evaluation.Results[0].Reason == "" {
			t.Errorf("Evaluate = %+v, %v", evaluation, err)
		}
	})
}

func FuzzEvidence(f *testing.F) {
	f.Add(compact(value(f, evidence)))
	f.Fuzz(func(t *testing.T, text string) {
		v, _ := jsjson.Parse([]byte(text))
		if run, err := ParseEvidence(v); err == nil && len(run.Calls) != len(jsjson.Field[[]any](v.(*jsjson.Object), "toolCalls")) {
			t.Errorf("kept %d calls", len(run.Calls))
		}
	})
}
