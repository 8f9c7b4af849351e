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

// isContent tells Gemini's messages from others that have parts, which all have a type.
func isContent(o object) bool {
	parts := list(o, "parts")
	return len(parts) > 0 && !has(o, "content") && !has(asObject(parts[0]), "type", "part_kind", "kind")
}

// camelCased spells the keys of o as Gemini's API does. Its Python SDK writes function_call, and null for every field that is not set.
func camelCased(o object) object {
	spelt := &jsjson.Object{}
	for key, value := range o.All() {
		parts := strings.Split(key, "_")
		for i := 1; i < len(parts) && parts[i] != ""; i++ {
			parts[i] = strings.ToUpper(parts[i][:1]) + parts[i][1:]
		}
		if value != nil {
			spelt.Set(strings.Join(parts, ""), value)
		}
	}
	return spelt
}

var (
	quietParts    = wordsOf("inlineData fileData videoMetadata mediaResolution thought thoughtSignature partMetadata")
	candidateKeys = wordsOf("content")
)

// candidate reads an answer. The searches that Gemini made, and the pages that it read, are only noted beside its content.
func (c *conversationReader) candidate(o object) error {
	if c.facts.FinishReason = text(o, "finishReason"); callWord.MatchString(c.facts.FinishReason) {
		c.gap(story.GapLost, "the model wrote a call that Gemini could not read")
	}
	grounding := camelCased(child(o, "groundingMetadata"))
	queries, pages := list(grounding, "webSearchQueries"), list(camelCased(child(o, "urlContextMetadata")), "urlMetadata")
	var err error
	if len(queries) > 0 {
		err = c.call("search", "google_search", story.Known(jsjson.NewObject("queries", queries)))
		err = cmp.Or(err, c.result("search", story.Returned(story.Value{})))
	} else if len(pages) == 0 && len(list(grounding, "groundingChunks")) > 0 {
		c.gap(story.GapUnread, "the answer rests on a tool that Gemini ran and does not name")
	}
	var urls []any
	for _, page := range pages {
		urls = append(urls, first(asObject(page), "retrievedUrl", "retrieved_url"))
	}
	if urls != nil {
		err = cmp.Or(err, c.call("", "url_context", story.Known(jsjson.NewObject("urls", urls))))
	}
	err = cmp.Or(err, c.content(jsjson.NewObject("role", "model", "parts", first(child(o, "content"), "parts"))))
	c.unknownKeys(o, candidateKeys)
	c.unknownKeys(without(child(o, "content"), "parts"), nil)
	return err
}

func (c *conversationReader) content(m object) error {
	role := cmp.Or(text(m, "role"), "user")
	if !slices.Contains([]string{"model", "user", "function", "tool", "system"}, role) {
		return fmt.Errorf("%w: a message has the role %.100q", errUnknown, role)
	}
	if role == "model" {
		c.turn()
		c.uncounted, c.waiting = c.uncounted+1, map[string][]string{}
	}
	var said []string
	err := eachIn(m, "parts", func(part object) (err error) {
		for key, value := range camelCased(part).All() {
			switch {
			case err != nil || quietParts[key] || flag(part, "thought") && key == "text":
			case key == "text" && role == "model":
				err = c.say(as[string](value))
			case key == "text":
				said = append(said, as[string](value))
			default:
				err = c.geminiPart(key, asObject(value))
			}
		}
		return err
	})
	if role == "user" && said != nil {
		c.user(strings.Join(said, "\n"))
	}
	c.unknownKeys(without(m, "parts"), nil)
	return err
}

const codeExecution = "code_execution"

func (c *conversationReader) geminiPart(kind string, o object) error {
	switch kind {
	case "functionCall":
		input := arguments(o, "args")
		if without(camelCased(o), "id", "name").Len() == 0 { // Gemini leaves out args when there are none
			input = story.Known(&jsjson.Object{})
		}
		return c.ask(text(o, "id"), text(o, "name"), input)
	case "executableCode":
		return c.ask("", codeExecution, story.Known(o))
	case "functionResponse":
		// The API wants an object, so clients wrap any other result.
		if wrapper := child(o, "response"); wrapper.Len() == 1 && has(wrapper, "output", "result") {
			return c.answered(text(o, "id"), text(o, "name"), c.unflagged(wrapper, wrapper.Keys()[0]))
		}
		return c.answered(text(o, "id"), text(o, "name"), c.unflagged(o, "response"))
	case "codeExecutionResult":
		return c.answered("", codeExecution, evidence.Flagged(first(o, "output"), text(o, "outcome") != "OUTCOME_OK"))
	}
	c.unknownKind("a part", kind)
	return nil
}

// ask records a call. Most have no id, and their results come in the same order.
func (c *conversationReader) ask(id, name string, input story.Value) error {
	if id = cmp.Or(id, fmt.Sprint("call-", c.calls+1)); c.waiting != nil {
		c.waiting[name] = append(c.waiting[name], id)
	}
	return c.call(id, name, input)
}

func (c *conversationReader) answered(id, name string, result story.Result) error {
	if waiting := c.waiting[name]; len(waiting) > 0 && !c.ids[id] {
		id = waiting[0]
	}
	if i := slices.Index(c.waiting[name], id); i >= 0 {
		c.waiting[name] = slices.Delete(c.waiting[name], i, i+1)
	}
	return c.result(cmp.Or(id, name), result)
}
