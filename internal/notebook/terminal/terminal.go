// Package terminal prints what the notebook commands find. Everything that comes
// from the notebook passes through [term.Clean] or [term.Line] first.
package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/term"
)

const maxTitleWidth, maxOwnerWidth = 80, 30

func line(value any) string { return term.Line(notebook.Display(value)) }

func status(s *term.Screen, value any) string {
	switch text := line(value); text {
	case "validated", "applied", "passed", index.GapResolved:
		return s.Green(text)
	case "under_test", "inconclusive":
		return s.Yellow(text)
	case "rejected", "failed":
		return s.Red(text)
	case "superseded":
		return s.Dim(text)
	default:
		return text
	}
}

// labelled prints a value under a heading of the dossier, its further lines aligned with its first.
func labelled(s *term.Screen, label string, value any) {
	const width = 10
	if text := strings.TrimSpace(term.Clean(notebook.Display(value))); text != "" {
		fmt.Fprintf(s, "    %s%s\n", s.Dim(term.Pad(label, width)), strings.ReplaceAll(text, "\n", "\n    "+strings.Repeat(" ", width)))
	}
}

// Bootstrapped says what init made.
func Bootstrapped(s *term.Screen, made store.Bootstrapped) {
	if len(made.CreatedDirs)+len(made.CreatedFiles) == 0 {
		fmt.Fprintf(s, "The notebook at %s has all its parts already.\n", line(made.Dir))
		return
	}
	fmt.Fprintf(s, "Created in %s:\n", line(made.Dir))
	for _, dir := range made.CreatedDirs {
		fmt.Fprintf(s, "  %s/\n", dir)
	}
	for _, file := range made.CreatedFiles {
		fmt.Fprintf(s, "  %s\n", file)
	}
	fmt.Fprintf(s, "\nServe it with %s\n", s.Cyan("ethogram notebook serve --dir "+term.Word(term.Clean(made.Dir))))
}

// Proposals prints a table of proposals.
func Proposals(s *term.Screen, list store.ProposalList) {
	if list.Count == 0 {
		fmt.Fprintln(s, strings.TrimSuffix("No proposals: "+line(list.Note), ": "))
		return
	}
	rows := [][]string{{s.Dim("ID"), s.Dim("STATUS"), s.Dim("KIND"), s.Dim("TITLE")}}
	for _, p := range list.Proposals {
		row := []string{
			cmp.Or(line(p.ID), line(notebook.Stem(p.Path))), status(s, p.Status), line(p.Kind), term.Fit(line(p.Title), maxTitleWidth),
		}
		if p.ParseError != "" {
			row[1], row[3] = s.Red("unreadable"), line(p.ParseError)
		} else if !p.Valid {
			row[1] = strings.TrimSpace(row[1] + " " + s.Red("(invalid)"))
		}
		if p.Priority != nil {
			row[1] += s.Dim(" P" + notebook.Figure(*p.Priority, 0))
		}
		if p.Claim != nil {
			row[1] += s.Cyan(" @" + term.Fit(line(p.Claim.Owner), maxOwnerWidth))
		}
		rows = append(rows, row)
	}
	s.Table("", rows)
}

// Hits prints the results of a search for query.
func Hits(s *term.Screen, query string, found store.SearchResults) {
	switch {
	case len(found.Near) > 0 && found.Count > 0:
		fmt.Fprintln(s, "These fit best, though they lack some of the words:")
		hits(s, index.Gist(query), found.Near)
		fmt.Fprintln(s, "\nThese have every word:")
	case len(found.Near) > 0:
		fmt.Fprintln(s, "Nothing matches every word. These have some of them:")
		hits(s, index.Gist(query), found.Near)
	case found.Count == 0:
		fmt.Fprintln(s, "Nothing matches. Try other words.")
	}
	hits(s, query, found.Results)
	if found.Truncated {
		fmt.Fprintln(s, s.Dim("There are more. Add a word, or raise --limit."))
	}
}

func hits(s *term.Screen, query string, list []index.Hit) {
	for _, hit := range list {
		fmt.Fprintln(s, joined(s.Bold(line(hit.ID)), hit.Type, status(s, hit.Status), retracted(s, hit.Retracted), s.Dim(line(hit.Path))))
		parts := index.Highlight(line(hit.Snippet), query)
		for i := 1; i < len(parts); i += 2 {
			parts[i] = s.Yellow(parts[i])
		}
		fmt.Fprintf(s, "    %s\n", strings.Join(parts, ""))
	}
}

func retracted(s *term.Screen, is bool) string {
	if !is {
		return ""
	}
	return s.Red("retracted")
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "  ")
}

// Dossier prints a proposal with its evidence.
func Dossier(s *term.Screen, d store.Dossier) {
	p := d.Proposal
	fmt.Fprintln(s, s.Bold(cmp.Or(line(p.Value("title")), line(p.ID))))
	var facts [][]string
	for key, value := range p.Frontmatter.All() {
		if text := line(value); key == notebook.KeyStatus || key == notebook.KeyTestStatus {
			facts = append(facts, []string{s.Dim(key), status(s, value)})
		} else if key != "title" && key != "type" && text != "" && text != "[]" {
			facts = append(facts, []string{s.Dim(line(key)), text})
		}
	}
	if c := p.Claim; c != nil {
		facts = append(facts, []string{s.Dim("claimed"), "by " + line(c.Owner) + " until " + line(c.ExpiresAt)})
	}
	facts = append(facts, []string{s.Dim("file"), line(p.Path)})
	for _, file := range p.Duplicates {
		facts = append(facts, []string{s.Yellow("copy"), line(file)})
	}
	s.Table("  ", facts)
	if p.Body != "" {
		fmt.Fprintf(s, "\n%s\n", term.Clean(p.Body))
	}
	if len(d.Chain) > 1 {
		var ids []string
		for _, link := range d.Chain {
			if ids = append(ids, line(link.ID)); link.Missing {
				ids[len(ids)-1] += s.Red(" (not found)")
			}
		}
		fmt.Fprintf(s, "\n%s\n  %s\n", s.Bold("Supersessions"), strings.Join(ids, " → "))
	}
	if len(d.Experiments) > 0 {
		fmt.Fprintf(s, "\n%s\n", s.Bold("Experiments"))
	}
	if d.Truncated {
		fmt.Fprintln(s, s.Dim("  The oldest are left out."))
	}
	for _, run := range d.Experiments {
		experiment(s, run)
	}
	if len(d.Gaps) > 0 {
		fmt.Fprintf(s, "\n%s\n", s.Bold("Gaps it closed"))
	}
	for _, gap := range d.Gaps {
		fmt.Fprintf(s, "  %s\n", line(gap.Query))
		labelled(s, "answer", gap.Answer)
	}
}

func experiment(s *term.Screen, run store.Experiment) {
	stale := ""
	if run.Stale {
		stale = s.Yellow("stale: the body has changed since")
	}
	fmt.Fprintf(s, "  %s\n", joined(line(run.RunTimestamp), status(s, run.Outcome), retracted(s, run.Retracted), stale))
	if run.Retracted {
		labelled(s, "reason", run.Retraction.Reason)
	}
	labelled(s, "broken", run.ParseError)
	labelled(s, "input", run.Input)
	labelled(s, "result", run.Result)
	labelled(s, "metrics", pairs(run.Metrics))
	labelled(s, "params", pairs(run.Params))
	if commit := line(run.Commit); run.Dirty == true {
		labelled(s, "commit", commit+", with uncommitted changes")
	} else {
		labelled(s, "commit", commit)
	}
	artifacts, _ := run.Artifacts.([]any)
	for _, artifact := range artifacts {
		labelled(s, "artifact", pairs(artifact))
	}
	labelled(s, "extra", pairs(run.Extra))
	labelled(s, "note", run.Note)
}

// pairs writes an object as NAME=VALUE on one line, and any other value as it is.
func pairs(value any) string {
	object, isObject := value.(*jsjson.Object)
	if !isObject {
		return line(value)
	}
	var parts []string
	for name, member := range object.All() {
		parts = append(parts, line(name)+"="+line(member))
	}
	return joined(parts...)
}
