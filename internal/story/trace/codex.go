package trace

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// codexReader reads the events of `codex exec --json`.
type codexReader struct {
	*recorder
	ended   bool
	numbers map[int]bool // the numbers in the items' ids
}

func newCodexReader(rec *recorder) reader {
	return &codexReader{recorder: rec, numbers: map[int]bool{}}
}

var codexEvents = wordsOf("thread.started turn.started turn.completed turn.failed item.started item.updated item.completed")

func isCodex(record object) bool { return codexEvents[record.Text("type")] }

func (c *codexReader) read(event object) {
	switch kind := event.Text("type"); kind {
	case "thread.started":
		c.begin(event.Text("thread_id"))
	case "turn.failed":
		c.fail(unfinished(event.First("error")))
	case "turn.started":
		c.ended = false
	case "turn.completed":
		c.ended = true
		c.facts.Usage.Add(wire.Usage(event.Child("usage")))
	case "item.started", "item.completed":
		c.ended = false
		c.item(event.Child("item"), kind == "item.completed")
	case "item.updated", "error":
	default:
		c.unknownKind("an event", kind)
	}
}

func (c *codexReader) finish() {
	if !c.ended {
		c.failf("it is cut short: a Codex run ends with turn.completed")
	}
	for _, call := range c.Run().Calls {
		if call.Name == codexCommand && (call.End == 0 || hadTerminal(call)) {
			c.gap(story.GapDelegated, "a command was left running, and Codex does not log what is typed into it; check the session's rollout file",
				codexCommand, "write_stdin")
		}
	}
	// Items are numbered in order, so a number that is missing is an item that was dropped.
	if len(c.numbers) > 0 && len(c.numbers) <= slices.Max(slices.Collect(maps.Keys(c.numbers))) {
		c.gap(story.GapLost, "the items' numbers show that one is missing")
	}
}

const codexCommand = "command_execution"

// hadTerminal reports whether a command ran in a terminal, which Codex opens in order to type into it.
// A terminal ends every line in CR LF. So does a Windows shell, which is therefore left out.
func hadTerminal(call story.Call) bool {
	output, _ := call.Output.JSON()
	lines := strings.Count(asText(output), "\n")
	return lines > 0 && lines == strings.Count(asText(output), "\r\n") && !windowsShell().MatchString(call.Input.Text())
}

var (
	windowsShell  = lazy.Regexp(`(?i)^\{"command":"[^-]*(powershell|pwsh|cmd)\.exe`)
	droppedEvents = lazy.Regexp(`dropped \d+ events`)
)

// item reads an item. Every kind is a call, except for messages, reasoning, plans and errors.
func (c *codexReader) item(item object, completed bool) {
	if n, err := strconv.Atoi(strings.TrimPrefix(item.Text("id"), "item_")); err == nil {
		c.numbers[n] = true
	}
	switch kind := item.Text("type", "item_type"); kind {
	case "reasoning", "todo_list", "plan":
	case "error":
		if droppedEvents().MatchString(item.Text("message")) {
			c.gap(story.GapLost, "Codex says that it dropped events")
		}
	case "agent_message", "assistant_message":
		c.turn()
		c.say(item.Text("text"))
	default:
		c.toolItem(kind, item, completed)
	}
}

func (c *codexReader) toolItem(name string, item object, completed bool) {
	var input story.Value
	if rest := item.Without("id", "type", "item_type", "status", "aggregated_output", "exit_code", "agents_states"); rest.Len() > 0 {
		input = story.Known(rest)
	}
	switch name {
	case codexCommand, "file_change", "web_search":
	case "mcp_tool_call":
		name, input = story.MCPName(item.Text("server"), item.Text("tool")), arguments(item, "arguments")
	case "collab_tool_call":
		c.gap(story.GapDelegated, "the agent worked with other agents, whose calls are not in this trace")
	default:
		c.unknownKind("an item", name)
	}
	if ref, open := c.Open(item.Text("id")); !open || !completed {
		c.call(item.Text("id"), name, input)
	} else if c.hold(input.Count()); input != (story.Value{}) { // a search starts before its query is known
		c.Update(func(run *story.Run) { run.Calls[ref].Input = input })
	}
	if completed {
		c.result(item.Text("id"), codexOutcome(item))
	}
}

func codexOutcome(item object) story.Result {
	o := story.Returned(valueOf(item, "aggregated_output"))
	if result := item.Child("result"); result != nil {
		o = story.Returned(story.Known(evidence.ToolResult(result)))
	}
	switch status, exit := item.First("status"), item.First("exit_code"); {
	case !story.IsBlank(item.First("error")):
		o = failing(o, item.First("error"))
	case wire.FlagOf(exit) == wire.Failed:
		o = failing(o, fmt.Sprint("exit code ", exit))
	case wire.StatusOf(status) == wire.Failed:
		o = failing(o, status)
	case max(wire.StatusOf(status), wire.FlagOf(exit)) == wire.Unclear:
		o.Status = story.StatusUnknown
	}
	return o
}

// failing makes a result a failure, and keeps its output.
func failing(result story.Result, cause any) story.Result {
	result.Status, result.Error = story.StatusError, evidence.Failed(cause).Error
	return result
}
