package cli

import (
	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/story/doctor"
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
			diagnosis := doctor.Diagnose(cmd.Context(), flags.runner(runner.Options{}), load)
			if !asJSON {
				return printReports(cmd, false, diagnosis.Report())
			}
			bundle := server.NewSupportBundle(diagnosis)
			err := printJSON(cmd, bundle)
			if err == nil && !bundle.Ready() {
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
