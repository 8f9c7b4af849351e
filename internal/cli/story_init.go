package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/story/starter"
	"github.com/ethogram/ethogram/internal/term"
)

const existingSteps = `
1. In %s, set the command that starts your agent.
2. Write a Story in stories/first.story.yaml:

     id: first
     agent: mine
     when: Please refund order 7.
     then:
       - {kind: tool-requires, tool: refund, after: request_approval}

3. Run it once with your key: %s
   From then on it needs none: %s

The agent's own tools really run, so point them at a test system.
`

func newInitCommand() *cobra.Command {
	var existing bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a starter Story in this folder",
		Long: `Write a configuration and a Story that passes offline, with nothing to install:
in TypeScript if the folder has a package.json, otherwise in YAML, which needs no Node.
With --existing, write a configuration that puts an agent of yours behind the model tap.
It never changes a file of yours: if one is in the way, nothing is written.`,
		Example: `  ethogram init --existing   # the configuration for an agent you already have
  ethogram init              # a whole starter`,
		Args:        noArgs,
		Annotations: legacyExit,
		RunE: func(cmd *cobra.Command, _ []string) error {
			files, err := starter.Write(".", existing)
			screen := term.New(cmd.OutOrStdout())
			for _, f := range files {
				fmt.Fprintln(screen, f.Action, f.Path)
			}
			switch {
			case err != nil:
			case !slices.ContainsFunc(files, func(f starter.File) bool { return f.Action != starter.Preserved }):
				fmt.Fprintln(screen, "Nothing to create: this project is already initialized.")
			case existing:
				fmt.Fprintf(screen, existingSteps, files[0].Path, screen.Cyan("ethogram story run --model record"),
					screen.Cyan("ethogram story run --model replay"))
			default:
				fmt.Fprintf(screen, "\nNext: %s, or %s for a page in the browser.\n", screen.Cyan("ethogram story run"), screen.Cyan("ethogram dev"))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&existing, "existing", false, "leave out the sample Agent, Story and profile")
	return cmd
}
