package trace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// A recorder passes the events of a trace to an [evidence.Recorder], and keeps what all readers need to know.
type recorder struct {
	*evidence.Recorder
	opts  Options
	facts story.Run // what is known of the run as a whole, such as its model and tokens
	parts []Part    // the runs that the trace holds, if it holds several
	err   error     // the first fault, after which no call or gap is recorded and no list is read

	flagsAll bool               // the program that wrote the trace flags every result that failed
	listed   bool               // a record held a whole run
	acted    bool               // the agent said or did something
	gappy    bool               // calls may be missing
	session  string             // the session's id, in the formats that have one
	answer   evidence.AnswerRef // the answer being read, if any
	side     bool               // that answer is a subagent's
	now      string             // the time of the record being read, in the formats that give one
	reply    []string           // what the agent has said since its last call
	failure  any                // what ended the run, unless the agent went on

	times []time.Time // the earliest and the latest of the records' times

	uncounted int  // answers that no usage covers
	totalled  bool // the usage includes any work that a gap hides

	calls  int
	ids    words          // the ids of the calls so far
	counts map[string]int // the number of calls so far, by tool
	asked  map[string]int // how often the model asked for each tool, in formats where a request is not a call
	held   int            // JSON values that a reader holds until the trace ends
}

func newRecorder(opts Options) *recorder {
	limits := evidence.Limits{Calls: maxCalls, Values: story.MaxValues}
	return &recorder{Recorder: evidence.New(limits), opts: opts, ids: words{}, counts: map[string]int{}, asked: map[string]int{}}
}

// finish is for the formats that have nothing to check at their end.
func (*recorder) finish() {}

func (r *recorder) fail(err error)                   { r.err = cmp.Or(r.err, err) }
func (r *recorder) failf(format string, args ...any) { r.fail(fmt.Errorf(format, args...)) }

// within runs read. If that fails, it puts place before the error's text.
func (r *recorder) within(place string, read func()) {
	if r.err != nil {
		return
	}
	if read(); r.err != nil {
		r.err = fmt.Errorf("%s: %w", place, r.err)
	}
}

// each visits the objects in the list at key, which may be absent or null. An error gets the key and the index of its item.
func (r *recorder) each(o object, key string, visit func(object)) {
	v := o.First(key)
	items, ok := v.([]any)
	if v != nil && !ok {
		r.failf("%s: expected an array, found %s", key, jsjson.TypeName(v))
	}
	for i := 0; i < len(items) && r.err == nil; i++ {
		if item := asObject(items[i]); item == nil {
			r.failf("%s[%d]: expected an object, found %s", key, i, jsjson.TypeName(items[i]))
		} else if visit(item); r.err != nil {
			r.err = fmt.Errorf("%s[%d]: %w", key, i, r.err)
		}
	}
}

// whole notes a record that holds a whole run. A second one is another run.
func (r *recorder) whole() {
	if r.listed {
		r.fail(errSeveral)
	}
	r.listed = true
}

func (r *recorder) gap(kind story.GapKind, why string, tools ...string) {
	if gap := (story.Gap{Kind: kind, Tools: tools, Why: why}); r.err == nil {
		r.gappy = r.gappy || gap.HidesCalls()
		r.Gap(gap)
	}
}

// compacted notes a summary of earlier turns. It is a gap only if no call came before it; otherwise those turns have been read.
func (r *recorder) compacted() {
	if r.calls == 0 {
		r.gap(story.GapEarlier, "the trace starts with a summary of earlier turns, whose calls are not in it")
	}
}

// expect refuses content that belongs to another format of messages than the one asked for.
func (r *recorder) expect(format string) {
	if want := r.opts.Format; want != format && cmp.Or(spelledAs[want], format) != format {
		r.failf("this is %s, not %s", format, want)
	}
}

// begin notes the start of a session. A second session is refused, because its calls could make the first one pass.
func (r *recorder) begin(session string) {
	if r.session = cmp.Or(r.session, session); session != "" && session != r.session {
		r.failf("a second session starts here; put each run in a file of its own")
	}
}

func (r *recorder) hold(values int) {
	if r.held += values; r.held > story.MaxValues {
		r.fail(errManyValues)
	}
}

// lasted extends the run over the times of a record. The zero time stands for one that is missing or cannot be read.
func (r *recorder) lasted(times ...time.Time) {
	r.times = append(r.times, times...)
	r.times = append(r.times[:0], slices.MinFunc(r.times, time.Time.Compare), slices.MaxFunc(r.times, time.Time.Compare))
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

func (r *recorder) user(said string) {
	r.User(said)
	r.answer = 0
}

// turn marks the start of a message from the agent.
func (r *recorder) turn() { r.acted, r.answer, r.reply = true, 0, nil }

func (r *recorder) answering() evidence.AnswerRef {
	if r.acted = true; r.answer == 0 {
		r.answer = r.Answer(r.side)
	}
	return r.answer
}

func (r *recorder) say(said string) {
	r.reply = append(r.reply, said)
	r.fail(r.Say(r.answering(), said))
}

var errNameless = errors.New("a tool call has no name")

func (r *recorder) call(id, name string, input story.Value) {
	if strings.TrimSpace(name) == "" {
		r.fail(errNameless)
	} else if r.err == nil {
		call := story.Call{ID: id, Name: name, Input: input, StartedAt: r.now}
		r.made(call)
		_, r.err = r.Ask(r.answering(), call)
		r.reply = nil
	}
}

func (r *recorder) made(call story.Call) {
	r.calls, r.ids[call.ID] = r.calls+1, call.ID != ""
	if r.counts[call.Name]++; call.BareName() != call.Name {
		r.counts[call.BareName()]++
	}
}

// result ends the latest open call with the id.
func (r *recorder) result(id string, result story.Result) {
	if ref, open := r.Open(id); !open {
		r.failf("a result for %.100q has no open call before it, so part of the run is missing", id)
	} else if r.err == nil {
		r.answer, r.err = 0, r.Finish(ref, result, r.now, nil)
	}
}

// unflagged is the result in a format where only the output, at key, shows a failure.
func (r *recorder) unflagged(item object, key string) story.Result {
	return wire.Result{Content: valueOf(item, key)}.Outcome(r.opts.ErrorPattern)
}

var errUnfinished = errors.New("the run did not finish")

func unfinished(cause any) error {
	return fmt.Errorf("%w: %s", errUnfinished, evidence.Failed(cause).Error.Message)
}

// part returns the whole run, or as much of it as came before a fault.
func (r *recorder) part(name string) Part {
	if r.failure != nil {
		r.fail(unfinished(r.failure))
	}
	switch {
	case !r.acted && r.Run().HasGap(story.GapUnread) && !errors.Is(r.err, errUnfinished):
		return Part{Name: name, Err: fmt.Errorf("%w: %s", errUnknown, r.Run().Gaps[0].Why)}
	case !r.acted:
		return Part{Name: name, Err: cmp.Or(r.err, errors.New("it holds no conversation: nothing in it comes from the agent"))}
	case r.err != nil && !errors.Is(r.err, errUnfinished):
		r.Gap(story.Gap{Kind: story.GapLost, Why: "the trace could not be read to its end"})
		r.gappy = true
	}
	r.facts.Usage.Partial = r.facts.Usage.Partial || r.uncounted > 0 || r.gappy && !r.totalled
	if r.reply != nil { // the agent's last words are its final response, unless they came before a call
		r.facts.FinalResponse = new(strings.Join(r.reply, ""))
	}
	if r.times != nil { // a missing time sorts first and empties StartedAt, so the run's length is not known
		r.facts.StartedAt, r.facts.EndedAt = timeText(r.times[0]), timeText(r.times[1])
	}
	for _, call := range r.facts.Calls {
		r.made(call)
	}
	for _, tool := range slices.Sorted(maps.Keys(r.asked)) {
		if r.asked[tool] > r.counts[tool] {
			r.Gap(story.Requested(tool))
		}
	}
	r.fail(r.Append(&r.facts))
	return Part{Name: name, Run: r.Run(), Err: r.err}
}
