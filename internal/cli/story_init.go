package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/story/starter"
	"github.com/ethogram/ethogram/internal/term"
)

func newInitCommand() *cobra.Command {
	var existing bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a starter Story in this folder",
		Long: `Write a configuration and a Story that passes offline, with nothing to install:
in TypeScript if the folder has a package.json, otherwise in YAML, which needs no Node.
It never changes a file of yours: if one is in the way, nothing is written.`,
		Example: `  ethogram init              # a whole starter
  ethogram init --existing   # only the configuration and types, for an agent you already have`,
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
				fmt.Fprintf(screen, "\nAdd a Story for your agent, then: %s\n", screen.Cyan("ethogram story run"))
			default:
				fmt.Fprintf(screen, "\nNext: %s, or %s for a page in the browser.\n", screen.Cyan("ethogram story run"), screen.Cyan("ethogram dev"))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&existing, "existing", false, "leave out the sample Agent, Story and profile")
	return cmd
}
