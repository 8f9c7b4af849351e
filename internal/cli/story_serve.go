package cli

import (
	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/story/server"
)

func newStoryServeCommand() *cobra.Command {
	var flags storyFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve a project's Stories over MCP, on stdio",
		Long: `Serve tools with which a host can read, run, draft and check the project's Stories.
The server starts even if the project is missing or broken; its tools then say what is wrong.`,
		Example:     `  ethogram story serve --project /path/to/project`,
		Args:        noArgs,
		Annotations: legacyExit,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return serveStdio(cmd.Context(), server.New(flags.runner(runner.Options{})))
		},
	}
	flags.addProject(cmd)
	flags.addTimeouts(cmd)
	return cmd
}
