package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/story/suite"
	"github.com/ethogram/ethogram/internal/story/trace"
)

type storyCheckOptions struct {
	project storyFlags
	reports reportFlags
	check   suite.Check
}

func newStoryCheckCommand() *cobra.Command {
	var o storyCheckOptions
	cmd := &cobra.Command{
		Use:   "check STORY_ID TRACE...",
		Short: "Evaluate a Story against runs that were recorded",
		Long: `Evaluate one Story against recorded traces. No agent is started. Each file is one
run, and - is standard input. The format is detected.

The exit code is 0 if the Story passes, 1 if it fails, and 2 if a trace cannot be
read or lacks a fact that the verdict hangs on.`,
		Example: `  ethogram story check refund-needs-approval traces/*.json
  ethogram story check no-force-push - < stream.jsonl
  ethogram story check confirms-first runs.jsonl --lines --min-pass-rate 0.95`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("give a Story's id, then one or more trace files (- is standard input)")
			}
			if i := slices.Index(args[1:], suite.StdinName); i >= 0 && slices.Contains(args[i+2:], suite.StdinName) {
				return errors.New("standard input can be read only once")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			o.check.StoryID, o.check.Traces = args[0], args[1:]
			return o.run(cmd)
		},
	}
	o.project.addProject(cmd)
	o.project.addLoadTimeout(cmd)
	o.reports.add(cmd)
	cmd.Flags().BoolVar(&o.check.Lines, "lines", false, "take each line of a file as a run of its own")
	cmd.Flags().StringVar(&o.check.Format, "format", "", "the traces' `format`: "+strings.Join(trace.FormatNames(), ", "))
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(trace.FormatNames(), cobra.ShellCompDirectiveNoFileComp))
	cmd.Flags().StringVar(&o.check.Split, "split", "", "what one run is in a file of spans, a `unit`: "+strings.Join(trace.Splits, ", "))
	_ = cmd.RegisterFlagCompletionFunc("split", cobra.FixedCompletions(trace.Splits, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (o *storyCheckOptions) run(cmd *cobra.Command) error {
	if err := (trace.Options{Format: o.check.Format, Split: o.check.Split}).Check(); err != nil {
		return usage(err)
	}
	if err := o.reports.prepare(cmd); err != nil {
		return err
	}
	defer o.reports.experiment.end()
	o.check.Runner, o.check.Stdin, o.check.MinPassRate = o.project.runner(runner.Options{Ignore: o.reports.paths()}), cmd.InOrStdin(), o.reports.minPassRate
	o.check.Brief = !o.reports.showsCalls()
	result := o.check.Run(cmd.Context())
	return o.reports.publish(cmd, result, false)
}
