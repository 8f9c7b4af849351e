package trace

import (
	"cmp"
	"errors"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// stepsReader reads the steps of a Vercel AI SDK result.
type stepsReader struct {
	*recorder
	listed bool
	steps  int // read so far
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
	err := eachIn(record, "steps", s.step)
	s.unknownKeys(record, stepKeys)
	return err
}

// stepKeys are read or harmless. Any other may only repeat the calls that the steps have shown.
var stepKeys = wordsOf("content steps request usage totalUsage providerMetadata text reasoningText output _output")

func (s *stepsReader) step(step object) error {
	if !isStep(step) && !has(step, "text") {
		return errors.New("expected a step, with content or toolCalls")
	}
	switch n, kind := number(step, "stepNumber"), text(step, "stepType"); {
	case s.steps > 0 && (n != nil && *n == 0 || kind == "initial"):
		return errors.New("a second run starts at this step; put each run in a file of its own")
	case n != nil && int(*n) != s.steps || s.steps == 0 && kind != "" && kind != "initial":
		s.gap(story.GapLost, "a step of the run is missing; save the whole of result.steps")
	}
	s.turn()
	s.steps++
	s.facts.Usage.Add(usageOf(child(step, "usage")))
	s.facts.Provider = cmp.Or(text(child(step, "model"), "provider"), s.facts.Provider)
	s.facts.Model = cmp.Or(text(child(step, "model"), "modelId"), text(child(step, "response"), "modelId"), s.facts.Model)
	s.facts.FinishReason = text(step, "finishReason")
	if s.facts.FinishReason == "error" {
		return unfinished("the model call failed")
	}
	defer s.unknownKeys(step, stepKeys)
	if list(step, "content") != nil {
		return eachIn(step, "content", s.block)
	}
	// Before version 5, a step had a list for each kind of part.
	if said := text(step, "text"); said != "" {
		if err := s.say(said); err != nil {
			return err
		}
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
			output, failed = first(wrapper, "value"), strings.HasPrefix(kind, "error-")
		case "execution-denied":
			failed = true
		}
	}
	return r.result(text(part, "toolCallId"), evidence.Flagged(output, failed || flag(asObject(output), "isError")))
}
