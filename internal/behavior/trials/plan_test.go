package trials

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/stats"
	"github.com/ethogram/ethogram/internal/term"
)

func TestPlansThatAreRefused(t *testing.T) {
	axis := func(key string, values ...any) Axis { return Axis{key, values} }
	eleven := []any{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
	for want, change := range map[string]func(*Plan){
		"is not a seed":          func(p *Plan) { p.Seeds = "5-1" },
		"more than 5000 seeds":   func(p *Plan) { p.Seeds = "0-4294967295" },
		"are 6000 trials":        func(p *Plan) { p.Seeds, p.Vary = "1-3000", []Axis{axis("a", 1, 2)} },
		"is not a shard":         func(p *Plan) { p.Shard = "3/2" },
		"not an expression":      func(p *Plan) { p.Score = "a +" },
		"max or min":             func(p *Plan) { p.Goal = "best" },
		"at once":                func(p *Plan) { p.Jobs = MaxJobs + 1 },
		"varied twice":           func(p *Plan) { p.Vary = []Axis{axis("a", 1), axis("a", 2)} },
		"the value 1 twice":      func(p *Plan) { p.Vary = []Axis{axis("a", 1, 1)} },
		"more than 100 variants": func(p *Plan) { p.Vary = []Axis{axis("a", eleven...), axis("b", eleven...)} },
		"cannot be varied":       func(p *Plan) { p.Vary = []Axis{axis("seed", 1)} },
		"a fresh page":           func(p *Plan) { p.Load.Target.KeepOpen = true },
	} {
		plan := Plan{Load: engine.Load{Target: &engine.Target{}}, Seeds: "1-4", Goal: stats.Max}
		change(&plan)
		if _, err := plan.schedule(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestParseAxis(t *testing.T) {
	for text, want := range map[string]string{
		"a=1, 2.5": `[1,2.5]`, "a=easy,hard,true": `["easy","hard",true]`, `a=[1,2],{"b":3},"x,y"`: `[[1,2],{"b":3},"x,y"]`,
		"a": "null", "=1": "null", "a=1,,2": "null", "a=[1,2": "null", "a=\xb6": "null",
	} {
		if axis, _ := ParseAxis(text); jsonText(axis.Values) != want {
			t.Errorf("%s gives %s, want %s", text, jsonText(axis.Values), want)
		}
	}
}

// scored returns a complete report. A negative score stands for none.
func scored(goal stats.Goal, variants ...[]float64) *Report {
	r := Report{Version: reportVersion, Fingerprint: "plan", Status: Complete, Goal: goal}
	for i, scores := range variants {
		v := Variant{Parameters: map[string]any{"v": i}}
		for seed, score := range scores {
			trial := Trial{Seed: uint32(seed), Outcome: Errored}
			if score >= 0 {
				trial.Outcome, trial.Score = Lasted, &score
			}
			v.Trials = append(v.Trials, trial)
		}
		r.Variants = append(r.Variants, v)
	}
	return r.ranked()
}

func TestVerdicts(t *testing.T) {
	low, high := []float64{10, 500, 90, 300, 40, 700}, []float64{20, 511, 99, 312, 50, 709}
	for want, r := range map[string]*Report{
		"v=1 is ahead":             scored(stats.Max, low, high), // only pairing can show it
		"v=0 is ahead":             scored(stats.Min, low, high),
		"cannot tell it from v=0":  scored(stats.Max, low, []float64{700, 40, 300, 90, 500, 11}),
		"has no score on 1 of the": scored(stats.Max, low, append([]float64{-1}, high[1:]...)),
		"scored the same":          scored(stats.Max, low, low),
		"No trial has a score":     scored(stats.Max, []float64{-1}, []float64{-1}),
	} {
		if !strings.Contains(r.Verdict, want) || r.Ahead != strings.HasSuffix(want, "ahead") {
			t.Errorf("got %q and %v, want %q", r.Verdict, r.Ahead, want)
		}
	}
	if got := Span(scored(stats.Max, slices.Repeat([]float64{1}, 20)).Variants[0].Interval); got != "0.8389 to 1" {
		t.Errorf("20 passes of 20 have the interval %s", got)
	}
}

func TestEqualVariantsSeldomYieldAWinner(t *testing.T) {
	const rounds, seeds = 400, 10
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{2, 3} {
		winners := 0
		for range rounds {
			variants := make([][]float64, count)
			for range seeds {
				luck := random.ExpFloat64() * 10
				for i := range variants {
					variants[i] = append(variants[i], luck+random.ExpFloat64())
				}
			}
			if scored(stats.Max, variants...).Ahead {
				winners++
			}
		}
		if t.Logf("%d variants: %d winners in %d rounds", count, winners, rounds); winners > rounds/20 {
			t.Fail()
		}
	}
}

func FuzzParseSeeds(f *testing.F) {
	f.Add("1-10, 42,7", "2/3")
	f.Fuzz(func(t *testing.T, text, shard string) {
		seeds, err := parseSeeds(text)
		if err != nil {
			return
		}
		if own, err := shardOf(seeds, shard); len(seeds) > MaxTrials || !slices.IsSorted(seeds) || err == nil && len(own) == 0 {
			t.Errorf("%d seeds, of which the shard has %v", len(seeds), own)
		}
	})
}

func FuzzParseAxis(f *testing.F) {
	f.Add(`a=1,word,"text"`)
	f.Add(`a=[1],{"b":2}`)
	f.Fuzz(func(t *testing.T, text string) {
		axis, err := ParseAxis(text)
		if err != nil {
			return
		}
		list := jsonText(axis.Values)
		if again, err := ParseAxis(fmt.Sprint(axis.Key, "=", list[1:len(list)-1])); err != nil || jsonText(again.Values) != list {
			t.Errorf("%s reads back as %v, %v", list, again, err)
		}
	})
}

func FuzzParseReport(f *testing.F) {
	f.Add(jsonText(scored(stats.Max, []float64{1, 2, -1}, []float64{3, 5, 4})))
	f.Fuzz(func(t *testing.T, text string) {
		r, err := parseReport(text)
		if err != nil {
			return
		}
		r = r.ranked()
		r.Print(term.New(io.Discard))
		if err := r.JUnit().Write(io.Discard); err != nil || jsonText(r) == "" {
			t.Errorf("the report cannot be written: %v", err)
		}
	})
}
