package server

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
)

type recordingArgs struct {
	common
	paging
	Name            string          `json:"name"`
	RecordingID     string          `json:"recording_id"`
	ExecutionID     string          `json:"execution_id"`
	Frames          json.RawMessage `json:"frames"`
	BehaviorName    string          `json:"behavior_name"`
	BehaviorVersion float64         `json:"behavior_version"`
	Swap            *float64        `json:"swap"`
}

func (in recordingArgs) execution() string { return in.ExecutionID }

func (in recordingArgs) source() (string, error) {
	if id := cmp.Or(in.RecordingID, in.ExecutionID); id != "" {
		return id, nil
	}
	return "", in.needs("recording_id or execution_id")
}

// framesPart is part of a recording.
type framesPart struct {
	ID           string `json:"id"`
	BehaviorName string `json:"behavior_name"`
	TotalFrames  int64  `json:"total_frames"`
	DurationMs   int64  `json:"duration_ms"`
	Hole         string `json:"hole,omitempty"`
	Offset       int    `json:"offset"`
	Frames       any    `json:"frames"`
}

func recordingTool(e *engine.Engine) registry.Tool {
	return registry.Tool{
		Name: "replay_recording", Title: "Record and replay", Tier: registry.Write,
		ReadActions: []string{"list", "get", "replay"}, Annotations: hints(false, false),
		Description: "Every execution records what each tick consumed and decided. `get` pages through those ticks. " +
			"`replay` runs the evaluator again offline and says whether every decision is `identical`; " +
			"with a `behavior_name` it shows the first tick at which that tree would have acted differently. " +
			"Both take an `execution_id` or a `recording_id`. " +
			"`capture` saves a recording so that it is never pruned, and `list` shows the saved ones.",
		More:  "Action get with a recording_id pages through the frames.",
		Added: map[string]string{"swap": "replay"},
		Handler: actions(e, map[string]action[recordingArgs]{
			"capture": onExecution(capture),
			"list":    {run: listRecordings},
			"get":     {run: getRecording},
			"replay":  {run: replay},
		}),
	}
}

func parseArray(text []byte) []any {
	value, _ := jsjson.Parse(text)
	items, _ := value.([]any)
	return items
}

func capture(ctx context.Context, p *engine.Project, in recordingArgs) (any, error) {
	var frames []any
	if in.Frames != nil {
		frames = append([]any{}, parseArray(in.Frames)...)
	}
	return p.Capture(ctx, in.ExecutionID, in.Name, frames)
}

func listRecordings(ctx context.Context, p *engine.Project, in recordingArgs) (any, error) {
	page := in.page(defaultLimit)
	recordings, err := enough(page, func(part store.Range) ([]store.Recording, error) {
		return p.Stored().Recordings(ctx, in.ExecutionID, part)
	})
	return listed(recordings, page, err)
}

func getRecording(ctx context.Context, p *engine.Project, in recordingArgs) (any, error) {
	id, err := in.source()
	if err != nil {
		return nil, err
	}
	page := in.page(defaultLimit)
	saved, found, err := p.Stored().FindRecording(ctx, id)
	if err != nil || found && !saved.Replayable {
		header := framesPart{ID: id, BehaviorName: saved.BehaviorName, TotalFrames: saved.TotalFrames, DurationMs: saved.DurationMs}
		return withFrames(header, slice(parseArray([]byte(saved.FramesJSON)), page), page, err)
	}
	recording, err := p.Recording(ctx, id)
	if err != nil {
		return nil, err
	}
	header := framesPart{
		ID: id, BehaviorName: recording.Behavior.Name, TotalFrames: recording.Ticks, DurationMs: recording.DurationMs, Hole: recording.Hole,
	}
	return withFrames(header, recording.Frames(page.Offset, page.Limit), page, nil)
}

func withFrames[T any](header framesPart, frames []T, page store.Range, err error) (any, error) {
	return listedIn(frames, page, err, func(kept []T) any {
		header.Offset, header.Frames = page.Offset, kept
		return header
	})
}

func replay(ctx context.Context, p *engine.Project, in recordingArgs) (any, error) {
	id, err := in.source()
	if err != nil {
		return nil, err
	}
	recording, err := p.Recording(ctx, id)
	if err != nil {
		return nil, err
	}
	var other *behavior.Program
	if in.BehaviorName != "" || in.BehaviorVersion != 0 {
		if other, err = p.Compile(ctx, cmp.Or(in.BehaviorName, recording.Behavior.Name), int(in.BehaviorVersion)); err != nil {
			return nil, err
		}
	}
	return inTime(ctx, "Use `ethogram behavior replay` in a terminal.", func(ctx context.Context) (any, error) {
		if in.Swap != nil && other != nil {
			return recording.ReplayInstead(ctx, other, int(*in.Swap))
		}
		return recording.Replay(ctx, other)
	})
}
