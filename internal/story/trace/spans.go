package trace

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// mergedTools names the span in which Google's ADK repeats a batch of parallel calls.
const mergedTools = "(merged tools)"

func isToolSpan(attrs object) bool {
	operation := text(attrs, "gen_ai.operation.name")
	return text(attrs, "gen_ai.tool.name") != mergedTools && (operation == "execute_tool" ||
		operation == "" && has(attrs, "gen_ai.tool.name", "gcp.vertex.agent.tool_call_args") ||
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
		Name:      cmp.Or(name, strings.TrimPrefix(text(raw, "name"), "execute_tool ")),
		Input:     arguments(attrs, "gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "ai.toolCall.args", "ai.toolCall.input", "input.value"),
		Status:    story.StatusUnknown,
		StartedAt: timeText(s.start),
		EndedAt:   timeText(s.end),
	}
	if !s.start.IsZero() && !s.end.Before(s.start) {
		call.DurationMs = new(float64(s.end.Sub(s.start)) / float64(time.Millisecond))
	}
	var result outcome
	output := first(attrs, "gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "ai.toolCall.result", "ai.toolCall.output", "output.value")
	if output != nil && output != redacted {
		result = flagged(output, flag(structured(output), "isError"))
	}
	status := child(raw, "status")
	if code := fmt.Sprint(first(status, "code")); code == "2" || strings.HasSuffix(code, "ERROR") || first(attrs, "error.type") != nil {
		result.err = &story.CallError{Name: text(attrs, "error.type"), Message: cmp.Or(text(status, "message"), "the span has an error status")}
	}
	if !s.end.IsZero() || result.err != nil {
		result.apply(call)
	}
	return call
}

// redacted is what OpenInference writes in place of a value that it is told to hide.
const redacted = "__REDACTED__"

var modelOperations = []string{"chat", "generate_content", "text_completion"}

// describe reads a span that is not a tool call. Tool definitions and a model's
// requests for tools are not calls: nothing says that they were carried out.
func (o *otlpReader) describe(s *span, attrs object) {
	s.model = slices.Contains(modelOperations, text(attrs, "gen_ai.operation.name")) || text(attrs, "openinference.span.kind") == "LLM"
	s.agentic = has(attrs, "gen_ai.operation.name", "gen_ai.system", "gen_ai.request.model", "openinference.span.kind", "ai.operationId")
	if !s.agentic {
		return
	}
	usage := jsjson.NewObject(
		"input_tokens", first(attrs, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt", "ai.usage.inputTokens", "ai.usage.promptTokens"),
		"output_tokens", first(attrs, "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion", "ai.usage.outputTokens", "ai.usage.completionTokens"),
		"total_tokens", first(attrs, "llm.token_count.total", "ai.usage.totalTokens"))
	if first(usage, usage.Keys()...) != nil {
		s.usage = usage
	}
	if model, ok := first(attrs, "gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "ai.model.id").(string); ok {
		o.run.Model = model
	}
	if provider, ok := first(attrs, "gen_ai.provider.name", "llm.provider", "ai.model.provider").(string); ok {
		o.run.Provider = provider
	}
	s.asksTool, s.reply = asksForTool(attrs), spanReply(attrs)
}

var toolRequest = regexp.MustCompile(`(?i)(tool|function)[-_]?(call|use)`)

func asksForTool(attrs object) bool {
	for key, value := range attrs.All() {
		switch key {
		case "gen_ai.response.finish_reasons", "gen_ai.output.messages", "gcp.vertex.agent.llm_response", "ai.response.finishReason":
			if toolRequest.MatchString(story.Known(value).Text()) {
				return true
			}
		default:
			if (strings.HasPrefix(key, "llm.output_messages.") || strings.HasPrefix(key, "gen_ai.completion.")) && toolRequest.MatchString(key) {
				return true
			}
		}
	}
	return false
}

// spanReply returns the text that the model answered with, if the span has it.
func spanReply(attrs object) *string {
	if reply, ok := first(attrs, "ai.response.text", "llm.output_messages.0.message.content", "gen_ai.completion.0.content").(string); ok && reply != redacted {
		return &reply
	}
	message := child(structured(first(attrs, "gcp.vertex.agent.llm_response")), "content")
	output := first(attrs, "gen_ai.output.messages")
	if encoded, ok := output.(string); ok {
		output, _ = jsjson.Parse([]byte(encoded))
	}
	if messages, _ := output.([]any); len(messages) > 0 {
		message = asObject(messages[len(messages)-1])
	}
	var words []string
	for _, item := range list(message, "parts") {
		part := asObject(item)
		if said, ok := first(part, "text", "content").(string); ok && cmp.Or(text(part, "type"), "text") == "text" && !flag(part, "thought") {
			words = append(words, said)
		}
	}
	if words == nil {
		return nil
	}
	return new(strings.Join(words, ""))
}
