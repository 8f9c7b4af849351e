package trace

import (
	"cmp"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// atifReader reads the Agent Trajectory Interchange Format, which Harbor and OpenHands write.
type atifReader struct {
	*recorder
	steps int
}

func newATIFReader(rec *recorder) reader { return &atifReader{recorder: rec} }

func isATIF(record object) bool { return strings.HasPrefix(text(record, "schema_version"), "ATIF-") }

var atifKeys = wordsOf("agent steps message reasoning_content tool_calls observation metrics final_metrics")

func (a *atifReader) read(record object) {
	a.whole()
	if first(record, "continued_trajectory_ref") != nil {
		a.gap(story.GapLost, "the trajectory is continued in another file")
	}
	a.facts.Model = text(child(record, "agent"), "model_name")
	a.each(record, "steps", a.step)
	a.unknownKeys(record, atifKeys)
}

func (a *atifReader) step(step object) {
	if a.steps++; *cmp.Or(number(step, "step_id"), new(float64(a.steps))) != float64(a.steps) {
		a.gap(story.GapLost, "the steps' ids show that one is missing")
	}
	if flag(step, "is_copied_context") {
		a.gap(story.GapEarlier, "the trajectory continues another, whose calls may not all be in this file")
	}
	message := jsjson.NewObject("content", cmp.Or[any](first(step, "message"), ""), "model", first(step, "model_name"))
	switch source := text(step, "source"); source {
	case "user":
		a.userMessage(message, true)
	case "agent":
		a.turn()
		a.facts.Usage.Add(usageOf(child(step, "metrics")))
		a.assistantMessage(message)
	case "system":
	default:
		a.unknownKind("a step", source)
	}
	calls := list(step, "tool_calls")
	a.each(step, "tool_calls", func(call object) {
		a.call(text(call, "tool_call_id"), text(call, "function_name"), arguments(call, "arguments"))
	})
	a.each(child(step, "observation"), "results", func(result object) {
		if !story.IsBlank(first(result, "subagent_trajectory_ref")) {
			a.gap(story.GapDelegated, "a subagent's steps are in a trajectory of their own")
		}
		switch id := text(result, "source_call_id"); {
		case id != "":
			a.result(id, a.unflagged(result, "content"))
		case len(calls) == 1 && len(list(child(step, "observation"), "results")) == 1:
			a.result(text(asObject(calls[0]), "tool_call_id"), a.unflagged(result, "content"))
		case len(calls) == 0 && text(step, "source") == "agent":
			a.gap(story.GapUnread, "a step has an observation and no tool_calls, so the agent acts through its text")
		}
	})
	a.unknownKeys(step, atifKeys)
}
