package trace

import "cmp"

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
	// No turn is free: a zero is what many harnesses write for a count that they were not given.
	u.Partial = u.Partial || total == nil || *total == 0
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
