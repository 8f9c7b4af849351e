package mutate

import (
	"bufio"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/term"
)

// maxListed is how many entries of one section the terminal shows.
const maxListed = 60

// WriteTerminal writes the result for a person. The certain faults come last, so that they stay on the screen.
func WriteTerminal(screen *term.Screen, r *Result) error {
	out := bufio.NewWriter(screen)
	section := func(title string, style func(string) string, entries []string) {
		if len(entries) == 0 {
			return
		}
		title = fmt.Sprintf("── %s: %d ", title, len(entries))
		fmt.Fprintf(out, "\n%s\n\n", style(title+strings.Repeat("─", max(80-term.Width(title), 0))))
		fmt.Fprintln(out, strings.Join(entries[:min(len(entries), maxListed)], "\n"))
		if more := len(entries) - maxListed; more > 0 {
			fmt.Fprintln(out, screen.Dim(fmt.Sprintf(" … and %d more; --json has them all", more)))
		}
	}
	var missed, free, untested, never, skipped []string
	agents := map[string]bool{}
	for _, s := range r.Stories {
		agents[s.agent] = true
		fmt.Fprintln(out, s.line(screen))
		untested, never = append(untested, s.findings(screen, s.Untested)...), append(never, s.findings(screen, s.NeverFails)...)
		if s.Runs == 0 {
			skipped = append(skipped, fmt.Sprintf(" %s\n     %s", screen.Bold(term.Line(s.ID)), term.Line(s.Skipped)))
		}
	}
	whose := func(agent string) string {
		if len(agents) == 1 || agent == "" {
			return " "
		}
		return " " + screen.Dim(term.Line(agent)+": ")
	}
	for _, m := range folded(r.Uncaught) {
		where := term.Line(m.Stories[0])
		if len(m.Stories) > 1 {
			where += fmt.Sprintf(" and %d more", len(m.Stories)-1)
		}
		missed = append(missed, whose(m.Agent)+term.Line(m.String())+"  "+screen.Dim("in "+where))
	}
	for _, tool := range r.Unconstrained {
		free = append(free, whose(tool.Agent)+term.Line(tool.Name))
	}
	section("Mistakes that no Story caught", screen.Cyan, missed)
	section("Tools that no Story constrains", screen.Cyan, free)
	section("Untested expectations", screen.Yellow, untested)
	section("Stories that were not examined", screen.Yellow, skipped)
	section("Expectations that never fail", screen.Red, never)
	fmt.Fprintf(out, "\n %s  %s %s\n", screen.Dim("Mutants"), screen.Bold(fmt.Sprintf("%d caught", r.Caught)),
		screen.Dim(fmt.Sprintf("(%d) in %dms", r.Mutants, r.DurationMs)))
	return out.Flush()
}

// folded joins adjacent mistakes that differ only in their argument or their other tool. Those kinds would
// otherwise fill the list.
func folded(all []Missed) (lines []Missed) {
	either := func(a, b string) string { return strings.Trim(a+", "+b, ", ") }
	for _, m := range all {
		n := len(lines) - 1
		if n < 0 || lines[n].Agent != m.Agent || lines[n].Tool != m.Tool || lines[n].Kind != m.Kind {
			lines = append(lines, m)
			continue
		}
		lines[n].Path, lines[n].Other = either(lines[n].Path, m.Path), either(lines[n].Other, m.Other)
		lines[n].Stories = slices.Compact(slices.Sorted(slices.Values(slices.Concat(lines[n].Stories, m.Stories))))
	}
	return lines
}

func (s *Story) line(screen *term.Screen) string {
	mark, note := screen.Green("✓"), fmt.Sprintf("caught %d of %d mutants", s.Caught, s.Mutants)
	switch {
	case s.Runs == 0:
		mark, note = screen.Yellow("?"), "not examined"
	case len(s.NeverFails) > 0:
		mark = screen.Red("✗")
	case s.Caught == 0:
		mark = screen.Yellow("!")
	}
	if s.Replayed {
		note += " · replayed"
	}
	return " " + mark + " " + term.Line(s.ID) + " " + screen.Dim(note)
}

func (s *Story) findings(screen *term.Screen, findings []Finding) (entries []string) {
	place := s.Source
	if s.Line > 0 {
		place += ":" + strconv.Itoa(s.Line)
	}
	for _, f := range findings {
		entries = append(entries, fmt.Sprintf(" %s  %s\n   %s  %s\n     %s", screen.Bold(term.Line(s.ID)), screen.Dim(term.Line(place)),
			term.Line(f.Description), screen.Dim(term.Line(f.ID)), term.Line(f.Hint)))
	}
	return entries
}
