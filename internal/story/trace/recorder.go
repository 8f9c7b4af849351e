package trace

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

var defaultErrorPattern = regexp.MustCompile(`(?i)^\s*(error|exception|traceback)\b`)

// compacted is the gap in a trace that starts from a summary.
const compacted = "the trace starts with a summary of earlier turns, whose calls are not in it"

// A recorder builds a run from the events of a trace, in the order they appear.
type recorder struct {
	opts Options
	run  *story.Run

	acted   bool   // the agent said or did something
	session string // in the formats that name it
	clock   int
	batch   int // the Start shared by calls issued together; 0 between batches

	open     map[string][]int // indexes of the calls without a result, by the trace's id
	uses     map[string]int   // how often each id has been given out
	userSaid *string
	reply    []string // what the agent has said since its last call
}

func newRecorder(opts Options) *recorder {
	opts.ErrorPattern = cmp.Or(opts.ErrorPattern, defaultErrorPattern)
	return &recorder{opts: opts, run: &story.Run{}, open: map[string][]int{}, uses: map[string]int{}}
}

// expect refuses content that belongs to another format than the one asked for.
func (r *recorder) expect(format string) error {
	if want := r.opts.Format; want != "" && want != format && want != "claude-code" {
		return fmt.Errorf("this is %s, not %s", format, want)
	}
	return nil
}

// begin notes the start of a session. A second one is another run, whose calls
// must not vouch for those of the first.
func (r *recorder) begin(session string) error {
	if r.session != "" && session != "" && session != r.session {
		return errors.New("a second session starts here; put each run in a file of its own")
	}
	r.session = cmp.Or(session, r.session)
	return nil
}

func (r *recorder) user(said string) {
	r.userSaid, r.batch = &said, 0
}

// turn marks the start of a message from the agent.
func (r *recorder) turn() {
	r.acted, r.batch, r.reply = true, 0, nil
}

func (r *recorder) say(said string) {
	r.acted, r.reply = true, append(r.reply, said)
}

// settleReply makes the agent's last words the final response. Words that came
// before a call are not a final response.
func (r *recorder) settleReply() {
	if r.reply != nil {
		r.run.FinalResponse = new(strings.Join(r.reply, ""))
	}
}

// add appends a call. A reused or missing id is made unique, so that a report
// can point at one call.
func (r *recorder) add(call story.Call) error {
	if strings.TrimSpace(call.Name) == "" {
		return errors.New("a tool call has no name")
	}
	base := cmp.Or(call.ID, "call")
	for call.ID == "" || r.uses[call.ID] > 0 {
		r.uses[base]++
		call.ID = base + "#" + strconv.Itoa(r.uses[base])
	}
	r.uses[call.ID]++
	r.acted = true
	r.run.Calls = append(r.run.Calls, call)
	return nil
}

// call records the start of a call.
func (r *recorder) call(id, name string, input story.Value) error {
	if r.batch == 0 {
		r.clock++
		r.batch = r.clock
	}
	r.reply = nil
	r.open[id] = append(r.open[id], len(r.run.Calls))
	return r.add(story.Call{
		ID: id, Name: name, Input: input, Status: story.StatusUnknown,
		Start: r.batch, Step: new(r.batch), UserSaid: r.userSaid,
	})
}

// An outcome is how a call ended.
type outcome struct {
	output  story.Value
	err     *story.CallError // nil for a success
	unclear bool             // it ended, but nothing shows how
}

// result ends the latest open call with the id.
func (r *recorder) result(id string, o outcome) error {
	open := r.open[id]
	if len(open) == 0 {
		return fmt.Errorf("a result for %q has no open call before it, so part of the run is missing", id)
	}
	call := &r.run.Calls[open[len(open)-1]]
	if r.open[id] = open[:len(open)-1]; len(open) == 1 {
		delete(r.open, id)
	}
	r.clock++
	call.End, r.batch = r.clock, 0
	o.apply(call)
	return nil
}

func (o outcome) apply(call *story.Call) {
	call.Output, call.Error, call.Status = o.output, o.err, story.StatusSuccess
	if o.err != nil {
		call.Status = story.StatusError
	} else if o.unclear {
		call.Status = story.StatusUnknown
	}
}

// flagged is the outcome in a format that says whether a call failed.
func flagged(output any, failed bool) outcome {
	o := outcome{output: story.Known(output)}
	if failed {
		o.err = callError(output)
	}
	return o
}

// errorKey finds an error in an object that is not JSON: one that was cut, or that Python printed.
var errorKey = regexp.MustCompile(`(?s)^\s*\{.*["']error["']\s*:`)

// unflagged is the outcome in a format where only the result, at key, shows a failure.
func (r *recorder) unflagged(item object, key string) outcome {
	content, recorded := item.Get(key)
	if !recorded {
		return outcome{unclear: true}
	}
	output := flatten(content)
	said, isText := output.(string)
	failed := isText && r.opts.ErrorPattern.MatchString(said)
	if strings.HasPrefix(said, `"`) { // a harness that encodes every result as JSON quotes text too
		parsed, _ := jsjson.Parse([]byte(said))
		quoted, ok := parsed.(string)
		failed = failed || ok && r.opts.ErrorPattern.MatchString(quoted)
	}
	body := structured(output)
	o := flagged(output, failed || first(body, "error") != nil || flag(body, "isError"))
	o.unclear = body == nil && errorKey.MatchString(said)
	return o
}

// structured returns v as an object if it is one or is the JSON text of one.
func structured(v any) object {
	if said, ok := v.(string); ok && strings.HasPrefix(strings.TrimSpace(said), "{") {
		v, _ = jsjson.Parse([]byte(said))
	}
	return asObject(v)
}

func callError(v any) *story.CallError {
	o := asObject(v)
	message, isText := v.(string)
	if !isText && o.Len() > 0 {
		message = cmp.Or(text(o, "message"), story.Known(v).Text())
	}
	return &story.CallError{Name: text(o, "name"), Message: cmp.Or(message, "the call failed")}
}

// arguments reads a call's input from the first of keys that is present. In
// these places a string is JSON text, and an empty one means no arguments.
func arguments(o object, keys ...string) story.Value {
	v := first(o, keys...)
	said, isText := v.(string)
	switch {
	case v == nil:
		return story.Value{}
	case !isText:
		return story.Known(v)
	case strings.TrimSpace(said) == "":
		return story.Known(&jsjson.Object{})
	}
	parsed, err := jsjson.Parse([]byte(said))
	if err != nil {
		return story.Unreadable(said)
	}
	return story.Known(parsed)
}

// valueOf returns the first of keys that is present, as it is.
func valueOf(o object, keys ...string) story.Value {
	for _, key := range keys {
		if v, ok := o.Get(key); ok {
			return story.Known(v)
		}
	}
	return story.Value{}
}

// flatten turns a list of text blocks into their text, and leaves anything else alone.
func flatten(content any) any {
	blocks, ok := content.([]any)
	if !ok || len(blocks) == 0 {
		return content
	}
	texts := make([]string, len(blocks))
	for i, block := range blocks {
		if !isTextBlock(asObject(block)) {
			return content
		}
		texts[i] = text(asObject(block), "text")
	}
	return strings.Join(texts, "\n")
}

func isTextBlock(block object) bool {
	kind := text(block, "type")
	return has(block, "text") && (kind == "text" || kind == "input_text" || kind == "output_text")
}

// ToolResult returns what an MCP tool result says: its structured content if it
// has any, or else its text.
func ToolResult(result *jsjson.Object) any {
	if v := first(result, "structuredContent", "structured_content"); v != nil {
		return v
	}
	return flatten(list(result, "content"))
}

// mcpName spells a server's tool as hosts do, which matchers know by its bare name too.
func mcpName(server, tool string) string {
	if server == "" || tool == "" {
		return tool
	}
	return "mcp__" + server + "__" + tool
}

// addUsage adds one model turn's tokens, under any provider's names for them.
// Anthropic counts cached input apart from input_tokens; it is input all the same.
func (r *recorder) addUsage(usage object) {
	u := &r.run.Usage
	input := number(usage, "input_tokens", "prompt_tokens", "inputTokens", "promptTokens")
	output := number(usage, "output_tokens", "completion_tokens", "outputTokens", "completionTokens")
	total := number(usage, "total_tokens", "totalTokens")
	if input != nil {
		add(&input, number(usage, "cache_creation_input_tokens", "cacheCreationInputTokens"))
		add(&input, number(usage, "cache_read_input_tokens", "cacheReadInputTokens"))
	}
	if total == nil && input != nil && output != nil {
		total = new(*input + *output)
	}
	u.Partial = u.Partial || total == nil
	add(&u.Input, input)
	add(&u.Output, output)
	add(&u.Total, total)
	details := asObject(first(usage, "output_tokens_details", "completion_tokens_details"))
	add(&u.Reasoning, cmp.Or(number(details, "reasoning_tokens"), number(usage, "reasoningTokens", "reasoning_output_tokens")))
}

func add(sum **float64, n *float64) {
	switch {
	case n == nil:
	case *sum == nil:
		*sum = new(*n)
	default:
		**sum += *n
	}
}
