package engine

import (
	"cmp"
	"context"
	"math"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// What the original takes supplied frames to be called, and each to last.
const (
	suppliedName    = "behavior"
	suppliedFrameMs = 16.6
)

// Recording returns a saved recording, or an execution's own up to this moment.
func (p *Project) Recording(ctx context.Context, id string) (*behavior.Recording, error) {
	data, err := p.recordingData(ctx, id)
	if err != nil {
		return nil, err
	}
	return behavior.ReadRecording(data)
}

func (p *Project) recordingData(ctx context.Context, id string) ([]byte, error) {
	if x := p.own(id); x != nil {
		if err := p.flush(ctx, x); err != nil {
			return nil, err
		}
	}
	return p.Store.RecordingData(ctx, id)
}

// Capture saves a recording under a name: the frames supplied or, if they are nil, what the execution has recorded.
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
			if data, err = p.recordingData(ctx, x.ID); err != nil {
				return err
			}
			recording, err := behavior.ReadRecording(data)
			if err != nil {
				return err
			}
			saved.TotalFrames, saved.DurationMs = recording.Ticks, recording.DurationMs
		}
		return p.Store.Update(ctx, func(tx *store.Tx) error {
			saved, err = tx.SaveRecording(saved, data)
			return err
		})
	})
	return saved, err
}
