package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/health"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/story/server"
)

func newStoryDoctorCommand() *cobra.Command {
	var flags storyFlags
	var load, asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that a project's Stories can be loaded",
		Long: `Check Node, the folder, package.json and the configuration. It writes nothing, and runs
none of the project's code without --load. It exits 1 if a check fails.`,
		Example: `  ethogram story doctor --load
  ethogram story doctor --load --json   # to share: no path, prompt or environment value`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			diagnosis := server.Diagnose(cmd.Context(), flags.runner(runner.Options{}), load)
			if !asJSON {
				return printReports(cmd, false, storyReport(diagnosis))
			}
			err := printJSON(cmd, diagnosis)
			if err == nil && !diagnosis.Ready() {
				return exitFailed
			}
			return err
		},
	}
	flags.addProject(cmd)
	flags.addLoadTimeout(cmd)
	cmd.Flags().BoolVar(&load, "load", false, "also load the project, which runs its modules")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the support bundle")
	return cmd
}

// storyHealth is the family's part of `ethogram doctor`.
func storyHealth(ctx context.Context, dir string, load bool) health.Report {
	r := runner.New(dir, runner.Options{})
	if _, err := project.FindConfig(r.Root()); fault.Is(err, story.CodeMissingEthogramConfig) && project.CheckRoot(r.Root()) == nil {
		return health.NotSetUp("story", "there are no Stories here", cmp.Or(project.Misplaced(r.Root()), "Run `ethogram init` for a starter."))
	}
	return storyReport(server.Diagnose(ctx, r, load))
}

func storyReport(diagnosis *server.Diagnosis) health.Report {
	var checks []health.Check
	for _, check := range diagnosis.Checks {
		if check.Err != nil {
			checks = append(checks, health.Failed(check.ID, check.Err, "Correct the problem, and check again."))
		} else {
			checks = append(checks, health.Passed(check.ID, "%s", check.Summary))
		}
	}
	if len(diagnosis.Doubts) > 0 {
		checks = append(checks, health.Check{
			ID: "names", Status: health.Warn, Summary: "some names lead nowhere", Problems: diagnosis.Doubts,
			Remedy: "Check their spelling: a Story that is not loaded, or that forbids a misspelt tool, can never fail.",
		})
	}
	return health.NewReport("story", checks...)
}
