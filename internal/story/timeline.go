package story

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// An event is a call with its place in the run.
type event struct {
	*Call                // as the agent saw it
	real       *Call     // the same with its real result, if the agent was shown another
	position   int       // among the run's calls in start order, from 0
	began, end time.Time // zero if not recorded
}

// String names the call in a reason.
func (e *event) String() string {
	return fmt.Sprintf("%s (call %s)", clip(e.Name, previewLength), clip(e.ID, previewLength))
}

// A timeline is a run with its calls in start order.
type timeline struct {
	*Run
	events []*event

	given    any       // the Story's given
	whole    *timeline // the whole run's timeline, if this one is a single turn's
	scripted int       // the number of that turn in the Story

	lenient    bool            // a call that misses a filter only by spelling gets the answer maybe
	done       <-chan struct{} // closed when the caller has stopped waiting; findings then mean nothing
	plainNames map[string]string
	toolNames  []string
}

func (t *timeline) stopped() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

func newTimeline(run *Run) *timeline {
	events, all := make([]*event, len(run.Calls)), make([]event, len(run.Calls))
	for i := range run.Calls {
		e := &all[i]
		e.Call = &run.Calls[i]
		if e.Injected != nil {
			shown := *e.Call
			shown.SetResult(*e.Injected)
			e.Call, e.real = &shown, e.Call
		}
		if e.Start == 0 {
			e.began, e.end = e.Times()
		}
		events[i] = e
	}
	// Frameworks often list calls in the order in which they finished. So sort by step, and then by start time,
	// which takes priority.
	sortSome(events, func(e *event) bool { return e.Start == 0 && e.Step != nil },
		func(a, b *event) int { return cmp.Compare(*a.Step, *b.Step) })
	sortSome(events, func(e *event) bool { return !e.began.IsZero() }, func(a, b *event) int { return a.began.Compare(b.began) })
	for i, e := range events {
		e.position = i
	}
	return &timeline{Run: run, events: events, plainNames: run.plainNames}
}

// sortSome sorts only the events for which has is true, using the positions that they occupy. The other events do
// not move.
func sortSome(events []*event, has func(*event) bool, compare func(a, b *event) int) {
	if !slices.ContainsFunc(events, has) {
		return
	}
	some := slices.DeleteFunc(slices.Clone(events), func(e *event) bool { return !has(e) })
	slices.SortStableFunc(some, compare)
	for i, e := range events {
		if has(e) {
			events[i], some = some[0], some[1:]
		}
	}
}

// unordered is the answer to any question of order about a run with a [GapUnordered].
var unordered = answer{maybe, "some calls have no start time, so their order is not known"}

// Times returns when the call started and finished by the clock, or the zero time for either that is not known.
func (c *Call) Times() (began, end time.Time) {
	began, end = ParseTime(c.StartedAt), ParseTime(c.EndedAt)
	if end.IsZero() && !began.IsZero() && c.DurationMs != nil && *c.DurationMs <= math.MaxInt32 {
		end = began.Add(time.Duration(*c.DurationMs * float64(time.Millisecond)))
	}
	if end.Before(began) {
		end = time.Time{} // an end before the start is treated as unknown
	}
	return began, end
}

// timeLayouts are RFC 3339 and the forms that Python prints: without a zone, a T, or the zone's colon.
var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", time.DateTime,
}

// ParseTime reads a timestamp. It returns the zero time for text that is not a time.
func ParseTime(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	return time.Time{}
}

// finishedBefore says whether a had finished when b started.
// Equal times do not decide it: a clock too coarse to separate the two moments
// reads the same whichever came first.
func finishedBefore(a, b *event) answer {
	overlap := answer{no, "the two ran in parallel"}
	switch {
	case a.End > 0 && b.Start > 0:
		if a.End < b.Start {
			return certain
		}
		return overlap
	case a.Step != nil && b.Step != nil && *a.Step == *b.Step:
		return overlap // however fast the first was, the model asked for the second without its result
	case !a.end.IsZero() && !b.began.IsZero() && !a.end.Equal(b.began):
		if a.end.Before(b.began) {
			return certain
		}
		return overlap
	case a.Step != nil && b.Step != nil && *a.Step > *b.Step:
		return overlap
	case a.Status != StatusSuccess && a.Status != StatusError:
		return answer{maybe, "the earlier call has no recorded finish"}
	case a.Step != nil && b.Step != nil:
		return certain
	}
	return answer{maybe, "the evidence does not show whether one finished before the other started " +
		"(it needs distinct times, or a step, on both)"}
}

// elapsedMs returns how long the run took, if the evidence says.
func (r *Run) elapsedMs() (float64, bool) {
	if r.LatencyMs != nil {
		return *r.LatencyMs, true
	}
	began, end := ParseTime(r.StartedAt), ParseTime(r.EndedAt)
	if began.IsZero() || end.IsZero() || end.Before(began) {
		return 0, false
	}
	return float64(end.Sub(began)) / float64(time.Millisecond), true
}
