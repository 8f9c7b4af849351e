package story

import (
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
)

var evidenceSchema = schema.Load("story/evidence.schema.json")

// ParseEvidence checks the evidence that an agent's own framework reported.
// Unknown keys are ignored. The Run has no decision and no final response.
func ParseEvidence(v any) (*Run, error) {
	run, problems := read(evidenceSchema, jsjson.NewObject("evidence", v), func(r reader) *Run { return readEvidence(r.child("evidence")) })
	if problems != nil {
		return nil, fault.New(CodeInvalidExternalExecutionEvidence, "the external evidence is not valid").
			WithRemedy("Correct the fields named here; the type ExternalExecutionEvidence describes them.").
			WithProblems(problems...)
	}
	return run, nil
}

func readEvidence(r reader) *Run {
	run := &Run{
		Provider: r.text("provider"), Model: r.text("model"), FinishReason: r.text("finishReason"),
		StartedAt: r.text("startedAt"), EndedAt: r.text("endedAt"), LatencyMs: r.amount("latencyMs"),
	}
	if usage := r.child("tokenUsage"); usage.object != nil {
		run.Usage = Usage{
			Input: usage.amount("inputTokens"), Output: usage.amount("outputTokens"),
			Total: usage.amount("totalTokens"), Reasoning: usage.amount("reasoningTokens"),
			// Every run uses tokens, so a total of zero means that they were not counted.
			Partial: usage.number("totalTokens")+usage.number("inputTokens")+usage.number("outputTokens") == 0,
		}
	}
	taken, position := map[string]bool{}, 0
	run.Calls = each(r, "toolCalls", func(entry reader, _ any) Call {
		call := readEvidenceCall(entry)
		if taken[call.ID] {
			entry.fail("callId", "%s is already the id of another call", preview(call.ID))
		}
		if sequence := *entry.count("sequence"); sequence != position {
			entry.fail("sequence", "is %d, but must be the call's index, %d", sequence, position)
		}
		taken[call.ID] = true
		position++
		return call
	})
	return run
}

func readEvidenceCall(r reader) Call {
	call := Call{
		ID: r.text("callId"), Name: r.text("name"), Input: Known(r.value("input")), Status: Status(r.text("status")),
		Step: r.count("step"), StartedAt: r.text("startedAt"), EndedAt: r.text("endedAt"), DurationMs: r.amount("durationMs"),
	}
	switch failed := call.Status == StatusError; {
	case failed && r.has("output"):
		r.fail("output", "is not allowed on a call that failed")
	case !failed && r.has("error"):
		r.fail("error", "is not allowed on a call that succeeded")
	case r.has("output"):
		call.SetResult(Returned(Known(r.value("output"))))
	case r.has("error"):
		call.Error = &CallError{Name: r.child("error").text("name"), Message: r.child("error").text("message")}
	}
	return call
}
