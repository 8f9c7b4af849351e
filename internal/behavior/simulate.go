package behavior

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// Limits on a simulation.
const (
	MaxSimulatedTicks = 1_000_000
	// A simulation's report lists at most maxSimulatedSteps steps, and stops once they pass maxStepBytes.
	maxSimulatedSteps = 200
	maxStepBytes      = 128 << 10

	defaultSimulatedTicks = 600
)

// Keys of a frame that describe the simulated page and tools. They are not written to the blackboard.
const (
	pageFrameKey    = "$page"    // {selector: {visible, text}}
	resultsFrameKey = "$results" // {tool, handler or action: result}
	errorResultKey  = "$error"   // {"$error": reason} as a result fails the action
)

// simulationStart is the virtual clock's first reading: the epoch, so that a
// timestamp in a frame is simply milliseconds into the run.
var simulationStart = time.UnixMilli(0)

// SimOptions configure [Simulate].
type SimOptions struct {
	Mode       Mode
	Blackboard []Change
	// Frames are objects to merge into the blackboard, one before each tick. Each is decoded only when its tick
	// comes, since a million decoded frames would take a gigabyte.
	Frames []json.RawMessage
	// Ticks is how many to run: by default one for each frame, or 600 with no frames.
	Ticks          int
	Triggers       []*Trigger
	TickRate       float64
	MaxDuration    time.Duration
	Priority       float64
	StuckThreshold int
}

// A Simulation reports a run on a virtual clock.
type Simulation struct {
	Status     Status          `json:"status"` // running, if the ticks were used up
	Reason     string          `json:"reason,omitempty"`
	Ticks      int64           `json:"ticks"`
	DurationMs int64           `json:"duration_ms"`
	ActivePath string          `json:"active_node_path"`
	Blackboard map[string]any  `json:"blackboard"`
	Missing    []string        `json:"missing_keys,omitempty"`
	Errors     []NodeError     `json:"node_errors,omitempty"`
	Warnings   []fault.Problem `json:"warnings,omitempty"`
	// Steps are the ticks that had an event, or a different decision from the tick before. Only the first ones are kept.
	Steps        []Step `json:"steps"`
	StepsOmitted int    `json:"steps_omitted,omitempty"`

	// Final is the state after the last tick, and Entries its blackboard in order.
	Final   Snapshot `json:"-"`
	Entries []Change `json:"-"`

	stepBytes int
}

// A Step is one tick of a simulation.
type Step struct {
	Tick   int64 `json:"tick"`
	TimeMs int64 `json:"time_ms"`
	Decision
	Events []Event `json:"events,omitempty"`
}

// Simulate runs p on a virtual clock, at full speed, and touches nothing.
//
// An outward action succeeds on the next tick with no value, unless a frame's
// "$results" has given one under the name of its tool, handler or leaf; a result
// of {"$error": reason} fails it. Elements are absent until a frame's "$page"
// describes them, as in {"#banner": {"visible": true, "text": "Hello"}}.
func Simulate(ctx context.Context, p *Program, options SimOptions) (*Simulation, error) {
	ticks := cmp.Or(options.Ticks, len(options.Frames), defaultSimulatedTicks)
	if ticks < 0 || ticks > MaxSimulatedTicks {
		return nil, fault.New(CodeValidation, "a simulation runs 1 to %d ticks, not %d", MaxSimulatedTicks, ticks)
	}
	world := &simulatedWorld{results: map[string]any{}, page: map[string]Element{}}
	x, err := New(p, world, Options{
		Mode: options.Mode, Blackboard: options.Blackboard, Priority: options.Priority, MaxDuration: options.MaxDuration,
		StuckThreshold: options.StuckThreshold, Start: simulationStart, RecordLimit: -1,
	})
	if err != nil {
		return nil, err
	}
	x.SetTriggers(options.Triggers)
	for _, w := range x.Watches() {
		x.Observe(Element{Selector: w.Selector})
	}
	period := float64(time.Second) / cmp.Or(max(options.TickRate, 0), DefaultTickRate)
	sim := &Simulation{Steps: []Step{}, Warnings: p.LoadWarnings(options.Mode)}
	var decided, previous []byte
	for i := 0; i < ticks && x.status.Live(); i++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		world.answer(x)
		if i < len(options.Frames) {
			if err := world.feed(x, options.Frames[i]); err != nil {
				return nil, fault.New(CodeValidation, "frame %d: %s", i+1, fault.From(err).Message).With("frame", i+1)
			}
		}
		events := x.Tick(simulationStart.Add(time.Duration(float64(i) * period)).Round(time.Millisecond))
		decided, previous = x.decision.append(previous[:0]), decided
		if len(events) > 0 || !slices.Equal(decided, previous) {
			sim.note(x, events, len(decided))
		}
	}
	sim.conclude(x)
	return sim, nil
}

func (s *Simulation) note(x *Evaluator, events []Event, decisionBytes int) {
	if len(s.Steps) == maxSimulatedSteps || s.stepBytes > maxStepBytes {
		s.StepsOmitted++
		return
	}
	s.stepBytes += decisionBytes
	for _, e := range events {
		s.stepBytes += len(e.Name) + len(e.Detail)
	}
	s.Steps = append(s.Steps, Step{x.ticks, x.elapsed, x.decision.public(), slices.Clone(events)})
}

func (s *Simulation) conclude(x *Evaluator) {
	final := x.Snapshot()
	s.Final, s.Entries = final, x.Blackboard()
	s.Status, s.Reason, s.Ticks, s.DurationMs = final.Status, final.Reason, final.Tick, final.DurationMs
	s.ActivePath, s.Missing, s.Errors = final.ActivePath, final.MissingKeys, final.Errors
	s.Blackboard = make(map[string]any, len(s.Entries))
	for _, entry := range s.Entries {
		s.Blackboard[entry.Key] = entry.Value
	}
}

type simulatedWorld struct {
	results map[string]any
	page    map[string]Element // as frames have described it
	due     []Result
}

func (w *simulatedWorld) Start(a Action) bool {
	name := a.Name
	switch name {
	case callTool:
		name = a.Text("tool")
	case pageCall:
		name = a.Text("name")
	}
	result := Result{ID: a.ID, Value: w.results[name]}
	if object, _ := result.Value.(map[string]any); object[errorResultKey] != nil {
		result = Result{ID: a.ID, Err: cmp.Or(fmt.Sprint(object[errorResultKey]), "failed")}
	}
	w.due = append(w.due, result)
	return true
}

func (w *simulatedWorld) Cancel(id uint64) {
	w.due = slices.DeleteFunc(w.due, func(r Result) bool { return r.ID == id })
}

func (w *simulatedWorld) Press(Input) bool { return true }
func (w *simulatedWorld) Release(Input)    {}

func (w *simulatedWorld) answer(x *Evaluator) {
	for _, result := range w.due {
		x.Resolve(result)
	}
	w.due = w.due[:0]
	watches, _ := x.TakeWatches()
	for _, watch := range watches {
		x.Observe(cmp.Or(w.page[watch.Selector], Element{Selector: watch.Selector}))
	}
}

func (w *simulatedWorld) feed(x *Evaluator, text json.RawMessage) error {
	parsed, err := jsjson.Parse(text)
	frame, ok := jsjson.Plain(parsed).(map[string]any)
	if !ok {
		return cmp.Or(err, errors.New("it is not an object"))
	}
	var changes []Change
	for _, c := range changesOf(frame) {
		if c.Key != pageFrameKey && c.Key != resultsFrameKey {
			changes = append(changes, c)
			continue
		}
		value, _, _ := admit(c.Value)
		object, ok := value.(map[string]any)
		if !ok {
			return fmt.Errorf("%q must be an object within the limits on a value", c.Key)
		}
		if c.Key == resultsFrameKey {
			maps.Copy(w.results, object)
		} else if err := w.describe(x, object); err != nil {
			return err
		}
	}
	return x.Write(changes...)
}

var elementFields = takes(
	parameter{name: "visible", kind: flagValue, fallback: true},
	parameter{name: "text", kind: textValue},
)

func (w *simulatedWorld) describe(x *Evaluator, page map[string]any) error {
	for _, entry := range changesOf(page) {
		fields, ok := entry.Value.(map[string]any)
		args, problems := elementFields.bind(fields, false)
		if !ok || len(problems)+len(elementFields.unread(fields)) > 0 {
			return fmt.Errorf(`in %q, %q must be like {"visible": true, "text": "Hello"}`, pageFrameKey, entry.Key)
		}
		w.page[entry.Key] = Element{Selector: entry.Key, Visible: args["visible"] == true, Text: args.text("text")}
		x.Observe(w.page[entry.Key])
	}
	return nil
}
