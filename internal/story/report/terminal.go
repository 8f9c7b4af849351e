package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/term"
)

// How much the terminal shows. The JSON report has the rest.
const (
	plainWidth   = 160 // where there is no terminal to measure
	maxRunsShown = 3   // of one Story, in full
	maxRunsNamed = 20  // further reasons of one Story, in a line each
	maxDetails   = 20  // of one error
	maxDiffLines = 30  // of one change
	maxWarnings  = 20
)

// A printer writes parts of a report. All users' text goes through term.Line or term.Clean.
type printer struct {
	screen *term.Screen
	out    io.Writer
	width  int
	terse  bool // there are too many Stories to show a recorded run of each in full
}

func newPrinter(screen *term.Screen, out io.Writer) *printer {
	p := &printer{screen: screen, out: out, width: plainWidth}
	if screen.Interactive() {
		p.width, _ = screen.Size()
	}
	return p
}

func (p *printer) line(parts ...string) {
	fmt.Fprintln(p.out, strings.TrimRight(strings.Join(parts, ""), " "))
}

// fitted writes one line, cut to the width.
func (p *printer) fitted(parts ...string) { p.line(term.Fit(strings.Join(parts, ""), p.width)) }

// wrapped writes all of text, styled. It wraps lines only on a terminal, because people search a log line by line.
func (p *printer) wrapped(indent, text string, style func(string) string) {
	text = term.Clean(text)
	if p.screen.Interactive() {
		text = term.Wrap(text, max(p.width-len(indent), 20))
	}
	for line := range strings.SplitSeq(text, "\n") {
		p.line(indent, style(line))
	}
}

func unstyled(text string) string { return text }

func (p *printer) heading(title string, style func(string) string) {
	p.line()
	p.line(style("── " + title + " " + strings.Repeat("─", max(min(p.width, 80)-term.Width(title)-4, 0))))
}

func (p *printer) style(verdict story.Verdict) (mark string, style func(string) string) {
	switch verdict {
	case story.Pass:
		return "✓", p.screen.Green
	case story.Fail:
		return "✗", p.screen.Red
	}
	return "?", p.screen.Yellow
}

// WriteTerminal writes the report for a person: a line for each Story unless a
// [Progress] has shown them already, then what went wrong, then one summary line.
func WriteTerminal(screen *term.Screen, r *Report, listed bool) error {
	out := bufio.NewWriter(screen)
	p := newPrinter(screen, out)
	p.terse = r.Summary.Failed+r.Summary.Errors > maxRunsShown
	var failed, broken []*Story
	for i := range r.Stories {
		switch s := &r.Stories[i]; {
		case s.interrupted():
			continue
		case r.Standing(s) == story.Fail:
			failed = append(failed, s)
		case s.Verdict == NotEvaluated:
			broken = append(broken, s)
		}
		if !listed {
			p.story(&r.Stories[i])
		}
	}
	if len(r.Stories) > 1 {
		p.unreadable(&failed, &broken)
	}
	p.section("Failed", story.Fail, failed, screen.Red)
	p.section("Not evaluated", NotEvaluated, broken, screen.Yellow)
	p.changes(r)
	p.warnings(r.Warnings)
	p.summary(r)
	p.gate(r.Gate)
	if r.FailsOnWarnings() { // last, because it overrides the summary and the gate
		p.wrapped(" ", strictNote, p.screen.Yellow)
	}
	return out.Flush()
}

// story writes a Story's line in the list.
func (p *printer) story(s *Story) {
	mark, style := p.style(s.Verdict)
	var notes string
	if s.TotalRuns > 1 && s.Rates != nil {
		notes = " " + style(fmt.Sprintf("%d/%d", s.PassedRuns, s.TotalRuns))
	}
	if i := slices.IndexFunc(s.Runs, func(r Run) bool { return r.Error != nil }); i >= 0 {
		notes += " " + style(s.Runs[i].Error.Code)
	}
	for _, note := range s.Marks() {
		notes += " " + p.screen.Cyan(note)
	}
	p.line(" ", style(mark), " ", term.Line(s.ID), notes, " ", p.screen.Dim(duration(s.DurationMs)))
	if s.TotalRuns > 1 && s.Verdict != NotEvaluated && s.Rates != nil && (!s.Brief || s.PassedRuns < s.TotalRuns) {
		p.wrapped("     ", s.statistics(), p.screen.Dim)
	}
}

func duration(ms int64) string {
	switch d := time.Duration(ms) * time.Millisecond; {
	case d < time.Second:
		return fmt.Sprintf("%dms", ms)
	case d < time.Minute:
		return fmt.Sprintf("%.2fs", d.Seconds())
	default:
		return d.Round(time.Second).String()
	}
}

func (p *printer) section(title string, verdict story.Verdict, stories []*Story, style func(string) string) {
	if len(stories) == 0 {
		return
	}
	p.heading(fmt.Sprintf("%s: %d", title, len(stories)), style)
	for _, s := range stories {
		p.line()
		p.line(" ", p.screen.Bold(style(string(verdict))), " ", p.screen.Bold(term.Line(s.ID)), "  ", p.screen.Dim(term.Line(s.Place())))
		p.details(s)
	}
}

// details explains a Story's runs that did not pass. For each of the first few reasons it shows one run in full.
// Each further reason gets one line. Runs that were not evaluated come first, because they take priority in the
// Story's verdict.
func (p *printer) details(s *Story) {
	if len(s.Groups) > 0 && s.TotalRuns > 1 {
		p.groups(s)
		return
	}
	var broken, failed []int
	for i, run := range s.Runs {
		switch {
		case run.Verdict() == story.Fail:
			failed = append(failed, i)
		case run.Verdict() == NotEvaluated && (!run.interrupted() || s.interrupted()):
			broken = append(broken, i)
		}
	}
	var complaints []string
	alike := map[string][]int{} // the runs that have each complaint
	for _, i := range slices.Concat(broken, failed) {
		complaint := term.Line(s.Runs[i].Complaint())
		if s.Runs[i].failedAnyway() {
			complaint = term.Line(s.Runs[i].Brief())
		}
		if alike[complaint] == nil {
			complaints = append(complaints, complaint)
		}
		alike[complaint] = append(alike[complaint], i)
	}
	var others []string
	for n, complaint := range complaints {
		label := p.screen.Cyan(s.runsLabel(alike[complaint]))
		if n >= maxRunsShown {
			others = append(others, label+"  "+p.screen.Dim(complaint))
			continue
		}
		p.line()
		if label != "" {
			p.line("   ", label)
		}
		p.run(s.Runs[alike[complaint][0]])
	}
	if len(others) > 0 {
		p.line()
	}
	p.some("   ", others, maxRunsNamed)
}

// runsLabel names the first of some runs, given by index, and counts the rest.
func (s *Story) runsLabel(runs []int) string {
	label := term.Line(s.Runs[runs[0]].Source)
	if label == "" && s.TotalRuns > 1 {
		label = fmt.Sprintf("run %d of %d", runs[0]+1, s.TotalRuns)
	}
	if len(runs) > 1 {
		label += fmt.Sprintf(", and %d more for the same reason", len(runs)-1)
	}
	return label
}

// some writes the first lines, and counts the rest.
func (p *printer) some(indent string, lines []string, limit int) {
	for _, line := range lines[:min(len(lines), limit)] {
		p.fitted(indent, line)
	}
	p.more(indent, len(lines)-limit)
}

func (p *printer) more(indent string, n int) {
	if n > 0 {
		p.line(indent, p.screen.Dim(fmt.Sprintf("… and %d more", n)))
	}
}

func (p *printer) run(run Run) {
	var blamed []string
	if run.Error != nil {
		p.error(run.Error)
		for _, e := range run.Results {
			if e.Verdict != story.Pass {
				blamed = append(blamed, e.ReasonCallIDs...)
			}
		}
	} else {
		for _, e := range run.EvaluationResult.Results {
			mark, style := p.style(e.Verdict)
			if e.Verdict == story.Pass {
				p.fitted("   ", style(mark), " ", p.screen.Dim(term.Line(e.Description)))
				continue
			}
			p.fitted("   ", style(mark), " ", term.Line(e.Description), "  ", p.screen.Dim(term.Line(e.ID)))
			p.wrapped("     ", e.Reason, style)
			blamed = append(blamed, e.ReasonCallIDs...)
		}
	}
	if run.Evidence == nil {
		return
	}
	p.timeline(run.Evidence, blamed)
	if response := run.ObservedRun.FinalResponse; response != "" {
		p.line()
		p.fitted("   ", p.screen.Dim("Response  "), p.excerpt(response))
	}
}

// excerpt returns the start of text as one clean line. It cuts before it cleans, because text may be megabytes
// long.
func (p *printer) excerpt(text string) string {
	const bytesPerColumn = 8 // enough to fill the line in any writing system
	return term.Line(strings.ToValidUTF8(text[:min(len(text), bytesPerColumn*p.width)], ""))
}

func (p *printer) error(e *Error) {
	p.wrapped("   ", e.Code+": "+e.Message, p.screen.Yellow)
	for _, problem := range e.Details[:min(len(e.Details), maxDetails)] {
		p.wrapped("     ", problem.String(), unstyled)
	}
	p.more("     ", len(e.Details)-maxDetails)
	if e.Remediation != "" {
		p.wrapped("   ", e.Remediation, p.screen.Dim)
	}
}

func (p *printer) warnings(warnings []string) {
	if len(warnings) > 0 {
		p.line()
	}
	for _, warning := range warnings[:min(len(warnings), maxWarnings)] {
		p.wrapped(" ", "warning: "+warning, p.screen.Yellow)
	}
	p.more(" ", len(warnings)-maxWarnings)
}

func (p *printer) summary(r *Report) {
	counts, unfinished := r.Summary, 0
	for i := range r.Stories {
		if r.Stories[i].interrupted() {
			counts.Errors, unfinished = counts.Errors-1, unfinished+1
		}
	}
	p.line()
	p.line(p.counts(counts, unfinished, len(r.Stories), r.DurationMs))
	for _, note := range r.ModelNotes() {
		p.line(" ", p.screen.Dim("Model  "), "  ", p.screen.Cyan(note))
	}
}

func (p *printer) counts(counts Summary, unfinished, total int, ms int64) string {
	var parts []string
	add := func(n int, label string, style func(string) string) {
		if n > 0 {
			parts = append(parts, p.screen.Bold(style(fmt.Sprintf("%d %s", n, label))))
		}
	}
	add(counts.Failed, "failed", p.screen.Red)
	add(counts.Errors, "not evaluated", p.screen.Yellow)
	add(unfinished, "interrupted", p.screen.Yellow)
	add(counts.Passed, "passed", p.screen.Green)
	if parts == nil {
		parts = []string{"0 passed"}
	}
	return " " + p.screen.Dim("Stories") + "  " + strings.Join(parts, p.screen.Dim(" | ")) +
		p.screen.Dim(fmt.Sprintf(" (%d) in %s", total, duration(ms)))
}
