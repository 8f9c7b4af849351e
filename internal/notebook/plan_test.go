package notebook

import (
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"
)

// FuzzWork covers what is read from the records that order and qualify work: plans, claims and retractions.
func FuzzWork(f *testing.F) {
	f.Add("---\n{tags: [a, [b]], priority: p1e400, depends_on: {a: 1}}\n---")
	f.Add("---\n{owner: 7, expires_at: 2999-01-01, retracted_by: [x]}\n---\n<<<<<<< a\n=======\n>>>>>>> b\n")
	f.Fuzz(func(t *testing.T, text string) {
		if line := MergeConflict(text); line < 0 || line > len(text) {
			t.Errorf("a conflict is on line %d", line)
		}
		doc, err := Parse([]byte(text))
		if err != nil {
			return
		}
		plan, claim := doc.Plan(), doc.Claim()
		if _, err := json.Marshal([]any{plan, claim, doc.Retraction()}); err != nil ||
			slices.Contains(slices.Concat(plan.Tags, plan.DependsOn), "") {
			t.Errorf("the plan %+v cannot be used: %v", plan, err)
		}
		data, err := claim.Document("a").Encode()
		if err != nil {
			return // it is too large to write
		}
		now := time.Unix(math.MaxInt32, 0)
		if again, err := Parse(data); err != nil || again.Claim().Owner != claim.Owner || again.Claim().Holds(now) != claim.Holds(now) {
			t.Errorf("the claim %+v comes back as %+v, %v", claim, again.Claim(), err)
		}
	})
}
