package server

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/runner"
)

func (s *server) getProject(ctx context.Context, _ *registry.Call) (any, error) {
	p, err := s.runner.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	return registry.Result{
		Data:    viewProject(p),
		Summary: fmt.Sprintf("Project %q. Agents: %d. Stories: %d.", p.Name, len(p.Agents), len(p.Stories)),
		Extra:   []mcp.Content{link(projectURI, "ethogram-project", "The project and its Agents.", jsonType)},
	}, nil
}

type storyArgs struct {
	StoryID string `json:"storyId"`
}

// readStory loads the project and returns the view of one Story.
func (s *server) readStory(ctx context.Context, id string) (*jsjson.Object, error) {
	p, err := s.runner.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	found := p.Story(id)
	if found == nil {
		return nil, p.NotFound(id)
	}
	return viewStory(found, p.Revision)
}

func (s *server) getStory(ctx context.Context, _ *registry.Call, args storyArgs) (any, error) {
	view, err := s.readStory(ctx, args.StoryID)
	if err != nil {
		return nil, err
	}
	summary := fmt.Sprintf("Story %q. %s", args.StoryID, jsjson.Field[string](view, "executionWarning"))
	return registry.Result{Data: view, Summary: summary, Extra: []mcp.Content{storyLink(view)}}, nil
}

type runArgs struct {
	StoryID      string          `json:"storyId"`
	Revision     string          `json:"expectedRevision"`
	Digest       string          `json:"expectedStoryDigest"`
	Acknowledged bool            `json:"acknowledgeExternalEffects"`
	Model        story.ModelMode `json:"model"`
}

// admit lets a Story run only if it has the digest that the caller was shown, and was shown without cuts.
func (args runArgs) admit(s *project.Story) error {
	if s.Digest() != args.Digest {
		return fault.New(story.CodeStaleProject, "the Story is not the one that expectedStoryDigest describes")
	}
	view, err := viewStory(s, args.Revision)
	if err == nil && jsjson.Field[bool](view, "truncated") {
		return fault.New(story.CodeStoryContextTruncated, "the Story is too large to show whole, so it cannot run through MCP").
			WithRemedy("Make it smaller, or run it with `ethogram story run` or `ethogram dev`.")
	}
	return err
}

func (s *server) runStory(ctx context.Context, call *registry.Call, args runArgs) (any, error) {
	if !args.Acknowledged {
		return nil, fault.New(story.CodeExecutionAcknowledgementRequired, "a run starts the real agent, and that was not acknowledged").
			WithRemedy("Ask the user, then set acknowledgeExternalEffects to true.")
	}
	progress := startProgress(ctx, call)
	defer progress.stop()
	progress.report("Loading the project")
	result, err := s.runner.Execute(ctx, runner.Request{
		StoryID: args.StoryID, Revision: args.Revision, Model: args.Model, StoreNothing: true,
		Admit: func(target *project.Story) error {
			err := args.admit(target)
			if err == nil {
				progress.report("Running the agent")
			}
			return err
		},
		OnCall: func(calls int, tool string) { progress.report(fmt.Sprintf("Tool call %d: %.200s", calls, tool)) },
	})
	if err != nil && result != nil {
		return nil, s.withCalls(fault.From(err), result)
	}
	if err != nil {
		return nil, err
	}
	view := jsjson.NewObject("status", "completed", "revision", args.Revision,
		"execution", result.Outcome(), "boundaryEvidence", result.Boundary(),
		"effectsMayHaveOccurred", true, "retrySafe", false,
		"provenance", jsjson.NewObject("story", authored, "observedRun", "consumer-observed-or-framework-reported",
			"evaluationResult", "ethogram-evaluated", "providerAndModel", "framework-reported-unverified"),
		"truncated", false)
	if result.Replay != nil {
		view.Set("replay", result.Replay)
	}
	var seen story.Sightings
	seen.Add(result.Run)
	warnings := slices.Concat(result.Story.Warnings, result.Story.RunWarnings(&seen), result.Evaluation.Warnings)
	setIfAny(view, "warnings", warnings)
	return registry.Result{Data: view, Summary: withWarnings(summarizeRun(result), warnings)}, nil
}

func summarizeRun(result *runner.Result) string {
	held, failures := 0, ""
	for _, e := range result.Evaluation.Results {
		if e.Verdict == story.Pass {
			held++
		} else {
			failures += fmt.Sprintf("\n%s %q: %s", e.Verdict, e.ID, e.Reason)
		}
	}
	var replayed string
	if result.Replay != nil {
		replayed = fmt.Sprintf(" The model's answers were replayed from %s.", result.Replay.Recording)
	}
	return fmt.Sprintf("%s: Story %q met %d of %d expectations. Tool calls: %d.%s%s",
		result.Evaluation.Verdict, result.Story.ID, held, len(result.Evaluation.Results), len(result.Run.Calls), replayed, failures)
}

// trim removes the space around an argument. It returns an error if fewer than least characters remain. An empty
// argument is allowed.
func trim(name string, text *string, least int) error {
	if *text == "" {
		return nil
	}
	if *text = strings.TrimSpace(*text); jsjson.Length(*text) < least {
		return invalidArgument(name, fmt.Sprintf("must have a length of at least %d, not counting the space around it", least))
	}
	return nil
}
