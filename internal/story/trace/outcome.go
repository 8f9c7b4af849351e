package trace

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

// An outcome is how a call ended.
type outcome struct {
	output  story.Value
	err     *story.CallError // nil for a success
	unclear bool             // it ended, but nothing shows how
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
	output, isError := unwrap(output)
	o := outcome{output: story.Known(output)}
	if said, _ := output.(string); strings.HasPrefix(said, savedElsewhere) {
		o.output = story.Unreadable(said)
	}
	if failed || isError {
		o.err = callError(output)
	}
	return o
}

// errorKey finds an error in an object that is not JSON: one that was cut, or that Python printed.
var errorKey = regexp.MustCompile(`(?s)^\s*\{.*(["']error["']\s*:|["']isError["']\s*:\s*[Tt]rue)`)

// unflagged is the outcome in a format where only the result, at key, shows a failure.
func (r *recorder) unflagged(item object, key string) outcome {
	content, recorded := item.Get(key)
	if !recorded {
		return outcome{unclear: true}
	}
	output, failed := unwrap(flatten(content))
	said, isText := output.(string)
	failed = failed || isText && r.opts.ErrorPattern.MatchString(said)
	if strings.HasPrefix(said, `"`) { // a harness that encodes every result as JSON quotes text too
		parsed, _ := story.ParseText(said)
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
		v, _ = story.ParseText(said)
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

var mcpBlocks = []string{"text", "image", "audio", "resource", "resource_link"}

// unwrap opens v if it is a whole MCP tool result, which clients tend to record as it came.
func unwrap(v any) (output any, isError bool) {
	if said, isText := v.(string); isText && !strings.Contains(said, `"content"`) {
		return v, false // spares most results the parse
	}
	o := structured(v)
	blocks := list(o, "content")
	foreign := func(block any) bool { return !slices.Contains(mcpBlocks, text(asObject(block), "type")) }
	if blocks == nil || len(blocks) == 0 && o.Len() == 1 || slices.ContainsFunc(blocks, foreign) ||
		without(o, "content", "structuredContent", "structured_content", "isError", "resultType", "_meta", "meta").Len() > 0 {
		return v, false
	}
	return ToolResult(o), flag(o, "isError")
}

// ToolResult returns what an MCP tool result says: its structured content if it
// has any, or else its text.
func ToolResult(result *jsjson.Object) any {
	if v := first(result, "structuredContent", "structured_content"); v != nil {
		return v
	}
	return flatten(list(result, "content"))
}
