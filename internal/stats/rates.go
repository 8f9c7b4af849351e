package stats

import "math"

// A Rate is how many of some independent trials passed. Total must be at least 1.
type Rate struct{ Passed, Total int }

// Share returns the rate as a number from 0 to 1.
func (r Rate) Share() float64 { return float64(r.Passed) / float64(r.Total) }

// A RatePair is one thing's rate at two times. Where a function takes several, each is a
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
	// Exact in theory, but not after rounding.
	if r.Passed == 0 {
		low = 0
	}
	if r.Passed == r.Total {
		high = 1
	}
	return Interval{low, high}
}

// RateChange returns After less Before, and a 95% interval for that. There must be at least one pair.
//
// For one pair the interval is Newcombe's, which is built from the two Wilson intervals. Several
// pairs are averaged with Mantel-Haenszel weights, and their intervals are combined in the same way.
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

// AveragePair returns one pair to stand for several that are not independent, because each
// trial counts in up to overlap of them. Its shares are the means of theirs. Its totals are
// small enough that a test of it holds its level however the pairs are correlated.
//
// The variance of a mean of k shares is at most overlap/k times that of one share at their mean,
// whose total is the harmonic mean of theirs.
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
