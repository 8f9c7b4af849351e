package stats

import (
	"math"
	"slices"
	"sort"
)

// DetectableFall returns the smallest fall in every pair's true rate that [RateTest] would detect with probability
// power, at the given significance level. The fall is measured from Before. Only the totals of After are read. ok is
// false if even a fall to no passes would not be detected.
//
// The result is a normal approximation with a continuity correction, in steps of 0.001.
func DetectableFall(level, power float64, pairs ...RatePair) (fall float64, ok bool) {
	worst, highest := slices.Clone(pairs), 0.0
	for i, p := range pairs {
		worst[i].After.Passed, highest = 0, max(highest, p.Before.Share())
	}
	if p, _ := RateTest(worst...); !WithinLevel(p, level) {
		return 0, false
	}
	const steps = 1000
	zLevel, zPower := zAbove(level), zAbove(1-power)
	step := sort.Search(steps, func(step int) bool {
		var shortfall, varianceUnchanged, varianceFallen float64
		for _, p := range pairs {
			after, all := float64(p.After.Total), float64(p.Before.Total+p.After.Total)
			rate, w := max(p.Before.Share()-float64(step)/steps, 0), p.weight()
			passes, noise := float64(p.Before.Passed)+after*rate, after*rate*(1-rate)
			shortfall += w * (p.Before.Share() - rate)
			varianceUnchanged += w * max(passes*(all-passes)-noise, 0) / (all * (all - 1))
			varianceFallen += w * w / (after * after) * noise
		}
		return shortfall-0.5 >= zLevel*math.Sqrt(varianceUnchanged)+zPower*math.Sqrt(varianceFallen)
	})
	return min(float64(step)/steps, highest), true
}

// TrialsToShowFall returns the fewest trials, both before and after, with which [RateTest] detects that a pass rate
// fell from share to 0. share and level must be above 0.
func TrialsToShowFall(level, share float64) int {
	for n := 1; ; n++ {
		passed := int(share*float64(n) + 1e-9)
		if p, _ := RateTest(RatePair{Rate{passed, n}, Rate{0, n}}); WithinLevel(p, level) {
			return n
		}
	}
}
