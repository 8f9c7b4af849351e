package notebook

import (
	"reflect"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// KeyTestedBody holds the [Document.HashBody] that the proposal had when an experiment ran.
const KeyTestedBody = "proposal_body_hash"

// Outcomes are the ways an experiment can end.
var Outcomes = []string{"passed", "failed", "inconclusive"}

// An Experiment is one test of a proposal, as a client reports it.
type Experiment struct {
	ProposalID string         `json:"proposal_id"`
	Input      string         `json:"input"`
	Result     string         `json:"result"`
	Link       *string        `json:"links_to_proposal"`
	Outcome    string         `json:"outcome"`
	Metrics    *jsjson.Object `json:"metrics"` // names to numbers
}

// Document returns the experiment's record. testedBody is empty if the proposal does not exist.
func (e Experiment) Document(at Timestamp, testedBody string) Document {
	fields := jsjson.NewObject("proposal_id", e.ProposalID, "run_timestamp", at.Canonical(), "input", e.Input, "result", e.Result)
	if e.Link != nil {
		fields.Set("links_to_proposal", *e.Link)
	}
	if e.Outcome != "" {
		fields.Set("outcome", e.Outcome)
	}
	if e.Metrics.Len() > 0 {
		fields.Set("metrics", e.Metrics)
	}
	if testedBody != "" {
		fields.Set(KeyTestedBody, testedBody)
	}
	return Document{Frontmatter: fields}
}

// SameRun reports whether two experiment records report the same thing, as they
// do when a client repeats a call whose answer it never got. Both must come from
// [Parse], which spells each number one way; as floats, two large integers could be equal.
func (d Document) SameRun(other Document) bool {
	for _, key := range []string{"input", "result", "links_to_proposal", "outcome", "metrics"} {
		if !reflect.DeepEqual(jsjson.Unordered(d.Value(key)), jsjson.Unordered(other.Value(key))) {
			return false
		}
	}
	return true
}
