package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

const (
	// MaxValue is the largest magnitude of a usable value. Below it, no sum or interval overflows.
	MaxValue = 1e150
	// rounding is a relative tolerance. A gap smaller than rounding times the values' size is floating-point error.
	rounding = 1e-13
)

// Usable reports whether a value can be in a Sample. Callers count the others and say that they left them out.
func Usable(value float64) bool { return math.Abs(value) <= MaxValue }

// A Run is one measurement. Seed is empty when the run has none.
type Run struct {
	Value float64
	Seed  string
}

// A Sample is the runs of one variant. Runs that repeat a seed are not independent, so they count once, as their mean.
type Sample struct {
	N           int // runs
	Independent int // runs, counting each seed once
	Mean        float64
	// Interval is Student's 95% interval for the mean. It is nil with fewer than two independent runs,
	// and a single point when they are all equal.
	Interval *Interval

	spread spread
	seeds  []string // in the order of the runs, so that sums do not depend on a map's order
	bySeed map[string]float64
}

// NewSample summarises runs, whose values must all be Usable. There may be none.
func NewSample(runs []Run) Sample {
	s := Sample{N: len(runs), bySeed: map[string]float64{}}
	values := make([]float64, 0, len(runs))
	repeats := map[string]float64{}
	for _, run := range runs {
		if run.Seed == "" {
			values = append(values, run.Value)
			continue
		}
		if repeats[run.Seed]++; repeats[run.Seed] == 1 {
			s.seeds = append(s.seeds, run.Seed)
		}
		s.bySeed[run.Seed] += (run.Value - s.bySeed[run.Seed]) / repeats[run.Seed]
	}
	for _, seed := range s.seeds {
		values = append(values, s.bySeed[seed])
	}
	s.spread = spreadOf(values, 0)
	s.Independent, s.Mean = len(values), s.spread.mean
	if n := s.spread.n; n >= 2 {
		s.Interval = around(s.Mean, critical(Alpha, n-1)*s.spread.sd/math.Sqrt(n))
	}
	return s
}

// A spread describes independent values.
type spread struct {
	n, mean, sd float64
	step        float64 // the smallest gap between two different values, or 0 when all are equal
	size        float64 // the largest magnitude among the values and what they were computed from
}

// spreadOf sorts values in place. They were computed from numbers of up to the given size.
func spreadOf(values []float64, size float64) spread {
	if len(values) == 0 {
		return spread{}
	}
	slices.Sort(values)
	s := spread{n: float64(len(values)), size: max(size, -values[0], values[len(values)-1])}
	for i, value := range values {
		s.mean += value
		if gap := value - values[max(i-1, 0)]; gap > s.size*rounding {
			s.step = smallerStep(s.step, gap)
		}
	}
	if s.step == 0 {
		s.mean = values[len(values)/2] // a sum would turn three runs of 0.1 into 0.10000000000000002
		return s
	}
	s.mean /= s.n
	for _, value := range values {
		s.sd = math.Hypot(s.sd, value-s.mean) // unlike a sum of squares, it cannot underflow
	}
	s.sd /= math.Sqrt(s.n - 1)
	return s
}

// smallerStep is the smaller of two steps, where 0 means none.
func smallerStep(a, b float64) float64 {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

func around(centre, margin float64) *Interval { return &Interval{centre - margin, centre + margin} }

// critical is the t that Student's distribution exceeds, on either side, with probability alpha.
func critical(alpha, df float64) float64 {
	x := mathext.InvRegIncBeta(df/2, 0.5, alpha)
	return math.Sqrt(df * (1 - x) / x)
}
