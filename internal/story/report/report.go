// Package report turns the runs of a batch into verdicts for Stories, and writes
// them for people (the terminal) and for programs (JSON and JUnit).
package report

import (
	"io"
	"math"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
)

// SchemaVersion is raised when the JSON report changes in a way that breaks its readers.
const SchemaVersion = 1

// NotEvaluated is the verdict of a Story with a run that was not evaluated.
const NotEvaluated story.Verdict = "ERROR"

// A Report is the outcome of `story run` or `story check`. Its JSON form is
// described by schemas/story/report.schema.json.
type Report struct {
	SchemaVersion int       `json:"schemaVersion"`
	Project       string    `json:"project"`
	Revision      string    `json:"revision"`
	StartedAt     time.Time `json:"startedAt"`
	DurationMs    int64     `json:"durationMs"`
	MinPassRate   float64   `json:"minPassRate"`
	Summary       Summary   `json:"summary"`
	Stories       []Story   `json:"stories"`
	Warnings      []string  `json:"warnings,omitempty"`
	Changes       []Change  `json:"changes,omitzero"` // since the baseline; nil without one
	Error         *Error    `json:"error,omitempty"`  // why nothing could run
}

// A Summary counts Stories by verdict. A Report's own Error counts as one error.
type Summary struct {
	Passed int `json:"passed"`
	Failed int `json:"failed"`
	Errors int `json:"errors"`
}

// A Story is the runs of one Story, and the verdict over them.
type Story struct {
	ID         string        `json:"id"`
	Name       string        `json:"name"`
	Agent      string        `json:"agent,omitempty"`
	Source     string        `json:"source"`
	Line       int           `json:"line,omitempty"`
	Tags       []string      `json:"tags,omitempty"`
	Verdict    story.Verdict `json:"verdict"`
	PassedRuns int           `json:"passedRuns"`
	TotalRuns  int           `json:"totalRuns"`
	PassRate   float64       `json:"passRate"`
	Interval   Interval      `json:"wilson95"`
	PassHatK   []float64     `json:"passHatK"`
	DurationMs int64         `json:"durationMs"` // of its runs, added up
	Runs       []Run         `json:"runs"`

	Story *story.Story `json:"-"`
}

// An Interval is the range in which the true pass rate is likely to lie.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// A Run is one execution or one recorded trace. It has an EvaluationResult or an Error.
type Run struct {
	Source           string             `json:"source,omitempty"` // the trace's file, and line
	DurationMs       int64              `json:"durationMs"`
	ObservedRun      *story.ObservedRun `json:"observedRun,omitempty"`
	EvaluationResult *story.Evaluation  `json:"evaluationResult,omitempty"`
	Error            *Error             `json:"error,omitempty"`

	Evidence *story.Run `json:"-"` // what ObservedRun was made from
}

// An Error is why something was not evaluated.
type Error struct {
	Code        string          `json:"code"`
	Message     string          `json:"message"`
	Details     []fault.Problem `json:"details,omitempty"`
	Remediation string          `json:"remediation,omitempty"`
}

// newError returns err as a report shows it.
func newError(err error) *Error {
	coded := fault.From(err)
	e := &Error{Code: coded.Code, Message: coded.Message, Details: coded.Problems, Remediation: coded.Remedy}
	switch e.Code {
	case fault.Cancelled:
		e.Code, e.Message = story.CodeOperationCancelled, "interrupted before the run finished"
	case fault.Internal:
		e.Code = story.CodeEthogramRuntimeError
	}
	return e
}

// NewRun records an attempt. evidence may be nil, and evaluation is ignored if err is not.
func NewRun(evidence *story.Run, evaluation *story.Evaluation, err error, took time.Duration) Run {
	run := Run{DurationMs: took.Milliseconds(), Evidence: evidence, EvaluationResult: evaluation}
	if evidence != nil {
		run.ObservedRun = new(evidence.Observed())
	}
	if err != nil {
		run.Discard(err)
	}
	return run
}

// Discard withdraws the run's verdict because of err. A run that has an error keeps it.
func (r *Run) Discard(err error) {
	if r.Error == nil {
		r.EvaluationResult, r.Error = nil, newError(err)
	}
}

// Verdict returns the run's own verdict.
func (r Run) Verdict() story.Verdict {
	if r.EvaluationResult == nil {
		return NotEvaluated
	}
	return r.EvaluationResult.Verdict
}

func (r Run) interrupted() bool {
	return r.Error != nil && r.Error.Code == story.CodeOperationCancelled
}

// NewStory judges a Story by its runs, of which there must be at least one. A run
// that was not evaluated is never averaged away: it makes the verdict an error.
func NewStory(s *story.Story, runs []Run, minPassRate float64) Story {
	result := Story{
		ID: s.ID, Name: s.Name, Agent: s.Agent.ID, Source: s.Source, Line: s.Line, Tags: s.Tags,
		TotalRuns: len(runs), Runs: runs, Story: s,
	}
	evaluated := true
	for _, run := range runs {
		result.DurationMs += run.DurationMs
		evaluated = evaluated && run.Verdict() != NotEvaluated
		if run.Verdict() == story.Pass {
			result.PassedRuns++
		}
	}
	result.PassRate = float64(result.PassedRuns) / float64(len(runs))
	result.Interval = wilson(result.PassedRuns, len(runs))
	result.PassHatK = passHatK(result.PassedRuns, len(runs))
	switch {
	case !evaluated:
		result.Verdict = NotEvaluated
	case result.PassRate >= minPassRate:
		result.Verdict = story.Pass
	default:
		result.Verdict = story.Fail
	}
	return result
}

// z95 is the normal quantile of a two-sided 95% interval.
const z95 = 1.959963984540054

// wilson returns the Wilson score interval, which unlike the usual one does not
// shrink to a point when every run passes.
func wilson(passed, total int) Interval {
	k, n, z2 := float64(passed), float64(total), z95*z95
	centre := (k + z2/2) / (n + z2)
	spread := z95 * math.Sqrt(k*(n-k)/n+z2/4) / (n + z2)
	interval := Interval{centre - spread, centre + spread}
	// Exact in theory, but not after rounding.
	if passed == 0 {
		interval.Low = 0
	}
	if passed == total {
		interval.High = 1
	}
	return interval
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

// New starts a report.
func New(minPassRate float64) *Report {
	return &Report{SchemaVersion: SchemaVersion, StartedAt: time.Now(), MinPassRate: minPassRate, Stories: []Story{}}
}

// Finish fills in the summary and the duration. err, unless nil, is why nothing could run.
func (r *Report) Finish(err error) *Report {
	r.DurationMs = time.Since(r.StartedAt).Milliseconds()
	r.StartedAt = r.StartedAt.UTC().Truncate(time.Millisecond)
	if err != nil {
		r.Error = newError(err)
		r.Summary.Errors++
	}
	for _, s := range r.Stories {
		r.Summary.add(s.Verdict)
	}
	return r
}

func (s *Summary) add(verdict story.Verdict) {
	switch verdict {
	case story.Pass:
		s.Passed++
	case story.Fail:
		s.Failed++
	default:
		s.Errors++
	}
}

// WriteJSON writes the report, indented. It streams, since a report may hold hundreds of megabytes of results.
func WriteJSON(w io.Writer, r *Report) error {
	out := jsontext.NewEncoder(w, jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.WithIndent("  "))
	return json.MarshalEncode(out, r)
}
