package suite

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/term"
)

// A Listing is the selected Stories of a project.
type Listing struct {
	SchemaVersion int      `json:"schemaVersion"`
	Revision      string   `json:"revision"`
	Stories       []Entry  `json:"stories"`
	Warnings      []string `json:"warnings,omitempty"`
}

// An Entry is one Story of a Listing.
type Entry struct {
	ID               string   `json:"id"`
	Name             string   `json:"name"`
	Description      string   `json:"description"`
	Agent            string   `json:"agent,omitempty"`
	Tags             []string `json:"tags,omitempty"`
	Source           string   `json:"source"`
	Line             int      `json:"line,omitempty"`
	Executable       bool     `json:"executable"`
	ExpectationCount int      `json:"expectationCount"`
}

// List loads the project and returns the selected Stories, executable or not.
func List(ctx context.Context, r *runner.Runner, selection Selection) (*Listing, error) {
	p, err := r.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	stories, err := selection.Pick(p, false)
	if err != nil {
		return nil, err
	}
	listing := &Listing{SchemaVersion: report.SchemaVersion, Revision: p.Revision, Stories: []Entry{}, Warnings: warnings(p, stories)}
	for _, s := range stories {
		listing.Stories = append(listing.Stories, Entry{
			ID: s.ID, Name: s.Name, Description: s.Description, Agent: s.Agent.ID, Tags: s.Tags,
			Source: s.Source, Line: s.Line, Executable: s.Executable(), ExpectationCount: len(s.Expectations),
		})
	}
	return listing, nil
}

// Print writes the Stories as a table, which has a header only for a person, and the warnings apart.
func (l *Listing) Print(out, diagnostics *term.Screen) {
	var rows [][]string
	if out.Interactive() {
		rows = append(rows, []string{out.Dim("STORY"), out.Dim("AGENT"), out.Dim("TAGS"), out.Dim("SOURCE")})
	}
	for _, e := range l.Stories {
		source := term.Line(e.Source)
		if e.Line > 0 {
			source += fmt.Sprintf(":%d", e.Line)
		}
		rows = append(rows, []string{
			out.Bold(term.Line(e.ID)), cmp.Or(term.Line(e.Agent), out.Dim("(check only)")),
			cmp.Or(term.Line(strings.Join(e.Tags, ",")), out.Dim("-")), out.Dim(source),
		})
	}
	out.Table("", rows)
	for _, warning := range l.Warnings {
		fmt.Fprintln(diagnostics, diagnostics.Yellow("warning: "+term.Line(warning)))
	}
}
