package command

import (
	"context"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// A callLog records the calls that reach the tap in one run. It aborts the run if the record exceeds a size limit.
type callLog struct {
	*evidence.Recorder
	onCall func(calls int, tool string)
	abort  context.CancelCauseFunc

	mu    sync.Mutex
	calls int
	over  bool // the agent has exited, so no result can reach it
}

func newCallLog(onCall func(calls int, tool string), abort context.CancelCauseFunc) *callLog {
	return &callLog{Recorder: evidence.New(evidence.Live), onCall: onCall, abort: abort}
}

// start records a call and returns the function that records its result. It
// returns nil if the call must not be carried out.
func (l *callLog) start(name string, input story.Value) (finish func(reply)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	began := time.Now()
	l.calls++
	ref, err := l.Start(story.Call{ID: "tap-" + strconv.Itoa(l.calls), Name: name, Input: input, StartedAt: story.Timestamp(began)})
	if err != nil {
		l.abort(err)
	}
	if err != nil || l.over {
		return nil
	}
	if l.onCall != nil {
		l.onCall(l.calls, name)
	}
	return func(r reply) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if r.changes != nil { // the state changed even if the agent did not wait for the result
			l.Update(func(run *story.Run) { run.Calls[ref].Changes = r.changes })
		}
		if l.over {
			return
		}
		ended, result := time.Now(), story.Result{Status: r.status, Output: r.output, Error: r.err}
		if err := l.Finish(ref, result, story.Timestamp(ended), milliseconds(ended.Sub(began))); err != nil {
			l.abort(err)
		}
	}
}

// begin starts a turn.
func (l *callLog) begin(prompt string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.over = false
	l.User(prompt)
}

// end notes that the agent has exited. Calls that it had already sent are still recorded.
func (l *callLog) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.over = true
}

// miss notes that a call may have gone unrecorded.
func (l *callLog) miss(why string) { l.Gap(story.Gap{Kind: story.GapLost, Why: why}) }

// slowed notes time that the tap added to a call.
func (l *callLog) slowed(by time.Duration) {
	l.Update(func(run *story.Run) { run.AddedMs += float64(by) / float64(time.Millisecond) })
}

// snapshot returns the evidence so far.
func (l *callLog) snapshot() *story.Run {
	run := l.Run()
	run.AddedMs = math.Ceil(run.AddedMs)
	return run
}
