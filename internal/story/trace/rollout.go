package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// rolloutReader reads the files in which Codex keeps its sessions. They hold Responses items among events.
type rolloutReader struct {
	conversationReader
	working bool                    // a turn has started and not ended
	forked  bool                    // its history is a copy of another session's
	ended   map[string]story.Status // by a call's id, its status from an event that came before its output
	running words                   // the commands that were still running when the model had their output
	next    *float64                // the number that the next line should have
}

func newRolloutReader(rec *recorder) reader {
	items := conversationReader{recorder: rec, responses: words{}}
	return &rolloutReader{conversationReader: items, ended: map[string]story.Status{}, running: words{}}
}

func isRollout(record object) bool {
	return record.Child("payload") != nil && record.Has("timestamp") && record.Has("type")
}

var (
	quietRolloutLines = wordsOf("turn_context world_state token_usage_record")
	// ownCodexWork lists the tools of Codex that call no other tool and hand no work to another agent.
	ownCodexWork = wordsOf(`exec_command write_stdin shell shell_command container.exec apply_patch update_plan view_image
		request_user_input request_permissions list_mcp_resources list_mcp_resource_templates read_mcp_resource
		read_file list_dir grep_files get_goal create_goal update_goal`)
	talkItems    = wordsOf("UserMessage AgentMessage Reasoning Plan ContextCompaction HookPrompt WebSearch ImageGeneration")
	stillRunning = lazy.Regexp(`^(.+\n){0,2}Process running`)
)

func (r *rolloutReader) read(line object) {
	if n := line.Amount("ordinal"); n != nil {
		if *n != *cmp.Or(r.next, new(0.0)) {
			r.gap(story.GapLost, "the lines' numbers show that one is missing")
		}
		r.next = new(*n + 1)
	}
	payload := line.Child("payload")
	r.now = line.Text("timestamp")
	r.lasted(story.ParseTime(r.now))
	if id := payload.Child("item").Text("id"); r.ids[id] && r.ended[id] == "" {
		r.ended[id] = story.StatusUnknown // stays if the line is not understood, since it may say that the call failed
	}
	switch kind := line.Text("type"); {
	case payload == nil:
		r.unknownKind("a line", kind)
	case kind == "session_meta" && !r.forked:
		if r.forked = payload.First("forked_from_id", "history_base") != nil; r.forked {
			r.gap(story.GapEarlier, "the session continues another, whose calls may not all be in this file")
		}
		r.begin(payload.Text("id"))
	case kind == "response_item":
		r.item(payload)
	case kind == "event_msg":
		r.event(payload)
	case kind == "compacted":
		r.compacted()
	case quietRolloutLines[kind] || kind == "session_meta":
		r.facts.Model = cmp.Or(payload.Text("model"), r.facts.Model)
	default:
		r.unknownKind("a line", kind)
	}
}

func (r *rolloutReader) event(e object) {
	switch item := e.Child("item"); e.Text("type") {
	case "task_started", "turn_started":
		r.working, r.failure = true, nil
	case "task_complete", "turn_complete", "turn_aborted":
		if r.working = false; e.First("error") != nil {
			r.failure = e.First("error")
		}
	case "error":
		r.failure = e
	case "token_count":
		if total := e.Child("info").Child("total_token_usage"); total != nil {
			r.facts.Usage = wire.Usage(total)
		}
	case "entered_review_mode":
		r.gap(story.GapDelegated, "another agent made a review, and its calls are not in this file")
	case "item_completed":
		switch id := item.Text("id"); {
		case r.running[id]:
			delete(r.running, id)
			r.result(id, codexOutcome(item))
		case r.ids[id]:
			r.ended[id] = codexOutcome(item).Status
		case !talkItems[item.Text("type")]:
			r.unknownKind("an item that no call asked for", item.Text("type"))
		}
	default: // the other events repeat the items, for display
		if !strings.HasPrefix(e.Text("type"), "web_search") {
			r.unknownKeys(jsjson.NewObject(e.Text("type"), e), nil)
		}
	}
}

func (r *rolloutReader) item(item object) {
	switch kind, name := item.Text("type"), item.Text("name"); {
	case kind == "ghost_snapshot", item.Text("role") == "user" && !byPerson(item):
		return
	case item.Text("role") == "assistant":
		r.failure = nil
	case strings.HasSuffix(kind, "_call_output"):
		r.output(item.Text("call_id"), evidence.Flatten(item.First("output")))
		return
	case name != "" && strings.HasSuffix(kind, "_call"):
		if !ownCodexWork[name] && !strings.HasPrefix(wire.Logged.ResponsesCall(item).Name, "mcp__") {
			r.gap(story.GapDelegated, "the tool "+story.Known(name).Text()+" may have handed work to others, whose calls are not in this file")
		}
	}
	r.conversationReader.read(item)
}

// byPerson reports whether a person typed a user message. Codex writes its own notes as user messages too.
func byPerson(m object) bool {
	if kinds := m.Child("internal_chat_message_metadata_passthrough").List("content_item_kinds"); kinds != nil {
		return slices.ContainsFunc(kinds, func(kind any) bool { return strings.HasPrefix(asText(kind), "user.") })
	}
	return !codexNote().MatchString(asText(evidence.Flatten(m.First("content"))))
}

var codexNote = lazy.Regexp(`^(# AGENTS\.md instructions|` +
	`<(environment_context|user_instructions|turn_aborted|subagent_notification|skill)>)`)

// output reads what the model was told of a call.
func (r *rolloutReader) output(id string, output any) {
	result := evidence.Unflagged(output, r.opts.ErrorPattern)
	said, _ := result.Output.JSON()
	switch ended, whole := r.ended[id], asText(decoded(output)); {
	case ended == story.StatusSuccess || ended == story.StatusError:
		result = evidence.Flagged(said, ended == story.StatusError)
	case stillRunning().MatchString(whole):
		r.running[id], r.answer = true, 0
		return
	case result.Error == nil && (ended == story.StatusUnknown || whole != "" && whole == asText(said)):
		result.Status = story.StatusUnknown // Codex also refuses a call in bare text, with no header and no event
	}
	r.result(id, result)
}

func (r *rolloutReader) finish() {
	if r.uncounted = 0; r.working { // Codex's running total of tokens covers every answer
		r.failf("it is cut short: a turn of Codex ends with task_complete")
	}
}
