package trace

import (
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// quietItems are the OpenAI Responses items that are neither a call nor a result.
var quietItems = wordsOf("reasoning mcp_list_tools mcp_approval_request mcp_approval_response compaction tool_search_output")

// callItems are the items that are one call each, and start no other.
var callItems = wordsOf(`function_call custom_tool_call mcp_call web_search_call file_search_call tool_search_call
	code_interpreter_call image_generation_call computer_call shell_call local_shell_call apply_patch_call`)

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
		if !callItems[kind] {
			r.unknownKind("an item", kind)
		}
		call := wire.Logged.ResponsesCall(o)
		if r.call(call.ID, call.Name, call.Input); wire.ProviderRan(o) {
			r.result(call.ID, wire.ResponsesResult(o).Outcome(r.opts.ErrorPattern))
		}
	case strings.HasSuffix(kind, "_call_output"):
		result := wire.ResponsesResult(o)
		r.result(result.ID, result.Outcome(r.opts.ErrorPattern))
	case kind == "compaction":
		r.compacted()
	case kind == "mcp_approval_request":
		r.asked[story.MCPName(o.Text("server_label"), o.Text("name"))]++
	case !quietItems[kind]:
		r.unknownKind("a message or an item", kind)
	}
}
