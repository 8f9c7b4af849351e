package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/heap"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/mutate"
	storyreport "github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/story/suite"
	"github.com/ethogram/ethogram/internal/term"
)

type storyMutateOptions struct {
	project storyFlags
	batch   suite.Batch
	runner  runner.Options
	from    string
	json    bool
}

func newStoryMutateCommand() *cobra.Command {
	o := storyMutateOptions{batch: suite.Batch{Frugal: true, Adapt: mutate.WithoutCommands}}
	cmd := &cobra.Command{
		Use:   "mutate [ID or glob...]",
		Short: "Show which mistakes the Stories would catch",
		Long: `Take runs that pass, make the mistakes that agents make, and judge each again. It names
the mistakes that no Story caught, the tools that no Story constrains, and the
expectations that nothing made fail. Without --from, each Story is first run once.

The exit code is 1 if an expectation can never fail, because it names a path that
nothing has. Otherwise it is 2 if a Story has no passing run, and else 0.`,
		Example: `  ethogram story mutate
  ethogram story mutate --model replay
  ethogram story mutate 'refund-*' --from report.json --json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.batch.Selection.Patterns = args
			return o.run(cmd)
		},
	}
	o.project.addProject(cmd)
	o.project.addTimeouts(cmd)
	addSelectionFlags(cmd, &o.batch.Selection)
	addReuseFlag(cmd, &o.runner.ReuseWorkers)
	(*jobsFlag)(&o.batch.Jobs).add(cmd)
	flags := cmd.Flags()
	flags.IntVar(&o.batch.Repeat, "repeat", 0, "run each Story `N` times, for more runs to mutate (default: once, or each take of a replay)")
	addModelFlag(cmd, &o.batch.Model, story.ModelLive, story.ModelReplay)
	flags.StringVar(&o.from, "from", "", "mutate the runs of the JSON report in `FILE`, and start no agent")
	flags.BoolVar(&o.json, "json", false, "print the result as JSON")
	return cmd
}

func (o *storyMutateOptions) run(cmd *cobra.Command) error {
	if err := checkBatchFlags(cmd, &o.batch); err != nil {
		return err
	}
	if o.batch.Model == story.ModelRecord {
		return usage(errors.New("story mutate writes no recording; make one with story run --model record"))
	}
	survivePipe()
	heap.Batch()
	load := o.runAgents
	if cmd.Flags().Changed("from") {
		load = o.readReport
	}
	stories, runs, err := load(cmd)
	if err != nil {
		return err
	}
	result, err := mutate.Run(cmd.Context(), stories, runs)
	switch {
	case err != nil:
	case o.json:
		err = printJSON(cmd, result)
	default:
		err = mutate.WriteTerminal(term.New(cmd.OutOrStdout()), result)
	}
	if err != nil {
		return err
	}
	return exitFor(result.Verdict())
}

func (o *storyMutateOptions) readReport(cmd *cobra.Command) ([]*story.Story, *storyreport.Report, error) {
	for _, name := range []string{"repeat", "model"} {
		if cmd.Flags().Changed(name) {
			return nil, nil, usage(fmt.Errorf("--from starts no agent, so it cannot go with --%s", name))
		}
	}
	r, err := storyreport.Read(o.from)
	if err != nil {
		return nil, nil, err
	}
	stories, err := suite.Reported(cmd.Context(), o.project.runner(runner.Options{}), o.batch.Selection, r)
	return stories, r, err
}

func (o *storyMutateOptions) runAgents(cmd *cobra.Command) ([]*story.Story, *storyreport.Report, error) {
	console, err := storyreport.NewConsole(term.New(cmd.ErrOrStderr()))
	if err != nil {
		return nil, nil, err
	}
	defer console.Close()
	o.runner.Output, o.batch.Policy.MinPassRate = console.Input, 1
	o.batch.Runner = o.project.runner(o.runner)
	console.Hide(o.batch.Runner.Hide)
	progress := console.Start()
	r := o.batch.Run(cmd.Context(), progress)
	progress.Stop()
	if r.Error != nil {
		return nil, nil, r.Error.Fault()
	}
	stories := make([]*story.Story, len(r.Stories))
	for i, s := range r.Stories {
		stories[i] = s.Story
	}
	return stories, r, nil
}
