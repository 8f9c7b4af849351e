package engine

import (
	"math"
	"time"

	"github.com/ethogram/ethogram/internal/behavior/safety"
)

// throttlePoll is how often a stepped execution retries while the process's rate limit blocks it.
const throttlePoll = 2 * time.Millisecond

// steps is the stepped clock of an execution: time passes by one period for each frame of its page.
type steps struct {
	start  time.Time
	rate   float64 // frames in a second
	frames int64

	lastAt      time.Time // the real time of the latest frame
	unthrottled bool
	limiter     safety.Limiter // in page time
	turn        safety.Turn
	throttled   time.Duration // how long the current tick has waited for the process's limit
}

// at returns the page time of a frame. It rounds the result and not the period, so that 60 frames at 60 Hz are
// exactly one second.
func (s *steps) at(frame int64) time.Duration {
	return time.Duration(math.Round(float64(frame) * float64(time.Second) / s.rate))
}

func (s *steps) period() time.Duration { return s.at(s.frames+1) - s.at(s.frames) }

// treeTime returns the time that the tree sees: the stepped clock's if there is one, and otherwise now.
func (x *execution) treeTime(now time.Time) time.Time {
	if x.steps == nil {
		return now
	}
	return x.steps.start.Add(x.steps.at(x.steps.frames))
}

// advance asks a stepped page for its next frame, or returns how long to wait before asking. During a tool call, page
// time runs no faster than real time. So a timeout in the tree gives the tool as long as on the real clock.
func (x *execution) advance() (wait time.Duration) {
	s := x.steps
	if s == nil {
		return 0
	}
	if wait = s.period() - x.now().Sub(s.lastAt); wait > 0 && x.world.callsTool() {
		return wait
	}
	x.tab.Advance(s.period())
	return 0
}

// admitStepped applies the rate limit on the stepped clock. Only the limit in page time can reject an action. The
// process's limit, which is in real time, blocks the whole tick instead. So real time cannot change what the tree and
// the page do.
func (w *world) admitStepped(onPage bool) bool {
	x, s, e := w.x, w.x.steps, w.x.project.engine
	if !s.limiter.Admit(&s.turn, e.settings.Load().MaxActionsPerSec, x.treeTime(time.Time{})) {
		return false
	}
	if onPage && s.unthrottled && safety.IsLocal(x.record.State.URL) {
		return true
	}
	for began := x.now(); !e.limiter.Admit(&w.turn, e.settings.Load().MaxActionsPerSec, x.now()); began = x.now() {
		select {
		case <-x.halted:
			return false
		case <-time.After(throttlePoll):
		}
		x.beat(x.now())
		s.throttled += x.now().Sub(began)
	}
	return true
}
