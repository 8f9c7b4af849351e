package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/suggest"
)

// A Snapshot is a named copy of the definitions, triggers and executions.
type Snapshot struct {
	ID          string  `json:"id"`
	Name        string  `json:"name"`
	Description *string `json:"description"`
	CreatedAt   string  `json:"created_at"`
}

// A row is a table row by column name, as behavior-mcp saves it in a snapshot.
type row map[string]any

type contents struct {
	Behaviors  []row `json:"behaviors"`
	Triggers   []row `json:"triggers"`
	Executions []row `json:"executions"`
}

// A table describes a database table that snapshots include.
type table struct {
	key     string // in a snapshot
	name    string
	columns []string
}

var (
	behaviorTable = table{"behaviors", "behavior_definitions", strings.Fields(
		"id project name version description tree_json tree_hash is_active metadata_json client_request_id created_at")}
	triggerTable = table{"triggers", "triggers", strings.Fields(
		"id project name behavior_name condition_type condition_params_json priority cooldown_ms " +
			"last_fired_at is_enabled metadata_json created_at updated_at")}
	executionTable = table{"executions", "execution_state", strings.Fields(
		"id project behavior_name behavior_version session_id intention_id status active_node_path blackboard_json current_tick " +
			"tick_rate_hz duration_ms stuck_score error metadata_json created_at updated_at")}
)

// maxSnapshotBytes bounds the JSON of a snapshot, which takes several times its size in memory.
const maxSnapshotBytes = 64 << 20

// present returns the current state as a snapshot's JSON. It builds the text row by row, and fails as soon as the
// text passes limit bytes.
func (r Reader) present(ctx context.Context, limit int) (string, error) {
	var text strings.Builder
	before := "{"
	for _, t := range []table{behaviorTable, triggerTable, executionTable} {
		fmt.Fprintf(&text, "%s%q:[", before, t.key)
		before = "],"
		separator := ""
		err := each(ctx, r, t.fields, func(values []any) error {
			object := &jsjson.Object{}
			for i, c := range t.columns {
				object.Set(c, values[i])
			}
			data, err := jsjson.Marshal(object)
			text.WriteString(separator)
			text.Write(data)
			if separator = ","; text.Len() > limit {
				return fault.New(behavior.CodeValidation,
					"the behaviors, triggers and executions come to more than the %d bytes that a snapshot holds", limit).
					WithRemedy("Delete large values from ended executions with manage_blackboard, or copy the database while no server has it open.")
			}
			return err
		}, `SELECT `+strings.Join(t.columns, ", ")+` FROM `+t.name+` ORDER BY rowid`)
		if err != nil {
			return "", err
		}
	}
	text.WriteString("]}")
	return text.String(), nil
}

func (t table) fields(values *[]any) []any {
	*values = make([]any, len(t.columns))
	fields := make([]any, len(t.columns))
	for i := range fields {
		fields[i] = &(*values)[i]
	}
	return fields
}

// Snapshots lists snapshots, newest first.
func (r Reader) Snapshots(ctx context.Context, part Range) ([]Snapshot, error) {
	return list(ctx, r, func(s *Snapshot) []any { return []any{&s.ID, &s.Name, &s.Description, &s.CreatedAt} },
		`SELECT id, name, description, created_at FROM snapshots ORDER BY created_at DESC, rowid DESC LIMIT ? OFFSET ?`,
		part.limit(), part.Offset)
}

// TakeSnapshot saves the present state, over any snapshot of that name.
func (t *Tx) TakeSnapshot(name string, description *string) (Snapshot, error) {
	data, err := t.present(t.ctx, maxSnapshotBytes)
	if err != nil {
		return Snapshot{}, err
	}
	if name == "" {
		name = fmt.Sprintf("snap_%d", time.Now().UnixMilli())
	}
	id, found, err := first(t.ctx, t.Reader, column[string], `SELECT id FROM snapshots WHERE name = ?`, name)
	if err != nil {
		return Snapshot{}, err
	}
	if !found {
		id = NewID()
	}
	s := Snapshot{ID: id, Name: name, Description: description, CreatedAt: now()}
	err = t.exec(`INSERT OR REPLACE INTO snapshots (id, project, name, description, created_at, data_json) VALUES (?, ?, ?, ?, ?, ?)`,
		s.ID, t.slug, s.Name, s.Description, s.CreatedAt, data)
	if err != nil {
		return s, err
	}
	return s, t.Log(NewEvent("snapshot", "create", s.ID, "name", s.Name))
}

// contents reads a snapshot or, with no name, the present state.
func (r Reader) contents(ctx context.Context, name string) (c contents, err error) {
	var data string
	found := true
	if name == "" {
		data, err = r.present(ctx, maxSnapshotBytes)
	} else {
		data, found, err = first(ctx, r, column[string], `SELECT data_json FROM snapshots WHERE name = ?`, name)
	}
	if err != nil {
		return c, err
	}
	if !found {
		names, _ := list(ctx, r, column[string], `SELECT name FROM snapshots`)
		return c, fault.New(behavior.CodeValidation, "no snapshot is named %q%s", name, suggest.Hint(name, names)).
			WithRemedy("List the snapshots with manage_runtime_db action diff and no name.")
	}
	if err := json.Unmarshal([]byte(data), &c); err != nil || c.Behaviors == nil || c.Triggers == nil {
		return c, fault.New(CodeDatabase, "the snapshot %q is damaged", name).WithRemedy("Use another snapshot.")
	}
	return c, nil
}

// Restored tells what a restore brought back.
type Restored struct {
	Behaviors  int `json:"restored_behaviors"`
	Triggers   int `json:"restored_triggers"`
	Executions int `json:"restored_executions"`
	// Backup names the snapshot of the state before the restore.
	Backup string `json:"backup_snapshot"`
}

// Restore replaces the definitions and triggers with a snapshot's and puts its
// executions back, stopped. Later executions and the audit log stay.
func (t *Tx) Restore(name string) (Restored, error) {
	saved, err := t.contents(t.ctx, name)
	if err != nil {
		return Restored{}, err
	}
	live, err := t.LiveExecutions(t.ctx)
	if err != nil {
		return Restored{}, err
	}
	if len(live) > 0 {
		return Restored{}, fault.New(behavior.CodeValidation, "cannot restore while execution %s is %s", live[0].ID, live[0].Status).
			WithRemedy("End every live execution with abort_behavior, then restore.")
	}
	backup, err := t.TakeSnapshot("before_restore_"+NewID(), new("Taken before restoring "+name))
	if err != nil {
		cause := fault.From(err)
		return Restored{}, fault.New(cause.Code, "the present state must be saved before a restore, but %s", cause.Message).
			WithRemedy("%s", cause.Remedy)
	}
	for _, x := range saved.Executions {
		if status, _ := x["status"].(string); isLive(status) {
			x["status"], x["error"] = behavior.Interrupted, "restored from the snapshot "+name
		}
		// The stored tree is newer than the snapshot. Delete it if a swap or a trigger has changed the tree since,
		// because the snapshot's node statuses would not match it.
		if err := t.exec(`DELETE FROM execution_trees WHERE execution_id IN (SELECT id FROM execution_state WHERE id = ?
			AND (behavior_name, behavior_version, metadata_json ->> 'active_trigger') IS NOT (?, ?, ? ->> 'active_trigger'))`,
			x["id"], x["behavior_name"], x["behavior_version"], x["metadata_json"]); err != nil {
			return Restored{}, err
		}
	}
	if err := t.exec(`DELETE FROM behavior_definitions; DELETE FROM triggers`); err != nil {
		return Restored{}, err
	}
	for table, rows := range map[*table][]row{
		&behaviorTable: saved.Behaviors, &triggerTable: saved.Triggers, &executionTable: saved.Executions,
	} {
		for _, row := range rows {
			if err := t.upsert(*table, row); err != nil {
				return Restored{}, err
			}
		}
	}
	done := Restored{len(saved.Behaviors), len(saved.Triggers), len(saved.Executions), backup.Name}
	return done, t.Log(NewEvent("snapshot", "restore", name,
		"behaviors", done.Behaviors, "triggers", done.Triggers, "executions", done.Executions, "backup", done.Backup))
}

// upsert updates in place, because replacing an execution's row would delete
// its recordings and metrics. Only the table's own column names reach the SQL.
func (t *Tx) upsert(into table, r row) error {
	var columns, updates []string
	var values []any
	for _, c := range into.columns {
		if value, ok := r[c]; ok {
			columns, updates, values = append(columns, c), append(updates, c+" = excluded."+c), append(values, value)
		}
	}
	return t.exec(fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s) ON CONFLICT (id) DO UPDATE SET %s`, into.name,
		strings.Join(columns, ", "), strings.TrimSuffix(strings.Repeat("?, ", len(columns)), ", "), strings.Join(updates, ", ")), values...)
}
