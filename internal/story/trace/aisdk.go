package trace

import (
	"cmp"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// stepsReader reads the steps of a Vercel AI SDK result.
type stepsReader struct {
	*recorder
	steps int // read so far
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

func (s *stepsReader) read(record object) {
	if !has(record, "steps") {
		s.step(record)
		return
	}
	s.whole()
	s.each(record, "steps", s.step)
	s.unknownKeys(record, stepKeys)
}

// stepKeys are read or harmless. Any other may only repeat the calls that the steps have shown.
var stepKeys = wordsOf("content steps request usage totalUsage providerMetadata text reasoningText output _output")

func (s *stepsReader) step(step object) {
	switch n, kind := number(step, "stepNumber"), text(step, "stepType"); {
	case !isStep(step) && !has(step, "text"):
		s.failf("expected a step, with content or toolCalls")
	case s.steps > 0 && (n != nil && *n == 0 || kind == "initial"):
		s.failf("a second run starts at this step; put each run in a file of its own")
	case n != nil && int(*n) != s.steps || s.steps == 0 && kind != "" && kind != "initial":
		s.gap(story.GapLost, "a step of the run is missing; save the whole of result.steps")
	}
	s.turn()
	s.steps++
	s.facts.Usage.Add(usageOf(child(step, "usage")))
	s.facts.Provider = cmp.Or(text(child(step, "model"), "provider"), s.facts.Provider)
	s.facts.Model = cmp.Or(text(child(step, "model"), "modelId"), text(child(step, "response"), "modelId"), s.facts.Model)
	if s.facts.FinishReason = text(step, "finishReason"); s.facts.FinishReason == "error" {
		s.fail(unfinished("the model call failed"))
	}
	if list(step, "content") != nil {
		s.each(step, "content", s.block)
	} else { // before version 5, a step had a list for each kind of part
		if said := text(step, "text"); said != "" {
			s.say(said)
		}
		s.each(step, "toolCalls", s.stepCall)
		s.each(step, "toolResults", s.stepResult)
	}
	s.unknownKeys(step, stepKeys)
}

func (r *recorder) stepCall(part object) {
	r.call(text(part, "toolCallId"), text(part, "toolName"), arguments(part, "input", "args"))
}

func (r *recorder) stepResult(part object) {
	id, output, failed := text(part, "toolCallId"), first(part, "output", "result"), flag(part, "isError")
	// In a model message, which does not repeat the input, the output is wrapped in {type, value}.
	switch kind := text(asObject(output), "type"); {
	case flag(part, "preliminary"):
		return
	case has(part, "input", "args"):
	case kind == "content": // an MCP tool's, less its isError
		r.result(id, r.unflagged(asObject(output), "value"))
		return
	case kind == "text", kind == "json", kind == "error-text", kind == "error-json":
		output, failed = first(asObject(output), "value"), strings.HasPrefix(kind, "error-")
	case kind == "execution-denied":
		failed = true
	}
	r.result(id, evidence.Flagged(output, failed || flag(asObject(output), "isError")))
}
