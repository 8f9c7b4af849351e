package server

import (
	"context"

	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
)

type databaseArgs struct {
	common
	paging
	Name        string `json:"name"`
	Description string `json:"description"`
	To          string `json:"to"`
	Checkpoint  string `json:"checkpoint"`
	EventID     string `json:"event_id"`
}

func databaseTool(e *engine.Engine) registry.Tool {
	return registry.Tool{
		Name: "manage_runtime_db", Title: "Audit and snapshots", Tier: registry.Write,
		ReadActions: []string{"stats", "audit", "doctor", "diff"}, Annotations: hints(false, true),
		Description: "Look after the project's database. `stats` counts; `doctor` checks the file and the log. " +
			"`audit` verifies the log of every change and returns its Merkle root and a `checkpoint`; " +
			"give an earlier checkpoint to prove that the log has only grown, " +
			"or an `event_id` for an inclusion proof. `snapshot` saves behaviors, triggers and executions under a name. " +
			"`diff` compares a snapshot with now or with another, and without a name lists them. " +
			"`restore` brings one back; it is refused while an execution is live, snapshots first, and never rewinds the log.",
		Handler: actions(e, map[string]action[databaseArgs]{
			"stats":    {run: databaseStats},
			"audit":    {run: audit},
			"doctor":   {run: doctor},
			"snapshot": {run: snapshot, founds: true},
			"diff":     {run: diff},
			"restore":  {run: restore},
		}),
	}
}

func databaseStats(ctx context.Context, p *engine.Project, _ databaseArgs) (any, error) {
	return p.Stored().Stats(ctx)
}

func audit(ctx context.Context, p *engine.Project, in databaseArgs) (any, error) {
	return p.Stored().Audit(ctx, store.AuditQuery{
		Checkpoint: in.Checkpoint, EventID: in.EventID, Events: int(min(max(in.Limit, 0), maxLimit)),
	})
}

func doctor(ctx context.Context, p *engine.Project, _ databaseArgs) (any, error) {
	condition, err := p.Stored().Condition(ctx)
	valid, verdict := condition.Audit.Valid && condition.Intact(), "unhealthy"
	if valid {
		verdict = "healthy"
	}
	var integrity []any
	for _, line := range condition.Integrity {
		integrity = append(integrity, jsjson.NewObject("integrity_check", line))
	}
	accessibility := "OK"
	if !p.Stored().Exists() {
		accessibility = "NOT_CREATED"
	}
	return jsjson.NewObject("status", verdict, "valid", valid, "database_accessibility", accessibility,
		"journal_mode", []any{jsjson.NewObject("journal_mode", condition.JournalMode)}, "integrity_check", integrity,
		"event_chain", condition.Audit, "project", p.Slug, "kill_switch_engaged", p.Latched() != nil), err
}

func snapshot(ctx context.Context, p *engine.Project, in databaseArgs) (any, error) {
	s, err := p.Snapshot(ctx, in.Name, in.Description)
	return jsjson.NewObject("snapshot_id", s.ID, "name", s.Name, "timestamp", s.CreatedAt), err
}

func diff(ctx context.Context, p *engine.Project, in databaseArgs) (any, error) {
	switch {
	case in.Name != "":
		return p.Diff(ctx, in.Name, in.To)
	case in.To != "":
		return nil, in.needs("name, the snapshot to compare from")
	}
	page := in.page(defaultLimit)
	snapshots, err := p.Stored().Snapshots(ctx, page)
	return listed(snapshots, page, err)
}

func restore(ctx context.Context, p *engine.Project, in databaseArgs) (any, error) {
	if in.Name == "" {
		return nil, in.needs("name")
	}
	return p.Restore(ctx, in.Name)
}
