package stats

import "slices"

// negligible is the chance below which an outcome is left out of a distribution. This keeps the distribution about 20
// standard deviations wide, however many trials there are.
const negligible = 1e-22

// RateTest returns two one-sided p-values. fall is the chance that After would have so few
// passes if nothing had changed, and rise is the chance that it would have so many.
//
// For one pair this is Fisher's exact test. For several it is the exact form of the
// Cochran-Mantel-Haenszel test. A p-value below about 1e-20 may be returned as 0.
func RateTest(pairs ...RatePair) (fall, rise float64) {
	total, observed := countChances{chances: []float64{1}}, 0
	for _, p := range pairs {
		total, observed = total.plus(hypergeometric(p)), observed+p.After.Passed
	}
	for i, chance := range total.chances {
		if total.first+i <= observed {
			fall += chance
		}
		if total.first+i >= observed {
			rise += chance
		}
	}
	return min(fall, 1), min(rise, 1)
}

// WithinLevel reports whether a p-value is at most level. It allows for rounding error, because exact p-values such
// as 1/20 often equal the level.
func WithinLevel(p, level float64) bool { return p <= level*(1+1e-9) }

// countChances is the distribution of a count: chances[i] is the chance of first+i.
type countChances struct {
	first   int
	chances []float64
}

// hypergeometric returns the distribution of After's passes, if the pair's passes fell on its trials at random.
func hypergeometric(p RatePair) countChances {
	drawn, all, passes := p.After.Total, p.Before.Total+p.After.Total, p.Before.Passed+p.After.Passed
	// ratio is the chance of k+1 over that of k. Walking out from the mode needs no factorial, and cannot overflow.
	ratio := func(k int) float64 {
		return float64(passes-k) * float64(drawn-k) / (float64(k+1) * float64(all-passes-drawn+k+1))
	}
	mode := int(float64(drawn+1) * float64(passes+1) / float64(all+2))
	first, chances := mode, []float64{1}
	for chance := 1.0; first > max(0, passes+drawn-all) && chance > negligible; first-- {
		chance /= ratio(first - 1)
		chances = append(chances, chance)
	}
	slices.Reverse(chances)
	for k, chance := mode, 1.0; k < min(passes, drawn) && chance > negligible; k++ {
		chance *= ratio(k)
		chances = append(chances, chance)
	}
	var sum float64
	for _, chance := range chances {
		sum += chance
	}
	for i := range chances {
		chances[i] /= sum
	}
	return countChances{first, chances}
}

// plus returns the distribution of the sum of two independent counts.
func (a countChances) plus(b countChances) countChances {
	sum := countChances{a.first + b.first, make([]float64, len(a.chances)+len(b.chances)-1)}
	for i, x := range a.chances {
		for j, y := range b.chances {
			sum.chances[i+j] += x * y
		}
	}
	for sum.chances[0] < negligible {
		sum.first, sum.chances = sum.first+1, sum.chances[1:]
	}
	for sum.chances[len(sum.chances)-1] < negligible {
		sum.chances = sum.chances[:len(sum.chances)-1]
	}
	return sum
}
