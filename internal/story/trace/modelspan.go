package trace

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

var modelOperations = []string{"chat", "generate_content", "text_completion"}

// isModelOperation knows the AI SDK's names for one call to a model.
func isModelOperation(id string) bool {
	return strings.HasSuffix(id, ".doGenerate") || strings.HasSuffix(id, ".doStream")
}

// describe reads a span that is not a tool call. Tool definitions and a model's
// requests for tools are not calls: nothing says that they were carried out.
func (o *otlpReader) describe(s *span, attrs object) {
	s.model = slices.Contains(modelOperations, text(attrs, "gen_ai.operation.name")) || text(attrs, "openinference.span.kind") == "LLM" ||
		isModelOperation(text(attrs, "ai.operationId"))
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

// requestedTools returns the longest list of requests, since a span may give them in several conventions.
func requestedTools(attrs object, parts []any) []request {
	lists := map[string][]request{}
	note := func(convention, name, id string) {
		if name != "" {
			lists[convention] = append(lists[convention], request{name, id})
		}
	}
	for key := range attrs.All() {
		if found := requestedName.FindStringSubmatch(key); found != nil {
			call := strings.TrimSuffix(strings.TrimSuffix(key, "name"), "function.")
			note(found[1], text(attrs, key), text(attrs, call+"id"))
		}
	}
	for _, item := range parts {
		part := asObject(item)
		if text(part, "type") == "tool_call" {
			note("parts", text(part, "name"), text(part, "id"))
		}
		call := asObject(first(part, "function_call", "functionCall"))
		note("parts", text(call, "name"), text(call, "id"))
	}
	for _, item := range encodedList(attrs, "ai.response.toolCalls") {
		note("ai", text(asObject(item), "toolName"), text(asObject(item), "toolCallId"))
	}
	var longest []request
	for _, convention := range slices.Sorted(maps.Keys(lists)) {
		if len(lists[convention]) > len(longest) {
			longest = lists[convention]
		}
	}
	return longest
}

// encodedList returns the attribute at key if it is a list or the JSON text of one.
func encodedList(attrs object, key string) []any {
	v := first(attrs, key)
	if parsed, ok := story.ParseText(v); ok {
		v = parsed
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
