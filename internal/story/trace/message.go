package trace

import (
	"cmp"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// The vocabulary of messages, in every format that has them.
var (
	// messageKeys are read or harmless. Some loggers merge a request's tools into its answer.
	messageKeys = wordsOf(`role content tool_calls function_call usage tools tool_choice
		annotations citations logprobs reasoning_details thinking_blocks images`)
	onlyContent = wordsOf("content")
	textBlocks  = wordsOf("text input_text output_text")
	quietBlocks = wordsOf(`thinking redacted_thinking reasoning reasoning-file source file image document search_result
		container_upload fallback step-start tool-approval-request tool-approval-response`)
)

func (r *recorder) assistantMessage(m object) {
	r.facts.Model = cmp.Or(m.Text("model"), r.facts.Model)
	r.facts.FinishReason = cmp.Or(m.Text("stop_reason"), r.facts.FinishReason)
	if said, ok := m.First("content", "refusal").(string); ok {
		r.say(said)
	} else {
		r.each(m, "content", r.block)
	}
	// Some gateways put an empty function_call in every answer.
	if v := decoded(m.First("function_call")); !isEmpty(v) && asText(v) == "" {
		// Before calls had ids, a result named its function.
		r.call(asObject(v).Text("name"), asObject(v).Text("name"), arguments(asObject(v), "arguments"))
	}
	r.each(m, "tool_calls", r.chatCall)
	r.unknownKeys(m, messageKeys)
	if r.unknownLists(m, messageKeys); len(m.List("tools")) > 0 && asObject(m.List("tools")[0]) != nil && !m.Has("messages") {
		r.unknownKind("a list", "tools")
	}
}

func (r *recorder) chatCall(call object) {
	r.expect(openAIChat)
	function := cmp.Or(call.Child("function", "custom"), call)
	r.call(call.Text("id"), function.Text("name"), cmp.Or(valueOf(call.Child("custom"), "input"), arguments(function, "arguments", "args")))
}

// userMessage reads the tool results in a message. If fromPerson is set, it records the text as what the user said.
func (r *recorder) userMessage(m object, fromPerson bool) {
	var parts []string
	spoke := false
	note := func(said string) {
		if rest, ok := personsWords(said); ok {
			spoke, parts = true, append(parts, rest)
		}
	}
	switch content := m.First("content").(type) {
	case string:
		note(content)
	case []any:
		r.each(m, "content", func(b object) {
			switch kind := b.Text("type"); {
			case textBlocks[kind]:
				note(b.Text("text"))
			case kind == "" || strings.Contains(kind, "tool") || r.holdsCall("", b):
				r.block(b)
			default:
				spoke = true // a picture or a file
			}
		})
	default:
		r.failf("%w: a user message has %s for its content", errUnknown, jsjson.TypeName(content))
	}
	if spoke && fromPerson {
		r.user(strings.Join(parts, "\n"))
	}
	r.unknownKeys(m, onlyContent)
}

// notes matches the text that an agent's program inserts in a user message. A person's words may
// follow a system-reminder. The other two kinds of note take up the whole text.
var notes = lazy.Regexp(`(?s)^(?:<system-reminder>.*?</system-reminder>\s*|<(?:task-notification|local-command-stdout)>.*)+`)

// personsWords returns a user message's text without such notes, or false if that is all it holds.
func personsWords(said string) (string, bool) {
	if !strings.HasPrefix(said, "<") { // a fast path for most messages
		return said, true
	}
	rest := said[len(notes().FindString(said)):]
	return rest, rest != ""
}

// block reads one block of a message or of an AI SDK step.
func (r *recorder) block(b object) {
	switch kind := b.Text("type"); {
	case textBlocks[kind], kind == "refusal":
		r.say(b.Text("text", "refusal"))
	case kind == "compaction":
		r.compacted()
	case strings.HasSuffix(kind, "tool_use"):
		r.expect(anthropic)
		call := wire.Logged.AnthropicCall(b)
		r.call(call.ID, call.Name, call.Input)
	case strings.HasSuffix(kind, "tool_result"):
		result := wire.AnthropicResult(b)
		if result.Flag == wire.Omitted && r.flagsAll {
			result.Flag = wire.Succeeded
		}
		r.result(result.ID, result.Outcome(r.opts.ErrorPattern))
	case kind == "tool-call":
		r.expect(aiSDK)
		r.stepCall(b)
	case kind == "tool-result":
		r.stepResult(b)
	case kind == "tool-error", kind == "tool-output-denied":
		r.result(b.Text("toolCallId"), evidence.Failed(b.First("error")))
	case !quietBlocks[kind]:
		r.unknownKind("a block", cmp.Or(kind, strings.Join(b.Keys(), " ")))
	}
}
