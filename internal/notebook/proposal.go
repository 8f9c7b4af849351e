package notebook

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// The frontmatter keys that tools change in place.
const (
	KeyStatus       = "status"
	KeyTestStatus   = "test_status"
	KeyTestCost     = "test_cost"
	KeySupersedes   = "supersedes"
	KeySupersededBy = "superseded_by"
)

// The values that a proposal's fields take. The first status is the default.
var (
	Statuses     = []string{"proposed", "under_test", "validated", "rejected", "applied", "superseded"}
	TestStatuses = []string{"untested", "passed", "failed", "untestable"}
	TestCosts    = []string{"trivial", "cheap", "medium", "expensive"}
	Kinds        = []string{
		"schema_addition", "schema_drift", "schema_removal", "wiki_edge", "concept_merge", "novel_concept",
		"contradiction", "novel_synthesis", "source_adoption", "tool_adoption", "tool_specification",
		"toolkit_addition", "toolkit_removal", "orphan", "duplicate", "broken_link", "staleness",
	}
)

// reservedKeys are top-level keys that make the original fail on every proposal in the folder.
var reservedKeys = []string{"content", "handler", "self"}

// A Listing is a proposal as lists show it. In one that is not valid the values
// are those in the file, of whatever type.
type Listing struct {
	ID         any  `json:"id"`
	Title      any  `json:"title"`
	Kind       any  `json:"proposal_kind"`
	Status     any  `json:"status"`
	ProposedBy any  `json:"proposed_by"`
	ProposedAt any  `json:"proposed_at"`
	Valid      bool `json:"valid"`
}

// proposalProblems returns what keeps d from being a valid proposal.
func (d Document) proposalProblems() []fault.Problem {
	problems := proposalSchema.Validate(d.Frontmatter)
	for _, key := range []string{"id", "proposed_by"} {
		if id, ok := d.Value(key).(string); ok {
			if err := CheckID(id); err != nil {
				problems = append(problems, fault.Problem{Path: key, Steps: []string{key}, Cause: err.Error()})
			}
		}
	}
	switch d.Value("proposed_at").(type) {
	case string, json.Number:
		if _, err := d.proposedAt(); err != nil {
			problems = append(problems, fault.Problem{Path: "proposed_at", Steps: []string{"proposed_at"}, Cause: err.Error()})
		}
	}
	return problems
}

func (d Document) proposedAt() (Timestamp, error) {
	if n, ok := d.Value("proposed_at").(json.Number); ok {
		return ParseTimestamp(jsjson.FormatNumber(jsjson.Float(n)))
	}
	return ParseTimestamp(d.Text("proposed_at"))
}

// List returns the proposal's row, with defaults applied if it is valid.
func (d Document) List() Listing {
	l := Listing{
		ID: d.Value("id"), Title: d.Value("title"), Kind: d.Value("proposal_kind"), Status: d.Value(KeyStatus),
		ProposedBy: d.Value("proposed_by"), ProposedAt: d.Value("proposed_at"),
		Valid: len(d.proposalProblems()) == 0,
	}
	if at, err := d.proposedAt(); err == nil && l.Valid {
		l.ProposedAt = at.String()
		if l.Status == nil {
			l.Status = Statuses[0]
		}
	}
	return l
}

// NewProposal checks what a client sent and fills in the defaults.
func NewProposal(frontmatter *jsjson.Object, body string) (Document, error) {
	d := Document{jsjson.NewObject(
		"type", "proposal", KeyStatus, Statuses[0], KeyTestStatus, "untested", KeyTestCost, "medium",
		"related_pages", []any{}, KeySupersedes, nil, KeySupersededBy, nil,
	), body}
	var problems []fault.Problem
	for key, value := range frontmatter.All() {
		d.Frontmatter.Set(key, value)
		if slices.Contains(reservedKeys, key) {
			problems = append(problems, fault.Problem{
				Path: key, Steps: []string{key}, Cause: "ebony-enriching cannot open a folder in which a proposal has this key; rename it",
			})
		}
	}
	if problems = append(problems, d.proposalProblems()...); len(problems) > 0 {
		return Document{}, fault.New(CodeValidation, "the frontmatter is not a valid proposal").WithProblems(problems...)
	}
	at, err := d.proposedAt()
	d.Frontmatter.Set("proposed_at", at.stored())
	return d, err
}

// Subdir returns the directory under proposals/ that the proposal belongs in.
func (d Document) Subdir() string {
	if strings.HasPrefix(d.Text("proposal_kind"), "schema_") {
		return "schema"
	}
	return d.Text("proposed_by")
}

// ProposalPath returns where a new proposal is written.
func (d Document) ProposalPath() string {
	return ProposalsDir + "/" + d.Subdir() + "/" + FileName(d.Text("id"))
}
