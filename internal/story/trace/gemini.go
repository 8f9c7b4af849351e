package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// geminiReader reads Gemini's contents, as its API and its SDKs write them.
type geminiReader struct {
	*recorder
	listed  bool
	waiting map[string][]string // for each tool, the ids of the latest answer's calls that have no result
	turns   int                 // answers that no usage covers
}

func newGeminiReader(rec *recorder) reader { return &geminiReader{recorder: rec} }

// isContent tells Gemini's messages from others that have parts, which all have a type.
func isContent(o object) bool {
	parts := list(o, "parts")
	return len(parts) > 0 && !has(o, "content") && !has(asObject(parts[0]), "type", "part_kind", "kind")
}

func isGemini(record object) bool {
	contents := list(record, "contents", "history")
	return isContent(record) || len(contents) > 0 && isContent(asObject(contents[0])) || list(record, "candidates") != nil ||
		record != nil && (isGemini(child(record, "request")) || isGemini(child(record, "response")))
}

var (
	geminiEnvelope = wordsOf("contents history candidates request response tools toolConfig tool_config config automaticFunctionCallingHistory")
	quietParts     = wordsOf(`inlineData inline_data fileData file_data videoMetadata video_metadata mediaResolution media_resolution
		thought thoughtSignature thought_signature partMetadata part_metadata`)
)

func (g *geminiReader) read(record object) error {
	if has(record, "parts") {
		return g.content(record)
	}
	if !isGemini(record) {
		g.unknownKind("a record", strings.Join(record.Keys(), " "))
		return nil
	}
	if request := child(record, "request"); request != nil {
		if err := g.read(request); err != nil {
			return fmt.Errorf("request: %w", err)
		}
	}
	// A client that ran tools by itself keeps the whole conversation beside its last answer.
	if key := listKey(record, "contents", "history", "automaticFunctionCallingHistory", "automatic_function_calling_history"); len(list(record, key)) > 0 {
		if g.listed {
			return errSeveral
		}
		g.listed = true
		if err := eachIn(record, key, g.content); err != nil {
			return err
		}
	}
	if err := g.response(record); err != nil {
		return err
	}
	if response := child(record, "response"); response != nil {
		if err := g.read(response); err != nil {
			return fmt.Errorf("response: %w", err)
		}
	}
	g.unknownKeys(without(record, "automatic_function_calling_history"), geminiEnvelope)
	return nil
}

func (g *geminiReader) response(o object) error {
	if len(list(o, "candidates")) > 1 {
		return errChoices
	}
	return eachIn(o, "candidates", func(candidate object) error {
		g.facts.Model = cmp.Or(text(o, "modelVersion", "model_version"), g.facts.Model)
		if g.facts.FinishReason = text(candidate, "finishReason", "finish_reason"); strings.HasSuffix(g.facts.FinishReason, "_CALL") {
			g.gap(story.GapLost, "the model wrote a call that Gemini could not read")
		}
		usage := child(o, "usageMetadata", "usage_metadata")
		g.facts.Usage.Add(usageOf(jsjson.NewObject("input_tokens", first(usage, "promptTokenCount", "prompt_token_count"),
			"output_tokens", first(usage, "candidatesTokenCount", "candidates_token_count"),
			"total_tokens", first(usage, "totalTokenCount", "total_token_count"))))
		g.turns--
		return g.content(jsjson.NewObject("role", "model", "parts", first(child(candidate, "content"), "parts")))
	})
}

func (g *geminiReader) content(m object) error {
	role := cmp.Or(text(m, "role"), "user")
	if !slices.Contains([]string{"model", "user", "function", "tool", "system"}, role) || !has(m, "parts") {
		return fmt.Errorf("%w: a message has the role %.100q, and the keys %.100q", errUnknown, role, m.Keys())
	}
	if role == "model" {
		g.turn()
		g.turns, g.waiting = g.turns+1, map[string][]string{}
	}
	var said []string
	err := eachIn(m, "parts", func(part object) error {
		for key, value := range part.All() {
			var err error
			switch {
			case value == nil || quietParts[key] || flag(part, "thought") && key == "text":
			case key == "text" && role == "model":
				err = g.say(as[string](value))
			case key == "text":
				said = append(said, as[string](value))
			default:
				err = g.part(key, asObject(value))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if role == "user" && said != nil {
		g.user(strings.Join(said, "\n"))
	}
	g.unknownKeys(without(m, "parts"), nil)
	return err
}

const codeExecution = "code_execution"

func (g *geminiReader) part(kind string, o object) error {
	switch strings.ToLower(strings.ReplaceAll(kind, "_", "")) {
	case "functioncall":
		return g.ask(text(o, "id"), text(o, "name"), cmp.Or(arguments(o, "args"), noArguments(o)))
	case "executablecode":
		return g.ask("", codeExecution, story.Known(o))
	case "functionresponse":
		output := first(o, "response")
		// The API wants an object, so clients wrap any other result.
		if wrapper := asObject(output); wrapper.Len() == 1 && has(wrapper, "output", "result") {
			output = first(wrapper, "output", "result")
		}
		return g.answered(text(o, "id"), text(o, "name"), evidence.Unflagged(output, g.opts.ErrorPattern))
	case "codeexecutionresult":
		return g.answered("", codeExecution, evidence.Flagged(first(o, "output"), text(o, "outcome") != "OUTCOME_OK"))
	}
	g.unknownKind("a part", kind)
	return nil
}

// noArguments is the input of a call that leaves out args, as Gemini does when there are none.
func noArguments(call object) story.Value {
	if without(call, "id", "name", "args").Len() > 0 {
		return story.Value{}
	}
	return story.Known(&jsjson.Object{})
}

// ask records a call. Most have no id, and their results come in the same order.
func (g *geminiReader) ask(id, name string, input story.Value) error {
	if id = cmp.Or(id, fmt.Sprint("call-", g.calls+1)); g.waiting != nil {
		g.waiting[name] = append(g.waiting[name], id)
	}
	return g.call(id, name, input)
}

func (g *geminiReader) answered(id, name string, result story.Result) error {
	if waiting := g.waiting[name]; len(waiting) > 0 && !g.ids[id] {
		id = waiting[0]
	}
	if i := slices.Index(g.waiting[name], id); i >= 0 {
		g.waiting[name] = slices.Delete(g.waiting[name], i, i+1)
	}
	return g.result(cmp.Or(id, name), result)
}

func (g *geminiReader) finish() error {
	g.facts.Usage.Partial = g.facts.Usage.Partial || g.turns > 0 || g.gappy
	return nil
}
