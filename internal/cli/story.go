package cli

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/story/runner"
)

// The ranges of the timeout flags.
const (
	minTimeout     = 100 * time.Millisecond
	maxLoadTimeout = 120 * time.Second
	maxRunTimeout  = 900 * time.Second
)

func newStoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "story",
		Short: "Test which tools an agent calls",
		Long: `A Story gives an agent a situation and a request, and states which tool calls
must and must not follow. Ethogram runs the agent, records its calls and judges them.`,
		Example: `  ethogram story init    # write a starter
  ethogram story run     # run every Story
  ethogram story dev     # look at Stories and runs in a browser`,
	}
	cmd.AddCommand(
		newInitCommand(),
		newStoryRunCommand(),
		newStoryCheckCommand(),
		newStoryDraftCommand(),
		newStoryMergeCommand(),
		newStoryMutateCommand(),
		newStoryListCommand(),
		newDevCommand(),
		newStoryServeCommand(),
		newStoryDoctorCommand(),
	)
	return cmd
}

// storyFlags are the flags with which the story commands find and load a project.
type storyFlags struct {
	dir                     string
	loadTimeout, runTimeout time.Duration
}

func (f *storyFlags) addProject(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.dir, "project", ".", "the project's `folder`")
	_ = cmd.MarkFlagDirname("project") // it was defined just above
}

func (f *storyFlags) addLoadTimeout(cmd *cobra.Command) {
	addTimeout(cmd, "load-timeout-ms", "loading the project", &f.loadTimeout, runner.DefaultLoadTimeout, maxLoadTimeout)
}

func (f *storyFlags) addTimeouts(cmd *cobra.Command) {
	f.addLoadTimeout(cmd)
	addTimeout(cmd, "run-timeout-ms", "one run", &f.runTimeout, runner.DefaultRunTimeout, maxRunTimeout)
}

func (f *storyFlags) runner(options runner.Options) *runner.Runner {
	options.LoadTimeout, options.RunTimeout = f.loadTimeout, f.runTimeout
	return runner.New(f.dir, options)
}

func addTimeout(cmd *cobra.Command, name, what string, target *time.Duration, initial, most time.Duration) {
	*target = initial
	cmd.Flags().Var(timeoutValue{target, most}, name,
		fmt.Sprintf("how long %s may take, from %d to %d", what, minTimeout.Milliseconds(), most.Milliseconds()))
}

// A timeoutValue is a flag in whole milliseconds.
type timeoutValue struct {
	target *time.Duration
	most   time.Duration
}

func (v timeoutValue) Type() string   { return "ms" }
func (v timeoutValue) String() string { return strconv.FormatInt(v.target.Milliseconds(), 10) }

func (v timeoutValue) Set(text string) error {
	ms, err := strconv.ParseInt(text, 10, 64)
	if err != nil || ms < minTimeout.Milliseconds() || ms > v.most.Milliseconds() {
		return fmt.Errorf("must be a whole number from %d to %d", minTimeout.Milliseconds(), v.most.Milliseconds())
	}
	*v.target = time.Duration(ms) * time.Millisecond
	return nil
}
