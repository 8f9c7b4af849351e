package story

import (
	"fmt"
	"sync"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/textfile"
)

// maxChanged limits the JSON that the calls of one run put into the state, in bytes.
const maxChanged = 64 << 20

// A World plays a Story's stand-ins for one run, and keeps their state. It is safe for concurrent use.
type World struct {
	story *Story
	tools map[string]*StandIn

	mu      sync.Mutex
	used    map[*Response]int
	state   any // nil if the Story has none
	plain   any // state in the expression language's types; nil when out of date
	changed int
}

// An Answer is what a stand-in does with a call.
type Answer struct {
	Result  any
	Error   string // unless empty, the call fails with this text
	DelayMs int
	Changes []Change
}

// NewWorld returns the Story's world as it is before a run.
func NewWorld(s *Story) *World {
	w := &World{story: s, tools: map[string]*StandIn{}, used: map[*Response]int{}}
	if s.State != nil {
		w.state = s.State
	}
	for i, tool := range s.StandIns() {
		w.tools[tool.Name] = &s.StandIns()[i]
	}
	return w
}

// Has reports whether a tool is a stand-in.
func (w *World) Has(tool string) bool { return w.tools[tool] != nil }

// Call answers a call to a stand-in with the first response that fits. It applies that response's changes to the
// state atomically. An error means a mistake in the Story, and must end the run.
func (w *World) Call(tool string, args *jsjson.Object) (Answer, error) {
	standIn := w.tools[tool]
	if standIn.Validator != nil {
		if problems := standIn.Validator.Validate(args); len(problems) > 0 {
			return Answer{Error: "Invalid arguments: " + problems[0].String()}, nil
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	in := sync.OnceValue(func() *scope { return w.scope(args) })
	for i := range standIn.Responses {
		response := &standIn.Responses[i]
		fits, err := w.fits(response, args, in)
		if err != nil {
			return Answer{}, w.story.Placed(err)
		}
		if fits {
			answer, err := w.play(response, in)
			return answer, w.story.Placed(err)
		}
	}
	return Answer{Error: fmt.Sprintf("The stand-in %q has no response for these arguments.", tool)}, nil
}

func (w *World) scope(args *jsjson.Object) *scope {
	in := &scope{names: map[string]any{"args": forExpressions(args)}}
	w.show(in)
	return in
}

// show lets the formulas of a call see the state as it is now.
func (w *World) show(in *scope) {
	if w.plain == nil {
		w.plain = forExpressions(w.state)
	}
	if w.state != nil {
		in.names["state"] = w.plain
	}
}

func (w *World) fits(r *Response, args *jsjson.Object, in func() *scope) (bool, error) {
	if r.Times > 0 && w.used[r] == r.Times || r.Args != nil && !Contains(args, r.Args) {
		return false, nil
	}
	if r.condition == nil {
		return true, nil
	}
	v, err := r.condition.run(in())
	holds, isBool := v.(bool)
	if err == nil && !isBool {
		err = standInFailed(because(r.condition.at, "gives %s, and must give true or false", preview(v)))
	}
	return holds, err
}

// play computes every setting from the state before the call, and the result from the state after it.
func (w *World) play(r *Response, in func() *scope) (Answer, error) {
	answer := Answer{Result: r.Result, Error: r.Error, DelayMs: r.DelayMs}
	state := w.state
	for _, set := range r.sets {
		next, change, err := set.apply(state, in())
		if err != nil {
			return Answer{}, err
		}
		if w.changed += len(change.After.Text()); w.changed > maxChanged {
			return Answer{}, standInFailed(because(set.at, "the run has put more than %s into the state", textfile.Size(maxChanged)))
		}
		state, answer.Changes = next, append(answer.Changes, change)
	}
	if w.used[r]++; len(r.sets) > 0 {
		w.state, w.plain = state, nil
	}
	var err error
	if w.state != nil && r.result != nil && len(r.result.formulas) > 0 {
		w.show(in())
		answer.Result, err = r.result.fill(r.Result, in())
	}
	return answer, err
}

// State returns the state as it is now, which later calls do not change. It is missing if the Story has none.
func (w *World) State() Value {
	w.mu.Lock()
	defer w.mu.Unlock()
	return Value{json: w.state, recorded: w.state != nil}
}

// Unmet returns the error for a run that never got a required response, or nil.
func (w *World) Unmet() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var problems []fault.Problem
	for _, tool := range w.story.StandIns() {
		for i, response := range tool.Responses {
			if response.Required && w.used[&tool.Responses[i]] == 0 {
				problems = append(problems, because(response.at, "no call to %s got this response", tool.Name))
			}
		}
	}
	if problems == nil {
		return nil
	}
	const message = "the agent never got a required response, so the run did not test what the Story is about"
	return w.story.Placed(fault.New(CodeEvidenceIncomplete, message).
		WithProblems(problems...).WithRemedy("Change the prompt so that the agent makes that call, or check the response's args and if."))
}

// Placed adds the Story's file and line to each of err's problems that has no location.
func (s *Story) Placed(err error) error {
	if err == nil {
		return nil
	}
	failure := fault.From(err)
	for i, p := range failure.Problems {
		if p.Source == "" {
			failure.Problems[i].Source, failure.Problems[i].Line = s.Source, s.Line
		}
	}
	return failure
}
