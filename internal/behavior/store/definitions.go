package store

import (
	"context"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/suggest"
)

// A Behavior is one version of a registered tree. It never changes.
type Behavior struct {
	ID              string  `json:"id"`
	Project         string  `json:"project"`
	Name            string  `json:"name"`
	Version         int     `json:"version"`
	Description     *string `json:"description"`
	TreeJSON        string  `json:"tree_json"`
	TreeHash        string  `json:"tree_hash"`
	IsActive        bool    `json:"is_active"`
	ClientRequestID *string `json:"client_request_id"`
	CreatedAt       string  `json:"created_at"`
}

const selectBehaviors = `SELECT id, project, name, CAST(version AS INTEGER), description, tree_json, tree_hash,
	is_active != 0, client_request_id, created_at FROM behavior_definitions `

func (b *Behavior) fields() []any {
	return []any{&b.ID, &b.Project, &b.Name, &b.Version, &b.Description, &b.TreeJSON, &b.TreeHash,
		&b.IsActive, &b.ClientRequestID, &b.CreatedAt}
}

// Behaviors lists definitions by name, the highest version first.
func (r Reader) Behaviors(ctx context.Context, part Range) ([]Behavior, error) {
	return list(ctx, r, (*Behavior).fields, selectBehaviors+`ORDER BY name, version DESC LIMIT ? OFFSET ?`, part.limit(), part.Offset)
}

// Behavior returns one definition. Version 0 means the highest.
func (r Reader) Behavior(ctx context.Context, name string, version int) (Behavior, error) {
	b, found, err := r.findBehavior(ctx, name, version)
	if found || err != nil {
		return b, err
	}
	if highest, _ := r.HighestVersion(ctx, name); highest != 0 {
		return b, fault.New(CodeNotFound, "the behavior %q has no version %d; its highest is %d", name, version, highest).
			WithRemedy("Leave the version out to get the highest.")
	}
	names, _ := list(ctx, r, column[string], `SELECT DISTINCT name FROM behavior_definitions`)
	return b, fault.New(CodeNotFound, "no behavior is named %q in project %q%s", name, r.slug, suggest.Hint(name, names)).
		WithRemedy("Register it with manage_behaviors action register, or see what there is with action list.")
}

// HighestVersion returns a behavior's highest version, or 0 if it has none.
func (r Reader) HighestVersion(ctx context.Context, name string) (int, error) {
	version, _, err := first(ctx, r, column[int],
		`SELECT CAST(version AS INTEGER) FROM behavior_definitions WHERE name = ? ORDER BY version DESC LIMIT 1`, name)
	return version, err
}

func (r Reader) findBehavior(ctx context.Context, name string, version int) (Behavior, bool, error) {
	return first(ctx, r, (*Behavior).fields, selectBehaviors+`WHERE name = ?1
		AND version = iif(?2, ?2, (SELECT max(version) FROM behavior_definitions WHERE name = ?1)) ORDER BY rowid DESC LIMIT 1`, name, version)
}

// RequestedBehavior returns the first definition that a client's request stored, if there is one.
func (r Reader) RequestedBehavior(ctx context.Context, requestID string) (Behavior, bool, error) {
	return first(ctx, r, (*Behavior).fields, selectBehaviors+`WHERE client_request_id = ? ORDER BY rowid LIMIT 1`, Optional(requestID))
}

// Register stores a definition from b's Name, TreeJSON and optional Version, Description and ClientRequestID. It
// stores nothing if the given version (by default the highest) already has this tree, or if the same request stored
// this tree before. It then returns the existing definition and false.
func (t *Tx) Register(b Behavior) (_ Behavior, created bool, _ error) {
	b.TreeHash = behavior.Hash(b.TreeJSON)
	if b.ClientRequestID != nil {
		earlier, found, err := first(t.ctx, t.Reader, (*Behavior).fields,
			selectBehaviors+`INDEXED BY ethogram_definitions_requested
				WHERE name = ? AND client_request_id = ? AND tree_json = ? AND ? IN (0, version) LIMIT 1`,
			b.Name, b.ClientRequestID, b.TreeJSON, b.Version)
		if found || err != nil {
			return earlier, false, err
		}
	}
	stored, found, err := t.findBehavior(t.ctx, b.Name, b.Version)
	switch {
	case err != nil || found && stored.TreeJSON == b.TreeJSON && stored.TreeHash == b.TreeHash:
		return stored, false, err
	case found && b.Version != 0:
		return b, false, fault.New(behavior.CodeValidation,
			"version %d of %q is another tree, and a registered version never changes", b.Version, b.Name).
			WithRemedy("Leave version out, and the tree takes the next one.")
	case b.Version == 0:
		b.Version = stored.Version + 1
	}
	b.ID, b.Project, b.IsActive, b.CreatedAt = NewID(), t.slug, true, now()
	err = t.exec(`INSERT INTO behavior_definitions
		(id, project, name, version, description, tree_json, tree_hash, is_active, client_request_id, created_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, 1, ?, ?)`,
		b.ID, b.Project, b.Name, b.Version, b.Description, b.TreeJSON, b.TreeHash, b.ClientRequestID, b.CreatedAt)
	if err != nil {
		return b, false, err
	}
	return b, true, t.Log(NewEvent("behavior", "register", b.ID, "name", b.Name, "version", b.Version, "tree_hash", b.TreeHash))
}
