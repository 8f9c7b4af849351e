package engine

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// When a caller supplies a recording's frames, behavior-mcp assumes this behavior name and this frame length.
const (
	suppliedName    = "behavior"
	suppliedFrameMs = 16.6
)

// Recording returns a saved recording, or an execution's own up to this moment.
func (p *Project) Recording(ctx context.Context, id string) (*behavior.Recording, error) {
	saved, _, err := p.db.FindRecording(ctx, id)
	if err != nil {
		return nil, err
	}
	// Read the status before the recording. Once the status says ended, the recording is complete.
	x, err := p.Execution(ctx, id)
	if err != nil && !fault.Is(err, store.CodeNotFound) {
		return nil, err
	}
	recording, _, err := p.readRecording(ctx, id, saved.Ended || err == nil && !x.Live())
	return recording, err
}

// readRecording returns a recording and its bytes. If ended is set and the recording lacks the execution's end, its
// Hole says so.
func (p *Project) readRecording(ctx context.Context, id string, ended bool) (*behavior.Recording, []byte, error) {
	if x := p.own(id); x != nil {
		if err := p.flush(ctx, x); err != nil {
			return nil, nil, err
		}
	}
	data, err := p.db.RecordingData(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	recording, err := behavior.ReadRecording(data)
	if err == nil && ended && !recording.Complete {
		recording.Hole = cmp.Or(recording.Hole,
			fmt.Sprintf("the recording stops after tick %d: the execution's end was not stored", recording.Ticks))
	}
	return recording, data, err
}

// Capture saves a recording under a name. It saves frames if they are not nil, and otherwise the execution's own recording.
func (p *Project) Capture(ctx context.Context, executionID, name string, frames []any) (saved store.Recording, err error) {
	err = p.permit(ctx, "replay_recording", func(*config.Settings) error {
		x, err := p.Execution(ctx, executionID)
		if err != nil {
			return err
		}
		var data []byte
		saved = store.Recording{ExecutionID: x.ID, BehaviorName: cmp.Or(name, x.BehaviorName), FramesJSON: "[]"}
		if frames != nil {
			text, err := jsjson.Stringify(frames)
			if err != nil {
				return err
			}
			saved.BehaviorName, saved.FramesJSON, saved.TotalFrames = cmp.Or(name, suppliedName), string(text), int64(len(frames))
			saved.DurationMs = int64(math.Round(float64(len(frames)) * suppliedFrameMs))
		} else {
			var recording *behavior.Recording
			saved.Ended = !x.Live()
			if recording, data, err = p.readRecording(ctx, x.ID, saved.Ended); err != nil {
				return err
			}
			saved.TotalFrames, saved.DurationMs = recording.Ticks, recording.DurationMs
		}
		return p.db.Update(ctx, func(tx *store.Tx) error {
			saved, err = tx.SaveRecording(saved, data)
			return err
		})
	})
	return saved, err
}
