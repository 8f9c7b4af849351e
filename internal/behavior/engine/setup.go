package engine

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/fault"
)

// refreshInterval is how soon a live execution learns of edited settings, and of another process's triggers.
const refreshInterval = time.Second

// A setup is the part of an execution that can change while it runs: its tree, sensors, triggers and settings.
type setup struct {
	program  *behavior.Program
	sensors  map[string]string
	manners  browser.Manners
	extra    []*behavior.Trigger // given at load, and not stored
	settings *config.Settings

	// [setup.arm] derives these from the fields above and the project's triggers.
	source        *triggerSet
	triggers      []*behavior.Trigger
	triggerErrors map[string]string
}

// arm chooses the triggers that apply, and notes why any of them cannot run.
func (s *setup) arm(set *triggerSet, hasPage bool, toolURL string) {
	s.source, s.triggers, s.triggerErrors = set, slices.Clone(s.extra), map[string]string{}
	for _, t := range set.triggers {
		if !t.Covers(s.program.Definition.Name) {
			continue
		}
		err := t.err
		if err == nil {
			err = checkNeeds(t.program, s.settings, toolURL, t.compiled.NeedsPage() && !hasPage)
		}
		if err != nil {
			s.triggerErrors[t.Name] = clip(fault.From(err).Detail())
			continue
		}
		s.triggers = append(s.triggers, t.compiled)
	}
}

// dropForbidden removes the sensors that the settings do not allow.
func (s *setup) dropForbidden() {
	if !s.settings.AllowSensors {
		s.sensors = browser.WithoutScripts(s.sensors)
	}
}

func (s setup) watches() []behavior.Watch {
	lists := [][]behavior.Watch{s.program.Watches()}
	for _, t := range s.triggers {
		lists = append(lists, t.Watches())
	}
	return behavior.MergeWatches(lists...)
}

// install gives the evaluator the setup's triggers. A paused execution's page is put back to rest, because
// configuring a page wakes it. install runs on the execution's goroutine.
func (x *execution) install(s setup) {
	x.core.SetTriggers(s.triggers)
	x.record.State.TriggerErrors = s.triggerErrors
	if x.tab != nil && x.core.Status() == behavior.Paused {
		x.tab.Rest()
	}
}

// changeSetup applies edit to a copy of the setup. The page gets the new setup first, since it may refuse a sensor or
// a selector. Then commit runs, and must pass the new setup to [execution.install].
func (x *execution) changeSetup(ctx context.Context, edit func(*setup), commit func(setup) error) error {
	x.setupMu.Lock()
	defer x.setupMu.Unlock()
	old, next := x.setup, x.setup
	next.settings = x.project.engine.settings.Load()
	edit(&next)
	if err := checkPolicy(next.program, next.settings.Policy); err != nil {
		return err
	}
	next.dropForbidden()
	next.arm(x.project.triggers.set.Load(), x.tab != nil, x.world.toolURL)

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
			_ = x.configure(context.WithoutCancel(ctx), old, nil) // the page accepted these settings before
		}
		return err
	}
	x.setup = next
	return err
}

// fit configures the page for a setup. Only the page can tell whether a selector is valid. If it refuses a trigger's
// selector, fit removes that trigger from s and notes the error. The tree and the other triggers still run.
func (x *execution) fit(ctx context.Context, s *setup, alsoWatch []behavior.Watch) error {
	err := x.configure(ctx, *s, alsoWatch)
	if !fault.Is(err, behavior.CodeValidation) || len(s.triggers) == 0 {
		return err
	}
	wanted := s.triggers
	s.triggers = nil
	if err := x.configure(ctx, *s, alsoWatch); err != nil {
		return err
	}
	for _, t := range wanted {
		if s.triggers = append(s.triggers, t); len(t.Watches()) == 0 {
			continue
		}
		switch err := x.configure(ctx, *s, alsoWatch); {
		case fault.Is(err, behavior.CodeValidation):
			s.triggers, s.triggerErrors[t.Name] = s.triggers[:len(s.triggers)-1], clip(fault.From(err).Detail())
		case err != nil:
			return err
		}
	}
	return nil
}

func (x *execution) configure(ctx context.Context, s setup, alsoWatch []behavior.Watch) error {
	if x.isHalted() {
		return errEnded
	}
	settings := x.project.engine.pageSettings(x.tab.Home, s)
	settings.Watches = behavior.MergeWatches(settings.Watches, alsoWatch)
	return x.tab.Configure(ctx, settings)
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
		x.setupMu.Lock()
		s := x.setup
		x.setupMu.Unlock()
		if s.source != set || s.settings != settings {
			x.rearm(ctx, s.settings != settings)
		}
	}
}

func (x *execution) rearm(ctx context.Context, newSettings bool) {
	err := x.changeSetup(ctx, func(*setup) {}, func(s setup) error {
		return x.do(ctx, func() error { x.install(s); return nil })
	})
	switch {
	case err == nil || ctx.Err() != nil:
	case fault.Is(err, safety.Code) || newSettings && x.tab != nil:
		// Fail the execution, or it would go on under outdated safety rules.
		x.refuse("settings", err)
	default:
		_ = x.do(ctx, func() error {
			x.logf("trigger", "the changed triggers are not armed: %s", fault.From(err).Detail())
			return nil
		})
	}
}
