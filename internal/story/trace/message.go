package trace

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// The vocabulary of messages, in every format that has them.
var (
	// messageKeys are read or harmless. Some loggers merge a request's tools into its answer.
	messageKeys = wordsOf(`role content tool_calls function_call usage tools tool_choice
		annotations citations logprobs reasoning_details thinking_blocks images`)
	textBlocks  = wordsOf("text input_text output_text")
	quietBlocks = wordsOf(`thinking redacted_thinking reasoning reasoning-file source file image document search_result
		container_upload fallback step-start tool-approval-request tool-approval-response`)
)

func (r *recorder) assistantMessage(m object) error {
	r.facts.Model = cmp.Or(text(m, "model"), r.facts.Model)
	r.facts.FinishReason = cmp.Or(text(m, "stop_reason"), r.facts.FinishReason)
	var err error
	if said, ok := first(m, "content", "refusal").(string); ok {
		err = r.say(said)
	} else {
		err = eachIn(m, "content", r.block)
	}
	// Some gateways write one with every field empty in each answer.
	if v := decoded(first(m, "function_call")); !isEmpty(v) && err == nil && as[string](v) == "" {
		// Before calls had ids, a result named its function.
		err = r.call(text(asObject(v), "name"), text(asObject(v), "name"), arguments(asObject(v), "arguments"))
	}
	err = cmp.Or(err, eachIn(m, "tool_calls", r.chatCall))
	r.unknownKeys(m, messageKeys)
	for key, value := range m.All() {
		// In the model's own message, any other list of objects may be its calls.
		known := messageKeys[key] && (key != "tools" || has(m, "messages"))
		if items := as[[]any](value); len(items) > 0 && asObject(items[0]) != nil && !known {
			r.unknownKind("a message's list", key)
		}
	}
	return err
}

func (r *recorder) chatCall(call object) error {
	function := cmp.Or(child(call, "function", "custom"), call)
	input := cmp.Or(valueOf(child(call, "custom"), "input"), arguments(function, "arguments", "args"))
	return cmp.Or(r.expect(openAIChat), r.call(text(call, "id"), text(function, "name"), input))
}

// userMessage reads a message that may hold only tool results. Its words count only if they are a person's.
func (r *recorder) userMessage(m object, fromPerson bool) error {
	var parts []string
	spoke := false
	note := func(said string) {
		if rest, ok := personsWords(said); ok {
			spoke, parts = true, append(parts, rest)
		}
	}
	var err error
	switch content := first(m, "content").(type) {
	case string:
		note(content)
	case []any:
		err = eachIn(m, "content", func(b object) error {
			switch kind := text(b, "type"); {
			case textBlocks[kind]:
				note(text(b, "text"))
			case kind == "" || strings.Contains(kind, "tool") || r.holdsCall("", b):
				return r.block(b)
			default:
				spoke = true // a picture or a file
			}
			return nil
		})
	default:
		return fmt.Errorf("%w: a user message has %s for its content", errUnknown, jsjson.TypeName(content))
	}
	if spoke && fromPerson {
		r.user(strings.Join(parts, "\n"))
	}
	if m.Len() > 2 {
		r.unknownKeys(without(m, "content"), nil)
	}
	return err
}

// The program that runs an agent writes notes in the user's name. A reminder may stand before
// a person's words; the others fill their text.
var (
	leadingReminders = regexp.MustCompile(`(?s)^(?:<system-reminder>.*?</system-reminder>\s*)+`)
	wholeNotes       = []string{"<task-notification>", "<local-command-stdout>"}
)

// personsWords returns a user message's text without such notes, or false if that is all it holds.
func personsWords(said string) (string, bool) {
	if !strings.HasPrefix(said, "<") {
		return said, true
	}
	rest := leadingReminders.ReplaceAllLiteralString(said, "")
	if rest == "" || slices.ContainsFunc(wholeNotes, func(tag string) bool { return strings.HasPrefix(rest, tag) }) {
		return "", false
	}
	return rest, true
}

// block reads one block of a message or of an AI SDK step.
func (r *recorder) block(b object) error {
	switch kind := text(b, "type"); {
	case textBlocks[kind], kind == "refusal":
		return r.say(text(b, "text", "refusal"))
	case kind == "compaction":
		r.compacted()
	case strings.HasSuffix(kind, "tool_use"):
		return cmp.Or(r.expect(anthropic), r.call(text(b, "id"), mcpName(text(b, "server_name"), text(b, "name")), arguments(b, "input")))
	case strings.HasSuffix(kind, "tool_result"):
		// A server tool reports failure by the type of its content, or by an exit code.
		content := first(b, "content")
		exit := number(asObject(content), "return_code")
		failed := flag(b, "is_error") || strings.HasSuffix(text(asObject(content), "type"), "_error") || exit != nil && *exit != 0
		if content == nil {
			content = ""
		}
		return r.result(text(b, "tool_use_id"), evidence.Flagged(content, failed))
	case kind == "tool-call":
		return cmp.Or(r.expect(aiSDK), r.stepCall(b))
	case kind == "tool-result":
		return r.stepResult(b)
	case kind == "tool-error", kind == "tool-output-denied":
		return r.result(text(b, "toolCallId"), evidence.Failed(first(b, "error")))
	case !quietBlocks[kind]:
		r.unknownKind("a block", cmp.Or(kind, strings.Join(b.Keys(), " ")))
	}
	return nil
}

// mcpName spells a server's tool as hosts do, which matchers know by its bare name too.
func mcpName(server, tool string) string {
	if server == "" || tool == "" {
		return tool
	}
	return "mcp__" + server + "__" + tool
}
