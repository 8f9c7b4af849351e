package store

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/fault"
)

// StateVersion is the version of the [State] that this build writes.
const StateVersion = 1

// Causes of an ending that come from outside the evaluator.
const (
	CauseKilled    behavior.Cause = "killed"     // by the kill switch
	CausePageError behavior.Cause = "page_error" // the page had an error, and the load said to fail on one
)

// An Execution is one run of a tree. Its JSON is the same as behavior-mcp's record.
type Execution struct {
	ID              string          `json:"id"`
	Project         string          `json:"project"`
	BehaviorName    string          `json:"behavior_name"`
	BehaviorVersion int             `json:"behavior_version"`
	SessionID       *string         `json:"session_id"`
	IntentionID     *string         `json:"intention_id"`
	Status          behavior.Status `json:"status"`
	ActiveNodePath  *string         `json:"active_node_path"`
	BlackboardJSON  string          `json:"blackboard_json"`
	CurrentTick     int64           `json:"current_tick"`
	TickRateHz      float64         `json:"tick_rate_hz"`
	DurationMs      int64           `json:"duration_ms"`
	StuckScore      float64         `json:"stuck_score"`
	Error           *string         `json:"error"`
	CreatedAt       string          `json:"created_at"`
	UpdatedAt       string          `json:"updated_at"`
	State           State           `json:"-"`
}

// State is what is known of an execution besides its record. It is kept in metadata_json, and is zero for an
// execution that behavior-mcp stored.
type State struct {
	Version int    `json:"version"`
	Owner   string `json:"owner,omitempty"`
	PID     int    `json:"pid,omitempty"`
	// Nodes has one character for each node of the tree that is ticking.
	Nodes string `json:"nodes,omitempty"`
	// TickMs holds the duration of the slowest tick in each recent 200 ms interval, oldest first.
	TickMs      []float64              `json:"tick_ms,omitempty"`
	Fired       map[string]string      `json:"fired,omitempty"` // when each trigger last fired
	Firings     []behavior.Firing      `json:"firings,omitempty"`
	OwnTriggers []behavior.TriggerInfo `json:"own_triggers,omitempty"` // given at load, and not the project's
	Measures    Measures               `json:"measures"`
	Report
}

// A Report is the part of the state that tells a caller what the tree is doing, and why.
type Report struct {
	Mode           behavior.Mode        `json:"mode,omitempty"`
	Priority       float64              `json:"priority,omitempty"`
	Cause          behavior.Cause       `json:"end_cause,omitempty"`
	Trigger        string               `json:"active_trigger,omitempty"`
	Stuck          bool                 `json:"stuck_detected,omitempty"`
	Held           []behavior.Input     `json:"held_inputs,omitempty"`
	Questions      []map[string]any     `json:"semantic_requests,omitempty"`
	MissingKeys    []string             `json:"missing_keys,omitempty"`
	NodeErrors     []behavior.NodeError `json:"node_errors,omitempty"`
	SensorErrors   map[string]string    `json:"sensor_errors,omitempty"`
	TriggerErrors  map[string]string    `json:"trigger_errors,omitempty"`
	URL            string               `json:"page_url,omitempty"`
	TrialsID       string               `json:"trials_id,omitempty"`   // the run of trials that it belongs to
	HTTPStatus     int                  `json:"http_status,omitempty"` // of the page that was opened
	PageErrors     []PageError          `json:"page_errors,omitempty"`
	MorePageErrors int                  `json:"more_page_errors,omitempty"`
	Screenshot     string               `json:"screenshot,omitempty"` // the file that was kept at the end
	Clock          string               `json:"clock,omitempty"`      // "stepped", or empty for the real one
	Seed           *uint32              `json:"seed,omitempty"`
	OutsideClock   []string             `json:"outside_clock,omitempty"` // what the page used that the stepped clock does not govern
	ThrottledMs    int64                `json:"throttled_ms,omitempty"`  // real time that the stepped clock waited for the rate limit
	Logs           []Log                `json:"log,omitempty"`
	// StorageError is why the latest state is not on disk yet.
	StorageError string `json:"storage_error,omitempty"`
}

// A Log is something that happened lately in an execution.
type Log struct {
	Tick    int64  `json:"tick"`
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Repeats int    `json:"repeats,omitempty"` // how many times it came before, in a row
}

// A PageError is something that went wrong in the page itself.
type PageError struct {
	Kind    string `json:"kind"` // exception, console or request
	Message string `json:"message"`
	Source  string `json:"source,omitempty"`
	Tick    int64  `json:"tick"` // the last tick before the error first happened
	Count   int    `json:"count"`
}

// Repeats reports whether the two are the same error.
func (e PageError) Repeats(other PageError) bool {
	return e.Kind == other.Kind && e.Message == other.Message && e.Source == other.Source
}

// String gives the error in one line, without its tick.
func (e PageError) String() string {
	text := e.Kind + ": " + e.Message
	if e.Source != "" {
		text += " at " + e.Source
	}
	if e.Count > 1 {
		text += fmt.Sprintf(" (%d times)", e.Count)
	}
	return text
}

// Live reports whether the execution is running or paused.
func (x Execution) Live() bool { return isLive(string(x.Status)) }

func isLive(status string) bool {
	return status == string(behavior.Running) || status == string(behavior.Paused)
}

// Path returns the path of the active node.
func (x Execution) Path() string {
	if x.ActiveNodePath == nil {
		return "root"
	}
	return *x.ActiveNodePath
}

const selectExecutions = `SELECT id, project, behavior_name, CAST(behavior_version AS INTEGER), session_id, intention_id, status,
	active_node_path, blackboard_json, CAST(current_tick AS INTEGER), tick_rate_hz, CAST(duration_ms AS INTEGER), stuck_score, error,
	created_at, updated_at, metadata_json FROM execution_state `

const (
	newestFirst = ` ORDER BY created_at DESC, rowid DESC `
	claimsLife  = ` status IN ('running', 'paused') `
	trialIDs    = ` (SELECT execution_id FROM execution_loads WHERE trials_id IS NOT NULL) `
)

func (x *Execution) fields() []any {
	return []any{&x.ID, &x.Project, &x.BehaviorName, &x.BehaviorVersion, &x.SessionID, &x.IntentionID, &x.Status,
		&x.ActiveNodePath, &x.BlackboardJSON, &x.CurrentTick, &x.TickRateHz, &x.DurationMs, &x.StuckScore, &x.Error,
		&x.CreatedAt, &x.UpdatedAt, jsonColumn{&x.State}}
}

// executions runs a query for executions. A live execution whose process is dead is returned as interrupted, even
// before [Store.Reap] has stored that.
func (r Reader) executions(ctx context.Context, clause string, args ...any) ([]Execution, error) {
	var found []Execution
	var err error
	alive := map[string]bool{}
	// A process may store its endings and exit just after the query. So after finding a dead owner, query again.
	for stale := true; stale; {
		stale = false
		found, err = list(ctx, r, (*Execution).fields, selectExecutions+clause, args...)
		for _, x := range found {
			if _, known := alive[x.State.Owner]; !known && x.Live() {
				alive[x.State.Owner] = r.ownerAlive(x.State.Owner)
				stale = stale || !alive[x.State.Owner]
			}
		}
	}
	for i := range found {
		x := &found[i]
		if x.Live() && !alive[x.State.Owner] {
			x.Status, x.Error, x.State.Cause = behavior.Interrupted, new("the process that ran it is gone"), behavior.CauseFault
		}
		if !x.Live() { // the state may have been stored while it still ran
			x.State.Held, x.State.Stuck = nil, false
		}
	}
	return found, err
}

// Executions lists executions, newest first: those of one behavior, or all if the name is empty.
func (r Reader) Executions(ctx context.Context, behaviorName string, part Range) ([]Execution, error) {
	return r.executions(ctx, `WHERE`+matching("behavior_name", behaviorName)+newestFirst+`LIMIT ? OFFSET ?`,
		behaviorName, part.limit(), part.Offset)
}

// ExecutionsOutsideTrials lists, newest first, the executions that are not trials.
func (r Reader) ExecutionsOutsideTrials(ctx context.Context, part Range) ([]Execution, error) {
	return r.executions(ctx, `WHERE id NOT IN`+trialIDs+newestFirst+`LIMIT ? OFFSET ?`, part.limit(), part.Offset)
}

// LiveExecutions lists the running and paused executions of every process, newest first.
func (r Reader) LiveExecutions(ctx context.Context) ([]Execution, error) {
	found, err := r.executions(ctx, `WHERE`+claimsLife+newestFirst)
	return slices.DeleteFunc(found, func(x Execution) bool { return !x.Live() }), err
}

// Execution returns the stored state of one execution.
func (r Reader) Execution(ctx context.Context, id string) (Execution, error) {
	found, err := r.executions(ctx, `WHERE id = ?`, id)
	if err != nil {
		return Execution{}, err
	}
	if len(found) == 0 {
		return Execution{}, fault.New(CodeNotFound, "project %q has no execution %q", r.slug, id).
			WithRemedy("List executions with get_status action history, or `ethogram behavior inspect`.")
	}
	return found[0], nil
}

// NewestExecution returns the id of the execution that started last, or "".
func (r Reader) NewestExecution(ctx context.Context) (string, error) {
	id, _, err := first(ctx, r, column[string], `SELECT id FROM execution_state`+newestFirst+`LIMIT 1`)
	return id, err
}

// ExecutionTree returns an execution and, if they are kept, the definitions of the tree that it last ticked.
func (s *Store) ExecutionTree(ctx context.Context, id string) (x Execution, definitions []behavior.Definition, err error) {
	err = s.together(ctx, func(r Reader) error {
		if x, err = r.Execution(ctx, id); err != nil {
			return err
		}
		definitions, _, err = first(ctx, r, func(d *[]behavior.Definition) []any { return []any{jsonColumn{d}} },
			`SELECT definitions_json FROM execution_trees WHERE execution_id = ?`, id)
		return err
	})
	return x, definitions, err
}

// PutExecution stores an execution's record and state.
func (t *Tx) PutExecution(x Execution) error {
	var state *string
	if x.State.Version != 0 {
		x.State.StorageError = ""
		state = new(encode(x.State))
	}
	return t.exec(`INSERT INTO execution_state (id, project, behavior_name, behavior_version, session_id, intention_id, status,
			active_node_path, blackboard_json, current_tick, tick_rate_hz, duration_ms, stuck_score, error, metadata_json, created_at, updated_at)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17)
		ON CONFLICT (id) DO UPDATE SET behavior_name = ?3, behavior_version = ?4, session_id = ?5, intention_id = ?6, status = ?7,
			active_node_path = ?8, blackboard_json = ?9, current_tick = ?10, duration_ms = ?12, stuck_score = ?13, error = ?14,
			metadata_json = coalesce(?15, metadata_json), updated_at = ?17`,
		x.ID, x.Project, x.BehaviorName, x.BehaviorVersion, x.SessionID, x.IntentionID, x.Status,
		x.ActiveNodePath, x.BlackboardJSON, x.CurrentTick, x.TickRateHz, x.DurationMs, x.StuckScore, x.Error, state, x.CreatedAt, x.UpdatedAt)
}

// PutExecutionTree stores the definitions of the tree that an execution is ticking.
func (t *Tx) PutExecutionTree(id string, definitions []behavior.Definition) error {
	return t.exec(`INSERT OR REPLACE INTO execution_trees (execution_id, definitions_json) VALUES (?, ?)`, id, encode(definitions))
}

// CloseExecution writes what follows from an ending: the audit event, the metrics and the spool entry.
func (t *Tx) CloseExecution(x Execution, traceID string) error {
	var reason string
	if x.Error != nil {
		reason = *x.Error
	}
	if err := t.Log(NewEvent("execution", "stop", x.ID, "status", x.Status, "error", reason, "trace_id", traceID)); err != nil {
		return err
	}
	if x.State.Version == 0 {
		return nil // behavior-mcp stored it and ran no ticks, so there is no outcome
	}
	if err := t.putMetrics(x.Metrics()); err != nil {
		return err
	}
	if x.State.TrialsID != "" {
		return nil // thousands of trials would push real outcomes out of the spool
	}
	return t.SpoolOutcome(x)
}

// Reap stores the ending of each execution whose process has died.
func (s *Store) Reap(ctx context.Context) error {
	orphans := func(r Reader) ([]Execution, error) {
		found, err := r.executions(ctx, `WHERE`+claimsLife)
		return slices.DeleteFunc(found, Execution.Live), err
	}
	// Check outside a transaction first, so that the usual case takes no write lock.
	if found, err := orphans(s.Reader); len(found) == 0 {
		return err
	}
	return s.Update(ctx, func(t *Tx) error {
		found, err := orphans(t.Reader)
		if err != nil {
			return err
		}
		for _, x := range found {
			x.UpdatedAt = now()
			if err := t.PutExecution(x); err != nil {
				return err
			}
			if err := t.CloseExecution(x, ""); err != nil {
				return err
			}
			if x.State.Owner != "" {
				_ = os.Remove(t.ownerPath(x.State.Owner)) // it is already gone if the owner had several executions
			}
		}
		return nil
	})
}
