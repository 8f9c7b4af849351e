package cli

import (
	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/story/suite"
	"github.com/ethogram/ethogram/internal/term"
)

func newStoryListCommand() *cobra.Command {
	var (
		project   storyFlags
		selection suite.Selection
		asJSON    bool
	)
	cmd := &cobra.Command{
		Use:   "list [ID or glob...]",
		Short: "List a project's Stories",
		Long:  "List the Stories that the arguments and flags select, as `story run` selects them. No agent is started.",
		Example: `  ethogram story list
  ethogram story list --tag smoke --shard 1/4 --json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			selection.Patterns = args
			listing, err := suite.List(cmd.Context(), project.runner(runner.Options{}), selection)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd, listing)
			}
			listing.Print(term.New(cmd.OutOrStdout()), term.New(cmd.ErrOrStderr()))
			return nil
		},
	}
	project.addProject(cmd)
	project.addLoadTimeout(cmd)
	addSelectionFlags(cmd, &selection)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	return cmd
}
