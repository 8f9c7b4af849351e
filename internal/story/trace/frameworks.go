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
	kind, fields := text(o, "type"), cmp.Or(child(o, "data", "kwargs"), o)
	if class := list(o, "id"); kind == "constructor" && len(class) > 0 {
		kind = as[string](class[len(class)-1])
	}
	if kind == "" || !has(fields, "content") {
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
	if role == "tool" && !has(m, "tool_call_id") {
		m.Set("tool_call_id", "")
	}
	if role != "assistant" {
		return m
	}
	// The model asked for those whose arguments were not valid too.
	calls := slices.Concat(list(fields, "tool_calls"), list(fields, "invalid_tool_calls"))
	if calls != nil {
		m.Set("tool_calls", calls)
	}
	if blocks := list(fields, "content"); blocks != nil {
		m.Set("content", langChainBlocks(blocks, calls))
	}
	if usage := child(fields, "usage_metadata"); usage != nil {
		m.Set("usage", usage)
	}
	about := child(fields, "response_metadata")
	m.Set("model", first(about, "model_name", "model"))
	m.Set("stop_reason", first(about, "finish_reason", "stop_reason"))
	return m
}

// langChainBlocks leaves out the provider's own copies of calls.
func langChainBlocks(blocks, calls []any) []any {
	listed := words{}
	for _, call := range calls {
		listed[text(asObject(call), "id")] = text(asObject(call), "id") != ""
	}
	kept := []any{}
	for _, block := range blocks {
		if said, ok := block.(string); ok {
			block = jsjson.NewObject("type", "text", "text", said)
		}
		if !listed[text(asObject(block), "call_id", "id")] {
			kept = append(kept, block)
		}
	}
	return kept
}

func isAgentsItem(o object) bool {
	return text(o, "type") == "hosted_tool_call" || has(o, "callId") && strings.Contains(text(o, "type"), "_call")
}

// fromAgents returns an item of the OpenAI Agents SDK for JavaScript as a Responses item.
func fromAgents(o object) object {
	if text(o, "type") == "hosted_tool_call" { // the provider's own item is kept beside it
		item := child(o, "providerData").Without()
		for _, key := range []string{"id", "status", "output"} {
			if v := first(o, key); v != nil {
				item.Set(key, v)
			}
		}
		if kind := cmp.Or(text(item, "type"), text(o, "name")); isResponsesItem(jsjson.NewObject("type", kind)) {
			item.Set("type", kind)
		} else {
			item.Set("type", kind+"_call")
		}
		return item
	}
	item := o.Without("callId", "providerData")
	item.Set("call_id", first(o, "callId"))
	item.Set("type", strings.Replace(text(o, "type"), "_call_result", "_call_output", 1))
	if output := child(o, "output"); text(output, "type") == "text" {
		item.Set("output", first(output, "text"))
	}
	if text(o, "status") == "incomplete" || text(o, "status") == "in_progress" {
		item.Delete("output") // so that it decides nothing
	}
	return item
}
