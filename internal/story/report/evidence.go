package report

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// storedRun is a Run in a JSON report. Its observedRun and its evidence together hold the whole story.Run.
type storedRun struct {
	runFields
	Evidence *evidence `json:"evidence,omitzero"`
}

type runFields Run // without the methods

// evidence holds the fields of a story.Run that an ObservedRun lacks.
type evidence struct {
	Calls        []callEvidence      `json:"calls,omitempty"` // one for each of toolCalls
	Messages     []message           `json:"messages,omitempty"`
	UserSaid     []string            `json:"userSaid,omitempty"` // stored once, since thousands of calls may follow one message
	Gaps         []story.Gap         `json:"gaps,omitempty"`
	TurnEnds     []turnEnd           `json:"turnEnds,omitempty"`
	Checks       []story.Check       `json:"checks,omitempty"`
	Offered      []string            `json:"offered,omitempty"`
	Declared     map[string][]string `json:"declared,omitempty"`
	HasDecision  bool                `json:"hasDecision,omitzero"`
	HasResponse  bool                `json:"hasResponse,omitzero"`
	PartialUsage bool                `json:"partialUsage,omitzero"`
	AddedMs      float64             `json:"addedMs,omitzero"`
}

type callEvidence struct {
	Start            int       `json:"start,omitzero"`
	End              int       `json:"end,omitzero"`
	Unfinished       bool      `json:"unfinished,omitzero"`
	Step             *int      `json:"step,omitzero"`
	Turn             int       `json:"turn,omitzero"`
	UserSaid         *int      `json:"userSaid,omitzero"` // an index into evidence.UserSaid
	UnreadableInput  bool      `json:"unreadableInput,omitzero"`
	UnreadableOutput bool      `json:"unreadableOutput,omitzero"`
	Injected         *injected `json:"injected,omitzero"`
	Changes          []change  `json:"changes,omitempty"`
}

// A change and a turnEnd hold values as compact JSON, as toolCalls does.
type change struct {
	Path   string `json:"path"`
	Before string `json:"before,omitempty"`
	After  string `json:"after"`
}

type turnEnd struct {
	Reply *string `json:"reply,omitzero"`
	State string  `json:"state,omitempty"`
}

type injected struct {
	Status story.Status     `json:"status"`
	Output string           `json:"output,omitempty"`
	Error  *story.CallError `json:"error,omitzero"`
}

type message struct {
	Role      story.Role `json:"role"`
	Text      string     `json:"text"`
	CallIDs   []string   `json:"callIds,omitempty"`
	At        int        `json:"at,omitzero"`
	Turn      int        `json:"turn,omitzero"`
	Delegated bool       `json:"delegated,omitzero"`
}

// MarshalJSONTo writes the run with its evidence.
func (r Run) MarshalJSONTo(out *jsontext.Encoder) error {
	stored := storedRun{runFields: runFields(r)}
	if r.Evidence != nil {
		stored.Evidence = evidenceOf(r.Evidence)
	}
	return json.MarshalEncode(out, &stored)
}

// UnmarshalJSONFrom reads a run and rebuilds its Evidence.
func (r *Run) UnmarshalJSONFrom(in *jsontext.Decoder) (err error) {
	var stored storedRun
	if err := json.UnmarshalDecode(in, &stored); err != nil {
		return err
	}
	*r = Run(stored.runFields)
	if r.Error != nil {
		r.EvaluationResult = nil
	} else if verdict := r.Verdict(); verdict != story.Pass && verdict != story.Fail || r.ObservedRun == nil {
		return errors.New("a run has neither an error nor a verdict with its calls")
	}
	if r.ObservedRun != nil {
		r.Evidence, err = stored.Evidence.restore(r.ObservedRun)
	}
	return err
}

func evidenceOf(run *story.Run) *evidence {
	e := &evidence{
		Gaps: run.Gaps, Checks: run.Checks, Offered: run.Offered, Declared: map[string][]string{}, AddedMs: run.AddedMs,
		HasDecision: run.Decision != nil, HasResponse: run.FinalResponse != nil, PartialUsage: run.Usage.Partial,
	}
	for _, m := range run.Messages {
		e.Messages = append(e.Messages, message(m))
	}
	for _, end := range run.TurnEnds {
		e.TurnEnds = append(e.TurnEnds, turnEnd{end.Reply, end.State.Text()})
	}
	for tool, arguments := range run.Declared {
		e.Declared[tool] = slices.AppendSeq([]string{}, maps.Keys(arguments))
		slices.Sort(e.Declared[tool])
	}
	for _, call := range run.Calls {
		c := callEvidence{Start: call.Start, End: call.End, Step: call.Step, Turn: call.Turn}
		c.UnreadableInput, c.UnreadableOutput = unreadable(call.Input), unreadable(call.Output)
		if call.End == story.Never { // Never is too large for some JSON readers, so a flag is stored instead
			c.End, c.Unfinished = 0, true
		}
		if said := call.UserSaid; said != nil {
			if len(e.UserSaid) == 0 || e.UserSaid[len(e.UserSaid)-1] != *said {
				e.UserSaid = append(e.UserSaid, *said)
			}
			c.UserSaid = new(len(e.UserSaid) - 1)
		}
		if shown := call.Injected; shown != nil {
			c.Injected = &injected{shown.Status, shown.Output.Text(), shown.Error}
		}
		for _, made := range call.Changes {
			c.Changes = append(c.Changes, change{made.Path, made.Before.Text(), made.After.Text()})
		}
		e.Calls = append(e.Calls, c)
	}
	return e
}

func unreadable(v story.Value) bool {
	text, readable := v.JSON()
	return !readable && text != nil
}

// GapOfOldReport is added to a run that was read from a report with no evidence field. Reports from the first
// release have none.
var GapOfOldReport = story.Gap{Kind: story.GapLost, Why: "a report of this age does not say what its recorder could not see"}

// restore returns the run that o and e were made from. e is nil in a report of the first release.
func (e *evidence) restore(o *story.ObservedRun) (*story.Run, error) {
	if e == nil {
		e = &evidence{
			Calls: make([]callEvidence, len(o.ToolCalls)), Gaps: []story.Gap{GapOfOldReport},
			HasDecision: o.Decision != "", HasResponse: o.FinalResponse != "", PartialUsage: true,
		}
	}
	if len(e.Calls) != len(o.ToolCalls) {
		return nil, errors.New("a run's evidence and its toolCalls differ in length")
	}
	facts, tokens := o.Evidence, o.Evidence.TokenUsage
	run := &story.Run{
		Gaps: e.Gaps, Checks: e.Checks, Offered: e.Offered, AddedMs: e.AddedMs, Provider: facts.Provider, Model: facts.Model,
		FinishReason: facts.FinishReason, StartedAt: facts.StartedAt, EndedAt: facts.EndedAt, LatencyMs: facts.LatencyMs,
		Usage: story.Usage{
			Input: tokens.InputTokens, Output: tokens.OutputTokens, Total: tokens.TotalTokens, Reasoning: tokens.ReasoningTokens,
			Partial: e.PartialUsage,
		},
	}
	if e.HasDecision {
		run.Decision = &o.Decision
	}
	if e.HasResponse {
		run.FinalResponse = &o.FinalResponse
	}
	for _, m := range e.Messages {
		run.Messages = append(run.Messages, story.Message(m))
	}
	for _, end := range e.TurnEnds {
		run.TurnEnds = append(run.TurnEnds, story.TurnEnd{Reply: end.Reply, State: valueOf(end.State, false)})
	}
	if len(e.Declared) > 0 {
		run.Declared = story.Signatures{}
	}
	for tool, arguments := range e.Declared {
		run.Declared[tool] = map[string]bool{}
		for _, name := range arguments {
			run.Declared[tool][name] = true
		}
	}
	for i, c := range e.Calls {
		run.Calls = append(run.Calls, c.restore(o.ToolCalls[i], e.UserSaid))
	}
	return run, nil
}

func (c callEvidence) restore(o story.ObservedCall, userSaid []string) story.Call {
	call := story.Call{
		ID: o.CallID, Name: o.Name, Status: o.Status, Error: o.Error, StartedAt: o.StartedAt, EndedAt: o.EndedAt,
		Input: valueOf(o.Input, c.UnreadableInput), Output: valueOf(o.Output, c.UnreadableOutput),
		Start: c.Start, End: c.End, Step: c.Step, Turn: c.Turn,
	}
	if c.Unfinished {
		call.End = story.Never
	}
	if ms, err := strconv.ParseFloat(strings.TrimSuffix(o.Duration, "ms"), 64); err == nil {
		call.DurationMs = &ms
	}
	if i := c.UserSaid; i != nil && *i >= 0 && *i < len(userSaid) {
		call.UserSaid = &userSaid[*i]
	}
	if shown := c.Injected; shown != nil {
		call.Injected = &story.Result{Status: shown.Status, Output: valueOf(shown.Output, false), Error: shown.Error}
	}
	for _, made := range c.Changes {
		call.Changes = append(call.Changes, story.Change{Path: made.Path, Before: valueOf(made.Before, false), After: valueOf(made.After, false)})
	}
	return call
}

// valueOf undoes [story.Value.Text].
func valueOf(text string, unreadable bool) story.Value {
	if text == "" {
		return story.Value{}
	}
	v, err := jsjson.Parse([]byte(text))
	if err != nil {
		return story.Unreadable(text)
	}
	if original, ok := v.(string); ok && unreadable {
		return story.Unreadable(original)
	}
	return story.Known(v)
}
