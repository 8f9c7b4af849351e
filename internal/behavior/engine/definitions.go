package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
)

// Resolver finds registered trees, and refuses one that does not match its hash.
func (p *Project) Resolver(ctx context.Context) behavior.Resolver {
	return func(name string, version int) (behavior.Definition, error) {
		b, err := p.db.Behavior(ctx, name, version)
		if err != nil {
			return behavior.Definition{}, err
		}
		if behavior.Hash(b.TreeJSON) != b.TreeHash {
			return behavior.Definition{}, fault.New(safety.Code,
				"version %d of %q does not match its hash: the database was edited", b.Version, name).
				WithRemedy("Register the tree again, or restore a snapshot.")
		}
		return behavior.Definition{Name: b.Name, Version: b.Version, JSON: b.TreeJSON}, nil
	}
}

// Register validates a tree and stores it; see [store.Tx.Register].
func (p *Project) Register(ctx context.Context, b store.Behavior) (_ store.Behavior, created bool, warnings []fault.Problem, _ error) {
	err := p.permit(ctx, "manage_behaviors", func(settings *config.Settings) error {
		// Compile the tree under the version number that it will get. That detects a tree that would include itself.
		highest, err := p.db.HighestVersion(ctx, b.Name)
		if err != nil {
			return err
		}
		definition := behavior.Definition{Name: b.Name, Version: cmp.Or(b.Version, highest+1), JSON: b.TreeJSON}
		program, err := behavior.Compile(definition, p.Resolver(ctx))
		if err != nil {
			return err
		}
		warnings = program.Warnings()
		if err := checkPolicy(program, settings.Policy); err != nil {
			warnings = append(slices.Clip(warnings), fault.Problem{Cause: fault.From(err).Detail() + "; it will be refused at load"})
		}
		return p.db.Update(ctx, func(tx *store.Tx) error {
			b, created, err = tx.Register(b)
			return err
		})
	})
	if created && err == nil {
		p.rearm(ctx)
	}
	return b, created, warnings, err
}

// checkPolicy refuses a tree if the policy denies its own name, or a name that it uses.
func checkPolicy(program *behavior.Program, policy safety.Policy) error {
	if err := policy.Check("behavior", program.Definition.Name); err != nil {
		return err
	}
	for _, use := range program.Uses() {
		if use.Kind == behavior.UseServer {
			continue
		}
		if err := policy.Check(use.Kind, use.Name); err != nil {
			return fault.From(err).WithProblems(fault.Problem{Path: use.Path, Cause: "uses " + use.Name})
		}
	}
	return nil
}

// checkNeeds refuses a tree that the policy denies, or that needs a page or a tool server that the execution lacks.
func checkNeeds(program *behavior.Program, settings *config.Settings, toolURL string, lacksPage bool) error {
	if err := checkPolicy(program, settings.Policy); err != nil {
		return err
	}
	if lacksPage {
		return fault.New(behavior.CodeValidation, "%q needs a page, and the execution has none", program.Definition.Name).
			WithRemedy("Load it with a target such as {\"url\": \"http://localhost:3000\"}, or play it with --url.")
	}
	for _, use := range program.Uses() {
		if use.Kind != behavior.UseServer || toolURL != "" {
			continue
		}
		if _, err := settings.ServerNamed(use.Name); err != nil {
			return fault.From(err).WithProblems(fault.Problem{Path: use.Path, Cause: "calls a tool"})
		}
	}
	return nil
}
