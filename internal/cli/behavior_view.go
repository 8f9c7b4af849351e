package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/behavior/web"
	"github.com/ethogram/ethogram/internal/httpserver"
)

func newBehaviorViewCommand(scope *behaviorScope) *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "view",
		Short: "Watch executions live in a browser",
		Long: `Serve a page, on this machine only, that shows the project's executions: the tree coloured
as it ticks, the blackboard, triggers and tick times. It shows what any process is running,
such as an editor's MCP server. A recording can be scrubbed tick by tick.

The page's stop button is the kill switch, as "ethogram behavior stop" is.`,
		Example: `  ethogram behavior view
  ethogram behavior view --port 8080`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			runtime, err := scope.engine()
			if err != nil {
				return err
			}
			defer closeEngine(runtime)
			project, err := runtime.Existing(cmd.Context(), "")
			if err != nil {
				return err
			}
			listener, err := httpserver.Listen(cmd.Context(), httpserver.Options{Port: int(port)})
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Executions of %s: %s\n", project.Slug, listener.URL())
			return listener.Serve(cmd.Context(), web.Handler(runtime))
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "the `port` to listen on (default: a free one)")
	return cmd
}
