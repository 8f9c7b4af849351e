package story

import (
	"context"
	"fmt"
	"slices"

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

// An Evaluation is the verdict on one run, with the result of each expectation.
type Evaluation struct {
	Verdict      Verdict             `json:"verdict"`
	Expectations *jsjson.Object      `json:"expectations"` // each id with its verdict
	Results      []ExpectationResult `json:"expectationResults"`
	Warnings     []string            `json:"warnings,omitempty"`
}

// An ExpectationResult is the verdict on one expectation.
type ExpectationResult struct {
	ID                string   `json:"id"`
	Description       string   `json:"description"`
	Matcher           Matcher  `json:"matcher"`
	Verdict           Verdict  `json:"verdict"`
	Exercised         bool     `json:"exercised"` // the run held something for the expectation to judge
	ObservedCallCount int      `json:"observedCallCount"`
	MatchingCallIDs   []string `json:"matchingCallIds"`
	Reason            string   `json:"reason"`
	ReasonCallIDs     []string `json:"reasonCallIds,omitempty"` // the calls that Reason points at
}

// Evaluate judges a run by every expectation of the Story. If none fails and
// the evidence cannot decide one, there is no verdict: the error is
// EVIDENCE_INCOMPLETE, with a problem for each undecided expectation.
func Evaluate(s *Story, run *Run) (*Evaluation, error) {
	return EvaluateWithin(context.Background(), s, run)
}

// EvaluateWithin is [Evaluate], unless ctx ends first.
func EvaluateWithin(ctx context.Context, s *Story, run *Run) (*Evaluation, error) {
	if len(s.Expectations) == 0 {
		return nil, fault.New(CodeEvidenceIncomplete, "Story %q has no expectations to evaluate", s.ID)
	}
	t := s.timeline(run)
	t.done = ctx.Done()
	evaluation := &Evaluation{Verdict: Pass, Expectations: &jsjson.Object{}, Results: s.results(t)}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var doubts []fault.Problem
	for _, result := range evaluation.Results {
		evaluation.Expectations.Set(result.ID, string(result.Verdict))
		switch result.Verdict {
		case Fail:
			evaluation.Verdict = Fail
		case NotEvaluated:
			doubts = append(doubts, s.problem(result, ""))
		}
	}
	switch {
	case evaluation.Verdict == Fail:
	case len(doubts) > 0:
		return nil, fault.New(CodeEvidenceIncomplete, "the evidence cannot decide %s", plural(len(doubts), "expectation")).
			WithRemedy("Record the missing fact, or change the expectation so that it does not depend on it.").
			WithProblems(doubts...)
	case len(run.Calls) == 0 && !slices.ContainsFunc(evaluation.Results, judgedResponse):
		evaluation.Warnings = []string{fmt.Sprintf("%s: Story %q passed, but no call was seen and it has no response expectation, "+
			"so an agent that did nothing would pass too", CodeEmptyPass, s.ID)}
	}
	return evaluation, nil
}

func judgedResponse(result ExpectationResult) bool {
	return result.Exercised && result.Matcher.Uses("response")
}

func (s *Story) problem(result ExpectationResult, state string) fault.Problem {
	return fault.Problem{Source: s.Source, Line: s.Line, Cause: fmt.Sprintf("expectation %q%s: %s", result.ID, state, result.Reason)}
}

// Uses reports whether any expectation has a matcher of a kind.
func (s *Story) Uses(kind string) bool {
	return slices.ContainsFunc(s.Expectations, func(e Expectation) bool { return e.Matcher.Uses(kind) })
}

// Results judges each expectation, also where the run as a whole has no verdict.
func (s *Story) Results(run *Run) []ExpectationResult { return s.results(s.timeline(run)) }

func (s *Story) results(t *timeline) []ExpectationResult {
	results := make([]ExpectationResult, len(s.Expectations))
	for i, e := range s.Expectations {
		results[i] = e.result(s.judge(e, t))
	}
	return s.hide(results, t.Run)
}

// Broken judges a run that is still going or was cut short. certain holds the expectations that have failed and
// that no later call could fix. possible holds those that are undecided and that no later call could fix.
func (s *Story) Broken(run *Run) (certain, possible []ExpectationResult) {
	t := s.timeline(run)
	for _, e := range s.Expectations {
		switch f := s.judge(e, t); {
		case f.final && f.truth == no:
			certain = append(certain, e.result(f))
		case f.final && f.truth == maybe:
			possible = append(possible, e.result(f))
		}
	}
	return s.hide(certain, run), s.hide(possible, run)
}

// AlreadyFailed describes the expectations that a run had broken before it was cut short.
func (s *Story) AlreadyFailed(run *Run) (problems []fault.Problem) {
	broken, _ := s.Broken(run)
	for _, result := range broken {
		problems = append(problems, s.problem(result, " had already failed"))
	}
	return problems
}

// Covers reports whether the Story applies to the run: Pass if it does, Fail if it does not, and NotEvaluated if
// that is unknown. It also returns the reason. The result is meaningless once ctx has ended.
func (s *Story) Covers(ctx context.Context, run *Run) (Verdict, string) {
	if s.AppliesTo == nil {
		return Pass, ""
	}
	t := s.timeline(run)
	t.done = ctx.Done()
	if t.blinds(*s.AppliesTo, 0) {
		return NotEvaluated, blinded.reason
	}
	t.lenient = true // a filter that misses only by spelling must not silently skip the run
	f := t.apply(s.AppliesTo.rule)
	return verdicts[f.truth], s.Secrets.Text(f.reason)
}

func (s *Story) timeline(run *Run) *timeline {
	t := newTimeline(run)
	t.given = s.Given
	return t
}

// settle judges a rule, allowing for near misses: calls that miss a filter only by spelling (see spelling.go). A
// near miss can turn a pass into undecided. It never changes a failure.
func (t *timeline) settle(r rule) finding {
	t.lenient = true
	lenient := t.apply(r)
	if t.lenient = false; lenient.truth == yes {
		return lenient
	}
	if strict := t.apply(r); strict.truth == no || strict.truth == maybe && (strict.final || !lenient.final) {
		return strict
	}
	return lenient
}

// apply judges a rule. A failure becomes undecided if a call that may be missing from the evidence could have
// prevented it.
func (t *timeline) apply(r rule) finding { return t.unlessMissing(r.judge(t), r.names()) }

func (e Expectation) result(f finding) ExpectationResult {
	return ExpectationResult{
		ID: e.ID, Description: e.Description, Matcher: e.Matcher,
		Verdict: verdicts[f.truth], Exercised: f.truth == no || !f.idle, Reason: f.reason,
		ObservedCallCount: len(f.matched), MatchingCallIDs: callIDs(f.matched), ReasonCallIDs: callIDs(f.blamed),
	}
}

func callIDs(events []*event) []string {
	ids := make([]string, len(events))
	for i, e := range events {
		ids[i] = e.ID
	}
	return ids
}
