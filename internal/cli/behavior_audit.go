package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/behavior/store"
)

func newBehaviorAuditCommand(scope *behaviorScope) *cobra.Command {
	var query store.AuditQuery
	var keep uint32
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Verify the audit log",
		Long: `Verify the audit log and print the verdict as JSON. It exits 1 if the log is not valid.

The chain shows an event that was edited or taken from the middle. To catch a log that was cut short
or written afresh, keep the checkpoint somewhere else and give it back later.

--prune-to deletes all but the newest events, and logs that. Checkpoints from before the events that
are kept can no longer be checked. Nothing else ever deletes an event.`,
		Example: `  ethogram behavior audit | jq -r .checkpoint > ~/checkpoint
  ethogram behavior audit --checkpoint "$(cat ~/checkpoint)"
  ethogram behavior audit --prune-to 100000`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("checkpoint") && query.Checkpoint == "" {
				return usage(errors.New("--checkpoint is empty, which would check nothing"))
			}
			project, closeAll, err := scope.read(cmd.Context())
			if err != nil {
				return err
			}
			defer closeAll()
			if !project.Stored().Exists() && query.Checkpoint == "" {
				return project.Stored().Absent()
			}
			audit, err := project.Stored().Audit(cmd.Context(), query)
			if err == nil && audit.Valid && cmd.Flags().Changed("prune-to") {
				err = project.Update(cmd.Context(), "audit", func(tx *store.Tx) error { return tx.PruneLog(int64(keep)) })
				if query.Checkpoint = ""; err == nil { // the checkpoint was verified above, and its events may now be pruned
					audit, err = project.Stored().Audit(cmd.Context(), query)
				}
			}
			if err != nil {
				return err
			}
			if err := printJSON(cmd, audit); err != nil || audit.Valid {
				return err
			}
			return exitFailed
		},
	}
	cmd.Flags().StringVar(&query.Checkpoint, "checkpoint", "", "an earlier `SIZE:ROOT` that the log must extend")
	cmd.Flags().StringVar(&query.EventID, "event", "", "give an inclusion proof for the event with this `id`")
	cmd.Flags().IntVar(&query.Events, "limit", 0, "also list the newest `N` events")
	cmd.Flags().Uint32Var(&keep, "prune-to", 0, "if the log is valid, delete all but its newest `N` events")
	cmd.MarkFlagsMutuallyExclusive("prune-to", "event")
	cmd.Flags().Bool("json", true, "accepted like everywhere else; the verdict is always JSON")
	return cmd
}
