package trials

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/stats"
	"github.com/ethogram/ethogram/internal/textfile"
)

const (
	reportVersion  = 1
	maxReportBytes = 64 << 20
	maxWarnings    = 10
)

// An Outcome is how a trial ended.
type Outcome string

// The outcomes.
const (
	Passed     Outcome = "passed"     // the tree succeeded
	Lasted     Outcome = "lasted"     // it looped for the whole time
	Failed     Outcome = "failed"     // the tree or an expect failed, or the page had an error under FailOnPageError
	Unfinished Outcome = "unfinished" // it was to run once, and the time ran out
	Errored    Outcome = "error"      // the page hung, crashed or left, so the trial says nothing about the tree
)

var outcomes = []Outcome{Passed, Lasted, Failed, Unfinished, Errored}

// OK reports whether nothing went wrong.
func (o Outcome) OK() bool { return o == Passed || o == Lasted }

// The statuses of a report.
const (
	Running    = store.TrialsRunning
	Complete   = "complete"
	Incomplete = store.TrialsIncomplete // it was stopped, or some shards are missing
)

// A Report is the result of a plan, or of as much of it as has been played.
type Report struct {
	Version      int        `json:"version"`
	ID           string     `json:"trials_id"`
	Status       string     `json:"status"`
	Reason       string     `json:"reason,omitempty"` // why it is incomplete
	BehaviorName string     `json:"behavior_name"`
	TreeHash     string     `json:"tree_hash"`
	URL          string     `json:"url"`
	Score        string     `json:"score,omitempty"`
	Goal         stats.Goal `json:"goal"`
	Fingerprint  string     `json:"fingerprint"` // of the plan
	Shard        string     `json:"shard,omitempty"`
	Finished     int        `json:"finished"`
	Planned      int        `json:"planned"`
	PlannedInAll int        `json:"planned_in_all"` // by every shard
	StartedAt    string     `json:"started_at"`
	TookMs       int64      `json:"took_ms"`
	OutsideClock []string   `json:"outside_clock,omitempty"`
	Warnings     []string   `json:"warnings,omitempty"`
	// Ahead says that the first variant is better than each of the others. Verdict says so in words, or why not.
	Ahead    bool      `json:"ahead"`
	Verdict  string    `json:"verdict,omitempty"`
	Variants []Variant `json:"variants"` // best first
}

// A Variant is one set of parameters, with its trials.
type Variant struct {
	Parameters map[string]any    `json:"parameters"`
	N          int               `json:"n"` // trials that have a score
	Mean       *float64          `json:"mean"`
	Interval   *stats.Interval   `json:"interval"`
	Unscored   int               `json:"unscored"`
	Outcomes   map[Outcome]int   `json:"outcomes"`
	Behind     *stats.Difference `json:"behind,omitempty"` // its difference from the first, seed by seed
	Trials     []Trial           `json:"trials"`           // by seed
}

// A Trial is one execution.
type Trial struct {
	Seed        uint32   `json:"seed"`
	Score       *float64 `json:"score"`
	Outcome     Outcome  `json:"outcome"`
	ExecutionID string   `json:"execution_id"` // empty if the page could not be opened
	Ticks       int64    `json:"ticks"`
	DurationMs  int64    `json:"duration_ms"`
	Reason      string   `json:"reason,omitempty"`   // why it is not OK
	NoScore     string   `json:"no_score,omitempty"` // why it has no score
	PageErrors  int      `json:"page_errors,omitempty"`
	PageError   string   `json:"first_page_error,omitempty"`
	Screenshot  string   `json:"screenshot,omitempty"`
	Repeat      string   `json:"repeat,omitempty"` // the command that plays it again, if something was amiss
}

// Amiss reports whether the trial went wrong or has no score.
func (t Trial) Amiss() bool { return !t.Outcome.OK() || t.Score == nil }

// Name gives the parameters as KEY=VALUE, or "" if nothing varies.
func (v Variant) Name() string {
	var words []string
	for _, key := range slices.Sorted(maps.Keys(v.Parameters)) {
		words = append(words, key+"="+jsonText(v.Parameters[key]))
	}
	return strings.Join(words, " ")
}

// Tally counts the outcomes in words, such as "48 lasted, 2 failed".
func (v Variant) Tally() string {
	var words []string
	for _, outcome := range outcomes {
		if n := v.Outcomes[outcome]; n > 0 {
			words = append(words, fmt.Sprint(n, " ", outcome))
		}
	}
	if v.Unscored > 0 {
		return fmt.Sprintf("%s (%d with no score)", strings.Join(words, ", "), v.Unscored)
	}
	return strings.Join(words, ", ")
}

// ranked returns a copy of the report with the statistics, the order of the variants and the verdict filled in.
func (r Report) ranked() *Report {
	r.Variants, r.Finished = slices.Clone(r.Variants), 0
	samples := make([]stats.Sample, len(r.Variants))
	for i := range r.Variants {
		samples[i] = r.Variants[i].summarize()
		r.Finished += len(r.Variants[i].Trials)
	}
	ranking := stats.Rank(samples, r.Goal)
	ordered := make([]Variant, len(r.Variants))
	for place, i := range ranking.Order {
		if ordered[place] = r.Variants[i]; place > 0 && samples[i].N > 0 {
			ordered[place].Behind = &ranking.Behind[i]
		}
	}
	r.Variants = ordered
	r.Ahead, r.Verdict = r.judge(ranking.Ahead)
	return &r
}

func (v *Variant) summarize() stats.Sample {
	v.Trials = slices.SortedFunc(slices.Values(v.Trials), func(a, b Trial) int { return cmp.Compare(a.Seed, b.Seed) })
	v.Trials, v.Outcomes = append([]Trial{}, v.Trials...), map[Outcome]int{}
	var runs []stats.Run
	times := map[float64]int{}
	for _, t := range v.Trials {
		if v.Outcomes[t.Outcome]++; t.Score != nil {
			times[*t.Score]++
			runs = append(runs, stats.Run{Value: *t.Score, Seed: strconv.FormatUint(uint64(t.Seed), 10)})
		}
	}
	sample := stats.NewSample(runs)
	v.N, v.Unscored, v.Interval, v.Mean, v.Behind = sample.N, len(v.Trials)-sample.N, sample.Interval, nil, nil
	if v.N > 0 {
		v.Mean = new(sample.Mean)
	}
	// Every score is 0 or 1, so this is a pass rate. Wilson's interval keeps a width even when every trial passes.
	if v.N > 0 && times[0]+times[1] == v.N {
		v.Interval = new(stats.Rate{Passed: times[1], Total: v.N}.Wilson())
	}
	return sample
}

// judge returns whether the first variant is the winner, and the verdict in words. It names no winner if the run is
// incomplete, or if missing scores could explain the lead.
func (r *Report) judge(ahead bool) (bool, string) {
	if len(r.Variants) < 2 {
		return false, ""
	}
	best := r.Variants[0]
	var near []string
	for _, v := range r.Variants[1:] {
		if v.Behind == nil || v.Behind.Verdict != stats.Worse {
			near = append(near, v.Name())
		}
	}
	switch gaps := r.gaps(); {
	case best.N == 0:
		return false, "No trial has a score, so nothing can be compared."
	case r.Status != Complete:
		// Stopping as soon as one variant looks good would produce false winners.
		return false, "No winner is named before every trial has been played."
	case gaps > 0:
		return false, fmt.Sprintf("No winner: %s has the best mean, but has no score on %d of the seeds that others scored on.",
			best.Name(), gaps)
	case ahead:
		return true, fmt.Sprintf("%s is ahead of every other variant, with 95%% confidence.", best.Name())
	case !slices.ContainsFunc(r.Variants[1:], best.differsFrom):
		return false, "No winner: every variant scored the same on each seed. Check that the tree, or the init script, reads what is varied."
	}
	const mostNamed = 3
	if more := len(near) - mostNamed; more > 0 {
		near = append(near[:mostNamed], fmt.Sprint(more, " more"))
	}
	return false, fmt.Sprintf("No winner: %s has the best mean, but these seeds cannot tell it from %s.",
		best.Name(), strings.Join(near, "; "))
}

func (v Variant) differsFrom(other Variant) bool {
	return !slices.EqualFunc(v.Trials, other.Trials, func(a, b Trial) bool { return reflect.DeepEqual(a.Score, b.Score) })
}

// gaps counts the seeds on which the first variant has no score but another variant has one. The first variant might
// have done badly on exactly those seeds.
func (r *Report) gaps() (n int) {
	scored := map[uint32]bool{}
	for _, v := range r.Variants[1:] {
		for _, t := range v.Trials {
			scored[t.Seed] = scored[t.Seed] || t.Score != nil
		}
	}
	for _, t := range r.Variants[0].Trials {
		if t.Score == nil && scored[t.Seed] {
			n++
		}
	}
	return n
}

// ExitCode is 2 if anything is undecided, else 1 if a trial failed, else 0.
func (r *Report) ExitCode() (code int) {
	for _, v := range r.Variants {
		for _, t := range v.Trials {
			switch {
			case t.Outcome == Failed:
				code = 1
			case t.Amiss():
				return 2
			}
		}
	}
	if r.Status != Complete {
		return 2
	}
	return code
}

// Stored returns a report from the project's database; an empty id means the newest.
func Stored(ctx context.Context, p *engine.Project, id string) (*Report, error) {
	row, err := p.Stored().Trials(ctx, id)
	if err != nil {
		return nil, err
	}
	r, err := parseReport(row.ReportJSON)
	if err != nil {
		return nil, fault.New(store.CodeDatabase, "the trials %s cannot be read: %w", row.ID, err)
	}
	if r.Status != row.Status {
		r.Status, r.Reason = row.Status, "the process that ran them is gone"
	}
	return r, nil
}

func parseReport(text string) (*Report, error) {
	r := &Report{}
	if err := json.Unmarshal([]byte(text), r); err != nil {
		return nil, err
	}
	if r.Version != reportVersion || r.Fingerprint == "" || len(r.Variants) == 0 || len(r.Variants) > MaxVariants {
		return nil, fmt.Errorf("it is not a report of trials in version %d", reportVersion)
	}
	for _, v := range r.Variants {
		for _, t := range v.Trials {
			if !slices.Contains(outcomes, t.Outcome) || t.Score != nil && !stats.Usable(*t.Score) {
				return nil, fmt.Errorf("the trial of seed %d has an outcome or a score that none can have", t.Seed)
			}
		}
	}
	return r, nil
}

// Merge reads the JSON reports of a plan's shards, and ranks their trials together.
func Merge(paths []string) (*Report, error) {
	const remedy = "Give the --json output of each shard of one command, once."
	var all *Report
	for _, path := range paths {
		text, err := textfile.Read(path, maxReportBytes)
		var r *Report
		if err == nil {
			r, err = parseReport(text)
		}
		if err == nil && all != nil {
			err = all.absorb(r)
		}
		if err != nil {
			return nil, fault.New(fault.InvalidFile, "%s cannot be merged: %w", path, err).WithRemedy(remedy)
		}
		all = cmp.Or(all, r)
	}
	if all == nil {
		return nil, fault.New(fault.InvalidFile, "there is nothing to merge").WithRemedy(remedy)
	}
	all.ID, all.Shard, all.Planned, all.Status, all.Reason = "", "", all.PlannedInAll, Complete, ""
	if finished := all.ranked().Finished; finished != all.Planned {
		all.Status, all.Reason = Incomplete, "a shard is missing, or was stopped"
	}
	return all.ranked(), nil
}

func (r *Report) absorb(shard *Report) error {
	if shard.Fingerprint != r.Fingerprint {
		return errors.New("its tree, seeds, variants or options differ from those of the first")
	}
	for _, v := range shard.Variants {
		i := slices.IndexFunc(r.Variants, func(known Variant) bool { return known.Name() == v.Name() })
		if i < 0 {
			return fmt.Errorf("the first has no variant %s", v.Name())
		}
		for _, t := range v.Trials {
			if slices.ContainsFunc(r.Variants[i].Trials, func(known Trial) bool { return known.Seed == t.Seed }) {
				return fmt.Errorf("seed %d is in an earlier file too", t.Seed)
			}
			r.Variants[i].Trials = append(r.Variants[i].Trials, t)
		}
	}
	r.noteOutside(shard.OutsideClock)
	r.warn(shard.Warnings...)
	r.StartedAt, r.TookMs = min(r.StartedAt, shard.StartedAt), max(r.TookMs, shard.TookMs)
	return nil
}

func (r *Report) noteOutside(used []string) {
	r.OutsideClock = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.OutsideClock, used))))
}

func (r *Report) warn(warnings ...string) {
	for _, warning := range warnings {
		if warning = bound.Clip(warning, maxReason); len(r.Warnings) < maxWarnings && !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(slices.Clip(r.Warnings), warning)
		}
	}
}
