package store

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
)

// IDRequest names a proposal.
type IDRequest struct {
	ID string `json:"id"`
}

// A Proposal is one proposal in full, with its frontmatter as in the file.
type Proposal struct {
	ID string `json:"id"`
	notebook.Document
	Path       string          `json:"path"`
	Subdir     string          `json:"subdir"`
	Revision   string          `json:"revision"`
	UpdatedAt  string          `json:"updated_at"`
	Duplicates []string        `json:"duplicates,omitempty"`
	Claim      *notebook.Claim `json:"claim,omitempty"`
}

// ReadProposal finds a proposal by the id in its frontmatter. It need not be valid.
func (s *Store) ReadProposal(ctx context.Context, req IDRequest) (Proposal, error) {
	return viewing(ctx, s, func(v *index.View) (Proposal, error) { return s.readProposal(ctx, v, req.ID) })
}

func (s *Store) readProposal(ctx context.Context, v *index.View, id string) (Proposal, error) {
	if err := need("id", id); err != nil {
		return Proposal{}, err
	}
	f, copies, err := s.find(ctx, v, id)
	if err != nil {
		return Proposal{}, err
	}
	claim, err := s.lease(ctx, v, id)
	return Proposal{id, f.Document, f.Path, notebook.Parent(f.Path), f.Revision, notebook.At(f.Modified).String(), copies, claim}, err
}

// The modes of a write.
const (
	ModeCreate = "create"
	ModeUpdate = "update"
)

// ProposalWrite is a whole proposal to store.
type ProposalWrite struct {
	Frontmatter      *jsjson.Object `json:"frontmatter"`
	Body             string         `json:"body"`
	Mode             string         `json:"mode"`
	ExpectedRevision string         `json:"expected_revision"`
}

// ProposalWritten says where a proposal went.
type ProposalWritten struct {
	ID         string   `json:"id"`
	Mode       string   `json:"mode"`
	Path       string   `json:"path"`
	Subdir     string   `json:"subdir"`
	Kind       string   `json:"proposal_kind"`
	Status     string   `json:"status"`
	Revision   string   `json:"revision"`
	MovedFrom  string   `json:"moved_from,omitempty"`
	Duplicates []string `json:"duplicates,omitempty"`
	// Similar is nil if the search for them failed, which does not undo the write.
	Similar []index.Similar `json:"similar,omitzero"`
}

// maxSimilar is how many similar proposals a write names.
const maxSimilar = 5

// WriteProposal creates a proposal or replaces one. An update that changes the
// kind or the proposer moves the file to where it now belongs.
func (s *Store) WriteProposal(ctx context.Context, req ProposalWrite) (ProposalWritten, error) {
	if req.Frontmatter.Len() == 0 {
		return ProposalWritten{}, fault.New(notebook.CodeMissingArgument, "frontmatter must not be empty")
	}
	doc, err := notebook.NewProposal(req.Frontmatter, req.Body)
	if err != nil {
		return ProposalWritten{}, err
	}
	result, err := s.putProposal(ctx, doc, req)
	if err == nil {
		// Search after the write. If two agents write the same idea at once, at least one then sees the other's proposal.
		result.Similar, _ = viewing(ctx, s, func(v *index.View) ([]index.Similar, error) {
			return v.Similar(ctx, result.ID, doc.Text("title"), doc.Body, maxSimilar)
		})
	}
	return result, err
}

func (s *Store) putProposal(ctx context.Context, doc notebook.Document, req ProposalWrite) (ProposalWritten, error) {
	data, err := doc.Encode()
	if err != nil {
		return ProposalWritten{}, err
	}
	id, mode := doc.Text("id"), cmp.Or(req.Mode, ModeCreate)
	return writingProposals(ctx, s, "write_proposal", func(w *writer) (ProposalWritten, error) {
		result := ProposalWritten{
			ID: id, Mode: mode, Kind: doc.Text("proposal_kind"), Status: doc.Text(notebook.KeyStatus), Revision: notebook.Revision(data),
		}
		var old *index.File
		err := s.view(ctx, func(v *index.View) error {
			m, err := s.match(ctx, v, id)
			if err != nil {
				return err
			}
			if mode == ModeCreate {
				result.Path, err = doc.ProposalPath(), m.allowCreate(doc.ProposalPath())
			} else if old, result.Path, err = s.placeUpdate(m, doc); err == nil {
				result.Duplicates = paths(m.holders, old.Path)
			}
			if err != nil || (old != nil && old.Path == result.Path) {
				return err
			}
			return checkSpelling(ctx, v, notebook.ProposalsDir, doc.Subdir())
		})
		if err = cmp.Or(err, checkRevision(id, req.ExpectedRevision, old)); err != nil {
			return result, err
		}
		c := change{before: snapshot{path: result.Path}, after: data, subject: subject{notebook.ProposalsDir, id}}
		if old != nil {
			if c.before, err = s.reread(old.Path, old.Revision); err != nil {
				return result, err
			}
			if old.Path != result.Path {
				c.moveTo, result.MovedFrom = result.Path, old.Path
			}
		}
		result.Subdir = notebook.Parent(result.Path)
		return result, w.commit(nil, c)
	})
}

func (m matches) conflict(existing []string) error {
	return fault.New(notebook.CodeIDConflict, "the id %q is taken by %s", m.id, strings.Join(existing, ", ")).
		With("id", m.id).With("existing_paths", existing).
		WithRemedy(`Choose another id, or use mode "update" to replace the one file that has it.`)
}

// occupant returns the file that is at path, or would be on macOS and Windows.
func (m matches) occupant(path string) *index.File {
	for _, f := range slices.Concat(m.holders, m.unnamed, m.others) {
		if strings.EqualFold(f.Path, path) {
			return &f
		}
	}
	return nil
}

func (m matches) allowCreate(target string) error {
	if elsewhere := paths(m.holders, target); len(elsewhere) > 0 {
		return m.conflict(elsewhere)
	}
	if f := m.occupant(target); f != nil && f.Path == target {
		return fault.New(notebook.CodeAlreadyExists, "%s already exists", target).
			With("id", m.id).With("path", target).WithRemedy(`Use mode "update" to replace it.`)
	} else if f != nil {
		return caseConflict(m.id, f.Path)
	}
	for _, f := range m.others {
		if strings.EqualFold(f.ID, m.id) {
			return caseConflict(m.id, f.Path)
		}
	}
	return nil
}

// placeUpdate returns the file that an update replaces, and the path it ends up at.
func (s *Store) placeUpdate(m matches, doc notebook.Document) (*index.File, string, error) {
	target := doc.ProposalPath()
	old, occupant := m.chosen(), m.occupant(target)
	switch {
	case old == nil && len(m.candidates()) > 0:
		return nil, "", m.conflict(paths(m.candidates(), target))
	case old != nil && (old.Path == target || old.Subdir() == doc.Subdir() || s.isLink(old.Path)):
		// Whoever renamed or linked the file by hand put it where they want it.
		return old, old.Path, nil
	case occupant != nil:
		return nil, "", fault.New(notebook.CodeIDConflict, "%s holds another proposal", occupant.Path).
			With("id", m.id).With("existing_paths", []string{occupant.Path}).WithRemedy("Rename that file after its own id.")
	case old == nil:
		return nil, "", notFound(m.id).With("path", target).WithRemedy(`Use mode "create" for a new proposal.`)
	}
	return old, target, nil
}

// StatusUpdate moves a proposal along. A nil field stays as it is.
type StatusUpdate struct {
	ID               string  `json:"id"`
	Status           string  `json:"status"`
	TestStatus       *string `json:"test_status,omitempty"`
	TestCost         *string `json:"test_cost,omitempty"`
	ExpectedRevision string  `json:"expected_revision,omitempty"`
}

// StatusUpdated repeats an update with its outcome.
type StatusUpdated struct {
	StatusUpdate
	Path       string   `json:"path"`
	Revision   string   `json:"revision"`
	Duplicates []string `json:"duplicates,omitempty"`
}

// UpdateStatus rewrites only the lines that it changes.
func (s *Store) UpdateStatus(ctx context.Context, req StatusUpdate) (StatusUpdated, error) {
	if err := need("id", req.ID, "status", req.Status); err != nil {
		return StatusUpdated{}, err
	}
	var fields [][2]string
	for _, field := range []struct {
		key     string
		value   *string
		allowed []string
	}{
		{notebook.KeyStatus, &req.Status, notebook.Statuses},
		{notebook.KeyTestStatus, req.TestStatus, notebook.TestStatuses},
		{notebook.KeyTestCost, req.TestCost, notebook.TestCosts},
	} {
		if field.value == nil {
			continue
		}
		if err := oneOf(field.key, *field.value, field.allowed); err != nil {
			return StatusUpdated{}, err
		}
		fields = append(fields, [2]string{field.key, *field.value})
	}
	return writingProposals(ctx, s, "update_proposal_status", func(w *writer) (StatusUpdated, error) {
		result := StatusUpdated{StatusUpdate: req}
		result.ExpectedRevision = ""
		f, err := viewing(ctx, s, func(v *index.View) (f *index.File, err error) {
			f, result.Duplicates, err = s.find(ctx, v, req.ID)
			return f, err
		})
		if err = cmp.Or(err, checkRevision(req.ID, req.ExpectedRevision, f)); err != nil {
			return result, err
		}
		before, err := s.reread(f.Path, f.Revision)
		if err != nil {
			return result, err
		}
		after := before.data
		for _, field := range fields {
			if after, err = notebook.SetField(after, field[0], field[1]); err != nil {
				return result, unreadable(f.Path, err)
			}
		}
		result.Path, result.Revision = f.Path, notebook.Revision(after)
		return result, w.commit(nil, change{before: before, after: after, subject: subject{notebook.ProposalsDir, req.ID}})
	})
}
