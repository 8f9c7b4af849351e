package trace

import (
	"cmp"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// atifReader reads the Agent Trajectory Interchange Format, which Harbor and OpenHands write.
type atifReader struct {
	*recorder
	steps int
}

func newATIFReader(rec *recorder) reader { return &atifReader{recorder: rec} }

func isATIF(record object) bool { return strings.HasPrefix(record.Text("schema_version"), "ATIF-") }

var atifKeys = wordsOf("agent steps message reasoning_content tool_calls observation metrics final_metrics")

func (a *atifReader) read(record object) {
	a.whole()
	if record.First("continued_trajectory_ref") != nil {
		a.gap(story.GapLost, "the trajectory is continued in another file")
	}
	a.facts.Model = record.Child("agent").Text("model_name")
	a.each(record, "steps", a.step)
	a.unknownKeys(record, atifKeys)
}

func (a *atifReader) step(step object) {
	if a.steps++; *cmp.Or(step.Amount("step_id"), new(float64(a.steps))) != float64(a.steps) {
		a.gap(story.GapLost, "the steps' ids show that one is missing")
	}
	if step.Flag("is_copied_context") {
		a.gap(story.GapEarlier, "the trajectory continues another, whose calls may not all be in this file")
	}
	message := jsjson.NewObject("content", cmp.Or[any](step.First("message"), ""), "model", step.First("model_name"))
	switch source := step.Text("source"); source {
	case "user":
		a.userMessage(message, true)
	case "agent":
		a.turn()
		a.facts.Usage.Add(wire.Usage(step.Child("metrics")))
		a.assistantMessage(message)
	case "system":
	default:
		a.unknownKind("a step", source)
	}
	calls := step.List("tool_calls")
	a.each(step, "tool_calls", func(call object) {
		a.call(call.Text("tool_call_id"), call.Text("function_name"), arguments(call, "arguments"))
	})
	a.each(step.Child("observation"), "results", func(result object) {
		if !story.IsBlank(result.First("subagent_trajectory_ref")) {
			a.gap(story.GapDelegated, "a subagent's steps are in a trajectory of their own")
		}
		switch id := result.Text("source_call_id"); {
		case id != "":
			a.result(id, a.unflagged(result, "content"))
		case len(calls) == 1 && len(step.Child("observation").List("results")) == 1:
			a.result(asObject(calls[0]).Text("tool_call_id"), a.unflagged(result, "content"))
		case len(calls) == 0 && step.Text("source") == "agent":
			a.gap(story.GapUnread, "a step has an observation and no tool_calls, so the agent acts through its text")
		}
	})
	a.unknownKeys(step, atifKeys)
}
