package store

import (
	"context"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
)

// A Recording is a saved run: either frames that a caller supplied, or a copy
// of what an execution recorded itself, which can be replayed.
type Recording struct {
	ID           string `json:"id"`
	Project      string `json:"project"`
	ExecutionID  string `json:"execution_id"`
	BehaviorName string `json:"behavior_name"`
	TotalFrames  int64  `json:"total_frames"`
	FramesJSON   string `json:"frames_json"`
	DurationMs   int64  `json:"duration_ms"`
	CreatedAt    string `json:"created_at"`
	Replayable   bool   `json:"replayable"`

	RecordingState `json:"-"`
}

// RecordingState is the part of a recording that is kept in metadata_json.
type RecordingState struct {
	Ended bool `json:"ended,omitempty"` // its execution had ended when it was saved
}

const selectRecordings = `SELECT id, project, execution_id, behavior_name, CAST(total_frames AS INTEGER), frames_json,
	CAST(duration_ms AS INTEGER), created_at, EXISTS (SELECT 1 FROM recording_data WHERE recording_id = id), metadata_json FROM recordings `

func (c *Recording) fields() []any {
	return []any{&c.ID, &c.Project, &c.ExecutionID, &c.BehaviorName, &c.TotalFrames, &c.FramesJSON, &c.DurationMs, &c.CreatedAt, &c.Replayable,
		jsonColumn{&c.RecordingState}}
}

// Recordings lists saved recordings, newest first: those of one execution, or all if the id is empty.
func (r Reader) Recordings(ctx context.Context, executionID string, part Range) ([]Recording, error) {
	return list(ctx, r, (*Recording).fields, selectRecordings+`WHERE`+matching("execution_id", executionID)+newestFirst+`LIMIT ? OFFSET ?`,
		executionID, part.limit(), part.Offset)
}

// FindRecording returns a saved recording, if there is one with the id.
func (r Reader) FindRecording(ctx context.Context, id string) (Recording, bool, error) {
	return first(ctx, r, (*Recording).fields, selectRecordings+`WHERE id = ?`, id)
}

// RecordingData returns the bytes of a saved recording, or of an execution's own.
func (r Reader) RecordingData(ctx context.Context, id string) ([]byte, error) {
	chunks, err := list(ctx, r, column[[]byte], `SELECT data FROM recording_chunks WHERE execution_id = ? ORDER BY seq`, id)
	if len(chunks) == 0 && err == nil {
		chunks, err = list(ctx, r, column[[]byte], `SELECT data FROM recording_data WHERE recording_id = ?`, id)
	}
	if len(chunks) > 0 || err != nil {
		return slices.Concat(chunks...), err
	}
	if _, found, _ := r.FindRecording(ctx, id); found {
		return nil, fault.New(CodeNotFound, "the recording %s holds frames that a caller supplied, which cannot be replayed", id).
			WithRemedy("Give the id of an execution, or of a recording captured without frames.")
	}
	if _, err := r.Execution(ctx, id); err == nil {
		return nil, fault.New(CodeNotFound, "execution %s has no recording: it was pruned, or the original ran it", id).
			WithRemedy("To keep a recording for good, save it with replay_recording action capture.")
	}
	return nil, fault.New(CodeNotFound, "project %q has no recording or execution %q", r.slug, id).
		WithRemedy("See replay_recording action list and get_status action history, or `ethogram behavior inspect`.")
}

// AppendChunk adds to an execution's own recording.
func (t *Tx) AppendChunk(executionID string, chunk []byte) error {
	return t.exec(`INSERT INTO recording_chunks (execution_id, size, data) VALUES (?, ?, ?)`, executionID, len(chunk), chunk)
}

// SaveRecording stores a recording; data is nil when a caller supplied the frames.
func (t *Tx) SaveRecording(c Recording, data []byte) (Recording, error) {
	c.ID, c.Project, c.CreatedAt, c.Replayable = NewID(), t.slug, now(), data != nil
	err := t.exec(`INSERT INTO recordings
		(id, project, execution_id, behavior_name, total_frames, frames_json, duration_ms, created_at, metadata_json)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		c.ID, c.Project, c.ExecutionID, c.BehaviorName, c.TotalFrames, c.FramesJSON, c.DurationMs, c.CreatedAt, encode(c.RecordingState))
	if err == nil && data != nil {
		err = t.exec(`INSERT INTO recording_data (recording_id, data) VALUES (?, ?)`, c.ID, data)
	}
	if err != nil {
		return c, err
	}
	return c, t.Log(NewEvent("recording", "capture", c.ID, "execution_id", c.ExecutionID, "total_frames", c.TotalFrames))
}
