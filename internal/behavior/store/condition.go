package store

import "context"

// Stats counts what a database holds. The JSON names are those of behavior-mcp.
type Stats struct {
	Behaviors  int    `json:"behaviorsCount"`
	Executions int    `json:"executionsCount"`
	Triggers   int    `json:"triggersCount"`
	Project    string `json:"project"`
}

// Stats counts definitions, executions and triggers.
func (r Reader) Stats(ctx context.Context) (Stats, error) {
	stats, _, err := first(ctx, r, func(s *Stats) []any { return []any{&s.Behaviors, &s.Executions, &s.Triggers} },
		`SELECT (SELECT count(*) FROM behavior_definitions), (SELECT count(*) FROM execution_state), (SELECT count(*) FROM triggers)`)
	stats.Project = r.slug
	return stats, err
}

// A Condition is what SQLite and the audit say of a database.
type Condition struct {
	JournalMode string
	Integrity   []string // "ok", or what is wrong
	Audit       Audit
}

// Intact reports whether SQLite found nothing wrong.
func (c Condition) Intact() bool { return len(c.Integrity) == 1 && c.Integrity[0] == "ok" }

// Condition checks the whole file and the whole audit log.
func (r Reader) Condition(ctx context.Context) (c Condition, err error) {
	if c.JournalMode, _, err = first(ctx, r, column[string], `PRAGMA journal_mode`); err != nil {
		return c, err
	}
	if c.Integrity, err = list(ctx, r, column[string], `PRAGMA integrity_check(20)`); err != nil {
		return c, err
	}
	c.Audit, err = r.Audit(ctx, AuditQuery{})
	return c, err
}
