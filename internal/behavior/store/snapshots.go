package store

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/suggest"
)

// A Snapshot is a named copy of the definitions, triggers and executions.
type Snapshot struct {
	ID          string  `json:"id"`
	Name        string  `json:"name"`
	Description *string `json:"description"`
	CreatedAt   string  `json:"created_at"`
}

// A row is a table row by column name, as the original saves it.
type row map[string]any

type contents struct {
	Behaviors  []row `json:"behaviors"`
	Triggers   []row `json:"triggers"`
	Executions []row `json:"executions"`
}

// A table is one that snapshots hold.
type table struct {
	name    string
	columns []string
}

var (
	behaviorTable = table{"behavior_definitions", strings.Fields(
		"id project name version description tree_json tree_hash is_active metadata_json client_request_id created_at")}
	triggerTable = table{"triggers", strings.Fields(
		"id project name behavior_name condition_type condition_params_json priority cooldown_ms last_fired_at is_enabled metadata_json created_at updated_at")}
	executionTable = table{"execution_state", strings.Fields(
		"id project behavior_name behavior_version session_id intention_id status active_node_path blackboard_json current_tick " +
			"tick_rate_hz duration_ms stuck_score error metadata_json created_at updated_at")}
)

// aggregate is SQL for the table's rows as a JSON array.
func (t table) aggregate() string {
	pairs := make([]string, len(t.columns))
	for i, c := range t.columns {
		pairs[i] = fmt.Sprintf("'%s', %s", c, c)
	}
	return fmt.Sprintf("json((SELECT json_group_array(json_object(%s) ORDER BY rowid) FROM %s))", strings.Join(pairs, ", "), t.name)
}

func selectContents() string {
	return fmt.Sprintf("json_object('behaviors', %s, 'triggers', %s, 'executions', %s)",
		behaviorTable.aggregate(), triggerTable.aggregate(), executionTable.aggregate())
}

// Snapshots lists snapshots, newest first.
func (r reader) Snapshots(ctx context.Context, page Page) ([]Snapshot, error) {
	return list(ctx, r, func(s *Snapshot) []any { return []any{&s.ID, &s.Name, &s.Description, &s.CreatedAt} },
		`SELECT id, name, description, created_at FROM snapshots ORDER BY created_at DESC, rowid DESC LIMIT ? OFFSET ?`, page.limit(), page.Offset)
}

// TakeSnapshot saves the present state, over any snapshot of that name.
func (t *Tx) TakeSnapshot(name string, description *string) (Snapshot, error) {
	if name == "" {
		name = fmt.Sprintf("snap_%d", time.Now().UnixMilli())
	}
	id, found, err := first(t.ctx, t.reader, column[string], `SELECT id FROM snapshots WHERE name = ?`, name)
	if err != nil {
		return Snapshot{}, err
	}
	if !found {
		id = NewID()
	}
	s := Snapshot{ID: id, Name: name, Description: description, CreatedAt: now()}
	err = t.exec(`INSERT OR REPLACE INTO snapshots (id, project, name, description, created_at, data_json) VALUES (?, ?, ?, ?, ?, `+selectContents()+`)`,
		s.ID, t.slug, s.Name, s.Description, s.CreatedAt)
	if err != nil {
		return s, err
	}
	return s, t.Log(NewEvent("snapshot", "create", s.ID, "name", s.Name))
}

// contents reads a snapshot or, with no name, the present state.
func (r reader) contents(ctx context.Context, name string) (c contents, err error) {
	query, args := `SELECT data_json FROM snapshots WHERE name = ?`, []any{name}
	if name == "" {
		query, args = `SELECT `+selectContents(), nil
	}
	data, found, err := first(ctx, r, column[[]byte], query, args...)
	if err != nil {
		return c, err
	}
	if !found {
		names, _ := list(ctx, r, column[string], `SELECT name FROM snapshots`)
		return c, fault.New(behavior.CodeValidation, "no snapshot is named %q%s", name, suggest.Hint(name, names)).
			WithRemedy("List the snapshots with manage_runtime_db action diff and no name.")
	}
	if err := json.Unmarshal(data, &c); err != nil || c.Behaviors == nil || c.Triggers == nil {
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
		return Restored{}, err
	}
	for _, x := range saved.Executions {
		if status, _ := x["status"].(string); isLive(status) {
			x["status"], x["error"] = behavior.Interrupted, "restored from the snapshot "+name
		}
		// The stored tree is that of a later moment. After a swap or a trigger, the saved node statuses would not fit it.
		if err := t.exec(`DELETE FROM execution_trees WHERE execution_id IN (SELECT id FROM execution_state WHERE id = ?
			AND (behavior_name, behavior_version, metadata_json ->> 'active_trigger') IS NOT (?, ?, ? ->> 'active_trigger'))`,
			x["id"], x["behavior_name"], x["behavior_version"], x["metadata_json"]); err != nil {
			return Restored{}, err
		}
	}
	if err := t.exec(`DELETE FROM behavior_definitions; DELETE FROM triggers`); err != nil {
		return Restored{}, err
	}
	for table, rows := range map[*table][]row{&behaviorTable: saved.Behaviors, &triggerTable: saved.Triggers, &executionTable: saved.Executions} {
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

// A Diff tells how the state changed from one snapshot to another, or to now.
type Diff struct {
	From       string  `json:"from"`
	To         *string `json:"to"` // nil: the present state
	Identical  bool    `json:"identical"`
	Behaviors  Changes `json:"behaviors"`
	Triggers   Changes `json:"triggers"`
	Executions Changes `json:"executions"`
}

// Changes names the rows of one table that differ.
type Changes struct {
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
	Changed []Change `json:"changed"`
}

// A Change names a row and its columns that differ.
type Change struct {
	Name   string   `json:"name"`
	Fields []string `json:"fields"`
}

// Diff compares the snapshot from with the snapshot to or, if that is empty, the present state.
func (r reader) Diff(ctx context.Context, from, to string) (Diff, error) {
	before, err := r.contents(ctx, from)
	if err != nil {
		return Diff{}, err
	}
	after, err := r.contents(ctx, to)
	if err != nil {
		return Diff{}, err
	}
	d := Diff{
		From: from, To: Optional(to), Identical: true,
		Behaviors:  behaviorTable.compare(before.Behaviors, after.Behaviors, func(r row) string { return fmt.Sprintf("%v@%v", r["name"], r["version"]) }),
		Triggers:   triggerTable.compare(before.Triggers, after.Triggers, func(r row) string { return fmt.Sprint(r["name"]) }),
		Executions: executionTable.compare(before.Executions, after.Executions, func(r row) string { return fmt.Sprint(r["id"]) }),
	}
	for _, c := range []Changes{d.Behaviors, d.Triggers, d.Executions} {
		d.Identical = d.Identical && len(c.Added)+len(c.Removed)+len(c.Changed) == 0
	}
	return d, nil
}

func (t table) compare(before, after []row, name func(row) string) Changes {
	changes := Changes{Added: []string{}, Changed: []Change{}}
	left := make(map[string]row, len(before))
	for _, r := range before {
		left[name(r)] = r
	}
	for _, r := range after {
		old, ok := left[name(r)]
		delete(left, name(r))
		if !ok {
			changes.Added = append(changes.Added, name(r))
			continue
		}
		fields := slices.DeleteFunc(slices.Clone(t.columns), func(c string) bool { return encode(old[c]) == encode(r[c]) })
		if len(fields) > 0 {
			changes.Changed = append(changes.Changed, Change{name(r), fields})
		}
	}
	changes.Removed = slices.AppendSeq([]string{}, maps.Keys(left))
	slices.Sort(changes.Removed)
	return changes
}
