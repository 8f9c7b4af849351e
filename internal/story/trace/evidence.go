package trace

import (
	"cmp"

	"github.com/ethogram/ethogram/internal/story"
)

// evidenceReader reads Ethogram's external evidence, alone or inside the
// outcome that an execution profile returns.
type evidenceReader struct{ *recorder }

func newEvidenceReader(rec *recorder) reader { return evidenceReader{rec} }

func isEvidence(record object) bool {
	evidence := cmp.Or(record.Child("evidence"), record)
	return evidence.Has("toolCalls") && (evidence.Has("source") || !isStep(evidence) && !evidence.Has("role", "steps"))
}

func (e evidenceReader) read(record object) {
	e.whole()
	run, err := story.ParseEvidence(cmp.Or(record.Child("evidence"), record))
	if e.fail(err); e.err != nil {
		return
	}
	if decision, ok := record.First("decision").(string); ok {
		run.Decision = &decision
	}
	if response, ok := record.First("finalResponse").(string); ok {
		run.FinalResponse = &response
	}
	e.facts, e.acted = *run, true
}
