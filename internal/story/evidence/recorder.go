// Package evidence records runs. Every source (a trace, the MCP tap, the model
// tap, callTool) writes to a [Recorder], so all share one clock, one rule for a
// call's status and one kind of limit. [Merge] joins two sources of one run.
package evidence

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/textfile"
)

// Limits bound what a Recorder keeps; 0 is no limit. Past one, its methods return
// PROJECT_PAYLOAD_TOO_LARGE. The run must then end, since evidence with calls left out could pass.
type Limits struct{ Calls, Bytes, Values int }

// Live are the limits on a run that is under way.
var Live = Limits{Calls: 100_000, Bytes: 256 << 20, Values: story.MaxValues}

// maxGaps is how many gaps of one kind are kept. The last one is widened to cover every tool, so dropping more loses no doubt.
const maxGaps = 100

// A CallRef is the position of a call among those of its Recorder, from 0.
type CallRef int

// An AnswerRef stands for an answer in its Recorder. The zero value is none.
type AnswerRef int

// A Recorder builds a run from its events, in the order in which they happen. It is safe for concurrent use.
type Recorder struct {
	limits Limits

	mu            sync.Mutex
	run           story.Run
	words         [][]string // the parts of each message's text
	clock, turn   int
	userSaid      *string
	bytes, values int
	open          map[string][]CallRef // the calls without a result, by their source's id
	sourceIDs     []string             // that id, for each call
	uses          map[string]int       // how often each id has been given out
}

// New returns an empty Recorder.
func New(limits Limits) *Recorder {
	return &Recorder{limits: limits, open: map[string][]CallRef{}, uses: map[string]int{}}
}

// User records what the user said, which starts the next turn.
func (r *Recorder) User(text string) { r.user(text, 1) }

// UserAdds records what the user said during the turn that is under way.
func (r *Recorder) UserAdds(text string) { r.user(text, 0) }

func (r *Recorder) user(text string, turns int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.userSaid, r.turn = &text, max(r.turn+turns, 1)
	r.message(story.Message{Role: story.RoleUser}, text)
}

// Answer starts an answer of a model, for [Recorder.Say] and [Recorder.Ask].
// A delegated one is a subagent's, or the answer to a side request.
func (r *Recorder) Answer(delegated bool) AnswerRef {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.message(story.Message{Role: story.RoleAssistant, Delegated: delegated})
	return AnswerRef(len(r.run.Messages))
}

func (r *Recorder) message(m story.Message, words ...string) {
	r.clock++
	r.values++
	m.At, m.Turn = r.clock, r.turn
	r.run.Messages, r.words = append(r.run.Messages, m), append(r.words, words)
}

// Say adds to the text of an answer.
func (r *Recorder) Say(in AnswerRef, text string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.words[in-1] = append(r.words[in-1], text)
	return r.keep(story.Known(text))
}

// Ask records a call that an answer asked for, from its ID, Name, Input and StartedAt. The calls of one answer are parallel.
func (r *Recorder) Ask(in AnswerRef, call story.Call) (CallRef, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	answer := &r.run.Messages[in-1]
	call.Start, call.Step, call.Status = answer.At, new(answer.At), story.StatusUnknown
	ref, err := r.add(call)
	if err == nil {
		answer.CallIDs = append(answer.CallIDs, r.run.Calls[ref].ID)
	}
	return ref, err
}

// Start records a call that was seen to start running, from its ID, Name, Input and StartedAt.
func (r *Recorder) Start(call story.Call) (CallRef, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clock++
	call.Start, call.End, call.Status = r.clock, story.Never, story.StatusUnknown
	return r.add(call)
}

// add appends a call. A reused or missing id is made unique, so that a report can point at one call.
func (r *Recorder) add(call story.Call) (CallRef, error) {
	ref := CallRef(len(r.run.Calls))
	if r.limits.Calls > 0 && int(ref) == r.limits.Calls {
		return 0, tooLarge("the run has more than the limit of %d calls", r.limits.Calls)
	}
	r.bytes += len(call.Name)
	if err := r.keep(call.Input); err != nil {
		return 0, err
	}
	r.open[call.ID], r.sourceIDs = append(r.open[call.ID], ref), append(r.sourceIDs, call.ID)
	call.ID = unique(r.uses, call.ID)
	call.UserSaid, call.Turn = cmp.Or(call.UserSaid, r.userSaid), r.turn
	r.run.Calls = append(r.run.Calls, call)
	return ref, nil
}

func unique(uses map[string]int, id string) string {
	for base := cmp.Or(id, "call"); id == "" || uses[id] > 0; {
		uses[base]++
		id = base + "#" + strconv.Itoa(uses[base])
	}
	uses[id]++
	return id
}

// Open returns the latest call that its source gave that id and that has no result yet.
func (r *Recorder) Open(id string) (CallRef, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if open := r.open[id]; len(open) > 0 {
		return open[len(open)-1], true
	}
	return 0, false
}

// Finish records a call's result. A success passes through [story.Returned]. The time and the duration may be left out.
func (r *Recorder) Finish(ref CallRef, result story.Result, at string, ms *float64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.keep(result.Output); err != nil {
		return err
	}
	if result.Status == story.StatusSuccess {
		result = story.Returned(result.Output)
	}
	r.close(ref)
	r.clock++
	call := &r.run.Calls[ref]
	call.End, call.EndedAt, call.DurationMs = r.clock, at, ms
	call.SetResult(result)
	return nil
}

func (r *Recorder) close(ref CallRef) {
	id := r.sourceIDs[ref]
	if i, found := slices.BinarySearch(r.open[id], ref); found {
		r.open[id] = slices.Delete(r.open[id], i, i+1)
	}
}

// Inject records what the model was shown in place of a call's real result.
func (r *Recorder) Inject(ref CallRef, shown story.Result) {
	r.Update(func(run *story.Run) { run.Calls[ref].Injected = &shown })
}

// Gap records something that the evidence cannot show, unless it is already known.
func (r *Recorder) Gap(gap story.Gap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gap(gap)
}

func (r *Recorder) gap(gap story.Gap) {
	ofKind := 0
	for _, known := range r.run.Gaps {
		if known.Kind != gap.Kind {
			continue
		}
		if ofKind++; len(known.Tools) == 0 || slices.Equal(known.Tools, gap.Tools) {
			return
		}
	}
	if ofKind == maxGaps-1 {
		gap.Tools = nil
	}
	r.run.Gaps = append(r.run.Gaps, gap)
}

// Update changes the run under the Recorder's lock, for facts such as its model and its tokens.
// change must neither add nor remove calls or messages.
func (r *Recorder) Update(change func(*story.Run)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.run)
}

// Append adds a finished run, such as a trace of one turn, to the turn that is under way.
// Its tokens and its latency are added, and its other facts replace those so far.
func (r *Recorder) Append(part *story.Run) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	base := r.clock
	shift := func(reading int) int {
		if reading == 0 || reading == story.Never {
			return reading
		}
		r.clock = max(r.clock, base+reading)
		return base + reading
	}
	ids := make(map[string]string, len(part.Calls))
	for _, call := range part.Calls {
		call.Start, call.End = shift(call.Start), shift(call.End)
		if call.Step != nil {
			r.clock, call.Step = max(r.clock, base+*call.Step+1), new(base+*call.Step)
		}
		ref, err := r.add(call)
		if err = cmp.Or(err, r.keep(call.Output)); err != nil {
			return err
		}
		r.close(ref)
		ids[call.ID] = r.run.Calls[ref].ID
	}
	for i, m := range part.Messages {
		if i == 0 && m.Role == story.RoleUser && r.userSaid != nil && m.Text == *r.userSaid {
			continue // the part repeats the user message that started this turn
		}
		m.At, m.Turn, m.CallIDs = shift(m.At), r.turn, slices.Clone(m.CallIDs)
		for j, id := range m.CallIDs {
			m.CallIDs[j] = ids[id]
		}
		r.run.Messages, r.words = append(r.run.Messages, m), append(r.words, []string{m.Text})
	}
	for _, gap := range part.Gaps {
		r.gap(gap)
	}
	began, latency := cmp.Or(r.run.StartedAt, part.StartedAt), story.Sum(r.run.LatencyMs, part.LatencyMs)
	takeFacts(&r.run, part)
	r.run.StartedAt, r.run.LatencyMs = began, latency
	r.run.Usage.Add(part.Usage)
	return nil
}

// takeFacts copies the facts about a whole run, such as its model and final response, where from has them. It copies no tokens.
func takeFacts(run, from *story.Run) {
	run.Decision, run.FinalResponse = cmp.Or(from.Decision, run.Decision), cmp.Or(from.FinalResponse, run.FinalResponse)
	run.Provider, run.Model = cmp.Or(from.Provider, run.Provider), cmp.Or(from.Model, run.Model)
	run.FinishReason = cmp.Or(from.FinishReason, run.FinishReason)
	run.StartedAt, run.EndedAt = cmp.Or(from.StartedAt, run.StartedAt), cmp.Or(from.EndedAt, run.EndedAt)
	run.LatencyMs, run.AddedMs = cmp.Or(from.LatencyMs, run.LatencyMs), run.AddedMs+from.AddedMs
}

// Run returns the evidence so far, which later events do not change. Answers with neither text nor calls are left out.
func (r *Recorder) Run() *story.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	run := r.run
	run.Calls, run.Gaps, run.Messages = slices.Clone(run.Calls), slices.Clone(run.Gaps), make([]story.Message, 0, len(r.words))
	for i, m := range r.run.Messages {
		if m.Text = strings.Join(r.words[i], ""); m.Role == story.RoleUser || m.Text != "" || len(m.CallIDs) > 0 {
			run.Messages = append(run.Messages, m)
		}
	}
	return &run
}

// keep accounts for a value that stays in memory until the run is judged.
func (r *Recorder) keep(v story.Value) error {
	value, _ := v.JSON() // text that cannot be read is kept too
	r.weigh(value)
	switch {
	case r.limits.Bytes > 0 && r.bytes > r.limits.Bytes:
		return tooLarge("the run's calls and messages pass the limit of %s", textfile.Size(int64(r.limits.Bytes)))
	case r.limits.Values > 0 && r.values > r.limits.Values:
		return tooLarge("the run's calls and messages pass the limit of %d JSON values", r.limits.Values)
	}
	return nil
}

func (r *Recorder) weigh(v any) {
	r.values++
	switch v := v.(type) {
	case string:
		r.bytes += len(v)
	case json.Number:
		r.bytes += len(v)
	case []any:
		for _, item := range v {
			r.weigh(item)
		}
	case *jsjson.Object:
		for key, item := range v.All() {
			r.bytes += len(key)
			r.weigh(item)
		}
	}
}

func tooLarge(format string, limit any) error {
	return fault.New(story.CodeProjectPayloadTooLarge, format, limit).
		WithRemedy("Look for a loop that never ends, or keep bulk data in files and pass their names.")
}
