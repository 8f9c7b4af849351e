package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/term"
)

const (
	// markdownMark is the report's first line. A CI bot uses it to find its earlier comment.
	markdownMark = "<!-- ethogram report -->"
	// maxMarkdown keeps the report within the 65,536 characters of a GitHub comment.
	maxMarkdown = 60_000
	// maxMarkdownText limits one piece of users' text.
	maxMarkdownText = 300
)

// A markdown is a report being written. Users' text goes in only through [code].
type markdown struct{ strings.Builder }

// WriteMarkdown writes a short report for a pull request or a job summary. It holds reasons, but no calls.
func WriteMarkdown(w io.Writer, r *Report) error {
	var m markdown
	m.WriteString(markdownMark + "\n")
	m.paragraph("### %s %s", sign(r.Verdict()), headline(r))
	if e := r.Error; e != nil {
		m.paragraph("%s", code(e.Code+": "+e.Message))
		m.list(mapped(e.Details, func(p fault.Problem) string { return code(p.String()) }))
	} else {
		m.overview(r)
		m.stories(r)
		if len(r.Warnings) > 0 {
			m.paragraph("Warnings:")
			m.list(mapped(r.Warnings, code))
			if r.Strict {
				m.paragraph(strictNote)
			}
		}
	}
	_, err := io.WriteString(w, strings.TrimSuffix(m.String(), "\n"))
	return err
}

func sign(verdict story.Verdict) string {
	return cmp.Or(map[story.Verdict]string{story.Pass: "✅", story.Fail: "❌", NoWorse: "➖"}[verdict], "⚠️")
}

func headline(r *Report) string {
	switch {
	case r.Error != nil:
		return "No Story ran"
	case r.FailsOnWarnings():
		return "No verdict, because of warnings"
	case r.Gate != nil:
		return "The gate " + r.Gate.Words()
	}
	return "Stories: " + r.Summary.String()
}

func (s Summary) String() string {
	return fmt.Sprintf("%d passed, %d failed, %d not evaluated", s.Passed, s.Failed, s.Errors)
}

func (m *markdown) overview(r *Report) {
	facts := []string{code(r.Project), "revision " + code(fmt.Sprintf("%.12s", r.Revision)), duration(r.DurationMs)}
	if shard := r.Selection.Shard.String(); shard != "" {
		facts = append(facts, "shard "+shard)
	}
	if runs := r.Runs(); !r.StopEarly && runs.Passed+runs.Failed+runs.Errors > len(r.Stories) {
		facts = append(facts, "runs: "+runs.String())
	}
	m.paragraph("%s", strings.Join(append(facts, r.ModelNotes()...), " · "))
	if r.Gate != nil {
		m.list(mapped(r.Gate.Reasons, func(reason Reason) string {
			return sign(reason.Verdict) + " " + strings.TrimPrefix(code(reason.Story)+": ", ": ") + reason.Message
		}))
	}
	if r.Comparison != nil {
		m.paragraph("The suite is %s. %s", r.Comparison, r.Sensitivity())
	}
}

// stories writes a table of the Stories that need attention, and puts the others in a collapsed section.
func (m *markdown) stories(r *Report) {
	changes := r.ChangesByID()
	var notable, others []string
	for _, s := range r.WorstFirst() {
		change, verdict := changes[s.ID], r.Standing(s)
		result := s.Marks()
		if s.Rates != nil && s.TotalRuns > 1 {
			result = slices.Insert(result, 0, fmt.Sprintf("%d/%d", s.PassedRuns, s.TotalRuns))
		} else {
			result = slices.Insert(result, 0, string(s.Verdict))
		}
		cells := []string{sign(verdict) + " " + code(s.ID), strings.Join(result, ", "), ""}
		if run := s.Telling(); run != nil {
			cells[2] = code(run.Brief())
		}
		if r.Changes != nil {
			cells = append(cells, s.Since(change))
		}
		if Stops(verdict) || change != nil && (change.Kind != Changed || change.Edited) {
			notable = append(notable, row(cells...))
		} else {
			others = append(others, row(cells...))
		}
	}
	header := []string{"Story", "Result", "Why a run did not pass"}
	if r.Changes != nil {
		header = append(header, "Since the baseline")
	}
	for _, c := range r.Changes {
		if c.Kind == Missing {
			notable = append(notable, row(code(c.ID), "did not run", "", Missing))
		}
	}
	m.table(header, notable)
	if len(others) > 0 {
		m.paragraph("<details><summary>Other Stories: %d</summary>", len(others))
		m.table(header, others)
		m.paragraph("</details>")
	}
}

func (m *markdown) paragraph(format string, args ...any) { fmt.Fprintf(m, format+"\n\n", args...) }

func (m *markdown) list(items []string) {
	m.lines(mapped(items, func(item string) string { return "- " + item }), maxWarnings)
}

func (m *markdown) table(header, rows []string) {
	if len(rows) > 0 {
		fmt.Fprintf(m, "%s\n|%s\n", row(header...), strings.Repeat("---|", len(header)))
		m.lines(rows, len(rows))
	}
}

// lines writes up to limit lines, as far as there is room, and counts the rest.
func (m *markdown) lines(lines []string, limit int) {
	for i, line := range lines {
		if i == limit || m.Len()+len(line) > maxMarkdown {
			fmt.Fprintf(m, "\n… and %d more. The JSON and HTML reports have them all.\n", len(lines)-i)
			break
		}
		m.WriteString(line + "\n")
	}
	if len(lines) > 0 {
		m.WriteString("\n")
	}
}

func row(cells ...string) string {
	return "| " + strings.Join(mapped(cells, strings.NewReplacer("|", `\|`).Replace), " | ") + " |"
}

// code returns text as a code span, in which no link, mention or HTML takes effect.
func code(text string) string {
	if text = term.Line(bound.Clip(text, maxMarkdownText)); text == "" {
		return ""
	}
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if fence != "`" {
		text = " " + text + " "
	}
	return fence + text + fence
}

func mapped[T any](items []T, text func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return texts
}
