package cli

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/hosts"
	storydoctor "github.com/ethogram/ethogram/internal/story/doctor"
)

func newDoctorCommand() *cobra.Command {
	var project, notebookDir string
	var load, asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check all three families, and the hosts that start them",
		Long: `Check the Story project, the behavior database, the notebook and the hosts' entries, with a
remedy for each failure. What is not set up here is no failure. It writes nothing, runs no
project code without --load, and exits 1 if a check fails.`,
		Example: "  ethogram doctor --load",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := existingFolder(project)
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			return printReports(cmd, asJSON,
				storydoctor.Health(ctx, dir, load), behaviorHealth(ctx, dir), notebookHealth(ctx, notebookDir),
				hosts.Health(dir, append(slices.Collect(maps.Keys(aliases)), "ethogram")))
		},
	}
	cmd.Flags().StringVar(&project, "project", ".", "the project's `folder`")
	addNotebookDirFlag(cmd, "notebook-dir", &notebookDir)
	cmd.Flags().BoolVar(&load, "load", false, "also load the Stories, which runs the project's code")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}
