package command

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/textfile"
)

// Limits on what the tap records in one run. Past them the run is ended, since
// evidence with calls left out could pass.
const (
	maxCalls         = 100_000
	maxRecordedBytes = 256 << 20
)

// A callLog records the calls of one run as they start and finish.
type callLog struct {
	prompt string
	onCall func(calls int, tool string)
	abort  context.CancelCauseFunc

	mu     sync.Mutex
	calls  []story.Call
	clock  int
	size   int // bytes
	values int
	over   bool // the agent has exited, so no result can reach it
	gap    string
	added  time.Duration
}

// start records a call and returns the function that records its result. It
// returns nil if the call must not be carried out.
func (l *callLog) start(name string, input story.Value, size int) (finish func(reply)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.admit(1, len(name)+size, input.Count()) {
		return nil
	}
	began, index := time.Now(), len(l.calls)
	l.clock++
	l.calls = append(l.calls, story.Call{
		ID: "tap-" + strconv.Itoa(index+1), Name: name, Input: input, Status: story.StatusUnknown,
		Start: l.clock, End: story.Never, StartedAt: story.Timestamp(began), UserSaid: &l.prompt,
	})
	if l.over {
		return nil
	}
	if l.onCall != nil {
		l.onCall(len(l.calls), name)
	}
	return func(r reply) {
		size, values := len(r.output.Text()), r.output.Count()
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.over || !l.admit(0, size, values) {
			return
		}
		ended, call := time.Now(), &l.calls[index]
		l.clock++
		call.End, call.EndedAt, call.DurationMs = l.clock, story.Timestamp(ended), milliseconds(ended.Sub(began))
		call.Status, call.Output, call.Error = r.status, r.output, r.err
	}
}

// admit accounts for more evidence, and ends the run if that is too much.
func (l *callLog) admit(calls, size, values int) bool {
	var excess string
	switch l.size, l.values = l.size+size, l.values+values; {
	case len(l.calls)+calls > maxCalls:
		excess = fmt.Sprintf("the agent made more than %d calls", maxCalls)
	case l.size > maxRecordedBytes:
		excess = "the calls' inputs and results passed " + textfile.Size(maxRecordedBytes)
	case l.values > story.MaxValues:
		excess = fmt.Sprintf("the calls' inputs and results passed %d JSON values", story.MaxValues)
	default:
		return true
	}
	l.abort(fault.New(story.CodeProjectPayloadTooLarge, "%s, so the run was stopped", excess).
		WithRemedy("Look for a loop that never ends, or keep bulk data in files and pass their names."))
	return false
}

// end marks the agent as gone. Calls that it had already sent are still recorded.
func (l *callLog) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.over = true
}

// miss notes that a call may have gone unrecorded.
func (l *callLog) miss(why string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.gap = cmp.Or(l.gap, why)
}

// slowed notes time that the tap added to a call.
func (l *callLog) slowed(by time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.added += by
}

// snapshot returns the evidence so far.
func (l *callLog) snapshot() *story.Run {
	l.mu.Lock()
	defer l.mu.Unlock()
	return &story.Run{Calls: slices.Clone(l.calls), Gap: l.gap, AddedMs: math.Ceil(float64(l.added) / float64(time.Millisecond))}
}
