package report

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/stats"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/term"
	"github.com/ethogram/ethogram/internal/testkit"
)

// hostile is text that means something to XML and to terminals.
const hostile = "</failure>]]>&\"\x1b[31m\x00\uFFFE"

// judged returns the result of a Story that wants approval before a refund. Each
// run is a list of tools; & joins a call to the one before, and "error" is no run.
func judged(t testing.TB, id string, minPassRate float64, runs ...string) Story {
	t.Helper()
	expectations, problems := story.ParseThen(jsjson.NewObject("then", []any{
		jsjson.NewObject("kind", "tool-called", "tool", "find"),
		jsjson.NewObject("id", "approved", "kind", "tool-requires", "tool", "refund", "after", "approve"),
	}))
	if problems != nil {
		t.Fatal(problems)
	}
	s := &story.Story{ID: id, Name: id, Source: "stories/refund.story.yaml", Line: 1, Expectations: expectations}
	var results []Run
	for _, tools := range runs {
		switch tools {
		case "error":
			err := fault.New(story.CodeAgentFailed, "it failed").WithProblems(fault.Problem{Cause: "line 1\n" + hostile}).WithRemedy("Mend it.")
			results = append(results, NewRun(nil, nil, err, time.Second))
			continue
		case "interrupted":
			results = append(results, NewRun(nil, nil, context.Canceled, 0))
			continue
		}
		run := &story.Run{FinalResponse: new("Done.\n" + hostile)}
		for i, tool := range strings.Fields(tools) {
			call := story.Call{
				ID: fmt.Sprint("c", i+1), Name: strings.TrimPrefix(tool, "&"), Status: story.StatusSuccess, Start: 3*i + 1, End: 3*i + 3,
				Input: story.Known(jsjson.NewObject("id", "o-1")), Output: story.Known("ok"), DurationMs: new(12.0),
			}
			if tool[0] == '&' {
				call.Start = run.Calls[i-1].Start + 1
			}
			run.Calls = append(run.Calls, call)
		}
		evaluation, err := story.Evaluate(s, run)
		results = append(results, NewRun(run, evaluation, err, 40*time.Millisecond))
	}
	return NewStory(s, results, minPassRate)
}

const good, bad = "find approve refund", "find refund"

func reportOf(stories ...Story) *Report {
	r := New(1)
	r.Stories = stories
	r.Finish(nil)
	r.Project, r.StartedAt, r.DurationMs = "shop", time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), 1234
	return r
}

func sample(t testing.TB) *Report {
	r := reportOf(
		judged(t, "steady", 1, good),
		judged(t, "mended", 1, good),
		judged(t, "parallel", 1, "find approve &refund"),
		judged(t, "flaky", 1, good, bad, good, bad),
		judged(t, "long", 1, strings.Repeat("find ", 15)+"refund "+strings.Repeat("find ", 15)),
		judged(t, "broken "+hostile, 1, "error"),
		judged(t, "unfinished", 1, "interrupted"))
	r.Warnings = []string{"a tool is misspelt"}
	baseline, err := parseBaseline(strings.NewReader(written(t, WriteJSON, reportOf(judged(t, "steady", 1, good),
		judged(t, "mended", 1, bad), judged(t, "flaky", 1, good), judged(t, "gone", 1, good),
		judged(t, "parallel", 1, bad), judged(t, "unfinished", 1, good)))))
	if err != nil {
		t.Fatal(err)
	}
	r.Compare(baseline, 0.05)
	return r
}

func TestStatistics(t *testing.T) {
	near := cmpopts.EquateApprox(0, 5e-5)
	if diff := cmp.Diff([]float64{3.0 / 4, 3.0 / 6, 1.0 / 4, 0}, passHatK(3, 4), near); diff != "" {
		t.Errorf("passHatK(3, 4): %s", diff)
	}
	if got := passHatK(9_999, 10_000)[4_999]; math.Abs(got-0.5) > 1e-9 {
		t.Errorf("pass^5000 of 9,999 in 10,000 = %v, want 0.5", got)
	}
}

func TestVerdictOverRuns(t *testing.T) {
	sevenOfTen := []string{good, good, good, good, good, good, good, bad, bad, bad}
	for _, test := range []struct {
		rate float64
		runs []string
		want story.Verdict
	}{{0.7, sevenOfTen, story.Pass}, {0.71, sevenOfTen, story.Fail},
		{0.5, []string{good, good, "error"}, NotEvaluated}, {1, []string{bad, "error"}, NotEvaluated}} {
		if got := judged(t, "s", test.rate, test.runs...).Verdict; got != test.want {
			t.Errorf("%q at %v = %s, want %s", test.runs, test.rate, got, test.want)
		}
	}
}

func written(t testing.TB, write func(io.Writer, *Report) error, r *Report) string {
	t.Helper()
	var b bytes.Buffer
	if err := write(&b, r); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestTerminal(t *testing.T) {
	got := written(t, func(w io.Writer, r *Report) error { return WriteTerminal(term.New(w), r, false) }, sample(t))
	if strings.ContainsAny(got, "\x1b\x00") {
		t.Errorf("control characters reached the terminal: %q", got)
	}
	testkit.Golden(t, "testdata/terminal.txt", got)
}

func TestJUnitKeepsTextAsText(t *testing.T) {
	text := written(t, WriteJUnit, sample(t))
	testkit.Golden(t, "testdata/junit.xml", text)
	var read junitSuites
	if err := xml.Unmarshal([]byte(text), &read); err != nil {
		t.Fatal(err)
	}
	cases := read.Suites[0].Cases
	if read.Tests != 7 || read.Failures != 3 || read.Errors != 2 || len(cases) != 7 ||
		!strings.HasPrefix(cases[5].Name, `broken </failure>]]>&"`) || !strings.Contains(cases[2].Failure.Text, `</failure>]]>&"`) {
		t.Errorf("read back %+v", read)
	}
}

func TestJSONIsValidAndServesAsABaseline(t *testing.T) {
	for _, r := range []*Report{sample(t), New(1).Finish(fault.New(story.CodeNoStories, "none"))} {
		text := written(t, WriteJSON, r)
		validate(t, r)
		baseline, err := parseBaseline(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		if r.Compare(baseline, 0.05); len(r.Changes) != 0 {
			t.Errorf("a report differs from itself: %+v", r.Changes)
		}
	}
}

// Whatever is accepted as a baseline can be compared and shown.
func FuzzBaseline(f *testing.F) {
	f.Add(written(f, WriteJSON, reportOf(judged(f, "s", 1, bad))))
	f.Add(`{"schemaVersion": 1, "stories": [{"id": "s", "verdict": "\u001b[2J", "runs": [{}]}]}`)
	r := reportOf(judged(f, "s", 1, good))
	f.Fuzz(func(t *testing.T, text string) {
		baseline, err := parseBaseline(strings.NewReader(text))
		if err != nil {
			return
		}
		r.FailOnRegression(baseline, 0.05)
		if shown := plain(func(p *printer) { p.changes(r); p.gate(r.Gate) }); strings.Contains(shown, "\x1b") {
			t.Errorf("shown as %q", shown)
		}
	})
}

func TestARunThatWasNotEvaluatedIsNotBuriedUnderFailures(t *testing.T) {
	failure := Run{EvaluationResult: &story.Evaluation{Verdict: story.Fail,
		Results: []story.ExpectationResult{{Verdict: story.Fail, Reason: "no"}}}}
	runs := append(slices.Repeat([]Run{failure}, 2*maxRunsNamed), Run{Error: &Error{Code: story.CodeInvalidTrace, Message: "cut short"}})
	s := NewStory(&story.Story{ID: "s"}, runs, 1)
	if text := plain(func(p *printer) { p.details(&s) }); !strings.Contains(text, "INVALID_TRACE: cut short") {
		t.Errorf("got\n%s", text)
	}
}

func TestRoundingNeverShowsCertainty(t *testing.T) {
	s := newRates(stats.Rate{Passed: 4999, Total: 5000})
	if got, want := s.statistics(), "pass rate 99% (95% interval 99–100%) · pass^1 0.99"; !strings.HasPrefix(got, want) {
		t.Errorf("got %s, want %s…", got, want)
	}
}
