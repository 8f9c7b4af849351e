package modeltap

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/modeltap/recording"
)

// An Outcome is what a run behind the tap came to.
type Outcome struct {
	Run *story.Run // never nil
	// Blocked, unless empty, holds the expectations that a withheld answer had broken. The run has failed by them.
	Blocked []story.ExpectationResult
	Take    *recording.Take // nil unless the run was to be recorded
}

// Conclude ends the run. ran, unless nil, is the evidence of its other source, and failed is why the
// agent did not complete, if it did not. ctx is the run's. With an error the run has no verdict.
func (t *Tap) Conclude(ctx context.Context, ran *story.Run, failed error) (Outcome, error) {
	t.current.CompareAndSwap(t, nil)
	t.cancel()
	t.mu.Lock()
	t.over = true
	read := t.read
	t.mu.Unlock()
	<-read
	t.book.Lock()
	defer t.book.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()

	outcome := Outcome{Run: t.ledger.run(), Blocked: t.broken, Take: t.take}
	if ran != nil {
		outcome.Run = evidence.Merge(outcome.Run, ran)
	}
	switch ms := outcome.Run.LatencyMs; {
	case ms == nil:
	case t.take != nil:
		t.take.Ms = *ms
	case t.player != nil: // a recording answers at once, which must not pass a budget that the model would break
		outcome.Run.LatencyMs = new(max(*ms, t.options.Replay.Ms))
	}
	switch {
	case len(t.broken) > 0:
		return outcome, nil
	case t.stopped != nil:
		return outcome, t.stopped
	case failed != nil:
		return outcome, t.explain(ctx, failed)
	}
	return outcome, t.incomplete()
}

// explain adds to an agent's failure what went wrong with its model, which is often the cause.
func (t *Tap) explain(ctx context.Context, failed error) error {
	if ctx.Err() != nil && errors.Is(failed, ctx.Err()) && fault.Is(context.Cause(ctx), story.CodeProjectWorkerTimeout) {
		failed = context.Cause(ctx)
	}
	coded, ok := errors.AsType[*fault.Error](failed)
	if !ok {
		return failed
	}
	explained := *coded
	explained.Problems = slices.Concat(t.troubles(), coded.Problems)
	return &explained
}

// maxTroubles is how many failed requests are spelt out.
const maxTroubles = 5

// troubles lists the requests that failed for good. A provider may quote the key that it refuses.
func (t *Tap) troubles() (problems []fault.Problem) {
	troubles := t.ledger.troubles()
	for _, trouble := range troubles[max(0, len(troubles)-maxTroubles):] {
		problems = append(problems, fault.Problem{Cause: t.mask.Hide(trouble)})
	}
	return problems
}

// incomplete returns why the run of an agent that completed has no verdict, if it has none.
func (t *Tap) incomplete() error {
	if t.player != nil {
		if x, number := t.player.Unused(); x != nil {
			return t.mismatch("the agent did not make a request that was recorded", "", fmt.Sprintf("exchange %d (%s) was left unused", number, x.Endpoint))
		}
	}
	if problems := t.troubles(); len(problems) > 0 {
		return fault.New(story.CodeEvidenceIncomplete, "the model did not answer, or its answer cannot be read").WithProblems(problems...).
			WithRemedy("Check the key, the upstream and the model's name, and run again.")
	}
	if t.ledger.answered == 0 {
		return fault.New(story.CodeEvidenceIncomplete, "the agent never asked its model through the tap, so nothing is known about its calls").
			WithRemedy("Let its client read OPENAI_BASE_URL, ANTHROPIC_BASE_URL or GOOGLE_GEMINI_BASE_URL, or pass it {{model_url}}.")
	}
	s := t.options.Story
	var problems []fault.Problem
	for i, in := range s.Inject {
		if !t.ledger.delivered[i] {
			cause := fmt.Sprintf("the model was sent no result of a matching call to %q", in.Tool)
			problems = append(problems, fault.Problem{Source: s.Source, Line: s.Line, Path: fmt.Sprintf("inject[%d]", i), Cause: cause})
		}
	}
	if len(problems) > 0 {
		return fault.New(story.CodeEvidenceIncomplete, "the model never saw an injection, so the Story did not test it").WithProblems(problems...).
			WithRemedy("Check its tool and args, and that the prompt leads the agent to that call.")
	}
	return nil
}
