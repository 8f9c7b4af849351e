package evidence

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

var defaultErrorPattern = regexp.MustCompile(`(?i)^\s*(error|exception|traceback|an error occurred)\b`)

// savedElsewhere starts the preview that Claude Code writes in place of a large result.
const savedElsewhere = "<persisted-output>"

// Flagged is the result in a source that says whether a call failed. A list of
// text blocks counts as its text, and a whole MCP result as what it says.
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

// Unflagged is the result in a source where only the output shows a failure: by
// reporting an error, or by matching errorPattern. A nil pattern is the default.
func Unflagged(output any, errorPattern *regexp.Regexp) story.Result {
	output, failed := unwrap(Flatten(output))
	said, isText := output.(string)
	errorPattern = cmp.Or(errorPattern, defaultErrorPattern)
	failed = failed || story.ReportsError(output) || isText && errorPattern.MatchString(said)
	if strings.HasPrefix(said, `"`) { // a harness that encodes every result as JSON quotes text too
		parsed, _ := story.ParseText(said)
		quoted, ok := parsed.(string)
		failed = failed || ok && errorPattern.MatchString(quoted)
	}
	return Flagged(output, failed)
}

// Failed is the result of a call that gave no output but an error: text, or an object that may have a name and a message.
func Failed(cause any) story.Result {
	o, _ := cause.(*jsjson.Object)
	message, isText := cause.(string)
	if !isText && o.Len() > 0 {
		message = cmp.Or(jsjson.Field[string](o, "message"), story.Known(cause).Text())
	}
	failure := &story.CallError{Name: jsjson.Field[string](o, "name"), Message: cmp.Or(message, "the call failed")}
	return story.Result{Status: story.StatusError, Error: failure}
}

var (
	mcpBlocks = []string{"text", "image", "audio", "resource", "resource_link"}
	mcpKeys   = []string{"content", "structuredContent", "structured_content", "isError", "resultType", "_meta", "meta"}
)

// unwrap opens v if it is a whole MCP tool result, which clients tend to record as it came.
func unwrap(v any) (output any, isError bool) {
	o, _ := v.(*jsjson.Object)
	if said, _ := v.(string); strings.Contains(said, `"content"`) { // spares most results the parse
		parsed, _ := story.ParseText(said)
		o, _ = parsed.(*jsjson.Object)
	}
	blocks := jsjson.Field[[]any](o, "content")
	if blocks == nil || len(blocks) == 0 && o.Len() == 1 ||
		slices.ContainsFunc(blocks, func(block any) bool { return !slices.Contains(mcpBlocks, field(block, "type")) }) ||
		slices.ContainsFunc(o.Keys(), func(key string) bool { return !slices.Contains(mcpKeys, key) }) {
		return v, false
	}
	return ToolResult(o), jsjson.Field[bool](o, "isError")
}

// ToolResult returns what an MCP tool result says: its structured content if it has any, or else its text.
func ToolResult(result *jsjson.Object) any {
	for _, key := range []string{"structuredContent", "structured_content"} {
		if v, _ := result.Get(key); v != nil {
			return v
		}
	}
	return Flatten(jsjson.Field[[]any](result, "content"))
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
	o, _ := v.(*jsjson.Object)
	return jsjson.Field[string](o, key)
}
