package suite

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/ethogram/ethogram/internal/jsjson"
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
	Runner    *runner.Runner
	Selection Selection
	Model     story.ModelMode // with the zero mode, each agent keeps its own
	Jobs      int             // runs in parallel
	// Repeat is the number of runs for a Story that sets no repeat. 0 means one run, or under replay one run for
	// each take.
	Repeat int
	// Frugal ignores each Story's own repeat, unless the Story is being recorded.
	Frugal bool
	Policy report.Policy
	// Admit, unless nil, may refuse the batch before anything runs. It gets the report so far and the Stories' ids.
	Admit func(r *report.Report, ids []string) error
	// Adapt, unless nil, returns the Story to run in place of each. The report still describes the original.
	// No recording is written of such runs.
	Adapt func(*story.Story) *story.Story

	last *runner.Session
}

// An Observer is told of a batch's progress. Its methods are called from several goroutines at once.
type Observer interface {
	// Expect gives the number of Stories.
	Expect(stories int)
	// Begin announces run n, counted from 0, of those planned for a Story.
	Begin(id string, n, planned int) (onCall func(calls int, tool string), end func())
	// Done gives a Story whose runs have all ended. Its verdict is withdrawn if the project changes before the batch ends.
	Done(*report.Story)
}

// Run loads the project and runs the batch. It always returns a report. If nothing could run, the report holds the
// reason. If ctx ends, the unfinished runs are marked as interrupted.
func (b *Batch) Run(ctx context.Context, progress Observer) *report.Report {
	r := newReport(b.Policy, b.Selection)
	session, err := b.Runner.OpenAs(ctx, b.Model)
	if b.last = session; err != nil {
		return r.Finish(err)
	}
	defer session.Close()
	stories, err := b.Selection.Pick(session.Project, true)
	describe(r, session.Project, stories)
	if err == nil && b.Admit != nil {
		err = b.Admit(r, idsOf(stories))
	}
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
		for i := range r.Stories { // the files changed, so no verdict belongs to a known revision
			discard(&r.Stories[i], err)
		}
	} else if ctx.Err() == nil {
		b.saveRecordings(r, session, stories)
	}
	return r.Finish(nil)
}

func discard(s *report.Story, err error) {
	for i := range s.Runs {
		s.Runs[i].Discard(err)
	}
	s.Recount()
}

func (b *Batch) records(s *project.Story) bool {
	return b.Adapt == nil && s.Model != nil && cmp.Or(b.Model, s.Model.Mode) == story.ModelRecord
}

// saveRecordings writes the recordings. It marks a Story as recorded only after its file is written, because a gate
// assumes that a replay of a recorded Story has the same answers.
func (b *Batch) saveRecordings(r *report.Report, session *runner.Session, stories []*project.Story) {
	for i, s := range stories {
		if !b.records(s) {
			continue
		}
		result := &r.Stories[i]
		switch path, err := session.SaveRecording(s, b.planned(session, s)); {
		case err != nil:
			discard(result, err)
		case path == "":
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s: Story %q was not recorded, since not every run has a verdict", s.Source, s.ID))
		default:
			for j := range result.Runs {
				result.Runs[j].Model = report.Recorded
			}
			result.Recount()
		}
	}
}

func newReport(policy report.Policy, selection Selection) *report.Report {
	r := report.New(policy.MinPassRate)
	r.Policy, r.Selection = policy, report.Selection(selection)
	return r
}

func describe(r *report.Report, p *project.Project, stories []*project.Story) {
	r.Project, r.Revision, r.Warnings = p.Name, p.Revision, warnings(p, stories)
	r.Strict = p.Config.Strict
	r.NamedByFolder = p.Config.Name == "" && p.Name == filepath.Base(p.Root)
}

func startStory(policy report.Policy, s *project.Story) *report.Story {
	return policy.Start(s.Story, ContractOf(s))
}

// ContractOf returns a Story's contract as a report stores it. The Story's own stand-ins get a separate key, tools.
// A gate treats a change to them as an edit of the Story, but ignores a change to the agent's.
func ContractOf(s *project.Story) *jsjson.Object {
	contract, tools := s.ShownContract(), &jsjson.Object{}
	for _, tool := range s.Tools {
		tools.Set(tool.Name, tool.Raw)
	}
	if tools.Len() > 0 {
		contract.Set("tools", s.Secrets.Object(tools))
	}
	return contract
}

func idsOf(stories []*project.Story) []string {
	ids := make([]string, len(stories))
	for i, s := range stories {
		ids[i] = s.ID
	}
	return ids
}

func (b *Batch) runAll(ctx context.Context, session *runner.Session, stories []*project.Story, progress Observer) []report.Story {
	all := make([]*repeats, len(stories))
	for i, s := range stories {
		all[i] = newRepeats(b.Policy, s, b.planned(session, s))
		all[i].stopEarly = b.Policy.StopEarly && !b.records(s) // stopping early would bias the recording, and so every replay
		if b.Adapt != nil {
			all[i].story = new(*s)
			all[i].story.Story = b.Adapt(s.Story)
		}
	}
	var group errgroup.Group
	group.SetLimit(b.Jobs)
	for next, n := range schedule(all, b.Policy.StopEarly) {
		group.Go(func() error {
			if next.attempt(n, func() report.Run { return runOnce(ctx, session, next, n, progress) }) {
				progress.Done(next.result)
			}
			return nil
		})
	}
	_ = group.Wait() // a run's error is part of its result
	results := make([]report.Story, len(all))
	for i, done := range all {
		results[i] = *done.result
	}
	return results
}

func (b *Batch) planned(session *runner.Session, s *project.Story) int {
	own := s.Repeat
	if b.Frugal && !b.records(s) {
		own = 0
	}
	return cmp.Or(own, b.Repeat, session.Takes(s), 1)
}

func runOnce(ctx context.Context, session *runner.Session, of *repeats, n int, progress Observer) report.Run {
	if err := ctx.Err(); err != nil {
		return report.NewRun(nil, nil, err, 0)
	}
	onCall, end := progress.Begin(of.story.ID, n, of.planned)
	defer end()
	result, err := session.RunTake(ctx, of.story, n, onCall)
	return RunOf(result, err)
}

// RunOf converts the runner's result to a report's run. result may be nil.
func RunOf(result *runner.Result, err error) report.Run {
	if result == nil {
		return report.NewRun(nil, nil, err, 0)
	}
	run := report.NewRun(result.Run, result.Evaluation, err, result.Duration)
	if run.Replay = result.Replay; run.Replay != nil {
		run.Model = report.Replayed
	}
	return run
}

// Wait returns a file that has changed since the last Run; see [runner.Runner.Wait].
func (b *Batch) Wait(ctx context.Context, ready func() string) (string, error) {
	return b.Runner.Wait(ctx, b.last, ready)
}
