package store

import (
	"context"
	"math"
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
	return viewing(ctx, s, func(v *index.View) (Dossier, error) { return s.dossier(ctx, v, req.ID, math.MaxInt) })
}

// A Tally counts all the experiments of a proposal.
type Tally struct {
	Runs, Stale, Retracted int
	Outcomes               map[string]int // of the runs that are not retracted
}

// RecentDossier is ReadDossier with only the newest n experiments, and a tally of them all.
func (s *Store) RecentDossier(ctx context.Context, id string, n int) (d Dossier, tally Tally, err error) {
	err = s.view(ctx, func(v *index.View) (err error) {
		if d, err = s.dossier(ctx, v, id, n); err != nil {
			return err
		}
		tally = Tally{Outcomes: map[string]int{}}
		dir, bodyHash := notebook.ExperimentsDir+"/"+id, d.Proposal.HashBody()
		retracted, err := v.Retracted(ctx, dir)
		if err != nil {
			return err
		}
		return v.Each(ctx, index.Filter{Dir: dir}, func(f index.File) bool {
			if path.Dir(f.Path) != dir {
				return true
			}
			if tally.Runs++; retracted[f.Path] {
				tally.Retracted++
			} else {
				tally.Outcomes[f.Outcome]++
			}
			if stale(f.BodyHash, bodyHash) {
				tally.Stale++
			}
			return true
		})
	})
	return d, tally, err
}

func (s *Store) dossier(ctx context.Context, v *index.View, id string, maxRuns int) (d Dossier, err error) {
	d = Dossier{Experiments: []Experiment{}, Gaps: []Answer{}}
	if d.Proposal, err = s.readProposal(ctx, v, id); err != nil {
		return d, err
	}
	if d.Chain, err = s.wholeChain(ctx, v, d.Proposal); err != nil {
		return d, err
	}
	room := &pager{}
	room.admit(d, "")

	answers, err := v.Called(ctx, notebook.AnswersDir, id, "")
	if err != nil {
		return d, err
	}
	for _, f := range answers {
		if f.ID == id && room.admit(answerOf(f), "") {
			d.Gaps = append(d.Gaps, answerOf(f))
		}
	}

	dir, bodyHash := notebook.ExperimentsDir+"/"+id, d.Proposal.HashBody()
	retractions, err := retractionsBelow(ctx, v, dir)
	if err != nil {
		return d, err
	}
	err = v.Each(ctx, index.Filter{Dir: dir, WithContent: true, Backwards: true}, func(f index.File) bool {
		if e := experimentOf(f, bodyHash, retractions[f.Path]); path.Dir(f.Path) == dir && room.admit(e, "") {
			d.Experiments = append(d.Experiments, e)
		}
		return !room.Truncated && len(d.Experiments) < maxRuns
	})
	slices.Reverse(d.Experiments)
	d.Truncated = room.Truncated
	return d, err
}

func (s *Store) wholeChain(ctx context.Context, v *index.View, p Proposal) ([]ChainLink, error) {
	chain, err := s.chain(ctx, v, p.ID, p.Document, notebook.KeySupersedes)
	if err != nil {
		return nil, err
	}
	slices.Reverse(chain)
	chain = append(chain, chainLink(p.ID, p.Path, p.List()))
	// In a cycle made by hand, the way forward meets the way back.
	earlier := map[string]bool{}
	for _, l := range chain {
		earlier[l.ID] = true
	}
	later, err := s.chain(ctx, v, p.ID, p.Document, notebook.KeySupersededBy)
	later = slices.DeleteFunc(later, func(l ChainLink) bool { return earlier[l.ID] })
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
