package engine

import (
	"math"
	"time"

	"github.com/ethogram/ethogram/internal/behavior/safety"
)

// throttlePoll is how often a stepped execution asks the process's rate limit again.
const throttlePoll = 2 * time.Millisecond

// steps is the stepped clock of an execution: time passes by one period for each frame of its page.
type steps struct {
	start  time.Time
	rate   float64 // frames in a second
	frames int64

	lastAt      time.Time // real, of the latest frame
	unthrottled bool
	limiter     safety.Limiter // in page time
	turn        safety.Turn
	throttled   time.Duration // how long the current tick has waited for the process's limit
}

// at rounds each frame's time and not the period, so that sixty frames make exactly one second.
func (s *steps) at(frame int64) time.Duration {
	return time.Duration(math.Round(float64(frame) * float64(time.Second) / s.rate))
}

func (s *steps) period() time.Duration { return s.at(s.frames+1) - s.at(s.frames) }

// treeTime is the time that the tree goes by, given the real one.
func (x *execution) treeTime(now time.Time) time.Time {
	if x.steps == nil {
		return now
	}
	return x.steps.start.Add(x.steps.at(x.steps.frames))
}

// advance asks a stepped page for its next frame, or else returns how long that must wait. While a tool is
// working, page time goes no faster than real time, so that a timeout gives the tool what it would otherwise get.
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

// admitStepped decides on an action by page time alone. The process's limit, which is in real time,
// holds up the whole tick instead, so the tree and the page cannot tell that it applied.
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
