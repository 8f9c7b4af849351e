package trace

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// codexReader reads the events of `codex exec --json`.
type codexReader struct {
	*recorder
	ended bool
}

func newCodexReader(rec *recorder) reader { return &codexReader{recorder: rec} }

func isCodex(record object) bool {
	family, _, dotted := strings.Cut(text(record, "type"), ".")
	return dotted && (family == "thread" || family == "turn" || family == "item")
}

func (c *codexReader) read(event object) error {
	switch kind := text(event, "type"); kind {
	case "":
		return errors.New("a line of a Codex trace has no type")
	case "thread.started":
		return c.begin(text(event, "thread_id"))
	case "turn.failed":
		return fmt.Errorf("the run did not finish: %s", evidence.Failed(first(event, "error")).Error.Message)
	case "turn.started":
		c.ended = false
	case "turn.completed":
		c.ended = true
		c.addUsage(child(event, "usage"))
	case "item.started", "item.completed":
		c.ended = false
		return c.item(child(event, "item"), kind == "item.completed")
	}
	return nil
}

func (c *codexReader) finish() error {
	if !c.ended {
		return errors.New("it is cut short: a Codex run ends with turn.completed")
	}
	c.settle()
	return nil
}

var droppedEvents = regexp.MustCompile(`dropped \d+ events`)

// item reads an item. Any kind that is not known to be talk is a call, so that
// a kind added later cannot go unseen.
func (c *codexReader) item(item object, completed bool) error {
	kind := cmp.Or(text(item, "type"), text(item, "item_type"))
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
		c.say(text(item, "text"))
		return nil
	case "collab_tool_call":
		c.gap(story.GapDelegated, "the agent worked with other agents, whose calls are not in this trace")
	}
	id := text(item, "id")
	name, input := codexCall(kind, item)
	if ref, open := c.Open(id); open && completed {
		// A search starts before its query is known.
		if input != (story.Value{}) {
			c.Update(func(run *story.Run) { run.Calls[ref].Input = input })
		}
		if err := c.keep(input.Count()); err != nil {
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
	case status != "completed":
		o = failing(o, status)
	}
	return o
}
