package safety

import (
	"slices"
	"sync"
	"time"
)

// MaxActionsPerSecond is the most that any configuration may allow.
const MaxActionsPerSecond = 60

// A Limiter admits a bounded number of actions in any one second. Callers that
// were turned away are served in the order they first asked, so a greedy tree
// cannot starve another. The zero value is ready to use.
type Limiter struct {
	mu       sync.Mutex
	admitted []time.Time // within the last second, oldest first
	queue    []*Turn
}

// A Turn is one caller's place in a Limiter's queue.
type Turn struct{ queued bool }

// Admit reports whether the caller may act now. If not, it keeps its place
// until it is admitted or calls Leave.
func (l *Limiter) Admit(turn *Turn, perSecond int, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.admitted) > 0 && now.Sub(l.admitted[0]) > time.Second {
		l.admitted = l.admitted[1:]
	}
	if !turn.queued {
		turn.queued = true
		l.queue = append(l.queue, turn)
	}
	free := max(0, min(perSecond, MaxActionsPerSecond)-len(l.admitted))
	place := slices.Index(l.queue[:min(free, len(l.queue))], turn)
	if place < 0 {
		return false
	}
	l.remove(place)
	l.admitted = append(l.admitted, now)
	return true
}

// Leave gives up the caller's place, if it has one.
func (l *Limiter) Leave(turn *Turn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if turn.queued {
		l.remove(slices.Index(l.queue, turn))
	}
}

func (l *Limiter) remove(place int) {
	l.queue[place].queued = false
	l.queue = slices.Delete(l.queue, place, place+1)
}
