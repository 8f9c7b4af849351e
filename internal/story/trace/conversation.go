package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// conversationReader reads lists of messages, in any of the formats that have them, and what is logged around such a list.
type conversationReader struct {
	*recorder
	responses words               // the ids of the responses that have been read
	waiting   map[string][]string // for each tool, the ids of Gemini's latest calls that have no result
}

func newConversationReader(rec *recorder) reader {
	return &conversationReader{recorder: rec, responses: words{}}
}

func isConversation(o object) bool {
	role, _ := langChainFields(o)
	return o.Has("role") || isContent(o) || isResponsesItem(o) || isAgentsItem(o) || role != "" || isEnvelope(o)
}

// The keys under which an envelope holds the messages that were sent to the model, and the model's answer.
var (
	// A Gemini client that ran tools by itself keeps the whole conversation beside its last answer.
	wholeHistory = []string{"automaticFunctionCallingHistory", "automatic_function_calling_history"}
	sentKeys     = slices.Concat(wholeHistory, []string{"messages", "history", "contents", "input"})
	answerKeys   = []string{"choices", "output", "candidates"}
)

// isEnvelope reports whether a record holds messages: a request, a response, or a log of both.
func isEnvelope(record object) bool {
	return record != nil && (listKey(record, sentKeys) != "" || listKey(record, answerKeys) != "" ||
		isEnvelope(record.Child("request")) || isEnvelope(record.Child("response")))
}

// listKey returns the first of keys that holds a list which is empty or starts with an object.
func listKey(o object, keys []string) (found string) {
	for _, key := range keys {
		if items := o.List(key); len(items) > 0 && asObject(items[0]) != nil {
			return key
		} else if items != nil && len(items) == 0 {
			found = key // a later key wins if its list is not empty
		}
	}
	return found
}

func (c *conversationReader) read(record object) {
	switch {
	case isContent(record):
		c.content(record)
	case record.Has("role"):
		c.message(record)
	case isAgentsItem(record):
		c.expect(openAIAgents)
		c.responsesItem(fromAgents(record))
	case fromLangChain(record) != nil:
		c.expect(langChain)
		c.message(fromLangChain(record))
	case isResponsesItem(record):
		c.responsesItem(record)
	case isEnvelope(record):
		c.envelope(record)
	default:
		c.unknownKind("a message or an item", record.Text("type"))
	}
}

// besideMessages are the harmless keys of an envelope: a request's settings, and what a benchmark expected.
var besideMessages = wordsOf(`tools functions tool_choice function_call response_format usage
	toolConfig tool_config config usageMetadata usage_metadata
	expected expected_actions expected_tool_calls expected_output reference ground_truth info`)

func (c *conversationReader) envelope(o object) {
	if id := o.Text("previous_response_id"); id != "" && !c.responses[id] || o.First("cachedContent", "cached_content") != nil ||
		o.Child("thread").First("previous_message_id") != nil {
		c.gap(story.GapEarlier, "the conversation continues an earlier response, whose calls are not in this trace")
	}
	if strings.HasPrefix(cmp.Or(o.Text("conversation"), o.Child("conversation").Text("id")), "conv_") {
		c.gap(story.GapEarlier, "the provider keeps the conversation, so its earlier calls may not be in this trace; save the list of its items")
	}
	sent, answered := listKey(o, sentKeys), listKey(o, answerKeys)
	if sent == "history" && answered == "output" { // the Agents SDK's result, whose output repeats the end of its history
		answered = ""
	}
	request, response := o.Child("request"), o.Child("response")
	read := []string{sent, answered}
	if len(response.List(wholeHistory...)) > 0 {
		read = append(read, "request")
	} else if isEnvelope(request) || request.Text("input", "contents") != "" {
		read = append(read, "request")
		c.within("request", func() { c.envelope(request) })
	}
	if len(o.List(sent)) > 0 {
		c.whole()
		c.each(o, sent, c.read)
	} else if prompt := o.Text("input", "contents", "messages"); prompt != "" {
		c.user(prompt)
	}
	if answered != "" {
		c.response(o, answered)
	} else if o.Has("usage") {
		// Usage beside a list of messages is the total for the list, unless the messages' own counts add up to more.
		if whole, added := wire.Usage(o.Child("usage")), c.facts.Usage.Total; added == nil || whole.Total != nil && *whole.Total >= *added {
			c.facts.Usage, c.uncounted = whole, 0
		}
	}
	c.facts.Model = cmp.Or(o.Text("model", "modelVersion", "model_version"), c.facts.Model)
	if answered == "" && isConversation(response) {
		read = append(read, "response")
		c.within("response", func() { c.read(response) })
	}
	c.unknownKeys(o.Without(read...), besideMessages)
}

// response reads a model's answer, which is at key.
func (c *conversationReader) response(o object, key string) {
	switch status := o.Text("status"); {
	case o.First("error") != nil:
		c.fail(unfinished(o.First("error")))
	case o.Text("object") == "response" && status != "" && status != "completed":
		c.failf("it is cut short: the response's status is %q", status)
	case key != "output" && len(o.List(key)) > 1:
		c.failf("it has several choices, and does not say which one the agent took")
	}
	earlier := c.uncounted
	c.answer, c.responses[o.Text("id")] = 0, true
	c.each(o, key, func(choice object) {
		switch m := choice.Child("message"); {
		case key == "output":
			c.read(choice)
		case key == "candidates":
			c.candidate(wire.CamelCased(choice))
		case m == nil:
			c.failf("no message; streamed chunks have to be joined into one first")
		default:
			m.Set("stop_reason", choice.Text("finish_reason"))
			c.message(m)
		}
	})
	c.facts.Usage.Add(wire.Usage(cmp.Or(o.Child("usage"), wire.CamelCased(o.Child("usageMetadata", "usage_metadata")))))
	c.uncounted = earlier
}

var systemMessageKeys = wordsOf("content tools functions")

// callMarkup is how models write a call for a harness that parses their text.
var callMarkup = []string{"<tool_call>", "<function_calls>", "<function=", "[TOOL_CALLS]", `"tool_use"`, `"tool-call"`}

func (c *conversationReader) message(m object) {
	switch role := m.Text("role"); {
	case role == "system" || role == "developer":
		c.unknownKeys(m, systemMessageKeys)
	case role == "assistant":
		c.modelTurn(m)
	case role != "user" && role != "tool" && role != "function":
		c.failf("%w: a message has the role %.100q", errUnknown, role)
	case role == "user" || m.List("content") != nil && !m.Has("tool_call_id"):
		c.userMessage(m, role == "user")
	default:
		result := wire.Result{Content: valueOf(m, "content")}
		result.Flag = max(wire.StatusOf(m.First("status")), wire.FlagOf(m.First("is_error")))
		if result.Flag == wire.Succeeded {
			result.Flag = wire.Omitted // frameworks write "success" by default, so content that reads as a failure is in doubt
		}
		c.result(cmp.Or(m.Text("tool_call_id"), m.Text("name")), result.Outcome(c.opts.ErrorPattern))
	}
}

// modelTurn reads one whole answer of the model. It notes a gap if the model tried to make a call that cannot be read.
func (c *conversationReader) modelTurn(m object) {
	if c.turn(); m.Has("usage") {
		c.facts.Usage.Add(wire.Usage(m.Child("usage")))
	} else {
		c.uncounted++
	}
	before := c.calls
	c.assistantMessage(m)
	if said := strings.Join(c.reply, ""); slices.ContainsFunc(callMarkup, func(markup string) bool { return strings.Contains(said, markup) }) {
		c.gap(story.GapUnread, "a message has a call written out in its text, where it cannot be read")
	}
	if reason := m.Text("stop_reason"); reason != "" && c.calls == before && callWord().MatchString(reason) {
		c.gap(story.GapLost, "a message stopped in order to call a tool, but the call is not in it")
	}
}
