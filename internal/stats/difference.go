package stats

import (
	"cmp"
	"math"
)

// A Goal says which way is better.
type Goal string

// The goals.
const (
	Max Goal = "max"
	Min Goal = "min"
)

// Order sorts values best first.
func (g Goal) Order(a, b float64) int {
	if g == Min {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(b, a)
}

// A Verdict is what runs show about a difference. There is no verdict for "the same", because more runs could always
// reveal a small difference.
type Verdict string

// The verdicts.
const (
	Better  Verdict = "better"
	Worse   Verdict = "worse"
	Unclear Verdict = "too_few_runs"
)

// Words is the verdict as it is shown to people.
func (v Verdict) Words() string {
	if v == Unclear {
		return "too few runs to tell"
	}
	return string(v)
}

// A Difference is a variant's mean minus its baseline's mean.
type Difference struct {
	Mean float64 `json:"mean"`
	// Interval allows for the number of comparisons: with 95% confidence, all of their intervals hold at once.
	// It is nil when a side has fewer than two independent runs, or when no run differs from any other.
	Interval *Interval `json:"interval"`
	// Pairs is the number of shared seeds that Mean and Interval come from, or 0 when the runs were not paired.
	Pairs   int     `json:"pairs"`
	Verdict Verdict `json:"verdict"` // Better or Worse when Interval leaves out zero
}

// Compare says how a variant differs from a baseline, as one of several comparisons (Bonferroni's correction).
// Runs are paired by seed when the samples share two seeds or more, and those cover half of the smaller sample.
func Compare(variant, baseline Sample, goal Goal, comparisons int) Difference {
	alpha := Alpha / float64(max(comparisons, 1))
	var d Difference
	var margin float64
	switch pairs := pairsOf(variant, baseline); {
	case variant.N == 0 || baseline.N == 0:
	case pairs.n >= 2 && 2*pairs.n >= min(variant.spread.n, baseline.spread.n):
		d.Mean, d.Pairs = pairs.mean, int(pairs.n)
		margin = pairedMargin(pairs, alpha)
	default:
		d.Mean = variant.Mean - baseline.Mean
		margin = unpairedMargin(variant.spread, baseline.spread, alpha)
	}
	if margin > 0 {
		d.Interval = around(d.Mean, margin)
	}
	switch {
	case d.Interval == nil || math.Abs(d.Mean) <= margin:
		d.Verdict = Unclear
	case goal.Order(d.Mean, 0) < 0:
		d.Verdict = Better
	default:
		d.Verdict = Worse
	}
	return d
}

// pairsOf describes the variant's values minus the baseline's, over the seeds that both have.
func pairsOf(variant, baseline Sample) spread {
	seeds := variant.seeds
	if len(baseline.seeds) < len(seeds) {
		seeds = baseline.seeds
	}
	differences := make([]float64, 0, len(seeds))
	for _, seed := range seeds {
		a, inVariant := variant.bySeed[seed]
		if b, inBaseline := baseline.bySeed[seed]; inVariant && inBaseline {
			differences = append(differences, a-b)
		}
	}
	return spreadOf(differences, max(variant.spread.size, baseline.spread.size))
}

// leastSD returns a lower bound for a standard deviation: half of step, the smallest gap between two values. If step
// is 0, the difference of the means is used as the gap. Scores such as 0 or 1 often tie by chance. Without the bound,
// a t-test would treat two wins against two losses as certain. Values with no ties always have a larger deviation, so
// the bound does not affect them.
func leastSD(step, difference, size float64) float64 {
	if step == 0 && math.Abs(difference) > size*rounding {
		step = math.Abs(difference)
	}
	return step / 2
}

func pairedMargin(pairs spread, alpha float64) float64 {
	sd := max(pairs.sd, leastSD(pairs.step, pairs.mean, pairs.size))
	return critical(alpha, pairs.n-1) * sd / math.Sqrt(pairs.n)
}

// unpairedMargin returns the wider of Welch's margin and Student's pooled margin, or 0 if there is too little data.
// Welch's margin alone is too narrow when a large sample is compared with two or three values that happen to be
// close.
func unpairedMargin(a, b spread, alpha float64) float64 {
	least := leastSD(smallerStep(a.step, b.step), a.mean-b.mean, max(a.size, b.size))
	if a.n < 2 || b.n < 2 || least == 0 {
		return 0
	}
	// Variances are in units of the larger one, so that no square underflows.
	unit := max(a.sd, b.sd, least)
	va, vb := square(max(a.sd, least)/unit), square(max(b.sd, least)/unit)
	ea, eb := va/a.n, vb/b.n
	welch := critical(alpha, square(ea+eb)/(square(ea)/(a.n-1)+square(eb)/(b.n-1))) * math.Sqrt(ea+eb)
	df := a.n + b.n - 2
	pooled := critical(alpha, df) * math.Sqrt(((a.n-1)*va+(b.n-1)*vb)/df*(1/a.n+1/b.n))
	return unit * max(welch, pooled)
}

func square(x float64) float64 { return x * x }
