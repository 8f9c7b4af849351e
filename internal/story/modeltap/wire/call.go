package wire

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// A Call is one that an answer asked for.
type Call struct {
	ID, Name string // the ID may be empty, or used again
	Input    story.Value
}

// A Source says where a call was read. That decides what it means when the call has no input.
type Source int

// The sources.
const (
	Sent   Source = iota // a model's own answer is whole, so the call has no arguments
	Logged               // a log may leave arguments out, so they are not known
)

// Arguments reads a call's input, which is nil if the call has none.
func (s Source) Arguments(input any) story.Value {
	switch {
	case input != nil:
		return story.Arguments(input)
	case s == Sent:
		return story.Known(&jsjson.Object{})
	}
	return story.Value{}
}

// A Flag is what a format says of how a call ended.
type Flag int

// The flags, from the least grave to the gravest. Of several in one message, the max counts.
const (
	Unflagged Flag = iota // only the content can show a failure
	Omitted               // the format has a flag for failure, which agents often forget
	Succeeded
	Unclear // the flag's value is not understood, or says that the call has not ended
	Failed
)

var flagWords = map[string]Flag{
	"": Unflagged, "false": Succeeded, "0": Succeeded, "ok": Succeeded, "success": Succeeded, "completed": Succeeded, "done": Succeeded,
	"true": Failed, "error": Failed, "failed": Failed, "declined": Failed,
}

// FlagOf reads a sign of failure: a boolean such as is_error, or an exit code. A nil one is absent.
func FlagOf(sign any) Flag {
	switch sign.(type) {
	case bool, json.Number:
		if story.IsBlank(sign) {
			return Succeeded
		}
		return Failed
	}
	return StatusOf(sign)
}

// StatusOf reads a word for a call's status. A nil one is absent. Any other value, such as 200 or true, is [Unclear].
func StatusOf(status any) Flag {
	word, isText := status.(string)
	if flag, known := flagWords[strings.ToLower(word)]; known && (isText || status == nil) {
		return flag
	}
	return Unclear
}

// A Result is how a call ended.
type Result struct {
	Call    // as far as the message shows it
	Content story.Value
	Flag    Flag
	Cause   any  // of a failure, if the message gives it in place of content
	Fresh   bool // no answer follows it in the history
	// Replace, unless nil, puts an injection's result in place of this one, in the request's body.
	Replace func(story.Injection)
}

// Outcome returns the status and the output that the result stands for. A nil errorPattern is the default.
func (r Result) Outcome(errorPattern *regexp.Regexp) story.Result {
	content, known := r.Content.JSON()
	switch {
	case !known && r.Flag == Succeeded:
		return story.Result{Status: story.StatusSuccess}
	case !known && r.Flag == Failed:
		return evidence.Failed(r.Cause)
	case !known || r.Flag == Unclear:
		return story.Result{Status: story.StatusUnknown, Output: r.Content}
	case r.Flag == Succeeded || r.Flag == Failed:
		return evidence.Flagged(content, r.Flag == Failed)
	}
	outcome := evidence.Unflagged(content, errorPattern)
	if r.Flag == Omitted && outcome.Status == story.StatusError {
		return story.Result{Status: story.StatusUnknown, Output: outcome.Output}
	}
	return outcome
}

// Flagged is the outcome in a source that flags every failure, so that no sign of one is a success.
func Flagged(output any, flag Flag) story.Result {
	return Result{Content: story.Known(output), Flag: max(flag, Succeeded)}.Outcome(nil)
}

// Usage reads the tokens of one answer, under any provider's or framework's names for them.
func Usage(o *jsjson.Object) story.Usage {
	details, thoughts := o.Child("output_tokens_details", "completion_tokens_details"), o.Amount("thoughtsTokenCount")
	u := story.Usage{
		Input:     o.Amount("input_tokens", "prompt_tokens", "inputTokens", "promptTokens", "promptTokenCount"),
		Output:    o.Amount("output_tokens", "completion_tokens", "outputTokens", "completionTokens", "candidatesTokenCount"),
		Total:     o.Amount("total_tokens", "totalTokens", "totalTokenCount"),
		Reasoning: cmp.Or(details.Amount("reasoning_tokens"), o.Amount("reasoningTokens", "reasoning_output_tokens"), thoughts),
	}
	// Gemini counts reasoning apart from output, and Anthropic counts cached input apart from input.
	if u.Output = story.Sum(u.Output, thoughts); u.Input != nil {
		u.Input = story.Sum(u.Input, o.Amount("cache_creation_input_tokens", "cacheCreationInputTokens"))
		u.Input = story.Sum(u.Input, o.Amount("cache_read_input_tokens", "cacheReadInputTokens"))
	}
	if u.Total == nil && u.Input != nil && u.Output != nil {
		u.Total = story.Sum(u.Input, u.Output)
	}
	// No answer is free. Many programs write a zero for a count that they were not given.
	u.Partial = u.Total == nil || *u.Total == 0
	return u
}
