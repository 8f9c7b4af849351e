package trace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// codexReader reads the events of `codex exec --json`.
type codexReader struct {
	*recorder
	ended   bool
	numbers map[int]bool // of the items
}

func newCodexReader(rec *recorder) reader {
	return &codexReader{recorder: rec, numbers: map[int]bool{}}
}

var codexEvents = wordsOf("thread.started turn.started turn.completed turn.failed item.started item.updated item.completed")

func isCodex(record object) bool { return codexEvents[text(record, "type")] }

func (c *codexReader) read(event object) error {
	switch kind := text(event, "type"); kind {
	case "thread.started":
		return c.begin(text(event, "thread_id"))
	case "turn.failed":
		return unfinished(first(event, "error"))
	case "turn.started":
		c.ended = false
	case "turn.completed":
		c.ended = true
		c.facts.Usage.Add(usageOf(child(event, "usage")))
	case "item.started", "item.completed":
		c.ended = false
		return c.item(child(event, "item"), kind == "item.completed")
	case "item.updated", "error":
	default:
		c.unknownKind("an event", kind)
	}
	return nil
}

func (c *codexReader) finish() error {
	if !c.ended {
		return errors.New("it is cut short: a Codex run ends with turn.completed")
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
	return nil
}

const codexCommand = "command_execution"

// hadTerminal reports whether a command ran in a terminal, which Codex opens in order to type into it.
// Only there, and on Windows, does every line end in CR LF.
func hadTerminal(call story.Call) bool {
	output, _ := call.Output.JSON()
	lines := strings.Count(as[string](output), "\n")
	return lines > 0 && lines == strings.Count(as[string](output), "\r\n") && !windowsShell.MatchString(call.Input.Text())
}

var (
	windowsShell  = regexp.MustCompile(`(?i)^\{"command":"[^-]*(powershell|pwsh|cmd)\.exe`)
	droppedEvents = regexp.MustCompile(`dropped \d+ events`)
)

// item reads an item. Any kind that is not known to be talk is a call.
func (c *codexReader) item(item object, completed bool) error {
	id, kind := text(item, "id"), text(item, "type", "item_type")
	if n, err := strconv.Atoi(strings.TrimPrefix(id, "item_")); err == nil {
		c.numbers[n] = true
	}
	switch kind {
	case "reasoning", "todo_list", "plan":
		return nil
	case "error":
		if droppedEvents.MatchString(text(item, "message")) {
			c.gap(story.GapLost, "Codex says that it dropped events")
		}
		return nil
	case "agent_message", "assistant_message":
		c.turn()
		return c.say(text(item, "text"))
	case "collab_tool_call":
		c.gap(story.GapDelegated, "the agent worked with other agents, whose calls are not in this trace")
	case codexCommand, "file_change", "web_search", "mcp_tool_call":
	default:
		c.unknownKind("an item", kind)
	}
	name, input := codexCall(kind, item)
	if ref, open := c.Open(id); open && completed {
		// A search starts before its query is known.
		if input != (story.Value{}) {
			c.Update(func(run *story.Run) { run.Calls[ref].Input = input })
		}
		if err := c.hold(input.Count()); err != nil {
			return err
		}
	} else if err := c.call(id, name, input); err != nil || !completed {
		return err
	}
	return c.result(id, codexOutcome(item))
}

func codexCall(kind string, item object) (string, story.Value) {
	if kind == "mcp_tool_call" {
		return mcpName(text(item, "server"), text(item, "tool")), arguments(item, "arguments")
	}
	input := without(item, "id", "type", "item_type", "status", "aggregated_output", "exit_code", "agents_states")
	if input.Len() == 0 {
		return kind, story.Value{}
	}
	return kind, story.Known(input)
}

func codexOutcome(item object) story.Result {
	o := story.Returned(valueOf(item, "aggregated_output"))
	if result := child(item, "result"); result != nil {
		o = story.Returned(story.Known(evidence.ToolResult(result)))
	}
	status, exit := cmp.Or(text(item, "status"), "completed"), first(item, "exit_code")
	switch {
	case first(item, "error") != nil:
		o = failing(o, first(item, "error"))
	case exit != nil && fmt.Sprint(exit) != "0":
		o = failing(o, fmt.Sprint("exit code ", exit))
	case status == "failed" || status == "declined":
		o = failing(o, status)
	case status != "completed":
		o.Status = story.StatusUnknown
	}
	return o
}
