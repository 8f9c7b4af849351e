package worker

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/worker/compile"
)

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
	r := &listener{Recorder: evidence.New(evidence.Live), onCall: onCall}
	if err := w.exchange(ctx, req, []*compile.Module{job.Config, job.Story.Module, job.Profile.Module}, r.record); err != nil {
		return Outcome{r.Run(), r.story}, err
	}
	err := r.conclude()
	return Outcome{r.Run(), r.story}, err
}

// A listener records a run from the worker's messages.
type listener struct {
	*evidence.Recorder
	onCall func(calls int, tool string)
	story  Value
	ended  []bool   // for each call so far
	last   *message // the outcome or the failure
}

func (r *listener) record(m *message) error {
	switch m.Type {
	case "started":
		r.story = m.Value
		r.User(m.Prompt)
		r.Update(func(run *story.Run) { run.StartedAt = timestamp(m.At) })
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

func (r *listener) start(m *message) error {
	number := len(r.ended) + 1
	call := story.Call{ID: "typescript-" + strconv.Itoa(number), Name: m.Name, Input: recorded(m.Input), StartedAt: timestamp(m.At)}
	if _, err := r.Start(call); err != nil {
		return err
	}
	r.ended = append(r.ended, false)
	if r.onCall != nil {
		r.onCall(number, m.Name)
	}
	return nil
}

func (r *listener) finish(m *message) error {
	if m.Call < 0 || m.Call >= len(r.ended) || r.ended[m.Call] {
		return garbled()
	}
	r.ended[m.Call] = true
	result := story.Returned(recorded(m.Output))
	if m.Error != nil {
		result = story.Result{Status: story.StatusError, Error: m.Error}
	}
	return r.Finish(evidence.CallRef(m.Call), result, timestamp(m.At), &m.Ms)
}

// conclude completes the run, from one source of evidence or the other.
func (r *listener) conclude() error {
	m := r.last
	switch {
	case m == nil:
		return garbled()
	case m.Type == "failed":
		return fault.New(story.CodeProfileExecutionFailed, "the execution profile did not complete").WithProblems(m.Problems...)
	case m.Evidence == nil:
		r.Update(func(run *story.Run) {
			run.EndedAt, run.LatencyMs, run.FinishReason = timestamp(m.At), &m.Ms, "completed"
		})
		if m.Toolless && len(r.ended) == 0 {
			r.Gap(story.Gap{Kind: story.GapUnwatched, Why: "the profile has no tools and returned no evidence"})
		}
	case len(r.ended) > 0:
		return fault.New(story.CodeConflictingObservationSources, "the profile both used callTool and returned evidence")
	case len(m.Evidence.Problems) > 0:
		return fault.New(story.CodeInvalidExternalExecutionEvidence, "the external evidence is not JSON").WithProblems(m.Evidence.Problems...)
	default:
		external, err := story.ParseEvidence(m.Evidence.Parse())
		if err != nil {
			return err
		}
		// Such evidence is the whole account: it says neither what the user said, nor that the worker's times are its own.
		r.Recorder = evidence.New(evidence.Limits{})
		if err := r.Append(external); err != nil {
			return err
		}
	}
	r.Update(func(run *story.Run) { run.Decision, run.FinalResponse = &m.Decision, &m.FinalResponse })
	return r.Say(r.Answer(false), m.FinalResponse)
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
