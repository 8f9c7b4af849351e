package story

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// Sightings collects the tools and arguments seen in a Story's runs. They can show that an expectation could never
// fail, for example because it misspells a tool. The zero value is ready to use.
type Sightings struct {
	called, declared   Signatures
	offered            Signatures // the tools that the model tap saw offered to the model
	unwatched, unheard bool
}

// Add takes in a run, which may be nil.
func (seen *Sightings) Add(run *Run) {
	if run == nil {
		return
	}
	if seen.called == nil {
		seen.called, seen.declared, seen.offered = Signatures{}, run.Declared, Signatures{}
	}
	for _, tool := range run.Offered {
		seen.offered.note(tool, nil)
	}
	seen.unwatched = seen.unwatched || run.HasGap(GapUnwatched)
	seen.unheard = seen.unheard || run.HasGap(GapUnheard)
	for i := range run.Calls {
		input, _ := run.Calls[i].arguments()
		object, _ := input.(*jsjson.Object)
		seen.called.note(run.Calls[i].Name, object)
	}
}

// Warnings returns the warnings about s that follow from its runs, and could not be known when it was loaded.
func (seen *Sightings) Warnings(s *Story) []string {
	if seen.unwatched && slices.ContainsFunc(s.Expectations, func(e Expectation) bool { return len(e.Matcher.tools) > 0 }) {
		return []string{fmt.Sprintf("Story %q: its profile has no tools and returned no evidence, so no call could be seen", s.ID)}
	}
	arguments := s.undeclaredArguments(seen.declared)
	if arguments == nil {
		arguments = s.misspeltArguments(seen.called)
	}
	if seen.unheard {
		arguments = append(arguments, fmt.Sprintf("Story %q: its profile never called userSays, so userSaid was judged on the prompt alone; "+
			"call userSays(text) with each user message that the agent gets", s.ID))
	}
	called := slices.Sorted(maps.Keys(seen.called))
	tools := s.misspeltTools(called)
	if tools == nil {
		tools = s.unofferedTools(slices.Sorted(maps.Keys(seen.offered)), called)
	}
	return append(tools, arguments...)
}
