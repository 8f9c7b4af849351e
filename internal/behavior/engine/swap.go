package engine

import (
	"cmp"
	"context"

	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
)

// Swap replaces a live execution's tree between two ticks, and merges d's parameters into its blackboard.
func (p *Project) Swap(ctx context.Context, id string, d Dispatch) (record store.Execution, warnings []fault.Problem, err error) {
	err = p.permit(ctx, "load_behavior", func(settings *config.Settings) error {
		program, spend, err := p.admit(ctx, settings, &d)
		if err != nil {
			return err
		}
		x, err := p.controllable(ctx, id, store.Execution.Live)
		if err != nil {
			return err
		}
		if err := checkNeeds(program, settings, x.world.toolURL, program.NeedsPage() && x.tab == nil); err != nil {
			return err
		}
		warnings = program.LoadWarnings(x.outbox.latest().record.State.Mode)
		err = x.changeSetup(ctx, func(r *setup) { r.program = program }, func(r setup) error {
			return p.save(ctx, func(tx *store.Tx) error {
				if err := rebase(ctx, tx, x.id, x.conceal.Object(d.Parameters)); err != nil {
					return err
				}
				if err := spend(); err != nil {
					return err
				}
				return x.do(ctx, func() error { return x.swap(r, d) })
			}, x)
		})
		record = x.outbox.latest().execution()
		return err
	})
	return record, warnings, err
}

func (x *execution) swap(r setup, d Dispatch) error {
	if err := x.core.Write(Changes(d.Parameters)...); err != nil {
		return err
	}
	x.remember(Changes(d.Parameters))
	x.core.Swap(r.program)
	x.install(r)
	record, definition := &x.record, r.program.Definition
	x.outbox.log(store.NewEvent("execution", "swap", x.id, "behavior_name", definition.Name, "version", definition.Version,
		"from", record.BehaviorName, "intention_id", d.IntentionID, "trace_id", d.TraceID))
	record.BehaviorName, record.BehaviorVersion = definition.Name, definition.Version
	record.SessionID = cmp.Or(store.Optional(d.SessionID), record.SessionID)
	record.IntentionID = cmp.Or(store.Optional(d.IntentionID), record.IntentionID)
	return nil
}
