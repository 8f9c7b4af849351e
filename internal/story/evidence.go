package story

import (
	"math"

	"github.com/ethogram/ethogram/internal/fault"
)

// evidenceVerdictKeys may not appear in evidence: it reports what happened and
// has no say in the verdict. Inputs and outputs are free to use them.
var evidenceVerdictKeys = []string{"verdict", "expectations", "evaluationResult", "passed", "failed"}

// ParseEvidence checks the evidence that an agent's own framework reported.
// Unknown keys are ignored. The Run has no decision and no final response.
func ParseEvidence(v any) (*Run, error) {
	var problems []fault.Problem
	f := readObject(v, "evidence", &problems)
	f.forbid(evidenceVerdictKeys)
	f.label("source", math.MaxInt)
	run := &Run{
		Provider:     f.optionalLabel("provider"),
		Model:        f.optionalLabel("model"),
		FinishReason: f.optionalLabel("finishReason"),
		StartedAt:    f.optionalLabel("startedAt"),
		EndedAt:      f.optionalLabel("endedAt"),
		LatencyMs:    f.amount("latencyMs"),
	}
	if f.has("tokenUsage") {
		usage := f.child("tokenUsage")
		usage.forbid(evidenceVerdictKeys)
		run.Usage = Usage{
			Input:     usage.amount("inputTokens"),
			Output:    usage.amount("outputTokens"),
			Total:     usage.amount("totalTokens"),
			Reasoning: usage.amount("reasoningTokens"),
		}
		// No run is free: a zero stands for a count that was not given.
		counted := func(n *float64) bool { return n != nil && *n > 0 }
		run.Usage.Partial = !counted(run.Usage.Total) && !counted(run.Usage.Input) && !counted(run.Usage.Output)
	}
	items, _ := f.list("toolCalls")
	taken := make(map[string]bool, len(items))
	for i, item := range items {
		entry := f.nested(index("toolCalls", i), item)
		call := readEvidenceCall(entry, i)
		if call.ID != "" && taken[call.ID] {
			entry.fail("callId", "%s is already the id of another call", preview(call.ID))
		}
		taken[call.ID] = true
		run.Calls = append(run.Calls, call)
	}
	if len(problems) > 0 {
		return nil, fault.New(CodeInvalidExternalExecutionEvidence, "the external evidence is not valid").
			WithRemedy("Correct the fields named here; the type ExternalExecutionEvidence describes them.").
			WithProblems(problems...)
	}
	return run, nil
}

func readEvidenceCall(f *fields, position int) Call {
	f.forbid(evidenceVerdictKeys)
	f.require("input")
	f.require("status")
	f.require("sequence")
	input, _ := f.get("input")
	call := Call{
		ID:         f.label("callId", math.MaxInt),
		Name:       f.label("name", math.MaxInt),
		Input:      Known(input),
		Status:     Status(f.choice("status", string(StatusSuccess), string(StatusError))),
		Step:       f.count("step"),
		StartedAt:  f.optionalLabel("startedAt"),
		EndedAt:    f.optionalLabel("endedAt"),
		DurationMs: f.amount("durationMs"),
	}
	if sequence := f.count("sequence"); sequence != nil && *sequence != position {
		f.fail("sequence", "is %d, but must be the call's index, %d", *sequence, position)
	}
	if output, ok := f.get("output"); ok {
		call.Output = Known(output)
		if call.Status == StatusError {
			f.fail("output", "is not allowed on a call that failed")
		} else {
			call.Status = Returned(call.Output).Status
		}
	}
	if f.has("error") {
		if call.Status == StatusSuccess {
			f.fail("error", "is not allowed on a call that succeeded")
		}
		failure := f.child("error")
		failure.forbid(evidenceVerdictKeys)
		call.Error = &CallError{Name: failure.optionalLabel("name"), Message: failure.label("message", math.MaxInt)}
	}
	return call
}
