package notebook

import (
	"encoding/json"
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
	Provenance
	// Extra holds the arguments that have no other place. A run cannot be written again, so none is dropped.
	Extra *jsjson.Object `json:"-"`
}

// Provenance is where a run's numbers came from.
type Provenance struct {
	Params    *jsjson.Object  `json:"params"`
	Commit    string          `json:"commit"`
	Dirty     *bool           `json:"dirty"`     // whether the tree differed from the commit
	Artifacts json.RawMessage `json:"artifacts"` // a list of paths, or of objects with path and sha256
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
	setObject := func(key string, object *jsjson.Object) {
		if object.Len() > 0 {
			fields.Set(key, object)
		}
	}
	setObject("metrics", e.Metrics)
	setObject("params", e.Params)
	if e.Commit != "" {
		fields.Set("commit", e.Commit)
	}
	if e.Dirty != nil {
		fields.Set("dirty", *e.Dirty)
	}
	if artifacts, err := jsjson.Parse(e.Artifacts); err == nil && artifacts != nil {
		fields.Set("artifacts", artifacts)
	}
	setObject("extra", e.Extra)
	if testedBody != "" {
		fields.Set(KeyTestedBody, testedBody)
	}
	return Document{Frontmatter: fields}
}

// SameRun reports whether two experiment records report the same thing, as they
// do when a client repeats a call whose answer it never got. Both must come from
// [Parse], which spells each number one way; as floats, two large integers could be equal.
func (d Document) SameRun(other Document) bool {
	keys := []string{"input", "result", "links_to_proposal", "outcome", "metrics", "params", "commit", "dirty", "artifacts", "extra"}
	for _, key := range keys {
		if !reflect.DeepEqual(jsjson.Unordered(d.Value(key)), jsjson.Unordered(other.Value(key))) {
			return false
		}
	}
	return true
}
