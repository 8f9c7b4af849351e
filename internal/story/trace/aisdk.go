package trace

import (
	"cmp"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// stepsReader reads the steps of a Vercel AI SDK result.
type stepsReader struct {
	*recorder
	steps int // read so far
}

func newStepsReader(rec *recorder) reader { return &stepsReader{recorder: rec} }

func isSteps(record object) bool {
	steps := record.List("steps")
	return isStep(record) || len(steps) > 0 && isStep(asObject(steps[0]))
}

func isStep(o object) bool {
	if o.Has("role", "type") {
		return false
	}
	return o.List("content") != nil || o.List("toolCalls") != nil && o.Has("toolResults", "finishReason", "stepType", "text")
}

func (s *stepsReader) read(record object) {
	if !record.Has("steps") {
		s.step(record)
		return
	}
	s.whole()
	s.each(record, "steps", s.step)
	s.unknownKeys(record, stepKeys)
}

// stepKeys are the keys that are read or harmless. Any other key is a gap if it holds a call that no step has shown.
var stepKeys = wordsOf("content steps request usage totalUsage providerMetadata text reasoningText output _output")

func (s *stepsReader) step(step object) {
	switch n, kind := step.Amount("stepNumber"), step.Text("stepType"); {
	case !isStep(step) && !step.Has("text"):
		s.failf("expected a step, with content or toolCalls")
	case s.steps > 0 && (n != nil && *n == 0 || kind == "initial"):
		s.failf("a second run starts at this step; put each run in a file of its own")
	case n != nil && int(*n) != s.steps || s.steps == 0 && kind != "" && kind != "initial":
		s.gap(story.GapLost, "a step of the run is missing; save the whole of result.steps")
	}
	s.turn()
	s.steps++
	s.facts.Usage.Add(wire.Usage(step.Child("usage")))
	s.facts.Provider = cmp.Or(step.Child("model").Text("provider"), s.facts.Provider)
	s.facts.Model = cmp.Or(step.Child("model").Text("modelId"), step.Child("response").Text("modelId"), s.facts.Model)
	if s.facts.FinishReason = step.Text("finishReason"); s.facts.FinishReason == "error" {
		s.fail(unfinished("the model call failed"))
	}
	if step.List("content") != nil {
		s.each(step, "content", s.block)
	} else { // before version 5, a step had a list for each kind of part
		if said := step.Text("text"); said != "" {
			s.say(said)
		}
		s.each(step, "toolCalls", s.stepCall)
		s.each(step, "toolResults", s.stepResult)
	}
	s.unknownKeys(step, stepKeys)
}

func (r *recorder) stepCall(part object) {
	r.call(part.Text("toolCallId"), part.Text("toolName"), arguments(part, "input", "args"))
}

func (r *recorder) stepResult(part object) {
	id, output, failed := part.Text("toolCallId"), part.First("output", "result"), part.First("isError")
	// In a model message, which does not repeat the input, the output is wrapped in {type, value}.
	switch kind := asObject(output).Text("type"); {
	case part.Flag("preliminary"):
		return
	case part.Has("input", "args"):
	case kind == "content": // an MCP tool's result, from which the SDK has dropped isError
		r.result(id, r.unflagged(asObject(output), "value"))
		return
	case kind == "text", kind == "json", kind == "error-text", kind == "error-json":
		output, failed = asObject(output).First("value"), strings.HasPrefix(kind, "error-")
	case kind == "execution-denied":
		failed = true
	}
	r.result(id, wire.Flagged(output, max(wire.FlagOf(failed), wire.FlagOf(asObject(output).First("isError")))))
}
