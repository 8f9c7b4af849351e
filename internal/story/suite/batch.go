package suite

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/story/runner"
)

// Limits on a batch.
const (
	MaxJobs   = 256
	MaxRepeat = 10_000
)

// A Batch runs the selected Stories of a project.
type Batch struct {
	Runner      *runner.Runner
	Selection   Selection
	Jobs        int // runs in parallel
	Repeat      int // runs of each Story
	MinPassRate float64

	last *runner.Session
}

// Run loads the project and runs the batch. There is always a report: it holds the
// reason if nothing could run, and marks the runs that an ended ctx cut off.
func (b *Batch) Run(ctx context.Context, progress *report.Progress) *report.Report {
	r := report.New(b.MinPassRate)
	session, err := b.Runner.Open(ctx)
	if b.last = session; err != nil {
		return r.Finish(err)
	}
	defer session.Close()
	stories, err := b.Selection.Pick(session.Project, true)
	describe(r, session.Project, stories)
	if err != nil {
		return r.Finish(err)
	}
	progress.Expect(len(stories))
	r.Stories = b.runAll(ctx, session, stories, progress)
	for i, s := range stories {
		var seen story.Sightings
		for _, run := range r.Stories[i].Runs {
			seen.Add(run.Evidence)
		}
		r.Warnings = append(r.Warnings, placed(s, s.RunWarnings(&seen))...)
	}
	if err := session.Verify(); err != nil {
		// No verdict can be tied to a revision any more.
		for i, s := range r.Stories {
			for j := range s.Runs {
				s.Runs[j].Discard(err)
			}
			r.Stories[i] = report.NewStory(s.Story, s.Runs, b.MinPassRate)
		}
	}
	return r.Finish(nil)
}

func describe(r *report.Report, p *project.Project, stories []*project.Story) {
	r.Project, r.Revision, r.Warnings = p.Name, p.Revision, warnings(p, stories)
}

func (b *Batch) runAll(ctx context.Context, session *runner.Session, stories []*project.Story, progress *report.Progress) []report.Story {
	results := make([]report.Story, len(stories))
	var group errgroup.Group
	group.SetLimit(b.Jobs)
	for i, s := range stories {
		runs := make([]report.Run, b.Repeat)
		var finished atomic.Int64
		for n := range runs {
			group.Go(func() error {
				runs[n] = b.runOnce(ctx, session, s, n, progress)
				if finished.Add(1) == int64(len(runs)) {
					results[i] = report.NewStory(s.Story, runs, b.MinPassRate)
					progress.Done(&results[i])
				}
				return nil
			})
		}
	}
	_ = group.Wait() // a run's error is part of its result
	return results
}

func (b *Batch) runOnce(ctx context.Context, session *runner.Session, s *project.Story, n int, progress *report.Progress) report.Run {
	if err := ctx.Err(); err != nil {
		return report.NewRun(nil, nil, err, 0)
	}
	label := s.ID
	if b.Repeat > 1 {
		label += fmt.Sprintf(" (%d/%d)", n+1, b.Repeat)
	}
	activity := progress.Begin(label)
	defer activity.End()
	result, err := session.Run(ctx, s, activity.Call)
	return report.NewRun(result.Run, result.Evaluation, err, result.Duration)
}

// Wait returns a file that has changed since the last Run; see [runner.Runner.Wait].
func (b *Batch) Wait(ctx context.Context, ready func() string) (string, error) {
	return b.Runner.Wait(ctx, b.last, ready)
}
