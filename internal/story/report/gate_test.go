package report

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/term"
)

// bare returns a run with a verdict and no calls.
func bare(verdict story.Verdict) Run {
	if verdict == NotEvaluated {
		return NewRun(nil, nil, fault.New(story.CodeAgentFailed, "it crashed"), 0)
	}
	results := []story.ExpectationResult{{Verdict: verdict, Reason: "no",
		Matcher: story.Matcher{Raw: &jsjson.Object{}}, MatchingCallIDs: []string{}}}
	return NewRun(&story.Run{}, &story.Evaluation{Verdict: verdict, Expectations: &jsjson.Object{}, Results: results}, nil, 0)
}

// reportBy builds a report from lines such as "id 32/40 errors=2 own=0.9 model=replay prompt=other tag=smoke".
func reportBy(policy Policy, lines ...string) *Report {
	r := New(1)
	r.Policy = policy
	for _, line := range lines {
		var id, model, prompt, tag string
		var passed, total, errors int
		var own float64
		_, _ = fmt.Sscanf(line, "%s %d/%d", &id, &passed, &total)
		for key, into := range map[string]any{"errors": &errors, "own": &own, "model": &model, "prompt": &prompt, "tag": &tag} {
			_, value, _ := strings.Cut(line, key+"=")
			_, _ = fmt.Sscan(value, into)
		}
		s := policy.Start(&story.Story{ID: id, Tags: strings.Fields(tag)}, jsjson.NewObject("prompt", prompt, "command", line))
		if own > 0 {
			s.MinPassRate = &own
		}
		for verdict, n := range map[story.Verdict]int{story.Pass: passed, NotEvaluated: errors, story.Fail: total - passed - errors} {
			run := bare(verdict)
			run.Model = model
			s.Runs = append(s.Runs, slices.Repeat([]Run{run}, n)...)
		}
		s.Recount()
		r.Stories = append(r.Stories, *s)
	}
	return r.Finish(nil)
}

func baselineOf(t testing.TB, r *Report) *Baseline {
	t.Helper()
	baseline, err := parseBaseline(strings.NewReader(written(t, WriteJSON, r)))
	if err != nil {
		t.Fatal(err)
	}
	return baseline
}

func terminalOf(t testing.TB, r *Report) string {
	return written(t, func(w io.Writer, r *Report) error { return WriteTerminal(term.New(w), r, false) }, r)
}

func numbered(n int, result string) string {
	var lines []string
	for i := range n {
		lines = append(lines, fmt.Sprintf("s%d %s", i, result))
	}
	return strings.Join(lines, ",")
}

func TestGate(t *testing.T) {
	const pass, fail, undecided = story.Pass, story.Fail, NotEvaluated
	for name, test := range map[string]struct {
		before, after string
		want          story.Verdict
		says          string
	}{
		"a real fall":                 {"a 200/200", "a 164/200", fail, "worse: 200/200 → 164/200, -18 points (95% interval -23.9 to -12.9)"},
		"noise":                       {"a 32/40", "a 31/40", pass, "not shown to differ"},
		"a rise":                      {"a 20/40", "a 38/40", pass, "fix a"},
		"one run":                     {"a 1/1", "a 0/1", undecided, "at least 3 repeats"},
		"one run among many":          {numbered(19, "1/1") + ",a 1/1", numbered(19, "1/1") + ",a 0/1", undecided, "at least 6 repeats"},
		"one run that did not fall":   {"a 1/1,b 0/1", "a 1/1,b 0/1", pass, "could not have detected a drop of any size"},
		"a poor start with few runs":  {"a 3/5", "a 0/5", undecided, "at least 7 repeats"},
		"a poor start with many runs": {"a 2/40", "a 0/40", pass, ""},
		"many single falls":           {numbered(20, "1/1"), numbered(20, "0/1"), fail, "the suite is worse"},
		"small falls throughout":      {numbered(20, "34/40"), numbered(20, "30/40"), fail, "the suite is worse"},
		"a fall that rises hide":      {"a 40/40,b 10/40,c 10/40", "a 20/40,b 25/40,c 25/40", fail, "a: it is worse"},
		"its own floor":               {"a 39/40", "a 39/40 own=1", fail, "below its own minPassRate of 1"},
		"its own floor is no excuse":  {"a 200/200", "a 164/200 own=0.5", fail, "worse"},
		"any fall under replay":       {"a 40/40 model=record", "a 39/40 model=replay", fail, "under replay"},
		"no fall under replay":        {"a 0/1 model=replay", "a 0/1 model=replay", pass, ""},
		"replays as the baseline":     {"a 40/40 model=replay", "a 40/40", undecided, "no fresh samples"},
		"replays against samples":     {"a 40/40", "a 40/40 model=replay", undecided, "no fresh samples"},
		"new and failing":             {"a 1/1", "a 1/1,b 39/40", fail, "it is new"},
		"new and passing":             {"a 1/1", "a 1/1,b 1/1", pass, ""},
		"edited":                      {"a 30/40", "a 39/40 prompt=other", fail, "it has been edited"},
		"missing":                     {"a 1/1,b 1/1", "a 1/1", undecided, "b: it is in the baseline and did not run"},
		"not evaluated":               {"a 40/40", "a 39/40 errors=1", undecided, "it was not evaluated"},
		"an outage in the baseline":   {"a 20/40 errors=20", "a 20/40", fail, "20/20 → 20/40"},
		"nothing but an outage":       {"a 0/40 errors=40", "a 20/40", fail, "the baseline has no verdict"},
	} {
		strict := Policy{MinPassRate: 1}
		r := reportBy(strict, strings.Split(test.after, ",")...)
		r.FailOnRegression(baselineOf(t, reportBy(strict, strings.Split(test.before, ",")...)), 0.05)
		if shown := terminalOf(t, r); r.Verdict() != test.want || !strings.Contains(shown, test.says) {
			t.Errorf("%s: %s, want %s and %q:\n%s", name, r.Verdict(), test.want, test.says, shown)
		}
		junit := written(t, WriteJUnit, r)
		if clean := !strings.Contains(junit, "<failure") && !strings.Contains(junit, "<error"); clean != (test.want == pass) {
			t.Errorf("%s: JUnit does not follow the gate:\n%s", name, junit)
		}
		validate(t, r)
	}
}

func TestAStoryIsMissingOnlyIfItWouldHaveBeenSelected(t *testing.T) {
	baseline := baselineOf(t, reportBy(Policy{}, "a 1/1 tag=smoke", "b 1/1 tag=slow"))
	without := Shard{1, 2}
	for without.Holds("b") {
		without.count++
	}
	for _, test := range []struct {
		selection Selection
		want      story.Verdict
	}{
		{Selection{Tags: []string{"smoke"}}, story.Pass}, {Selection{Tags: []string{"smoke", "slow"}}, NotEvaluated},
		{Selection{Patterns: []string{"a"}}, story.Pass}, {Selection{Patterns: []string{"?"}}, NotEvaluated},
		{Selection{Shard: without}, story.Pass}, {Selection{Shard: Shard{1, 1}}, NotEvaluated},
	} {
		r := reportBy(Policy{}, "a 1/1")
		r.Selection = test.selection
		if r.FailOnRegression(baseline, 0.05); r.Verdict() != test.want {
			t.Errorf("%+v: %s, want %s", test.selection, r.Verdict(), test.want)
		}
	}
}

func TestTheLevelsOfABuildAddUpToAlpha(t *testing.T) {
	stories := strings.Split(numbered(5, "9/10"), ",")
	r := reportBy(Policy{}, stories...)
	r.Selection.Shard = Shard{1, 4}
	r.Compare(baselineOf(t, reportBy(Policy{}, stories...)), 0.08)
	if suite, each := r.Comparison.Level, r.Stories[0].Comparison.Level; suite != 0.01 || each != 0.002 {
		t.Errorf("one shard of four tests the suite at %v and each of five Stories at %v", suite, each)
	}
}

// Each build gets a baseline of its own, so that the result holds for any baseline and not for one lucky draw.
func TestSimulatedBuilds(t *testing.T) {
	const builds, stories, repeats = 1000, 20, 40
	random := rand.New(rand.NewPCG(17, 17))
	draw := func(rate float64) (tally Tally) {
		for tally = (Tally{Verdict: story.Fail}); tally.TotalRuns < repeats; tally.TotalRuns++ {
			if random.Float64() < rate {
				tally.PassedRuns++
			}
		}
		return tally
	}
	stopped := func(rate float64) (count int) {
		for range builds {
			baseline, r := &Baseline{}, New(1)
			for i := range stories {
				id := string(rune('a' + i))
				baseline.Stories = append(baseline.Stories, pastStory{ID: id, Tally: draw(0.85)})
				r.Stories = append(r.Stories, Story{ID: id, Tally: draw(rate), Rates: &Rates{}})
			}
			if r.FailOnRegression(baseline, 0.05); r.Verdict() != story.Pass {
				count++
			}
		}
		return count
	}
	unchanged, fallen := stopped(0.85), stopped(0.75)
	t.Logf("of %d builds, %d of the unchanged agent and %d of the fallen one were stopped", builds, unchanged, fallen)
	if unchanged > builds*5/100 || fallen < builds*95/100 {
		t.Error("want at most 5% and at least 95%")
	}
}

func TestToleratedErrorsCountAsFailures(t *testing.T) {
	for line, want := range map[string]story.Verdict{
		"a 18/20 errors=2": story.Pass, "a 17/20 errors=2": story.Fail, "a 17/20 errors=3": NotEvaluated, "a 19/20 errors=1 own=1": story.Fail,
	} {
		if got := reportBy(Policy{MinPassRate: 0.9, MaxErrorRate: 0.1}, line).Verdict(); got != want {
			t.Errorf("%s: %s, want %s", line, got, want)
		}
	}
	broke, stale := bare(NotEvaluated), NewRun(nil, nil, fault.New(story.CodeStaleExecution, "edited"), 0)
	broke.Results = []story.ExpectationResult{{Verdict: story.Fail}}
	for name, test := range map[string]struct {
		rate float64
		run  Run
		want story.Verdict
	}{"broke a hard rule": {1, broke, NotEvaluated}, "broke a soft rule": {0.5, broke, story.Pass}, "stale": {0.5, stale, NotEvaluated}} {
		s := Policy{MinPassRate: test.rate, MaxErrorRate: 0.5}.Start(&story.Story{}, nil)
		s.Add(bare(story.Pass))
		s.Add(test.run)
		if s.Judge(); s.Verdict != test.want {
			t.Errorf("%s: %s, want %s", name, s.Verdict, test.want)
		}
	}
}

// Over every sequence of 8 passes and failures, stopping gives the verdict of going on, and stops as soon as it can.
func TestStoppingEarlyKeepsTheVerdict(t *testing.T) {
	const planned = 8
	runs := [2]Run{bare(story.Fail), bare(story.Pass)}
	for _, rate := range []float64{0.125, 0.5, 0.7, 1} {
		judge := func(outcomes int, stopEarly bool) *Story {
			s := Policy{MinPassRate: rate, StopEarly: stopEarly}.Start(&story.Story{}, nil)
			for s.PlannedRuns = planned; s.TotalRuns < planned && (!stopEarly || !s.Settled()); {
				s.Add(runs[outcomes>>s.TotalRuns&1])
			}
			s.Judge()
			return s
		}
		for outcomes := range 1 << planned {
			early := judge(outcomes, true)
			before := 1<<(early.TotalRuns-1) - 1
			wasOpen := judge(outcomes&before, false).Verdict != judge(outcomes|^before, false).Verdict
			if early.Verdict != judge(outcomes, false).Verdict || !wasOpen || early.Rates != nil {
				t.Fatalf("%08b at %v: %s after %d runs", outcomes, rate, early.Verdict, early.TotalRuns)
			}
		}
	}
}

// Twenty Stories judge the same 40 traces, and a bad trace fails them all.
func TestStoriesThatShareTheirRunsKeepTheFalseAlarmBudget(t *testing.T) {
	const builds = 200
	random := rand.New(rand.NewPCG(3, 4))
	build := func(rate float64) *Report {
		passed := 0
		for range 40 {
			if random.Float64() < rate {
				passed++
			}
		}
		r := reportBy(Policy{}, strings.Split(numbered(20, fmt.Sprintf("%d/40", passed)), ",")...)
		for _, s := range r.Stories {
			for i := range s.Runs {
				s.Runs[i].Source = fmt.Sprint("log.jsonl:", i+1)
			}
		}
		return r
	}
	stopped := func(rate float64) (n int) {
		for range builds {
			baseline, now := &Baseline{}, build(rate)
			for _, s := range build(0.85).Stories {
				baseline.Stories = append(baseline.Stories, pastStory{ID: s.ID, Tally: s.Tally})
			}
			if now.FailOnRegression(baseline, 0.05); now.Comparison.is(Worse) {
				n++
			}
		}
		return n
	}
	if unchanged, fallen := stopped(0.85), stopped(0.4); unchanged > builds/40 || fallen < builds*9/10 {
		t.Errorf("of %d builds, the suite was worse in %d when unchanged, and in %d when fallen to 40%%", builds, unchanged, fallen)
	}
}

func TestCallsAreComparedOnlyBetweenRunsThatAreThere(t *testing.T) {
	calling := func(tool string, verdict story.Verdict) Run {
		return NewRun(&story.Run{Calls: []story.Call{{Name: tool, Status: story.StatusSuccess}}}, bare(verdict).EvaluationResult, nil, 0)
	}
	of := func(runs ...Run) *Report {
		r := New(0)
		r.Stories = []Story{NewStory(&story.Story{ID: "a"}, runs, 0)}
		return r.Finish(nil)
	}
	good, bad := slices.Repeat([]Run{calling("ask", story.Pass)}, 10), slices.Repeat([]Run{calling("pay", story.Fail)}, 10)
	baseline := baselineOf(t, of(good...))

	worse := of(slices.Concat(good[:1], bad)...) // which still has the verdict PASS, at a rate of 0
	if worse.Compare(baseline, 0.05); !slices.Contains(worse.Changes[0].Calls, "+pay") {
		t.Errorf("a regression shows %+v, want the calls of a run that failed", worse.Changes)
	}
	brief := of(good...)
	brief.Stories[0].Brief, brief.Stories[0].Runs = true, nil
	if brief.Compare(baseline, 0.05); len(brief.Changes) > 0 {
		t.Errorf("a brief report shows %+v, want no change", brief.Changes)
	}
}
