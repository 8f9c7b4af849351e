package engine

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
)

// These limit the audit events and the recording that an execution keeps in memory while they cannot be stored.
const (
	maxPendingEvents = 10_000
	maxPendingBytes  = 8 << 20
)

// rewriteRate limits how often an execution's progress is stored, in bytes of blackboard a second. SQLite rewrites
// the whole row each time, so a large blackboard is stored less often. Waiting recording bytes, or an event, bring
// the next write forward.
const rewriteRate = 1 << 20

// An outbox holds everything that an execution shares with other goroutines: its latest view, the data that is not
// stored yet, and news for [Project.Wait]. Its lock is never held during slow work.
type outbox struct {
	mu   sync.Mutex
	view view
	// last is the view of an evaluator that has ended. It is hidden until [outbox.seal]. Otherwise the ending could
	// be stored without its audit event, or a success could be shown that halt then overrides.
	last *view

	published, saved uint64 // the numbers of the latest change, and of the latest stored one
	savedAt          time.Time
	savedBytes       int // the blackboard's size when it was last stored
	savedProgram     *behavior.Program
	events           []store.Event
	droppedEvents    int
	repeats          repeats
	chunks           [][]byte
	chunkBytes       int
	fired            map[string]time.Time
	storageError     string
	sealed           bool // the view is final
	closed           bool // the final view is stored
	traceID          string

	news    map[string]uint64 // for each Wait reason, the number of the change that last gave it
	heard   uint64            // the number of the latest change when Wait last returned
	changed chan struct{}     // closed by the next news; nil with no waiter
}

func (o *outbox) post(now time.Time, v view, chunk []byte, news []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.sealed {
		return
	}
	o.published++
	if now.Sub(o.repeats.since) >= repeatPeriod || v.record.Status == behavior.Paused {
		o.sumUpRepeats(now)
	}
	// Chunks are numbered, so one that is dropped shows as a hole in the recording.
	if chunk != nil && o.chunkBytes < maxPendingBytes {
		o.chunks, o.chunkBytes = append(o.chunks, chunk), o.chunkBytes+len(chunk)
	}
	if !v.record.Live() {
		o.last = new(v)
		return
	}
	o.view = v
	for _, reason := range news {
		if o.news == nil {
			o.news = map[string]uint64{}
		}
		o.news[reason] = o.published
	}
	if len(news) > 0 && o.changed != nil {
		close(o.changed)
		o.changed = nil
	}
}

// log queues an audit event, to be stored along with the state.
func (o *outbox) log(event store.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue(event)
}

func (o *outbox) queue(event store.Event) {
	o.published++
	if len(o.events) >= maxPendingEvents {
		o.droppedEvents++
		return
	}
	o.events = append(o.events, event)
}

func (o *outbox) stamp(trigger string, at time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.fired == nil {
		o.fired = map[string]time.Time{}
	}
	o.fired[trigger] = at
}

// finalStatus returns the status that [outbox.seal] will give.
func (o *outbox) finalStatus(how ending) behavior.Status {
	o.mu.Lock()
	defer o.mu.Unlock()
	if how.status == "" && o.last != nil {
		return o.last.record.Status
	}
	return how.status
}

// seal makes the view final. how has no status if the tree ended by itself.
func (o *outbox) seal(how ending, screenshot string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.last != nil {
		o.view = *o.last
	}
	if r := &o.view.record; how.status != "" {
		r.Status, r.Error, r.UpdatedAt = how.status, store.Optional(how.reason), store.Timestamp(how.at)
		r.State.Cause, r.State.Held = how.cause, nil
	}
	o.view.record.State.Screenshot = screenshot
	o.sumUpRepeats(how.at)
	o.sealed, o.traceID = true, how.traceID
	o.published++
}

// latest returns the published view, with the reason it is not stored, if there is one.
func (o *outbox) latest() view {
	o.mu.Lock()
	defer o.mu.Unlock()
	v := o.view
	v.record.State.StorageError = o.storageError
	return v
}

// backlog reports whether anything is due to be stored, and when the outbox was last stored. For an ended execution
// that time is zero, so that it is stored first.
func (o *outbox) backlog(now time.Time) (since time.Time, pending bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.sealed {
		return time.Time{}, true
	}
	earned := now.Sub(o.savedAt).Seconds()*rewriteRate + float64(o.chunkBytes)
	return o.savedAt, o.published != o.saved && (len(o.events) > 0 || earned >= float64(o.savedBytes))
}

// A parcel is what one transaction takes from an outbox.
type parcel struct {
	view
	pending       bool // some of it is not stored yet
	change        uint64
	newProgram    bool
	events        []store.Event
	droppedEvents int
	chunks        [][]byte
	fired         map[string]time.Time
	final         bool
	traceID       string
}

// momentous reports whether the parcel holds an ending or an audit event. Those must be synced to disk.
func (p parcel) momentous() bool { return p.final || len(p.events) > 0 }

// peek returns what there is to store. The data stays in the outbox until [outbox.delivered].
func (o *outbox) peek() parcel {
	o.mu.Lock()
	defer o.mu.Unlock()
	return parcel{
		view: o.view, change: o.published, newProgram: o.view.program != o.savedProgram,
		events: o.events, droppedEvents: o.droppedEvents, chunks: o.chunks, fired: maps.Clone(o.fired),
		final: o.sealed, traceID: o.traceID, pending: o.published != o.saved && !o.closed,
	}
}

func (o *outbox) delivered(p parcel, blackboardBytes int, now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.savedBytes = blackboardBytes
	o.saved, o.savedAt, o.savedProgram, o.storageError, o.closed = p.change, now, p.program, "", p.final
	o.events, o.droppedEvents = slices.Clone(o.events[len(p.events):]), o.droppedEvents-p.droppedEvents
	o.chunks = slices.Clone(o.chunks[len(p.chunks):])
	for _, chunk := range p.chunks {
		o.chunkBytes -= len(chunk)
	}
	maps.DeleteFunc(o.fired, func(name string, at time.Time) bool { return at.Equal(p.fired[name]) })
}

func (o *outbox) undelivered(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.published != o.saved {
		o.storageError = fault.From(err).Message
	}
}
