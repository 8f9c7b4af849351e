package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// LangChain's messages and the OpenAI Agents SDK's items are other spellings
// of chat messages and Responses items, and are read by translating them.

var langChainRoles = map[string]string{"human": "user", "ai": "assistant", "tool": "tool", "function": "function", "system": "system"}

// langChainFields returns the role and the fields of a LangChain message, however it was serialized. The role is "" for anything else.
func langChainFields(o object) (string, object) {
	kind, fields := o.Text("type"), cmp.Or(o.Child("data", "kwargs"), o)
	if class := o.List("id"); kind == "constructor" && len(class) > 0 {
		kind = asText(class[len(class)-1])
	}
	if kind == "" || !fields.Has("content") {
		return "", nil
	}
	return langChainRoles[strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(kind, "Chunk"), "Message"))], fields
}

// fromLangChain returns a LangChain message as a chat message, or nil.
func fromLangChain(o object) object {
	role, fields := langChainFields(o)
	if role == "" {
		return nil
	}
	m := fields.Without("type", "usage_metadata", "invalid_tool_calls", "tool_call_chunks")
	m.Set("role", role)
	if role == "tool" && !m.Has("tool_call_id") {
		m.Set("tool_call_id", "")
	}
	if role != "assistant" {
		return m
	}
	// A call with invalid arguments is still a call that the model asked for.
	calls := slices.Concat(fields.List("tool_calls"), fields.List("invalid_tool_calls"))
	if calls != nil {
		m.Set("tool_calls", calls)
	}
	if blocks := fields.List("content"); blocks != nil {
		m.Set("content", langChainBlocks(blocks, calls))
	}
	if usage := fields.Child("usage_metadata"); usage != nil {
		m.Set("usage", usage)
	}
	about := fields.Child("response_metadata")
	m.Set("model", about.First("model_name", "model"))
	m.Set("stop_reason", about.First("finish_reason", "stop_reason"))
	return m
}

// langChainBlocks returns a message's content blocks, without those that repeat one of its calls.
func langChainBlocks(blocks, calls []any) []any {
	listed := words{}
	for _, call := range calls {
		listed[asObject(call).Text("id")] = asObject(call).Text("id") != ""
	}
	kept := []any{}
	for _, block := range blocks {
		if said, ok := block.(string); ok {
			block = jsjson.NewObject("type", "text", "text", said)
		}
		if !listed[asObject(block).Text("call_id", "id")] {
			kept = append(kept, block)
		}
	}
	return kept
}

func isAgentsItem(o object) bool {
	return o.Text("type") == "hosted_tool_call" || o.Has("callId") && strings.Contains(o.Text("type"), "_call")
}

// fromAgents returns an item of the OpenAI Agents SDK for JavaScript as a Responses item.
func fromAgents(o object) object {
	if o.Text("type") == "hosted_tool_call" { // the provider's own item is kept beside it
		item := o.Child("providerData").Without()
		for _, key := range []string{"id", "status", "output"} {
			if v := o.First(key); v != nil {
				item.Set(key, v)
			}
		}
		if kind := cmp.Or(item.Text("type"), o.Text("name")); isResponsesItem(jsjson.NewObject("type", kind)) {
			item.Set("type", kind)
		} else {
			item.Set("type", kind+"_call")
		}
		return item
	}
	item := o.Without("callId", "providerData")
	item.Set("call_id", o.First("callId"))
	item.Set("type", strings.Replace(o.Text("type"), "_call_result", "_call_output", 1))
	if output := o.Child("output"); output.Has("type") && output.Has("text") {
		item.Set("output", output.First("text"))
	}
	return item
}
