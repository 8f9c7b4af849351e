package trace

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// conversationReader reads lists of messages: OpenAI chat and Responses,
// Anthropic Messages, and the AI SDK's model messages.
type conversationReader struct {
	*recorder
	listed bool // a record held a whole message list
	turns  int  // messages from the agent that no usage has yet covered

	responses map[string]bool // the ids of those read so far
}

func newConversationReader(rec *recorder) reader {
	return &conversationReader{recorder: rec, responses: map[string]bool{}}
}

func isConversation(record object) bool {
	return has(record, "role") || isResponsesItem(record) || isEnvelope(record)
}

// isEnvelope reports whether a record holds messages: a request, a response, or a log of both.
func isEnvelope(record object) bool {
	return record != nil && (list(record, "messages") != nil || list(record, "choices") != nil ||
		list(record, "input") != nil || list(record, "output") != nil ||
		isEnvelope(child(record, "request")) || isEnvelope(child(record, "response")))
}

func (c *conversationReader) read(record object) error {
	if has(record, "role") || isResponsesItem(record) || !isEnvelope(record) {
		return c.item(record)
	}
	return c.envelope(record)
}

func (c *conversationReader) finish() error {
	c.run.Usage.Partial = c.run.Usage.Partial || c.turns > 0
	c.settle()
	return nil
}

func (c *conversationReader) envelope(o object) error {
	if id := text(o, "previous_response_id"); id != "" && !c.responses[id] {
		c.gap(story.GapEarlier, "the conversation continues an earlier response, whose calls are not in this trace")
	}
	if strings.HasPrefix(cmp.Or(text(o, "conversation"), text(child(o, "conversation"), "id")), "conv_") {
		c.gap(story.GapEarlier, "the conversation is kept by the provider, so its earlier calls may not be in this trace; save the list of its items")
	}
	request, response := child(o, "request"), child(o, "response")
	if isEnvelope(request) || text(request, "input") != "" {
		if err := c.envelope(request); err != nil {
			return fmt.Errorf("request: %w", err)
		}
		o = without(o, "request")
	}
	sent := "messages"
	if list(o, sent) == nil {
		sent = "input"
	}
	if err := c.history(o, sent); err != nil {
		return err
	}
	if list(o, "choices") != nil || list(o, "output") != nil {
		c.noteUnread(without(o, sent, "choices", "output"))
		return c.response(o)
	}
	if has(o, "usage") {
		c.wholeUsage(child(o, "usage"))
	}
	c.run.Model = cmp.Or(text(o, "model"), c.run.Model)
	if isConversation(response) {
		if err := c.read(response); err != nil {
			return fmt.Errorf("response: %w", err)
		}
		o = without(o, "response")
	}
	c.noteUnread(without(o, sent))
	return nil
}

// wholeUsage takes the usage beside a whole conversation as that of the whole
// conversation, unless its messages' own counts add up to more.
func (c *conversationReader) wholeUsage(usage object) {
	added := c.run.Usage
	c.run.Usage = story.Usage{}
	c.addUsage(usage)
	if whole := c.run.Usage.Total; added.Total != nil && (whole == nil || *whole < *added.Total) {
		c.run.Usage = added
		return
	}
	c.turns = 0
}

var callsKey = regexp.MustCompile(`(?i)^(tool|function)_?(calls|uses)$`)

// noteUnread looks through the rest of an envelope, which is mostly a logger's own
// notes. A call that is there may or may not be part of the run.
func (c *conversationReader) noteUnread(rest object) {
	for key, value := range rest.All() {
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		if callsKey.MatchString(key) && !isEmpty(value) || slices.ContainsFunc(items, makesCall) {
			c.gap(story.GapUnread, fmt.Sprintf("%.100q, beside the messages, holds calls that are not read", key))
		}
	}
}

// makesCall reports whether v is a message or a Responses item with a call in it.
func makesCall(v any) bool {
	o := asObject(v)
	return strings.HasSuffix(text(o, "type"), "_call") || !isEmpty(first(o, "tool_calls", "function_call")) ||
		slices.ContainsFunc(list(o, "content"), func(block any) bool { return callLike.MatchString(text(asObject(block), "type")) })
}

// history reads the messages that were sent to the model.
func (c *conversationReader) history(o object, key string) error {
	if prompt := text(o, key); prompt != "" {
		c.user(prompt)
	}
	if list(o, key) == nil {
		return nil
	}
	if c.listed {
		return errSeveral
	}
	c.listed = true
	return eachIn(o, key, c.read)
}

// response reads a chat completion or a Responses object.
func (c *conversationReader) response(o object) error {
	if first(o, "error") != nil {
		return fmt.Errorf("the model call failed: %s", evidence.Failed(first(o, "error")).Error.Message)
	}
	if status := text(o, "status"); text(o, "object") == "response" && status != "" && status != "completed" {
		return fmt.Errorf("it is cut short: the response's status is %q", status)
	}
	if len(list(o, "choices")) > 1 {
		return errors.New("it has several choices, and does not say which one the agent took")
	}
	earlier := c.turns
	c.answer, c.responses[text(o, "id")] = 0, true
	err := errors.Join(eachIn(o, "output", c.item), eachIn(o, "choices", func(choice object) error {
		if child(choice, "message") == nil {
			return errors.New("no message; streamed chunks have to be joined into one first")
		}
		m := without(child(choice, "message"))
		m.Set("stop_reason", text(choice, "finish_reason"))
		return c.message(m)
	}))
	c.addUsage(child(o, "usage"))
	c.turns = earlier
	c.run.Model = cmp.Or(text(o, "model"), c.run.Model)
	return err
}

func (c *conversationReader) item(o object) error {
	if has(o, "role") {
		return c.message(o)
	}
	return c.responsesItem(o)
}

func (c *conversationReader) message(m object) error {
	switch role := text(m, "role"); role {
	case "system", "developer":
		return nil
	case "user":
		return c.userContent(first(m, "content"), true)
	case "tool", "function":
		return c.toolMessage(m)
	case "assistant":
		if has(m, "messages") { // a response that a logger has merged with its request
			c.noteUnread(without(m, "content", "tool_calls"))
		}
		c.turn()
		if has(m, "usage") {
			c.addUsage(child(m, "usage"))
		} else {
			c.turns++
		}
		before := len(c.called)
		err := c.assistantMessage(m)
		c.noteLostCalls(m, len(c.called) > before)
		return err
	default:
		return fmt.Errorf("a message has the unknown role %q", role)
	}
}

// callMarkup is how models write a call for a harness that parses their text.
var callMarkup = []string{"<tool_call>", "<function_calls>", "<function=", "[TOOL_CALLS]", `"tool_use"`, `"tool-call"`}

// noteLostCalls looks for signs that the message just read made a call which it does not list.
func (c *conversationReader) noteLostCalls(m object, listsCalls bool) {
	for _, said := range c.reply {
		if slices.ContainsFunc(callMarkup, func(markup string) bool { return strings.Contains(said, markup) }) {
			c.gap(story.GapUnread, "a message has a call written out in its text, where it cannot be read")
		}
	}
	if !listsCalls && toolRequest.MatchString(text(m, "stop_reason")) {
		c.gap(story.GapLost, "a message stopped in order to call a tool, but the call is not in it")
	}
}
