package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
)

// The values of Run.Model: whether the run's model answers were recorded or replayed. A live run has neither.
const (
	Recorded = "record"
	Replayed = "replay"
)

// A Run is one execution or one recorded trace. It has an EvaluationResult or an Error.
type Run struct {
	Source           string             `json:"source,omitempty"` // the trace's file, and line
	DurationMs       int64              `json:"durationMs"`
	Model            string             `json:"model,omitempty"` // [Recorded] or [Replayed]; "" for any other run
	Replay           *story.Replay      `json:"replay,omitempty"`
	ObservedRun      *story.ObservedRun `json:"observedRun,omitempty"`
	EvaluationResult *story.Evaluation  `json:"evaluationResult,omitempty"`
	Error            *Error             `json:"error,omitempty"`
	// Results is set only with an Error. It says which expectations were undecided and which had already failed.
	Results []story.ExpectationResult `json:"expectationResults,omitempty"`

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

// Fault returns the error that e was made from.
func (e *Error) Fault() *fault.Error {
	return &fault.Error{Code: e.Code, Message: e.Message, Problems: e.Details, Remedy: e.Remediation}
}

// NewRun returns the Run for one attempt. evidence may be nil. If err is not nil, evaluation is ignored.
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

// Discard replaces the run's verdict with err. A run that already has an error keeps that error.
func (r *Run) Discard(err error) {
	if r.Error == nil {
		r.EvaluationResult, r.Error = nil, newError(err)
	}
}

// explain fills in the Results of a run that has an error. s is nil in a report that was read.
func (r *Run) explain(s *story.Story) {
	switch {
	case r.Error == nil || r.Evidence == nil || r.Results != nil || s == nil:
	case r.Error.Code == story.CodeEvidenceIncomplete:
		r.Results = s.Results(r.Evidence.Original())
	// The details name any expectation that had already failed. Without details, evaluation itself may have timed
	// out, so it is not tried again.
	case len(r.Error.Details) > 0:
		r.Results, _ = s.Broken(r.Evidence.Original())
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

// Complaint says in a sentence why a run did not pass.
func (r Run) Complaint() string {
	if r.Verdict() == story.Pass {
		return ""
	}
	if r.Error != nil && len(r.Error.Details) > 0 {
		return r.Error.Details[0].Cause
	}
	if r.Error != nil {
		return r.Error.Message
	}
	if i := slices.IndexFunc(r.EvaluationResult.Results, failed); i >= 0 {
		return r.EvaluationResult.Results[i].Reason
	}
	return ""
}

// Brief is like [Run.Complaint], but fits one line. If the complaint is a traceback, Brief returns only the error's
// message. If the run had failed an expectation before its error, Brief names both.
func (r Run) Brief() string {
	if r.failedAnyway() {
		e := r.Results[slices.IndexFunc(r.Results, failed)]
		return fmt.Sprintf("%s; expectation %q had already failed: %s", r.Error.Message, e.ID, e.Reason)
	}
	if complaint := r.Complaint(); r.Error == nil || !strings.Contains(complaint, "\n") {
		return complaint
	}
	return r.Error.Message
}

func failed(e story.ExpectationResult) bool { return e.Verdict == story.Fail }
