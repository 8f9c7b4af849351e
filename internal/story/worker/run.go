package worker

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/worker/compile"
)

// maxCalls stops an agent that loops before its record fills the server's memory.
const maxCalls = 100_000

// A Job is a Story and the profile that runs it.
type Job struct {
	Config  *compile.Module // evaluated first, for what it sets up; may be nil
	Profile Export
	Story   Export         // unless it is
	Inline  *jsjson.Object // a Story that no module exports
	Reuse   bool           // the worker is wanted for further runs
}

// An Outcome is what a run showed.
type Outcome struct {
	Run *story.Run // after an error, the calls made until then
	// Story is the export as this worker evaluated it. It differs from an earlier
	// load's if the file uses the clock or random numbers.
	Story Value
}

// Run calls the job's profile once. onCall, unless nil, hears of each tool call as it starts.
func (w *Worker) Run(ctx context.Context, job Job, onCall func(calls int, tool string)) (Outcome, error) {
	req := request{Op: "run", Profile: job.Profile.name(), Inline: job.Inline, Reuse: job.Reuse}
	if job.Config != nil {
		req.Config = &job.Config.ID
	}
	if job.Inline == nil {
		req.Story = job.Story.name()
	}
	r := &recorder{Outcome: Outcome{Run: &story.Run{}}, onCall: onCall}
	if err := w.exchange(ctx, req, []*compile.Module{job.Config, job.Story.Module, job.Profile.Module}, r.record); err != nil {
		return r.Outcome, err
	}
	err := r.conclude()
	return r.Outcome, err
}

// A recorder builds a run from the worker's messages.
type recorder struct {
	Outcome
	prompt string
	onCall func(calls int, tool string)
	clock  int      // raised at each start and each finish
	last   *message // the outcome or the failure
}

func (r *recorder) record(m *message) error {
	switch m.Type {
	case "started":
		r.Story, r.prompt, r.Run.StartedAt = m.Value, m.Prompt, timestamp(m.At)
	case "call":
		return r.start(m)
	case "return":
		return r.finish(m)
	case "outcome", "failed":
		r.last = m
	default:
		return garbled()
	}
	return nil
}

func (r *recorder) start(m *message) error {
	if len(r.Run.Calls) == maxCalls {
		return fault.New(story.CodeProjectPayloadTooLarge, "the run made more than %d tool calls, and was stopped", maxCalls).
			WithRemedy("Look for a loop in the agent, and limit its steps.")
	}
	r.clock++
	number := len(r.Run.Calls) + 1
	r.Run.Calls = append(r.Run.Calls, story.Call{
		ID: "typescript-" + strconv.Itoa(number), Name: m.Name, Input: recorded(m.Input), Status: story.StatusUnknown,
		Start: r.clock, End: story.Never, StartedAt: timestamp(m.At), UserSaid: &r.prompt,
	})
	if r.onCall != nil {
		r.onCall(number, m.Name)
	}
	return nil
}

func (r *recorder) finish(m *message) error {
	if m.Call < 0 || m.Call >= len(r.Run.Calls) || r.Run.Calls[m.Call].End != story.Never {
		return garbled()
	}
	r.clock++
	call := &r.Run.Calls[m.Call]
	call.End, call.EndedAt, call.DurationMs = r.clock, timestamp(m.At), &m.Ms
	if m.Error != nil {
		call.Status, call.Error = story.StatusError, m.Error
	} else {
		call.Status, call.Output = story.StatusSuccess, recorded(m.Output)
	}
	return nil
}

// conclude completes the run, from one source of evidence or the other.
func (r *recorder) conclude() error {
	m := r.last
	switch {
	case m == nil:
		return garbled()
	case m.Type == "failed":
		return fault.New(story.CodeProfileExecutionFailed, "the execution profile did not complete").WithProblems(m.Problems...)
	case m.Evidence == nil:
		r.Run.EndedAt, r.Run.LatencyMs, r.Run.FinishReason = timestamp(m.At), &m.Ms, "completed"
		r.Run.Unwatched = m.Toolless && len(r.Run.Calls) == 0
	case len(r.Run.Calls) > 0:
		return fault.New(story.CodeConflictingObservationSources, "the profile both used callTool and returned evidence")
	case len(m.Evidence.Problems) > 0:
		return fault.New(story.CodeInvalidExternalExecutionEvidence, "the external evidence is not JSON").WithProblems(m.Evidence.Problems...)
	default:
		external, err := story.ParseEvidence(m.Evidence.Parse())
		if err != nil {
			return err
		}
		r.Run = external
	}
	r.Run.Decision, r.Run.FinalResponse = &m.Decision, &m.FinalResponse
	return nil
}

func recorded(text json.RawMessage) story.Value {
	value, err := jsjson.Parse(text)
	if err != nil {
		return story.Value{}
	}
	return story.Known(value)
}

func timestamp(unixMilli int64) string {
	return story.Timestamp(time.UnixMilli(unixMilli))
}
