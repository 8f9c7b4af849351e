package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/behavior/play"
	"github.com/ethogram/ethogram/internal/term"
)

type playFlags struct {
	treeFlags
	screenshot string
}

func newBehaviorPlayCommand(scope *behaviorScope) *cobra.Command {
	var f playFlags
	cmd := &cobra.Command{
		Use:   "play FILE|NAME",
		Short: "Run a tree with a live view",
		Long: `Run a tree, and watch its nodes and blackboard.

The tree is a JSON or YAML file, a registered name, or sample:game or sample:form. It loops
until it finishes, the time of --for is up, or you press Ctrl-C.

With --clock stepped, the page's time and random numbers follow the ticks, so a seed
repeats a run exactly. "ethogram behavior trials" plays many seeds.

As the command agent of a Story, with --mcp {{mcp_url}}, the tree finds the Story in the
blackboard keys "given" and "prompt", and its key "response" is the final response.

Exit code: 0 for success, or for time or frames used up; 1 for failure; 2 for a fault, a
stop, or time or frames used up with --once.`,
		Example: `  ethogram behavior play sample:game --headed
  ethogram behavior play tree.json --url http://localhost:3000 --sensor 'score=game.score' --for 30s
  ethogram behavior play sample:game --clock stepped --seed 7 --until-tick 300 --screenshot 300.png
  ethogram behavior play combat_kite --frames frames.jsonl`,
		Args: oneArg,
		RunE: func(cmd *cobra.Command, args []string) error {
			f.Tree = args[0]
			if err := f.parse(cmd, scope); err != nil {
				return err
			}
			if err := f.experiment.begin(cmd); err != nil {
				return err
			}
			defer f.experiment.end()
			outcome, err := f.run(cmd, scope)
			if err != nil {
				return err
			}
			reported := f.report(cmd, outcome)
			return cmp.Or(f.writeFiles(outcome), f.experiment.file(cmd, treeExperiment(outcome)), reported)
		},
	}
	f.add(cmd, "real")
	flags := cmd.Flags()
	flags.Uint32Var(&f.Seed, "seed", 1, "the seed `N` of the page's random numbers; it implies --clock stepped")
	flags.Int64Var(&f.UntilTick, "until-tick", 0, "stop after tick `N`")
	flags.StringVar(&f.screenshot, "screenshot", "", "write a picture of the page, as it is at the end, to `FILE`")
	flags.StringVar(&f.Frames, "frames", "", "run on a virtual clock, merging one JSON line of `FILE` into the blackboard for each tick")
	flags.BoolVar(&f.json, "json", false, "print the final Execution record")
	return cmd
}

// underTest reports whether a Story started this process as its agent.
func (f *playFlags) underTest() bool {
	return f.ToolURL != "" && f.ToolURL == os.Getenv("ETHOGRAM_MCP_URL")
}

func (f *playFlags) parse(cmd *cobra.Command, scope *behaviorScope) error {
	given := cmd.Flags().Changed
	if given("seed") && !given("clock") {
		f.clock = "stepped"
	}
	if err := f.treeFlags.parse(cmd, scope); err != nil {
		return err
	}
	f.Screenshot = f.screenshot != ""
	switch {
	case f.Frames != "" && (f.URL != "" || f.ToolURL != "" || f.Headed || len(f.sensors) > 0):
		return usage(errors.New("--frames touches no page or tool, so it cannot go with --url, --sensor, --headed or --mcp"))
	case given("seed") && !f.Stepped:
		return usage(errors.New("--seed has no effect on the real clock; use --clock stepped"))
	case given("until-tick") && f.UntilTick < 1:
		return usage(errors.New("--until-tick counts from 1"))
	}
	for _, name := range []string{"clock", "seed", "unthrottled", "init-script", "viewport", "fail-on-page-error", "until-tick", "screenshot",
		"dialogs", "tabs", "storage"} {
		if f.Frames != "" && given(name) {
			return usage(fmt.Errorf("--frames has no page, so it cannot go with --%s", name))
		}
	}
	if !f.underTest() {
		return nil
	}
	story, err := play.ReadStory(cmd.InOrStdin())
	f.Blackboard = append(story, f.Blackboard...)
	return err
}

// writeFiles writes the reports and the screenshot that were asked for.
func (f *playFlags) writeFiles(outcome *play.Outcome) error {
	if err := f.writeReports(outcome.JUnit()); err != nil || !f.Screenshot {
		return err
	}
	if outcome.Screenshot == nil {
		return errors.New("there is no screenshot: the page was hung, gone, or off its origin")
	}
	return writeOutput(f.screenshot, func(w io.Writer) error {
		_, err := w.Write(outcome.Screenshot)
		return err
	})
}

func (f *playFlags) run(cmd *cobra.Command, scope *behaviorScope) (*play.Outcome, error) {
	survivePipe()
	runtime, err := scope.engine()
	if err != nil {
		return nil, err
	}
	defer closeEngine(runtime)
	return play.Run(cmd.Context(), runtime, f.Options, term.New(cmd.ErrOrStderr()))
}

// report prints the outcome, and returns the exit code that it calls for.
func (f *playFlags) report(cmd *cobra.Command, outcome *play.Outcome) error {
	switch {
	case f.json:
		if err := printJSON(cmd, outcome.Record()); err != nil {
			return err
		}
	case f.underTest():
		fmt.Fprintln(cmd.ErrOrStderr(), term.Line(outcome.Summary()))
		fmt.Fprint(cmd.OutOrStdout(), outcome.Response())
	default:
		outcome.Print(term.New(cmd.OutOrStdout()))
	}
	_, code := outcome.Judge()
	return exitWith(code)
}
