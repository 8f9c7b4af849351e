package index

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/textfile"
)

// The types of search result, and the statuses of a gap.
const (
	TypeProposal   = "proposal"
	TypeExperiment = "experiment"
	TypeGap        = "gap"

	GapOpen     = "open"
	GapResolved = "resolved"
)

// A File is what the index knows of one file.
type File struct {
	Path     string
	Revision string
	Modified time.Time
	Summary
	Content // only from the methods that say so

	stamp int64
}

// Summary is the part of a file that lists need.
type Summary struct {
	// ID is a proposal's own id. For an experiment, a claim or an answer, it is the id of the proposal that it refers to.
	ID      string               `json:"id,omitempty"`
	Broken  *notebook.ParseError `json:"broken,omitempty"`
	Listing notebook.Listing     `json:"listing,omitzero"`
	// BodyHash is a proposal's own, or the one that an experiment tested.
	BodyHash string `json:"body_hash,omitempty"`
	Outcome  string `json:"outcome,omitempty"`
	// Note is the start of what a person typed under an experiment.
	Note string `json:"note,omitempty"`

	Work       notebook.Plan  `json:"plan,omitzero"`
	Superseded bool           `json:"superseded,omitempty"` // it names a successor, whatever its status
	Lease      notebook.Claim `json:"lease,omitzero"`
}

// Settled reports whether a proposal no longer holds back those that depend on it.
// Superseding one leaves its status as it is, so a successor counts too.
func (s Summary) Settled() bool {
	return s.Superseded || slices.Contains(notebook.SettledStatuses, notebook.Display(s.Listing.Status))
}

// maxNote is how many characters of a note a list shows.
const maxNote = 500

// Content is the whole of a file, parsed.
type Content struct {
	notebook.Document
	Gaps []notebook.Gap `json:"gaps,omitempty"`
}

// An entry is one searchable thing. A file has one, except that gaps.md has one for each gap.
type entry struct {
	kind, id, status, title, text string
}

type record struct {
	File
	entries []entry
}

// ReadFile returns the bytes at full, within the limit for the notebook path file.
func ReadFile(full, file string) ([]byte, error) {
	if file == notebook.GapsFile {
		return textfile.ReadFile(full, notebook.MaxGapsBytes)
	}
	return textfile.ReadFile(full, notebook.MaxFileBytes)
}

// TooLarge reports whether [ReadFile] refused a file for its size.
func TooLarge(err error) bool {
	_, ok := errors.AsType[*textfile.SizeError](err)
	return ok
}

// Describe returns what the index would hold for a file with these bytes.
func Describe(file string, data []byte) File {
	f := describe(file, data, nil).File
	f.Revision = notebook.Revision(data)
	return f
}

func describe(file string, data []byte, err error) record {
	r := record{File: File{Path: file}}
	err = fault.WithoutPath(err)
	if err == nil && file == notebook.GapsFile {
		err = r.readGaps(data)
	} else if err == nil {
		r.Document, err = notebook.Parse(data)
	}
	if err != nil {
		r.Broken = notebook.AsParseError(err)
	}

	// A broken file is searched as plain text, which is how its owner will find it.
	text := prose(r.Document)
	if r.Broken != nil {
		text, _, _ = textfile.Decode(data)
		text = strings.ToValidUTF8(text, "\ufffd")
	}
	switch notebook.Top(file) {
	case notebook.ProposalsDir:
		r.ID, r.BodyHash, r.Listing = r.Text("id"), r.HashBody(), notebook.Listing{ID: notebook.Stem(file)}
		if r.Broken == nil {
			r.Listing, r.Work, r.Superseded = r.List(), r.Plan(), r.Text(notebook.KeySupersededBy) != ""
		}
		r.entries = []entry{{TypeProposal, cmp.Or(r.ID, notebook.Stem(file)), notebook.Display(r.Listing.Status), r.Text("title"), text}}
	case notebook.ExperimentsDir:
		r.ID, r.BodyHash, r.Outcome = notebook.Parent(file), r.Text(notebook.KeyTestedBody), r.Text("outcome")
		r.Note = bound.Clip(r.Body, maxNote)
		r.entries = []entry{{TypeExperiment, r.ID, r.Outcome, "", text}}
	case notebook.ClaimsDir:
		r.ID, r.Lease = r.Text("proposal_id"), r.Claim()
	case notebook.AnswersDir:
		r.ID = r.Text("proposal_id")
		r.entries = []entry{{TypeGap, cmp.Or(r.Text("gap_id"), notebook.Stem(file)), GapResolved, r.Text("query"), text}}
	}
	return r
}

func (r *record) readGaps(data []byte) error {
	list, err := notebook.ParseGaps(data)
	if err != nil {
		return err
	}
	r.Gaps = list.Gaps()
	for _, gap := range r.Gaps {
		var notes []string
		for _, note := range []*string{gap.Why, gap.Source} {
			if note != nil {
				notes = append(notes, *note)
			}
		}
		r.entries = append(r.entries, entry{TypeGap, gap.ID, GapOpen, gap.Query, strings.Join(notes, "\n")})
	}
	return nil
}

// unsearched keys are indexed as an entry's id or title, or hold the same few
// values in every record and would match nearly any query that names one.
var unsearched = map[string]bool{
	"id": true, "gap_id": true, "proposal_id": true, "title": true, "query": true, "type": true,
	"proposal_kind": true, "proposed_by": true, "links_to_proposal": true, "outcome": true,
	"proposed_at": true, "run_timestamp": true, "created_at": true, "resolved_at": true,
	notebook.KeyStatus: true, notebook.KeyTestStatus: true, notebook.KeyTestCost: true, notebook.KeyTestedBody: true,
}

// prose returns a document's body and the strings in its frontmatter.
func prose(d notebook.Document) string {
	parts := []string{d.Body}
	var gather func(any)
	gather = func(value any) {
		switch v := value.(type) {
		case string:
			parts = append(parts, v)
		case []any:
			for _, member := range v {
				gather(member)
			}
		case *jsjson.Object:
			for key, member := range v.All() {
				parts = append(parts, key)
				gather(member)
			}
		}
	}
	for key, value := range d.Frontmatter.All() {
		if !unsearched[key] {
			gather(value)
		}
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}
