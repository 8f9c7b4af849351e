package web

import (
	"context"
	"maps"
	"slices"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// A triggerRow is a trigger as the execution had it at the moment on show.
type triggerRow struct {
	behavior.TriggerInfo
	State, Tone string
	Problem     string           // why it cannot fire
	Last        *behavior.Firing // the latest up to that moment
}

func (s *screen) addTrigger(info behavior.TriggerInfo, state, tone string) {
	if slices.ContainsFunc(s.Triggers, func(row triggerRow) bool { return row.Name == info.Name }) {
		return
	}
	row := triggerRow{TriggerInfo: info, State: state, Tone: tone}
	if info.Name == s.Snapshot.Trigger {
		row.State, row.Tone = "firing", "warn"
	}
	if i := slices.IndexFunc(s.Snapshot.Firings, func(f behavior.Firing) bool { return f.Name == info.Name }); i >= 0 {
		row.Last = &s.Snapshot.Firings[i]
	}
	if s.Tick == 0 {
		row.Problem = s.Execution.State.TriggerErrors[info.Name]
	}
	s.Triggers = append(s.Triggers, row)
}

// listTriggers fills in the triggers. For the latest state of a live execution they come from the project. Otherwise
// they come from the recording.
func (s *screen) listTriggers(ctx context.Context, project *engine.Project, recorded []behavior.TriggerInfo) error {
	x := s.Execution
	if s.Tick == 0 && x.Live() {
		registered, err := project.Stored().Triggers(ctx)
		if err != nil {
			return err
		}
		for _, t := range registered {
			params, _ := jsjson.Plain(t.ConditionParams).(map[string]any)
			info := behavior.TriggerInfo{Behavior: t.BehaviorName, TriggerSpec: behavior.TriggerSpec{
				Name: t.Name, ConditionType: t.ConditionType, Params: params, Priority: t.Priority, CooldownMs: t.CooldownMs, While: t.While,
			}}
			switch {
			case !t.IsEnabled:
				s.addTrigger(info, "disabled", "")
			case !t.Covers(x.BehaviorName):
				s.addTrigger(info, "for other trees", "")
			case x.State.TriggerErrors[t.Name] != "":
				s.addTrigger(info, "cannot fire", "fail")
			default:
				s.addTrigger(info, "armed", "pass")
			}
		}
		recorded = x.State.OwnTriggers
	}
	for _, info := range recorded {
		s.addTrigger(info, "armed", "pass")
	}
	for _, firing := range s.Snapshot.Firings {
		s.addTrigger(firing.TriggerInfo, "removed", "")
	}
	if s.Tick == 0 {
		for _, name := range slices.Sorted(maps.Keys(x.State.TriggerErrors)) {
			s.addTrigger(behavior.TriggerInfo{TriggerSpec: behavior.TriggerSpec{Name: name}}, "cannot fire", "fail")
		}
	}
	return nil
}

// Firing returns the firing whose behaviour is running at the moment on show, or nil.
func (s *screen) Firing() *behavior.Firing {
	for _, row := range s.Triggers {
		if row.Name == s.Snapshot.Trigger {
			return row.Last
		}
	}
	return nil
}
