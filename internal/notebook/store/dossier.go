package store

import (
	"context"
	"path"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
)

// A Dossier is everything that the notebook knows about one proposal.
type Dossier struct {
	Proposal Proposal `json:"proposal"`
	// Experiments run from oldest to newest. If they do not all fit, the oldest are left out.
	Experiments []Experiment `json:"experiments"`
	// Chain is the line of supersessions from first to last, this proposal among them.
	Chain     []ChainLink `json:"chain"`
	Gaps      []Answer    `json:"gaps"`
	Truncated bool        `json:"truncated,omitempty"`
}

// An Answer is a resolved gap.
type Answer struct {
	GapID      string `json:"gap_id"`
	Query      string `json:"query"`
	Answer     string `json:"answer"`
	ProposalID string `json:"proposal_id,omitempty"`
	ResolvedAt string `json:"resolved_at"`
	Path       string `json:"path"`
}

func answerOf(f index.File) Answer {
	return Answer{f.Text("gap_id"), f.Text("query"), f.Body, f.ID, f.Text("resolved_at"), f.Path}
}

// ReadDossier returns a proposal with its experiments, its chain and the gaps it closed.
func (s *Store) ReadDossier(ctx context.Context, req IDRequest) (Dossier, error) {
	return viewing(ctx, s, func(v *index.View) (d Dossier, err error) {
		d = Dossier{Experiments: []Experiment{}, Gaps: []Answer{}}
		if d.Proposal, err = s.readProposal(ctx, v, req.ID); err != nil {
			return d, err
		}
		if d.Chain, err = s.wholeChain(ctx, v, d.Proposal); err != nil {
			return d, err
		}
		room := &pager{}
		room.admit(d, "")

		answers, err := v.Called(ctx, notebook.AnswersDir, req.ID, "")
		if err != nil {
			return d, err
		}
		for _, f := range answers {
			if f.ID == req.ID && room.admit(answerOf(f), "") {
				d.Gaps = append(d.Gaps, answerOf(f))
			}
		}

		dir, bodyHash := notebook.ExperimentsDir+"/"+req.ID, d.Proposal.HashBody()
		err = v.Each(ctx, index.Filter{Dir: dir, WithContent: true, Backwards: true}, func(f index.File) bool {
			if e := experimentOf(f, bodyHash); path.Dir(f.Path) == dir && room.admit(e, "") {
				d.Experiments = append(d.Experiments, e)
			}
			return !room.Truncated
		})
		slices.Reverse(d.Experiments)
		d.Truncated = room.Truncated
		return d, err
	})
}

func (s *Store) wholeChain(ctx context.Context, v *index.View, p Proposal) ([]ChainLink, error) {
	chain, err := s.chain(ctx, v, p.ID, p.Document, notebook.KeySupersedes)
	if err != nil {
		return nil, err
	}
	slices.Reverse(chain)
	chain = append(chain, ChainLink{ID: p.ID, Title: p.Text("title"), Status: notebook.Display(p.List().Status), Path: p.Path})
	later, err := s.chain(ctx, v, p.ID, p.Document, notebook.KeySupersededBy)
	// In a cycle made by hand, the way forward meets the way back.
	later = slices.DeleteFunc(later, func(l ChainLink) bool { return slices.Contains(chain, l) })
	return append(chain, later...), err
}

// ReadAnswer returns the resolved gap that is kept in answers/NAME.md.
func (s *Store) ReadAnswer(ctx context.Context, name string) (Answer, error) {
	f, err := viewing(ctx, s, func(v *index.View) (*index.File, error) {
		return v.Get(ctx, notebook.AnswersDir+"/"+name+notebook.Suffix)
	})
	switch {
	case err != nil:
		return Answer{}, err
	case f == nil:
		return Answer{}, fault.New(notebook.CodeNotFound, "there is no answer named %.80q", name)
	case f.Broken != nil:
		return Answer{}, unreadable(f.Path, f.Broken)
	}
	return answerOf(*f), nil
}

// RecentAnswers returns the n gaps that were resolved last, newest first.
func (s *Store) RecentAnswers(ctx context.Context, n int) ([]Answer, error) {
	files, err := viewing(ctx, s, func(v *index.View) ([]index.File, error) { return v.Recent(ctx, notebook.AnswersDir, "", n) })
	var answers []Answer
	for _, f := range files {
		if f.Broken == nil {
			answers = append(answers, answerOf(f))
		}
	}
	return answers, err
}
