package server

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/registry"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/corpus"
	"github.com/ethogram/ethogram/internal/story/draft"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/story/suite"
	"github.com/ethogram/ethogram/internal/story/trace"
)

// traceArgs say which recorded runs a tool reads.
type traceArgs struct {
	Traces []string `json:"traces"`
	Lines  bool     `json:"lines"`
	Format string   `json:"format"`
	Split  string   `json:"split"`
}

func invalidArgument(name, cause string) error {
	return fault.New(fault.InvalidArguments, "invalid arguments").WithRemedy("Correct them and call again.").
		WithProblems(fault.Problem{Path: name, Cause: cause})
}

// open returns the traces that args name. No name or link can lead outside the project. The caller must close
// files.Within.
func (s *server) open(args traceArgs) (corpus.Files, error) {
	files := corpus.Files{Lines: args.Lines, Options: trace.Options{Format: args.Format, Split: args.Split}}
	if err := files.Options.Check(); err != nil {
		return files, invalidArgument("format", err.Error())
	}
	root := s.runner.Root()
	for _, name := range args.Traces {
		if filepath.IsAbs(name) {
			name, _ = filepath.Rel(root, project.ResolveRoot(name)) // "" if it is on another volume
		}
		if !filepath.IsLocal(strings.ReplaceAll(name, ":", "_")) { // Windows would refuse the colon of FILE:LINE
			return files, fault.New(story.CodeProjectPathEscape, "a trace is outside the project's folder").
				WithRemedy("Copy it into the project, or use `ethogram story check` or `ethogram story draft`, which read any file.")
		}
		files.Names = append(files.Names, name)
	}
	err := project.CheckRoot(root)
	if err == nil {
		files.Within, err = os.OpenRoot(root)
	}
	if err != nil {
		return files, s.runner.Tidy(err)
	}
	return files, nil
}

// startReading opens a tool's traces and starts its progress reports. Unless it returns an error, the caller must call done.
func (s *server) startReading(
	ctx context.Context, call *registry.Call, args traceArgs,
) (files corpus.Files, tell func(message string), done func(), err error) {
	if files, err = s.open(args); err != nil {
		return files, nil, nil, err
	}
	progress := startProgress(ctx, call)
	return files, progress.report, func() {
		progress.stop()
		files.Within.Close()
	}, nil
}

type draftArgs struct {
	traceArgs
	MaxRules     int      `json:"maxRules"`
	WritingTools []string `json:"writingTools"`
	ReadingTools []string `json:"readingTools"`
	Agent        string   `json:"agent"`
}

func (s *server) draftStories(ctx context.Context, call *registry.Call, args draftArgs) (any, error) {
	files, tell, done, err := s.startReading(ctx, call, args.traceArgs)
	if err != nil {
		return nil, err
	}
	defer done()
	tell("Reading the traces")
	made, err := draft.Make(ctx, s.runner, draft.Request{
		Traces: files, Rules: args.MaxRules, Writes: args.WritingTools, Reads: args.ReadingTools, Agent: args.Agent,
	})
	if err != nil {
		return nil, s.afterLoad(err)
	}
	summary := []string{made.Summary()}
	for _, e := range made.Stories {
		if e.Broken > 0 {
			summary = append(summary, fmt.Sprintf("%d of %d runs break %q, such as %q.", e.Broken, e.Broken+e.Held, e.ID, e.Exceptions[0].Source))
		}
	}
	if made.UnreadableRuns > 0 {
		summary = append(summary, fmt.Sprintf("Runs that cannot be read: %d.", made.UnreadableRuns))
	}
	return registry.Result{Data: made, Summary: withWarnings(strings.Join(summary, "\n"), made.Warnings)}, nil
}

func withWarnings(summary string, warnings []string) string {
	return strings.Join(append([]string{summary}, warnings[:min(len(warnings), maxEntries)]...), "\nWarning: ")
}

type checkArgs struct {
	traceArgs
	StoryIDs     []string `json:"storyIds"`
	Tags         []string `json:"tags"`
	Draft        string   `json:"draft"`
	MinPassRate  *float64 `json:"minPassRate"`
	Revision     string   `json:"expectedRevision"`
	Acknowledged bool     `json:"acknowledgeExternalEffects"`
}

func (s *server) checkTraces(ctx context.Context, call *registry.Call, args checkArgs) (any, error) {
	files, tell, done, err := s.startReading(ctx, call, args.traceArgs)
	if err != nil {
		return nil, err
	}
	defer done()
	tell("Loading the project")
	check := suite.Check{
		Runner: s.runner, Traces: files, Brief: true, Selection: suite.Selection{Patterns: args.StoryIDs, Tags: args.Tags},
		Policy: report.Policy{MinPassRate: *cmp.Or(args.MinPassRate, new(1.0))},
	}
	p, err := s.loadForCheck(ctx, args.Draft)
	if err != nil {
		return nil, err
	}
	stories, err := check.Selection.Pick(p, false)
	if err == nil {
		err = args.admit(p, stories)
	}
	if err != nil {
		return nil, s.afterLoad(err)
	}
	tell("Judging the traces")
	r := check.Judge(ctx, p, stories)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	view := viewVerdicts(r, s.runner.HideRoot)
	return registry.Result{Data: view, Summary: withWarnings(view.summary(), view.Warnings)}, nil
}

// loadForCheck loads the project. If text is a draft, it returns a project that has only the draft's Stories.
func (s *server) loadForCheck(ctx context.Context, text string) (*project.Project, error) {
	if text == "" {
		return s.runner.Inspect(ctx)
	}
	config, err := s.runner.Config(ctx)
	if draft.NoProject(err) {
		config, err = &manifest.Config{Secrets: s.runner.Secrets()}, nil
	}
	if err != nil {
		return nil, err
	}
	stories, err := config.ParseStories(draft.Source, text)
	if err != nil {
		return nil, s.afterLoad(fault.From(err).WithRemedy("Correct the draft. ethogram_explain has the topics matchers and command-agents."))
	}
	p, ids := &project.Project{Root: s.runner.Root(), Config: config}, map[string]bool{}
	for _, one := range stories {
		if ids[one.ID] {
			return nil, s.afterLoad(fault.New(story.CodeDuplicateStoryID, "two Stories of the draft have the id %q", one.ID).
				WithRemedy("Give each Story an id of its own."))
		}
		one.Secrets = config.Secrets
		ids[one.ID], p.Stories = true, append(p.Stories, &project.Story{Story: one})
	}
	return p, nil
}

// admit refuses command matchers unless they meet the conditions for a run: the user has consented, and the caller
// has seen this revision of the files.
func (args checkArgs) admit(p *project.Project, stories []*project.Story) error {
	var programs []fault.Problem
	for _, s := range stories {
		for turn := range len(s.Turns) + 1 {
			for _, command := range s.Commands(turn) {
				programs = append(programs, fault.Problem{Source: s.Source, Line: s.Line, Cause: fmt.Sprintf("Story %q starts %q", s.ID, command)})
			}
		}
	}
	switch {
	case programs != nil && args.Draft != "":
		// Otherwise text from a log could talk a model into starting any program at all.
		return fault.New(story.CodeExecutionAcknowledgementRequired, "a command matcher runs only from a Story in the project's files").
			WithProblems(programs...).WithRemedy("Save the Story in the project, or leave it out with storyIds.")
	case programs != nil && (!args.Acknowledged || args.Revision == ""):
		return fault.New(story.CodeExecutionAcknowledgementRequired,
			"a command matcher starts a program for each run, and that was not acknowledged").
			WithProblems(programs...).
			WithRemedy("Ask the user. Then set acknowledgeExternalEffects to true, and expectedRevision to the revision from ethogram_get_story.")
	case args.Draft == "" && args.Revision != "" && args.Revision != p.Revision:
		return fault.New(story.CodeStaleProject, "the project has changed since that revision was read").
			WithRemedy("Read the Story again, review it, and use the new revision.")
	}
	return nil
}

// afterLoad adds effectsMayHaveOccurred to an error that lacks it, as the runner's errors have. It is true if the
// project has a package.json, and so is taken to have code that the load ran.
func (s *server) afterLoad(err error) error {
	const field = "effectsMayHaveOccurred"
	coded := fault.From(err)
	if _, known := coded.Fields[field]; !known {
		_, missing := project.PackageName(s.runner.Root())
		coded = coded.With(field, missing == nil)
	}
	return coded
}
