package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/term"
)

func newBehaviorInitCommand(scope *behaviorScope) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Make the project's database and add the default trees",
		Long: `Make the project's database, register the eight default trees, and add the database's folder to
.gitignore if there is one. It replaces nothing. To set up an editor, use ` + "`ethogram connect`.",
		Example: "  ethogram behavior init\n  ethogram behavior init -p my-game",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := scope.engine()
			if err != nil {
				return err
			}
			defer closeEngine(e)
			return initBehavior(cmd.Context(), e, term.New(cmd.OutOrStdout()))
		},
	}
}

func initBehavior(ctx context.Context, e *engine.Engine, screen *term.Screen) error {
	project, err := e.Project(ctx, "")
	if err != nil {
		return err
	}
	seeded, err := project.Seed(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(screen, "Project %s is ready in %s.\n", screen.Bold(project.Slug), term.Line(e.Root.Dir))
	fmt.Fprintf(screen, "Default trees added: %s.\n", cmp.Or(strings.Join(seeded, ", "), "none, since their names are in use"))
	ignored, err := engine.IgnoreState(e.Root)
	if err != nil {
		return err
	}
	if ignored {
		fmt.Fprintln(screen, "Added the database's folder to .gitignore.")
	}
	audit, err := project.Stored().Audit(ctx, store.AuditQuery{})
	if err != nil {
		return err
	}
	if !audit.Valid {
		fmt.Fprintln(screen, screen.Red("The audit log is not valid: "+audit.Error+"."))
		return exitFailed
	}
	fmt.Fprintf(screen, "\nNext: %s to watch one, or %s to give a model the tools.\n",
		screen.Cyan("ethogram behavior play gather_loop"), screen.Cyan("ethogram connect HOST behavior"))
	return nil
}
