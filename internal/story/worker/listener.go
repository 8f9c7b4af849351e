package worker

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// A listener records a run from the worker's messages.
type listener struct {
	*evidence.Recorder
	world  *story.World
	answer func(story.Answer) error
	onCall func(calls int, tool string)

	described Value
	ended     []bool   // for each call so far, whether it has returned
	turnBegan int      // the number of calls made before this turn
	last      *message // the turn's outcome or failure
	began     int64    // when the first turn began, in Unix milliseconds
	said      string   // the last user message
	heard     bool     // the profile has called userSays
	external  bool     // the profile has returned evidence of its own
}

func (r *listener) record(m *message) error {
	switch m.Type {
	case "started":
		r.described, r.began, r.said = m.Value, cmp.Or(r.began, m.At), m.Prompt
		r.User(m.Prompt)
	case "user":
		if r.heard = true; m.Prompt != r.said || len(r.ended) > r.turnBegan { // skip a message that only repeats the turn's prompt
			r.UserAdds(m.Prompt)
		}
		r.said = m.Prompt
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
	ref, err := r.Start(call)
	if err != nil {
		return err
	}
	r.ended = append(r.ended, false)
	if r.onCall != nil {
		r.onCall(number, m.Name)
	}
	if !m.StandIn {
		return nil
	}
	input, _ := call.Input.JSON()
	args, isObject := input.(*jsjson.Object)
	if !isObject || !r.world.Has(m.Name) {
		return garbled()
	}
	answer, err := r.world.Call(m.Name, args)
	if err != nil {
		return err
	}
	r.Update(func(run *story.Run) { run.Calls[ref].Changes = answer.Changes })
	return r.answer(answer)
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

// conclude completes a turn. The turn's evidence comes either from callTool or from what the profile returned,
// never from both.
func (r *listener) conclude() error {
	m := r.last
	switch {
	case m == nil:
		return garbled()
	case m.Type == "failed":
		return fault.New(story.CodeProfileExecutionFailed, "the execution profile did not complete").WithProblems(m.Problems...)
	case m.Evidence == nil && r.external:
		r.Gap(story.Gap{Kind: story.GapLost, Why: "the profile returned evidence for some turns and not for others"})
	case m.Evidence == nil:
		r.Update(func(run *story.Run) {
			run.StartedAt, run.EndedAt = timestamp(r.began), timestamp(m.At)
			run.LatencyMs, run.FinishReason = story.Sum(run.LatencyMs, &m.Ms), "completed"
		})
	case len(r.ended) > 0:
		return fault.New(story.CodeConflictingObservationSources, "the profile both used callTool and returned evidence")
	case len(m.Evidence.Problems) > 0:
		return fault.New(story.CodeInvalidExternalExecutionEvidence, "the external evidence is not JSON").WithProblems(m.Evidence.Problems...)
	default:
		external, err := story.ParseEvidence(m.Evidence.Parse())
		if err != nil {
			return err
		}
		r.external = true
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
