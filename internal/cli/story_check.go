package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/heap"
	"github.com/ethogram/ethogram/internal/story/corpus"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/story/suite"
	"github.com/ethogram/ethogram/internal/story/trace"
)

type storyCheckOptions struct {
	project storyFlags
	reports reportFlags
	check   suite.Check
	all     bool
}

func newStoryCheckCommand() *cobra.Command {
	var o storyCheckOptions
	cmd := &cobra.Command{
		Use:   "check STORY_ID TRACE...",
		Short: "Evaluate Stories against runs that were recorded",
		Long: `Evaluate Stories against recorded traces, in one pass. No agent is started.
STORY_ID may be a glob. With --all, --tag or --agent, leave it out.

A TRACE is a file, a folder of them, or - for standard input. Each file is one
run, and may be compressed with gzip. The format is detected. To pick one run of
a file, name it as a report does: FILE:LINE or FILE#NAME.

The exit code is 0 if every Story passes, 1 if one fails, and 2 if a trace cannot
be read or lacks a fact that a verdict hangs on.`,
		Example: `  ethogram story check refund-needs-approval traces/*.json
  ethogram story check no-force-push - < stream.jsonl
  ethogram story check --all logs/ --lines --min-pass-rate 0.95`,
		RunE: o.run,
	}
	o.project.addProject(cmd)
	o.project.addTimeouts(cmd)
	o.reports.add(cmd)
	cmd.Flags().BoolVar(&o.all, "all", false, "judge every Story of the project")
	cmd.Flags().BoolVar(&o.check.Brief, "brief", false, "keep only counts and the first run of each way to fail, so that reports stay small")
	addSelectionFlags(cmd, &o.check.Selection)
	addTraceFlags(cmd, &o.check.Traces)
	return cmd
}

// addTraceFlags adds the flags that say how traces are read.
func addTraceFlags(cmd *cobra.Command, traces *corpus.Files) {
	flags := cmd.Flags()
	flags.BoolVar(&traces.Lines, "lines", false, "take each line of a file as a run of its own")
	flags.StringVar(&traces.Options.Format, "format", "", "the traces' `format`: "+strings.Join(trace.FormatNames(), ", "))
	flags.StringVar(&traces.Options.Split, "split", "", "what one run is in a file of spans, a `unit`: "+strings.Join(trace.Splits, ", "))
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(trace.FormatNames(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("split", cobra.FixedCompletions(trace.Splits, cobra.ShellCompDirectiveNoFileComp))
}

// nameTraces takes a command's arguments as its traces, and checks the flags that go with them.
func nameTraces(cmd *cobra.Command, traces *corpus.Files, names []string) error {
	if i := slices.Index(names, corpus.StdinName); i >= 0 && slices.Contains(names[i+1:], corpus.StdinName) {
		return usage(errors.New("standard input can be read only once"))
	}
	if err := traces.Options.Check(); err != nil {
		return usage(err)
	}
	traces.Names, traces.Stdin = names, cmd.InOrStdin()
	heap.Batch()
	return nil
}

func (o *storyCheckOptions) run(cmd *cobra.Command, args []string) error {
	if selection := &o.check.Selection; !o.all && selection.Tags == nil && selection.Agents == nil && len(args) > 0 {
		selection.Patterns, args = args[:1], args[1:]
	}
	if len(args) == 0 {
		return usage(errors.New("give a Story's id or --all, then one or more trace files (- is standard input)"))
	}
	if err := nameTraces(cmd, &o.check.Traces, args); err != nil {
		return err
	}
	if err := o.reports.prepare(cmd); err != nil {
		return err
	}
	defer o.reports.experiment.end()
	o.check.Runner = o.project.runner(runner.Options{Ignore: append(o.reports.paths(), o.logs()...)})
	o.check.Policy, o.check.Brief = o.reports.policy, o.check.Brief || !o.reports.showsCalls()
	o.check.Admit = o.reports.gate.admit
	return o.reports.publish(cmd, o.check.Run(cmd.Context()), false)
}

// logs returns the traces to leave out of the project's revision, because they may be huge and still growing. If
// the command names a Story, its trace files stay in the revision and only folders are left out. A report on those
// files then has the same revision as `story list` prints.
func (o *storyCheckOptions) logs() []string {
	return slices.DeleteFunc(slices.Clone(o.check.Traces.Names), func(name string) bool {
		info, err := os.Stat(name)
		return err != nil || !info.IsDir() && o.check.Selection.Patterns != nil
	})
}
