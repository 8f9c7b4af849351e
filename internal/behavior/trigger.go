package behavior

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
)

// A TriggerSpec says when a trigger fires.
type TriggerSpec struct {
	Name          string         `json:"name"`
	ConditionType string         `json:"condition_type"`
	Params        map[string]any `json:"condition_params"`
	Priority      float64        `json:"priority"`
	CooldownMs    float64        `json:"cooldown_ms"`
	While         bool           `json:"while"` // loop the behaviour until the condition clears
}

// A Trigger is a condition that interrupts an execution with another behaviour.
// It is immutable and may be shared.
type Trigger struct {
	TriggerSpec
	condition, behavior *Program
}

// A TriggerInfo describes a trigger as an execution had it.
type TriggerInfo struct {
	TriggerSpec
	Behavior string `json:"behavior_name"`
}

// Describe returns the trigger's condition and the name of its behaviour.
func (t *Trigger) Describe() TriggerInfo {
	return TriggerInfo{t.TriggerSpec, t.behavior.Definition.Name}
}

// A Firing is a trigger as it was when it fired, with the values that its condition saw.
type Firing struct {
	TriggerInfo
	Tick int64     `json:"tick"`
	Saw  []Reading `json:"saw,omitempty"`
}

// triggerConditions are the types that only a trigger may use.
var triggerConditions = []*leaf{
	comparison("hp_threshold", "hp", fullHealth, "is at most", "threshold", 30, atMost),
	comparison("enemy_proximity", "enemy_distance", farAway, "is at most", "radius", 10, atMost),
	{
		name: "semantic",
		doc:  "True when the key K, else `semantic_decision_K`, equals `expected`, however old it is.",
		signature: takes(
			parameter{name: "key", kind: textValue, fallback: "default", falsyIsUnset: true, doc: "The key, K."},
			parameter{name: "expected", kind: anyValue, fallback: true, doc: "The value."},
		),
		test: func(n *node, args arguments) func() outcome {
			key, expected := args.text("key"), args["expected"]
			direct, decision := n.slot(key), n.slot(decisionPrefix+key)
			return func() outcome {
				if direct.value != nil {
					return verdict(strictlyEqual(direct.value, expected))
				}
				return verdict(strictlyEqual(decision.value, expected))
			}
		},
	},
}

// NewTrigger checks spec, and pairs it with the behaviour that it runs.
func NewTrigger(spec TriggerSpec, behavior *Program) (*Trigger, error) {
	condition, err := compileCondition("trigger "+spec.Name, spec.ConditionType, spec.Params)
	if err != nil {
		return nil, err
	}
	spec.Params = condition.specs[0].written
	return &Trigger{TriggerSpec: spec, condition: condition, behavior: behavior}, nil
}

// NeedsPage reports whether the condition or the behaviour works only with a page.
func (t *Trigger) NeedsPage() bool { return t.condition.NeedsPage() || t.behavior.NeedsPage() }

// Reads reports whether an expression of the condition or the behaviour names a key.
func (t *Trigger) Reads(key string) bool { return t.condition.Reads(key) || t.behavior.Reads(key) }

// Watches lists what the page has to report for the condition and the behaviour.
func (t *Trigger) Watches() []Watch { return MergeWatches(t.condition.Watches(), t.behavior.Watches()) }

// CheckCondition validates a trigger's condition, and returns its warnings.
func CheckCondition(conditionType string, params map[string]any) ([]fault.Problem, error) {
	condition, err := compileCondition("condition_type", conditionType, params)
	if err != nil {
		return nil, err
	}
	return condition.warnings, nil
}

func compileCondition(path, name string, params map[string]any) (*Program, error) {
	plain, _, err := admit(params)
	if err != nil {
		return nil, fault.New(CodeValidation, "condition_params %v", err)
	}
	c := newCompiler(Definition{}, nil)
	c.conditions = slices.Concat(triggerConditions, conditions)
	c.node(map[string]any{"type": typeCondition, "name": name, "parameters": plain}, place{path: path, parent: -1})
	return c.finish("the trigger's condition")
}

// An armedTrigger is a trigger bound to an execution.
type armedTrigger struct {
	*Trigger
	check   *tree
	tree    *tree   // built when it first fires
	readyAt float64 // the end of its cooldown, in elapsed milliseconds
}

func (t *Trigger) same(other *Trigger) bool {
	return t == other || reflect.DeepEqual(t.TriggerSpec, other.TriggerSpec) && slices.Equal(t.behavior.pinned, other.behavior.pinned)
}

// SetTriggers replaces the triggers. Cooldowns carry over by name. If the one
// whose behaviour is running has gone or changed, that behaviour is halted.
func (x *Evaluator) SetTriggers(triggers []*Trigger) {
	armed := make([]*armedTrigger, len(triggers))
	for i, t := range triggers {
		armed[i] = x.arm(t)
	}
	slices.SortStableFunc(armed, func(a, b *armedTrigger) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Name, b.Name))
	})
	if !x.status.Live() || slices.Equal(armed, x.triggers) {
		return
	}
	x.recorder.triggers(triggers)
	for _, old := range x.triggers {
		if !slices.Contains(armed, old) {
			old.check.restart()
		}
	}
	x.triggers = armed
	if x.firing != nil && !slices.Contains(armed, x.firing) {
		x.endInterruption()
		x.reconcile()
	}
}

func (x *Evaluator) arm(t *Trigger) *armedTrigger {
	for _, old := range x.triggers {
		if old.Name == t.Name && old.same(t) {
			return old
		}
	}
	armed := &armedTrigger{Trigger: t, check: newTree(x, t.condition)}
	if firedAt, ok := x.fired[t.Name]; ok {
		armed.readyAt = float64(firedAt) + t.CooldownMs
	}
	return armed
}

func (t *armedTrigger) test() outcome {
	n := t.check.root()
	n.last = n.test()
	return n.last
}

// checkTriggers first ends a running While trigger whose condition no longer holds. It then fires the first trigger
// that holds, is past its cooldown, and has a higher priority than what is running.
func (x *Evaluator) checkTriggers() {
	if x.firing != nil && x.firing.While && x.firing.test().failed() {
		x.endInterruption()
	}
	floor := x.options.Priority
	if x.firing != nil {
		floor = x.firing.Priority
	}
	for _, t := range x.triggers {
		if t.Priority <= floor {
			return
		}
		if float64(x.elapsed) >= t.readyAt && t.test() == success {
			x.fire(t)
			return
		}
	}
}

func (x *Evaluator) fire(t *armedTrigger) {
	if x.firing != nil {
		x.firing.tree.restart()
	}
	x.base.root().halt()
	if t.tree == nil {
		t.tree = newTree(x, t.behavior)
	}
	x.firing = t
	x.fired[t.Name], t.readyAt = x.elapsed, float64(x.elapsed)+t.CooldownMs
	x.firings = slices.DeleteFunc(slices.Clone(x.firings), func(f Firing) bool { return f.Name == t.Name })
	x.firings = append(x.firings, Firing{t.Describe(), x.ticks, t.check.root().readings()})
	x.interrupts++
	x.decide(effectTrigger, t.Name, nil)
	x.announce(EventTrigger, t.Name, t.behavior.Definition.Name)
}

func (x *Evaluator) endInterruption() {
	t := x.firing
	t.tree.restart()
	x.firing = nil
	x.decide(effectResume, t.Name, nil)
	x.announce(EventResumed, t.Name, x.base.program.Definition.Name)
}
