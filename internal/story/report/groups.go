package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/term"
)

// Limits on one Story's groups.
const (
	maxGroups        = 50 // after this many, all further reasons for one expectation share a group
	maxExamples      = 20
	maxExamplesShown = 3
	maxGroupsShown   = 10
)

// A Group collects the recorded runs that did not pass one expectation for the same kind of reason. Their reasons
// differ only in values such as numbers and quoted text.
type Group struct {
	Expectation string        `json:"expectation,omitempty"` // its id; "" for runs that could not be judged at all
	Description string        `json:"description"`           // of the expectation, or the error's code
	Verdict     story.Verdict `json:"verdict"`
	Reason      string        `json:"reason"` // the first run's reason
	Runs        int           `json:"runs"`
	Examples    []string      `json:"examples"` // the sources of the first runs

	shape string
}

// group adds a recorded run to the groups that it belongs to.
func (s *Story) group(run Run) {
	if run.Source == "" || run.Verdict() == story.Pass {
		return
	}
	results, grouped := run.Results, false
	if run.EvaluationResult != nil {
		results = run.EvaluationResult.Results
	}
	for _, e := range results {
		if e.Verdict == story.Fail || e.Verdict != story.Pass && run.Error != nil {
			s.join(Group{Expectation: e.ID, Description: e.Description, Verdict: e.Verdict, Reason: e.Reason}, run.Source)
			grouped = true
		}
	}
	if run.Error != nil && (!grouped || run.unreadable()) {
		s.join(Group{Description: run.Error.Code, Verdict: story.NotEvaluated, Reason: run.Brief()}, run.Source)
	}
}

func (s *Story) join(g Group, source string) {
	alike := func(known Group) bool {
		return known.Expectation == g.Expectation && known.shape == g.shape && known.Verdict == g.Verdict && known.Description == g.Description
	}
	g.shape = shapeOf(g.Reason)
	i := slices.IndexFunc(s.Groups, alike)
	if i < 0 && len(s.Groups) >= maxGroups {
		g.shape, g.Reason = "", "for other reasons, such as: "+g.Reason
		i = slices.IndexFunc(s.Groups, alike)
	}
	if i < 0 {
		i, s.Groups = len(s.Groups), append(s.Groups, g)
	}
	if s.Groups[i].Runs++; len(s.Groups[i].Examples) < maxExamples {
		s.Groups[i].Examples = append(s.Groups[i].Examples, source)
	}
}

// shapeOf returns a reason without the parts that vary between runs. It removes numbers, quoted text and text in
// parentheses, and stops at the first JSON value or list of calls. The shape only groups runs for display, and
// never affects a verdict.
func shapeOf(reason string) string {
	reason, _, _ = strings.Cut(reason, "; the run ")
	shape := make([]byte, 0, len(reason))
	var closer byte
	for i := 0; i < len(reason); i++ {
		switch c := reason[i]; {
		case closer != 0 && c == '\\':
			i++
		case closer != 0:
			if c == closer {
				closer = 0
			}
		case c == '"':
			closer = '"'
		case c == '(':
			closer = ')'
		case (c == '{' || c == '[') && strings.HasSuffix(reason[:i], "s "): // after "is" or "was"; a filter's own JSON follows a field name
			return string(shape)
		case c > '9':
			shape = append(shape, c)
		}
	}
	return string(shape)
}

// Commonest returns the groups in display order: groups of runs that were not evaluated come first, and then larger
// before smaller.
func (s *Story) Commonest() []Group {
	return slices.SortedStableFunc(slices.Values(s.Groups), func(a, b Group) int {
		if a.Verdict != b.Verdict {
			return strings.Compare(string(b.Verdict), string(a.Verdict))
		}
		return b.Runs - a.Runs
	})
}

// groups prints each of a Story's groups with its count, and then one run in full.
func (p *printer) groups(s *Story) {
	p.counted(s.Commonest(), s.TotalRuns)
	if run := s.Telling(); run != nil && !p.terse {
		p.line()
		p.line("   ", p.screen.Cyan(term.Line(run.Source)))
		p.run(*run)
	}
}

func (r Run) unreadable() bool {
	return r.Source != "" && r.Error != nil && r.Error.Code == story.CodeInvalidTrace
}

func (g Group) unreadable() bool {
	return g.Expectation == "" && g.Description == story.CodeInvalidTrace
}

// unreadable prints the traces that could not be read, once for all Stories. It then removes those runs from the
// Stories in lists, and removes a Story that has nothing else to explain.
func (p *printer) unreadable(lists ...*[]*Story) {
	listed, left := false, 0
	for _, list := range lists {
		var rest []*Story
		for _, s := range *list {
			if s.TotalRuns > 1 && slices.ContainsFunc(s.Groups, Group.unreadable) {
				if !listed {
					p.heading("Cannot be read", p.screen.Yellow)
					p.counted(slices.DeleteFunc(s.Commonest(), func(g Group) bool { return !g.unreadable() }), s.TotalRuns+s.SkippedRuns)
				}
				listed, s = true, new(*s)
				s.Runs = slices.DeleteFunc(slices.Clone(s.Runs), Run.unreadable)
				if s.Groups = slices.DeleteFunc(slices.Clone(s.Groups), Group.unreadable); len(s.Groups) == 0 {
					continue
				}
			}
			rest = append(rest, s)
		}
		*list, left = rest, left+len(rest)
	}
	p.terse = p.terse && left > maxRunsShown
}

func (p *printer) counted(groups []Group, total int) {
	for _, g := range groups[:min(len(groups), maxGroupsShown)] {
		mark, style := p.style(g.Verdict)
		count := fmt.Sprintf("%d of %d runs", g.Runs, total)
		p.line()
		p.fitted("   ", style(mark), " ", p.screen.Bold(count), "  ", term.Line(g.Description), "  ", p.screen.Dim(term.Line(g.Expectation)))
		p.wrapped("     ", g.Reason, style)
		shown := g.Examples
		if g.Expectation != "" { // groups of errors keep all their examples, because the user must fix each file
			shown = shown[:min(len(shown), maxExamplesShown)]
		}
		examples := term.Line(strings.Join(shown, ", "))
		if g.Runs > len(shown) {
			examples += fmt.Sprintf(" and %d more", g.Runs-len(shown))
		}
		p.wrapped("     ", examples, p.screen.Cyan)
	}
	p.more("   ", len(groups)-maxGroupsShown)
}
