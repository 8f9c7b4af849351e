package trace

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// callLike matches the names of keys and blocks that may carry a call. Skipping
// one that we cannot read would turn it into "no call".
var callLike = regexp.MustCompile(`(?i)tool|call|function|^parts$|kwargs`)

// messageKeys are the call-like keys of a message that are understood or harmless.
var messageKeys = []string{"tool_calls", "function_call", "tool_call_id", "tool_choice", "tool_name"}

func (r *recorder) assistantMessage(m object) error {
	for key, value := range m.All() {
		defines := key == "tools" && has(m, "messages") // in a response that a logger has merged with its request
		if !defines && !slices.Contains(messageKeys, key) && callLike.MatchString(key) && !isEmpty(value) {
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
	if v := first(m, "function_call"); !isEmpty(v) {
		// Before calls had ids, a result named its function.
		legacy := structured(v)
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
	case string:
		return !strings.Contains(v, "{") // or it may be calls as JSON text
	}
	return true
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
	o := r.unflagged(m, "content")
	if text(m, "status") == "error" || flag(m, "is_error") {
		o = failing(o, evidence.Flatten(content))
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
	if spoke {
		said, spoke = personsWords(said)
	}
	var words []string
	err := eachObject(blocks, "content", func(block object) error {
		switch {
		case callLike.MatchString(text(block, "type")) || !has(block, "type"):
			return r.resultBlock(block)
		case !isTextBlock(block):
			spoke = true
		default:
			if part, ok := personsWords(text(block, "text")); ok {
				spoke, words = true, append(words, part)
			}
		}
		return nil
	})
	if spoke && fromPerson {
		r.user(said + strings.Join(words, "\n"))
	}
	return err
}

// The program that runs an agent writes notes in the user's name. A reminder may stand before
// a person's words; the others fill their text.
var (
	leadingReminders = regexp.MustCompile(`(?s)^(?:<system-reminder>.*?</system-reminder>\s*)+`)
	wholeNote        = regexp.MustCompile(`^<(?:task-notification|local-command-stdout)>`)
)

// personsWords returns a user message's text without such notes, or false if that is all it holds.
func personsWords(said string) (string, bool) {
	rest := leadingReminders.ReplaceAllLiteralString(said, "")
	if wholeNote.MatchString(rest) || rest == "" && said != "" {
		return "", false
	}
	return rest, true
}

// assistantBlock reads one block of an Anthropic or AI SDK message.
func (r *recorder) assistantBlock(b object) error {
	switch kind := text(b, "type"); {
	case isTextBlock(b):
		r.say(text(b, "text"))
	case kind == "refusal":
		r.say(text(b, "refusal"))
	case kind == "compaction" && len(r.called) == 0:
		r.Gap(compacted)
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
		return r.result(text(b, "tool_use_id"), evidence.Flagged(evidence.Flatten(content), failed))
	case kind == "tool-result":
		return r.stepResult(b)
	case kind == "tool-error", kind == "tool-output-denied":
		return r.result(text(b, "toolCallId"), evidence.Failed(first(b, "error")))
	case strings.HasPrefix(kind, "tool-approval-"):
		return nil
	default:
		return fmt.Errorf("a block of type %q may hold a call in a form that is not known", kind)
	}
}

// arguments reads a call's input from the first of keys that is present. In
// these places a string is JSON text, and an empty one means no arguments.
func arguments(o object, keys ...string) story.Value {
	v := first(o, keys...)
	said, isText := v.(string)
	switch {
	case v == nil:
		return story.Value{}
	case !isText:
		return story.Known(v)
	case strings.TrimSpace(said) == "":
		return story.Known(&jsjson.Object{})
	}
	parsed, ok := story.ParseText(said)
	if !ok {
		return story.Unreadable(said)
	}
	return story.Known(parsed)
}

// valueOf returns the first of keys that is present, as it is.
func valueOf(o object, keys ...string) story.Value {
	for _, key := range keys {
		if v, ok := o.Get(key); ok {
			return story.Known(v)
		}
	}
	return story.Value{}
}

func isTextBlock(block object) bool {
	kind := text(block, "type")
	return has(block, "text") && (kind == "text" || kind == "input_text" || kind == "output_text")
}

// mcpName spells a server's tool as hosts do, which matchers know by its bare name too.
func mcpName(server, tool string) string {
	if server == "" || tool == "" {
		return tool
	}
	return "mcp__" + server + "__" + tool
}
