package store

import (
	"cmp"
	"context"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
)

// What can be done with a claim. The first is the default.
const (
	ClaimTake    = "take"
	ClaimRenew   = "renew"
	ClaimRelease = "release"
)

const defaultLease = time.Hour

// A ClaimRequest takes, renews or releases the lease on a proposal.
type ClaimRequest struct {
	ID         string `json:"id"`
	Owner      string `json:"owner"`
	Action     string `json:"action"`
	TTLSeconds int    `json:"ttl_seconds"`
}

// Claimed says whether the owner now holds the proposal.
type Claimed struct {
	ID        string `json:"id"`
	Owner     string `json:"owner"`
	Claimed   bool   `json:"claimed"`
	ClaimedAt string `json:"claimed_at,omitempty"`
	ExpiresAt string `json:"expires_at,omitempty"`
	// Status is the proposal's. Someone may have finished it since it was listed as ready.
	Status string `json:"status,omitempty"`
	// PreviousOwner let a lease run out, and may have left work half done.
	PreviousOwner string `json:"previous_owner,omitempty"`
}

// Claim changes a lease under the folder's lock, so of several processes that ask at once, one gets it.
// A claim only advises: it stops no other write. It has no history, which renewals would flood.
func (s *Store) Claim(ctx context.Context, req ClaimRequest) (Claimed, error) {
	req.Owner, req.Action = notebook.Flatten(req.Owner), cmp.Or(req.Action, ClaimTake)
	actions := []string{ClaimTake, ClaimRenew, ClaimRelease}
	if err := cmp.Or(need("id", req.ID, "owner", req.Owner), oneOf("action", req.Action, actions)); err != nil {
		return Claimed{}, err
	}
	return writing(ctx, s, "claim_proposal", func(*writer) (Claimed, error) {
		before, held, err := s.readClaim(req.ID)
		if err != nil {
			return Claimed{}, err
		}
		now, own := s.now(), held.Owner == req.Owner
		result := Claimed{ID: req.ID, Owner: req.Owner}
		// A claim can be released even after its proposal has been deleted.
		if !own || req.Action != ClaimRelease {
			proposal, err := s.ReadProposal(ctx, IDRequest{req.ID})
			if err != nil {
				return Claimed{}, err
			}
			result.Status = chainLink(req.ID, proposal.Path, proposal.List()).Status
		}
		switch {
		case !own && held.Holds(now):
			return result, fault.New(notebook.CodeClaimed, "%s is claimed by %.200q until %s", req.ID, held.Owner, held.ExpiresAt).
				With("id", req.ID).With("owner", held.Owner).With("expires_at", held.ExpiresAt).
				WithRemedy("Take another from list_proposals with ready: true, or wait until then.")
		case !own && req.Action == ClaimRenew:
			return result, fault.New(notebook.CodeNotClaimed, "%q holds no claim on %s", req.Owner, req.ID).With("id", req.ID).
				WithRemedy("Someone else may have worked on it meanwhile. Read it, and take it again if it is still open.")
		case !own && req.Action == ClaimRelease:
			return result, nil
		case req.Action == ClaimRelease:
			return result, s.remove(before.path)
		case !own:
			result.PreviousOwner, held = held.Owner, notebook.Claim{Owner: req.Owner, ClaimedAt: notebook.At(now).String()}
		}
		held.ExpiresAt = notebook.At(now.Add(cmp.Or(time.Duration(req.TTLSeconds)*time.Second, defaultLease))).String()
		result.Claimed, result.ClaimedAt, result.ExpiresAt = true, held.ClaimedAt, held.ExpiresAt
		return result, s.writeClaim(before, held.Document(req.ID))
	})
}

// readClaim returns the zero claim if there is no file.
func (s *Store) readClaim(id string) (snapshot, notebook.Claim, error) {
	file, err := s.read(notebook.ClaimPath(id))
	if err != nil || !file.exists() {
		return file, notebook.Claim{}, err
	}
	doc, err := notebook.Parse(file.data)
	if err == nil && !doc.IsOnlyClaim() { // claims have no history, so writing over it would lose the rest
		err = &notebook.ParseError{Line: 1, Cause: "the file holds something other than a claim"}
	}
	if err != nil {
		return file, notebook.Claim{}, unreadable(file.path, err).
			WithRemedy("Mend the file by hand, or move it out of claims/ to release the claim.")
	}
	return file, doc.Claim(), nil
}

func (s *Store) writeClaim(before snapshot, doc notebook.Document) error {
	data, err := doc.Encode()
	if err != nil {
		return err
	}
	staged, err := s.stage(before.path, data, before.info)
	if err != nil {
		return err
	}
	defer staged.Discard()
	return s.place(stagedChange{change: change{before: before}, file: staged})
}

// leases returns the running claims, by their paths.
func (s *Store) leases(ctx context.Context, v *index.View) (map[string]*notebook.Claim, error) {
	running, now := map[string]*notebook.Claim{}, s.now()
	return running, v.Each(ctx, index.Filter{Dir: notebook.ClaimsDir}, func(f index.File) bool {
		if f.Lease.Holds(now) {
			running[f.Path] = &f.Lease
		}
		return true
	})
}

// lease returns the running claim on one proposal, or nil.
func (s *Store) lease(ctx context.Context, v *index.View, id string) (*notebook.Claim, error) {
	f, err := v.Get(ctx, notebook.ClaimPath(id))
	if f == nil || !f.Lease.Holds(s.now()) {
		return nil, err
	}
	return &f.Lease, nil
}
