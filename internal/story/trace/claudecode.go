package trace

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// claudeCodeReader reads Claude Code's stream-json output and its session transcripts.
// A subagent may have a file of its own, so the messages are held and put in order at the end.
type claudeCodeReader struct {
	*recorder
	*delegation
	stream bool // a stream, unlike a transcript, says when it is complete
	ended  bool

	seen     map[string]any       // the content of each line, by its id: a resumed session repeats lines
	repeated words                // a subagent's calls and results, which both its file and a progress line may hold
	parents  words                // the ids that lines give as their parentUuid
	sessions words                // the ids of sessions; true for a session whose main conversation is in the trace
	latest   map[string]time.Time // the latest time in each thread; the main conversation is the thread ""
	lines    []claudeLine
	results  []object
}

// A claudeLine is a message, or a part of one.
type claudeLine struct {
	message           object
	at                string    // its timestamp
	order             time.Time // the latest time in its thread so far
	side, user, typed bool      // it is a subagent's; it has the user's role; a person typed it
}

func newClaudeCodeReader(rec *recorder) reader {
	rec.flagsAll = true
	return &claudeCodeReader{
		recorder: rec, delegation: newDelegation(),
		seen: map[string]any{}, repeated: words{}, parents: words{}, sessions: words{}, latest: map[string]time.Time{},
	}
}

func isClaudeCode(record object) bool {
	switch record.Text("type") {
	case "assistant", "user":
		return record.Child("message") != nil
	case "system", "result":
		return !record.Has("role") && record.Has("subtype", "session_id", "sessionId", "result")
	}
	return false
}

// These kinds of line, and of progress line, are skipped. Any call in them is also in a message.
var (
	quietLines = wordsOf(`summary file-history-snapshot file-history-delta attribution-snapshot queue-operation last-prompt
		custom-title ai-title tag agent-name agent-color agent-setting pr-link mode permission-mode worktree-state content-replacement
		api-request api-request-blob api-request-route api-request-shape atis-latch cost-state call-started
		rate_limit_event stream_event tool_progress tool_use_summary auth_status prompt_suggestion control_request control_response`)
	quietProgress = wordsOf(`bash_progress powershell_progress hook_progress mcp_progress waiting_for_task
		query_update search_results_received`)
)

func (c *claudeCodeReader) read(line object) {
	kind, side := line.Text("type"), line.Flag("isSidechain") || line.Text("parent_tool_use_id") != ""
	if session := line.Text("sessionId"); session != "" && line.Has("parentUuid") {
		c.sessions[session] = c.sessions[session] || !side
		c.parents[line.Text("parentUuid")] = true
		if line.First("parentUuid", "logicalParentUuid") == nil && !side {
			c.begin(session)
		}
	}
	if id := line.Text("uuid"); id != "" && line.Has("sessionId") {
		// An anonymised log may give all lines one id, so a line is a repeat only if its content is the same too.
		content := line.Child("message").First("content")
		if earlier, ok := c.seen[id]; ok && kind != "progress" && story.Contains(earlier, content) {
			return
		}
		c.seen[id] = content
	}
	c.stream = c.stream || !line.Has("sessionId") && (line.Has("session_id", "parent_tool_use_id") || line.Text("subtype") == "init")
	switch kind {
	case "assistant", "user":
		c.message(line, side, cmp.Or(line.Text("agentId", "agent_id"), line.Text("parent_tool_use_id")))
	case "progress":
		data := line.Child("data")
		if inner := data.Child("message"); inner.Child("message") != nil {
			c.tie(line.Text("parentToolUseID"), data.Text("agentId"))
			c.message(inner, true, cmp.Or(data.Text("agentId"), line.Text("parentToolUseID")))
		} else if !quietProgress[data.Text("type")] {
			c.unknownKind("a progress line", data.Text("type"))
		}
	case "attachment":
		// Claude Code writes what a person typed during a turn as an attachment, and not as a message.
		a := line.Child("attachment")
		byPerson := cmp.Or(a.Text("commandMode"), "prompt") == "prompt" && cmp.Or(a.Child("origin").Text("kind"), "human") == "human"
		if c.notified(a.Text("prompt")); a.Text("type") == "max_turns_reached" && !side {
			c.failure = "it reached its limit of turns"
		} else if a.Text("type") == "queued_command" && a.First("prompt") != nil && byPerson && !side && !a.Flag("isMeta") {
			message := jsjson.NewObject("content", a.First("prompt"))
			c.lines = append(c.lines, claudeLine{message: message, order: c.latest[""], user: true, typed: true})
		}
	case "system":
		if c.task(line); line.Text("subtype") == "init" && !side {
			c.begin(line.Text("session_id"))
		} else {
			c.unknownKeys(line, systemKeys)
		}
	case "result":
		if wire.FlagOf(line.First("is_error")) > wire.Succeeded || cmp.Or(line.Text("subtype"), "success") != "success" {
			c.fail(unfinished(cmp.Or(line.Text("result"), line.Text("subtype"))))
			return
		}
		c.failure, c.ended, c.results = nil, true, append(c.results, line)
		c.hold(story.Known(line).Count())
	case "tools-used":
		for _, tool := range line.List("tools") {
			c.asked[asText(tool)] = 1
		}
	default:
		// The note that background work has ended may still be in a queue-operation line when the session ends.
		if c.notified(line.Text("content")); !quietLines[kind] && !inert(line) {
			c.unknownKind("a line", kind)
		}
	}
}

var systemKeys = wordsOf("tasks workflow_progress workflow_agent_tool_calls output stdout content prompt summary")

// workWord matches a name that speaks of a tool, or of starting work.
var workWord = lazy.Regexp(`(?i)tool|call|task|agent|command|exec`)

// inert reports whether a line is only a note: it has nothing nested, and names no tool, task or agent.
func inert(line object) bool {
	return !workWord().MatchString(line.Text("type")) && !slices.ContainsFunc(line.Keys(), func(key string) bool {
		return line.Child(key) != nil || line.List(key) != nil || workWord().MatchString(key)
	})
}

func (c *claudeCodeReader) message(line object, side bool, thread string) {
	m, user := line.Child("message"), line.Text("type") == "user"
	if m == nil {
		c.failf("the line has no message")
		return
	}
	if !side {
		thread, c.ended = "", false
	} else if c.tie(line.Text("parent_tool_use_id"), thread); thread == "" {
		thread = c.unnamedThread(line)
	}
	if line.Flag("isCompactSummary") && len(c.lines) == 0 {
		c.compacted()
	}
	if line.Flag("isApiErrorMessage") && !side {
		c.failure = evidence.Flatten(m.First("content"))
	}
	if line.Flag("isApiErrorMessage") || m.Text("model") == "<synthetic>" {
		return // written by Claude Code, not by the model
	}
	if !side && !user {
		c.failure = nil
	}
	if c.noteWork(line, thread); side && c.repeats(m.List("content")) {
		return
	}
	at := story.ParseTime(line.Text("timestamp"))
	if c.latest[thread] = slices.MaxFunc([]time.Time{c.latest[thread], at}, time.Time.Compare); !c.stream {
		c.lasted(at)
	}
	if at.IsZero() && (line.Flag("isSidechain") || !c.stream && line.First("timestamp") != nil) {
		c.gap(story.GapUnordered, "a line has no timestamp that can be read")
	}
	typed := !side && !line.Flag("isMeta") && !line.Flag("isSynthetic") && !line.Flag("isCompactSummary")
	c.lines = append(c.lines, claudeLine{m, line.Text("timestamp"), c.latest[thread], side, user, typed})
	c.hold(story.Known(m.First("content")).Count())
}

// repeats reports whether a subagent's message has been read before. Calls are compared by input too, since ids may be reused.
func (c *claudeCodeReader) repeats(blocks []any) bool {
	if len(blocks) == 0 {
		return false
	}
	last := asObject(blocks[len(blocks)-1])
	key := last.Text("tool_use_id")
	if id := last.Text("id"); id != "" {
		key = fmt.Sprint(len(blocks), id, last.Text("name"), valueOf(last, "input").Text())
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
		slices.SortStableFunc(c.lines, func(a, b claudeLine) int { return a.order.Compare(b.order) })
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
		c.lasted(time.Time{}) // the run began before its first line
	}
	if c.stream && !c.ended {
		c.failf("it is cut short: a Claude Code stream ends with a result line")
	}
}

// replay records the messages in order, and returns the tokens that they report.
func (c *claudeCodeReader) replay() (total story.Usage) {
	type shared struct { // what the lines of one message have in common
		answer evidence.AnswerRef
		began  string
		usage  object
	}
	messages := map[string]*shared{}
	var latest *shared // the latest message of the main conversation
	for i := 0; i < len(c.lines) && c.err == nil; i++ {
		line := c.lines[i]
		if c.now, c.side = line.at, line.side; line.user {
			c.userMessage(line.message, line.typed)
			continue
		}
		id := cmp.Or(line.message.Text("id"), fmt.Sprint("line ", i))
		m := cmp.Or(messages[id], &shared{began: line.at})
		messages[id], m.usage = m, cmp.Or(line.message.Child("usage"), m.usage)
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
		total.Add(wire.Usage(m.usage))
	}
	return total
}

// total reads the run's duration, final response and tokens from its result lines. The best count of tokens is modelUsage,
// which alone includes subagents. The worst is ofMessages, because a stream writes a message's count before the message ends.
func (c *claudeCodeReader) total(ofMessages story.Usage) {
	var ofResults, ofModels story.Usage
	for _, result := range c.results {
		c.facts.LatencyMs = story.Sum(c.facts.LatencyMs, result.Amount("duration_ms"))
		if result.Has("result") {
			c.reply = []string{result.Text("result")}
		}
		ofResults.Add(wire.Usage(result.Child("usage")))
		ofModels = story.Usage{}
		for _, usage := range result.Child("modelUsage").All() {
			ofModels.Add(wire.Usage(asObject(usage)))
		}
	}
	ofResults.Partial, c.totalled = ofResults.Partial || len(c.latest) > 1, ofModels.Total != nil
	for _, usage := range []story.Usage{ofMessages, ofResults, ofModels} {
		if usage.Total != nil {
			c.facts.Usage = usage
		}
	}
}
