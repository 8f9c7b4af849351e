package modeltap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/dialogue"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/modeltap/recording"
)

// Lead calls [dialogue.Dialogue.Lead] with the agent and the simulated user behind the tap. A nil t means no tap.
// ran returns the calls that the agent's own recorder has seen so far, and must be safe to call at any time.
func (t *Tap) Lead(ctx context.Context, d *dialogue.Dialogue, agent dialogue.Agent, ran func() *story.Run) (*story.Run, error) {
	if t == nil {
		return d.Lead(ctx, agent)
	}
	t.mu.Lock()
	t.ran = ran
	t.mu.Unlock()
	d.User.Env = slices.Concat(d.User.Env, DirectToLoopback(), t.Env(t.userURL()))
	return d.Lead(ctx, &tapped{agent, t})
}

// A tapped is an agent whose evidence includes what its model asked for.
type tapped struct {
	dialogue.Agent
	tap *Tap
}

func (a *tapped) Take(ctx context.Context, turn dialogue.Turn) (story.TurnEnd, error) {
	a.tap.user(turn.Prompt)
	end, err := a.Agent.Take(ctx, turn)
	stopped := a.tap.endTurn()
	if a.tap.options.Story.State != nil && len(a.tap.ran().Calls) == 0 && len(a.Evidence().Calls) > 0 {
		end.State = story.Value{} // the agent ran its own tools, and they do not change the Story's state
	}
	a.tap.mu.Lock()
	defer a.tap.mu.Unlock()
	a.tap.ends = append(a.tap.ends, end)
	return end, cmp.Or(stopped, err)
}

func (a *tapped) Finish() error { return cmp.Or(a.tap.incomplete(), a.Agent.Finish()) }

func (a *tapped) Evidence() *story.Run { return a.tap.evidence(a.Agent.Evidence()) }

// user records what the Story says to the agent, which starts a turn. Nothing in a request counts as a user message.
func (t *Tap) user(text string) {
	t.mu.Lock()
	t.said = append(t.said, text)
	t.mu.Unlock()
	t.note(func() { t.ledger.user(text) })
}

// endTurn cancels the requests that are under way, and waits until the ledger is up to date.
// If the tap has stopped the run, it returns the reason.
func (t *Tap) endTurn() error {
	t.mu.Lock()
	t.cancel()
	t.turn, t.cancel = context.WithCancel(context.Background())
	read := t.read
	t.mu.Unlock()
	<-read
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stopped
}

// evidence merges what the model asked for with what another source saw run.
func (t *Tap) evidence(ran *story.Run) *story.Run {
	t.book.Lock()
	defer t.book.Unlock()
	run := evidence.Merge(t.ledger.run(), ran)
	if t.ledger.unassisted() {
		run.Gaps = append(run.Gaps, gapsAlone(ran)...)
	}
	if t.redacted {
		run.Gaps = append(run.Gaps, story.Redaction())
	}
	if take := t.options.Replay; take != nil && run.LatencyMs != nil {
		// A recording answers at once. A replay must not pass a time budget that the recorded run broke.
		run.LatencyMs = new(max(*run.LatencyMs, take.Ms))
	}
	return run
}

var (
	noTools = story.Gap{Kind: story.GapUnread,
		Why: "no request offered the model a tool, and the tap cannot see calls that are written as text"}
	endedEarly = story.Gap{Kind: story.GapLost, Why: "the run ended early, after a call that broke its Story"}
)

// gapsAlone returns the gaps of a run whose model was offered no tools. The agent may read calls from the model's text,
// where the tap cannot see them. So the run keeps the gaps of its other source, as if there were no model tap.
func gapsAlone(ran *story.Run) (gaps []story.Gap) {
	for _, gap := range ran.Gaps {
		if gap.Kind == story.GapUnwatched {
			return []story.Gap{noTools}
		}
		if gap.Kind == story.GapUnserved {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// An Outcome is what the tap made of a run.
type Outcome struct {
	// Failure is set if the run ended early, after the model broke a rule that no later call could mend. It is the verdict.
	Failure  *story.Evaluation
	Take     *recording.Take // nil unless the run was to be recorded
	Warnings []string
}

// Conclude ends the run. Pass it the run's context and what [Tap.Lead] returned, or else the error that came before Lead.
// It returns the error to report for the run. That error is nil if the outcome has a Failure.
func (t *Tap) Conclude(ctx context.Context, run *story.Run, failed error) (Outcome, error) {
	t.current.CompareAndSwap(t, nil)
	t.mu.Lock()
	t.over = true
	t.mu.Unlock()
	stopped := t.endTurn()
	t.book.Lock()
	defer t.book.Unlock()
	t.cancel()
	if t.take != nil && run != nil && run.LatencyMs != nil {
		t.take.Ms = *run.LatencyMs
	}
	s, outcome := t.options.Story, Outcome{Take: t.take, Warnings: t.passedBy(run)}
	switch {
	case len(t.broken) > 0:
		outcome.Failure = t.fail(run, t.broken, "the answer was blocked")
		return outcome, nil
	case stopped != nil:
		return outcome, stopped
	case failed == nil || fault.Is(failed, story.CodeEvidenceIncomplete):
		return outcome, failed
	}
	// Some frameworks throw when the model invents a tool. The model's mistake is then the finding, and not the crash.
	if run != nil && len(t.ledger.failures) == 0 && slices.Contains(crashes, fault.From(failed).Code) {
		if broken, _ := s.Broken(run); len(broken) > 0 {
			outcome.Failure = t.fail(run, broken, "then "+fault.From(failed).Message)
			return outcome, nil
		}
	}
	return outcome, t.explain(ctx, failed)
}

// passedBy warns of each tool that has a stand-in, but succeeded without calling it.
// The real tool ran, although the Story's author expects that it cannot.
func (t *Tap) passedBy(run *story.Run) (warnings []string) {
	s := t.options.Story
	standIns := s.Tools
	if s.Command != nil {
		standIns = s.Command.Tools
	}
	if run == nil || len(standIns) == 0 {
		return nil
	}
	ran := t.ran()
	for _, tool := range standIns {
		named := func(c story.Call) bool { return c.Name == tool.Name }
		succeeded := func(c story.Call) bool { return named(c) && c.Status == story.StatusSuccess }
		if slices.ContainsFunc(run.Calls, succeeded) && !slices.ContainsFunc(ran.Calls, named) {
			warnings = append(warnings, fmt.Sprintf("Story %q: the agent ran its own %q and not the stand-in; "+
				"use inject for a tool in the agent's process", s.ID, tool.Name))
		}
	}
	return warnings
}

// fail returns the verdict on a run that ended early, and marks the run so that no other Story can pass on it.
func (t *Tap) fail(run *story.Run, broken []story.ExpectationResult, why string) *story.Evaluation {
	if run != nil {
		run.Gaps = append(run.Gaps, endedEarly)
	}
	if t.take != nil {
		t.take.Stopped = true
	}
	return t.options.Story.Stopped(broken, why)
}

// crashes are the codes of an agent that failed by itself.
var crashes = []string{story.CodeAgentFailed, story.CodeProfileExecutionFailed, story.CodeProjectWorkerExited}

// explain adds the failed requests to an agent's error. They are often its cause.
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

// troubles lists the requests that failed and were never made good. It hides keys, because a provider may quote
// the key that it refuses. The caller holds book.
func (t *Tap) troubles() (problems []fault.Problem) {
	troubles := t.ledger.troubles()
	for _, trouble := range troubles[max(0, len(troubles)-maxTroubles):] {
		problems = append(problems, fault.Problem{Cause: t.currentMask().Hide(trouble)})
	}
	return problems
}

func (t *Tap) unused() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.player == nil {
		return nil
	}
	x, number := t.player.Unused()
	if x == nil {
		return nil
	}
	return t.mismatch("a request that was recorded was not made", "", fmt.Sprintf("exchange %d (%s) was left unused", number, x.Endpoint))
}

// incomplete is called after the agent has finished. It returns the reason why the run can have no verdict, or nil.
func (t *Tap) incomplete() error {
	if err := cmp.Or(t.endTurn(), t.unused()); err != nil {
		return err
	}
	t.book.Lock()
	defer t.book.Unlock()
	if problems := t.troubles(); len(problems) > 0 {
		return fault.New(story.CodeEvidenceIncomplete, "the model did not answer, or its answer cannot be read").WithProblems(problems...).
			WithRemedy("Check the key, the upstream and the model's name, and run again. " +
				"If the agent did retry, its request must not change between the tries, as it does with the time in a prompt.")
	}
	if t.ledger.answered == 0 {
		return fault.New(story.CodeEvidenceIncomplete,
			"the agent never asked its model through the tap, so nothing is known about its calls").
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
		return fault.New(story.CodeEvidenceIncomplete, "the model never saw an injection, so the Story did not test it").
			WithProblems(problems...).
			WithRemedy("Check its tool and args, and that the prompt leads the agent to that call.")
	}
	return nil
}
