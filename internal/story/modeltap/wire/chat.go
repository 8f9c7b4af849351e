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
	for _, tool := range body.Objects("tools") {
		if named := cmp.Or(tool.Child("function"), tool.Child("custom")); named != nil {
			r.Tools = append(r.Tools, Tool{named.Text("name"), named.First("parameters")})
		} else if kind := tool.Text("type"); kind == "mcp" { // a gateway calls the server's tools, whatever their names
			r.Unseen = append(r.Unseen, AnyTool)
		} else { // such as openrouter:web_search
			r.Unseen = append(r.Unseen, kind[strings.LastIndex(kind, ":")+1:])
		}
	}
	for _, function := range body.Objects("functions") {
		r.Tools = append(r.Tools, Tool{function.Text("name"), function.First("parameters")})
	}
	if body.Child("web_search_options") != nil {
		r.Unseen = append(r.Unseen, "web_search")
	}
	for _, m := range body.Objects("messages") {
		switch m.Text("role") {
		case "assistant":
			var earlier chatChoice
			earlier.read(&Answer{}, m, false)
			r.spoke(earlier.calls()...)
		case "tool", "function":
			call := Call{ID: m.Text("tool_call_id"), Name: m.Text("name")}
			r.result(Result{Call: call, Content: value(m, "content"), Replace: replaceText(m, "content")})
		case "user":
			r.heard(m.First("content"))
		}
	}
}

func chatAnswer(a *Answer, body object) error {
	if len(body.Objects("choices")) == 0 {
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
		a.Model = cmp.Or(chunk.Text("model"), a.Model)
		if usage := cmp.Or(chunk.Child("usage"), chunk.Child("x_groq").Child("usage")); usage != nil {
			a.Usage = Usage(usage)
		}
		for i, item := range chunk.Objects("choices") {
			index := cmp.Or(position(item, "index"), strconv.Itoa(i))
			if byIndex[index] == nil {
				byIndex[index] = &chatChoice{}
				choices = append(choices, byIndex[index])
			}
			c := byIndex[index]
			c.finish = cmp.Or(item.Text("finish_reason"), c.finish)
			// Some servers send both a delta and a message. A client reads the delta of a stream, and the message of a plain answer.
			if delta, message := item.Child("delta"), item.Child("message"); message == nil || streamed && delta.Len() > 0 {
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
			for _, part := range m.Objects(key) {
				c.text.WriteString(part.Text("text"))
				if kind := part.Text("type"); !slices.Contains(chatQuietParts, kind) {
					a.unknown("a part of type", kind, part)
				}
			}
		case key == "tool_calls" && isList(m, key):
			for _, call := range m.Objects(key) {
				c.add(position(call, "index"), call.Text("id"), call, isDelta)
			}
		case key == "function_call" && asObject(v) != nil:
			// Some servers send an empty function_call beside tool_calls.
			if legacy := asObject(v); legacy.Text("name")+legacy.Text("arguments") != "" {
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

// add reads a whole call, or one piece of a streamed call.
func (c *chatChoice) add(index, id string, o object, isDelta bool) {
	named, inputKey := cmp.Or(o.Child("function"), o), "arguments"
	if custom := o.Child("custom"); custom != nil && named.Text("name")+named.Text("arguments") == "" {
		named, inputKey = custom, "input"
	}
	name, piece := named.Text("name"), named.Text(inputKey)
	if v := named.First(inputKey); v != nil && v != any(piece) {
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
			calls[i].Input = story.Arguments(string(call.input))
		}
	}
	return calls
}
