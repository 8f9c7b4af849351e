package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/behavior/store"
)

// An execution logs at most maxRepeats events of one kind in each repeatPeriod. That is enough for a trigger with the
// default cooldown. Further events are merged into one with a count, because a trigger could otherwise log on every
// tick.
const (
	maxRepeats   = 60
	repeatPeriod = time.Minute
)

// repeats counts the events that a tree or its page can cause again and again.
type repeats struct {
	since time.Time
	kinds map[string]repeat // made by the first outbox.post, which comes before any tick
}

type repeat struct {
	count int
	last  store.Event
}

// logRepeat logs an event unless too many with its entity and action have been logged lately.
func (o *outbox) logRepeat(event store.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	kind := event.Action + " " + event.EntityID
	r := repeat{o.repeats.kinds[kind].count + 1, event}
	if o.repeats.kinds[kind] = r; r.count <= maxRepeats {
		o.queue(event)
	}
}

// sumUpRepeats logs one summary event for each kind that passed maxRepeats, and starts a new period. o.mu must be held.
func (o *outbox) sumUpRepeats(now time.Time) {
	for _, kind := range slices.Sorted(maps.Keys(o.repeats.kinds)) {
		if r := o.repeats.kinds[kind]; r.count > maxRepeats {
			o.queue(r.last.StandingFor(r.count - maxRepeats))
		}
	}
	o.repeats = repeats{now, map[string]repeat{}}
}
