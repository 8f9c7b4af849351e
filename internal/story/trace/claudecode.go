package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// claudeCodeReader reads Claude Code's stream-json output and its session transcripts.
type claudeCodeReader struct {
	*recorder
	stream bool // a stream, unlike a transcript, says when it is complete
	ended  bool

	// A stream says which call started a subagent. A transcript shows only where its messages begin.
	parents    map[string]bool
	sidechains int
	forks      map[string]bool // calls that started one without being an Agent or a Task

	// A subagent has a file of its own, which is joined on before or after the main one.
	inSidechain, joined bool
	delegated           []int // the calls that subagents made

	seen     map[string]bool // a resumed session repeats lines
	messages map[string]*claudeMessage
	latest   *claudeMessage // of the main conversation
	results  []object
}

// A claudeMessage is what the lines of one model message share.
type claudeMessage struct {
	answer evidence.AnswerRef
	began  string
	usage  object
}

func newClaudeCodeReader(rec *recorder) reader {
	return &claudeCodeReader{recorder: rec, parents: map[string]bool{}, forks: map[string]bool{}, seen: map[string]bool{}, messages: map[string]*claudeMessage{}}
}

func isClaudeCode(record object) bool {
	switch text(record, "type") {
	case "assistant", "user":
		return child(record, "message") != nil
	case "system", "result":
		return !has(record, "role") && has(record, "subtype", "session_id", "sessionId", "result")
	}
	return false
}

func (c *claudeCodeReader) read(line object) error {
	if id := text(line, "uuid"); id != "" && has(line, "sessionId") {
		if c.seen[id] {
			return nil
		}
		c.seen[id] = true
	}
	if has(line, "parentUuid") && first(line, "parentUuid", "logicalParentUuid") == nil && !flag(line, "isSidechain") {
		if err := c.begin(text(line, "sessionId")); err != nil {
			return err
		}
	}
	kind := text(line, "type")
	c.stream = c.stream || !has(line, "sessionId") && (has(line, "session_id", "parent_tool_use_id") || text(line, "subtype") == "init")
	switch kind {
	case "":
		return errors.New("a line of a Claude Code trace has no type")
	case "system":
		if text(line, "subtype") == "init" && first(line, "parent_tool_use_id") == nil {
			return c.begin(text(line, "session_id"))
		}
	case "result":
		return c.end(line)
	case "assistant", "user":
		c.noteTime(text(line, "timestamp"), flag(line, "isSidechain"))
		return c.message(line, kind == "user")
	case "attachment":
		return c.attachment(child(line, "attachment"), flag(line, "isSidechain"))
	case "tool_use", "tool_call", "tool_result":
		return fmt.Errorf("a line of type %q holds a call in a form that is not Claude Code's", kind)
	}
	return nil
}

// noteTime takes a line's timestamp. They are all in UTC and of one length, so they compare as text.
func (c *claudeCodeReader) noteTime(at string, sidechain bool) {
	if c.now = at; at == "" {
		return
	}
	c.joined = c.joined || at < c.run.EndedAt && (sidechain || c.inSidechain)
	c.inSidechain = sidechain
	c.run.StartedAt, c.run.EndedAt = min(cmp.Or(c.run.StartedAt, at), at), max(c.run.EndedAt, at)
}

// orderByTime gives up the order of the lines, which says nothing across files.
func (c *claudeCodeReader) orderByTime(run *story.Run) {
	for i := range run.Calls {
		call := &run.Calls[i]
		call.Start, call.End, call.Step = 0, 0, nil
	}
	for _, i := range c.delegated {
		run.Calls[i].UserSaid = nil
	}
	slices.SortStableFunc(run.Calls, func(a, b story.Call) int { return cmp.Compare(a.StartedAt, b.StartedAt) })
}

// attachment reads what a person typed while the agent was working, which a transcript does not give as a message.
func (c *claudeCodeReader) attachment(a object, side bool) error {
	fromPerson := cmp.Or(text(a, "commandMode"), "prompt") == "prompt" && cmp.Or(text(child(a, "origin"), "kind"), "human") == "human"
	if text(a, "type") != "queued_command" || first(a, "prompt") == nil || !fromPerson || side || flag(a, "isMeta") {
		return nil
	}
	return c.userContent(first(a, "prompt"), true)
}

func (c *claudeCodeReader) message(line object, fromUser bool) error {
	m := child(line, "message")
	if m == nil {
		return errors.New("the line has no message")
	}
	parent := text(line, "parent_tool_use_id")
	side := flag(line, "isSidechain") || parent != ""
	switch {
	case parent != "":
		c.parents[parent] = true
	case side && first(line, "parentUuid") == nil:
		c.sidechains++
	case flag(line, "isCompactSummary") && c.latest == nil:
		c.Gap(compacted)
	}
	c.ended = c.ended && side
	if fromUser {
		c.noteDelegation(line)
		return c.userContent(first(m, "content"), !side && !flag(line, "isMeta") && !flag(line, "isSynthetic") && !flag(line, "isCompactSummary"))
	}
	if flag(line, "isApiErrorMessage") || text(m, "model") == "<synthetic>" {
		return nil // written by Claude Code, not by the model
	}
	id := cmp.Or(text(m, "id"), fmt.Sprint("line ", len(c.messages)))
	shared := c.messages[id]
	if shared == nil {
		shared = &claudeMessage{began: c.now}
		c.messages[id] = shared
	}
	shared.usage = cmp.Or(child(m, "usage"), shared.usage)
	if !side && shared != c.latest {
		c.turn()
		c.latest = shared
	}
	// Calls of one message were issued together, even if a result is written between them.
	reply, model, earlier := c.reply, c.run.Model, len(c.called)
	c.answer, c.now, c.side = shared.answer, shared.began, side
	err := c.assistantMessage(m)
	shared.answer = cmp.Or(c.answer, shared.answer)
	if side {
		c.reply, c.run.Model = reply, model
		for i := earlier; i < len(c.called); i++ {
			c.delegated = append(c.delegated, i)
		}
	}
	return err
}

// noteDelegation finds a result that came from a subagent, as that of a forked Skill does.
func (c *claudeCodeReader) noteDelegation(line object) {
	if result := asObject(first(line, "toolUseResult", "tool_use_result")); text(result, "status") == "forked" {
		for _, block := range list(child(line, "message"), "content") {
			c.forks[text(asObject(block), "tool_use_id")] = true
		}
	}
}

func (c *claudeCodeReader) end(result object) error {
	if flag(result, "is_error") || cmp.Or(text(result, "subtype"), "success") != "success" {
		return fmt.Errorf("the run did not finish: %s", cmp.Or(text(result, "result"), text(result, "subtype")))
	}
	c.ended, c.results = true, append(c.results, result)
	c.run.LatencyMs = story.Sum(c.run.LatencyMs, number(result, "duration_ms"))
	if has(result, "result") {
		c.reply = []string{text(result, "result")}
	}
	return c.keep(story.Known(result).Count())
}

func (c *claudeCodeReader) finish() error {
	if c.stream && !c.ended {
		return errors.New("it is cut short: a Claude Code stream ends with a result line")
	}
	if c.Run().HasGap(story.GapEarlier) {
		c.run.StartedAt = "" // the run began before its first line
	}
	unlogged := 0
	for _, call := range c.called {
		if (call.Name == "Agent" || call.Name == "Task" || c.forks[call.ID]) && !c.parents[call.ID] {
			unlogged++
		}
	}
	if unlogged > c.sidechains {
		c.gap(story.GapDelegated, "the agent started a subagent whose own messages are not in this trace; join its transcript to this one")
	}
	if c.joined {
		c.Update(c.orderByTime)
		if slices.ContainsFunc(c.called, func(call story.Call) bool { return call.StartedAt == "" }) {
			c.gap(story.GapUnordered, "a line has no timestamp")
		}
	}
	c.settle()
	c.countTokens()
	return nil
}

// countTokens prefers modelUsage, the only total that includes subagents. The
// usage on a stream's message lines is taken before the message is complete.
func (c *claudeCodeReader) countTokens() {
	if n := len(c.results); n > 0 && child(c.results[n-1], "modelUsage").Len() > 0 {
		c.run.Usage.Partial = false
		for _, usage := range child(c.results[n-1], "modelUsage").All() {
			c.addUsage(asObject(usage))
		}
		return
	}
	if slices.ContainsFunc(c.results, func(result object) bool { return has(result, "usage") }) {
		for _, result := range c.results {
			c.addUsage(child(result, "usage"))
		}
		c.run.Usage.Partial = c.run.Usage.Partial || len(c.parents)+c.sidechains > 0
	} else {
		for _, m := range c.messages {
			c.addUsage(m.usage)
		}
	}
}
