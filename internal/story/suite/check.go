package suite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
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
	Drafts    []*story.Story // unless nil, these are judged in place of the project's Stories
	Traces    corpus.Files
	Policy    report.Policy
	Timeout   time.Duration // for judging one run by one Story
	// Brief keeps only the first run of each way to fail, so that memory does not grow with the traces.
	Brief bool
	// Admit, unless nil, may refuse the Stories before any trace is read.
	Admit func(r *report.Report, stories []*project.Story) error
}

// Run reads the traces in order. As for a [Batch], there is always a report.
func (c *Check) Run(ctx context.Context) *report.Report {
	r := newReport(c.Policy, c.Selection)
	p, err := c.Runner.Inspect(ctx)
	if err != nil {
		return r.Finish(err)
	}
	stories, err := c.pick(p)
	if describe(r, p, stories); err == nil && c.Admit != nil {
		err = c.Admit(r, stories)
	}
	if err != nil || len(stories) == 0 { // a shard may be empty
		return r.Finish(err)
	}
	t := &tally{}
	for _, s := range stories {
		result := startStory(c.Policy, s)
		result.Brief = c.Brief
		t.results = append(t.results, result)
	}
	traces := c.Traces
	traces.Options.ErrorPattern = p.Config.ErrorPattern
	place := program.Place{Root: p.Root, Dir: p.Root}
	warnings, err := corpus.Each(ctx, traces, func(run corpus.Run) judged { return c.judge(ctx, place, stories, run) }, t.add)
	if err != nil { // one last run says so, so that the traces left unread cannot pass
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

func (c *Check) pick(p *project.Project) (stories []*project.Story, err error) {
	for _, s := range c.Drafts {
		stories = append(stories, &project.Story{Story: s})
	}
	if stories != nil {
		return stories, nil
	}
	return c.Selection.Pick(p, false)
}

// judged is what each Story made of one run: nil if it does not apply to it.
type judged struct {
	evidence *story.Run
	runs     []*report.Run
}

func (c *Check) judge(ctx context.Context, place program.Place, stories []*project.Story, recorded corpus.Run) judged {
	j := judged{recorded.Run, make([]*report.Run, len(stories))}
	var observed *story.ObservedRun // one for all the Stories
	if recorded.Run != nil && !c.Brief {
		observed = new(recorded.Run.Observed())
	}
	for i, s := range stories {
		began, evidence, err := time.Now(), recorded.Run, recorded.Err
		var evaluation *story.Evaluation
		if err == nil {
			if evidence, evaluation, err = c.evaluate(ctx, place, s.Story, evidence); evaluation == nil && err == nil {
				continue
			}
		}
		run := report.NewRun(nil, evaluation, err, time.Since(began))
		if run.Source, run.Evidence, run.ObservedRun = recorded.Source, evidence, observed; recorded.Replayed {
			run.Model = report.Replayed
		}
		j.runs[i] = &run
	}
	return j
}

// evaluate returns neither an evaluation nor an error for a run that the Story does not apply to.
func (c *Check) evaluate(ctx context.Context, place program.Place, s *story.Story, run *story.Run) (*story.Run, *story.Evaluation, error) {
	switch covered, why := s.Covers(run); covered {
	case story.Fail:
		return run, nil, nil
	case story.NotEvaluated:
		return run, nil, fault.New(story.CodeEvidenceIncomplete, "the evidence cannot decide whether the Story applies").
			WithProblems(fault.Problem{Source: s.Source, Line: s.Line, Cause: "appliesTo: " + why})
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	run, err := place.CheckRecorded(ctx, s, run)
	var evaluation *story.Evaluation
	if err == nil {
		evaluation, err = story.EvaluateWithin(ctx, s, run)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fault.New(story.CodeProjectWorkerTimeout, "judging the run took longer than %v", c.Timeout).
			WithRemedy("Look for a slow command matcher or a huge argsSchema, or raise --run-timeout-ms.")
	}
	return run, evaluation, err
}

// A tally gathers the judged runs of a Check.
type tally struct {
	results []*report.Story
	seen    story.Sightings
	// empty holds, for a Story that has only had passes with a warning, that warning.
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

// noteWarnings keeps a run's warnings, such as EMPTY_PASS, for as long as every run of the Story has had some.
// Among the runs of a log, one with no calls is ordinary.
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
