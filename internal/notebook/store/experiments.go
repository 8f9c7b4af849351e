package store

import (
	"cmp"
	"context"
	"path"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
)

// ExperimentWrite is a run to record. A nil RunTimestamp means now.
type ExperimentWrite struct {
	notebook.Experiment
	RunTimestamp *string `json:"run_timestamp"`

	testedBody string // set by a Filing, whose run began before this write
}

// An ExperimentRef says which run a file holds.
type ExperimentRef struct {
	ProposalID   string `json:"proposal_id"`
	RunTimestamp string `json:"run_timestamp"`
	Path         string `json:"path"`
}

func experimentRef(file string) ExperimentRef {
	ref := ExperimentRef{notebook.Parent(file), notebook.Stem(file), file}
	if at, ok := notebook.RunTime(file); ok {
		ref.RunTimestamp = at.Canonical()
	}
	return ref
}

// WriteExperiment records a run. It never replaces one: repeating a write succeeds,
// and a different run with the same timestamp is refused.
func (s *Store) WriteExperiment(ctx context.Context, req ExperimentWrite) (ExperimentRef, error) {
	if err := need("proposal_id", req.ProposalID); err != nil {
		return ExperimentRef{}, err
	}
	if err := checkProposalID(req.ProposalID); err != nil {
		return ExperimentRef{}, err
	}
	at := notebook.At(s.now())
	if req.RunTimestamp != nil {
		var err error
		if at, err = notebook.ParseTimestamp(*req.RunTimestamp); err != nil {
			return ExperimentRef{}, fault.New(notebook.CodeValidation, "run_timestamp: %w", err).With("field", "run_timestamp")
		}
	}
	if err := checkOutcome(req.Outcome); err != nil {
		return ExperimentRef{}, err
	}
	return writing(ctx, s, "write_experiment", func(w *writer) (ExperimentRef, error) {
		var existing *index.File
		tested, err := viewing(ctx, s, func(v *index.View) (tested string, err error) {
			for {
				if existing, err = runAt(ctx, v, req.ProposalID, at, at.Nanosecond() == 0); err != nil {
					return "", err
				}
				if existing == nil || req.RunTimestamp != nil {
					return s.bodyUnderTest(ctx, v, req)
				}
				at = notebook.At(at.Add(time.Microsecond))
			}
		})
		if err != nil {
			return ExperimentRef{}, err
		}
		data, err := req.Document(at, tested).Encode()
		if err != nil {
			return ExperimentRef{}, err
		}
		if existing != nil {
			if existing.Broken == nil && index.Describe(existing.Path, data).SameRun(existing.Document) {
				return experimentRef(existing.Path), nil
			}
			return ExperimentRef{}, fault.New(notebook.CodeAlreadyExists, "%s already records a different run", existing.Path).
				With("proposal_id", req.ProposalID).With("run_timestamp", at.Canonical()).With("path", existing.Path).
				WithRemedy("Give another run_timestamp, or leave it out.")
		}
		file := notebook.ExperimentPath(req.ProposalID, at)
		return experimentRef(file), w.commit(nil, change{
			before: snapshot{path: file}, after: data, subject: subject{notebook.ExperimentsDir, req.ProposalID},
		})
	})
}

// bodyUnderTest returns the hash of the proposal's body, or "" if there is no such proposal.
func (s *Store) bodyUnderTest(ctx context.Context, v *index.View, req ExperimentWrite) (string, error) {
	if err := checkSpelling(ctx, v, notebook.ExperimentsDir, req.ProposalID); err != nil || req.testedBody != "" {
		return req.testedBody, err
	}
	m, err := s.match(ctx, v, req.ProposalID)
	if f := m.chosen(); f != nil && f.Broken == nil {
		return f.BodyHash, err
	}
	for _, f := range m.others {
		if len(m.candidates()) == 0 && strings.EqualFold(f.ID, req.ProposalID) {
			return "", caseConflict(req.ProposalID, f.Path)
		}
	}
	return "", err
}

// runAt returns the run at an instant, or nil. With oldNames it also tries the name in whole seconds.
func runAt(ctx context.Context, v *index.View, proposalID string, at notebook.Timestamp, oldNames bool) (*index.File, error) {
	f, err := v.Get(ctx, notebook.ExperimentPath(proposalID, at))
	if f != nil || err != nil || !oldNames {
		return f, err
	}
	return v.Get(ctx, notebook.OldExperimentPath(proposalID, at))
}

// ExperimentRequest names a run. Any spelling of its instant will do.
type ExperimentRequest struct {
	ProposalID   string `json:"proposal_id"`
	RunTimestamp string `json:"run_timestamp"`
}

// An Experiment is one run in full. Its values are as in the file, and nil if absent.
type Experiment struct {
	ProposalID   any    `json:"proposal_id"`
	RunTimestamp string `json:"run_timestamp"`
	Input        any    `json:"input"`
	Result       any    `json:"result"`
	Link         any    `json:"links_to_proposal"`
	Outcome      any    `json:"outcome"`
	Metrics      any    `json:"metrics"`
	TestedBody   any    `json:"proposal_body_hash"`
	Stale        bool   `json:"stale"`
	Path         string `json:"path"`
	ParseError   string `json:"parse_error,omitempty"` // only in a dossier

	Params    any `json:"params,omitempty"`
	Commit    any `json:"commit,omitempty"`
	Dirty     any `json:"dirty,omitempty"`
	Artifacts any `json:"artifacts,omitempty"`
	Extra     any `json:"extra,omitempty"`
	// Note is what a person typed under the frontmatter.
	Note       string               `json:"note,omitempty"`
	Retracted  bool                 `json:"retracted"`
	Retraction *notebook.Retraction `json:"retraction,omitempty"`
}

func experimentOf(f index.File, bodyHash string, retraction *notebook.Retraction) Experiment {
	ref := experimentRef(f.Path)
	e := Experiment{
		ProposalID: ref.ProposalID, RunTimestamp: ref.RunTimestamp, Path: f.Path, Stale: stale(f.BodyHash, bodyHash),
		Input: f.Value("input"), Result: f.Value("result"), Link: f.Value("links_to_proposal"),
		Outcome: f.Value("outcome"), Metrics: f.Value("metrics"), TestedBody: f.Value(notebook.KeyTestedBody),
		Params: f.Value("params"), Commit: f.Value("commit"), Dirty: f.Value("dirty"), Artifacts: f.Value("artifacts"),
		Extra: f.Value("extra"), Note: f.Body, Retracted: retraction != nil, Retraction: retraction,
	}
	if id := f.Value("proposal_id"); id != nil {
		e.ProposalID = id
	}
	if f.Broken != nil {
		e.ParseError = f.Broken.In(f.Path).String()
	}
	return e
}

// stale is true only when both bodies are known, and differ.
func stale(tested, current string) bool {
	return tested != "" && current != "" && tested != current
}

func (s *Store) bodyHash(ctx context.Context, v *index.View, id string) (string, error) {
	f, err := s.peek(ctx, v, id)
	if f == nil {
		return "", err
	}
	return f.BodyHash, nil
}

// instant checks the request and returns its time.
func (r ExperimentRequest) instant() (notebook.Timestamp, error) {
	if err := cmp.Or(need("proposal_id", r.ProposalID), checkProposalID(r.ProposalID), need("run_timestamp", r.RunTimestamp)); err != nil {
		return notebook.Timestamp{}, err
	}
	return parseTime("run_timestamp", r.RunTimestamp)
}

func findRun(ctx context.Context, v *index.View, req ExperimentRequest, at notebook.Timestamp) (*index.File, error) {
	f, err := runAt(ctx, v, req.ProposalID, at, true)
	if err == nil && f == nil {
		err = fault.New(notebook.CodeNotFound, "%s has no run at %s", req.ProposalID, at.Canonical()).
			With("proposal_id", req.ProposalID).With("run_timestamp", req.RunTimestamp).WithRemedy("list_experiments shows its runs.")
	}
	return f, err
}

// ReadExperiment returns one run.
func (s *Store) ReadExperiment(ctx context.Context, req ExperimentRequest) (Experiment, error) {
	at, err := req.instant()
	if err != nil {
		return Experiment{}, err
	}
	return viewing(ctx, s, func(v *index.View) (Experiment, error) {
		f, err := findRun(ctx, v, req, at)
		if err != nil {
			return Experiment{}, err
		}
		return s.experiment(ctx, v, *f)
	})
}

func (s *Store) experiment(ctx context.Context, v *index.View, f index.File) (Experiment, error) {
	if f.Broken != nil {
		return Experiment{}, unreadable(f.Path, f.Broken)
	}
	bodyHash, err := s.bodyHash(ctx, v, f.ID)
	if err != nil {
		return Experiment{}, err
	}
	retraction, err := v.Get(ctx, notebook.RetractionPath(f.Path))
	return experimentOf(f, bodyHash, retractionOf(retraction)), err
}

// ExperimentFilter selects runs. An empty ProposalID selects those of every proposal.
type ExperimentFilter struct {
	ProposalID     string `json:"proposal_id"`
	Outcome        string `json:"outcome"`
	IncludeMetrics bool   `json:"include_metrics"`
	Paging
}

// An ExperimentRow is one file below experiments/.
type ExperimentRow struct {
	ExperimentRef
	Outcome   *string `json:"outcome"`
	Stale     bool    `json:"stale"`
	Retracted bool    `json:"retracted"`
	Note      string  `json:"note,omitempty"` // its start
	Metrics   any     `json:"metrics,omitempty"`
	Params    any     `json:"params,omitempty"`
}

// ExperimentList is a page of runs, in path order.
type ExperimentList struct {
	Experiments []ExperimentRow `json:"experiments"`
	Portion
}

// ListExperiments returns runs, each named by its file.
func (s *Store) ListExperiments(ctx context.Context, filter ExperimentFilter) (ExperimentList, error) {
	dir := notebook.ExperimentsDir
	if filter.ProposalID != "" {
		if err := checkProposalID(filter.ProposalID); err != nil {
			return ExperimentList{}, err
		}
		dir += "/" + filter.ProposalID
	}
	if err := checkOutcome(filter.Outcome); err != nil {
		return ExperimentList{}, err
	}
	return viewing(ctx, s, func(v *index.View) (ExperimentList, error) {
		list := ExperimentList{Experiments: []ExperimentRow{}}
		p, err := newPager(notebook.ExperimentsDir, filter.Paging)
		if err != nil {
			return list, err
		}
		retracted, err := v.Retracted(ctx, dir)
		if err != nil {
			return list, err
		}
		var tested []string
		err = v.Each(ctx, index.Filter{Dir: dir, After: p.after, WithContent: filter.IncludeMetrics}, func(f index.File) bool {
			at, _ := notebook.RunTime(f.Path)
			if at.Before(p.since) || (filter.ProposalID != "" && path.Dir(f.Path) != dir) || (filter.Outcome != "" && f.Outcome != filter.Outcome) {
				return true
			}
			row := ExperimentRow{
				ExperimentRef: experimentRef(f.Path), Retracted: retracted[f.Path], Note: f.Note, Metrics: f.Value("metrics"),
				Params: f.Value("params"),
			}
			if f.Outcome != "" {
				row.Outcome = &f.Outcome
			}
			if !p.admit(row, f.Path) {
				return false
			}
			list.Experiments, tested = append(list.Experiments, row), append(tested, f.BodyHash)
			return true
		})
		list.Portion = p.Portion
		var id, bodyHash string // of the last proposal looked up; a proposal's runs are adjacent
		for i := 0; i < len(tested) && err == nil; i++ {
			row := &list.Experiments[i]
			if tested[i] != "" && row.ProposalID != id {
				id = row.ProposalID
				bodyHash, err = s.bodyHash(ctx, v, id)
			}
			row.Stale = stale(tested[i], bodyHash)
		}
		return list, err
	})
}
