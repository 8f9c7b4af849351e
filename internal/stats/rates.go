package stats

import "math"

// A Rate is how many of some independent trials passed. Total must be at least 1.
type Rate struct{ Passed, Total int }

// Share returns the rate as a number from 0 to 1.
func (r Rate) Share() float64 { return float64(r.Passed) / float64(r.Total) }

// A RatePair is one rate measured twice: before and after a change. Where a function takes several pairs, each is a
// stratum: its two rates are compared with each other, and never with those of another pair.
type RatePair struct{ Before, After Rate }

// weight is the pair's Mantel-Haenszel weight.
func (p RatePair) weight() float64 {
	return float64(p.Before.Total) * float64(p.After.Total) / float64(p.Before.Total+p.After.Total)
}

// zAbove returns the point of the standard normal distribution that has the given share above it.
func zAbove(share float64) float64 { return math.Sqrt2 * math.Erfcinv(2*share) }

// Wilson returns the Wilson score interval, at 95%. Unlike the usual interval,
// it does not shrink to a point when every trial passes.
func (r Rate) Wilson() Interval {
	k, n, z := float64(r.Passed), float64(r.Total), zAbove(Alpha/2)
	centre := (k + z*z/2) / (n + z*z)
	spread := z * math.Sqrt(k*(n-k)/n+z*z/4) / (n + z*z)
	low, high := centre-spread, centre+spread
	// These bounds are exactly 0 and 1 in theory, but rounding can move them.
	if r.Passed == 0 {
		low = 0
	}
	if r.Passed == r.Total {
		high = 1
	}
	return Interval{low, high}
}

// RateChange returns After minus Before, and a 95% interval for that. There must be at least one pair.
//
// For one pair the interval is Newcombe's, which is built from the two Wilson intervals. Several pairs are averaged
// with Mantel-Haenszel weights, and their intervals are combined in the same way.
func RateChange(pairs ...RatePair) (change float64, interval Interval) {
	var weights, down, up float64
	for _, p := range pairs {
		w, before, after := p.weight(), p.Before.Share(), p.After.Share()
		was, is := p.Before.Wilson(), p.After.Wilson()
		weights += w
		change += w * (after - before)
		down = math.Hypot(down, w*math.Hypot(after-is[0], was[1]-before))
		up = math.Hypot(up, w*math.Hypot(is[1]-after, before-was[0]))
	}
	return change / weights, Interval{max((change-down)/weights, -1), min((change+up)/weights, 1)}
}

// AveragePair merges pairs that are not independent into one pair. overlap is the most pairs that one trial counts
// in. The result's shares are the means of the pairs' shares. Its totals are reduced, so that a test of it keeps its
// significance level however the pairs are correlated.
//
// Each total is k/overlap times the harmonic mean of the k totals. The variance of the mean share is at most that of
// one share with this total.
func AveragePair(overlap int, pairs ...RatePair) RatePair {
	average := func(side func(RatePair) Rate) Rate {
		var shares, inverses float64
		for _, p := range pairs {
			shares, inverses = shares+side(p).Share(), inverses+1/float64(side(p).Total)
		}
		k := float64(len(pairs))
		total := math.Round(k / inverses * k / float64(overlap))
		return Rate{int(math.Round(shares / k * total)), int(total)}
	}
	return RatePair{average(func(p RatePair) Rate { return p.Before }), average(func(p RatePair) Rate { return p.After })}
}
