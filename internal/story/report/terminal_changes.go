package report

import (
	"fmt"
	"strings"

	"github.com/ethogram/ethogram/internal/term"
)

// maxReasons is how many of a gate's reasons the terminal shows.
const maxReasons = 50

// changes writes how the report differs from its baseline, if it has one.
func (p *printer) changes(r *Report) {
	if r.Changes == nil {
		return
	}
	p.heading("Since the baseline", p.screen.Cyan)
	p.line()
	if len(r.Changes) == 0 {
		p.line(" ", p.screen.Dim("No verdict and no call has changed."))
	}
	comparisons := map[string]*Comparison{}
	for _, s := range r.Stories {
		comparisons[s.ID] = s.Comparison
	}
	var missing []string
	for _, c := range r.Changes {
		switch id := term.Line(c.ID); c.Kind {
		case Missing:
			missing = append(missing, id)
		case Added:
			p.line(" ", p.screen.Cyan(c.Kind), " ", id, "  ", p.screen.Dim(c.After.Result()))
		default:
			p.change(c, comparisons[c.ID])
		}
	}
	if len(missing) > 0 {
		p.fitted(" ", p.screen.Dim(fmt.Sprintf("%d in the baseline did not run now: %s", len(missing), strings.Join(missing, ", "))))
	}
	if c := r.Comparison; c != nil {
		p.line()
		p.wrapped(" ", "The suite is "+c.String()+".", p.outcomeStyle(c))
		p.wrapped(" ", r.Sensitivity(), p.screen.Dim)
	}
}

func (p *printer) outcomeStyle(c *Comparison) func(string) string {
	switch {
	case c.is(Worse):
		return p.screen.Red
	case c.is(Better):
		return p.screen.Green
	}
	return unstyled
}

func (p *printer) change(c Change, comparison *Comparison) {
	results := term.Line(c.Before.Result()) + " → " + c.After.Result()
	p.line(" ", p.outcomeStyle(comparison)(c.Kind), " ", p.screen.Bold(term.Line(c.ID)), "  ", p.screen.Dim(results))
	switch {
	case c.Edited:
		p.line("     ", p.screen.Dim("the Story was edited, so its rates are not compared"))
	case comparison != nil && (comparison.Difference != 0 || comparison.is(Worse)):
		p.wrapped("     ", comparison.Outcome.Words()+": "+comparison.Grounds(), p.screen.Dim)
	case len(c.Calls) == 0:
		p.line("     ", p.screen.Dim("the same calls"))
	}
	if len(c.Calls) > 0 {
		p.diff(c.Calls)
	}
}

func (p *printer) diff(diff []string) {
	lines := make([]string, 0, len(diff))
	for _, line := range diff[1:] { // after the first hunk's header
		switch call := p.excerpt(line[1:]); line[0] {
		case '+':
			lines = append(lines, p.screen.Green("+ "+call))
		case '-':
			lines = append(lines, p.screen.Red("- "+call))
		case '@':
			lines = append(lines, p.screen.Dim("  ⋮"))
		default:
			lines = append(lines, p.screen.Dim("  "+call))
		}
	}
	p.some("   ", lines, maxDiffLines)
}

// gate writes the gate's verdict and reasons, if there is a gate. They follow the summary, because the gate decides
// the exit code.
func (p *printer) gate(g *Gate) {
	if g == nil {
		return
	}
	_, style := p.style(g.Verdict)
	p.line(" ", p.screen.Dim("Gate   "), "  ", p.screen.Bold(style(g.Words())))
	for _, reason := range g.Reasons[:min(len(g.Reasons), maxReasons)] {
		mark, style := p.style(reason.Verdict)
		p.wrapped("   ", mark+" "+strings.TrimPrefix(term.Line(reason.Story)+": ", ": ")+reason.Message, style)
	}
	p.more("   ", len(g.Reasons)-maxReasons)
}
