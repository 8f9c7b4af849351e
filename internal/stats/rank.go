package stats

import (
	"cmp"
	"slices"
)

// A Ranking orders variants, and says whether the first is really ahead.
type Ranking struct {
	// Order holds the samples' indexes, best mean first. Ties keep their order, and samples with no runs come last.
	Order []int
	// Behind is each sample's difference from the first, by the sample's index. The first's own is the zero value.
	Behind []Difference
	// Ahead reports that every other sample is Worse than the first. Among equal variants it is true at most 5% of the time.
	Ahead bool
}

// Rank orders samples by their means, and compares each with the first. Any of the samples could have come first by
// chance, so each comparison is corrected for the number of samples.
func Rank(samples []Sample, goal Goal) Ranking {
	r := Ranking{Order: make([]int, len(samples)), Behind: make([]Difference, len(samples)), Ahead: len(samples) > 1}
	for i := range r.Order {
		r.Order[i] = i
	}
	slices.SortStableFunc(r.Order, func(i, j int) int {
		a, b := &samples[i], &samples[j]
		return cmp.Or(cmp.Compare(min(b.N, 1), min(a.N, 1)), goal.Order(a.Mean, b.Mean))
	})
	for i, sample := range samples {
		if best := r.Order[0]; i != best {
			r.Behind[i] = Compare(sample, samples[best], goal, len(samples))
			r.Ahead = r.Ahead && r.Behind[i].Verdict == Worse
		}
	}
	return r
}
