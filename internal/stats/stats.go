// Package stats says whether a difference between runs is real or could be chance. All three families use it.
// It does no I/O, reads no clock and draws no random numbers, so the same runs always get the same answer.
package stats

// Alpha is how often chance alone may be reported as a finding. Intervals are at 1-Alpha, which is 95%.
const Alpha = 0.05

// An Interval is a low and a high bound. As JSON it is [low, high].
type Interval [2]float64
