package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
)

const maxTriggers = 200

// A triggerCache keeps a project's triggers compiled until they or the definitions change.
type triggerCache struct {
	compiling sync.Mutex
	set       atomic.Pointer[triggerSet]
}

type triggerSet struct {
	revision string
	triggers []compiledTrigger
}

type compiledTrigger struct {
	store.Trigger
	compiled *behavior.Trigger
	program  *behavior.Program
	err      error // why it cannot run
}

// idOf returns the id of a stored trigger, or the name of any other.
func (c *triggerCache) idOf(name string) string {
	if set := c.set.Load(); set != nil {
		if i := slices.IndexFunc(set.triggers, func(t compiledTrigger) bool { return t.Name == name }); i >= 0 {
			return set.triggers[i].ID
		}
	}
	return name
}

func (p *Project) triggerSet(ctx context.Context) (*triggerSet, error) {
	p.triggers.compiling.Lock()
	defer p.triggers.compiling.Unlock()
	revision, err := p.db.Revision(ctx)
	if set := p.triggers.set.Load(); err != nil || set != nil && set.revision == revision {
		return set, err
	}
	stored, err := p.db.Triggers(ctx)
	if err != nil {
		return nil, err
	}
	set := &triggerSet{revision: revision}
	for _, g := range stored {
		t := p.compileTrigger(ctx, g)
		if ctx.Err() != nil || fault.Is(t.err, store.CodeDatabase) {
			return nil, fault.New(store.CodeDatabase, "cannot read the trigger %q: %v", g.Name, t.err)
		}
		set.triggers = append(set.triggers, t)
	}
	p.triggers.set.Store(set)
	return set, nil
}

func (p *Project) compileTrigger(ctx context.Context, g store.Trigger) compiledTrigger {
	t, resolve := compiledTrigger{Trigger: g}, p.Resolver(ctx)
	pinned := func(name string, version int) (behavior.Definition, error) {
		return resolve(name, cmp.Or(version, g.SubtreeVersions[name]))
	}
	if t.program, t.err = p.cache.compile(reference{g.BehaviorName, g.BehaviorVersion}, pinned); t.err == nil {
		t.compiled, t.err = behavior.NewTrigger(behavior.TriggerSpec{
			Name: g.Name, ConditionType: g.ConditionType, Params: plain(g.ConditionParams),
			Priority: g.Priority, CooldownMs: g.CooldownMs, While: g.While,
		}, t.program)
	}
	return t
}

// pin fixes a trigger to the versions of the trees in program. Registering a new version needs no token, so without
// pinning anyone could put an unapproved tree into live executions.
func pin(g *store.Trigger, program *behavior.Program) {
	g.BehaviorVersion, g.SubtreeVersions = program.Definition.Version, map[string]int{}
	for _, d := range program.Pinned()[1:] {
		g.SubtreeVersions[d.Name] = max(g.SubtreeVersions[d.Name], d.Version)
	}
}

// ArmedTriggers returns the usable triggers that apply to executions of a behavior.
func (p *Project) ArmedTriggers(ctx context.Context, behaviorName string) ([]*behavior.Trigger, error) {
	set, err := p.triggerSet(ctx)
	if err != nil {
		return nil, err
	}
	var armed []*behavior.Trigger
	for _, t := range set.triggers {
		if t.err == nil && t.Covers(behaviorName) {
			armed = append(armed, t.compiled)
		}
	}
	return armed, nil
}

// RegisterTrigger stores a trigger, through the intention gate, and arms it in
// live executions. Its behavior may be registered later; a warning says so.
func (p *Project) RegisterTrigger(
	ctx context.Context, g store.Trigger, permit Permit,
) (_ store.Trigger, warnings []fault.Problem, _ error) {
	err := p.permit(ctx, "register_trigger", func(settings *config.Settings) (err error) {
		spend, err := p.gate(settings, permit, safety.Intention{BehaviorName: g.BehaviorName, Parameters: g.ConditionParams})
		if err != nil {
			return err
		}
		if warnings, err = behavior.CheckCondition(g.ConditionType, plain(g.ConditionParams)); err != nil {
			return err
		}
		switch t := p.compileTrigger(ctx, g); {
		case fault.Is(t.err, store.CodeNotFound) && permit.Token == nil:
			warnings = append(warnings, fault.Problem{
				Path: "behavior_name", Cause: fault.From(t.err).Message + "; the trigger cannot fire until it is registered",
			})
		case t.err != nil:
			return t.err
		case permit.Token != nil:
			pin(&g, t.program)
			fallthrough
		default:
			if err := checkPolicy(t.program, settings.Policy); err != nil {
				return err
			}
		}
		if g.Priority <= 0 {
			warnings = append(warnings, fault.Problem{
				Path: "priority", Cause: "a trigger fires only above the execution's priority, which is 0 unless given",
			})
		}
		return p.db.Update(ctx, func(tx *store.Tx) error {
			stored, err := tx.Triggers(ctx)
			if err != nil {
				return err
			}
			if len(stored) >= maxTriggers && !slices.ContainsFunc(stored, func(s store.Trigger) bool { return s.Name == g.Name }) {
				return fault.New(behavior.CodeValidation, "the project has %d triggers, which is the limit", maxTriggers).
					WithRemedy("Remove one first.")
			}
			if g, err = tx.PutTrigger(g); err != nil {
				return err
			}
			return spend()
		})
	})
	if err == nil {
		p.rearm(ctx)
	}
	return g, warnings, err
}

// EditTrigger makes one change to a stored trigger, and passes it on to live executions.
func (p *Project) EditTrigger(ctx context.Context, edit func(*store.Tx) (store.Trigger, error)) (g store.Trigger, err error) {
	err = p.Update(ctx, "register_trigger", func(tx *store.Tx) error {
		g, err = edit(tx)
		return err
	})
	if err == nil {
		p.rearm(ctx)
	}
	return g, err
}

// CheckTriggers counts the project's triggers, and says why any that is enabled cannot run.
func (p *Project) CheckTriggers(ctx context.Context) (count int, broken []fault.Problem, _ error) {
	set, err := p.triggerSet(ctx)
	if err != nil {
		return 0, nil, err
	}
	for _, t := range set.triggers {
		if t.IsEnabled && t.err != nil {
			broken = append(broken, fault.Problem{Source: "trigger " + t.Name, Cause: clip(fault.From(t.err).Detail())})
		}
	}
	return len(set.triggers), broken, nil
}
