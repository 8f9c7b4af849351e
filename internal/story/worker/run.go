package worker

import (
	"context"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/dialogue"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/worker/compile"
)

// A Job is a Story and the profile that runs it.
type Job struct {
	Config  *compile.Module // evaluated first, for what it sets up; may be nil
	Profile Export
	Story   Export         // not used if Inline is set
	Inline  *jsjson.Object // a Story that no module exports
	Tools   []string       // the tools that the profile declares
	Reuse   bool           // the worker is wanted for further runs
}

// An Agent is a profile during one run. Its execute is called once for each turn, in one worker.
type Agent struct {
	// Story is the export as this worker evaluated it. It differs from an earlier
	// load's if the file uses the clock or random numbers.
	Story Value

	worker *Worker
	job    Job
	story  *story.Story
	*listener
}

// Agent prepares one run of the job's profile on a Story. If onCall is not nil, it is called as each tool call
// starts.
func (w *Worker) Agent(job Job, s *story.Story, world *story.World, onCall func(calls int, tool string)) *Agent {
	answer := func(a story.Answer) error { return w.send(standInAnswer{a.Result, a.Error, a.DelayMs}) }
	return &Agent{
		worker: w, job: job, story: s,
		listener: &listener{Recorder: evidence.New(evidence.Live), world: world, answer: answer, onCall: onCall},
	}
}

// Take implements [dialogue.Agent].
func (a *Agent) Take(ctx context.Context, turn dialogue.Turn) (end story.TurnEnd, err error) {
	job := a.job
	req := request{Op: "run", Profile: job.Profile.name(), Inline: job.Inline, Reuse: job.Reuse, Turn: turn.Number, History: turn.History}
	if job.Config != nil {
		req.Config = &job.Config.ID
	}
	if job.Inline == nil {
		req.Story = job.Story.name()
	}
	if a.story.Converses() { // otherwise the worker uses the prompt of its own copy of the Story
		req.Prompt = turn.Prompt
	}
	for _, tool := range a.story.Tools {
		req.StandIns = append(req.StandIns, standIn{tool.Name, tool.Description, tool.InputSchema})
	}
	a.last, a.turnBegan = nil, len(a.ended)
	err = a.worker.exchange(ctx, req, []*compile.Module{job.Config, job.Story.Module, job.Profile.Module}, a.record)
	if turn.Number == 1 {
		a.Story = a.described
	}
	if err == nil {
		err = a.conclude()
	}
	if err != nil {
		return end, err
	}
	if end.Reply = &a.last.FinalResponse; !a.external {
		end.State = a.world.State()
	}
	return end, nil
}

// Finish implements [dialogue.Agent].
func (a *Agent) Finish() error {
	if a.last.Toolless && len(a.ended) == 0 && !a.external {
		a.Gap(story.Gap{Kind: story.GapUnwatched, Why: "the profile has no tools and returned no evidence"})
	}
	if !a.heard && !a.external && !a.story.Converses() && a.story.HeedsUser() {
		a.Gap(story.Gap{Kind: story.GapUnheard, Why: "the profile never called userSays"})
	}
	return nil
}

// Evidence implements [dialogue.Agent].
func (a *Agent) Evidence() *story.Run {
	run := a.Run()
	run.Declared = story.Signatures{}
	for _, name := range a.job.Tools {
		run.Declared[name] = map[string]bool{} // a profile's tools have no schema
	}
	for _, tool := range a.story.Tools {
		run.Declared.Declare(tool.Name, tool.InputSchema)
	}
	if a.external && (a.heard || !a.story.Converses()) {
		// Evidence that the profile returns does not say which user message each call followed.
		for i := range run.Calls {
			run.Calls[i].UserSaid = nil
		}
	}
	return run
}
