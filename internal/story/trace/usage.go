package trace

import (
	"cmp"

	"github.com/ethogram/ethogram/internal/story"
)

// addUsage adds one model turn's tokens, under any provider's names for them.
// Anthropic counts cached input apart from input_tokens; it is input all the same.
func (r *recorder) addUsage(usage object) {
	details := asObject(first(usage, "output_tokens_details", "completion_tokens_details"))
	u := story.Usage{
		Input:     number(usage, "input_tokens", "prompt_tokens", "inputTokens", "promptTokens"),
		Output:    number(usage, "output_tokens", "completion_tokens", "outputTokens", "completionTokens"),
		Total:     number(usage, "total_tokens", "totalTokens"),
		Reasoning: cmp.Or(number(details, "reasoning_tokens"), number(usage, "reasoningTokens", "reasoning_output_tokens")),
	}
	if u.Input != nil {
		u.Input = story.Sum(u.Input, number(usage, "cache_creation_input_tokens", "cacheCreationInputTokens"))
		u.Input = story.Sum(u.Input, number(usage, "cache_read_input_tokens", "cacheReadInputTokens"))
	}
	if u.Total == nil && u.Input != nil && u.Output != nil {
		u.Total = story.Sum(u.Input, u.Output)
	}
	// No turn is free: a zero is what many harnesses write for a count that they were not given.
	u.Partial = u.Total == nil || *u.Total == 0
	r.run.Usage.Add(u)
}
