package store

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/stats"
)

// runFile is where the nth run of a proposal lies, at n seconds past a fixed hour.
func runFile(id string, n int) string {
	return fmt.Sprintf("experiments/%s/2026-03-01T10-%02d-%02d-000000Z.md", id, n/60, n%60)
}

// scores saves a run with a seed for each value. more is further YAML for its params.
func (f fixture) scores(id string, first int, more string, values ...any) {
	for i, value := range values {
		f.save(runFile(id, first+i), fmt.Sprintf("---\nmetrics: {score: %v}\nparams: {seed: %d, %s}\n---\n", value, i, more))
	}
}

func (f fixture) compare(arguments string) (Comparison, error) {
	req := CompareRequest{Metric: "score", Goal: stats.Max}
	f.do(jsjson.Into(must(jsjson.Parse([]byte(arguments))), &req))
	return f.Compare(ctx, req)
}

// ranking returns "name n verdict" for each row.
func (f fixture) ranking(arguments string) string {
	var rows []string
	for _, row := range must(f.compare(arguments)).Rows {
		text := fmt.Sprint(row.Name, " ", row.N)
		if row.Difference != nil {
			text += " " + string(row.Difference.Verdict)
		}
		rows = append(rows, text)
	}
	return strings.Join(rows, "; ")
}

func TestTheBestMeanLeadsAndOnlyRealDifferencesAreNamed(t *testing.T) {
	f := fresh(t, map[string]string{"proposals/a/steady.md": typed("steady", "tags: [new]\n"),
		"proposals/a/base.md": typed("base", "status: applied\n")})
	f.scores("base", 0, "", 10, 50, 30, 70, 20)
	f.scores("steady", 0, "", 12.1, 52, 31.9, 72.2, 22) // far inside the spread between seeds, but ahead on each
	f.scores("lucky", 0, "", 99, 5, 20, 30, 10)
	f.scores("poor", 0, "", 5, 44, 25, 65, 14.5)
	f.scores("once", 0, "", 1)

	f.equal(f.ranking(`{"baseline": "base"}`), "steady 5 better; base 5; lucky 5 too_few_runs; poor 5 worse; once 1 too_few_runs")
	f.equal(f.ranking(`{"baseline": "base", "goal": "min", "limit": 2}`), "once 1 too_few_runs; poor 5 better")
	f.equal(f.ranking(`{"baseline": "base", "tag": "new"}`), "steady 5 better; base 5")
	f.equal(f.ranking(`{"status": "applied"}`), "base 5")
	f.equal(f.ranking(`{"proposal_id": "poor, steady"}`), "steady 5; poor 5 worse")
	f.equal(f.ranking(`{"since": "2026-03-01T10:00:04Z", "proposal_id": ["poor"]}`), "poor 1")

	c := must(f.compare(`{"baseline": "base", "limit": 3}`))
	f.equal(c.Summary, "steady has the best mean, but there are too few runs to tell that it is ahead of 2 of the other 4. "+
		"Against base: 1 better, 1 worse, 2 with too few runs to tell.")
	f.equal([]any{c.Rows[1].Mean, c.Rows[0].Difference.Pairs, c.Rows[0].Title, c.Variants, c.Runs}, "[36 5 Typed 5 21]")
	f.equal(f.ranking(`{"baseline": "base", "cursor": "`+c.NextCursor+`"}`), "poor 5 worse; once 1 too_few_runs")
	f.equal(must(f.compare(`{"proposal_id": "base,steady"}`)).BestIsAhead, true)
	f.scores("twin", 0, "", 10, 50, 30, 70, 20)
	f.equal(must(f.compare(`{"proposal_id": "base,twin"}`)).Summary, "No variant is ahead: base ties for the best mean.")
}

func TestRunsAreGroupedAndFilteredByTheirParameters(t *testing.T) {
	f := fresh(t, nil)
	f.scores("a", 0, "lr: 0.10, data: dev", 5, 6, 7)
	f.scores("a", 3, "lr: 1.0, data: dev", 1, 2.1, 3)
	f.scores("b", 0, "lr: 1, data: test", 1, 2, 3)
	f.scores("b", 3, "data: test", 0, 0, 0)

	f.equal(f.ranking(`{"group_by": "lr", "baseline": 1}`), "lr=0.1 3 better; lr=1 6; lr=(unset) 3 too_few_runs")
	f.equal(f.ranking(`{"group_by": "proposal_id,params.lr", "params": {"data": "dev"}, "baseline": "a,lr=0.1"}`),
		"a, lr=0.1 3; a, lr=1 3 worse")
	rows := must(f.compare(`{"group_by": ["lr"]}`)).Rows
	f.equal([]any{*rows[0].ProposalID, notebook.Display(rows[0].Group), rows[1].ProposalID == nil, rows[1].Seeds}, `[a {"lr":0.1} true 3]`)

	for arguments, want := range map[string]string{
		`{"metric": "scor"}`: `did you mean "score"`, `{"group_by": "dta"}`: `did you mean "data"`,
		`{"params": {"lrr": 1}}`: `did you mean "lr"`,
		`{"baseline": "c"}`:      "belongs to the baseline", `{"goal": "best"}`: "must be one of", `{"proposal_id": "z"}`: "no proposal has the id",
		`{"outcome": "pass"}`: `did you mean "passed"`, `{"status": "applyed"}`: `did you mean "applied"`, `{"cursor": "x"}`: "cursor",
	} {
		if message := refusal(f.compare(arguments)).Message; !strings.Contains(message, want) {
			t.Errorf("%s is refused with %q, want %q", arguments, message, want)
		}
	}
}

func TestEveryRunThatIsLeftOutIsCounted(t *testing.T) {
	f := fresh(t, nil)
	f.equal(must(f.compare(`{}`)).Rows, "[]")
	f.create("a")
	old := run("a", "r", "")
	old.Metrics = jsjson.NewObject("score", must(jsjson.From(100)))
	must(f.WriteExperiment(ctx, old))
	must(f.WriteProposal(ctx, update("a", "Another idea")))
	f.equal(refusal(f.compare(`{"baseline": "a"}`)).Message, "the baseline a has no run that counts: 1 stale, 0 retracted")

	f.scores("a", 0, "", 1, 3, 500, "high", "1.0e+200")
	must(f.WriteExperiment(ctx, run("a", "no metrics", "")))
	f.save("experiments/a/torn.md", "---")
	f.save(runFile("a", 0), f.text(runFile("a", 0))+"The fan was broken.\n")
	retracted := must(f.Retract(ctx, RetractRequest{ExperimentRequest{"a", "2026-03-01T10:00:02Z"}, "A leak"}))

	c := must(f.compare(`{}`))
	f.equal(c.LeftOut, "1 stale, 1 retracted, 1 without the metric, 2 with no usable number, 1 unreadable")
	f.equal([]any{c.Rows[0].N, c.Rows[0].Mean, c.Rows[0].Stale, c.Rows[0].Retracted, c.Rows[0].Notes[0].Note},
		"[2 2 1 1 The fan was broken.]")
	f.do(os.Remove(f.full(retracted.RetractionPath)))
	f.equal(must(f.compare(`{}`)).Rows[0].N, 3)
}

func TestAComparisonSeesNoHalfOfARunThatAnotherServerAdds(t *testing.T) {
	shared := Options{Dir: t.TempDir(), Index: index.Options{CacheDir: t.TempDir(), Sweep: true}}
	f, other := open(t, shared), open(t, shared)
	f.scores("a", 0, "", 1)
	seen := 0
	f.do(f.view(ctx, func(v *index.View) error {
		return v.Runs(ctx, func() error {
			seeds := must(v.Values(ctx, index.ParamPrefix+"seed"))
			other.scores("b", 0, "", 2)
			f.equal(other.ranking(`{}`), "b 1; a 1 too_few_runs")
			return v.Measurements(ctx, "score", time.Time{}, func(m index.Measurement) { seen++; f.equal(seeds[m.Run], "0") })
		})
	}))
	f.equal(seen, 1)
}

// The index is filled once with a metric for each round, since files cost far more than comparisons.
func TestAHundredEqualVariantsSeldomBeatTheBaseline(t *testing.T) {
	const variants, runs, rounds = 100, 3, 20
	f, random := fresh(t, nil), rand.New(rand.NewPCG(21, 1))
	for variant := range variants + 1 {
		for n := range runs {
			var metrics strings.Builder
			for round := range rounds {
				fmt.Fprintf(&metrics, "m%d: %.4f, ", round, random.NormFloat64())
			}
			seed := n + runs*variant*(variant%2) // every other variant shares the baseline's seeds
			f.save(runFile(fmt.Sprint("v", variant), n), fmt.Sprintf("---\n{params: {seed: %d}, metrics: {%s}}\n---", seed, &metrics))
		}
	}
	named := 0
	for round := range rounds {
		rows := must(f.Compare(ctx, CompareRequest{Metric: fmt.Sprint("m", round), Goal: stats.Max, Baseline: "v0"})).Rows
		f.equal(len(rows), variants+1)
		if slices.ContainsFunc(rows, func(row CompareRow) bool { return row.Difference != nil && row.Difference.Verdict == stats.Better }) {
			named++
		}
	}
	if t.Logf("%d of %d comparisons named a variant better", named, rounds); named > rounds/20 {
		t.Error("that is more than 5%")
	}
}

func TestARetractionMarksARunAndLeavesItAlone(t *testing.T) {
	f := fresh(t, nil)
	f.create("a")
	write := run("a", "splendid", "2026-03-01")
	write.Outcome, write.Params = "passed", jsjson.NewObject("lr", "low")
	file := must(f.WriteExperiment(ctx, write)).Path
	must(f.WriteExperiment(ctx, run("a", "other", "2026-03-02")))
	written, which := f.text(file), ExperimentRequest{"a", "20260301"}

	f.equal(refusal(f.Retract(ctx, RetractRequest{ExperimentRequest{"a", "2026-03-03"}, "r"})).Code, notebook.CodeNotFound)
	f.equal(refusal(f.Retract(ctx, RetractRequest{which, " "})).Code, notebook.CodeMissingArgument)
	for i, reason := range []string{"A leak", "A leak\n", "Wrong data"} {
		f.equal(must(f.Retract(ctx, RetractRequest{which, reason})).AlreadyRetracted, i > 0)
	}
	f.equal(f.text(file), written)
	f.save(file, written+"\nAsk Mo.\n")

	read := must(f.ReadExperiment(ctx, which))
	f.equal([]any{read.Retracted, read.Retraction.Reason, read.Retraction.By, read.Note}, "[true A leak\n\nWrong data tester Ask Mo.]")
	d := must(f.ReadDossier(ctx, IDRequest{"a"}))
	f.equal([]any{d.Experiments[0].Retraction.By, d.Experiments[0].Note, d.Experiments[1].Retracted}, "[tester Ask Mo. false]")
	rows := must(f.ListExperiments(ctx, ExperimentFilter{Outcome: "passed", IncludeMetrics: true})).Experiments
	f.equal([]any{len(rows), rows[0].Retracted, rows[0].Note, notebook.Display(rows[0].Params)}, `[1 true Ask Mo. {"lr":"low"}]`)
	f.equal(must(f.Search(ctx, SearchRequest{Query: "ask mo"})).Results[0].Retracted, true)

	f.equal(must(f.WriteExperiment(ctx, write)).Path, file)
	write.Params = jsjson.NewObject("lr", "high")
	f.equal(refusal(f.WriteExperiment(ctx, write)).Code, notebook.CodeAlreadyExists)
}
