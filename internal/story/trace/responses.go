package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// quietItems are the OpenAI Responses items that are neither a call nor a result.
var quietItems = wordsOf("reasoning mcp_list_tools mcp_approval_request mcp_approval_response compaction tool_search_output")

// builtInTools are OpenAI's own tools, none of which calls another.
var builtInTools = wordsOf("web_search file_search tool_search code_interpreter image_generation computer shell local_shell apply_patch")

func isResponsesItem(o object) bool {
	kind := o.Text("type")
	return strings.HasSuffix(kind, "_call") || strings.HasSuffix(kind, "_call_output") || quietItems[kind]
}

// responsesItem reads an OpenAI Responses item other than a message.
func (r *recorder) responsesItem(o object) {
	r.expect(openAIResponses)
	switch kind := o.Text("type"); {
	case strings.HasSuffix(kind, "_call"):
		r.uncounted++
		r.responsesCall(strings.TrimSuffix(kind, "_call"), o)
	case strings.HasSuffix(kind, "_call_output"):
		result := r.unflagged(o, "output")
		if o.Text("status") == "failed" || slices.ContainsFunc(o.List("output"), commandFailed) {
			result = failing(result, o.First("output"))
		}
		r.result(cmp.Or(o.Text("call_id"), o.Text("id")), result)
	case kind == "compaction":
		r.compacted()
	case kind == "mcp_approval_request":
		r.asked[story.MCPName(o.Text("server_label"), o.Text("name"))]++
	case !quietItems[kind]:
		r.unknownKind("a message or an item", kind)
	}
}

// commandFailed reads one entry of a shell call's output.
func commandFailed(entry any) bool {
	ended := asObject(entry).Child("outcome")
	exit := ended.Amount("exit_code")
	return ended != nil && (exit == nil || *exit != 0)
}

// responsesCall records a call. A built-in tool is named by its item's type
// without "_call", and its input is its action or else its other fields.
func (r *recorder) responsesCall(tool string, o object) {
	id := cmp.Or(o.Text("call_id"), o.Text("id"))
	name, input := o.Text("name"), arguments(o, "arguments", "action", "operation")
	switch tool {
	case "custom_tool":
		input = valueOf(o, "input")
	case "mcp":
		name = story.MCPName(o.Text("server_label"), name)
	case "function":
	default:
		if name = cmp.Or(name, tool); !builtInTools[tool] {
			r.unknownKind("an item", tool+"_call")
		}
		rest := o.Without("type", "id", "call_id", "status", "error", "output", "outputs", "result", "results")
		if rest.Len() > 0 && !o.Has("arguments", "action", "operation") {
			input = story.Known(rest)
		}
	}
	r.call(id, name, input)
	// If the provider ran the tool, the item holds the result too.
	switch output, status := o.First("output", "outputs", "result", "results"), o.Text("status"); {
	case o.Has("call_id") || tool == "function": // the result is an item of its own; "status" says only that the request is complete
	case status == "failed" || o.First("error") != nil:
		r.result(id, evidence.Failed(o.First("error")))
	case output != nil && (status == "" || status == "completed"):
		r.result(id, evidence.Flagged(output, false))
	case status == "completed":
		r.result(id, story.Returned(story.Value{}))
	}
}
