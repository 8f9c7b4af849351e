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
	if said, ok := body.First("input").(string); ok {
		r.heard(said)
	}
	for _, item := range body.Objects("input") {
		switch kind := item.Text("type"); {
		case strings.HasSuffix(kind, "_call"):
			r.spoke(Sent.ResponsesCall(item))
		case kind == "tool_search_output" && item.Text("call_id") == "": // the provider ran this search, and its answer showed the result
		case strings.HasSuffix(kind, "_output"):
			r.result(ResponsesResult(item))
		case kind == "mcp_approval_response" && item.First("approve") == false:
			r.result(Result{Call: Call{ID: item.Text("approval_request_id")}, Content: story.Known("The call was not approved."),
				Flag: Failed})
		case item.Text("role") == "assistant" || kind == "item_reference":
			r.spoke()
		case item.Text("role") == "user":
			r.heard(item.First("content"))
		}
		r.responsesTools(item, "") // tools that a search has found, or that were added on the way
	}
}

func (r *Request) responsesTools(o object, namespace string) {
	for _, tool := range o.Objects("tools") {
		if tool.Text("type") == "namespace" {
			r.responsesTools(tool, tool.Text("name"))
		} else {
			r.Tools = append(r.Tools, Tool{namespaced(namespace, cmp.Or(tool.Text("name"), tool.Text("type"))), tool.First("parameters")})
		}
		if name := responsesHostedTools[tool.Text("type")]; name != "" {
			r.Hosted = append(r.Hosted, name)
		} else if strings.HasPrefix(tool.Child("environment").Text("type"), "container") { // a shell on the provider's machine
			r.Hosted = append(r.Hosted, tool.Text("type"))
		}
	}
}

// namespaced keeps a namespace only where it names an MCP server, as Codex's do.
func namespaced(namespace, name string) string {
	if server, ok := strings.CutPrefix(namespace, "mcp__"); ok {
		return story.MCPName(strings.TrimSuffix(server, "__"), strings.TrimPrefix(name, "__"))
	}
	return name
}

// ResponsesCall reads an item whose type ends in "_call". A built-in tool is named by that type
// without the ending, and its input is its action or else its other fields.
func (s Source) ResponsesCall(item *jsjson.Object) Call {
	kind := strings.TrimSuffix(item.Text("type"), "_call")
	call := Call{
		ID:   cmp.Or(item.Text("call_id"), item.Text("id")),
		Name: story.MCPName(item.Text("server_label"), namespaced(item.Text("namespace"), item.Text("name"))),
	}
	switch inputKeys := []string{"arguments", "action", "operation"}; {
	case kind == "custom_tool":
		call.Input = value(item, "input")
		return call
	case kind == "function" || kind == "mcp":
		call.Input = s.Arguments(item.First(inputKeys...))
		return call
	case item.Has(inputKeys...):
		call.Input = Logged.Arguments(item.First(inputKeys...))
	default:
		if rest := item.Without("type", "id", "call_id", "status", "error").Without(responsesOutcomeKeys...); rest.Len() > 0 {
			call.Input = story.Known(rest)
		}
	}
	call.Name = cmp.Or(call.Name, kind)
	return call
}

// ProviderRan reports whether the item of a call holds the call's result too.
// With a call_id the result is an item of its own, and "status" says only that the request is complete.
func ProviderRan(item *jsjson.Object) bool {
	if item.Text("call_id") != "" || slices.Contains([]string{"function_call", "custom_tool_call", "tool_search_call"}, item.Text("type")) {
		return false
	}
	status := item.Text("status")
	return status == "completed" || status == "failed" || !story.IsBlank(item.First("error")) ||
		status == "" && item.First(responsesOutcomeKeys...) != nil
}

// ResponsesResult reads an item that holds a result: an output, or a call that the provider ran.
func ResponsesResult(item *jsjson.Object) Result {
	kind := item.Text("type")
	result := Result{Call: Call{ID: cmp.Or(item.Text("call_id"), item.Text("approval_request_id"), item.Text("id"))}}
	if output := item.First(responsesOutcomeKeys...); output != nil || item.Has("output") && !isCall(item) {
		result.Content = story.Known(output)
	}
	if _, isText := item.First("output").(string); isText || kind == "function_call_output" || kind == "custom_tool_call_output" {
		result.Replace = replaceText(item, "output")
	}
	flag := StatusOf(item.First("status"))
	for _, entry := range item.Objects("output") { // of a shell; a command with no exit code was stopped
		if ended := entry.Child("outcome"); ended != nil {
			flag = max(flag, FlagOf(cmp.Or[any](ended.First("exit_code"), true)))
		}
	}
	switch {
	case !story.IsBlank(item.First("error")):
		result.Content, result.Cause, result.Flag = story.Value{}, item.First("error"), Failed
	case flag > Succeeded:
		result.Flag = flag
	case isCall(item): // an output's "completed" says only that the item is whole
		result.Flag = Succeeded
	}
	return result
}

func responsesAnswer(a *Answer, body object) error {
	if !isList(body, "output") {
		return errors.New("it has no output")
	}
	a.responsesEnd(body, body.Objects("output"))
	return nil
}

func responsesStream(a *Answer, events []object) (whole bool, err error) {
	var items []object
	var response object
	open := map[string]int{} // places in items
	for _, event := range events {
		item := event.Child("item")
		key := cmp.Or(position(event, "output_index"), item.Text("id"), item.Text("call_id"))
		switch kind := event.Text("type"); kind {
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
			response, whole = event.Child("response"), true
		case "ping", "keepalive":
		default:
			// The other events about a response only repeat what its items hold.
			if !strings.HasPrefix(kind, "response.") && !strings.HasPrefix(kind, "codex.") {
				a.unknown("an event of type", kind, event)
			}
		}
	}
	// Some servers repeat the items at the end, and some do not. Clients act on either.
	if final := response.Objects("output"); len(final) > 0 && (len(open) > 0 || len(items) == 0) {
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

func isCall(item object) bool { return strings.HasSuffix(item.Text("type"), "_call") }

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
	a.Usage = Usage(response.Child("usage"))
	a.Model, a.Finish = response.Text("model"), cmp.Or(response.Child("incomplete_details").Text("reason"), response.Text("status"))
	switch status := response.Text("status"); {
	case a.failed(response):
	case status == "failed" || status == "cancelled":
		a.Failure = "its answer has the status " + status
	case status == "queued" || status == "in_progress":
		a.Unknown = "a response that goes on in the background"
	}
}

func (a *Answer) responsesItem(item object) {
	switch kind := item.Text("type"); {
	case kind == "message":
		for _, part := range item.Objects("content") {
			a.Text += part.Text("text") + part.Text("refusal")
		}
	case kind == "mcp_approval_request":
		a.Calls = append(a.Calls, Sent.ResponsesCall(item))
	case isCall(item):
		call := Sent.ResponsesCall(item)
		if item.Text("approval_request_id") == "" { // an approved call was already counted at its approval request
			a.Calls = append(a.Calls, call)
		}
		if kind == "custom_tool_call" && call.Name == scriptTool {
			a.readScript(call.ID, item.Text("input"))
		}
		if ProviderRan(item) {
			a.Results = append(a.Results, ResponsesResult(item))
		}
	case strings.HasSuffix(kind, "_output"):
		result := ResponsesResult(item)
		if item.Text("call_id") == "" && len(a.Calls) > 0 {
			result.ID = a.Calls[len(a.Calls)-1].ID
		}
		a.Results = append(a.Results, result)
	case !slices.Contains(responsesQuietItems, kind):
		a.unknown("an item of type", kind, item)
	}
}
