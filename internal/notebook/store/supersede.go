package store

import (
	"context"
	"slices"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
)

// Supersession says that one proposal replaces another.
type Supersession struct {
	OldID string `json:"old_id"`
	NewID string `json:"new_id"`
}

// Superseded repeats a supersession with its outcome.
type Superseded struct {
	Supersession
	OldPath string `json:"old_path"`
	NewPath string `json:"new_path"`
	// Unlinked are the earlier partners, whose links to these two were cleared.
	Unlinked []string `json:"unlinked,omitempty"`
}

// Supersede links two proposals. Every file changes or none does, across a crash too.
func (s *Store) Supersede(ctx context.Context, req Supersession) (Superseded, error) {
	if err := need("old_id", req.OldID, "new_id", req.NewID); err != nil {
		return Superseded{}, err
	}
	if req.OldID == req.NewID {
		return Superseded{}, fault.New(notebook.CodeSelfReference, "a proposal cannot supersede itself")
	}
	return writingProposals(ctx, s, "supersede_proposal", func(w *writer) (Superseded, error) {
		links, err := viewing(ctx, s, func(v *index.View) ([]link, error) { return s.planLinks(ctx, v, req) })
		if err != nil {
			return Superseded{}, err
		}
		result := Superseded{Supersession: req, OldPath: links[0].Path, NewPath: links[1].Path}
		var changes []change
		for i, same := range byFile(links) {
			c, err := s.linkChange(same)
			if err != nil {
				return result, err
			}
			if changes = append(changes, c); i >= 2 {
				result.Unlinked = append(result.Unlinked, same[0].ID)
			}
		}
		return result, w.commit(links, changes...)
	})
}

// planLinks returns the links to set: the old proposal's, the new one's, and then
// those of earlier partners, which would otherwise point at one that disowns them.
func (s *Store) planLinks(ctx context.Context, v *index.View, req Supersession) ([]link, error) {
	older, newer, err := s.findPair(ctx, v, req)
	if err != nil {
		return nil, err
	}
	links := []link{
		{older.Path, req.OldID, notebook.KeySupersededBy, req.NewID},
		{newer.Path, req.NewID, notebook.KeySupersedes, req.OldID},
	}
	files := []*index.File{older, newer}
	for side := range files {
		own, other := links[side], links[1-side]
		ahead, err := s.chain(ctx, v, other.ID, files[1-side].Document, own.Key)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(ahead, func(c ChainLink) bool { return c.ID == own.ID }) {
			return nil, fault.New(notebook.CodeCycle, "%s already comes after %s, so it cannot also be superseded by it", req.OldID, req.NewID).
				With("old_id", req.OldID).With("new_id", req.NewID).WithRemedy("To return to an earlier idea, write it as a new proposal.")
		}
		partnerID := files[side].Text(own.Key)
		partner, err := s.peek(ctx, v, partnerID)
		if err != nil {
			return nil, err
		}
		// One proposal can lose both of its links. That happens to b when the chain a, b, c becomes a, c.
		if partner != nil && partner.Text(other.Key) == own.ID && partnerID != other.ID {
			links = append(links, link{partner.Path, partnerID, other.Key, ""})
		}
	}
	return links, nil
}

func (s *Store) findPair(ctx context.Context, v *index.View, req Supersession) (older, newer *index.File, err error) {
	var pair [2]matches
	var missing []string
	for i, id := range []string{req.OldID, req.NewID} {
		if pair[i], err = s.match(ctx, v, id); err != nil {
			return nil, nil, err
		}
		if len(pair[i].candidates()) == 0 {
			missing = append(missing, id)
		}
	}
	if len(missing) > 0 {
		return nil, nil, fault.New(notebook.CodeNotFound, "no proposal has the id %.300q", missing[0]).With("missing", missing)
	}
	older, newer = pair[0].chosen(), pair[1].chosen()
	switch {
	case older == nil || newer == nil:
		err = fault.New(notebook.CodeAmbiguousID, "more than one file has the id").WithRemedy("Delete the copies, or give each its own id.").
			With("old_matches", paths(pair[0].candidates(), "")).With("new_matches", paths(pair[1].candidates(), ""))
	case older.Broken != nil:
		err = unreadable(older.Path, older.Broken).With("side", "old")
	case newer.Broken != nil:
		err = unreadable(newer.Path, newer.Broken).With("side", "new")
	}
	return older, newer, err
}

// A ChainLink is one proposal in a line of supersessions.
type ChainLink struct {
	ID      string `json:"id"`
	Title   string `json:"title,omitempty"`
	Status  string `json:"status,omitempty"`
	Path    string `json:"path,omitempty"`
	Missing bool   `json:"missing,omitempty"` // no one readable file has the id
}

// maxChainText keeps a few long titles from making a dossier too large to send.
const maxChainText = 300

func chainLink(id, file string, l notebook.Listing) ChainLink {
	text := func(value any) string { return bound.Clip(notebook.Display(value), maxChainText) }
	return ChainLink{ID: id, Title: text(l.Title), Status: text(l.Status), Path: file}
}

// chain follows one kind of link from a proposal, nearest first, and stops short of any repeat.
func (s *Store) chain(ctx context.Context, v *index.View, id string, from notebook.Document, key string) ([]ChainLink, error) {
	var chain []ChainLink
	seen := map[string]bool{id: true, "": true}
	for next := from.Text(key); !seen[next]; {
		seen[next] = true
		f, err := s.peek(ctx, v, next)
		if f == nil {
			return append(chain, ChainLink{ID: next, Missing: true}), err
		}
		chain = append(chain, chainLink(next, f.Path, f.Listing))
		next = f.Text(key)
	}
	return chain, nil
}
