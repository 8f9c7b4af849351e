// Package suite runs many Stories, or checks many traces, and gathers the
// results into one report.
package suite

import (
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/suggest"
)

// A Selection picks Stories.
type Selection report.Selection

// Pick returns the selected Stories in the project's order. An entry that matches
// no Story is an error even if others do: a misspelt id must not shrink a
// release gate unnoticed. Only a shard may leave the result empty.
func (sel Selection) Pick(p *project.Project, executableOnly bool) ([]*project.Story, error) {
	stories := slices.Clone(p.Stories)
	if executableOnly {
		for _, id := range sel.Patterns {
			if s := p.Story(id); s != nil && !s.Executable() {
				return nil, fault.New(story.CodeStoryNotExecutable, "Story %q has no agent, so it cannot be run", id).
					WithRemedy("Give it an agent, or use it with `ethogram story check`.")
			}
		}
		stories = slices.DeleteFunc(stories, func(s *project.Story) bool { return !s.Executable() })
		if len(stories) == 0 {
			return nil, fault.New(story.CodeStoryNotExecutable, "no Story of this project has an agent, so there is nothing to run").
				WithRemedy("Give a Story an agent, or use them with `ethogram story check`.")
		}
	}
	picked := slices.Clone(stories)
	for _, c := range sel.criteria(p) {
		matched, err := c.apply(stories)
		if err != nil {
			return nil, err
		}
		picked = slices.DeleteFunc(picked, func(s *project.Story) bool { return !matched[s] })
	}
	if len(picked) == 0 {
		return nil, noMatch("no Story matches the ids, tags and agents all together")
	}
	return slices.DeleteFunc(picked, func(s *project.Story) bool { return !sel.Shard.Holds(s.ID) }), nil
}

func noMatch(format string, args ...any) error {
	return fault.New(story.CodeStoryNotFound, format, args...).WithRemedy("`ethogram story list` shows the project's Stories.")
}

// A criterion is one list of a Selection.
type criterion struct {
	noun    string
	wanted  []string
	values  func(*project.Story) []string
	compile func(wanted string) (matches func(value string) bool)
}

func (sel Selection) criteria(p *project.Project) []criterion {
	equal := func(wanted string) func(string) bool { return func(value string) bool { return value == wanted } }
	idOrGlob := func(pattern string) func(string) bool {
		if p.Story(pattern) != nil { // an id may itself hold * or ?
			return equal(pattern)
		}
		return report.Glob(pattern)
	}
	return slices.DeleteFunc([]criterion{
		{"id", sel.Patterns, func(s *project.Story) []string { return []string{s.ID} }, idOrGlob},
		{"tag", sel.Tags, func(s *project.Story) []string { return s.Tags }, equal},
		{"agent", sel.Agents, func(s *project.Story) []string { return []string{s.Agent.ID} }, equal},
	}, func(c criterion) bool { return len(c.wanted) == 0 })
}

func (c criterion) apply(stories []*project.Story) (map[*project.Story]bool, error) {
	matched := make(map[*project.Story]bool)
	for _, wanted := range c.wanted {
		matches, found := c.compile(wanted), false
		for _, s := range stories {
			if slices.ContainsFunc(c.values(s), matches) {
				matched[s], found = true, true
			}
		}
		if !found {
			var known []string
			for _, s := range stories {
				known = append(known, c.values(s)...)
			}
			return nil, noMatch("no Story matches the %s %q%s", c.noun, wanted, suggest.Hint(wanted, known))
		}
	}
	return matched, nil
}
