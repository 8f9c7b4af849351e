package trace

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// stepsReader reads the steps of a Vercel AI SDK result.
type stepsReader struct {
	*recorder
	listed bool
	last   object
}

func newStepsReader(rec *recorder) reader { return &stepsReader{recorder: rec} }

func isSteps(record object) bool {
	steps := list(record, "steps")
	return isStep(record) || len(steps) > 0 && isStep(asObject(steps[0]))
}

func isStep(o object) bool {
	if has(o, "role", "type") {
		return false
	}
	return list(o, "content") != nil || list(o, "toolCalls") != nil && has(o, "toolResults", "finishReason", "stepType", "text")
}

func (s *stepsReader) read(record object) error {
	if !has(record, "steps") {
		return s.step(record)
	}
	if s.listed {
		return errSeveral
	}
	s.listed = true
	return eachIn(record, "steps", s.step)
}

func (s *stepsReader) finish() error {
	// A result's own content is its last step's, but its messages are those of every step.
	for _, message := range slices.Concat(list(s.last, "messages"), list(child(s.last, "response"), "messages")) {
		s.noteUnknownCalls(slices.Concat(list(asObject(message), "content"), list(asObject(message), "tool_calls")))
	}
	s.settle()
	return nil
}

// noteUnknownCalls takes parts that should only repeat calls which the steps have shown.
func (s *stepsReader) noteUnknownCalls(parts []any) {
	for _, item := range parts {
		part := asObject(item)
		isCall := has(part, "toolCallId", "function") || text(part, "type") == "tool_use"
		id := cmp.Or(text(part, "toolCallId"), text(part, "id"))
		if isCall && !s.ids[id] {
			s.gap(story.GapLost, "the result mentions calls that are in none of its steps; save the whole of result.steps")
		}
	}
}

func (s *stepsReader) step(step object) error {
	if !isStep(step) && !has(step, "text") {
		return errors.New("expected a step, with content or toolCalls")
	}
	switch n, kind := number(step, "stepNumber"), text(step, "stepType"); {
	case s.last == nil && (n != nil && *n > 0 || kind != "" && kind != "initial"):
		s.gap(story.GapEarlier, "the first of these steps is not the run's first; save the whole of result.steps")
	case s.last != nil && (n != nil && *n == 0 || kind == "initial"):
		return errors.New("a second run starts at this step; put each run in a file of its own")
	}
	s.turn()
	s.last = step
	s.addUsage(child(step, "usage"))
	s.run.Provider = cmp.Or(text(child(step, "model"), "provider"), s.run.Provider)
	s.run.Model = cmp.Or(text(child(step, "model"), "modelId"), text(child(step, "response"), "modelId"), s.run.Model)
	s.run.FinishReason = text(step, "finishReason")
	if s.run.FinishReason == "error" {
		return errors.New("the model call failed, so the run is cut short")
	}
	if list(step, "content") != nil {
		err := eachIn(step, "content", s.assistantBlock)
		s.noteUnknownCalls(list(step, "toolCalls"))
		return err
	}
	// Before version 5, a step had a list for each kind of part.
	if said := text(step, "text"); said != "" {
		s.say(said)
	}
	return cmp.Or(eachIn(step, "toolCalls", s.stepCall), eachIn(step, "toolResults", s.stepResult))
}

func (r *recorder) stepCall(part object) error {
	return r.call(text(part, "toolCallId"), text(part, "toolName"), arguments(part, "input", "args"))
}

func (r *recorder) stepResult(part object) error {
	if flag(part, "preliminary") {
		return nil
	}
	output := first(part, "output", "result")
	failed := flag(part, "isError")
	// In a model message, which does not repeat the input, the output is wrapped in {type, value}.
	if wrapper := asObject(output); !has(part, "input", "args") {
		switch kind := text(wrapper, "type"); kind {
		case "content": // an MCP tool's, less its isError
			return r.result(text(part, "toolCallId"), r.unflagged(wrapper, "value"))
		case "text", "json", "error-text", "error-json":
			output, failed = evidence.Flatten(first(wrapper, "value")), strings.HasPrefix(kind, "error-")
		case "execution-denied":
			failed = true
		}
	}
	return r.result(text(part, "toolCallId"), evidence.Flagged(output, failed || flag(asObject(output), "isError")))
}
