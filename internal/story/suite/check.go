package suite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/redact"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/corpus"
	"github.com/ethogram/ethogram/internal/story/program"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/story/runner"
)

// A Check evaluates Stories against runs that were recorded earlier, in one pass over them.
type Check struct {
	Runner    *runner.Runner
	Selection Selection
	Traces    corpus.Files
	Policy    report.Policy
	// Brief keeps only the first run of each kind of failure, so that memory does not grow with the traces.
	Brief bool
	// Admit is as for a [Batch].
	Admit func(r *report.Report, ids []string) error
}

// Run loads the project and reads the traces in order. As for a [Batch], there is always a report.
func (c *Check) Run(ctx context.Context) *report.Report {
	r := newReport(c.Policy, c.Selection)
	p, err := c.Runner.Inspect(ctx)
	if err != nil {
		return r.Finish(err)
	}
	stories, err := c.Selection.Pick(p, false)
	if describe(r, p, stories); err == nil && c.Admit != nil {
		err = c.Admit(r, idsOf(stories))
	}
	if err != nil || len(stories) == 0 { // a shard may be empty
		return r.Finish(err)
	}
	// A shard may judge nothing, because other shards may. [report.Merge] checks the whole build.
	if r = c.fill(ctx, r, p, stories); len(r.Stories) == 0 && c.Selection.Shard == (report.Shard{}) {
		return r.Finish(report.NothingJudged())
	}
	return r
}

// Judge is [Check.Run] for a caller that has loaded the project and chosen the Stories.
func (c *Check) Judge(ctx context.Context, p *project.Project, stories []*project.Story) *report.Report {
	r := newReport(c.Policy, c.Selection)
	describe(r, p, stories)
	return c.fill(ctx, r, p, stories)
}

func (c *Check) fill(ctx context.Context, r *report.Report, p *project.Project, stories []*project.Story) *report.Report {
	t := &tally{}
	for _, s := range stories {
		result := startStory(c.Policy, s)
		result.Brief = c.Brief
		t.results = append(t.results, result)
	}
	traces := c.Traces
	traces.Options.ErrorPattern = p.Config.ErrorPattern
	place, secrets := program.Place{Root: p.Root, Dir: p.Root}, p.Config.Secrets
	warnings, err := corpus.Each(ctx, traces, func(run corpus.Run) judged { return c.judge(ctx, place, stories, run, secrets) }, t.add)
	if err != nil { // add the error as one more run, so that no Story passes while traces are unread
		t.add(judged{runs: slices.Repeat([]*report.Run{new(report.NewRun(nil, nil, err, 0))}, len(stories))})
	}
	r.Warnings = append(r.Warnings, warnings...)
	for i, s := range stories {
		r.Warnings = append(r.Warnings, placed(s, append(s.RunWarnings(&t.seen), t.warnings(i)...))...)
		if result := t.results[i]; result.TotalRuns > 0 {
			result.Judge()
			r.Stories = append(r.Stories, *result)
		}
	}
	return r.Finish(nil)
}

// judged holds each Story's result for one run. An entry of runs is nil if that Story does not apply to the run.
type judged struct {
	evidence *story.Run
	runs     []*report.Run
}

func (c *Check) judge(ctx context.Context, place program.Place, stories []*project.Story, recorded corpus.Run, secrets *redact.Set) judged {
	hidden := recorded.Run.Hidden(secrets)
	j := judged{hidden, make([]*report.Run, len(stories))}
	var memoized *story.Run
	var observed *story.ObservedRun // one for all the Stories
	if recorded.Run != nil {
		if memoized = recorded.Run.Memoized(); !c.Brief {
			observed = new(hidden.Observed())
		}
	}
	limit := timeLimit{parent: ctx, length: c.Runner.RunTimeout()}
	defer limit.stop()
	for i, s := range stories {
		began, evidence, err := time.Now(), recorded.Run, recorded.Err
		var evaluation *story.Evaluation
		if err != nil && evidence != nil {
			evidence, err = alreadyFailed(limit.from(began), s.Story, evidence, err)
		} else if err == nil {
			var checked *story.Run
			if checked, evaluation, err = c.evaluateInTime(limit.from(began), place, s.Story, memoized); evaluation == nil && err == nil {
				continue
			}
			if checked != memoized { // keep the checks, but not the memoized run with its parsed results
				evidence = new(*evidence)
				evidence.Checks = checked.Checks
			}
		}
		if evidence == recorded.Run {
			evidence = hidden
		} else {
			evidence = evidence.Hidden(s.Secrets)
		}
		run := report.NewRun(nil, evaluation, s.Secrets.Error(err), time.Since(began))
		if run.Source, run.Evidence = recorded.Source, evidence; evidence != nil {
			run.ObservedRun = observed
		}
		if recorded.Replayed {
			run.Model = report.Replayed
		}
		j.runs[i] = &run
	}
	return j
}

// A timeLimit gives each Story a deadline for judging one run. Most Stories take microseconds, and a timer for each
// would add much to that. So Stories that start within one millisecond share a timer.
type timeLimit struct {
	parent, ctx context.Context
	length      time.Duration
	since       time.Time
	cancel      context.CancelFunc
}

func (l *timeLimit) from(now time.Time) context.Context {
	if now.Sub(l.since) > time.Millisecond {
		l.stop()
		l.since = now
		l.ctx, l.cancel = context.WithTimeout(l.parent, l.length+time.Millisecond)
	}
	return l.ctx
}

func (l *timeLimit) stop() {
	if l.cancel != nil {
		l.cancel()
	}
}

// alreadyFailed handles a trace that ends in an error. start is the part that could be read. It adds to err the
// expectations that start had already failed. It returns start only if the Story certainly applies to it.
func alreadyFailed(ctx context.Context, s *story.Story, start *story.Run, err error) (*story.Run, error) {
	if covered, _ := s.Covers(ctx, start); covered != story.Pass {
		return nil, err
	}
	own := *fault.From(err) // copied, because all the Stories share err
	own.Problems = slices.Concat(own.Problems, s.AlreadyFailed(start))
	return start, &own
}

func (c *Check) evaluateInTime(
	ctx context.Context, place program.Place, s *story.Story, run *story.Run,
) (*story.Run, *story.Evaluation, error) {
	run, evaluation, err := evaluate(ctx, place, s, run)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fault.New(story.CodeProjectWorkerTimeout, "judging the run took longer than %v", c.Runner.RunTimeout()).
			WithRemedy("Look for a slow command matcher or a huge argsSchema, or raise --run-timeout-ms.")
	}
	return run, evaluation, err
}

// evaluate returns the run with what its command matchers said. It returns neither
// an evaluation nor an error for a run that the Story does not apply to.
func evaluate(ctx context.Context, place program.Place, s *story.Story, run *story.Run) (*story.Run, *story.Evaluation, error) {
	switch covered, why := s.Covers(ctx, run); {
	case ctx.Err() != nil:
		return run, nil, ctx.Err()
	case covered == story.Fail:
		return run, nil, nil
	case covered == story.NotEvaluated:
		return run, nil, fault.New(story.CodeEvidenceIncomplete, "the evidence cannot decide whether the Story applies").
			WithProblems(fault.Problem{Source: s.Source, Line: s.Line, Cause: "appliesTo: " + why})
	}
	run, err := place.CheckRecorded(ctx, s, run)
	if err != nil {
		return run, nil, err
	}
	evaluation, err := story.EvaluateWithin(ctx, s, run)
	return run, evaluation, err
}

// A tally gathers the judged runs of a Check.
type tally struct {
	results []*report.Story
	seen    story.Sightings
	// empty holds the warnings of each Story's first run, by the Story's index, as long as every later run had a
	// warning too.
	empty map[int][]string
}

func (t *tally) add(j judged) {
	t.seen.Add(j.evidence)
	for i, run := range j.runs {
		result := t.results[i]
		if run == nil {
			result.SkippedRuns++
			continue
		}
		t.noteWarnings(i, run)
		result.Add(*run)
	}
}

// noteWarnings moves a run's warnings, such as EMPTY_PASS, to t.empty. They are reported only if every run of the
// Story has one, because a log normally has some runs with no calls.
func (t *tally) noteWarnings(i int, run *report.Run) {
	var warnings []string
	if run.EvaluationResult != nil {
		warnings, run.EvaluationResult.Warnings = run.EvaluationResult.Warnings, nil
	}
	if t.empty == nil {
		t.empty = map[int][]string{}
	}
	if t.results[i].TotalRuns == 0 || warnings == nil {
		t.empty[i] = warnings
	}
}

func (t *tally) warnings(i int) []string {
	if result := t.results[i]; result.TotalRuns == 0 {
		return []string{fmt.Sprintf("Story %q applies to none of the %d runs, so it was not judged", result.ID, result.SkippedRuns)}
	}
	return t.empty[i]
}
