package trace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// compacted is the gap in a trace that starts from a summary.
var compacted = story.Gap{Kind: story.GapEarlier, Why: "the trace starts with a summary of earlier turns, whose calls are not in it"}

// A recorder passes the events of a trace to an [evidence.Recorder], and keeps what all readers need to know.
type recorder struct {
	*evidence.Recorder
	opts Options
	run  *story.Run // the facts of the run as a whole

	acted   bool               // the agent said or did something
	session string             // in the formats that name it
	answer  evidence.AnswerRef // the one being read, if any
	side    bool               // it is a subagent's
	now     string             // the time of the record being read, in the formats that give one

	called []story.Call
	ids    map[string]bool // of those calls
	asked  map[string]int  // how often the model asked for each tool, where that is not itself a call
	reply  []string        // what the agent has said since its last call
	values int
}

func newRecorder(opts Options) *recorder {
	limits := evidence.Limits{Calls: maxCalls, Values: story.MaxValues}
	return &recorder{Recorder: evidence.New(limits), opts: opts, run: &story.Run{}, ids: map[string]bool{}, asked: map[string]int{}}
}

func (r *recorder) gap(kind story.GapKind, why string) { r.Gap(story.Gap{Kind: kind, Why: why}) }

// expect refuses content that belongs to another of the messageFormats than the one asked for.
func (r *recorder) expect(format string) error {
	if want := r.opts.Format; want != format && slices.Contains(messageFormats, want) {
		return fmt.Errorf("this is %s, not %s", format, want)
	}
	return nil
}

// begin notes the start of a session. A second one is another run, whose calls
// must not vouch for those of the first.
func (r *recorder) begin(session string) error {
	if r.session != "" && session != "" && session != r.session {
		return errors.New("a second session starts here; put each run in a file of its own")
	}
	r.session = cmp.Or(session, r.session)
	return nil
}

func (r *recorder) user(said string) {
	r.User(said)
	r.answer = 0
}

// turn marks the start of a message from the agent.
func (r *recorder) turn() {
	r.acted, r.answer, r.reply = true, 0, nil
}

func (r *recorder) answering() evidence.AnswerRef {
	if r.acted = true; r.answer == 0 {
		r.answer = r.Answer(r.side)
	}
	return r.answer
}

func (r *recorder) say(said string) {
	r.reply = append(r.reply, said)
	_ = r.Say(r.answering(), said) // the next call meets the limit too
}

// settle ends a run that was recorded turn by turn. The agent's last words are the
// final response, unless they came before a call; and turns that are missing used tokens too.
func (r *recorder) settle() {
	r.run.Usage.Partial = r.run.Usage.Partial || len(r.Run().Gaps) > 0
	if r.reply != nil {
		r.run.FinalResponse = new(strings.Join(r.reply, ""))
	}
}

// keep accounts for values that stay in memory until the run is judged.
func (r *recorder) keep(values int) error {
	if r.values += values; r.values > story.MaxValues {
		return errManyValues
	}
	return nil
}

var errNameless = errors.New("a tool call has no name")

// call records the start of a call.
func (r *recorder) call(id, name string, input story.Value) error {
	if strings.TrimSpace(name) == "" {
		return errNameless
	}
	call := story.Call{ID: id, Name: name, Input: input, StartedAt: r.now}
	r.reply, r.called, r.ids[id] = nil, append(r.called, call), true
	_, err := r.Ask(r.answering(), call)
	return err
}

// result ends the latest open call with the id.
func (r *recorder) result(id string, result story.Result) error {
	ref, open := r.Open(id)
	if !open {
		return fmt.Errorf("a result for %q has no open call before it, so part of the run is missing", id)
	}
	r.answer = 0
	return r.Finish(ref, result, r.now, nil)
}

// unflagged is the result in a format where only the output, at key, shows a failure.
func (r *recorder) unflagged(item object, key string) story.Result {
	if content, recorded := item.Get(key); recorded {
		return evidence.Unflagged(content, r.opts.ErrorPattern)
	}
	return story.Result{Status: story.StatusUnknown}
}

// finished returns the whole run.
func (r *recorder) finished() (*story.Run, error) {
	if err := r.Append(r.run); err != nil {
		return nil, err
	}
	for _, call := range slices.Concat(r.called, r.run.Calls) {
		if r.asked[call.Name]--; call.BareName() != call.Name {
			r.asked[call.BareName()]--
		}
	}
	for _, tool := range slices.Sorted(maps.Keys(r.asked)) {
		if r.asked[tool] > 0 {
			r.Gap(story.Requested(tool))
		}
	}
	return r.Run(), nil
}

// failing makes a result a failure, and keeps its output.
func failing(result story.Result, cause any) story.Result {
	failure := evidence.Failed(cause)
	failure.Output = result.Output
	return failure
}

// structured returns v as an object if it is one or is the JSON text of one.
func structured(v any) object {
	if said, ok := v.(string); ok && strings.HasPrefix(strings.TrimSpace(said), "{") {
		v, _ = story.ParseText(said)
	}
	return asObject(v)
}
