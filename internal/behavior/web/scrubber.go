package web

import (
	"cmp"
	"context"
	"math"
	"sync"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
)

// rememberedTicks is how many ticks are cached, ending at the one being shown. A replay runs only forwards, so
// without the cache each step back would start again from a checkpoint.
const rememberedTicks = 120

// A scrubber shows any tick of a recording, by replaying it. It keeps only the recording that was viewed last.
type scrubber struct {
	mu        sync.Mutex
	id        string
	recording *behavior.Recording
	player    *behavior.Player
	moments   []behavior.Moment // of consecutive ticks
}

type position struct {
	behavior.Moment
	before []behavior.Change // the blackboard one tick earlier
	hole   string
}

// seek returns the state after a tick, or after the last one recorded if that comes first.
func (s *scrubber) seek(ctx context.Context, project *engine.Project, id string, tick int64) (position, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.load(ctx, project, id, tick); err != nil {
		return position{}, err
	}
	tick = max(min(tick, s.recording.Ticks), 1)
	if err := s.cover(ctx, tick); err != nil {
		if ctx.Err() == nil { // after a cancelled seek, the player and its checkpoints are still valid
			s.id = ""
		}
		return position{}, err
	}
	at := tick - s.moments[0].Tick
	found := position{Moment: s.moments[at], hole: s.recording.Hole}
	if at > 0 {
		found.before = s.moments[at-1].Blackboard
	}
	return found, nil
}

// load reads an execution's recording. It keeps the loaded one if that already includes tick, or cannot grow any more.
func (s *scrubber) load(ctx context.Context, project *engine.Project, id string, tick int64) error {
	if id == s.id && (tick <= s.recording.Ticks || s.recording.Complete || s.recording.Hole != "") {
		return nil
	}
	recording, err := recordingOf(ctx, project, id)
	if err == nil {
		s.id, s.recording, s.player, s.moments = id, recording, recording.Player(), nil
	}
	return err
}

// lastTriggers returns the triggers that an ended execution had last. Without its recording, they are not known.
func (s *scrubber) lastTriggers(ctx context.Context, project *engine.Project, id string) []behavior.TriggerInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.load(ctx, project, id, math.MaxInt64) != nil {
		return nil
	}
	return s.recording.Triggers
}

// recordingOf falls back on a captured copy once an execution's own recording has been pruned.
func recordingOf(ctx context.Context, project *engine.Project, id string) (*behavior.Recording, error) {
	recording, err := project.Recording(ctx, id)
	if !fault.Is(err, store.CodeNotFound) {
		return recording, err
	}
	captured, listErr := project.Stored().Recordings(ctx, id, store.Range{Limit: listedExecutions})
	for _, c := range captured {
		if c.Replayable {
			return project.Recording(ctx, c.ID)
		}
	}
	return nil, cmp.Or(listErr, err)
}

// cover makes the moments include tick and the one before it.
func (s *scrubber) cover(ctx context.Context, tick int64) error {
	from := max(tick-rememberedTicks+1, 1)
	if n := len(s.moments); n > 0 && s.moments[0].Tick <= max(tick-1, 1) && s.moments[n-1].Tick >= from {
		from = s.moments[n-1].Tick + 1
	} else {
		s.moments = nil
	}
	for next := from; next <= tick; next++ {
		moment, err := s.player.Seek(ctx, next)
		if err != nil {
			return err
		}
		s.moments = append(s.moments[max(len(s.moments)-rememberedTicks+1, 0):], moment)
	}
	return nil
}
