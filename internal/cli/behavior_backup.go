package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/term"
)

func newBehaviorBackupCommand(scope *behaviorScope) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the project's database to a new file",
		Long: `Copy the project's database, as it is at one moment, to a new file. That is safe while servers
and executions are running, which copying behavior.db by hand is not.`,
		Example: "  ethogram behavior backup backups/monday.db",
		Args:    oneArg,
		RunE: func(cmd *cobra.Command, args []string) error {
			project, closeAll, err := scope.read(cmd.Context())
			if err != nil {
				return err
			}
			defer closeAll()
			if err := project.Stored().Backup(cmd.Context(), args[0]); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Project %s is backed up in %s.\n", project.Slug, term.Line(args[0]))
			return nil
		},
	}
}

func newBehaviorRestoreCommand(scope *behaviorScope) *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Replace the project's database with a backup",
		Long: `Check a backup, and put a copy of it in place of the project's database, which is moved to a folder
beside it. It is refused while an execution is live. Servers that are running use the copy from their next call.`,
		Example: "  ethogram behavior restore backups/monday.db",
		Args:    oneArg,
		RunE: func(cmd *cobra.Command, args []string) error {
			root, err := scope.root()
			if err != nil {
				return err
			}
			if _, err := root.Settings(); err != nil { // the settings say where the database is
				return err
			}
			at, err := root.Locate("")
			if err != nil {
				return err
			}
			kept, err := store.RestoreBackup(cmd.Context(), args[0], at.Database, at.Slug)
			if kept != "" {
				fmt.Fprintf(cmd.OutOrStdout(), "The database that was there is kept as %s.\n", term.Line(kept))
			}
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Project %s is restored from %s.\n", at.Slug, term.Line(args[0]))
			}
			return err
		},
	}
}
