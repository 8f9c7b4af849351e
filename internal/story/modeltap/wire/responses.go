package wire

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// responsesQuietItems are the items, besides messages, that are neither a call nor a result.
var responsesQuietItems = []string{"reasoning", "compaction", "mcp_list_tools", "additional_tools"}

// responsesOutcomeKeys are the keys of a built-in tool's item that hold its result.
var responsesOutcomeKeys = []string{"output", "outputs", "result", "results", "tools"}

// responsesHostedTools are the types of the tools that the provider runs, with the names that their calls get.
var responsesHostedTools = map[string]string{
	"mcp": AnyTool, "web_search": "web_search", "web_search_preview": "web_search", "file_search": "file_search",
	"code_interpreter": "code_interpreter", "image_generation": "image_generation",
}

func responsesRequest(r *Request, body object) {
	r.responsesTools(body, "")
	if said, ok := get(body, "input").(string); ok {
		r.heard(said)
	}
	for _, item := range objects(body, "input") {
		switch kind := text(item, "type"); {
		case strings.HasSuffix(kind, "_call"):
			r.spoke(responsesCall(item))
		case kind == "tool_search_output" && text(item, "call_id") == "": // the provider's own, which its answer showed
		case strings.HasSuffix(kind, "_output"):
			r.result(responsesResult(item))
		case kind == "mcp_approval_response" && get(item, "approve") == false:
			r.result(Result{Call: Call{ID: text(item, "approval_request_id")}, Content: story.Known("The call was not approved."),
				Flag: Failed})
		case text(item, "role") == "assistant" || kind == "item_reference":
			r.spoke()
		case text(item, "role") == "user":
			r.heard(get(item, "content"))
		}
		r.responsesTools(item, "") // tools that a search has found, or that were added on the way
	}
}

func (r *Request) responsesTools(o object, namespace string) {
	for _, tool := range objects(o, "tools") {
		if text(tool, "type") == "namespace" {
			r.responsesTools(tool, text(tool, "name"))
		} else {
			r.Tools = append(r.Tools, Tool{namespaced(namespace, cmp.Or(text(tool, "name"), text(tool, "type"))), get(tool, "parameters")})
		}
		if name := responsesHostedTools[text(tool, "type")]; name != "" {
			r.Hosted = append(r.Hosted, name)
		} else if strings.HasPrefix(text(child(tool, "environment"), "type"), "container") { // a shell on the provider's machine
			r.Hosted = append(r.Hosted, text(tool, "type"))
		}
	}
}

// namespaced keeps a namespace only where it names an MCP server, as Codex's do.
func namespaced(namespace, name string) string {
	if server, ok := strings.CutPrefix(namespace, "mcp__"); ok {
		return story.MCPName(strings.TrimSuffix(server, "__"), name)
	}
	return name
}

// responsesCall reads a call. A built-in tool is named by its item's type without "_call",
// and its input is its action or else its other fields.
func responsesCall(item object) Call {
	kind := strings.TrimSuffix(text(item, "type"), "_call")
	call := Call{
		ID:   cmp.Or(text(item, "call_id"), text(item, "id")),
		Name: story.MCPName(text(item, "server_label"), namespaced(text(item, "namespace"), text(item, "name"))),
	}
	input := cmp.Or(child(item, "action"), child(item, "operation"))
	switch {
	case kind == "custom_tool":
		call.Input = value(item, "input")
		return call
	case kind == "function" || get(item, "arguments") != nil:
		call.Input = arguments(get(item, "arguments"))
	case input != nil:
		call.Input = story.Known(input)
	default:
		rest := &jsjson.Object{}
		for key, v := range item.All() {
			if !slices.Contains([]string{"type", "id", "call_id", "status", "error"}, key) && !slices.Contains(responsesOutcomeKeys, key) {
				rest.Set(key, v)
			}
		}
		if rest.Len() > 0 {
			call.Input = story.Known(rest)
		}
	}
	if kind != "function" {
		call.Name = cmp.Or(call.Name, kind)
	}
	return call
}

// responsesResult reads an item that holds a result: an output, or a call that the provider ran.
func responsesResult(item object) Result {
	result := Result{Call: Call{ID: cmp.Or(text(item, "call_id"), text(item, "approval_request_id"), text(item, "id"))}}
	for _, key := range responsesOutcomeKeys {
		if get(item, key) != nil {
			result.Content = value(item, key)
			break
		}
	}
	kind := text(item, "type")
	if _, isText := get(item, "output").(string); isText || kind == "function_call_output" || kind == "custom_tool_call_output" {
		result.Replace = replaceText(item, "output")
	}
	exitedBadly := func(entry object) bool {
		ended := child(entry, "outcome")
		return ended != nil && position(ended, "exit_code") != "0"
	}
	switch {
	case get(item, "error") != nil:
		result.Content, result.Flag = value(item, "error"), Failed
	case text(item, "status") == "failed" || slices.ContainsFunc(objects(item, "output"), exitedBadly):
		result.Flag = Failed
	case text(item, "status") == "incomplete" || text(item, "status") == "in_progress":
		result.Flag = Unfinished
	case strings.HasSuffix(kind, "_call"):
		result.Flag = Succeeded
	}
	return result
}

func responsesAnswer(a *Answer, body object) error {
	if !isList(body, "output") {
		return errors.New("it has no output")
	}
	a.responsesEnd(body, objects(body, "output"))
	return nil
}

func responsesStream(a *Answer, events []object) (whole bool, err error) {
	var items []object
	var response object
	open := map[string]int{} // places in items
	for _, event := range events {
		item := child(event, "item")
		key := cmp.Or(position(event, "output_index"), text(item, "id"), text(item, "call_id"))
		switch kind := text(event, "type"); kind {
		case "response.output_item.added":
			open[key], items = len(items), append(items, item)
		case "response.output_item.done":
			if i, ok := open[key]; ok {
				items[i] = item
				delete(open, key)
			} else {
				items = append(items, item)
			}
		case "response.completed", "response.incomplete", "response.failed":
			response, whole = child(event, "response"), true
		case "ping", "keepalive":
		default:
			// Whatever else is sent about a response is also in one of its items.
			if !strings.HasPrefix(kind, "response.") && !strings.HasPrefix(kind, "codex.") {
				a.unknown("an event of type", kind, event)
			}
		}
	}
	// Some servers repeat the items at the end, and some do not. Clients act on either.
	if final := objects(response, "output"); len(final) > 0 && (len(open) > 0 || len(items) == 0) {
		items, open = final, nil
	} else if countCalls(final) > countCalls(items) {
		items = final
	}
	for _, i := range open {
		if whole && isCall(items[i]) {
			err = errors.New("one of its calls was begun and never finished")
		}
	}
	a.responsesEnd(response, items)
	return whole, err
}

func isCall(item object) bool { return strings.HasSuffix(text(item, "type"), "_call") }

func countCalls(items []object) (n int) {
	for _, item := range items {
		if isCall(item) {
			n++
		}
	}
	return n
}

func (a *Answer) responsesEnd(response object, items []object) {
	for _, item := range items {
		a.responsesItem(item)
	}
	usage := child(response, "usage")
	a.Usage = tokens(usage, "input_tokens", "output_tokens", "total_tokens")
	a.Usage.Reasoning = number(child(usage, "output_tokens_details"), "reasoning_tokens")
	a.Model, a.Finish = text(response, "model"), cmp.Or(text(child(response, "incomplete_details"), "reason"), text(response, "status"))
	switch status := text(response, "status"); {
	case a.failed(response):
	case status == "failed" || status == "cancelled":
		a.Failure = "its answer has the status " + status
	case status == "queued" || status == "in_progress":
		a.Unknown = "a response that goes on in the background"
	}
}

func (a *Answer) responsesItem(item object) {
	switch kind := text(item, "type"); {
	case kind == "message":
		for _, part := range objects(item, "content") {
			a.Text += text(part, "text") + text(part, "refusal")
		}
	case kind == "mcp_approval_request":
		a.Calls = append(a.Calls, responsesCall(item))
	case isCall(item):
		call := responsesCall(item)
		if text(item, "approval_request_id") == "" { // or it was counted when approval was asked
			a.Calls = append(a.Calls, call)
		}
		if kind == "custom_tool_call" && call.Name == scriptTool {
			a.readScript(call.ID, text(item, "input"))
		}
		providerRan := text(item, "call_id") == "" &&
			!slices.Contains([]string{"function_call", "custom_tool_call", "tool_search_call"}, kind)
		if providerRan && slices.Contains([]string{"", "completed", "failed"}, text(item, "status")) {
			a.Results = append(a.Results, responsesResult(item))
		}
	case strings.HasSuffix(kind, "_output"):
		result := responsesResult(item)
		if text(item, "call_id") == "" && len(a.Calls) > 0 {
			result.ID = a.Calls[len(a.Calls)-1].ID
		}
		a.Results = append(a.Results, result)
	case !slices.Contains(responsesQuietItems, kind):
		a.unknown("an item of type", kind, item)
	}
}
