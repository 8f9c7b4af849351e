package store

import (
	"context"
	"fmt"
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
)

// A Filing is a run, about to start, that will become a proposal's experiment.
type Filing struct {
	store    *Store
	proposal Proposal
	began    time.Time
	checkout checkout
	hashed   map[string]artifact // by path; many runs may share one report
}

// A Run is what a command reports of itself. It must hold no tool inputs or
// outputs, since those can contain secrets.
type Run struct {
	By      string // the command, for the history
	Input   string // what ran, and on which revision or tree hash
	Result  string
	Outcome string // one of [notebook.Outcomes]
	Metrics map[string]float64
	// Params are the settings that runs are grouped by. Runs with the same "seed" are paired.
	Params map[string]any
	// Artifacts are the paths of files that the run has written.
	Artifacts []string
}

// BeginFiling checks, before anything runs, that the notebook at dir (see
// [Options.Dir]) has the proposal. The experiment will count as a test of the
// body as it is now, even if that is edited during the run. Close the Filing.
func BeginFiling(ctx context.Context, dir, proposalID string) (*Filing, error) {
	s, err := Open(Options{Dir: dir, Index: index.Options{Sweep: true}})
	if err != nil {
		return nil, err
	}
	proposal, err := s.ReadProposal(ctx, IDRequest{proposalID})
	if err == nil {
		err = checkProposalID(proposalID)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("notebook %s: %w", s.root, err)
	}
	return &Filing{store: s, proposal: proposal, began: time.Now(), hashed: map[string]artifact{}}, nil
}

// File records a run and returns the absolute path of its experiment. It may be
// called more than once, and finishes even if ctx was cancelled during the run.
func (f *Filing) File(ctx context.Context, run Run) (string, error) {
	experiment := notebook.Experiment{
		ProposalID: f.proposal.ID, Input: run.Input, Result: run.Result, Link: &f.proposal.Path, Outcome: run.Outcome,
	}
	values := map[string]any{"metrics": run.Metrics, "params": run.Params, "commit": f.checkout.commit, "dirty": f.checkout.dirty}
	if len(run.Artifacts) > 0 {
		values["artifacts"] = f.artifacts(run.Artifacts)
	}
	if err := jsjson.Into(values, &experiment); err != nil {
		return "", fmt.Errorf("metrics or parameters: %w", err)
	}
	ref, err := f.store.WriteExperiment(WithClient(context.WithoutCancel(ctx), run.By),
		ExperimentWrite{Experiment: experiment, testedBody: f.proposal.HashBody()})
	if err != nil {
		return "", err
	}
	return f.store.full(ref.Path), nil
}

// Folders returns where in the notebook experiments are written.
func (f *Filing) Folders() []string { return []string{f.store.full(notebook.ExperimentsDir)} }

// Close releases the notebook.
func (f *Filing) Close() { f.store.Close() }
