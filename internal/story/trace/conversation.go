package trace

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// conversationReader reads lists of messages: OpenAI chat and Responses,
// Anthropic Messages, and the AI SDK's model messages.
type conversationReader struct {
	*recorder
	listed bool // a record held a whole message list
	turns  int  // messages from the agent that no usage has yet covered
}

func newConversationReader(rec *recorder) reader { return &conversationReader{recorder: rec} }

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
	c.settleReply()
	return nil
}

func (c *conversationReader) envelope(o object) error {
	if request := child(o, "request"); isEnvelope(request) {
		if err := c.envelope(request); err != nil {
			return fmt.Errorf("request: %w", err)
		}
	}
	if err := c.history(o); err != nil {
		return err
	}
	if list(o, "choices") != nil || list(o, "output") != nil {
		return c.response(o)
	}
	if has(o, "usage") {
		// Beside a whole conversation, usage is that of the whole conversation.
		c.addUsage(child(o, "usage"))
		c.turns = 0
	}
	c.run.Model = cmp.Or(text(o, "model"), c.run.Model)
	if response := child(o, "response"); isConversation(response) {
		if err := c.read(response); err != nil {
			return fmt.Errorf("response: %w", err)
		}
	}
	return nil
}

// history reads the messages that were sent to the model.
func (c *conversationReader) history(o object) error {
	key := "messages"
	if list(o, key) == nil {
		key = "input"
	}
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
		return fmt.Errorf("the model call failed: %s", callError(first(o, "error")).Message)
	}
	if status := text(o, "status"); text(o, "object") == "response" && status != "" && status != "completed" {
		return fmt.Errorf("it is cut short: the response's status is %q", status)
	}
	if len(list(o, "choices")) > 1 {
		return errors.New("it has several choices, and does not say which one the agent took")
	}
	earlier := c.turns
	c.batch = 0
	err := errors.Join(eachIn(o, "output", c.item), eachIn(o, "choices", func(choice object) error {
		if child(choice, "message") == nil {
			return errors.New("no message; streamed chunks have to be joined into one first")
		}
		c.run.FinishReason = text(choice, "finish_reason")
		return c.message(child(choice, "message"))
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

// callLike matches the names of keys and blocks that may carry a call. Skipping
// one that we cannot read would turn it into "no call".
var callLike = regexp.MustCompile(`(?i)tool|call|function|^parts$|kwargs`)

// messageKeys are the call-like keys of a message that are understood or harmless.
var messageKeys = []string{"tool_calls", "function_call", "tools", "tool_call_id", "tool_choice", "tool_name"}

func (c *conversationReader) message(m object) error {
	switch role := text(m, "role"); role {
	case "system", "developer":
		return nil
	case "user":
		return c.userContent(first(m, "content"), true)
	case "tool", "function":
		return c.toolMessage(m)
	case "assistant":
		c.turn()
		if has(m, "usage") {
			c.addUsage(child(m, "usage"))
		} else {
			c.turns++
		}
		return c.assistantMessage(m)
	default:
		return fmt.Errorf("a message has the unknown role %q", role)
	}
}

func (r *recorder) assistantMessage(m object) error {
	for key, value := range m.All() {
		if !slices.Contains(messageKeys, key) && callLike.MatchString(key) && !isEmpty(value) {
			return fmt.Errorf("a message has %q, which may hold calls in a form that is not known", key)
		}
	}
	r.run.Model = cmp.Or(text(m, "model"), r.run.Model)
	r.run.FinishReason = cmp.Or(text(m, "stop_reason"), r.run.FinishReason)
	if said, ok := first(m, "content", "refusal").(string); ok {
		r.say(said)
	} else if err := eachIn(m, "content", r.assistantBlock); err != nil {
		return err
	}
	if legacy := child(m, "function_call"); legacy != nil {
		// Before calls had ids, a result named its function.
		if err := r.call(text(legacy, "name"), text(legacy, "name"), arguments(legacy, "arguments")); err != nil {
			return err
		}
	}
	return eachIn(m, "tool_calls", r.chatCall)
}

func isEmpty(v any) bool {
	switch v := v.(type) {
	case []any:
		return len(v) == 0
	case object:
		return v.Len() == 0
	}
	return true // a scalar holds no call
}

func (r *recorder) chatCall(call object) error {
	if err := r.expect(openAIChat); err != nil {
		return err
	}
	if custom := child(call, "custom"); custom != nil {
		return r.call(text(call, "id"), text(custom, "name"), valueOf(custom, "input"))
	}
	function := cmp.Or(child(call, "function"), call)
	return r.call(text(call, "id"), text(function, "name"), arguments(function, "arguments", "args"))
}

func (r *recorder) toolMessage(m object) error {
	content := first(m, "content")
	if blocks, _ := content.([]any); !has(m, "tool_call_id") && blocks != nil {
		return eachIn(m, "content", r.resultBlock)
	}
	o := r.unflagged(flatten(content))
	if text(m, "status") == "error" || flag(m, "is_error") {
		o.err = callError(flatten(content))
	}
	return r.result(cmp.Or(text(m, "tool_call_id"), text(m, "name")), o)
}

// userContent reads a message with the user's role. It may hold only tool
// results, and its words count only if they are a person's.
func (r *recorder) userContent(content any, fromPerson bool) error {
	blocks, isList := content.([]any)
	said, spoke := content.(string)
	if !isList && !spoke {
		return fmt.Errorf("a user message has %s for its content", jsjson.TypeName(content))
	}
	var words []string
	err := eachObject(blocks, "content", func(block object) error {
		switch {
		case callLike.MatchString(text(block, "type")) || !has(block, "type"):
			return r.resultBlock(block)
		case !isTextBlock(block):
			spoke = true
		case !strings.HasPrefix(text(block, "text"), "<system-reminder>"):
			spoke, words = true, append(words, text(block, "text"))
		}
		return nil
	})
	if spoke && fromPerson {
		r.user(said + strings.Join(words, "\n"))
	}
	return err
}

// assistantBlock reads one block of an Anthropic or AI SDK message.
func (r *recorder) assistantBlock(b object) error {
	switch kind := text(b, "type"); {
	case isTextBlock(b):
		r.say(text(b, "text"))
	case kind == "refusal":
		r.say(text(b, "refusal"))
	case strings.HasSuffix(kind, "tool_use"):
		return cmp.Or(r.expect(anthropic), r.call(text(b, "id"), mcpName(text(b, "server_name"), text(b, "name")), arguments(b, "input")))
	case kind == "tool-call":
		return cmp.Or(r.expect(aiSDK), r.stepCall(b))
	case callLike.MatchString(kind) || kind == "":
		return r.resultBlock(b)
	}
	return nil
}

func (r *recorder) resultBlock(b object) error {
	switch kind := text(b, "type"); {
	case strings.HasSuffix(kind, "tool_result"):
		content := first(b, "content")
		if content == nil {
			content = ""
		}
		// A server tool reports failure by the type of its content, or by an exit code.
		exit := number(asObject(content), "return_code")
		failed := flag(b, "is_error") || strings.HasSuffix(text(asObject(content), "type"), "_error") || exit != nil && *exit != 0
		return r.result(text(b, "tool_use_id"), flagged(flatten(content), failed))
	case kind == "tool-result":
		return r.stepResult(b)
	case kind == "tool-error", kind == "tool-output-denied":
		return r.result(text(b, "toolCallId"), outcome{story.Value{}, callError(first(b, "error"))})
	case strings.HasPrefix(kind, "tool-approval-"):
		return nil
	default:
		return fmt.Errorf("a block of type %q may hold a call in a form that is not known", kind)
	}
}
