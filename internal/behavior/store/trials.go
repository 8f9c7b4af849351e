package store

import (
	"context"

	"github.com/ethogram/ethogram/internal/fault"
)

// Two statuses of [Trials]. A running one whose process is dead is read as incomplete.
const (
	TrialsRunning    = "running"
	TrialsIncomplete = "incomplete"
)

// keptTrials is how many runs of trials are kept.
const keptTrials = 100

// Trials is one run of many executions of a tree.
type Trials struct {
	ID, BehaviorName, Status string
	Finished, Planned        int
	Verdict                  string
	ReportJSON               string // empty in a list
	Owner                    string
	CreatedAt                string
}

func (t *Trials) fields() []any {
	return []any{&t.ID, &t.BehaviorName, &t.Status, &t.Finished, &t.Planned, &t.Verdict, &t.Owner, &t.CreatedAt, &t.ReportJSON}
}

func (r Reader) trials(ctx context.Context, report, clause string, args ...any) ([]Trials, error) {
	query := `SELECT id, behavior_name, status, finished, planned, verdict, owner, created_at, ` + report + ` FROM trials ` + clause
	found, err := list(ctx, r, (*Trials).fields, query, args...)
	dead := map[string]bool{}
	for _, t := range found {
		if t.Status == TrialsRunning && !r.ownerAlive(t.Owner) {
			dead[t.Owner] = true
		}
	}
	if len(dead) > 0 { // the process may have stored its ending and exited just after the query
		found, err = list(ctx, r, (*Trials).fields, query, args...)
	}
	for i, t := range found {
		if t.Status == TrialsRunning && dead[t.Owner] {
			found[i].Status = TrialsIncomplete
		}
	}
	return found, err
}

// ListTrials lists the runs of trials, newest first, without their reports.
func (r Reader) ListTrials(ctx context.Context, part Range) ([]Trials, error) {
	return r.trials(ctx, `''`, `ORDER BY id DESC LIMIT ? OFFSET ?`, part.limit(), part.Offset)
}

// Trials returns one run of trials; an empty id means the newest.
func (r Reader) Trials(ctx context.Context, id string) (Trials, error) {
	found, err := r.trials(ctx, `report_json`, `WHERE`+matching("id", id)+`ORDER BY id DESC LIMIT 1`, id)
	if err != nil {
		return Trials{}, err
	}
	if len(found) == 0 {
		return Trials{}, fault.New(CodeNotFound, "project %q has no such trials", r.slug).
			WithRemedy("Start some with load_behavior action trials, or `ethogram behavior trials`. The last %d are kept.", keptTrials)
	}
	return found[0], nil
}

// PutTrials stores a run of trials as it stands, and drops the oldest.
func (t *Tx) PutTrials(run Trials) error {
	err := t.exec(`INSERT OR REPLACE INTO trials (id, behavior_name, status, finished, planned, verdict, owner, created_at, report_json)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		run.ID, run.BehaviorName, run.Status, run.Finished, run.Planned, run.Verdict, run.Owner, run.CreatedAt, run.ReportJSON)
	if err != nil {
		return err
	}
	return t.exec(`DELETE FROM trials WHERE id IN (SELECT id FROM trials WHERE id != ? ORDER BY id DESC LIMIT -1 OFFSET ?)`,
		run.ID, keptTrials-1)
}
