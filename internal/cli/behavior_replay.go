package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/behavior/play"
	"github.com/ethogram/ethogram/internal/term"
)

func newBehaviorReplayCommand(scope *behaviorScope) *cobra.Command {
	var tree string
	var asJSON bool
	var swap int
	cmd := &cobra.Command{
		Use:   "replay ID",
		Short: "Run a recorded execution again, offline",
		Long: `Run the evaluator again on what an execution recorded, with no browser and no tool, and
compare each tick. ID is that of an execution or of a captured recording.

With --tree, find the first tick at which another tree would have acted differently. It stands in for
the recorded tree with its name, else for one with its content, else for the one that was loaded.

Exit code: 0 if identical, 1 if not.`,
		Example: `  ethogram behavior replay 01JGZ4T6W8Q2M5N7P9R3S1V0XY
  ethogram behavior replay 01JGZ4T6W8Q2M5N7P9R3S1V0XY --tree mended.json`,
		Args: oneArg,
		RunE: func(cmd *cobra.Command, args []string) error {
			var chosen *int
			if cmd.Flags().Changed("swap") {
				if chosen = &swap; tree == "" {
					return usage(errors.New("--swap says which tree --tree stands in for, so give --tree too"))
				}
			}
			project, closeAll, err := scope.read(cmd.Context())
			if err != nil {
				return err
			}
			defer closeAll()
			verdict, err := play.Replay(cmd.Context(), project, args[0], tree, chosen)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(cmd, verdict)
			} else {
				play.PrintVerdict(term.New(cmd.OutOrStdout()), verdict)
			}
			if err == nil && !verdict.Identical {
				return exitFailed
			}
			return err
		},
	}
	cmd.Flags().StringVar(&tree, "tree", "", "run this `FILE`, or registered tree, in place of the recorded one")
	cmd.Flags().IntVar(&swap, "swap", 0, "stand in for the tree of swap `N`, counted from 1; 0 is the one that was loaded")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the verdict as JSON")
	return cmd
}
