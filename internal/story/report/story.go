package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/stats"
	"github.com/ethogram/ethogram/internal/story"
)

// A Policy says how a Story's runs become its verdict.
type Policy struct {
	MinPassRate float64 `json:"minPassRate"` // for a Story that has none of its own
	// MaxErrorRate is the share of a Story's runs that may go unevaluated. They count as failures.
	MaxErrorRate float64 `json:"maxErrorRate,omitzero"`
	// StopEarly stops a Story's repeats once its verdict is certain. That biases pass rates, so none are reported.
	StopEarly bool `json:"stopEarly,omitzero"`
}

// A Story is the runs of one Story, and the verdict over them.
type Story struct {
	ID     string   `json:"id"`
	Name   string   `json:"name"`
	Agent  string   `json:"agent,omitempty"`
	Source string   `json:"source"`
	Line   int      `json:"line,omitempty"`
	Tags   []string `json:"tags,omitempty"`
	Tally
	ErrorRuns   int      `json:"errorRuns,omitzero"`    // runs that were not evaluated
	SkippedRuns int      `json:"skippedRuns,omitzero"`  // recorded runs that the Story does not apply to; in no other count
	PlannedRuns int      `json:"plannedRuns,omitzero"`  // set only with StopEarly
	MinPassRate *float64 `json:"minPassRate,omitempty"` // the Story's own, which overrides the Policy's
	Model       string   `json:"model,omitempty"`       // [Replayed] if any run was replayed, else [Recorded] or ""
	*Rates
	Comparison *Comparison    `json:"comparison,omitempty"` // with the baseline
	DurationMs int64          `json:"durationMs"`           // of its runs, added up
	Contract   *jsjson.Object `json:"contract,omitempty"`   // the Story as it ran
	Groups     []Group        `json:"groups,omitempty"`     // of the recorded runs that did not pass
	// Brief means that Runs holds only the examples that [Story.Add] kept. The counts and the groups still cover
	// all runs.
	Brief bool  `json:"brief,omitzero"`
	Runs  []Run `json:"runs"`

	Story *story.Story `json:"-"` // nil in a report that was read

	policy      Policy
	intolerable bool // a run leaves the Story without a verdict, whatever MaxErrorRate is
}

// A Tally is a Story's result in one report.
type Tally struct {
	Verdict    story.Verdict `json:"verdict"`
	PassedRuns int           `json:"passedRuns"`
	TotalRuns  int           `json:"totalRuns"`
}

// Result returns the verdict, with the counts if there were several runs.
func (t Tally) Result() string {
	if t.TotalRuns <= 1 {
		return string(t.Verdict)
	}
	return fmt.Sprintf("%s %d/%d", t.Verdict, t.PassedRuns, t.TotalRuns)
}

// Rates are what a Story's runs say about its chance of passing.
type Rates struct {
	PassRate float64   `json:"passRate"`
	Interval Interval  `json:"wilson95"`
	PassHatK []float64 `json:"passHatK"`
}

// An Interval is the range in which a true value is likely to lie.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Start returns a Story with no runs yet. Add at least one, and then call [Story.Judge].
func (p Policy) Start(s *story.Story, contract *jsjson.Object) *Story {
	return &Story{
		ID: s.ID, Name: s.Name, Agent: s.Agent.ID, Source: s.Source, Line: s.Line, Tags: s.Tags,
		MinPassRate: s.MinPassRate, Contract: contract, Runs: []Run{}, Story: s, policy: p,
	}
}

// NewStory judges a Story by its runs, of which there must be at least one.
func NewStory(s *story.Story, runs []Run, minPassRate float64) Story {
	result := Policy{MinPassRate: minPassRate}.Start(s, nil)
	result.Runs = runs
	result.Recount()
	return *result
}

// Add counts a run and keeps it. A Brief Story keeps only the first run of each group, and the runs that
// [Story.cannotTolerate] needs if the report is later judged by another policy.
func (s *Story) Add(run Run) {
	groups := len(s.Groups)
	run = s.Count(run)
	example := len(s.Groups) > groups || run.inexcusable() || run.failedAnyway() && !slices.ContainsFunc(s.Runs, Run.failedAnyway)
	if s.Brief && !example {
		return
	}
	if s.Brief && run.ObservedRun == nil && run.Evidence != nil {
		run.ObservedRun = new(run.Evidence.Observed())
	}
	s.Runs = append(s.Runs, run)
}

// Count counts a run without keeping it. It returns the run with its Results filled in.
func (s *Story) Count(run Run) Run {
	run.explain(s.Story)
	s.group(run)
	s.TotalRuns++
	s.DurationMs += run.DurationMs
	if s.Model != Replayed && run.Model != "" {
		s.Model = run.Model
	}
	switch run.Verdict() {
	case story.Pass:
		s.PassedRuns++
	case NotEvaluated:
		s.ErrorRuns++
		s.intolerable = s.intolerable || s.cannotTolerate(run)
	}
	return run
}

// cannotTolerate reports whether a run leaves the Story without a verdict, whatever MaxErrorRate is. If every run
// must pass, that includes a run that failed an expectation and then crashed: tolerating the crash would hide the
// failure.
func (s *Story) cannotTolerate(run Run) bool {
	return run.inexcusable() || s.mustPass() == 1 && run.failedAnyway()
}

// inexcusable reports whether the run ended because of an interrupt or a change to the project's files. These
// affect the whole batch, so MaxErrorRate does not cover them.
func (r Run) inexcusable() bool {
	return r.interrupted() || r.Error != nil && r.Error.Code == story.CodeStaleExecution
}

// failedAnyway reports whether a run with no verdict had failed an expectation.
func (r Run) failedAnyway() bool { return r.Error != nil && slices.ContainsFunc(r.Results, failed) }

// Recount counts and judges Runs afresh, for a caller that has changed them. A Brief Story keeps its counts.
func (s *Story) Recount() {
	if s.Brief {
		s.intolerable = slices.ContainsFunc(s.Runs, s.cannotTolerate)
		s.Judge()
		return
	}
	s.Tally, s.ErrorRuns, s.DurationMs, s.Model, s.intolerable, s.Groups = Tally{}, 0, 0, "", false, nil
	for i, run := range s.Runs {
		s.Runs[i] = s.Count(run)
	}
	s.Judge()
}

// mustPass returns the share of its runs that the Story has to pass.
func (s *Story) mustPass() float64 {
	if s.MinPassRate != nil {
		return *s.MinPassRate
	}
	return s.policy.MinPassRate
}

// share returns runs as a share of all the Story's runs, including the planned runs that StopEarly skipped.
func (s *Story) share(runs int) float64 {
	return float64(runs) / float64(max(s.TotalRuns, s.PlannedRuns))
}

func (s *Story) tooManyErrors() bool {
	return s.intolerable || s.share(s.ErrorRuns) > s.policy.MaxErrorRate
}

// Settled reports whether the Story's verdict stays the same, whether its remaining PlannedRuns pass or fail.
func (s *Story) Settled() bool {
	if s.TotalRuns == s.ErrorRuns { // a verdict needs a run that was evaluated
		return s.TotalRuns > 0 && s.tooManyErrors()
	}
	atBest := s.PassedRuns + s.PlannedRuns - s.TotalRuns
	return s.tooManyErrors() || s.share(s.PassedRuns) >= s.mustPass() || s.share(atBest) < s.mustPass()
}

// Judge sets the verdict and the rates from the runs counted so far.
func (s *Story) Judge() {
	switch {
	case s.tooManyErrors() || s.ErrorRuns == s.TotalRuns:
		s.Verdict = NotEvaluated
	case s.share(s.PassedRuns) >= s.mustPass():
		s.Verdict = story.Pass
	default:
		s.Verdict = story.Fail
	}
	if !s.policy.StopEarly {
		s.Rates = newRates(s.rate())
	}
	const maxBriefK = 8 // PassHatK has one entry for each run, and a Brief report must stay small
	if s.Brief && s.Rates != nil && s.TotalRuns > maxBriefK {
		s.PassHatK = slices.Clone(s.PassHatK[:maxBriefK])
	}
}

func (s *Story) rate() stats.Rate { return stats.Rate{Passed: s.PassedRuns, Total: s.TotalRuns} }

func newRates(r stats.Rate) *Rates {
	wilson := r.Wilson()
	return &Rates{r.Share(), Interval{wilson[0], wilson[1]}, passHatK(r.Passed, r.Total)}
}

// passHatK returns, for k from 1 to total, the chance that k runs drawn from
// these all pass: C(passed, k) / C(total, k), as a product that cannot overflow.
func passHatK(passed, total int) []float64 {
	chances := make([]float64, total)
	chance := 1.0
	for k := range passed {
		chance *= float64(passed-k) / float64(total-k)
		chances[k] = chance
	}
	return chances
}

// interrupted reports whether some of the Story's runs were interrupted and all the others passed.
func (s *Story) interrupted() bool {
	return slices.ContainsFunc(s.Runs, Run.interrupted) &&
		!slices.ContainsFunc(s.Runs, func(r Run) bool { return r.Verdict() != story.Pass && !r.interrupted() })
}

// Telling returns the run that best explains why not every run passed, or nil if all did.
func (s *Story) Telling() *Run {
	i := slices.IndexFunc(s.Runs, func(r Run) bool { return s.Verdict == NotEvaluated && r.failedAnyway() })
	if i < 0 {
		i = slices.IndexFunc(s.Runs, func(r Run) bool { return r.Verdict() == s.Verdict && s.Verdict != story.Pass })
	}
	if i < 0 {
		i = slices.IndexFunc(s.Runs, func(r Run) bool { return r.Verdict() != story.Pass })
	}
	if i < 0 {
		return nil
	}
	return &s.Runs[i]
}

// Place returns the Story's file, with the line if that is known.
func (s *Story) Place() string {
	if s.Line == 0 {
		return s.Source
	}
	return s.Source + ":" + strconv.Itoa(s.Line)
}

// Marks returns the notes that every report shows beside the verdict, such as "replayed".
func (s *Story) Marks() (marks []string) {
	switch s.Model {
	case Replayed:
		marks = append(marks, "replayed")
	case Recorded:
		marks = append(marks, "recorded")
	}
	if s.SkippedRuns > 0 {
		marks = append(marks, fmt.Sprintf("%d skipped", s.SkippedRuns))
	}
	if s.TotalRuns < s.PlannedRuns {
		marks = append(marks, fmt.Sprintf("stopped after %d of %d runs", s.TotalRuns, s.PlannedRuns))
	}
	if s.ErrorRuns > 0 && s.Verdict != NotEvaluated {
		marks = append(marks, fmt.Sprintf("%d not evaluated, counted as failed", s.ErrorRuns))
	}
	return marks
}

func (r *Rates) statistics() string {
	parts := []string{fmt.Sprintf("pass rate %s (95%% interval %s)", Percent(r.PassRate), r.Interval)}
	for i, chance := range r.PassHatK {
		if k := i + 1; k <= 4 || k == 8 || k == len(r.PassHatK) {
			if chance < 1 {
				chance = min(chance, 0.99) // do not round up to 1.00, which means that every run passed
			}
			parts = append(parts, fmt.Sprintf("pass^%d %.2f", k, chance))
		}
	}
	return strings.Join(parts, " · ")
}

// String returns the interval in whole percentages. The low end is at most 99, because no number of runs proves a
// rate of 100%.
func (i Interval) String() string {
	return fmt.Sprintf("%.0f–%.0f%%", min(100*i.Low, 99), 100*i.High)
}

// Percent rounds down, so that 100% means every run.
func Percent(rate float64) string {
	const roundingError = 1e-9
	return fmt.Sprintf("%d%%", int(100*rate+roundingError))
}
