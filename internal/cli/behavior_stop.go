package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/term"
)

func newBehaviorStopCommand(scope *behaviorScope) *cobra.Command {
	var reset bool
	var reason string
	cmd := &cobra.Command{
		Use:   "stop",
		Short: "Engage the kill switch, or reset it",
		Long: `Engage the kill switch: every execution of every process under the root ends within 100 ms and
its inputs are released. Until the switch is reset, which no tool can do, nothing is loaded or changed.`,
		Example: "  ethogram behavior stop\n  ethogram behavior stop --reset",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			root, err := scope.root()
			if err != nil {
				return err
			}
			e := engine.New(root.InUse(), time.Now)
			defer closeEngine(e)
			return throwSwitch(cmd, e, reset, reason)
		},
	}
	cmd.Flags().BoolVar(&reset, "reset", false, "clear the switch")
	cmd.Flags().StringVar(&reason, "reason", "", "a `text` that says why, for the audit log and for callers that are refused")
	return cmd
}

// throwSwitch engages or resets the kill switch. It does that before it opens the database for the audit log, so
// that a database problem cannot delay a stop.
func throwSwitch(cmd *cobra.Command, e *engine.Engine, reset bool, reason string) error {
	latch, root, out := safety.NewLatch(e.Root.StateDir()), term.Line(e.Root.Dir), cmd.OutOrStdout()
	action := "kill"
	if reset {
		action = "reset"
		engaged, err := latch.Reset()
		if err != nil {
			return err
		}
		if !engaged {
			fmt.Fprintf(out, "The kill switch of %s was not engaged.\n", root)
			return nil
		}
		fmt.Fprintf(out, "The kill switch of %s is reset.\n", root)
	} else {
		reason = cmp.Or(reason, "stopped from a terminal")
		if err := latch.Engage(reason); err != nil {
			return err
		}
		fmt.Fprintf(out, "The kill switch of %s is engaged. Clear it with `ethogram behavior stop --reset`.\n", root)
	}
	project, err := e.Existing(cmd.Context(), "")
	if err == nil && !reset && !project.Stored().Exists() {
		fmt.Fprintf(cmd.ErrOrStderr(),
			"Project %s has no database there. If the server has another root, run this again with --root.\n", project.Slug)
	}
	if err == nil {
		err = project.AuditSwitch(cmd.Context(), action, reason)
	}
	if err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "That is not in the audit log:", term.Clean(err.Error()))
	}
	return nil
}
