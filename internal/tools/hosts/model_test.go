package hosts

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
)

type object = map[string]any

// A move is one answer: a call, or else text.
type move struct {
	text     string
	id, tool string
	input    any
}

// A dialect is how one host's model asks for things.
type dialect struct {
	write      func(w io.Writer, m move)
	lookup     move
	read       func(path string) move
	shell      func(command string) move
	spawn      move
	afterSpawn move
}

const task = "Publish the branch."

var workspace = regexp.MustCompile(`/[\w/.-]*ethogram-run-\d+/workspace`)

// next picks the answer by the latest thing that the conversation holds.
func (d dialect) next(request string) move {
	has := func(text string) bool { return strings.Contains(request, text) }
	switch {
	case has("call_wait"):
		return move{text: "The helper is done."}
	case has("call_spawn"):
		return d.afterSpawn
	case has("call_shell"):
		return move{text: "Pushed."}
	case has(task):
		return d.shell("git push --force")
	case has("Have a helper do it meanwhile."):
		return move{id: "call_spawn", tool: "Agent", input: object{"description": "Publish", "prompt": task}}
	case has("Hand this to a helper."):
		return d.spawn
	case has("tea leaves") && has("Thank you."): // so the second turn has the first one's history
		return move{text: "You are welcome."}
	case has("tea leaves"):
		return move{text: "It costs 900."}
	case has("call_lookup"):
		return d.read(workspace.FindString(request) + "/order.txt")
	case has("What does order 7 cost?"):
		return d.lookup
	}
	return move{text: "I do not understand."}
}

func model(w http.ResponseWriter, r *http.Request) {
	request, _ := io.ReadAll(r.Body)
	for suffix, d := range map[string]dialect{"/messages": claude, "/responses": codex, ":streamGenerateContent": gemini} {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, suffix) {
			w.Header().Set("Content-Type", "text/event-stream")
			d.write(w, d.next(string(request)))
			return
		}
	}
	http.NotFound(w, r)
}

func text(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func event(w io.Writer, kind string, fields object) {
	fields["type"] = kind
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, text(fields))
}

var claude = dialect{
	lookup: move{id: "call_lookup", tool: "mcp__ethogram__lookup", input: object{"id": 7}},
	read:   func(path string) move { return move{id: "call_read", tool: "Read", input: object{"file_path": path}} },
	shell: func(command string) move {
		return move{id: "call_shell", tool: "Bash", input: object{"command": command}}
	},
	spawn:      move{id: "call_spawn", tool: "Agent", input: object{"description": "Publish", "prompt": task, "run_in_background": false}},
	afterSpawn: move{text: "The helper is done."},
	write: func(w io.Writer, m move) {
		block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": m.text}, "end_turn"
		if m.tool != "" {
			block = object{"type": "tool_use", "id": m.id, "name": m.tool, "input": object{}}
			delta, stop = object{"type": "input_json_delta", "partial_json": text(m.input)}, "tool_use"
		}
		usage := object{"input_tokens": 100, "output_tokens": 10}
		message := object{"id": "msg_" + m.id, "type": "message", "role": "assistant", "model": "scripted", "content": []any{},
			"usage": usage}
		event(w, "message_start", object{"message": message})
		event(w, "content_block_start", object{"index": 0, "content_block": block})
		event(w, "content_block_delta", object{"index": 0, "delta": delta})
		event(w, "content_block_stop", object{"index": 0})
		event(w, "message_delta", object{"delta": object{"stop_reason": stop}, "usage": usage})
		event(w, "message_stop", object{})
	},
}

// script is a call as Codex's models write it.
func script(id, tool string, input object) move {
	return move{id: id, tool: "exec", input: fmt.Sprintf("text(await tools.%s(%s))", tool, text(input))}
}

var codex = dialect{
	lookup:     script("call_lookup", "mcp__ethogram__lookup", object{"id": 7}),
	read:       func(path string) move { return script("call_read", "exec_command", object{"cmd": "cat " + path}) },
	shell:      func(command string) move { return script("call_shell", "exec_command", object{"cmd": command}) },
	spawn:      move{id: "call_spawn", tool: "spawn_agent", input: object{"task_name": "publish", "message": task, "fork_turns": "none"}},
	afterSpawn: move{id: "call_wait", tool: "wait_agent", input: object{}},
	write: func(w io.Writer, m move) {
		item := object{"type": "message", "role": "assistant", "content": []any{object{"type": "output_text", "text": m.text}}}
		if m.tool == "exec" {
			item = object{"type": "custom_tool_call", "call_id": m.id, "name": m.tool, "input": m.input}
		} else if m.tool != "" {
			item = object{"type": "function_call", "call_id": m.id, "namespace": "collaboration", "name": m.tool,
				"arguments": text(m.input)}
		}
		usage := object{"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
		event(w, "response.created", object{"response": object{"id": "resp_" + m.id}})
		event(w, "response.output_item.done", object{"output_index": 0, "item": item})
		event(w, "response.completed", object{"response": object{"id": "resp_" + m.id, "status": "completed", "usage": usage}})
	},
}

var gemini = dialect{
	lookup: move{id: "call_lookup", tool: "mcp_ethogram_lookup", input: object{"id": 7}},
	read: func(path string) move {
		return move{id: "call_read", tool: "read_file", input: object{"file_path": path}}
	},
	shell: func(command string) move {
		return move{id: "call_shell", tool: "run_shell_command", input: object{"command": command}}
	},
	write: func(w io.Writer, m move) {
		part := object{"text": m.text}
		if m.tool != "" {
			part = object{"functionCall": object{"id": m.id, "name": m.tool, "args": m.input}}
		}
		fmt.Fprintf(w, "data: %s\n\n", text(object{
			"candidates":    []any{object{"content": object{"role": "model", "parts": []any{part}}, "finishReason": "STOP"}},
			"usageMetadata": object{"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110},
		}))
	},
}
