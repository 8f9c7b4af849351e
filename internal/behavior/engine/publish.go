package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/redact"
)

const (
	publishInterval = 200 * time.Millisecond
	chunkInterval   = time.Second
	maxLogs         = 20
	maxMessage      = 500
)

func clip(message string) string { return bound.Clip(message, maxMessage) }

// A view is an execution at one moment. It is never changed once published.
type view struct {
	record     store.Execution   // BlackboardJSON is left to execution(), so that no tick pays for it
	blackboard []behavior.Change // in order
	program    *behavior.Program // the one that was ticking
	conceal    *redact.Set
}

// execution returns the record as it is shown and stored.
func (v view) execution() store.Execution {
	v.record.BlackboardJSON = behavior.BlackboardJSON(concealChanges(v.conceal, v.blackboard))
	// An error message may quote only the start of a value. Knowing gets the whole values, so that such parts are
	// hidden too.
	return concealRecord(v.conceal.Knowing(func(see func(string)) { see(behavior.BlackboardJSON(v.blackboard)) }), v.record)
}

// logf adds a line to the execution's recent log. A repeat of the last line only raises that line's count, except
// that each firing of a trigger gets its own line.
func (x *execution) logf(kind, format string, args ...any) {
	entry := store.Log{Tick: x.core.Ticks(), Kind: kind, Message: clip(fmt.Sprintf(format, args...))}
	logs := x.record.State.Logs
	if n := len(logs); n > 0 && logs[n-1].Kind == kind && logs[n-1].Message == entry.Message && kind != string(behavior.EventTrigger) {
		entry.Repeats, logs = logs[n-1].Repeats+1, logs[:n-1]
	}
	x.eventful = true
	logs = append(logs, entry)
	x.record.State.Logs = logs[max(0, len(logs)-maxLogs):]
}

// publish posts the execution's state to its outbox. It adds the new part of the recording if whole is set, or if
// chunkInterval has passed. It also does so after an event, because a reader may ask for that event's tick.
func (x *execution) publish(now time.Time, whole bool, news ...string) {
	if !now.Before(x.nextPublish) {
		x.meter.sample()
		x.nextPublish = now.Add(publishInterval)
	}
	var chunk []byte
	if whole || x.eventful || !now.Before(x.nextChunk) {
		chunk, x.nextChunk, x.eventful = x.core.TakeRecording(), now.Add(chunkInterval), false
	}
	x.outbox.post(now, x.look(now), chunk, news)
	x.project.wakeStorer()
}

func (x *execution) look(now time.Time) view {
	snap, r := x.core.Snapshot(), x.record
	r.Status, r.ActiveNodePath, r.UpdatedAt = snap.Status, &snap.ActivePath, store.Timestamp(now)
	r.CurrentTick, r.DurationMs, r.StuckScore = snap.Tick, snap.DurationMs, snap.StuckScore
	s := &r.State
	if !r.Live() {
		r.Error, s.Cause = store.Optional(snap.Reason), snap.Cause
	}
	s.Nodes, s.TickMs, s.Logs = snap.Nodes, x.meter.samples, slices.Clone(s.Logs)
	s.Firings, s.Trigger, s.Stuck, s.Held = snap.Firings, snap.Trigger, snap.Stuck, snap.Held
	s.Questions, s.MissingKeys, s.NodeErrors = snap.Questions, snap.MissingKeys, snap.Errors
	s.Measures = x.meter.measures(now)
	s.Measures.StuckCount, s.Measures.InterruptCount = int64(snap.StuckCount), int64(snap.InterruptCount)
	s.Measures.ActionsDispatched = int64(snap.ActionsDispatched)
	if len(snap.Fired) > 0 {
		s.Fired = make(map[string]string, len(snap.Fired))
		for name, at := range snap.Fired {
			s.Fired[name] = store.Timestamp(at)
		}
	}
	return view{record: r, blackboard: x.core.Blackboard(), program: snap.Program, conceal: x.conceal}
}
