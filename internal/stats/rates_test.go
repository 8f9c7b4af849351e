package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func ratePair(passedBefore, before, passedAfter, after int) RatePair {
	return RatePair{Rate{passedBefore, before}, Rate{passedAfter, after}}
}

// The data are the examples of R's fisher.test and mantelhaen.test, and the values are what R gives.
func TestRateTestMatchesR(t *testing.T) {
	rabbits := []RatePair{ratePair(0, 6, 0, 5), ratePair(3, 6, 0, 6), ratePair(6, 6, 2, 6), ratePair(5, 6, 6, 6), ratePair(2, 2, 5, 5)}
	berkeley := []RatePair{
		ratePair(512, 825, 89, 108), ratePair(353, 560, 17, 25), ratePair(120, 325, 202, 593),
		ratePair(138, 417, 131, 375), ratePair(53, 191, 94, 393), ratePair(22, 373, 24, 341),
	}
	for name, test := range map[string]struct {
		pairs []RatePair
		want  float64
	}{
		"tea":         {[]RatePair{ratePair(3, 4, 1, 4)}, 0.2428571429},
		"convictions": {[]RatePair{ratePair(10, 13, 2, 17)}, 0.0004651809434},
		"rabbits":     {rabbits, 0.01997245179},
		"berkeley":    {berkeley, 0.8990078388},
		"far tail":    {[]RatePair{ratePair(200, 200, 164, 200)}, 2.576903566e-12},
		"one fewer":   {[]RatePair{ratePair(32, 40, 31, 40)}, 0.5},
		"large":       {[]RatePair{ratePair(85_000, 100_000, 84_500, 100_000)}, 0.0009553903441},
	} {
		if fall, _ := RateTest(test.pairs...); math.Abs(fall/test.want-1) > 1e-8 {
			t.Errorf("%s: p = %.10g, want %.10g", name, fall, test.want)
		}
	}
	if _, rise := RateTest(berkeley...); math.Abs(rise-0.115993669) > 1e-8 {
		t.Errorf("berkeley: the p of a rise = %.10g, want 0.115993669", rise)
	}
}

// The values are from Newcombe, Statistics in Medicine 17 (1998), table II, method 10.
func TestRateChangeMatchesNewcombe(t *testing.T) {
	for _, test := range []struct {
		pair      RatePair
		low, high float64
	}{
		{ratePair(48, 80, 56, 70), 0.0524, 0.3339}, {ratePair(3, 10, 9, 10), 0.1705, 0.8090}, {ratePair(2, 7, 6, 7), 0.0582, 0.8062},
		{ratePair(0, 29, 5, 56), -0.0381, 0.1926}, {ratePair(0, 20, 0, 10), -0.1611, 0.2775}, {ratePair(0, 20, 10, 10), 0.6791, 1},
	} {
		if _, got := RateChange(test.pair); math.Abs(got[0]-test.low) > 5e-5 || math.Abs(got[1]-test.high) > 5e-5 {
			t.Errorf("%v: %.4f, want %v to %v", test.pair, got, test.low, test.high)
		}
	}
}

func TestWilson(t *testing.T) {
	for rate, want := range map[Rate]Interval{{81, 263}: {0.2553, 0.3662}, {10, 10}: {0.7225, 1}, {0, 1}: {0, 0.7935}} {
		if got := rate.Wilson(); math.Abs(got[0]-want[0]) > 5e-5 || math.Abs(got[1]-want[1]) > 5e-5 {
			t.Errorf("%v: %v, want %v", rate, got, want)
		}
	}
}

// Pooled, these two would show a large fall: the hard one merely ran more often the second time.
func TestStrataAreNotPooled(t *testing.T) {
	pairs := []RatePair{ratePair(90, 100, 9, 10), ratePair(1, 10, 10, 100)}
	fall, _ := RateTest(pairs...)
	if change, _ := RateChange(pairs...); fall < 0.5 || math.Abs(change) > 1e-12 {
		t.Errorf("p = %v and change = %v, want no sign of a fall", fall, change)
	}
}

func drawRate(random *rand.Rand, share float64, total int) Rate {
	r := Rate{Total: total}
	for range total {
		if random.Float64() < share {
			r.Passed++
		}
	}
	return r
}

func TestTheIntervalOfSeveralPairsCoversTheTruth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const trials = 1000
	covered := 0
	for range trials {
		var pairs []RatePair
		for i := range 10 {
			share := 0.55 + 0.05*float64(i)
			pairs = append(pairs, RatePair{drawRate(random, share, 20), drawRate(random, share-0.1, 10+i)})
		}
		if _, interval := RateChange(pairs...); interval[0] <= -0.1 && -0.1 <= interval[1] {
			covered++
		}
	}
	if covered < 930 || covered > 985 {
		t.Errorf("covered %d of %d, want about 95%%", covered, trials)
	}
}

func TestADetectableFallIsDetected(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, test := range []struct {
		level float64
		pairs []RatePair
	}{
		{0.025, slices.Repeat([]RatePair{ratePair(34, 40, 0, 40)}, 20)},
		{0.025, slices.Repeat([]RatePair{ratePair(1, 1, 0, 1)}, 20)},
		{0.00125, []RatePair{ratePair(34, 40, 0, 40)}},
		{0.05, []RatePair{ratePair(200, 200, 0, 200)}},
		{0.05, []RatePair{ratePair(10, 10, 0, 10)}},
		{0.05, []RatePair{ratePair(90, 100, 0, 10)}},
	} {
		fall, ok := DetectableFall(test.level, 0.8, test.pairs...)
		const trials = 400
		detected := 0
		for range trials {
			for i, p := range test.pairs {
				test.pairs[i].After = drawRate(random, p.Before.Share()-fall, p.After.Total)
			}
			if p, _ := RateTest(test.pairs...); WithinLevel(p, test.level) {
				detected++
			}
		}
		if share := float64(detected) / trials; !ok || share < 0.72 || share > 0.93 {
			t.Errorf("%d of %v: a fall of %v (%v) was detected in %v of trials, want about 0.8", len(test.pairs), test.pairs[0], fall, ok, share)
		}
	}
	if fall, ok := DetectableFall(0.05, 0.8, ratePair(2, 2, 0, 2)); ok {
		t.Errorf("two trials detect a fall of %v", fall)
	}
}

func TestTrialsToShowFall(t *testing.T) {
	// From all to none, p is 1/C(2n, n): 1/20 for 3, 1/924 for 6.
	if got := [...]int{TrialsToShowFall(0.05, 1), TrialsToShowFall(0.00125, 1), TrialsToShowFall(0.05, 0.5)}; got != [...]int{3, 6, 8} {
		t.Errorf("got %v", got)
	}
}
