package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// isContent reports whether o is a Gemini message. Other formats have parts too, but their parts have a type.
func isContent(o object) bool {
	parts := o.List("parts")
	return len(parts) > 0 && !o.Has("content") && !asObject(parts[0]).Has("type", "part_kind", "kind")
}

var quietParts = wordsOf("inlineData fileData videoMetadata mediaResolution thought thoughtSignature partMetadata")

// candidate reads an answer. Gemini lists its searches and the pages that it read in metadata, and not as parts.
func (c *conversationReader) candidate(o object) {
	if c.facts.FinishReason = o.Text("finishReason"); callWord().MatchString(c.facts.FinishReason) {
		c.gap(story.GapLost, "the model wrote a call that Gemini could not read")
	}
	grounding := wire.CamelCased(o.Child("groundingMetadata"))
	queries, pages := grounding.List("webSearchQueries"), wire.CamelCased(o.Child("urlContextMetadata")).List("urlMetadata")
	if len(queries) > 0 {
		c.call("search", "google_search", story.Known(jsjson.NewObject("queries", queries)))
		c.result("search", story.Returned(story.Value{}))
	} else if len(pages) == 0 && len(grounding.List("groundingChunks")) > 0 {
		c.gap(story.GapUnread, "the answer rests on a tool that Gemini ran and does not name")
	}
	var urls []any
	for _, page := range pages {
		urls = append(urls, asObject(page).First("retrievedUrl", "retrieved_url"))
	}
	if urls != nil {
		c.call("", "url_context", story.Known(jsjson.NewObject("urls", urls)))
	}
	c.content(jsjson.NewObject("role", "model", "parts", o.Child("content").First("parts")))
	c.unknownKeys(o, onlyContent)
	c.unknownKeys(o.Child("content").Without("parts"), nil)
}

func (c *conversationReader) content(m object) {
	c.expect(gemini)
	role := cmp.Or(m.Text("role"), "user")
	if !slices.Contains([]string{"model", "user", "function", "tool", "system"}, role) {
		c.failf("%w: a message has the role %.100q", errUnknown, role)
	}
	if role == "model" {
		c.turn()
		c.uncounted, c.waiting = c.uncounted+1, map[string][]string{}
	}
	var said []string
	c.each(m, "parts", func(part object) {
		for key, value := range wire.CamelCased(part).All() {
			switch {
			case quietParts[key] || part.Flag("thought") && key == "text":
			case key == "text" && role == "model":
				c.say(asText(value))
			case key == "text":
				said = append(said, asText(value))
			default:
				c.geminiPart(key, asObject(value))
			}
		}
	})
	if role == "user" && said != nil {
		c.user(strings.Join(said, "\n"))
	}
	c.unknownKeys(m.Without("parts"), nil)
}

const codeExecution = "code_execution"

func (c *conversationReader) geminiPart(kind string, o object) {
	switch kind {
	case "functionCall":
		call := wire.GeminiCall(o)
		c.ask(call.ID, call.Name, call.Input)
	case "executableCode":
		c.ask("", codeExecution, story.Known(o))
	case "functionResponse":
		result := wire.GeminiResult(o)
		c.answered(result.ID, result.Name, result.Outcome(c.opts.ErrorPattern))
	case "codeExecutionResult":
		c.answered("", codeExecution, evidence.Flagged(o.First("output"), o.Text("outcome") != "OUTCOME_OK"))
	default:
		c.unknownKind("a part", kind)
	}
}

// ask records a call. Most of Gemini's calls have no id, so a result belongs to the oldest waiting call of its tool.
func (c *conversationReader) ask(id, name string, input story.Value) {
	if id = cmp.Or(id, fmt.Sprint("call-", c.calls+1)); c.waiting != nil {
		c.waiting[name] = append(c.waiting[name], id)
	}
	c.call(id, name, input)
}

func (c *conversationReader) answered(id, name string, result story.Result) {
	if waiting := c.waiting[name]; len(waiting) > 0 && !c.ids[id] {
		id = waiting[0]
	}
	if i := slices.Index(c.waiting[name], id); i >= 0 {
		c.waiting[name] = slices.Delete(c.waiting[name], i, i+1)
	}
	c.result(cmp.Or(id, name), result)
}
