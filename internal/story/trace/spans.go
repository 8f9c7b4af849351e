package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// A convention names a span's operation in one attribute. An operation in none of its lists is a gap.
type convention struct {
	attribute          string
	tool, model, quiet words
}

var conventions = []convention{
	{"gen_ai.operation.name", wordsOf("execute_tool tool_call"), wordsOf("chat generate_content text_completion llm_call"),
		wordsOf(`invoke_agent create_agent invoke_workflow agent_step embeddings retrieval rerank
			execute_event_loop_cycle agent_call schedule_tool_calls system_prompt user_prompt`)},
	{"openinference.span.kind", wordsOf("tool"), wordsOf("llm"),
		wordsOf("agent chain retriever embedding reranker guardrail evaluator prompt")},
	{"ai.operationId", wordsOf("ai.toolcall"), wordsOf("dogenerate dostream"),
		wordsOf("ai.generatetext ai.streamtext ai.generateobject ai.streamobject ai.embed ai.embedmany ai.rerank doembed dorerank")},
}

// The attributes that hold each fact, in every convention.
var (
	toolName   = []string{"gen_ai.tool.name", "tool.name", "ai.toolCall.name"}
	toolID     = []string{"gen_ai.tool.call.id", "gen_ai.tool.call_id", "tool_call.id", "tool.id", "ai.toolCall.id"}
	toolInput  = []string{"gen_ai.tool.call.arguments", adkInput, "ai.toolCall.args", "ai.toolCall.input"}
	toolOutput = []string{"gen_ai.tool.call.result", adkOutput, "ai.toolCall.result", "ai.toolCall.output", "output.value"}
	threadID   = []string{"gen_ai.conversation.id", "session.id", "ai.telemetry.metadata.sessionId", "ai.telemetry.metadata.threadId"}
	modelName  = []string{"gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "ai.model.id"}
	provider   = []string{"gen_ai.provider.name", "llm.provider", "ai.model.provider"}
	replyText  = []string{"ai.response.text", "llm.output_messages.0.message.content", "gen_ai.completion.0.content"}
	tokensIn   = []string{"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt",
		"ai.usage.inputTokens", "ai.usage.promptTokens"}
	tokensOut = []string{"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion",
		"ai.usage.outputTokens", "ai.usage.completionTokens"}
	answerOrEnd = []string{"gen_ai.output.messages", "gcp.vertex.agent.llm_response",
		"gen_ai.response.finish_reasons", "ai.response.finishReason", "llm.finish_reason", "gen_ai.completion.0.finish_reason"}
)

const (
	adkInput, adkOutput = "gcp.vertex.agent.tool_call_args", "gcp.vertex.agent.tool_response"
	executeTool         = "execute_tool"
	mergedTools         = "(merged tools)" // the span in which Google's ADK repeats a batch of parallel calls
	redacted            = "__REDACTED__"   // what OpenInference writes in place of a value that it is told to hide
)

// toolWord matches the name of a span, or of an attribute, that speaks of one tool or of calling one.
var toolWord = lazy.Regexp(`(?i)(^|[^a-z])tool([^a-z]|$)|tools?.?call|function.?call`)

// describe reads a span's attributes.
func (s *span) describe(name string, attrs object) {
	isTool, operation := false, ""
	for _, c := range conventions {
		named := strings.ToLower(attrs.Text(c.attribute))
		if i := strings.LastIndex(named, ".do"); i >= 0 {
			named = named[i+1:]
		}
		if operation = cmp.Or(operation, named); named != "" && !c.tool[named] && !c.model[named] && !c.quiet[named] {
			s.unknown = named
		}
		isTool, s.model = isTool || c.tool[named], s.model || c.model[named]
		s.nested = s.nested || named == "agent_step" || c.attribute == "ai.operationId" && (c.tool[named] || c.model[named])
	}
	isTool = isTool || attrs.Has("ai.toolCall.name") ||
		operation == "" && (attrs.Has("gen_ai.tool.name", adkInput) || strings.HasPrefix(name, executeTool+" "))
	s.agentic = isTool || operation != "" || attrs.Has("gen_ai.system", "gen_ai.request.model")
	s.thread, s.invokes = attrs.Text(threadID...), operation == "invoke_agent" || operation == "invoke_workflow"
	switch {
	case attrs.Text("gen_ai.tool.name") == mergedTools:
	case isTool:
		s.model, s.call = false, s.toolCall(name, attrs)
	case s.agentic:
		s.answer(attrs)
	case toolWord().MatchString(name) || slices.ContainsFunc(attrs.Keys(), func(key string) bool {
		return toolWord().MatchString(key) || strings.EqualFold(attrs.Text(key), "tool")
	}):
		s.unknown = name // it is in no convention that is known
	}
}

// note reads one of a span's events, as JSON. Older conventions put a model's answer there.
func (s *span) note(event string) {
	s.asksTool = s.asksTool || s.model && strings.Contains(event, `"gen_ai.choice"`) && callWord().MatchString(event)
	if s.isCall() && s.call.Status == story.StatusSuccess && strings.Contains(event, `:"exception"`) {
		s.call.Status = story.StatusUnknown // the tool threw, and nobody set the span's status
	}
}

func (s *span) toolCall(name string, attrs object) *story.Call {
	// With content capture off, ADK writes "{}" for both, which is not what was sent.
	if attrs.Text(adkInput) == "{}" && attrs.Text(adkOutput) == "{}" {
		attrs = attrs.Without(adkInput, adkOutput)
	}
	call := &story.Call{
		ID:     cmp.Or(attrs.Text(toolID...), s.id),
		Name:   cmp.Or(attrs.Text(toolName...), strings.TrimSpace(strings.TrimPrefix(name, executeTool))),
		Input:  cmp.Or(arguments(attrs, toolInput...), frameworkInput(attrs)),
		Status: story.StatusUnknown, StartedAt: timeText(s.start), EndedAt: timeText(s.end),
	}
	if !s.start.IsZero() && !s.end.Before(s.start) {
		call.DurationMs = new(float64(s.end.Sub(s.start)) / 1e6)
	}
	result := story.Returned(story.Value{})
	if output := attrs.First(toolOutput...); output != nil && output != redacted {
		result = frameworkResult(output)
	} else if attrs.Text("gen_ai.operation.name") == "tool_call" { // Gemini CLI's status says only that the span ended
		call.Input = arguments(asObject(decoded(attrs.First("gen_ai.input.messages"))), "args")
		if status := asObject(decoded(attrs.First("gen_ai.output.messages"))).Text("status"); status == "" {
			result.Status = story.StatusUnknown
		} else if status != "success" {
			result = evidence.Failed(status)
		}
		if attrs.Text(toolName...) == "" {
			s.unknown = name
		}
	}
	if s.failure != nil {
		result.Status, result.Error = story.StatusError, s.failure
	}
	if !s.end.IsZero() || result.Error != nil {
		call.SetResult(result)
	}
	return call
}

// frameworkInput reads what OpenInference records: what the framework passed to the
// tool. Positional arguments are unreadable, because an args filter would miss them.
func frameworkInput(attrs object) story.Value {
	v := decoded(attrs.First("input.value"))
	input := asObject(v)
	switch isCall := input.Child("kwargs") != nil && input.Without("args", "kwargs", "sanitize_inputs_outputs").Len() == 0; {
	case input == nil && attrs.Text("input.value") != "":
		return story.Unreadable(attrs.Text("input.value"))
	case isCall && len(input.List("args")) == 0:
		return story.Known(input.Child("kwargs")) // smolagents and LlamaIndex
	case isCall:
		return story.Unreadable(story.Known(input).Text())
	case input == nil:
		return story.Value{}
	}
	return story.Known(input)
}

// frameworkResult takes a result out of the wrapper that a framework returns it in.
// The wrapper may report a failure that the span's status does not.
func frameworkResult(output any) story.Result {
	o := asObject(decoded(output))
	if o.Text("type") == "tool" {
		o = cmp.Or(o.Child("data"), o)
	} else if serialized := cmp.Or(o.Child("output"), o); serialized.Has("lc") {
		o = serialized.Child("kwargs")
	}
	switch {
	case o.Has("tool_call_id") && o.Has("content"):
		return wire.Flagged(o.First("content"), wire.StatusOf(o.First("status")))
	case o.Has("tool_name") && o.Has("raw_output"):
		return wire.Flagged(o.First("raw_output"), wire.FlagOf(o.First("is_error")))
	}
	return wire.Flagged(output, wire.FlagOf(o.First("isError")))
}

// requestedName matches the attributes that name a tool in a model's answer, in OpenInference and older GenAI spans.
var requestedName = lazy.Regexp(`^(llm\.output_messages|gen_ai\.completion)\..*(tool_calls|function_call).*[._]name$`)

// callToken matches a JSON key or value such as "tool_calls". It does not match that word inside a longer text.
var callToken = lazy.Regexp(`(?i)(^|[^\\])"\w*(tool|function)[-_]?(call|use)s?"`)

// answer reads what a model or an agent answered. Its requests for tools are not calls: nothing says that they were carried out.
func (s *span) answer(attrs object) {
	s.modelName, s.provider = attrs.Text(modelName...), attrs.Text(provider...)
	usage := jsjson.NewObject("input_tokens", attrs.First(tokensIn...), "output_tokens", attrs.First(tokensOut...),
		"total_tokens", attrs.First("llm.token_count.total", "ai.usage.totalTokens"))
	s.usage, s.counted = wire.Usage(usage), usage.First(usage.Keys()...) != nil

	// A span may give the requests in several conventions, so the longest list counts.
	lists := map[string][]request{}
	note := func(convention, name, id string) {
		if name == "" {
			return
		}
		if lists[convention] = append(lists[convention], request{name, id}); len(lists[convention]) > len(s.requested) {
			s.requested = lists[convention]
		}
	}
	for key := range attrs.All() {
		if found := requestedName().FindStringSubmatch(key); found != nil {
			note(found[1], attrs.Text(key), attrs.Text(strings.TrimSuffix(strings.TrimSuffix(key, "name"), "function.")+"id"))
		}
		inAnswer := strings.HasPrefix(key, "llm.output_messages.") || strings.HasPrefix(key, "gen_ai.completion.")
		s.asksTool = s.asksTool || inAnswer && callWord().MatchString(key)
	}
	for _, item := range asList(decoded(attrs.First("ai.response.toolCalls"))) {
		note("ai", asObject(item).Text("toolName"), asObject(item).Text("toolCallId"))
	}
	message := decoded(attrs.First("gen_ai.output.messages", "gcp.vertex.agent.llm_response"))
	if messages := asList(message); len(messages) > 0 {
		message = messages[len(messages)-1]
	}
	for _, item := range cmp.Or(asObject(message).Child("content"), asObject(message)).List("parts") {
		part := asObject(item)
		kind := cmp.Or(part.Text("type"), "text")
		if call := cmp.Or(part.Child("function_call", "functionCall"), part); call != part || kind == "tool_call" {
			note("parts", call.Text("name"), call.Text("id"))
		} else if said, ok := part.First("text", "content").(string); ok && kind == "text" && !part.Flag("thought") {
			s.reply = new(*cmp.Or(s.reply, new("")) + said)
		}
	}
	if reply, ok := attrs.First(replyText...).(string); ok && reply != redacted {
		s.reply = &reply
	}
	for _, key := range answerOrEnd {
		s.asksTool = s.asksTool || len(s.requested) > 0 || callToken().MatchString(story.Known(decoded(attrs.First(key))).Text())
	}
}
