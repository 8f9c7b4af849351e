package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// conversationReader reads lists of messages, in any of the formats that have them, and what is logged around such a list.
type conversationReader struct {
	*recorder
	listed    bool                // a record held a whole message list
	responses words               // the ids of those read so far
	waiting   map[string][]string // for each tool, the ids of Gemini's latest calls that have no result
}

func newConversationReader(rec *recorder) reader {
	return &conversationReader{recorder: rec, responses: words{}}
}

func isConversation(record object) bool { return isItem(record) || isEnvelope(record) }

func isItem(record object) bool {
	role, _ := langChainFields(record)
	return has(record, "role") || isContent(record) || isResponsesItem(record) || isAgentsItem(record) || role != ""
}

// Where an envelope has what was sent to the model, and its answer.
var (
	// A Gemini client that ran tools by itself keeps the whole conversation beside its last answer.
	wholeHistory = []string{"automaticFunctionCallingHistory", "automatic_function_calling_history"}
	sentKeys     = slices.Concat(wholeHistory, []string{"messages", "history", "contents", "input"})
	answerKeys   = []string{"choices", "output", "candidates"}
)

// isEnvelope reports whether a record holds messages: a request, a response, or a log of both.
func isEnvelope(record object) bool {
	return record != nil && (listKey(record, sentKeys) != "" || listKey(record, answerKeys) != "" ||
		isEnvelope(child(record, "request")) || isEnvelope(child(record, "response")))
}

// listKey returns the first of keys that holds a list which is empty or starts with an object.
func listKey(o object, keys []string) (found string) {
	for _, key := range keys {
		if items := list(o, key); len(items) > 0 && asObject(items[0]) != nil {
			return key
		} else if items != nil && len(items) == 0 {
			found = key // unless a later one has something in it
		}
	}
	return found
}

func (c *conversationReader) read(record object) error {
	switch {
	case isContent(record):
		return cmp.Or(c.expect(gemini), c.content(record))
	case has(record, "role"):
		return c.message(record)
	case isAgentsItem(record):
		return cmp.Or(c.expect(openAIAgents), c.responsesItem(fromAgents(record)))
	case fromLangChain(record) != nil:
		return cmp.Or(c.expect(langChain), c.message(fromLangChain(record)))
	case !isItem(record) && isEnvelope(record):
		return c.envelope(record)
	}
	return c.responsesItem(record)
}

// besideMessages are the harmless keys of an envelope: a request's settings, and what a benchmark expected.
var besideMessages = wordsOf(`tools functions tool_choice function_call response_format usage
	toolConfig tool_config config usageMetadata usage_metadata
	expected expected_actions expected_tool_calls expected_output reference ground_truth info`)

func (c *conversationReader) envelope(o object) error {
	if id := text(o, "previous_response_id"); id != "" && !c.responses[id] || first(o, "cachedContent", "cached_content") != nil ||
		first(child(o, "thread"), "previous_message_id") != nil {
		c.gap(story.GapEarlier, "the conversation continues an earlier response, whose calls are not in this trace")
	}
	if strings.HasPrefix(cmp.Or(text(o, "conversation"), text(child(o, "conversation"), "id")), "conv_") {
		c.gap(story.GapEarlier, "the provider keeps the conversation, so its earlier calls may not be in this trace; save the list of its items")
	}
	sent, answered := listKey(o, sentKeys), listKey(o, answerKeys)
	if sent == "history" && answered == "output" { // the Agents SDK's result, whose output repeats the end of its history
		answered = ""
	}
	request, response := child(o, "request"), child(o, "response")
	read := []string{sent, answered}
	if len(list(response, wholeHistory...)) > 0 {
		read = append(read, "request")
	} else if isEnvelope(request) || text(request, "input", "contents") != "" {
		if err := c.envelope(request); err != nil {
			return fmt.Errorf("request: %w", err)
		}
		read = append(read, "request")
	}
	if err := c.history(o, sent); err != nil {
		return err
	}
	if answered != "" {
		if err := c.response(o, answered); err != nil {
			return err
		}
	} else if has(o, "usage") {
		// The usage beside a whole conversation is that of all of it, unless its messages' own counts add up to more.
		if whole, added := usageOf(child(o, "usage")), c.facts.Usage.Total; added == nil || whole.Total != nil && *whole.Total >= *added {
			c.facts.Usage, c.uncounted = whole, 0
		}
	}
	c.facts.Model = cmp.Or(text(o, "model", "modelVersion", "model_version"), c.facts.Model)
	if answered == "" && isConversation(response) {
		if err := c.read(response); err != nil {
			return fmt.Errorf("response: %w", err)
		}
		read = append(read, "response")
	}
	c.unknownKeys(without(o, read...), besideMessages)
	return nil
}

// history reads the messages that were sent to the model.
func (c *conversationReader) history(o object, key string) error {
	if len(list(o, key)) == 0 {
		if prompt := text(o, "input", "contents", "messages"); prompt != "" {
			c.user(prompt)
		}
		return nil
	}
	if c.listed {
		return errSeveral
	}
	c.listed = true
	return eachIn(o, key, c.read)
}

// response reads a model's answer, which is at key.
func (c *conversationReader) response(o object, key string) error {
	switch status := text(o, "status"); {
	case first(o, "error") != nil:
		return unfinished(first(o, "error"))
	case text(o, "object") == "response" && status != "" && status != "completed":
		return fmt.Errorf("it is cut short: the response's status is %q", status)
	case key != "output" && len(list(o, key)) > 1:
		return errors.New("it has several choices, and does not say which one the agent took")
	}
	earlier := c.uncounted
	c.answer, c.responses[text(o, "id")] = 0, true
	err := eachIn(o, key, func(choice object) error {
		switch {
		case key == "output":
			return c.read(choice)
		case key == "candidates":
			return cmp.Or(c.expect(gemini), c.candidate(camelCased(choice)))
		case child(choice, "message") == nil:
			return errors.New("no message; streamed chunks have to be joined into one first")
		}
		m := without(child(choice, "message"))
		m.Set("stop_reason", text(choice, "finish_reason"))
		return c.message(m)
	})
	c.facts.Usage.Add(usageOf(cmp.Or(child(o, "usage"), camelCased(child(o, "usageMetadata", "usage_metadata")))))
	c.uncounted = earlier
	return err
}

var systemMessageKeys = wordsOf("content tools functions")

// callMarkup is how models write a call for a harness that parses their text.
var callMarkup = []string{"<tool_call>", "<function_calls>", "<function=", "[TOOL_CALLS]", `"tool_use"`, `"tool-call"`}

func (c *conversationReader) message(m object) error {
	switch role := text(m, "role"); role {
	case "system", "developer":
		c.unknownKeys(m, systemMessageKeys)
		return nil
	case "user":
		return c.userMessage(m, true)
	case "tool", "function":
		if list(m, "content") != nil && !has(m, "tool_call_id") {
			return c.userMessage(m, false)
		}
		result := c.unflagged(m, "content")
		if text(m, "status") == "error" || flag(m, "is_error") {
			result = failing(result, evidence.Flatten(first(m, "content")))
		} else if result.Status == story.StatusError && (text(m, "status") == "success" || has(m, "is_error")) {
			result = story.Result{Status: story.StatusUnknown, Output: result.Output} // its flag and its content disagree
		}
		return c.result(cmp.Or(text(m, "tool_call_id"), text(m, "name")), result)
	case "assistant":
	default:
		return fmt.Errorf("%w: a message has the role %.100q", errUnknown, role)
	}
	if c.turn(); has(m, "usage") {
		c.facts.Usage.Add(usageOf(child(m, "usage")))
	} else {
		c.uncounted++
	}
	before := c.calls
	err := c.assistantMessage(m)
	for _, said := range c.reply {
		if slices.ContainsFunc(callMarkup, func(markup string) bool { return strings.Contains(said, markup) }) {
			c.gap(story.GapUnread, "a message has a call written out in its text, where it cannot be read")
		}
	}
	if reason := text(m, "stop_reason"); reason != "" && c.calls == before && callWord.MatchString(reason) {
		c.gap(story.GapLost, "a message stopped in order to call a tool, but the call is not in it")
	}
	return err
}
