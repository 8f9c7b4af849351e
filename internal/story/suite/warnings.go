package suite

import (
	"maps"
	"slices"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/report"
)

func warnings(p *project.Project, stories []*project.Story) []string {
	var all []string
	for _, problem := range p.Unloaded {
		all = append(all, problem.String())
	}
	for _, s := range stories {
		all = append(all, placed(s, s.Warnings)...)
	}
	return all
}

func placed(s *project.Story, warnings []string) (lines []string) {
	for _, warning := range warnings {
		lines = append(lines, s.Source+": "+warning)
	}
	return lines
}

// calledTools is what some runs called.
type calledTools story.Signatures

func (c calledTools) add(runs ...report.Run) calledTools {
	for _, run := range runs {
		if run.Evidence != nil {
			story.Signatures(c).Add(run.Evidence)
		}
	}
	return c
}

// warnings returns those that only a Story's runs can give.
func (c calledTools) warnings(s *project.Story) []string {
	if len(s.Warnings) > 0 {
		return nil
	}
	return placed(s, append(s.SpellingWarnings(slices.Sorted(maps.Keys(c))), s.ArgumentWarnings(story.Signatures(c))...))
}
