package store

import (
	"context"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/suggest"
)

// A Trigger runs a behavior in place of a running tree when its condition holds.
type Trigger struct {
	ID              string         `json:"id"`
	Project         string         `json:"project"`
	Name            string         `json:"name"`
	BehaviorName    string         `json:"behavior_name"`
	ConditionType   string         `json:"condition_type"`
	ConditionParams *jsjson.Object `json:"condition_params"`
	Priority        float64        `json:"priority"`
	CooldownMs      float64        `json:"cooldown_ms"`
	LastFiredAt     *string        `json:"last_fired_at"`
	IsEnabled       bool           `json:"is_enabled"`
	CreatedAt       string         `json:"created_at"`
	UpdatedAt       string         `json:"updated_at"`
	TriggerScope
}

// TriggerScope is the part of a trigger that is kept in metadata_json.
type TriggerScope struct {
	// AppliesTo names the behaviors whose executions it may interrupt; none means all.
	AppliesTo []string `json:"applies_to,omitempty"`
	// While loops the behavior until the condition clears.
	While bool `json:"while,omitempty"`
	// BehaviorVersion pins the behavior; 0 follows its highest version.
	BehaviorVersion int `json:"behavior_version,omitempty"`
	// SubtreeVersions pins, by name, the subtrees that a pinned behavior uses without a version.
	SubtreeVersions map[string]int `json:"subtree_versions,omitempty"`
}

// Covers reports whether the trigger is in force for executions of a behavior.
func (g Trigger) Covers(behaviorName string) bool {
	return g.IsEnabled && (len(g.AppliesTo) == 0 || slices.Contains(g.AppliesTo, behaviorName))
}

const selectTriggers = `SELECT id, project, name, behavior_name, condition_type, condition_params_json, priority, cooldown_ms,
	last_fired_at, is_enabled != 0, created_at, updated_at, metadata_json FROM triggers `

func (g *Trigger) fields() []any {
	g.ConditionParams = &jsjson.Object{}
	return []any{&g.ID, &g.Project, &g.Name, &g.BehaviorName, &g.ConditionType, jsonColumn{g.ConditionParams}, &g.Priority, &g.CooldownMs,
		&g.LastFiredAt, &g.IsEnabled, &g.CreatedAt, &g.UpdatedAt, jsonColumn{&g.TriggerScope}}
}

// Triggers lists every trigger, by priority descending and then by name.
func (r Reader) Triggers(ctx context.Context) ([]Trigger, error) {
	return list(ctx, r, (*Trigger).fields, selectTriggers+`ORDER BY priority DESC, name`)
}

// Trigger returns the trigger with the id or, failing that, the name.
func (r Reader) Trigger(ctx context.Context, idOrName string) (Trigger, error) {
	g, found, err := first(ctx, r, (*Trigger).fields, selectTriggers+`WHERE ?1 IN (id, name) ORDER BY id = ?1 DESC LIMIT 1`, idOrName)
	if found || err != nil {
		return g, err
	}
	names, _ := list(ctx, r, column[string], `SELECT name FROM triggers`)
	return g, fault.New(CodeNotFound, "no trigger has the name or id %q%s", idOrName, suggest.Hint(idOrName, names)).
		WithRemedy("See the triggers with register_trigger action list.")
}

// PutTrigger stores an enabled trigger. It replaces any trigger of the same name, but keeps that trigger's id,
// creation time and last firing time.
func (t *Tx) PutTrigger(g Trigger) (Trigger, error) {
	earlier, found, err := first(t.ctx, t.Reader, (*Trigger).fields, selectTriggers+`WHERE name = ? LIMIT 1`, g.Name)
	if err != nil {
		return g, err
	}
	g.ID, g.Project, g.IsEnabled, g.CreatedAt, g.UpdatedAt = NewID(), t.slug, true, now(), now()
	if found {
		g.ID, g.Project, g.CreatedAt, g.LastFiredAt = earlier.ID, earlier.Project, earlier.CreatedAt, earlier.LastFiredAt
	}
	err = t.exec(`INSERT OR REPLACE INTO triggers (id, project, name, behavior_name, condition_type, condition_params_json, priority,
		cooldown_ms, last_fired_at, is_enabled, metadata_json, created_at, updated_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 1, ?, ?, ?)`,
		g.ID, g.Project, g.Name, g.BehaviorName, g.ConditionType, encode(g.ConditionParams), g.Priority,
		g.CooldownMs, g.LastFiredAt, encode(g.TriggerScope), g.CreatedAt, g.UpdatedAt)
	if err != nil {
		return g, err
	}
	return g, t.Log(NewEvent("trigger", "register", g.ID, "name", g.Name, "behavior_name", g.BehaviorName, "priority", g.Priority))
}

// EnableTrigger turns a trigger on or off.
func (t *Tx) EnableTrigger(idOrName string, enabled bool) (Trigger, error) {
	g, err := t.Trigger(t.ctx, idOrName)
	if err != nil || g.IsEnabled == enabled {
		return g, err
	}
	g.IsEnabled, g.UpdatedAt = enabled, now()
	if err := t.exec(`UPDATE triggers SET is_enabled = ?, updated_at = ? WHERE id = ?`, enabled, g.UpdatedAt, g.ID); err != nil {
		return g, err
	}
	action := "disable"
	if enabled {
		action = "enable"
	}
	return g, t.Log(NewEvent("trigger", action, g.ID, "name", g.Name))
}

// RemoveTrigger deletes a trigger and returns it.
func (t *Tx) RemoveTrigger(idOrName string) (Trigger, error) {
	g, err := t.Trigger(t.ctx, idOrName)
	if err != nil {
		return g, err
	}
	if err := t.exec(`DELETE FROM triggers WHERE id = ?`, g.ID); err != nil {
		return g, err
	}
	return g, t.Log(NewEvent("trigger", "remove", g.ID, "name", g.Name))
}

// StampTrigger notes when a trigger fired, unless it is known to have fired since.
func (t *Tx) StampTrigger(name, firedAt string) error {
	return t.exec(`UPDATE triggers SET last_fired_at = ?1 WHERE name = ?2 AND coalesce(last_fired_at, '') < ?1`, firedAt, name)
}

// Revision returns text that changes whenever a definition is added or a trigger is changed, by any process.
func (r Reader) Revision(ctx context.Context) (string, error) {
	revision, _, err := first(ctx, r, column[string], `SELECT json_array(
		(SELECT json_array(rowid, id) FROM behavior_definitions ORDER BY rowid DESC LIMIT 1),
		(SELECT json_group_array(json_array(id, behavior_name, condition_type, condition_params_json,
		priority, cooldown_ms, is_enabled, metadata_json))
			FROM triggers))`)
	return revision, err
}
