package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

// Student's sleep data of 1908: extra hours of sleep for ten patients, under two drugs.
var (
	sleep1 = []float64{0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0}
	sleep2 = []float64{1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4}
)

func sampleOf(seeded bool, values ...float64) Sample {
	runs := make([]Run, len(values))
	for i, value := range values {
		runs[i].Value = value
		if seeded {
			runs[i].Seed = strconv.Itoa(i)
		}
	}
	return NewSample(runs)
}

func wantBounds(t *testing.T, got *Interval, low, high float64) {
	t.Helper()
	if got == nil || math.Abs(got[0]-low) > 1e-6 || math.Abs(got[1]-high) > 1e-6 {
		t.Errorf("interval = %v, want [%v, %v]", got, low, high)
	}
}

// The expected values are what R's t.test prints for the sleep data, and SciPy's for the first example of Wikipedia's "Welch's t-test".
func TestMeansMatchPublishedExamples(t *testing.T) {
	wantBounds(t, sampleOf(false, 1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4).Interval, 0.7001142, 2.4598858)

	welch := Compare(sampleOf(false, sleep1...), sampleOf(false, sleep2...), Max, 1)
	wantBounds(t, welch.Interval, -3.3654832, 0.2054832)
	paired := Compare(sampleOf(true, sleep1...), sampleOf(true, sleep2...), Max, 1)
	wantBounds(t, paired.Interval, -2.4598858, -0.7001142)
	if welch.Verdict != Unclear || welch.Pairs != 0 || paired.Verdict != Worse || paired.Pairs != 10 {
		t.Errorf("unpaired = %+v, paired = %+v", welch, paired)
	}
	// The paired p is 0.002833, which is below 0.05/17 and above 0.05/18.
	for comparisons, want := range map[int]Verdict{17: Better, 18: Unclear} {
		if got := Compare(sampleOf(true, sleep1...), sampleOf(true, sleep2...), Min, comparisons).Verdict; got != want {
			t.Errorf("as one of %d comparisons: %s, want %s", comparisons, got, want)
		}
	}

	a := sampleOf(false, 27.5, 21.0, 19.0, 23.6, 17.0, 17.9, 16.9, 20.1, 21.9, 22.6, 23.1, 19.6, 19.0, 21.7, 21.4)
	b := sampleOf(false, 27.1, 22.0, 20.8, 23.4, 23.4, 23.5, 25.8, 22.0, 24.8, 20.2, 21.9, 22.1, 22.9, 20.5, 24.4)
	wantBounds(t, Compare(b, a, Max, 1).Interval, 0.349237066, 3.984096267)
}

func TestCompareWithLittleToGoOn(t *testing.T) {
	same := func(value float64, n int) []float64 { return slices.Repeat([]float64{value}, n) }
	for name, c := range map[string]struct {
		seeded            bool
		variant, baseline []float64
		want              Verdict
	}{
		"no runs":                  {false, nil, sleep1, Unclear},
		"one run":                  {false, []float64{1000}, sleep1, Unclear},
		"three wins, three losses": {false, same(1, 3), same(0, 3), Unclear},
		"five wins, five losses":   {false, same(1, 5), same(0, 5), Better},
		"two paired wins":          {true, same(1, 2), same(0, 2), Unclear},
		"five paired wins":         {true, same(1, 5), same(0, 5), Better},
		"all equal":                {true, same(30, 50), same(30, 50), Unclear},
		"equal but for rounding":   {false, same(0.30000000000000004, 50), same(0.3, 50), Unclear},
		"a shift that rounds":      {true, []float64{0.2, 0.8}, []float64{0.1, 0.7}, Unclear},
		"tiny":                     {false, []float64{9e-200, 10e-200, 11e-200}, []float64{1e-200, 2e-200, 3e-200}, Better},
		"huge":                     {false, []float64{-MaxValue, MaxValue}, []float64{1, 2}, Unclear},
	} {
		d := Compare(sampleOf(c.seeded, c.variant...), sampleOf(c.seeded, c.baseline...), Max, 1)
		if d.Verdict != c.want || d.Interval != nil && math.IsInf(d.Interval[1]-d.Interval[0], 0) {
			t.Errorf("%s: %+v %v, want %s", name, d, d.Interval, c.want)
		}
	}
	if Usable(math.NaN()) || Usable(math.Inf(-1)) || !Usable(0) {
		t.Error("Usable takes NaN or infinity, or refuses 0")
	}
}

func TestARepeatedSeedCountsOnce(t *testing.T) {
	s := NewSample([]Run{{1, "a"}, {3, "a"}, {2, "a"}, {10, "b"}})
	if s.N != 4 || s.Independent != 2 || s.Mean != 6 {
		t.Errorf("sample = %+v", s)
	}
	if s := NewSample([]Run{{1, "a"}, {3, "a"}}); s.Interval != nil {
		t.Errorf("one seed has the interval %v", s.Interval)
	}
}

func TestRankFindsARealWinner(t *testing.T) {
	samples := []Sample{sampleOf(true), sampleOf(true, sleep1...), sampleOf(true, sleep2...)}
	if r := Rank(samples, Min); !slices.Equal(r.Order, []int{1, 2, 0}) || r.Ahead {
		t.Errorf("beside a variant with no runs: %+v", r)
	}
	if r := Rank(samples[1:], Max); !slices.Equal(r.Order, []int{1, 0}) || !r.Ahead || r.Behind[0].Pairs != 10 {
		t.Errorf("two variants: %+v", r)
	}
	if Rank(samples[2:], Max).Ahead || Rank(nil, Max).Ahead {
		t.Error("a variant is ahead of nothing")
	}
}

func TestEqualVariantsSeldomYieldAWinner(t *testing.T) {
	draws := map[string]func(*rand.Rand) float64{
		"normal":     (*rand.Rand).NormFloat64,
		"skewed":     (*rand.Rand).ExpFloat64,
		"win or not": func(r *rand.Rand) float64 { return float64(r.IntN(2)) },
	}
	for shape, draw := range draws {
		for _, c := range []struct {
			variants, runs, baselineRuns, rounds int
			seeded                               bool
		}{
			{100, 5, 5, 60, true}, {100, 2, 30, 100, false},
			{2, 3, 3, 1000, true}, {2, 20, 20, 1000, true}, {4, 10, 10, 200, true},
		} {
			t.Run(fmt.Sprint(shape, c), func(t *testing.T) {
				random := rand.New(rand.NewPCG(1, 2))
				sample := func(n int) Sample {
					values := make([]float64, n)
					for i := range values {
						values[i] = draw(random)
					}
					return sampleOf(c.seeded, values...)
				}
				better, ahead := 0, 0
				for range c.rounds {
					baseline, samples := sample(c.baselineRuns), make([]Sample, c.variants)
					for i := range samples {
						samples[i] = sample(c.runs)
					}
					if slices.ContainsFunc(samples, func(s Sample) bool { return Compare(s, baseline, Max, c.variants).Verdict == Better }) {
						better++
					}
					if Rank(samples[:min(c.variants, 4)], Max).Ahead { // more variants make a winner rarer still
						ahead++
					}
				}
				t.Logf("of %d rounds, %d beat the baseline and %d had a winner", c.rounds, better, ahead)
				if limit := Alpha * float64(c.rounds); float64(better) > limit || float64(ahead) > limit {
					t.Errorf("more than %v false findings", limit)
				}
			})
		}
	}
}
