// Package doctor checks a behavior project: its settings, database, audit log and trees.
package doctor

import (
	"context"
	"fmt"
	"os"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/health"
)

const (
	family     = "behavior"
	maxCause   = 500
	initRemedy = "Run `ethogram behavior init`, or name the project with -p."
)

// Check checks a root's default project. It writes nothing and starts nothing.
func Check(ctx context.Context, root *config.Root) health.Report {
	at, err := root.Locate("")
	if err != nil {
		return health.NewReport(family, health.Failed("project", err, ""))
	}
	if !exists(at.Database) && !exists(root.File()) && !exists(root.StateDir()) {
		return health.NotSetUp(family, "no behavior database under "+root.Dir, "Run `ethogram behavior init` to start.")
	}
	checks := []health.Check{checkSettings(root), checkLatch(root)}
	if exists(at.Database) {
		checks = append(checks, checkDatabase(ctx, root, at)...)
	} else {
		checks = append(checks, health.Check{
			ID: "database", Status: health.Skip, Summary: fmt.Sprintf("project %q has no database yet", at.Slug), Remedy: initRemedy,
		})
	}
	return health.NewReport(family, append(checks, checkBrowser())...)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func warning(id string, err error) health.Check {
	check := health.Failed(id, err, "")
	check.Status = health.Warn
	return check
}

func checkSettings(root *config.Root) health.Check {
	settings, err := root.Settings()
	switch {
	case err != nil:
		return health.Failed("settings", err, "")
	case len(settings.Warnings) > 0:
		return warning("settings", fault.New(fault.InvalidFile, "some settings do not do what they say").
			WithProblems(settings.Warnings...).WithRemedy("Correct or remove them."))
	case exists(root.File()):
		return health.Passed("settings", "%s is valid", root.File())
	}
	return health.Passed("settings", "no %s, so the defaults apply", config.FileName)
}

func checkLatch(root *config.Root) health.Check {
	if err := safety.NewLatch(root.StateDir()).Check(); err != nil {
		return warning("kill-switch", err)
	}
	return health.Passed("kill-switch", "the kill switch is clear")
}

func checkBrowser() health.Check {
	path, err := chrome.Find()
	if err != nil {
		check := warning("browser", err)
		check.Summary += "; only trees that drive a page need one"
		return check
	}
	return health.Passed("browser", "%s", path)
}

func checkDatabase(ctx context.Context, root *config.Root, at config.Location) []health.Check {
	db, err := store.Examine(ctx, at.Database, at.Slug)
	if err != nil {
		return []health.Check{health.Failed("database", err, "")}
	}
	defer db.Close()
	condition, err := db.Condition(ctx)
	if err != nil {
		return []health.Check{health.Failed("database", err, "")}
	}
	file := health.Passed("database", "%s is intact (journal mode %s)", at.Database, condition.JournalMode)
	if !condition.Intact() {
		file = health.Check{ID: "database", Status: health.Fail, Summary: at.Database + " is damaged", Remedy: store.DamageRemedy}
		for _, cause := range condition.Integrity {
			file.Problems = append(file.Problems, fault.Problem{Cause: cause})
		}
	}
	chain := health.Passed("audit", "%d events verify; checkpoint %s", condition.Audit.TotalEvents, condition.Audit.Checkpoint)
	if audit := condition.Audit; !audit.Valid {
		chain = health.Check{
			ID: "audit", Status: health.Fail, Summary: fmt.Sprintf("event %s: %s", audit.CorruptedEventID, audit.Error),
			Remedy: "The log was changed outside the runtime. Keep the file as evidence, and put back a copy if you have one.",
		}
	}
	return []health.Check{file, chain, checkTrees(ctx, engine.Examine(root, at, db))}
}

// checkTrees compiles the highest version of each behavior, and each enabled trigger.
func checkTrees(ctx context.Context, p *engine.Project) health.Check {
	behaviors, err := p.Stored().Behaviors(ctx, store.Range{})
	if err != nil {
		return health.Failed("trees", err, "")
	}
	triggers, broken, err := p.CheckTriggers(ctx)
	if err != nil {
		return health.Failed("trees", err, "")
	}
	var problems []fault.Problem
	names := map[string]bool{}
	for _, b := range behaviors {
		if names[b.Name] {
			continue
		}
		names[b.Name] = true
		if _, err := p.Compile(ctx, b.Name, b.Version); err != nil {
			problems = append(problems, fault.Problem{Source: "behavior " + b.Name, Cause: bound.Clip(fault.From(err).Detail(), maxCause)})
		}
	}
	problems = append(problems, broken...)
	if len(problems) > 0 {
		return health.Failed("trees", fault.New(behavior.CodeValidation, "some behaviors or triggers cannot run").WithProblems(problems...),
			"Register a corrected version of each with manage_behaviors or register_trigger.")
	}
	return health.Passed("trees", "%d behaviors and %d triggers compile", len(names), triggers)
}
