package trace

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// claudeCodeReader reads Claude Code's stream-json output and its session transcripts.
// A subagent may have a file of its own, so the messages are held and put in order at the end.
type claudeCodeReader struct {
	*recorder
	*delegation
	stream bool // a stream, unlike a transcript, says when it is complete
	ended  bool

	seen     map[string]any    // the content of each line, by its id: a resumed session repeats lines
	repeated words             // a subagent's calls and results, which both its file and a progress line may hold
	parents  words             // the lines that others follow
	sessions words             // those that have a main conversation are true
	latest   map[string]string // the time that each thread has reached
	lines    []claudeLine
	results  []object
}

// A claudeLine is a message, or a part of one.
type claudeLine struct {
	message           object
	at, order         string // its time, and the latest time in its thread so far
	side, user, typed bool
}

func newClaudeCodeReader(rec *recorder) reader {
	return &claudeCodeReader{
		recorder: rec, delegation: newDelegation(),
		seen: map[string]any{}, repeated: words{}, parents: words{}, sessions: words{}, latest: map[string]string{},
	}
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

// The lines, and the kinds of progress line, that hold no call but those that messages hold too.
var (
	quietLines = wordsOf(`summary file-history-snapshot file-history-delta attribution-snapshot queue-operation last-prompt
		custom-title ai-title tag agent-name agent-color agent-setting pr-link mode permission-mode worktree-state content-replacement
		api-request api-request-blob api-request-route api-request-shape atis-latch cost-state call-started
		rate_limit_event stream_event tool_progress tool_use_summary auth_status prompt_suggestion control_request control_response`)
	quietProgress = wordsOf(`bash_progress powershell_progress hook_progress mcp_progress waiting_for_task
		query_update search_results_received`)
)

func (c *claudeCodeReader) read(line object) {
	kind, side := text(line, "type"), flag(line, "isSidechain") || text(line, "parent_tool_use_id") != ""
	if session := text(line, "sessionId"); session != "" && has(line, "parentUuid") {
		c.sessions[session] = c.sessions[session] || !side
		c.parents[text(line, "parentUuid")] = true
		if first(line, "parentUuid", "logicalParentUuid") == nil && !side {
			c.begin(session)
		}
	}
	if id := text(line, "uuid"); id != "" && has(line, "sessionId") {
		// A scrubber may give all lines one id, so their content counts too.
		content := first(child(line, "message"), "content")
		if earlier, ok := c.seen[id]; ok && kind != "progress" && story.Contains(earlier, content) {
			return
		}
		c.seen[id] = content
	}
	c.stream = c.stream || !has(line, "sessionId") && (has(line, "session_id", "parent_tool_use_id") || text(line, "subtype") == "init")
	switch kind {
	case "assistant", "user":
		c.message(line, side, cmp.Or(text(line, "agentId", "agent_id"), text(line, "parent_tool_use_id")))
	case "progress":
		data := child(line, "data")
		if inner := child(data, "message"); child(inner, "message") != nil {
			c.tie(text(line, "parentToolUseID"), text(data, "agentId"))
			c.message(inner, true, cmp.Or(text(data, "agentId"), text(line, "parentToolUseID")))
		} else if !quietProgress[text(data, "type")] {
			c.unknownKind("a progress line", text(data, "type"))
		}
	case "attachment":
		// What a person typed while the agent was working is not given as a message.
		a := child(line, "attachment")
		byPerson := cmp.Or(text(a, "commandMode"), "prompt") == "prompt" && cmp.Or(text(child(a, "origin"), "kind"), "human") == "human"
		if c.notified(text(a, "prompt")); text(a, "type") == "max_turns_reached" && !side {
			c.failure = "it reached its limit of turns"
		} else if text(a, "type") == "queued_command" && first(a, "prompt") != nil && byPerson && !side && !flag(a, "isMeta") {
			message := jsjson.NewObject("content", first(a, "prompt"))
			c.lines = append(c.lines, claudeLine{message: message, order: c.latest[""], user: true, typed: true})
		}
	case "system":
		if c.task(line); text(line, "subtype") == "init" && !side {
			c.begin(text(line, "session_id"))
		} else {
			c.unknownKeys(line, systemKeys)
		}
	case "result":
		if flag(line, "is_error") || cmp.Or(text(line, "subtype"), "success") != "success" {
			c.fail(unfinished(cmp.Or(text(line, "result"), text(line, "subtype"))))
			return
		}
		c.failure, c.ended, c.results = nil, true, append(c.results, line)
		c.hold(story.Known(line).Count())
	case "tools-used":
		for _, tool := range list(line, "tools") {
			c.asked[as[string](tool)] = 1
		}
	default:
		if !quietLines[kind] && !inert(line) {
			c.unknownKind("a line", kind)
		}
	}
}

var systemKeys = wordsOf("tasks workflow_progress workflow_agent_tool_calls output stdout content prompt summary")

// workWord matches a name that speaks of a tool, or of starting work.
var workWord = lazy.Regexp(`(?i)tool|call|task|agent|command|exec`)

// inert reports whether a line is only a note: it has nothing nested, and names no tool, task or agent.
func inert(line object) bool {
	return !workWord().MatchString(text(line, "type")) && !slices.ContainsFunc(line.Keys(), func(key string) bool {
		return child(line, key) != nil || list(line, key) != nil || workWord().MatchString(key)
	})
}

func (c *claudeCodeReader) message(line object, side bool, thread string) {
	m, user := child(line, "message"), text(line, "type") == "user"
	if m == nil {
		c.failf("the line has no message")
		return
	}
	if !side {
		thread, c.ended = "", false
	} else if c.tie(text(line, "parent_tool_use_id"), thread); thread == "" {
		thread = c.unnamedThread(line)
	}
	if flag(line, "isCompactSummary") && len(c.lines) == 0 {
		c.compacted()
	}
	if flag(line, "isApiErrorMessage") && !side {
		c.failure = evidence.Flatten(first(m, "content"))
	}
	if flag(line, "isApiErrorMessage") || text(m, "model") == "<synthetic>" {
		return // written by Claude Code, not by the model
	}
	if !side && !user {
		c.failure = nil
	}
	if c.noteWork(line, thread); side && c.repeats(list(m, "content")) {
		return
	}
	// Times are all in UTC and of one length, so they compare as text.
	at := text(line, "timestamp")
	if c.latest[thread] = max(c.latest[thread], at); at == "" && flag(line, "isSidechain") {
		c.gap(story.GapUnordered, "a subagent's line has no timestamp")
	}
	typed := !side && !flag(line, "isMeta") && !flag(line, "isSynthetic") && !flag(line, "isCompactSummary")
	c.lines = append(c.lines, claudeLine{m, at, c.latest[thread], side, user, typed})
	c.hold(story.Known(first(m, "content")).Count())
}

// repeats reports whether a subagent's message has been read before. Some models give every call the same id, so its input counts too.
func (c *claudeCodeReader) repeats(blocks []any) bool {
	if len(blocks) == 0 {
		return false
	}
	last := asObject(blocks[len(blocks)-1])
	key := text(last, "tool_use_id")
	if id := text(last, "id"); id != "" {
		key = fmt.Sprint(len(blocks), id, text(last, "name"), valueOf(last, "input").Text())
		c.repeated[id] = c.repeated[id] && c.repeated[key] // a new call has a new result
	}
	known := c.repeated[key]
	c.repeated[key] = key != ""
	return known
}

func (c *claudeCodeReader) finish() {
	c.readSubagents()
	for session, isMain := range c.sessions {
		if !isMain && len(c.sessions) > 1 {
			c.failf("it holds a subagent of another session, %.100q; put each run in a file of its own", session)
		}
	}
	if !c.stream {
		slices.SortStableFunc(c.lines, func(a, b claudeLine) int { return cmp.Compare(a.order, b.order) })
	}
	usage := c.replay()
	for parent := range c.parents {
		if _, known := c.seen[parent]; parent != "" && !known {
			c.gap(story.GapLost, "a line follows one that is not in the trace")
		}
	}
	if work := c.missing(); work != "" {
		c.gap(story.GapDelegated, fmt.Sprintf("%.100q may have handed work to another agent, whose own messages are not all in this trace; "+
			"check the session's transcript, with its subagents folder beside it", work))
	}
	if c.total(usage); c.Run().HasGap(story.GapEarlier) {
		c.facts.StartedAt = "" // the run began before its first line
	}
	if c.stream && !c.ended {
		c.failf("it is cut short: a Claude Code stream ends with a result line")
	}
}

// replay records the messages in order, and returns the tokens that they report.
func (c *claudeCodeReader) replay() (total story.Usage) {
	type shared struct { // by the lines of one message
		answer evidence.AnswerRef
		began  string
		usage  object
	}
	messages := map[string]*shared{}
	var latest *shared // of the main conversation
	for i := 0; i < len(c.lines) && c.err == nil; i++ {
		line := c.lines[i]
		if c.now, c.side = line.at, line.side; line.at != "" {
			c.facts.StartedAt, c.facts.EndedAt = min(cmp.Or(c.facts.StartedAt, line.at), line.at), max(c.facts.EndedAt, line.at)
		}
		if line.user {
			c.userMessage(line.message, line.typed)
			continue
		}
		id := cmp.Or(text(line.message, "id"), fmt.Sprint("line ", i))
		m := cmp.Or(messages[id], &shared{began: line.at})
		messages[id], m.usage = m, cmp.Or(child(line.message, "usage"), m.usage)
		if !line.side && m != latest {
			c.turn()
			latest = m
		}
		// Calls of one message were issued together, even if a result is written between them.
		reply, model := c.reply, c.facts.Model
		c.answer, c.now = m.answer, m.began
		c.assistantMessage(line.message)
		if m.answer = cmp.Or(c.answer, m.answer); line.side {
			c.reply, c.facts.Model = reply, model
		}
	}
	for _, m := range messages {
		total.Add(usageOf(m.usage))
	}
	return total
}

// total takes what result lines say of the whole run. Only modelUsage includes subagents,
// and the usage on a stream's messages is taken before each is complete.
func (c *claudeCodeReader) total(ofMessages story.Usage) {
	var ofResults, ofModels story.Usage
	for _, result := range c.results {
		c.facts.LatencyMs = story.Sum(c.facts.LatencyMs, number(result, "duration_ms"))
		if has(result, "result") {
			c.reply = []string{text(result, "result")}
		}
		ofResults.Add(usageOf(child(result, "usage")))
		ofModels = story.Usage{}
		for _, usage := range child(result, "modelUsage").All() {
			ofModels.Add(usageOf(asObject(usage)))
		}
	}
	ofResults.Partial, c.totalled = ofResults.Partial || len(c.latest) > 1, ofModels.Total != nil
	for _, usage := range []story.Usage{ofMessages, ofResults, ofModels} {
		if usage.Total != nil {
			c.facts.Usage = usage
		}
	}
}
