package store

import "context"

// Measures are what was measured of an execution's ticks.
type Measures struct {
	TickCount         int64   `json:"tick_count"`
	AvgTickMs         float64 `json:"avg_tick_ms"`
	MaxTickMs         float64 `json:"max_tick_ms"`
	P99TickMs         float64 `json:"p99_tick_ms"`
	ActualHz          float64 `json:"actual_hz"`
	LateTicks         int64   `json:"late_ticks"`
	StuckCount        int64   `json:"stuck_count"`
	InterruptCount    int64   `json:"interrupt_count"`
	ActionsDispatched int64   `json:"actions_dispatched"`
}

// Metrics is the measured record of one execution.
type Metrics struct {
	ID              string  `json:"id"`
	Project         string  `json:"project"`
	ExecutionID     string  `json:"execution_id"`
	SessionID       *string `json:"session_id"`
	IntentionID     *string `json:"intention_id"`
	BehaviorName    string  `json:"behavior_name"`
	BehaviorVersion int     `json:"behavior_version"`
	Status          string  `json:"status"`
	DurationMs      int64   `json:"duration_ms"`
	Measures
	CategoryMetrics any    `json:"category_metrics"`
	CreatedAt       string `json:"created_at"`
}

// Metrics returns the execution's metrics as they stand. They share its id.
func (x Execution) Metrics() Metrics {
	return Metrics{
		ID: x.ID, Project: x.Project, ExecutionID: x.ID, SessionID: x.SessionID, IntentionID: x.IntentionID,
		BehaviorName: x.BehaviorName, BehaviorVersion: x.BehaviorVersion, Status: string(x.Status), DurationMs: x.DurationMs,
		Measures: x.State.Measures, CreatedAt: x.UpdatedAt,
	}
}

func (t *Tx) putMetrics(m Metrics) error {
	return t.exec(`INSERT OR REPLACE INTO execution_metrics (id, project, execution_id, session_id, intention_id, behavior_name, status,
		tick_count, duration_ms, avg_tick_ms, max_tick_ms, stuck_count, interrupt_count, created_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		m.ID, m.Project, m.ExecutionID, m.SessionID, m.IntentionID, m.BehaviorName, m.Status,
		m.TickCount, m.DurationMs, m.AvgTickMs, m.MaxTickMs, m.StuckCount, m.InterruptCount, m.CreatedAt)
}

// fields returns the scan targets of a row. The first is the JSON of the execution's measures, which supplies those
// that the metrics table has no column for.
func (m *Metrics) fields() []any {
	return []any{jsonColumn{&m.Measures}, &m.ID, &m.Project, &m.ExecutionID, &m.SessionID, &m.IntentionID, &m.BehaviorName,
		&m.BehaviorVersion, &m.Status, &m.TickCount, &m.DurationMs, &m.AvgTickMs, &m.MaxTickMs, &m.StuckCount, &m.InterruptCount,
		jsonColumn{&m.CategoryMetrics}, &m.CreatedAt}
}

// Metrics lists the metrics of ended executions, newest first. An empty filter passes all.
func (r Reader) Metrics(ctx context.Context, executionID, behaviorName string, part Range) ([]Metrics, error) {
	return list(ctx, r, (*Metrics).fields, `SELECT iif(json_valid(x.metadata_json), x.metadata_json -> 'measures', NULL),
			m.id, m.project, m.execution_id, m.session_id, m.intention_id, m.behavior_name, CAST(coalesce(x.behavior_version, 1) AS INTEGER),
			m.status, CAST(m.tick_count AS INTEGER), CAST(m.duration_ms AS INTEGER), m.avg_tick_ms, m.max_tick_ms,
			CAST(m.stuck_count AS INTEGER), CAST(m.interrupt_count AS INTEGER), m.category_metrics_json, m.created_at
		FROM execution_metrics m LEFT JOIN execution_state x ON x.id = m.execution_id
		WHERE`+matching("m.execution_id", executionID)+`AND`+matching("m.behavior_name", behaviorName)+`
		ORDER BY m.created_at DESC, m.rowid DESC LIMIT ? OFFSET ?`, executionID, behaviorName, part.limit(), part.Offset)
}
