package engine

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/fault"
)

// refreshInterval is how soon a live execution learns of edited settings, and of another process's triggers.
const refreshInterval = time.Second

// A rig is what an execution is set up with, and can be changed while it runs.
type rig struct {
	program  *behavior.Program
	sensors  map[string]string
	extra    []*behavior.Trigger // given at load, and not stored
	settings *config.Settings

	// These follow from the above and the project's triggers.
	source        *triggerSet
	triggers      []*behavior.Trigger
	triggerErrors map[string]string
}

// arm chooses the triggers that apply, and notes why any of them cannot run.
func (r *rig) arm(set *triggerSet, hasPage bool, toolURL string) {
	r.source, r.triggers, r.triggerErrors = set, slices.Clone(r.extra), map[string]string{}
	for _, t := range set.triggers {
		if !t.Covers(r.program.Definition.Name) {
			continue
		}
		err := t.err
		if err == nil {
			err = checkNeeds(t.program, r.settings, toolURL, t.compiled.NeedsPage() && !hasPage)
		}
		if err != nil {
			r.triggerErrors[t.Name] = clip(fault.From(err).Detail())
			continue
		}
		r.triggers = append(r.triggers, t.compiled)
	}
}

func (r rig) watches() []behavior.Watch {
	lists := [][]behavior.Watch{r.program.Watches()}
	for _, t := range r.triggers {
		lists = append(lists, t.Watches())
	}
	return behavior.MergeWatches(lists...)
}

// install runs on the execution's goroutine.
func (x *execution) install(r rig) {
	x.core.SetTriggers(r.triggers)
	x.record.State.TriggerErrors = r.triggerErrors
	if x.tab != nil && x.core.Status() == behavior.Paused {
		x.tab.Rest()
	}
}

// refit changes the rig. The page hears first, since it may refuse a sensor or a
// selector; then commit must pass the new rig to [execution.install].
func (x *execution) refit(ctx context.Context, edit func(*rig), commit func(rig) error) error {
	x.rigMu.Lock()
	defer x.rigMu.Unlock()
	old, next := x.rig, x.rig
	next.settings = x.project.engine.settings.Load()
	edit(&next)
	if err := checkPolicy(next.program, next.settings.Policy); err != nil {
		return err
	}
	if !next.settings.AllowSensors {
		next.sensors = nil
	}
	next.arm(x.project.arsenal.set.Load(), x.tab != nil, x.world.toolURL)

	tell := x.tab != nil &&
		(next.settings != old.settings || !maps.Equal(next.sensors, old.sensors) || !slices.Equal(next.watches(), old.watches()))
	if tell {
		// The old tree ticks until commit, so its selectors stay watched.
		if err := x.fit(ctx, &next, old.watches()); err != nil {
			return err
		}
	}
	err := commit(next)
	if err != nil && !errors.Is(err, errUnstored) {
		if tell {
			_ = x.configure(context.WithoutCancel(ctx), old, nil) // it took these settings before
		}
		return err
	}
	x.rig = next
	return err
}

// fit gives the page a rig. Only a page can judge a selector, so a trigger with one
// that it refuses is left out here, and keeps neither the tree nor the others from running.
func (x *execution) fit(ctx context.Context, r *rig, alsoWatch []behavior.Watch) error {
	err := x.configure(ctx, *r, alsoWatch)
	if !fault.Is(err, behavior.CodeValidation) || len(r.triggers) == 0 {
		return err
	}
	wanted := r.triggers
	r.triggers = nil
	if err := x.configure(ctx, *r, alsoWatch); err != nil {
		return err
	}
	for _, t := range wanted {
		if r.triggers = append(r.triggers, t); len(t.Watches()) == 0 {
			continue
		}
		switch err := x.configure(ctx, *r, alsoWatch); {
		case fault.Is(err, behavior.CodeValidation):
			r.triggers, r.triggerErrors[t.Name] = r.triggers[:len(r.triggers)-1], clip(fault.From(err).Detail())
		case err != nil:
			return err
		}
	}
	return nil
}

func (x *execution) configure(ctx context.Context, r rig, alsoWatch []behavior.Watch) error {
	if x.order.Load() != nil {
		return errEnded
	}
	settings := x.project.engine.pageSettings(x.tab.home, r)
	settings.Watches = behavior.MergeWatches(settings.Watches, alsoWatch)
	if err := x.tab.Configure(ctx, settings); err != nil {
		return err
	}
	x.tab.mu.Lock()
	defer x.tab.mu.Unlock()
	x.tab.sensors = r.sensors
	return nil
}

// refresh keeps live executions in step with the settings and the triggers until ctx ends.
func (p *Project) refresh(ctx context.Context) {
	for sleep(ctx, refreshInterval) {
		_, _ = p.engine.currentSettings() // a broken file leaves the last good settings in force
		p.rearm(ctx)
	}
}

// rearm applies the current settings and triggers to every execution that has older ones.
func (p *Project) rearm(ctx context.Context) {
	executions := p.owned()
	if len(executions) == 0 {
		return
	}
	set, err := p.triggerSet(ctx)
	if err != nil {
		slog.Debug("triggers cannot be read; the last ones stay armed", "error", err)
		return
	}
	settings := p.engine.settings.Load()
	for _, x := range executions {
		x.rigMu.Lock()
		r := x.rig
		x.rigMu.Unlock()
		if r.source != set || r.settings != settings {
			x.rearm(ctx, r.settings != settings)
		}
	}
}

func (x *execution) rearm(ctx context.Context, newSettings bool) {
	err := x.refit(ctx, func(*rig) {}, func(r rig) error {
		return x.do(ctx, func() error { x.install(r); return nil })
	})
	switch {
	case err == nil || ctx.Err() != nil:
	case fault.Is(err, safety.Code) || newSettings && x.tab != nil:
		// Going on would mean acting under safety rules that no longer hold.
		x.refuse("settings", err)
	default:
		_ = x.do(ctx, func() error {
			x.logf("trigger", "the changed triggers are not armed: %s", fault.From(err).Detail())
			return nil
		})
	}
}
