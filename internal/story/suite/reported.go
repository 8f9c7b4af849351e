package suite

import (
	"context"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/story/runner"
)

// Reported loads the project, and returns the current version of each selected Story that the report has runs of. A
// Story named by its id is returned even if the report lacks it, so that it is not skipped silently.
func Reported(ctx context.Context, r *runner.Runner, selection Selection, from *report.Report) ([]*story.Story, error) {
	p, err := r.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	picked, err := selection.Pick(p, false)
	if err != nil {
		return nil, err
	}
	ran := map[string]bool{}
	for _, s := range from.Stories {
		ran[s.ID] = true
	}
	var stories []*story.Story
	for _, s := range picked {
		if ran[s.ID] || slices.Contains(selection.Patterns, s.ID) {
			stories = append(stories, s.Story)
		}
	}
	if stories == nil {
		return nil, fault.New(story.CodeStoryNotFound, "the report, which is of the project %q, holds no run of these Stories", from.Project).
			WithRemedy("Make one here with `ethogram story run --report json=FILE`.")
	}
	return stories, nil
}
