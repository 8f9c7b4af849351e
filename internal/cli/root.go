// Package cli holds the commands. It is the only place where the three families meet.
package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/version"
)

// Main runs the program named by args[0] and returns its exit code. Every command's context
// ends at the first SIGINT, SIGTERM or SIGHUP; a second one kills the process.
func Main(args []string) int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop)

	root := newRootCommand()
	root.SetArgs(expandAlias(root, args))
	cmd, err := root.ExecuteContextC(ctx)
	return report(cmd, err)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "ethogram",
		Short: "Test, steer and keep notes on AI agents",
		Long: `Ethogram is three MCP servers for people who build AI agents:

  story      tests which tools an agent calls
  behavior   gives an agent reflexes: behavior trees ticked at 60 Hz against a real page
  notebook   keeps agents' proposals, experiments and open questions as Markdown`,
		Example: `  ethogram demo                  # see all three at work
  ethogram init                  # add a starter Story to this folder
  ethogram connect claude-code   # print a host's MCP configuration`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newStoryCommand(),
		newBehaviorCommand(),
		newNotebookCommand(),
		newDemoCommand(),
		newConnectCommand(),
		newDoctorCommand(),
		newInitCommand(),
		newDevCommand(),
	)
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetFlagErrorFunc(flagError)
	finish(root)
	return root
}

// finish gives every command the conventions that they all share.
func finish(cmd *cobra.Command) {
	if cmd.Flags().Lookup("version") == nil {
		cmd.Version = version.Number
	}
	if cmd.HasSubCommands() && !cmd.Runnable() {
		cmd.Args, cmd.RunE = unknownCommand, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	} else if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error { return usage(check(cmd, args)) }
	}
	for _, sub := range cmd.Commands() {
		finish(sub)
	}
}
