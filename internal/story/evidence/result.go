package evidence

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
)

var defaultErrorPattern = lazy.Regexp(`(?i)^\s*(error|exception|traceback|an error occurred)\b`)

// savedElsewhere starts the preview that Claude Code writes in place of a large result.
const savedElsewhere = "<persisted-output>"

// Flagged returns a call's result, for a source that says whether the call failed.
// A list of text blocks becomes its text. A whole MCP result becomes its [ToolResult].
func Flagged(output any, failed bool) story.Result {
	output, isError := unwrap(Flatten(output))
	value := story.Known(output)
	if said, _ := output.(string); strings.HasPrefix(said, savedElsewhere) {
		value = story.Unreadable(said)
	}
	if failed || isError {
		return story.Result{Status: story.StatusError, Output: value, Error: Failed(output).Error}
	}
	return story.Returned(value)
}

// Unflagged returns a call's result, for a source that has no flag for failure. The call failed if its output has a non-zero
// exit code, reports an error, is a framework's refusal, or matches errorPattern. A nil pattern is the default.
func Unflagged(output any, errorPattern *regexp.Regexp) story.Result {
	output = Flatten(output)
	if said, isText := output.(string); isText {
		var ended story.Status
		switch output, ended = fromCodex(said); ended {
		case story.StatusSuccess, story.StatusError:
			return Flagged(output, ended == story.StatusError)
		case story.StatusUnknown:
			return story.Result{Status: ended, Output: story.Known(output)}
		}
	}
	output, failed := unwrap(output)
	said, isText := output.(string)
	failed = failed || story.ReportsError(output) || isText && readsAsFailure(said, errorPattern)
	if strings.HasPrefix(said, `"`) { // a harness that encodes every result as JSON quotes text too
		parsed, _ := story.ParseText(said)
		quoted, ok := parsed.(string)
		failed = failed || ok && readsAsFailure(quoted, errorPattern)
	}
	return Flagged(output, failed)
}

// refusals are the first words of the result that the AI SDK or the OpenAI Agents SDK gives when it does not run a call.
var refusals = []string{
	"Model tried to call unavailable tool", "Invalid input for tool", "Tool call execution denied", "Tool execution was not approved",
}

// pydanticRetry is the last sentence of the result that Pydantic AI gives for a call that failed.
const pydanticRetry = "Fix the errors and try again."

func readsAsFailure(said string, errorPattern *regexp.Regexp) bool {
	return cmp.Or(errorPattern, defaultErrorPattern()).MatchString(said) || strings.HasSuffix(said, pydanticRetry) ||
		slices.ContainsFunc(refusals, func(start string) bool { return strings.HasPrefix(said, start) })
}

var (
	codexHeader = lazy.Regexp(`^(?:(?:Chunk ID|Wall time|Exit code|Process|Original token count|Total output lines)\b.*\n)+Output:\n?`)
	exitCode    = lazy.Regexp(`(?:Exit code:|exited with code) (-?\d+)`)
)

// fromCodex takes an output out of the header or the object that Codex puts it in. The status is "" unless that says how a command ended.
func fromCodex(said string) (output any, ended story.Status) {
	if strings.HasPrefix(said, `{"output":`) {
		parsed, _ := story.ParseText(said)
		o, _ := parsed.(*jsjson.Object)
		if code, ok := o.Child("metadata").Get("exit_code"); ok {
			return o.First("output"), exited(fmt.Sprint(code))
		}
	}
	header := codexHeader().FindString(said)
	if found := exitCode().FindStringSubmatch(header); found != nil {
		ended = exited(found[1])
	} else if strings.Contains(header, "Process running") {
		ended = story.StatusUnknown
	}
	return said[len(header):], ended
}

func exited(code string) story.Status {
	if code == "0" {
		return story.StatusSuccess
	}
	return story.StatusError
}

// Failed is the result of a call that gave no output but an error: text, or an object that may have a name and a message.
func Failed(cause any) story.Result {
	o, _ := cause.(*jsjson.Object)
	message, isText := cause.(string)
	if !isText && o.Len() > 0 {
		message = cmp.Or(o.Text("message"), story.Known(cause).Text())
	}
	failure := &story.CallError{Name: o.Text("name"), Message: cmp.Or(message, "the call failed")}
	return story.Result{Status: story.StatusError, Error: failure}
}

var (
	mcpBlocks = []string{"text", "image", "audio", "resource", "resource_link"}
	mcpKeys   = []string{"content", "structuredContent", "structured_content", "isError", "resultType", "_meta", "meta"}
)

// unwrap opens v if it is a whole MCP tool result, which clients tend to record as it came.
func unwrap(v any) (output any, isError bool) {
	o, _ := v.(*jsjson.Object)
	if said, _ := v.(string); strings.Contains(said, `"content"`) { // most results then need no parsing
		parsed, _ := story.ParseText(said)
		o, _ = parsed.(*jsjson.Object)
	}
	blocks := o.List("content")
	if blocks == nil || len(blocks) == 0 && o.Len() == 1 ||
		slices.ContainsFunc(blocks, func(block any) bool { return !slices.Contains(mcpBlocks, field(block, "type")) }) ||
		slices.ContainsFunc(o.Keys(), func(key string) bool { return !slices.Contains(mcpKeys, key) }) {
		return v, false
	}
	return ToolResult(o), o.Flag("isError")
}

// ToolResult returns what an MCP tool result says: its structured content if it has any, or else its text.
func ToolResult(result *jsjson.Object) any {
	if v := result.First("structuredContent", "structured_content"); v != nil {
		return v
	}
	return Flatten(result.List("content"))
}

// Flatten turns a list of text blocks into their text, and leaves anything else alone.
func Flatten(content any) any {
	blocks, ok := content.([]any)
	if !ok || len(blocks) == 0 {
		return content
	}
	texts := make([]string, len(blocks))
	for i, block := range blocks {
		o, _ := block.(*jsjson.Object)
		if _, has := o.Get("text"); !has || !slices.Contains([]string{"text", "input_text", "output_text"}, field(block, "type")) {
			return content
		}
		texts[i] = field(block, "text")
	}
	return strings.Join(texts, "\n")
}

func field(v any, key string) string {
	return jsjson.As[*jsjson.Object](v).Text(key)
}
