package report

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/testkit"
)

var reportSchema = schema.Load("story/report.schema.json")

func validate(t testing.TB, r *Report) {
	t.Helper()
	v, err := jsjson.Parse([]byte(written(t, WriteJSON, r)))
	if problems := reportSchema.Validate(v); err != nil || problems != nil {
		t.Fatal(err, problems)
	}
}

func reread(t testing.TB, r *Report) *Report {
	t.Helper()
	read, err := Parse(strings.NewReader(written(t, WriteJSON, r)))
	if err != nil {
		t.Fatal(err)
	}
	return read
}

// fullRun sets every field, in itself and in its first call and message.
func fullRun() *story.Run {
	said := new("Refund me.")
	return &story.Run{
		Decision: new(""), FinalResponse: new("Done."), Provider: "p", Model: "m", FinishReason: "stop", StartedAt: "then", EndedAt: "now",
		LatencyMs: new(1.5), AddedMs: 2, Usage: story.Usage{Input: new(1.0), Total: new(3.0), Partial: true},
		TurnEnds: []story.TurnEnd{{Reply: new("Done."), State: story.Known(jsjson.NewObject("open", false))}, {}},
		Checks:   []story.Check{{Command: []string{"check"}, Turn: 1, Verdict: story.Fail, Reason: "no file"}},
		Offered:  []string{"refund"}, Declared: story.Signatures{"refund": {"id": true}, "wait": {}},
		Gaps:     []story.Gap{story.Requested("wait"), story.Unserved([]string{"refund"})},
		Messages: []story.Message{{Role: story.RoleAssistant, Text: "Yes.", CallIDs: []string{"1"}, At: 2, Turn: 1, Delegated: true}},
		Calls: []story.Call{{
			ID: "1", Name: "refund", Input: story.Known(jsjson.NewObject("z", json.Number("1.50"), "a", nil)), Output: story.Unreadable("[1,"),
			Status: story.StatusError, Error: &story.CallError{Name: "E", Message: "no"}, Start: 2, End: story.Never, Step: new(0), Turn: 1,
			StartedAt: "a", EndedAt: "b", DurationMs: new(0.25), UserSaid: said,
			Changes:  []story.Change{{Path: "open", Before: story.Known(true), After: story.Known(false)}, {Path: "new", After: story.Known(nil)}},
			Injected: &story.Result{Status: story.StatusSuccess, Output: story.Known("fine")},
		}, {ID: "2", Name: "wait", Status: story.StatusUnknown, Output: story.Known(nil), Start: 3, End: 4, UserSaid: said}},
	}
}

func TestAReportHoldsTheWholeEvidence(t *testing.T) {
	for _, part := range []any{*fullRun(), fullRun().Calls[0], fullRun().Messages[0]} {
		for field, value := range reflect.ValueOf(part).Fields() {
			if field.IsExported() && value.IsZero() {
				t.Errorf("%T has a new field, %s: keep it in evidence.go, and set it in fullRun", part, field.Name)
			}
		}
	}
	for _, run := range []*story.Run{fullRun(), {}} {
		r := reportOf(NewStory(&story.Story{ID: "s"}, []Run{NewRun(run, nil, context.Canceled, 0)}, 1))
		validate(t, r)
		sameValue := cmp.Comparer(func(a, b story.Value) bool { return a.Text() == b.Text() && unreadable(a) == unreadable(b) })
		if diff := cmp.Diff(run, reread(t, r).Stories[0].Runs[0].Evidence, sameValue, cmpopts.IgnoreUnexported(story.Run{})); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAReportThatWasReadIsWrittenTheSame(t *testing.T) {
	r := sample(t)
	r.Rejudge(r.Policy)
	if diff := cmp.Diff(written(t, WriteJSON, r), written(t, WriteJSON, reread(t, r))); diff != "" {
		t.Error(diff)
	}
}

func TestEveryFormatIsKnownAsAReport(t *testing.T) {
	for _, text := range []string{written(t, WriteJSON, sample(t)), written(t, WriteJUnit, sample(t)), written(t, WriteMarkdown, sample(t))} {
		if !IsReport([]byte(text)) {
			t.Errorf("not known: %.100s", text)
		}
	}
	if IsReport([]byte(`{"schemaVersion": 1, "project": "shop", "tools": []}`)) {
		t.Error("a user's own file is taken for a report")
	}
}

// Whatever is accepted as a report can be merged, gated and written in every format.
func FuzzParse(f *testing.F) {
	f.Add(written(f, WriteJSON, reportOf(judged(f, "s", 1, bad, "error"))))
	f.Add(`{"schemaVersion":1,"stories":[{"totalRuns":1,"runs":[{"observedRun":{},"evaluationResult":{"verdict":"FAIL"}}]}]}`)
	baseline := baselineOf(f, reportOf(judged(f, "s", 1, good)))
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Parse(strings.NewReader(text))
		if err == nil {
			r, err = Merge([]Part{{"r.json", r}})
		}
		if err != nil {
			return
		}
		r.FailOnRegression(baseline, 0.05)
		if shown := terminalOf(t, r) + written(t, WriteMarkdown, r) + written(t, WriteJUnit, r); strings.Contains(shown, "\x1b") {
			t.Errorf("shown as %q", shown)
		}
	})
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	testkit.Golden(t, "testdata/report.md", written(t, WriteMarkdown, sample(t)))

	r := reportOf(judged(t, "`` a | b \\| <img src=x> [c](http://d) @e\n# f `", 1, bad))
	r.Project, r.Warnings = "</details><script>", []string{"```\n<b>"}
	var page bytes.Buffer
	github := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	if err := github.Convert([]byte(written(t, WriteMarkdown, r)), &page); err != nil {
		t.Fatal(err)
	}
	for _, markup := range []string{"<img", "<a ", "<script", "<b>", "<h1"} {
		if strings.Contains(page.String(), markup) || strings.Count(page.String(), "<td>") != 3 {
			t.Fatalf("rendered as\n%s", &page)
		}
	}
}

func TestMarkdownFitsInAComment(t *testing.T) {
	r := reportBy(Policy{MinPassRate: 1}, strings.Split(numbered(5000, "1/2"), ",")...)
	if text := written(t, WriteMarkdown, r); len(text) > 65_536 || !strings.Contains(text, "more. The JSON and HTML reports have them all.") {
		t.Errorf("%d bytes, ending in %s", len(text), text[len(text)-200:])
	}
}
