package trace

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

const (
	// executeTool is the GenAI operation of a call, and the first word of its span's name.
	executeTool = "execute_tool"
	// mergedTools names the span in which Google's ADK repeats a batch of parallel calls.
	mergedTools = "(merged tools)"
)

func isToolSpan(raw, attrs object) bool {
	operation := text(attrs, "gen_ai.operation.name")
	return text(attrs, "gen_ai.tool.name") != mergedTools && (operation == executeTool ||
		operation == "" && (has(attrs, "gen_ai.tool.name", "gcp.vertex.agent.tool_call_args") || strings.HasPrefix(text(raw, "name"), executeTool+" ")) ||
		strings.EqualFold(text(attrs, "openinference.span.kind"), "tool") ||
		has(attrs, "ai.toolCall.name"))
}

func spanCall(raw, attrs object, s *span) *story.Call {
	// With content capture off, ADK writes "{}" for both, which is not what was sent.
	if text(attrs, "gcp.vertex.agent.tool_call_args") == "{}" && text(attrs, "gcp.vertex.agent.tool_response") == "{}" {
		attrs = without(attrs, "gcp.vertex.agent.tool_call_args", "gcp.vertex.agent.tool_response")
	}
	name, _ := first(attrs, "gen_ai.tool.name", "tool.name", "ai.toolCall.name").(string)
	id, _ := first(attrs, "gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id").(string)
	call := &story.Call{
		ID:        cmp.Or(id, text(raw, "spanId")),
		Name:      cmp.Or(name, strings.TrimSpace(strings.TrimPrefix(text(raw, "name"), executeTool))),
		Input:     spanInput(attrs),
		Status:    story.StatusUnknown,
		StartedAt: timeText(s.start),
		EndedAt:   timeText(s.end),
	}
	if !s.start.IsZero() && !s.end.Before(s.start) {
		call.DurationMs = new(float64(s.end.Sub(s.start)) / float64(time.Millisecond))
	}
	result := story.Returned(story.Value{})
	output := first(attrs, "gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "ai.toolCall.result", "ai.toolCall.output", "output.value")
	if output != nil && output != redacted {
		result = spanOutcome(output)
	}
	if s.failure != nil {
		result.Status, result.Error = story.StatusError, s.failure
	}
	if !s.end.IsZero() || result.Error != nil {
		call.SetResult(result)
	}
	return call
}

func spanFailure(raw, attrs object) *story.CallError {
	status := child(raw, "status")
	if code := fmt.Sprint(first(status, "code")); code != "2" && !strings.HasSuffix(code, "ERROR") && first(attrs, "error.type") == nil {
		return nil
	}
	return &story.CallError{Name: text(attrs, "error.type"), Message: cmp.Or(text(status, "message"), "the span has an error status")}
}

func spanInput(attrs object) story.Value {
	if input := arguments(attrs, "gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "ai.toolCall.args", "ai.toolCall.input"); input != (story.Value{}) {
		return input
	}
	// OpenInference records what the framework passed to the tool. An argument
	// that comes without its name would seem to match no args.
	v := first(attrs, "input.value")
	input := structured(v)
	said, isText := v.(string)
	switch isCall := child(input, "kwargs") != nil && without(input, "args", "kwargs", "sanitize_inputs_outputs").Len() == 0; {
	case isText && input == nil:
		return story.Unreadable(said)
	case isCall && len(list(input, "args")) == 0:
		return story.Known(child(input, "kwargs")) // smolagents and LlamaIndex
	case isCall:
		return story.Unreadable(story.Known(input).Text())
	}
	return arguments(attrs, "input.value")
}

// spanOutcome takes a result out of the wrapper that a framework returns it in.
// The wrapper may report a failure that the span's status does not.
func spanOutcome(output any) story.Result {
	o := structured(output)
	if text(o, "type") == "tool" {
		o = cmp.Or(child(o, "data"), o)
	} else if serialized := cmp.Or(child(o, "output"), o); has(serialized, "lc") {
		o = child(serialized, "kwargs")
	}
	switch {
	case has(o, "tool_call_id") && has(o, "content"): // LangChain's ToolMessage
		return evidence.Flagged(evidence.Flatten(first(o, "content")), text(o, "status") == "error")
	case has(o, "tool_name") && has(o, "raw_output"): // LlamaIndex's ToolOutput
		return evidence.Flagged(first(o, "raw_output"), flag(o, "is_error"))
	}
	return evidence.Flagged(output, flag(o, "isError"))
}

// redacted is what OpenInference writes in place of a value that it is told to hide.
const redacted = "__REDACTED__"
