package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

const (
	// parametersKey is the blackboard key where behavior-mcp keeps the parameters that were set last.
	parametersKey = "parameters"
	// maxLoggedKeys bounds the keys that one audit event names. Values are never logged.
	maxLoggedKeys = 50
)

// Blackboard returns an execution's blackboard, in order.
func Blackboard(x store.Execution) *jsjson.Object { return parseObject(x.BlackboardJSON) }

// parseObject reads a stored JSON object. behavior-mcp could store any JSON value, so any other value reads as an
// empty object.
func parseObject(text string) *jsjson.Object {
	value, _ := jsjson.Parse([]byte(text))
	if object, ok := value.(*jsjson.Object); ok {
		return object
	}
	return &jsjson.Object{}
}

// Changes lists an object's members as blackboard changes, in their order.
func Changes(object *jsjson.Object) []behavior.Change {
	changes := make([]behavior.Change, 0, object.Len())
	for key, value := range object.All() {
		changes = append(changes, behavior.Change{Key: key, Value: jsjson.Plain(value)})
	}
	return changes
}

func plain(object *jsjson.Object) map[string]any {
	values, _ := jsjson.Plain(object).(map[string]any)
	return values
}

// An edit returns the changes to make to a blackboard. It runs in the transaction that stores the result, not on the
// execution's goroutine.
type edit func(tx *store.Tx, board *jsjson.Object) ([]behavior.Change, error)

// editBlackboard changes the blackboard of a live or an ended execution. action names the change in the audit log.
func (p *Project) editBlackboard(ctx context.Context, id, action string, decide edit) (record store.Execution, err error) {
	if x := p.own(id); x != nil {
		err = p.save(ctx, func(tx *store.Tx) error {
			changes, err := decide(tx, parseObject(behavior.BlackboardJSON(x.current(ctx).blackboard)))
			if err != nil {
				return err
			}
			return x.do(ctx, func() error {
				if err := x.core.Write(x.revealed(changes)...); err != nil || len(changes) == 0 {
					return err
				}
				x.outbox.log(blackboardEvent(id, action, changes))
				return nil
			})
		}, x)
		if !errors.Is(err, errEnded) {
			return x.outbox.latest().execution(), err
		}
		if err := p.settle(ctx, x); err != nil {
			return record, err
		}
	}
	// Reap first. An execution whose process died reads as interrupted. If this write stored that status, Reap would
	// never write the execution's stop event and metrics.
	if err := p.db.Reap(ctx); err != nil {
		return record, err
	}
	err = p.db.Update(ctx, func(tx *store.Tx) error {
		if record, err = tx.Execution(ctx, id); err != nil {
			return err
		}
		if record.Live() {
			return foreign(record)
		}
		board := Blackboard(record)
		changes, err := decide(tx, board)
		if err != nil || len(changes) == 0 {
			return err
		}
		changes = concealChanges(p.engine.settings.Load().Concealed("", ""), changes)
		if record.BlackboardJSON, err = edited(board, changes); err != nil {
			return err
		}
		record.UpdatedAt = store.Timestamp(p.engine.now())
		if err := tx.PutExecution(record); err != nil {
			return err
		}
		return tx.Log(blackboardEvent(id, action, changes))
	})
	return record, err
}

// edited applies changes to a stored blackboard, under the limits of a live one, and returns its JSON.
func edited(board *jsjson.Object, changes []behavior.Change) (string, error) {
	for _, c := range changes {
		if c.Delete {
			board.Delete(c.Key)
		} else {
			board.Set(c.Key, c.Value)
		}
	}
	entries := Changes(board)
	return behavior.BlackboardJSON(entries), behavior.CheckBlackboard(entries)
}

func blackboardEvent(id, action string, changes []behavior.Change) store.Event {
	keys := make([]string, min(len(changes), maxLoggedKeys))
	for i := range keys {
		keys[i] = clip(changes[i].Key)
	}
	return store.NewEvent("blackboard", action, id, "keys", keys, "count", len(changes))
}

// EditBlackboard makes the changes that decide derives from an execution's blackboard, all or none.
// action names the call in the audit log.
func (p *Project) EditBlackboard(
	ctx context.Context, id, action string, decide func(*jsjson.Object) []behavior.Change,
) (record store.Execution, err error) {
	err = p.permit(ctx, "manage_blackboard", func(*config.Settings) error {
		record, err = p.editBlackboard(ctx, id, action, func(_ *store.Tx, board *jsjson.Object) ([]behavior.Change, error) {
			return decide(board), nil
		})
		return err
	})
	return record, err
}

// SetParameters merges parameters into the blackboard and replaces the page's sensors. Either may be nil.
func (p *Project) SetParameters(
	ctx context.Context, id string, parameters *jsjson.Object, sensors map[string]string,
) (record store.Execution, err error) {
	write := func() error {
		record, err = p.editBlackboard(ctx, id, "set_parameters", func(tx *store.Tx, _ *jsjson.Object) ([]behavior.Change, error) {
			if parameters == nil {
				return nil, nil
			}
			given, err := tx.Parameters(ctx, id)
			if err != nil {
				return nil, err
			}
			given.SetKeys = slices.Compact(slices.Sorted(slices.Values(slices.Concat(given.SetKeys, parameters.Keys()))))
			return append([]behavior.Change{{Key: parametersKey, Value: plain(parameters)}}, Changes(parameters)...), tx.PutParameters(id, given)
		})
		return err
	}
	err = p.permit(ctx, "set_parameters", func(settings *config.Settings) error {
		if sensors == nil {
			return write()
		}
		x, err := p.sensing(ctx, id)
		if err != nil {
			return err
		}
		if err := checkSensors(settings, sensors); err != nil {
			return err
		}
		return x.changeSetup(ctx, func(r *setup) { r.sensors = sensors }, func(r setup) error {
			if err := write(); err != nil && !errors.Is(err, errUnstored) {
				return err
			}
			// The page already has the new sensors. So they are installed and logged even if ctx ends or the database fails.
			err := x.do(context.WithoutCancel(ctx), func() error {
				x.install(r)
				x.outbox.log(store.NewEvent("execution", "set_sensors", id, "keys", slices.Sorted(maps.Keys(sensors))))
				return nil
			})
			if err != nil {
				return err
			}
			return unstored("the sensors are replaced", p.save(ctx, nil, x))
		})
	})
	return record, err
}

// sensing returns a live execution that has a page.
func (p *Project) sensing(ctx context.Context, id string) (*execution, error) {
	x, err := p.controllable(ctx, id)
	if err == nil && x.tab == nil {
		return nil, fault.New(behavior.CodeValidation, "execution %s has no page for sensors to read", id).
			WithRemedy("Load the behavior with a target.")
	}
	return x, err
}

// ResetParameters removes the keys that SetParameters added, and puts back the values given at load.
func (p *Project) ResetParameters(ctx context.Context, id string) (record store.Execution, err error) {
	err = p.permit(ctx, "set_parameters", func(*config.Settings) error {
		record, err = p.editBlackboard(ctx, id, "reset_parameters", func(tx *store.Tx, _ *jsjson.Object) ([]behavior.Change, error) {
			given, err := tx.Parameters(ctx, id)
			if err != nil {
				return nil, err
			}
			initial := parseObject(given.InitialJSON)
			var changes []behavior.Change
			for _, key := range given.SetKeys {
				if _, atLoad := initial.Get(key); !atLoad {
					changes = append(changes, behavior.Change{Key: key, Delete: true})
				}
			}
			changes = append(changes, behavior.Change{Key: parametersKey, Value: map[string]any{}})
			return append(changes, Changes(initial)...), tx.PutParameters(id, store.Parameters{InitialJSON: given.InitialJSON})
		})
		return err
	})
	return record, err
}

// rebase adds the parameters given with a swap to the initial values that ResetParameters restores.
func rebase(ctx context.Context, tx *store.Tx, id string, parameters *jsjson.Object) error {
	given, err := tx.Parameters(ctx, id)
	if err != nil || parameters.Len() == 0 {
		return err
	}
	if given.InitialJSON, err = edited(parseObject(given.InitialJSON), Changes(parameters)); err != nil {
		return err
	}
	return tx.PutParameters(id, given)
}
