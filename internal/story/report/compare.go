package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/stats"
	"github.com/ethogram/ethogram/internal/story"
)

// An Outcome is what a [Comparison] shows.
type Outcome string

// The outcomes. There is no outcome "the same", because more runs could always reveal a small difference.
const (
	Worse    Outcome = "worse"
	Better   Outcome = "better"
	NotShown Outcome = "notShown"
)

// power is the probability that the test detects a drop of size DetectableDrop.
const power = 0.8

// A Comparison compares a pass rate with the baseline's, for one Story or for the whole suite.
type Comparison struct {
	Outcome    Outcome `json:"outcome"`
	Before     Counts  `json:"before"`
	After      Counts  `json:"after"`
	Difference float64 `json:"difference"` // after minus before, from -1 to 1
	// FallenTakes are the replayed takes, counted from 1, that passed in the baseline and do not now.
	FallenTakes []int `json:"fallenTakes,omitempty"`
	*Test             // nil under replay, which involves no chance
}

// Counts are the runs on one side of a Comparison.
type Counts struct {
	Passed int `json:"passedRuns"`
	Total  int `json:"totalRuns"`
}

// A Test is the statistical test behind an Outcome.
type Test struct {
	Interval Interval `json:"interval95"` // of the difference
	P        float64  `json:"p"`          // one-sided, in the direction of the difference
	Level    float64  `json:"level"`      // this test's share of the build's alpha
	// DetectableDrop is 0 if these runs could not have shown any drop.
	DetectableDrop float64 `json:"detectableDrop,omitzero"`
	// RepeatsNeeded is set if the runs were too few to show even a drop to zero passes. It is the number of runs
	// that could.
	RepeatsNeeded int `json:"repeatsNeeded,omitzero"`
}

func (c *Comparison) is(outcome Outcome) bool { return c != nil && c.Outcome == outcome }

func (c *Comparison) fell() bool {
	return c.After.Passed*c.Before.Total < c.Before.Passed*c.After.Total
}

// counted returns a Comparison with no outcome yet, and the interval of its difference.
func counted(pairs ...stats.RatePair) (*Comparison, Interval) {
	difference, interval := stats.RateChange(pairs...)
	c := &Comparison{Outcome: NotShown, Difference: difference}
	for _, p := range pairs {
		c.Before = Counts{c.Before.Passed + p.Before.Passed, c.Before.Total + p.Before.Total}
		c.After = Counts{c.After.Passed + p.After.Passed, c.After.Total + p.After.Total}
	}
	return c, Interval{interval[0], interval[1]}
}

// compareReplay compares replayed runs. They use the same model answers, so any difference is real and needs no
// test. Takes are compared one by one, so that a fixed take cannot hide a broken one.
func compareReplay(before *pastStory, after *Story) *Comparison {
	pair := stats.RatePair{Before: before.rate(), After: after.rate()}
	var fallen []int
	if len(before.Runs) == before.TotalRuns && slices.ContainsFunc(after.Runs, func(r Run) bool { return r.Replay != nil }) {
		takes := before.Runs[:min(len(before.Runs), len(after.Runs))]
		pair.Before = stats.Rate{Total: len(takes)}
		for i, take := range takes {
			if take.Evaluation.Verdict != story.Pass {
				continue
			}
			if pair.Before.Passed++; after.Runs[i].Verdict() != story.Pass {
				fallen = append(fallen, i+1)
			}
		}
	}
	c, _ := counted(pair)
	if c.FallenTakes = fallen; fallen != nil || c.fell() {
		c.Outcome = Worse
	} else if c.Difference > 0 {
		c.Outcome = Better
	}
	return c
}

// compareSamples tests the pass rate of one Story, or of several together. Each Story is then one stratum of the
// test.
func compareSamples(level float64, pairs ...stats.RatePair) *Comparison {
	c, interval := counted(pairs...)
	fall, rise := stats.RateTest(pairs...)
	c.Test = &Test{Interval: interval, P: min(fall, rise), Level: level}
	c.DetectableDrop, _ = stats.DetectableFall(level, power, pairs...)
	if stats.WithinLevel(fall, level) {
		c.Outcome = Worse
	} else if stats.WithinLevel(rise, level) {
		c.Outcome = Better
	}
	return c
}

// compareSuite tests all the Stories together. overlap is the result of [overlapOf]. If several Stories judge the
// same recorded run, one bad run may fail all of them. A stratified test would count that run many times, so the
// Stories' average is tested instead.
func compareSuite(level float64, overlap int, pairs []stats.RatePair) *Comparison {
	if overlap == 1 {
		return compareSamples(level, pairs...)
	}
	c := compareSamples(level, stats.AveragePair(overlap, pairs...))
	all, _ := counted(pairs...)
	c.Before, c.After = all.Before, all.After
	return c
}

// overlapOf returns the largest number of Stories that judged the same run. A Brief Story does not keep all its
// runs, so it is assumed to have judged every run.
func overlapOf(stories []*Story) int {
	most, brief := 0, 0
	judges := map[string]int{}
	for _, s := range stories {
		if s.Brief {
			brief++
			continue
		}
		for _, run := range s.Runs {
			if run.Source != "" && run.Error == nil {
				judges[run.Source]++
				most = max(most, judges[run.Source])
			}
		}
	}
	return min(max(most+brief, 1), len(stories))
}

// repeatsNeeded returns the number of runs needed to show a drop to zero passes, or 0 if the pair has enough. It
// assumes that the baseline passed at least half of its runs. From a lower rate, even very many runs could show
// little.
func repeatsNeeded(level float64, pair stats.RatePair) int {
	share := max(pair.Before.Share(), 0.5)
	pair.Before.Passed, pair.After.Passed = max(pair.Before.Passed, pair.Before.Total/2), 0
	if p, _ := stats.RateTest(pair); stats.WithinLevel(p, level) {
		return 0
	}
	return stats.TrialsToShowFall(level, share)
}

// Compare compares the report with a baseline, and sets its Comparisons and Changes. alpha is the accepted
// probability, for the whole build, of reporting noise as a regression.
//
// Half of alpha goes to the test of the suite, and the Stories share the other half. In a build of N shards, each
// shard uses alpha/N.
func (r *Report) Compare(baseline *Baseline, alpha float64) {
	past := baseline.byID()
	var sampled []*Story
	var pairs []stats.RatePair
	for i := range r.Stories {
		s := &r.Stories[i]
		if obstacleTo(past[s.ID], s) != nil || s.Rates == nil {
			continue
		}
		if s.Model == Replayed {
			s.Comparison = compareReplay(past[s.ID], s)
		} else {
			sampled, pairs = append(sampled, s), append(pairs, stats.RatePair{Before: past[s.ID].rate(), After: s.rate()})
		}
	}
	level := alpha / float64(max(r.Selection.Shard.count, 1))
	if len(pairs) > 1 { // with one Story, the Story's test and the suite's are the same test
		level /= 2
	}
	for i, s := range sampled {
		s.Comparison = compareSamples(level/float64(len(pairs)), pairs[i])
		s.Comparison.RepeatsNeeded = repeatsNeeded(s.Comparison.Level, pairs[i])
	}
	if len(pairs) > 0 {
		r.Comparison = compareSuite(level, overlapOf(sampled), pairs)
	}

	r.Changes = []Change{}
	for i := range r.Stories {
		s := &r.Stories[i]
		if c := changeOf(past[s.ID], s); c.Kind != "" && !s.interrupted() {
			r.Changes = append(r.Changes, c)
		}
	}
	for _, s := range baseline.absentFrom(r) {
		r.Changes = append(r.Changes, Change{ID: s.ID, Kind: Missing, Before: &s.Tally})
	}
	sortChanges(r.Changes)
}

func (b *Baseline) byID() map[string]*pastStory {
	past := make(map[string]*pastStory, len(b.Stories))
	for i, s := range b.Stories {
		past[s.ID] = &b.Stories[i]
	}
	return past
}

func (b *Baseline) absentFrom(r *Report) (absent []*pastStory) {
	past := b.byID()
	for _, s := range r.Stories {
		delete(past, s.ID)
	}
	for i, s := range b.Stories {
		if past[s.ID] != nil {
			absent = append(absent, &b.Stories[i])
		}
	}
	return absent
}

// An obstacle is a reason why a Story's pass rate cannot be compared with the baseline's.
type obstacle struct {
	why string
	// onItsOwn says that the Story can still be judged, as if there were no baseline.
	onItsOwn bool
}

func obstacleTo(before *pastStory, after *Story) *obstacle {
	switch {
	case after.Verdict == NotEvaluated:
		why := "it was not evaluated"
		if run := after.Telling(); run != nil && run.Error != nil {
			why += " (" + run.Error.Code + ")"
		}
		return &obstacle{why: why}
	case before == nil:
		return &obstacle{"it is new", true}
	case before.edited(after):
		return &obstacle{"it has been edited since the baseline", true}
	case before.rate().Total == 0:
		return &obstacle{"the baseline has no verdict on it", true}
	case before.Model == Replayed && after.Model != Replayed:
		return &obstacle{why: "the baseline's runs are replayed takes, which are no fresh samples; make the baseline with --model live or record"}
	case before.Model == "" && after.Model == Replayed:
		return &obstacle{why: "these runs are replayed takes, which are no fresh samples; run it live, or make the baseline with --model replay"}
	}
	return nil
}

// Words returns the outcome as people read it.
func (o Outcome) Words() string {
	if o == NotShown {
		return "not shown to differ"
	}
	return string(o)
}

func (c Counts) String() string { return fmt.Sprintf("%d/%d", c.Passed, c.Total) }

// Change gives the difference in percentage points, with its interval.
func (c *Comparison) Change() string {
	if n := len(c.FallenTakes); n > 0 {
		return fmt.Sprintf("%s points under replay, where take %d no longer passes%s", points(c.Difference), c.FallenTakes[0], andMore(n-1))
	}
	if c.Test == nil {
		return points(c.Difference) + " points under replay"
	}
	return fmt.Sprintf("%s points (95%% interval %s to %s)", points(c.Difference), points(c.Interval.Low), points(c.Interval.High))
}

// Grounds returns the difference as text. If the rate changed and was tested, it adds the p-value and the level.
func (c *Comparison) Grounds() string {
	if c.Test == nil || c.Difference == 0 {
		return c.Change()
	}
	p := fmt.Sprintf("p = %.2g", c.P)
	if c.P < 1e-6 {
		p = "p < 1e-06"
	}
	return fmt.Sprintf("%s, %s against a level of %.2g", c.Change(), p, c.Level)
}

func (c *Comparison) String() string {
	return fmt.Sprintf("%s: %s → %s, %s", c.Outcome.Words(), c.Before, c.After, c.Grounds())
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" (nor do %d more)", n)
}

func points(share float64) string {
	if math.Abs(share) < 0.0005 {
		return "0"
	}
	return strings.TrimSuffix(fmt.Sprintf("%+.1f", 100*share), ".0")
}

// Sensitivity says in words how large a drop the runs could have detected. It is empty if nothing was tested.
func (r *Report) Sensitivity() string {
	if r.Comparison == nil {
		return ""
	}
	size := func(drop float64) string { return fmt.Sprintf("%.0f", math.Ceil(100*drop-1e-9)) }
	least, most, tested, blind := 1.0, 0.0, 0, 0
	for _, s := range r.Stories {
		if c := s.Comparison; c != nil && c.Test != nil {
			if tested++; c.DetectableDrop == 0 {
				blind++
			} else {
				least, most = min(least, c.DetectableDrop), max(most, c.DetectableDrop)
			}
		}
	}
	if r.Comparison.DetectableDrop == 0 {
		return "These runs could not have detected a drop of any size."
	}
	text := fmt.Sprintf("These runs would detect, %.0f%% of the time, a drop of %s points", 100*power, size(r.Comparison.DetectableDrop))
	switch alone := strings.TrimPrefix(size(least)+" to "+size(most), size(most)+" to "); {
	case tested == 1:
		return text + "."
	case blind == tested:
		return text + " in every Story. They could not detect any drop in one Story alone."
	case blind > 0:
		return fmt.Sprintf("%s in every Story, or of %s points in one. In %d of them, no drop could be detected.", text, alone, blind)
	default:
		return fmt.Sprintf("%s in every Story, or of %s points in one.", text, alone)
	}
}
