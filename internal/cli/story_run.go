package cli

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/heap"
	"github.com/ethogram/ethogram/internal/story"
	storyreport "github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/story/suite"
	"github.com/ethogram/ethogram/internal/term"
)

type storyRunOptions struct {
	project storyFlags
	reports reportFlags
	batch   suite.Batch

	reuseWorkers, watch bool
}

func newStoryRunCommand() *cobra.Command {
	var o storyRunOptions
	cmd := &cobra.Command{
		Use:   "run [ID or glob...]",
		Short: "Run Stories and report their verdicts",
		Long: `Run every Story that has an agent, or those that the arguments and flags select.
This starts the project's agents, with whatever effects they have.

The exit code is 0 if all pass, 1 if one fails, and 2 if one was not evaluated or
none matched. Nothing is ever retried. With --fail-on regression, a Story fails
only if it is shown to be worse than in the baseline.`,
		Example: `  ethogram story run
  ethogram story run 'refund-*' --watch
  ethogram story run --model record   # once, and then --model replay needs no key
  ethogram story run --repeat 10 --min-pass-rate 0.9
  ethogram story run --shard 1/4 --report junit=reports/stories.xml
  ethogram story run --repeat 40 --baseline main.json --fail-on regression`,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.batch.Selection.Patterns = args
			return o.run(cmd)
		},
	}
	o.project.addProject(cmd)
	o.project.addTimeouts(cmd)
	o.reports.add(cmd)
	addSelectionFlags(cmd, &o.batch.Selection)
	flags := cmd.Flags()
	(*jobsFlag)(&o.batch.Jobs).add(cmd)
	flags.IntVar(&o.batch.Repeat, "repeat", 0, "run each Story with no repeat of its own `N` times (default: once, or each take of a replay)")
	addModelFlag(cmd, &o.batch.Model, story.ModelModes...)
	flags.BoolVar(&o.reports.policy.StopEarly, "stop-early", false,
		"stop repeating a Story once its verdict is settled; no pass rates are shown")
	addReuseFlag(cmd, &o.reuseWorkers)
	flags.BoolVar(&o.watch, "watch", false, "run again whenever a file of the project changes")
	return cmd
}

func addModelFlag(cmd *cobra.Command, mode *story.ModelMode, offered ...story.ModelMode) {
	names := make([]string, len(offered))
	for i, m := range offered {
		names[i] = m.String()
	}
	cmd.Flags().Var(mode, "model", "where the model tap gets its answers: `"+strings.Join(names, "|")+"` (default: model.mode, or live)")
	_ = cmd.RegisterFlagCompletionFunc("model", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
}

func addReuseFlag(cmd *cobra.Command, reuse *bool) {
	cmd.Flags().BoolVar(reuse, "reuse-workers", false, "let TypeScript Stories share Node processes: faster, but module state carries over")
}

func addSelectionFlags(cmd *cobra.Command, selection *suite.Selection) {
	flags := cmd.Flags()
	flags.StringSliceVar(&selection.Tags, "tag", nil, "only Stories with this `tag`, or with any of several")
	flags.StringArrayVar(&selection.Agents, "agent", nil, "only the Stories of the agent with this `id` (repeatable)")
	flags.Var(&selection.Shard, "shard", "only one of N disjoint parts, for a CI matrix")
}

// A jobsFlag is how many runs may be under way at once.
type jobsFlag int

func (f *jobsFlag) add(cmd *cobra.Command) {
	cmd.Flags().IntVar((*int)(f), "jobs", 0, "how many runs, `N`, at once (default: one for each processor)")
}

func (f *jobsFlag) check(cmd *cobra.Command) error {
	if !cmd.Flags().Changed("jobs") {
		*f = jobsFlag(min(runtime.GOMAXPROCS(0), suite.MaxJobs))
	}
	if *f < 1 || *f > suite.MaxJobs {
		return usage(fmt.Errorf("--jobs must be from 1 to %d", suite.MaxJobs))
	}
	return nil
}

func checkBatchFlags(cmd *cobra.Command, batch *suite.Batch) error {
	if cmd.Flags().Changed("repeat") && batch.Repeat < 1 || batch.Repeat > suite.MaxRepeat {
		return usage(fmt.Errorf("--repeat must be from 1 to %d", suite.MaxRepeat))
	}
	return (*jobsFlag)(&batch.Jobs).check(cmd)
}

func (o *storyRunOptions) run(cmd *cobra.Command) error {
	if err := checkBatchFlags(cmd, &o.batch); err != nil {
		return err
	}
	if given := cmd.Flags().Changed; o.reports.policy.StopEarly && (given("fail-on") || given("notebook")) {
		return usage(errors.New("--stop-early biases pass rates, so it cannot go with --fail-on or --notebook"))
	}
	if err := o.reports.prepare(cmd); err != nil {
		return err
	}
	defer o.reports.experiment.end()
	o.batch.Policy, o.batch.Admit = o.reports.policy, o.reports.gate.admit
	survivePipe()
	heap.Batch()

	// Progress goes to stdout, above the report. It goes to stderr if stdout carries JSON or is not a terminal.
	screen := term.New(cmd.OutOrStdout())
	listed := screen.Interactive() && !o.reports.json
	if !listed {
		screen = term.New(cmd.ErrOrStderr())
	}
	console, err := storyreport.NewConsole(screen)
	if err != nil {
		return err
	}
	defer console.Close()
	o.batch.Runner = o.project.runner(runner.Options{ReuseWorkers: o.reuseWorkers, Output: console.Input, Ignore: o.reports.paths()})
	console.Hide(o.batch.Runner.Hide)
	for {
		progress := console.Start()
		result := o.batch.Run(cmd.Context(), progress)
		progress.Stop()
		outcome := o.reports.publish(cmd, result, listed)
		if !o.watch {
			return outcome
		}
		code := report(cmd, outcome)
		if !o.awaitChange(cmd, screen) {
			return exitCode(code) // the exit code of the last batch
		}
	}
}

// awaitChange waits for the project to change. It returns false if the user stops the command first.
func (o *storyRunOptions) awaitChange(cmd *cobra.Command, screen *term.Screen) bool {
	if cmd.Context().Err() != nil {
		return false
	}
	changed, err := o.batch.Wait(cmd.Context(), func() string {
		notice := "\n " + screen.Cyan("Watching for changes.") + screen.Dim(" Press Ctrl-C to stop.") + "\n"
		fmt.Fprint(screen, notice)
		return notice
	})
	if err != nil {
		return false
	}
	screen.Clear()
	fmt.Fprintln(screen, screen.Dim(" Changed: "+term.Line(changed)))
	return true
}
