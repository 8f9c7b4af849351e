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

func (a *atifReader) read(record object) error {
	if a.steps > 0 || !isATIF(record) {
		return errSeveral
	}
	if first(record, "continued_trajectory_ref") != nil {
		a.gap(story.GapLost, "the trajectory is continued in another file")
	}
	a.facts.Model = text(child(record, "agent"), "model_name")
	err := eachIn(record, "steps", a.step)
	a.unknownKeys(record, atifKeys)
	return err
}

func (a *atifReader) step(step object) error {
	if a.steps++; *cmp.Or(number(step, "step_id"), new(float64(a.steps))) != float64(a.steps) {
		a.gap(story.GapLost, "the steps' ids show that one is missing")
	}
	if flag(step, "is_copied_context") {
		a.gap(story.GapEarlier, "the trajectory continues another, whose calls may not all be in this file")
	}
	defer a.unknownKeys(step, atifKeys)
	message := jsjson.NewObject("content", cmp.Or[any](first(step, "message"), ""), "model", first(step, "model_name"))
	var err error
	switch source := text(step, "source"); source {
	case "user":
		err = a.userMessage(message, true)
	case "agent":
		a.turn()
		a.facts.Usage.Add(usageOf(child(step, "metrics")))
		err = a.assistantMessage(message)
	case "system":
	default:
		a.unknownKind("a step", source)
	}
	calls := list(step, "tool_calls")
	err = cmp.Or(err, eachIn(step, "tool_calls", func(call object) error {
		return a.call(text(call, "tool_call_id"), text(call, "function_name"), arguments(call, "arguments"))
	}))
	return cmp.Or(err, eachIn(child(step, "observation"), "results", func(result object) error {
		if !story.IsBlank(first(result, "subagent_trajectory_ref")) {
			a.gap(story.GapDelegated, "a subagent's steps are in a trajectory of their own")
		}
		switch id := text(result, "source_call_id"); {
		case id != "":
			return a.result(id, a.unflagged(result, "content"))
		case len(calls) == 1 && len(list(child(step, "observation"), "results")) == 1:
			return a.result(text(asObject(calls[0]), "tool_call_id"), a.unflagged(result, "content"))
		case len(calls) == 0 && text(step, "source") == "agent":
			a.gap(story.GapUnread, "a step has an observation and no tool_calls, so the agent acts through its text")
		}
		return nil
	}))
}
