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

func spanInput(attrs object) story.Value {
	if input := arguments(attrs, "gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "ai.toolCall.args", "ai.toolCall.input"); input != (story.Value{}) {
		return input
	}
	// OpenInference may hold a lone argument without its name, which would seem to match no args.
	if said, ok := first(attrs, "input.value").(string); ok && structured(said) == nil {
		return story.Unreadable(said)
	}
	return arguments(attrs, "input.value")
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
	parts := replyParts(attrs)
	s.requested, s.reply = requestedTools(attrs, parts), spanReply(attrs, parts)
	s.asksTool = len(s.requested) > 0 || asksForTool(attrs)
}

var toolRequest = regexp.MustCompile(`(?i)(tool|function)[-_]?(call|use)`)

// asksForTool finds a request even in a span that does not name the tool.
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

// requestedName matches the attributes that name a tool in a model's answer, in OpenInference and older GenAI spans.
var requestedName = regexp.MustCompile(`^(llm\.output_messages|gen_ai\.completion)\..*(tool_calls|function_call).*[._]name$`)

func requestedTools(attrs object, parts []any) []string {
	var names []string
	for key := range attrs.All() {
		if requestedName.MatchString(key) {
			names = append(names, text(attrs, key))
		}
	}
	for _, item := range slices.Concat(parts, encodedList(attrs, "ai.response.toolCalls")) {
		part := asObject(item)
		if text(part, "type") == "tool_call" {
			names = append(names, text(part, "name"))
		}
		names = append(names, text(part, "toolName"), text(asObject(first(part, "function_call", "functionCall")), "name"))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// encodedList returns the attribute at key if it is a list or the JSON text of one.
func encodedList(attrs object, key string) []any {
	v := first(attrs, key)
	if encoded, ok := v.(string); ok {
		v, _ = jsjson.Parse([]byte(encoded))
	}
	items, _ := v.([]any)
	return items
}

// replyParts returns the parts of the model's answer, in the conventions that have parts.
func replyParts(attrs object) []any {
	if messages := encodedList(attrs, "gen_ai.output.messages"); len(messages) > 0 {
		return list(asObject(messages[len(messages)-1]), "parts")
	}
	return list(child(structured(first(attrs, "gcp.vertex.agent.llm_response")), "content"), "parts")
}

// spanReply returns the text that the model answered with, if the span has it.
func spanReply(attrs object, parts []any) *string {
	if reply, ok := first(attrs, "ai.response.text", "llm.output_messages.0.message.content", "gen_ai.completion.0.content").(string); ok && reply != redacted {
		return &reply
	}
	var words []string
	for _, item := range parts {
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
