package store

import (
	"context"
	"encoding/json"
)

// A SpoolEntry is an outcome waiting for another system to collect it.
type SpoolEntry struct {
	ID           string          `json:"id"`
	Project      string          `json:"project"`
	BehaviorName string          `json:"behavior_name"`
	ExecutionID  *string         `json:"execution_id"`
	NodeID       string          `json:"node_id"`
	ActionType   string          `json:"action_type"`
	Parameters   json.RawMessage `json:"parameters"`
	Status       string          `json:"status"`
	DurationMs   float64         `json:"duration_ms"`
	Tick         int64           `json:"tick"`
	Timestamp    string          `json:"timestamp"`
	Synced       bool            `json:"synced"`
}

func (e *SpoolEntry) fields() []any {
	return []any{&e.ID, &e.Project, &e.BehaviorName, &e.ExecutionID, &e.NodeID, &e.ActionType, jsonColumn{&e.Parameters},
		&e.Status, &e.DurationMs, &e.Tick, &e.Timestamp, &e.Synced}
}

// Spool lists entries, oldest first.
func (r Reader) Spool(ctx context.Context, unsyncedOnly bool, part Range) ([]SpoolEntry, error) {
	where := ""
	if unsyncedOnly {
		where = `WHERE synced = 0`
	}
	return list(ctx, r, (*SpoolEntry).fields, `SELECT id, project, behavior_name, execution_id, node_id, action_type, parameters_json,
		status, duration_ms, CAST(tick AS INTEGER), timestamp, synced != 0 FROM outcome_spool
		`+where+` ORDER BY rowid LIMIT ? OFFSET ?`, part.limit(), part.Offset)
}

// SpoolOutcome adds an entry for the execution as it stands.
func (t *Tx) SpoolOutcome(x Execution) error {
	return t.exec(`INSERT INTO outcome_spool (id, project, behavior_name, execution_id, session_id, node_id, action_type,
		parameters_json, status, duration_ms, tick, synced, timestamp) VALUES (?, ?, ?, ?, ?, ?, 'execution_outcome', ?, ?, ?, ?, 0, ?)`,
		NewID(), t.slug, x.BehaviorName, x.ID, x.SessionID, x.Path(), x.BlackboardJSON, x.Status, x.DurationMs, x.CurrentTick, now())
}

// MarkSynced notes that the entries were handed over.
func (t *Tx) MarkSynced(entries []SpoolEntry) error {
	if len(entries) == 0 {
		return nil
	}
	for _, e := range entries {
		if err := t.exec(`UPDATE outcome_spool SET synced = 1 WHERE id = ?`, e.ID); err != nil {
			return err
		}
	}
	return t.Log(NewEvent("spool", "drain", entries[len(entries)-1].ID, "count", len(entries)))
}
