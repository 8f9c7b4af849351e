package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/play"
	"github.com/ethogram/ethogram/internal/behavior/trials"
	notebookstore "github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/stats"
	"github.com/ethogram/ethogram/internal/term"
)

const (
	progressInterval = 200 * time.Millisecond
	// loggedProgress is how often a progress line is printed when the output is not a terminal.
	loggedProgress = 10 * time.Second
)

type trialsFlags struct {
	treeFlags
	plan  trials.Plan
	vary  []string
	merge bool
}

func newBehaviorTrialsCommand(scope *behaviorScope) *cobra.Command {
	var f trialsFlags
	cmd := &cobra.Command{
		Use:   "trials FILE|NAME",
		Short: "Play a tree over many seeds, and rank variants of it",
		Long: `Play a tree once for each seed and each variant, on the stepped clock, each in a fresh page.

--vary gives a blackboard key several values, and every combination is a variant. Variants are
ranked by their mean score. One is named the winner only if it beats each of the others, seed
by seed, by more than chance explains. A trial that fails comes with the command that repeats it.

A trial lasts one minute of page time unless --for says otherwise. With --merge, the arguments
are the --json files of a command's shards, and nothing is played.

Exit code: 0 if every trial succeeded or lasted its time; 1 if one failed; 2 if one broke,
has no score, or was not played.`,
		Example: `  ethogram behavior trials sample:game --seeds 1-20 --score game.caught --unthrottled
  ethogram behavior trials runner.json --url http://localhost:3000 --sensor 'distance=game.distance' \
    --seeds 1-50 --for 30s --score distance --vary margin=40,80,120
  ethogram behavior trials --merge shard-1.json shard-2.json`,
		Args: func(cmd *cobra.Command, args []string) error {
			if f.merge && len(args) > 0 {
				return nil
			}
			return oneArg(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.parse(cmd, scope); err != nil {
				return err
			}
			if err := f.experiment.begin(cmd); err != nil {
				return err
			}
			defer f.experiment.end()
			report, err := f.run(cmd, scope, args)
			if report == nil || err != nil && report.Finished == 0 {
				return err
			}
			return cmp.Or(f.publish(cmd, report), err, exitWith(report.ExitCode()))
		},
	}
	f.add(cmd, "stepped")
	flags := cmd.Flags()
	flags.StringVar(&f.plan.Seeds, "seeds", trials.DefaultSeeds, "the `seeds` that every variant plays, such as 1-50 or 3,7,10-12")
	flags.StringArrayVar(&f.vary, "vary", nil, "try each value of a blackboard key, as `KEY=A,B,C` (repeatable)")
	flags.StringVar(&f.plan.Score, "score", "", "score a trial by this `EXPR` over its last blackboard (default: 1 unless it fails)")
	flags.StringVar((*string)(&f.plan.Goal), "goal", string(stats.Max), "whether the best score is the `max` or the min")
	flags.IntVar(&f.plan.Jobs, "jobs", 0, "play `N` trials at once (default: one for each processor, up to 4)")
	flags.StringVar(&f.plan.Shard, "shard", "", "play only part `I/N` of the seeds")
	flags.BoolVar(&f.merge, "merge", false, "rank the trials in the JSON files of shards")
	flags.BoolVar(&f.json, "json", false, "print the report as JSON")
	return cmd
}

func exitWith(code int) error {
	if code == 0 {
		return nil
	}
	return exitCode(code)
}

func (f *trialsFlags) parse(cmd *cobra.Command, scope *behaviorScope) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if f.merge && !slices.Contains([]string{"merge", "json", "report", "notebook", "notebook-dir", "root", "project"}, flag.Name) {
			err = usage(fmt.Errorf("--merge plays nothing, so it cannot go with --%s", flag.Name))
		}
		if slices.Contains([]string{"seeds", "score", "goal", "shard"}, flag.Name) && flag.Value.String() == "" {
			err = usage(fmt.Errorf("--%s is empty; give it a value, or leave it out", flag.Name))
		}
	})
	if cmd.Flags().Changed("jobs") && f.plan.Jobs < 1 {
		err = usage(errors.New("--jobs must be at least 1"))
	}
	for _, text := range f.vary {
		axis, err := trials.ParseAxis(text)
		if err != nil {
			return usage(fmt.Errorf("--vary %w", err))
		}
		f.plan.Vary = append(f.plan.Vary, axis)
	}
	err = cmp.Or(err, f.treeFlags.parse(cmd, scope))
	f.For = cmp.Or(f.For, trials.DefaultDuration)
	return err
}

// run plays the trials, or merges shards. If the trials stop early, it may return both an error and a report of
// those that were played.
func (f *trialsFlags) run(cmd *cobra.Command, scope *behaviorScope, args []string) (*trials.Report, error) {
	if f.merge {
		return trials.Merge(args)
	}
	survivePipe()
	runtime, err := scope.engine()
	if err != nil {
		return nil, err
	}
	defer closeEngine(runtime)
	ctx, screen := cmd.Context(), term.New(cmd.ErrOrStderr())
	f.Tree = args[0]
	project, load, err := play.Prepare(ctx, runtime, f.Options, screen)
	if err != nil {
		return nil, err
	}
	f.plan.Load = load
	f.plan.Repeat = func(seed uint32, parameters []behavior.Change) string {
		one := f.Options
		one.Seed, one.Blackboard = seed, parameters
		return one.Command()
	}
	run, err := trials.Start(ctx, project, f.plan, func(load *engine.Load) error { return project.Vet(ctx, load, nil) })
	if err != nil {
		return nil, err
	}
	showProgress(ctx, run, screen)
	if _, err := project.StopTask(context.WithoutCancel(ctx), run.Report().ID, "they were stopped by a signal"); err != nil {
		return nil, err
	}
	return run.Report(), run.Err()
}

// showProgress returns when the trials are over, or ctx ends.
func showProgress(ctx context.Context, run *trials.Run, screen *term.Screen) {
	live, interval := screen.Live(), loggedProgress
	defer live.Draw()
	if screen.Interactive() {
		interval = progressInterval
	}
	for {
		select {
		case <-run.Done():
			return
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		if line := screen.Dim(run.Report().Progress()); screen.Interactive() {
			live.Draw(line)
		} else {
			fmt.Fprintln(screen, line)
		}
	}
}

func (f *trialsFlags) publish(cmd *cobra.Command, report *trials.Report) (err error) {
	if f.json {
		err = printJSON(cmd, report)
	} else {
		report.Print(term.New(cmd.OutOrStdout()))
	}
	return cmp.Or(err, f.writeReports(report.JUnit()), f.fileTrials(cmd, report))
}

// fileTrials records each trial in the notebook as a separate run, so that the notebook can pair runs by seed.
func (f *trialsFlags) fileTrials(cmd *cobra.Command, report *trials.Report) error {
	verdicts := map[trials.Outcome]play.Verdict{trials.Passed: play.Passed, trials.Failed: play.Failed}
	var runs []notebookstore.Run
	for _, v := range report.Variants {
		for _, t := range v.Trials {
			run := notebookstore.Run{
				Input:   fmt.Sprintf("tree %s with hash %s", report.BehaviorName, report.TreeHash),
				Result:  strings.TrimSuffix(fmt.Sprintf("%s after %d ticks\nexecution %s", t.Outcome, t.Ticks, t.ExecutionID), "\nexecution "),
				Outcome: string(cmp.Or(verdicts[t.Outcome], play.Inconclusive)),
				Metrics: map[string]float64{"ticks": float64(t.Ticks), "played_ms": float64(t.DurationMs)},
				Params:  map[string]any{"seed": t.Seed},
			}
			maps.Copy(run.Params, v.Parameters)
			if t.Score != nil {
				run.Metrics["score"] = *t.Score
			}
			runs = append(runs, run)
		}
	}
	return f.experiment.file(cmd, runs...)
}
