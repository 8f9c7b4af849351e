package runner

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
)

const effectsField = "effectsMayHaveOccurred"

// remedies holds the default remedy for each error code. It is used when an error has no remedy of its own.
var remedies = map[string]string{
	story.CodeInvalidProjectRoot:               "Set --project to the absolute path of the project's folder.",
	story.CodeMissingProjectPackage:            "Run it in the project's top folder, or name that with --project. The folder needs an ethogram.yaml, or a package.json with a name; `ethogram init` writes a starter.",
	story.CodeMissingEthogramConfig:            "Run `ethogram init` for a starter, or `ethogram init --existing` for the configuration alone.",
	story.CodeInvalidEthogramConfig:            "Correct the configuration file.",
	story.CodeProjectPathEscape:                "Keep the project's files inside its folder, as real files. Import shared code by a package name or a tsconfig path.",
	story.CodeNoStories:                        "Add a Story, or set storyDirectories in the configuration.",
	story.CodeInvalidAgentExport:               "Correct the file. It must export an object with id, name, description and icon.",
	story.CodeInvalidStoryExport:               "Correct the file. One Story that is not valid stops the whole load, so that none is skipped unseen.",
	story.CodeInvalidExecutionProfileExport:    "Correct the file, or install the packages that it imports. It must export defineExecutionProfile({id, tools, execute}).",
	story.CodeDuplicateAgentID:                 "Give each Agent an id of its own.",
	story.CodeDuplicateStoryID:                 "Give each Story an id of its own.",
	story.CodeDuplicateExecutionProfileID:      "Give each execution profile an id of its own.",
	story.CodeUnknownStoryAgent:                "Export the Agent from a NAME.agent.ts file in an Agent folder, or list it under agents in the configuration.",
	story.CodeUnknownExecutionProfile:          "Export a profile with that id from a NAME.profile.ts file in an execution folder.",
	story.CodeStaleProject:                     "Read the Story again, review it, and use the new revision and digest.",
	story.CodeRunInProgress:                    "Wait for the other run to finish; runs are not queued.",
	story.CodeProfileExecutionFailed:           "Correct the profile or the agent. Check what the run already did before running it again.",
	story.CodeAgentFailed:                      "Correct the agent or its command. To see more of what went wrong, have the agent print it to standard error.",
	story.CodeStaleExecution:                   "Leave the files alone during a run. If the run itself writes them, name them under ignore in the configuration.",
	story.CodeProjectWorkerExited:              "Look for process.exit, an uncaught error or runaway memory in the project's code.",
	story.CodeProjectPayloadTooLarge:           "Keep bulk data in files, and pass their names.",
	story.CodeOperationCancelled:               "Check what the project's code already did before running it again.",
	story.CodeConflictingObservationSources:    "Use one source of evidence: either call tools through callTool, or return evidence.",
	story.CodeInvalidExternalExecutionEvidence: "Correct the evidence; the type ExternalExecutionEvidence describes it.",
}

// HadEffects reports whether any of the project's code had run when an error of this package arose.
func HadEffects(err *fault.Error) bool { return err.Fields[effectsField] == true }

// explain prepares an error for the caller. ctx is the one that the failed work ran under.
func (s *Session) explain(ctx context.Context, err error) *fault.Error {
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		if err = context.Cause(ctx); !fault.Is(err, story.CodeProjectWorkerTimeout) {
			err = &fault.Error{Code: story.CodeOperationCancelled, Message: "the operation was cancelled", Err: err}
		}
	}
	return s.runner.Tidy(err).With(effectsField, s.ranCode.Load())
}

// Tidy returns a copy of err that is ready to show. The copy has a remedy if one is known. Its secrets are hidden,
// and its paths are relative to the project's root.
func (r *Runner) Tidy(err error) *fault.Error {
	found := fault.From(err)
	tidied := &fault.Error{
		Code: found.Code, Message: r.HideRoot(r.Hide(found.Message)), Remedy: cmp.Or(found.Remedy, remedies[found.Code]), Err: found.Err,
	}
	if found.Code == story.CodeMissingProjectPackage || found.Code == story.CodeMissingEthogramConfig {
		tidied.Remedy = cmp.Or(project.Misplaced(r.root), tidied.Remedy)
	}
	if tidied.Code == fault.Internal {
		tidied.Code = story.CodeEthogramRuntimeError
	}
	for _, p := range found.Problems {
		if rel, err := filepath.Rel(r.root, p.Source); err == nil && filepath.IsAbs(p.Source) {
			p.Source = filepath.ToSlash(rel)
		}
		p.Cause, p.Found = r.HideRoot(r.Hide(p.Cause)), nil
		tidied.Problems = append(tidied.Problems, p)
	}
	return tidied
}
