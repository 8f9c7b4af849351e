package suite

import "github.com/ethogram/ethogram/internal/story/project"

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
