package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/demo"
	"github.com/ethogram/ethogram/internal/term"
)

func newDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Do all three jobs on a sample workspace",
		Long: `Make a sample workspace in DIR (default ethogram-demo), record a proposal, watch Stories catch a
faulty agent and pass the mended one, find and mend a weak Story, play a tree, and file the runs
in the notebook. It needs neither Node, a browser nor a key, and leaves the workspace for you to edit.`,
		Example: "  ethogram demo\n  ethogram demo ~/try-ethogram",
		Args:    optionalArg,
		RunE: func(cmd *cobra.Command, args []string) error {
			binary, err := os.Executable()
			if err != nil {
				return err
			}
			return demo.Run(cmd.Context(), binary, append(args, "ethogram-demo")[0], term.New(cmd.OutOrStdout()))
		},
	}
}
