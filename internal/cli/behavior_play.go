package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/behavior/play"
	"github.com/ethogram/ethogram/internal/term"
)

type playFlags struct {
	play.Options
	settings, sensors []string
	json              bool
	experiment        experimentFlags
}

func newBehaviorPlayCommand(scope *behaviorScope) *cobra.Command {
	var f playFlags
	cmd := &cobra.Command{
		Use:   "play FILE|NAME",
		Short: "Run a tree with a live view",
		Long: `Run a tree, and watch its nodes and blackboard.

The tree is a JSON or YAML file, a registered name, or sample:game or sample:form. It loops
until it finishes, the time of --for is up, or you press Ctrl-C.

As the command agent of a Story, with --mcp {{mcp_url}}, the tree finds the Story in the
blackboard keys "given" and "prompt", and its key "response" is the final response.

Exit code: 0 for success, or for time or frames used up; 1 for failure; 2 for a fault, a
stop, or time or frames used up with --once.`,
		Example: `  ethogram behavior play sample:game --headed
  ethogram behavior play tree.json --url http://localhost:3000 --sensor 'score=game.score' --for 30s
  ethogram behavior play combat_kite --frames frames.jsonl`,
		Args: oneArg,
		RunE: func(cmd *cobra.Command, args []string) error {
			f.Tree = args[0]
			if err := f.parse(cmd); err != nil {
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
			return cmp.Or(f.experiment.file(cmd, treeExperiment(outcome)), reported)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.URL, "url", "", "open the page at this `URL` in a browser, for the tree to drive")
	flags.StringArrayVar(&f.sensors, "sensor", nil, "read `KEY=JS` from the page into the blackboard on every frame (repeatable)")
	flags.BoolVar(&f.Headed, "headed", false, "show the browser")
	flags.StringArrayVar(&f.settings, "set", nil, "start with `KEY=JSON` on the blackboard (repeatable)")
	flags.StringVar(&f.ToolURL, "mcp", "", "send call_tool to the MCP server at this `URL`")
	flags.DurationVar(&f.For, "for", 0, "stop after this long, such as 10s")
	flags.BoolVar(&f.Once, "once", false, "end with the root's first result instead of looping")
	flags.StringVar(&f.Frames, "frames", "", "run on a virtual clock, merging one JSON line of `FILE` into the blackboard for each tick")
	flags.BoolVar(&f.json, "json", false, "print the final Execution record")
	f.experiment.add(cmd)
	return cmd
}

// underTest reports whether a Story started this process as its agent.
func (f *playFlags) underTest() bool {
	return f.ToolURL != "" && f.ToolURL == os.Getenv("ETHOGRAM_MCP_URL")
}

func (f *playFlags) parse(cmd *cobra.Command) (err error) {
	switch {
	case f.Frames != "" && (f.URL != "" || f.ToolURL != "" || f.Headed || len(f.sensors) > 0):
		return usage(errors.New("--frames touches no page or tool, so it cannot go with --url, --sensor, --headed or --mcp"))
	case cmd.Flags().Changed("for") && f.For < time.Millisecond:
		return usage(errors.New("--for must be at least 1ms"))
	}
	if f.Sensors, err = play.ParseSensors(f.sensors); err != nil {
		return usage(err)
	}
	settings, err := play.ParseSettings(f.settings)
	if err != nil {
		return usage(err)
	}
	if f.underTest() {
		f.Blackboard, err = play.ReadStory(cmd.InOrStdin())
	}
	f.Blackboard = append(f.Blackboard, settings...)
	return err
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
		if err := printJSON(cmd, outcome.Execution); err != nil {
			return err
		}
	case f.underTest():
		fmt.Fprintln(cmd.ErrOrStderr(), term.Line(outcome.Summary()))
		fmt.Fprint(cmd.OutOrStdout(), outcome.Response())
	default:
		outcome.Print(term.New(cmd.OutOrStdout()))
	}
	if _, code := outcome.Judge(); code != 0 {
		return exitCode(code)
	}
	return nil
}
