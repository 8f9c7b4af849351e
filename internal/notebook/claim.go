package notebook

import (
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// A Claim is a lease on a proposal. It has a file of its own, so that it never changes the proposal's revision.
type Claim struct {
	Owner     string `json:"owner"`
	ClaimedAt string `json:"claimed_at"`
	ExpiresAt string `json:"expires_at"`
}

// ClaimPath returns where the claim on a proposal is kept.
func ClaimPath(proposalID string) string { return ClaimsDir + "/" + FileName(HistoryName(proposalID)) }

// Document returns the claim's record.
func (c Claim) Document(proposalID string) Document {
	fields := jsjson.NewObject("proposal_id", proposalID, "owner", c.Owner, "claimed_at", c.ClaimedAt, "expires_at", c.ExpiresAt)
	return Document{Frontmatter: fields}
}

// Claim reads a claim's record.
func (d Document) Claim() Claim {
	return Claim{d.Text("owner"), d.Text("claimed_at"), d.Text("expires_at")}
}

// IsOnlyClaim reports whether d is a claim's record with nothing added to it.
func (d Document) IsOnlyClaim() bool {
	own := Claim{}.Document("").Frontmatter.Keys()
	return d.Value("proposal_id") != nil && d.Frontmatter.Without(own...).Len() == 0 && isBlank(d.Body)
}

// Holds reports whether the lease is still running. One with no readable expiry is not.
func (c Claim) Holds(now time.Time) bool {
	expiry, err := ParseTimestamp(c.ExpiresAt)
	return err == nil && now.Before(expiry.Time)
}
