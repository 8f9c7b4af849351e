package story

import "github.com/ethogram/ethogram/internal/jsjson"

// An ObservedRun is a Run as hosts and reports receive it.
type ObservedRun struct {
	Decision      string           `json:"decision"`
	Reason        string           `json:"reason"` // a copy of FinalResponse
	FinalResponse string           `json:"finalResponse"`
	ToolCalls     []ObservedCall   `json:"toolCalls"`
	Timeline      []TimelineEntry  `json:"timeline"`
	Evidence      ObservedEvidence `json:"evidence"`
}

// An ObservedCall is a Call whose input and output are strings of compact JSON,
// empty if they were not recorded.
type ObservedCall struct {
	CallID    string     `json:"callId"`
	Name      string     `json:"name"`
	Input     string     `json:"input,omitempty"`
	Status    Status     `json:"status"`
	Output    string     `json:"output,omitempty"`
	Error     *CallError `json:"error,omitempty"`
	Duration  string     `json:"duration,omitempty"`
	StartedAt string     `json:"startedAt,omitempty"`
	EndedAt   string     `json:"endedAt,omitempty"`
}

// A TimelineEntry is one call in words.
type TimelineEntry struct {
	Label    string `json:"label"`
	Detail   string `json:"detail"`
	Duration string `json:"duration,omitempty"`
}

// ObservedEvidence is what was reported about the run as a whole.
type ObservedEvidence struct {
	Provider     string     `json:"provider,omitempty"`
	Model        string     `json:"model,omitempty"`
	StartedAt    string     `json:"startedAt,omitempty"`
	EndedAt      string     `json:"endedAt,omitempty"`
	LatencyMs    *float64   `json:"latencyMs,omitempty"`
	FinishReason string     `json:"finishReason,omitempty"`
	TokenUsage   TokenUsage `json:"tokenUsage"`
}

// TokenUsage holds the counts that were reported; a missing count is never 0.
type TokenUsage struct {
	Availability    string   `json:"availability"`
	InputTokens     *float64 `json:"inputTokens,omitempty"`
	OutputTokens    *float64 `json:"outputTokens,omitempty"`
	TotalTokens     *float64 `json:"totalTokens,omitempty"`
	ReasoningTokens *float64 `json:"reasoningTokens,omitempty"`
}

// Observed returns the run in the shape that hosts and reports receive.
func (r *Run) Observed() ObservedRun {
	u := r.Usage
	o := ObservedRun{
		ToolCalls: make([]ObservedCall, len(r.Calls)),
		Timeline:  make([]TimelineEntry, len(r.Calls)),
		Evidence: ObservedEvidence{
			Provider: r.Provider, Model: r.Model, FinishReason: r.FinishReason,
			StartedAt: r.StartedAt, EndedAt: r.EndedAt, LatencyMs: r.LatencyMs,
			TokenUsage: TokenUsage{"unavailable", u.Input, u.Output, u.Total, u.Reasoning},
		},
	}
	if u.Input != nil || u.Output != nil || u.Total != nil || u.Reasoning != nil {
		o.Evidence.TokenUsage.Availability = "available"
	}
	if r.Decision != nil {
		o.Decision = *r.Decision
	}
	if r.FinalResponse != nil {
		o.FinalResponse, o.Reason = *r.FinalResponse, *r.FinalResponse
	}
	for i, c := range r.Calls {
		var duration string
		if c.DurationMs != nil {
			duration = jsjson.FormatNumber(*c.DurationMs) + "ms"
		}
		o.ToolCalls[i] = ObservedCall{
			CallID: c.ID, Name: c.Name, Status: c.Status, Error: c.Error,
			Input: c.Input.Text(), Output: c.Output.Text(),
			Duration: duration, StartedAt: c.StartedAt, EndedAt: c.EndedAt,
		}
		o.Timeline[i] = TimelineEntry{"Tool completed: " + c.Name, "Operational status: " + string(c.Status), duration}
	}
	return o
}
