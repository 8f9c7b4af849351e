package server

import (
	"cmp"
	"context"

	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
)

const (
	defaultPriority   = 0.5
	defaultCooldownMs = 1000.0
)

type triggerArgs struct {
	common
	paging
	gated
	Name            string         `json:"name"`
	TriggerID       string         `json:"trigger_id"`
	BehaviorName    string         `json:"behavior_name"`
	ConditionType   string         `json:"condition_type"`
	ConditionParams *jsjson.Object `json:"condition_params"`
	Priority        *float64       `json:"priority"`
	CooldownMs      *float64       `json:"cooldown_ms"`
	AppliesTo       []string       `json:"applies_to"`
	While           bool           `json:"while"`
}

func triggerTool(e *engine.Engine) registry.Tool {
	return registry.Tool{
		Name: "register_trigger", Title: "Interrupt trees", Tier: registry.Write, ReadActions: []string{"list"}, Annotations: hints(false, false),
		Description: "Manage triggers: conditions checked before every tick of every running execution in the project. " +
			"One that holds, with a priority above what is running, " +
			"halts the tree and runs its own behavior once on the same blackboard and page; " +
			"then the tree starts again from its root. `register` adds one or replaces it by name, and reaches live executions at once. " +
			"`list`, `enable`, `disable` and `remove` do as they say.",
		Handler: actions(e, map[string]action[triggerArgs]{
			"register": {run: registerTrigger, founds: true},
			"list":     {run: listTriggers},
			"enable":   editTrigger(func(tx *store.Tx, which string) (store.Trigger, error) { return tx.EnableTrigger(which, true) }),
			"disable":  editTrigger(func(tx *store.Tx, which string) (store.Trigger, error) { return tx.EnableTrigger(which, false) }),
			"remove":   editTrigger((*store.Tx).RemoveTrigger, "removed", true),
		}),
	}
}

func registerTrigger(ctx context.Context, p *engine.Project, in triggerArgs) (any, error) {
	if in.Name == "" || in.BehaviorName == "" || in.ConditionType == "" {
		return nil, in.needs("name, behavior_name and condition_type")
	}
	trigger, warnings, err := p.RegisterTrigger(ctx, store.Trigger{
		Name: in.Name, BehaviorName: in.BehaviorName, ConditionType: in.ConditionType,
		ConditionParams: cmp.Or(in.ConditionParams, &jsjson.Object{}),
		Priority:        *cmp.Or(in.Priority, new(defaultPriority)), CooldownMs: *cmp.Or(in.CooldownMs, new(defaultCooldownMs)),
		TriggerScope: store.TriggerScope{AppliesTo: in.AppliesTo, While: in.While},
	}, engine.Permit(in.gated))
	if err != nil {
		return nil, err
	}
	return created(trigger, "warnings", warnings)
}

func listTriggers(ctx context.Context, p *engine.Project, in triggerArgs) (any, error) {
	page := in.page(maxLimit)
	triggers, err := p.Stored().Triggers(ctx)
	return listed(slice(triggers, page), page, err)
}

// editTrigger returns the action that makes one change to a trigger. extra is added to its reply.
func editTrigger(edit func(tx *store.Tx, idOrName string) (store.Trigger, error), extra ...any) action[triggerArgs] {
	return action[triggerArgs]{run: func(ctx context.Context, p *engine.Project, in triggerArgs) (any, error) {
		which := cmp.Or(in.TriggerID, in.Name)
		if which == "" {
			return nil, in.needs("name or trigger_id")
		}
		trigger, err := p.EditTrigger(ctx, func(tx *store.Tx) (store.Trigger, error) { return edit(tx, which) })
		if err != nil {
			return nil, err
		}
		return created(trigger, extra...)
	}}
}
