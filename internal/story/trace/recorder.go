package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
)

// compacted is the gap in a trace that starts from a summary.
const compacted = "the trace starts with a summary of earlier turns, whose calls are not in it"

// A recorder builds a run from the events of a trace, in the order they appear.
type recorder struct {
	opts Options
	run  *story.Run

	acted   bool   // the agent said or did something
	session string // in the formats that name it
	values  int    // kept so far
	clock   int
	batch   int    // the Start shared by calls issued together; 0 between batches
	now     string // the time of the record being read, in the formats that give one

	open     map[string][]int // indexes of the calls without a result, by the trace's id
	uses     map[string]int   // how often each id has been given out
	asked    map[string]int   // how often the model asked for each tool, where that is not itself a call
	userSaid *string
	reply    []string // what the agent has said since its last call
}

func newRecorder(opts Options) *recorder {
	opts.ErrorPattern = cmp.Or(opts.ErrorPattern, defaultErrorPattern)
	return &recorder{opts: opts, run: &story.Run{}, open: map[string][]int{}, uses: map[string]int{}, asked: map[string]int{}}
}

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
	r.userSaid, r.batch = &said, 0
}

// turn marks the start of a message from the agent.
func (r *recorder) turn() {
	r.acted, r.batch, r.reply = true, 0, nil
}

func (r *recorder) say(said string) {
	r.acted, r.reply = true, append(r.reply, said)
}

// settle ends a run that was recorded turn by turn. The agent's last words are the
// final response, unless they came before a call; and turns that are missing used tokens too.
func (r *recorder) settle() {
	r.run.Usage.Partial = r.run.Usage.Partial || r.run.Gap != ""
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

// add appends a call. A reused or missing id is made unique, so that a report
// can point at one call.
func (r *recorder) add(call story.Call) error {
	if strings.TrimSpace(call.Name) == "" {
		return errors.New("a tool call has no name")
	}
	if len(r.run.Calls) == maxCalls {
		return fmt.Errorf("it holds more than the limit of %d calls", maxCalls)
	}
	base := cmp.Or(call.ID, "call")
	for call.ID == "" || r.uses[call.ID] > 0 {
		r.uses[base]++
		call.ID = base + "#" + strconv.Itoa(r.uses[base])
	}
	r.uses[call.ID]++
	r.acted = true
	r.run.Calls = append(r.run.Calls, call)
	return nil
}

// call records the start of a call.
func (r *recorder) call(id, name string, input story.Value) error {
	if r.batch == 0 {
		r.clock++
		r.batch = r.clock
	}
	r.reply = nil
	err := r.add(story.Call{
		ID: id, Name: name, Input: input, Status: story.StatusUnknown,
		Start: r.batch, Step: new(r.batch), StartedAt: r.now, UserSaid: r.userSaid,
	})
	if err != nil {
		return err
	}
	r.open[id] = append(r.open[id], len(r.run.Calls)-1)
	return r.keep(input.Count())
}

// result ends the latest open call with the id.
func (r *recorder) result(id string, o outcome) error {
	open := r.open[id]
	if len(open) == 0 {
		return fmt.Errorf("a result for %q has no open call before it, so part of the run is missing", id)
	}
	call := &r.run.Calls[open[len(open)-1]]
	if r.open[id] = open[:len(open)-1]; len(open) == 1 {
		delete(r.open, id)
	}
	r.clock++
	call.End, call.EndedAt, r.batch = r.clock, r.now, 0
	o.apply(call)
	return r.keep(o.output.Count())
}
