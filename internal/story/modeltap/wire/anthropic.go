package wire

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// anthropicQuietBlocks are the blocks, besides text, that are neither a call nor a result.
var anthropicQuietBlocks = []string{"thinking", "redacted_thinking", "compaction", "container_upload", "fallback"}

// anthropicHostedTools are the tools that the provider runs, with the names that their calls get.
var anthropicHostedTools = map[string][]string{
	"web_search": {"web_search"}, "web_fetch": {"web_fetch"},
	"code_execution": {"code_execution", "bash_code_execution", "text_editor_code_execution"},
}

func anthropicRequest(r *Request, body object) {
	for _, tool := range body.Objects("tools") {
		if name := tool.Text("name"); name != "" {
			r.Tools = append(r.Tools, Tool{name, tool.First("input_schema")})
			if tool.Text("type") != "" { // an agent's own tool may have the same name
				r.Hosted = append(r.Hosted, anthropicHostedTools[name]...)
			}
		}
	}
	if len(body.Objects("mcp_servers")) > 0 {
		r.Hosted = append(r.Hosted, AnyTool)
	}
	for _, m := range body.Objects("messages") {
		switch m.Text("role") {
		case "assistant":
			var earlier Answer
			for _, block := range m.Objects("content") {
				earlier.anthropicBlock(block, "")
			}
			r.spoke(earlier.Calls...)
		case "user":
			r.heard(m.First("content"))
			for _, block := range m.Objects("content") {
				if block.Text("type") == "tool_result" {
					r.result(AnthropicResult(block))
				}
			}
		}
	}
}

// AnthropicCall reads a block whose type ends in "tool_use".
func (s Source) AnthropicCall(block *jsjson.Object) Call {
	return Call{block.Text("id"), story.MCPName(block.Text("server_name"), block.Text("name")), s.Arguments(block.First("input"))}
}

// AnthropicResult reads a block whose type ends in "tool_result".
func AnthropicResult(block *jsjson.Object) Result {
	content := block.First("content")
	if content == nil {
		content = ""
	}
	result := Result{Call: Call{ID: block.Text("tool_use_id")}, Content: story.Known(content)}
	result.Replace = func(in story.Injection) {
		block.Set("content", injected(in))
		block.Set("is_error", in.Error != "")
	}
	// A tool of the provider's reports failure by the type of its content, or by an exit code.
	details := asObject(content)
	result.Flag = max(Omitted, FlagOf(block.First("is_error")), FlagOf(details.First("return_code")))
	if strings.HasSuffix(details.Text("type"), "_error") {
		result.Flag = Failed
	} else if block.Text("type") != "tool_result" {
		result.Flag = max(result.Flag, Succeeded)
	}
	return result
}

func anthropicAnswer(a *Answer, body object) error {
	if !isList(body, "content") {
		return errors.New("it has no content")
	}
	for _, block := range body.Objects("content") {
		a.anthropicBlock(block, "")
	}
	a.anthropicEnd(body.Text("model"), body.Text("stop_reason"), body.Child("usage"))
	return nil
}

func anthropicStream(a *Answer, events []object) (whole bool, err error) {
	type block struct {
		start object
		added strings.Builder // its text, or the JSON of its input
	}
	var blocks []*block
	var model, finish string
	byIndex, usage := map[string]*block{}, &jsjson.Object{}
	for _, event := range events {
		message, delta := event.Child("message"), event.Child("delta")
		switch kind := event.Text("type"); kind {
		case "message_start":
			model = message.Text("model")
			for _, start := range message.Objects("content") {
				blocks = append(blocks, &block{start: start})
			}
		case "content_block_start":
			b := &block{start: event.Child("content_block")}
			byIndex[position(event, "index")], blocks = b, append(blocks, b)
		case "content_block_delta":
			b := byIndex[position(event, "index")]
			if b == nil {
				return false, errors.New("it continues a block that it never began")
			}
			b.added.WriteString(delta.Text("text") + delta.Text("partial_json"))
		case "message_stop":
			whole = true
		case "message_delta", "content_block_stop", "ping":
		default:
			a.unknown("an event of type", kind, event)
		}
		finish = cmp.Or(delta.Text("stop_reason"), message.Text("stop_reason"), finish)
		for key, count := range cmp.Or(event.Child("usage"), message.Child("usage")).All() {
			if count != nil {
				usage.Set(key, count)
			}
		}
	}
	for _, b := range blocks {
		a.anthropicBlock(b.start, b.added.String())
	}
	a.anthropicEnd(model, finish, usage)
	return whole, nil
}

// anthropicBlock reads a block, with what a stream added to it.
func (a *Answer) anthropicBlock(block object, added string) {
	switch kind := block.Text("type"); {
	case kind == "text":
		a.Text += block.Text("text") + added
	case strings.HasSuffix(kind, "tool_use"):
		call := Sent.AnthropicCall(block)
		if added != "" {
			call.Input = story.Arguments(added)
		}
		a.Calls = append(a.Calls, call)
	case strings.HasSuffix(kind, "tool_result"):
		a.Results = append(a.Results, AnthropicResult(block))
	case !slices.Contains(anthropicQuietBlocks, kind):
		a.unknown("a block of type", kind, block)
	}
}

func (a *Answer) anthropicEnd(model, finish string, usage object) {
	a.Model, a.Finish, a.Usage = model, finish, Usage(usage)
	if finish == "tool_use" && len(a.Calls) == 0 {
		a.Unknown = "a message that ends for calls and shows none"
	}
}
