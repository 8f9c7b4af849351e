package runner

import (
	"time"

	"github.com/google/uuid"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
)

// A Result is one run of a Story.
type Result struct {
	Story      *project.Story
	Run        *story.Run        // never nil; its secrets are hidden
	Evaluation *story.Evaluation // nil if the run was not evaluated
	Duration   time.Duration
	Model      story.ModelMode // the mode that applied; "" if the Story has no model tap
	Replay     *story.Replay   // nil unless a recording answered in the model's place

	storyChanged bool
	failed       []fault.Problem
}

// alreadyFailed returns the expectations that had already failed when an error ended the run. r may be nil.
func (r *Result) alreadyFailed() []fault.Problem {
	if r == nil {
		return nil
	}
	return r.failed
}

// An Outcome holds what a run did and, separately, the verdict on it.
type Outcome struct {
	ObservedRun      story.ObservedRun `json:"observedRun"`
	EvaluationResult *story.Evaluation `json:"evaluationResult"`
}

// A Boundary tells a client how a result was produced, such as which adapter and evaluator were used.
type Boundary struct {
	ExecutionID             string `json:"executionId"`
	CompletedBehavioralRuns int    `json:"completedBehavioralRuns"`
	Adapter                 string `json:"adapter"`
	Runner                  string `json:"runner"`
	Evaluator               string `json:"evaluator"`
	StoryUnchanged          bool   `json:"storyUnchanged"`
	MockDataUsed            string `json:"mockDataUsed"`
}

// Outcome returns an evaluated run as hosts and the page receive it.
func (r *Result) Outcome() Outcome { return Outcome{r.Run.Observed(), r.Evaluation} }

// Boundary returns the [Boundary] of an evaluated run. Each call makes a new execution id.
func (r *Result) Boundary() Boundary {
	adapter := project.TypeScript
	if r.Story.Command != nil {
		adapter = project.Command
	}
	return Boundary{
		ExecutionID: uuid.NewString(), CompletedBehavioralRuns: 1, Adapter: adapter.ID,
		Runner: "LanguageAdapterRunner", Evaluator: "deterministic", StoryUnchanged: !r.storyChanged, MockDataUsed: "unknown",
	}
}
