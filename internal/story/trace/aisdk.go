package trace

import (
	"cmp"
	"errors"
	"strings"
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
	for _, message := range list(child(s.last, "response"), "messages") {
		for _, part := range list(asObject(message), "content") {
			if id := text(asObject(part), "toolCallId"); id != "" && s.uses[id] == 0 {
				s.run.Gap = "response.messages has calls of earlier steps that are not in this trace; save result.steps"
			}
		}
	}
	s.settleReply()
	return nil
}

func (s *stepsReader) step(step object) error {
	if !isStep(step) && !has(step, "text") {
		return errors.New("expected a step, with content or toolCalls")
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
		return eachIn(step, "content", s.assistantBlock)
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
		case "text", "json", "content", "error-text", "error-json":
			output, failed = flatten(first(wrapper, "value")), strings.HasPrefix(kind, "error-")
		case "execution-denied":
			failed = true
		}
	}
	return r.result(text(part, "toolCallId"), flagged(output, failed || flag(asObject(output), "isError")))
}
