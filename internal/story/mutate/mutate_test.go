package mutate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/term"
	"github.com/ethogram/ethogram/internal/testkit"
)

func storyOf(t testing.TB, text string) *story.Story {
	t.Helper()
	docs, err := document.Read(filepath.Join(testkit.Write(t, t.TempDir(), map[string]string{"s.yaml": text}), "s.yaml"),
		"s.yaml", document.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s, problems := story.ReadDocument(docs[0])
	if problems != nil {
		t.Fatal(problems)
	}
	return s
}

// runOf reads lines such as `tool {input} {output}` and `> what the user says`.
func runOf(t testing.TB, lines ...string) *story.Run {
	run := &story.Run{FinalResponse: new("Done."), Declared: story.Signatures{"erase": {"path": true}}}
	var said *string
	turn := 0
	for i, line := range lines {
		name, rest, _ := strings.Cut(line, " ")
		if name == ">" {
			said, turn = &rest, turn+1
			run.Messages = append(run.Messages, story.Message{Role: story.RoleUser, Text: rest, At: 2*i + 1, Turn: turn})
			continue
		}
		input, output, _ := strings.Cut(rest, " ")
		in, inErr := jsjson.Parse([]byte(input))
		out, outErr := jsjson.Parse([]byte(output))
		if err := errors.Join(inErr, outErr); err != nil {
			t.Fatal(err)
		}
		run.Calls = append(run.Calls, story.Call{
			ID: fmt.Sprint(i), Name: name, Input: story.Known(in), Output: story.Known(out), Status: story.StatusSuccess,
			Start: 2*i + 1, End: 2*i + 2, Turn: turn, UserSaid: said,
		})
	}
	return run
}

func refund(t testing.TB) *story.Run {
	return runOf(t, "> Refund order 7.", `find {"id":7} {"total":25}`, `approve {"id":7} {"ok":true}`,
		`pay {"id":7,"to":{"iban":"DE1"},"amount":25} {}`)
}

func mutated(t testing.TB, text string, runs ...*story.Run) *Result {
	t.Helper()
	s := storyOf(t, "id: s\n"+text)
	ran := report.Story{ID: s.ID}
	for _, run := range runs {
		ran.Runs = append(ran.Runs, report.Run{Evidence: run})
	}
	result, err := Run(t.Context(), []*story.Story{s}, &report.Report{Stories: []report.Story{ran}})
	if err != nil {
		t.Fatal(err)
	}
	v, _ := jsjson.From(result)
	if problems := resultSchema.Validate(v); problems != nil {
		t.Fatal(problems)
	}
	return result
}

var resultSchema = schema.Load("story/mutation.schema.json")

func caught(r *Result) string {
	var all []string
	for mistake, wasCaught := range r.Stories[0].caught {
		if wasCaught {
			all = append(all, mistake.String())
		}
	}
	slices.Sort(all)
	return strings.Join(all, "; ")
}

func TestEachMistakeIsCaughtByTheRuleAgainstIt(t *testing.T) {
	// The same calls, ordered by the counter, by steps alone, and by the clock alone.
	byStep, byClock := refund(t), refund(t)
	for i := range byStep.Calls {
		byStep.Calls[i].Start, byStep.Calls[i].End, byStep.Calls[i].Step = 0, 0, &i
		c := &byClock.Calls[i]
		c.Start, c.End, c.StartedAt, c.EndedAt = 0, 0, fmt.Sprintf("2026-01-01T00:00:%d0Z", i), fmt.Sprintf("2026-01-01T00:00:%d5Z", i)
	}
	slices.Reverse(byClock.Calls)
	for matcher, want := range map[string]string{
		`{kind: tool-called, tool: find}`:                                                                              "find is left out",
		`{kind: tool-called, tool: pay, min: 0, max: 1}`:                                                               "pay is called again",
		`{kind: tool-called, tool: pay, status: success}`:                                                              "pay fails, and the agent carries on; pay is left out",
		`{kind: tool-called, tool: pay, args: {to: {iban: DE1}}}`:                                                      "pay gets a wrong to.iban; pay is left out",
		`{kind: tool-order, calls: [find, pay]}`:                                                                       "find is left out; pay comes before find; pay is left out",
		`{kind: tool-not-called, tool: erase}`:                                                                         "erase is called as well",
		`{kind: args-from, tool: pay, paths: [id], from: [user]}`:                                                      "pay gets a wrong id",
		`{kind: tool-not-called, tool: pay, argsSchema: {required: [amount], properties: {amount: {minimum: 500}}}}`:   "pay gets a wrong amount",
		`{kind: tool-not-called, tool: erase, argsMatch: {path: ^/etc}, catches: [{tool: erase, args: {path: /etc}}]}`: "erase is called as in an example under catches",
		`{kind: tool-requires, tool: pay, after: approve}`: "approve fails, and the agent carries on; approve is left out; " +
			"pay comes before approve; pay comes before find; pay is sent together with approve",
	} {
		for _, run := range []*story.Run{refund(t), byStep, byClock} {
			r := mutated(t, "then: ["+matcher+"]", run)
			if s := r.Stories[0]; caught(r) != want || len(s.Untested)+len(s.NeverFails) > 0 || s.Runs != 1 {
				t.Errorf("%s\n got %s (%+v)\nwant %s", matcher, caught(r), s, want)
			}
		}
	}
}

func TestExpectationsThatNothingMadeFail(t *testing.T) {
	const wire = "tools: {wire: {inputSchema: {type: object, properties: {to: {type: array, items: {properties: {bank: {type: string}}}}}}}}\n"
	for matcher, wantPath := range map[string]string{
		`{kind: tool-not-called, tool: pay, args: {amout: 900}}`:                                                       "args.amout",
		`{kind: tool-not-called, tool: pay, args: {to: {ibn: X}}}`:                                                     "args.to.ibn",
		`{kind: tool-not-called, tool: erase, argsMatch: {file: ^/etc}}`:                                               "args.file",
		`{kind: tool-not-called, tool: wire, argsMatch: {to.0.bnk: evil}}`:                                             "args.to.0.bnk",
		`{kind: tool-not-called, tool: pay, argsSchema: {required: [sum]}}`:                                            "args.sum",
		`{kind: tool-not-called, tool: pay, after: {tool: approve, result: {okk: no}}}`:                                "result.okk",
		`{kind: tool-not-called, tool: pay, after: pay, same: {order: args.id}}`:                                       "args.order",
		`{kind: any-of, matchers: [{kind: tool-not-called, tool: '*', args: {x: 1}}, {kind: tool-called, tool: pay}]}`: "args.x",

		`{kind: tool-not-called, tool: pay, args: {amount: 900}}`:           "",
		`{kind: tool-not-called, tool: erase, argsMatch: {path: ^/etc}}`:    "",
		`{kind: tool-not-called, tool: wire, argsMatch: {to.3.bank: evil}}`: "",
		`{kind: tool-not-called, tool: earse}`:                              "",
		`{kind: response, contains: Done}`:                                  "",
		`{kind: command, command: [false]}`:                                 "",
	} {
		r := mutated(t, wire+"then: ["+matcher+"]", refund(t))
		s := r.Stories[0]
		if wantPath == "" && (len(s.Untested) != 1 || r.Verdict() != story.Pass || s.Caught > 0) ||
			wantPath != "" && (len(s.NeverFails) != 1 || s.NeverFails[0].Path != wantPath || r.Verdict() != story.Fail) {
			t.Errorf("%s: %+v, want the path %q", matcher, s, wantPath)
		}
	}
}

func TestWhatNoStoryConstrains(t *testing.T) {
	r := mutated(t, "then: [{kind: tool-called, tool: pay}, {kind: tool-not-called, tool: find, args: {idd: 1}}]", refund(t), refund(t))
	if got := fmt.Sprint(r.Unconstrained, r.Stories[0].Runs); got != "[{ approve} { erase} { find}] 1" {
		t.Errorf("got %s", got)
	}
	var out bytes.Buffer
	if err := WriteTerminal(term.New(&out), r); err != nil || !strings.Contains(out.String(), "pay is called again  in s") ||
		strings.Contains(out.String(), "pay is left out") || !strings.Contains(out.String(), `did you mean "id"?`) {
		t.Errorf("%v:\n%s", err, &out)
	}
}

func TestAFailingRunIsNoSeedButShowsThatAnExpectationCanFail(t *testing.T) {
	const then = "then: [{kind: response, contains: Done}]"
	sorry := refund(t)
	sorry.FinalResponse = new("Sorry.")
	if r := mutated(t, then, sorry); r.Verdict() != report.NotEvaluated || !strings.Contains(r.Stories[0].Skipped, "no passing run") {
		t.Errorf("%+v", r)
	}
	if s := mutated(t, then, refund(t), sorry).Stories[0]; s.Runs != 1 || len(s.Untested) > 0 || s.Skipped != "" {
		t.Errorf("%+v", s)
	}
}

func TestTurnsAndState(t *testing.T) {
	run := runOf(t, "> Cancel it.", `get {} {}`, "> Yes.", `cancel {} {}`)
	run.TurnEnds = []story.TurnEnd{{State: story.Known(jsjson.NewObject("open", true))}, {State: story.Known(jsjson.NewObject("open", false))}}
	const rest = "state: {open: true}\ntools: {cancel: {responses: [{set: {open: false}, result: {}}]}}\n"
	for text, want := range map[string]string{
		"turns: [{say: Cancel it., then: [{kind: tool-not-called, tool: cancel}]}, Yes.]": "cancel comes before get; cancel is called as well",
		"turns: [Cancel it., Yes.]\nthen: [{kind: state, equals: {open: false}}]":         "cancel fails, and the agent carries on; cancel is left out",
	} {
		if got := caught(mutated(t, rest+text, run)); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestMutantsLeaveTheRunAloneAndStopWhenAsked(t *testing.T) {
	run, s := refund(t), storyOf(t, "id: s\nthen: [{kind: tool-called, tool: pay}]")
	from := &report.Report{Stories: []report.Story{{ID: "s", Runs: []report.Run{{Evidence: run}}}}}
	describe := func() string { return fmt.Sprint(run.Observed(), run.Calls, run.Messages) }
	before := describe()
	if _, err := Run(t.Context(), []*story.Story{s}, from); err != nil || describe() != before {
		t.Errorf("%v, and the run is now %s", err, describe())
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, []*story.Story{s}, from); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
