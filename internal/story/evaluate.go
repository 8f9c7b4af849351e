package story

import (
	"fmt"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// A Verdict is the outcome of a run or of one expectation.
type Verdict string

// The verdicts. A run is only ever Pass or Fail; NotEvaluated marks an
// undecided expectation in a run that another expectation fails.
const (
	Pass         Verdict = "PASS"
	Fail         Verdict = "FAIL"
	NotEvaluated Verdict = "NOT_EVALUATED"
)

var verdicts = [...]Verdict{no: Fail, maybe: NotEvaluated, yes: Pass}

// An Evaluation is the verdict on one run, with its grounds.
type Evaluation struct {
	Verdict      Verdict             `json:"verdict"`
	Expectations *jsjson.Object      `json:"expectations"` // each id with its verdict
	Results      []ExpectationResult `json:"expectationResults"`
}

// An ExpectationResult is the verdict on one expectation.
type ExpectationResult struct {
	ID                string   `json:"id"`
	Description       string   `json:"description"`
	Matcher           Matcher  `json:"matcher"`
	Verdict           Verdict  `json:"verdict"`
	ObservedCallCount int      `json:"observedCallCount"`
	MatchingCallIDs   []string `json:"matchingCallIds"`
	Reason            string   `json:"reason"`
	ReasonCallIDs     []string `json:"reasonCallIds,omitempty"` // the calls that Reason points at
}

// Evaluate judges a run by every expectation of the Story. If none fails and
// the evidence cannot decide one, there is no verdict: the error is
// EVIDENCE_INCOMPLETE, with a problem for each undecided expectation.
func Evaluate(s *Story, run *Run) (*Evaluation, error) {
	if len(s.Expectations) == 0 {
		return nil, fault.New(CodeEvidenceIncomplete, "Story %q has no expectations to evaluate", s.ID)
	}
	t := newTimeline(run)
	evaluation := &Evaluation{Expectations: &jsjson.Object{}}
	overall := yes
	var doubts []fault.Problem
	for _, e := range s.Expectations {
		f := t.unlessMissing(e.Matcher.rule.judge(t), e.Matcher.tools)
		overall = min(overall, f.truth)
		if f.truth == maybe {
			doubts = append(doubts, fault.Problem{Source: s.Source, Line: s.Line, Cause: fmt.Sprintf("expectation %q: %s", e.ID, f.reason)})
		}
		evaluation.Expectations.Set(e.ID, string(verdicts[f.truth]))
		evaluation.Results = append(evaluation.Results, ExpectationResult{
			ID:                e.ID,
			Description:       e.Description,
			Matcher:           e.Matcher,
			Verdict:           verdicts[f.truth],
			ObservedCallCount: len(f.matched),
			MatchingCallIDs:   callIDs(f.matched),
			Reason:            f.reason,
			ReasonCallIDs:     callIDs(f.blamed),
		})
	}
	if overall == maybe {
		return nil, fault.New(CodeEvidenceIncomplete, "the evidence cannot decide %s", plural(len(doubts), "expectation")).
			WithRemedy("Record the missing fact, or change the expectation so that it does not depend on it.").
			WithProblems(doubts...)
	}
	evaluation.Verdict = verdicts[overall]
	return evaluation, nil
}

func callIDs(events []*event) []string {
	ids := make([]string, len(events))
	for i, e := range events {
		ids[i] = e.ID
	}
	return ids
}
