package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
)

// chatQuietKeys are the keys of a message, besides its content and calls, that hold no call.
var chatQuietKeys = []string{
	"role", "name", "refusal", "annotations", "audio", "images", "reasoning", "reasoning_content", "reasoning_details",
	"thinking", "thinking_blocks", "extra_content", "provider_specific_fields",
}

// chatQuietParts are the types of a content's parts that hold no call.
var chatQuietParts = []string{"text", "refusal", "thinking", "reference", "image_url"}

func chatRequest(r *Request, body object) {
	for _, tool := range objects(body, "tools") {
		if named := cmp.Or(child(tool, "function"), child(tool, "custom")); named != nil {
			r.Tools = append(r.Tools, Tool{text(named, "name"), get(named, "parameters")})
		} else if kind := text(tool, "type"); kind == "mcp" { // a gateway calls the server's tools, whatever their names
			r.Unseen = append(r.Unseen, AnyTool)
		} else { // such as openrouter:web_search
			r.Unseen = append(r.Unseen, kind[strings.LastIndex(kind, ":")+1:])
		}
	}
	for _, function := range objects(body, "functions") {
		r.Tools = append(r.Tools, Tool{text(function, "name"), get(function, "parameters")})
	}
	if child(body, "web_search_options") != nil {
		r.Unseen = append(r.Unseen, "web_search")
	}
	for _, m := range objects(body, "messages") {
		switch text(m, "role") {
		case "assistant":
			var earlier chatChoice
			earlier.read(&Answer{}, m, false)
			r.spoke(earlier.calls()...)
		case "tool", "function":
			call := Call{ID: text(m, "tool_call_id"), Name: text(m, "name")}
			r.result(Result{Call: call, Content: value(m, "content"), Replace: replaceText(m, "content")})
		case "user":
			r.heard(get(m, "content"))
		}
	}
}

func chatAnswer(a *Answer, body object) error {
	if len(objects(body, "choices")) == 0 {
		return errors.New("it has no choices")
	}
	_, err := chatChunks(a, []object{body}, false)
	return err
}

func chatStream(a *Answer, chunks []object) (whole bool, err error) {
	return chatChunks(a, chunks, true)
}

func chatChunks(a *Answer, chunks []object, streamed bool) (whole bool, err error) {
	var choices []*chatChoice
	byIndex := map[string]*chatChoice{}
	for _, chunk := range chunks {
		a.Model = cmp.Or(text(chunk, "model"), a.Model)
		if usage := cmp.Or(child(chunk, "usage"), child(child(chunk, "x_groq"), "usage")); usage != nil {
			a.Usage = tokens(usage, "prompt_tokens", "completion_tokens", "total_tokens")
			a.Usage.Reasoning = number(child(usage, "completion_tokens_details"), "reasoning_tokens")
		}
		for i, item := range objects(chunk, "choices") {
			index := cmp.Or(position(item, "index"), strconv.Itoa(i))
			if byIndex[index] == nil {
				byIndex[index] = &chatChoice{}
				choices = append(choices, byIndex[index])
			}
			c := byIndex[index]
			c.finish = cmp.Or(text(item, "finish_reason"), c.finish)
			// Some servers send both a delta and a message. A client reads the delta of a stream, and the message of a plain answer.
			if delta, message := child(item, "delta"), child(item, "message"); message == nil || streamed && delta.Len() > 0 {
				c.spoke = c.spoke || delta != nil
				c.read(a, delta, true)
			} else {
				c.spoke = true
				c.read(a, message, false)
			}
			a.failed(item)
		}
	}
	whole = len(choices) > 0
	var asked [][]Call
	for _, c := range choices {
		switch {
		case c.finish == "error":
			a.Failure = cmp.Or(a.Failure, "it ended its answer with an error")
		case !c.spoke:
			err = errors.New("one of its choices has no message")
		case len(c.pieces) == 0 && (c.finish == "tool_calls" || c.finish == "function_call"):
			a.Unknown = "a message that ends for calls and shows none"
		}
		whole = whole && c.finish != ""
		asked, a.Text, a.Finish = append(asked, c.calls()), cmp.Or(a.Text, c.text.String()), cmp.Or(a.Finish, c.finish)
	}
	a.choose(asked)
	if len(choices) == 0 && a.Failure == "" {
		a.Failure = CutShort
	}
	return whole, err
}

// A chatChoice gathers one message, whole or from its deltas.
type chatChoice struct {
	text   strings.Builder
	pieces []*chatCall
	open   map[string]*chatCall // by index
	spoke  bool
	finish string
}

type chatCall struct {
	id, name string
	input    []byte
	freeform bool
}

func (c *chatChoice) read(a *Answer, m object, isDelta bool) {
	for key, v := range m.All() {
		switch {
		case key == "content":
			said, _ := v.(string)
			c.text.WriteString(said)
			for _, part := range objects(m, key) {
				c.text.WriteString(text(part, "text"))
				if kind := text(part, "type"); !slices.Contains(chatQuietParts, kind) {
					a.unknown("a part of type", kind, part)
				}
			}
		case key == "tool_calls" && isList(m, key):
			for _, call := range objects(m, key) {
				c.add(position(call, "index"), text(call, "id"), call, isDelta)
			}
		case key == "function_call" && asObject(v) != nil:
			// Some servers send this, empty, beside tool_calls.
			if legacy := asObject(v); text(legacy, "name")+text(legacy, "arguments") != "" {
				c.add(key, "", legacy, isDelta)
			}
		case !slices.Contains(chatQuietKeys, key):
			a.unknown("a message with the key", key, v)
		}
	}
}

// endsBefore reports whether a piece with this call's index starts another call. Some servers give every call
// the same index, or none. A new call then shows by a name that comes with a new id, or after whole arguments.
func (c *chatCall) endsBefore(id, name, input string) bool {
	newID := id != "" && c.id != "" && id != c.id
	return name != "" && (newID || (input != "" || name != c.name) && json.Valid(c.input))
}

// add takes a call, or a piece of one.
func (c *chatChoice) add(index, id string, o object, isDelta bool) {
	named, inputKey := cmp.Or(child(o, "function"), o), "arguments"
	if custom := child(o, "custom"); custom != nil && text(named, "name")+text(named, "arguments") == "" {
		named, inputKey = custom, "input"
	}
	name, piece := text(named, "name"), text(named, inputKey)
	if v := get(named, inputKey); v != nil && v != any(piece) {
		piece = story.Known(v).Text()
	}
	call := c.open[index]
	if !isDelta || call == nil || call.endsBefore(id, name, piece) {
		call = &chatCall{freeform: inputKey == "input"}
		if c.open == nil {
			c.open = map[string]*chatCall{}
		}
		c.open[index], c.pieces = call, append(c.pieces, call)
	}
	if name != call.name {
		call.name += name
	}
	call.id, call.input = cmp.Or(call.id, id), append(call.input, piece...)
}

func (c *chatChoice) calls() []Call {
	calls := make([]Call, len(c.pieces))
	for i, call := range c.pieces {
		calls[i] = Call{call.id, call.name, story.Known(string(call.input))}
		if !call.freeform {
			calls[i].Input = arguments(string(call.input))
		}
	}
	return calls
}
