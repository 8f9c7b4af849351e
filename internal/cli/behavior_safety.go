package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/jsjson"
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
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			root, err := scope.root()
			if err != nil {
				return err
			}
			e := engine.New(root.InUse())
			defer closeEngine(e)
			return throwSwitch(cmd, e, reset, reason)
		},
	}
	cmd.Flags().BoolVar(&reset, "reset", false, "clear the switch")
	cmd.Flags().StringVar(&reason, "reason", "", "a `text` that says why, for the audit log and for callers that are refused")
	return cmd
}

// throwSwitch moves the latch before it opens the database, so that nothing wrong there can delay a stop.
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
	if err == nil && !reset && !project.Store.Exists() {
		fmt.Fprintf(cmd.ErrOrStderr(), "Project %s has no database there. If the server has another root, run this again with --root.\n", project.Slug)
	}
	if err == nil {
		err = project.AuditSwitch(cmd.Context(), action, reason)
	}
	if err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "That is not in the audit log:", term.Clean(err.Error()))
	}
	return nil
}

func newBehaviorTokenCommand(scope *behaviorScope) *cobra.Command {
	var intention, params string
	var lifetime time.Duration
	cmd := &cobra.Command{
		Use:   "token BEHAVIOR",
		Short: "Mint a dispatch token",
		Long: `Print a token that lets one load, swap or trigger registration through the intention gate.
It is good once, for this behavior and these parameters (a trigger's condition_params).`,
		Example: `  ethogram behavior token night_watch --params '{"speed": 1.5}' --ttl 5m`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			in := safety.Intention{ID: intention, BehaviorName: args[0], Parameters: &jsjson.Object{}}
			if err := in.Parameters.UnmarshalJSON([]byte(params)); err != nil {
				return usage(fmt.Errorf("--params: %w", err))
			}
			if lifetime <= 0 {
				return usage(errors.New("--ttl must be more than zero"))
			}
			root, err := scope.root()
			if err != nil {
				return err
			}
			settings, err := root.Settings()
			if err != nil {
				return err
			}
			token, err := root.Gate(settings).Mint(in, time.Now(), lifetime)
			if err != nil {
				return err
			}
			return printJSON(cmd, token)
		},
	}
	cmd.Flags().StringVar(&params, "params", "{}", "the call's parameters, as a `JSON` object")
	cmd.Flags().StringVar(&intention, "intention", "", "the intention's `id` (default: a new one)")
	cmd.Flags().DurationVar(&lifetime, "ttl", safety.DefaultTokenLifetime, "how long the token is good")
	return cmd
}

func newBehaviorAuditCommand(scope *behaviorScope) *cobra.Command {
	var query store.AuditQuery
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Verify the audit log",
		Long: `Verify the audit log and print the verdict as JSON. It exits 1 if the log is not valid.

The chain shows an event that was edited or taken from the middle. To catch a log that was cut short
or written afresh, keep the checkpoint somewhere else and give it back later.`,
		Example: `  ethogram behavior audit | jq -r .checkpoint > ~/checkpoint
  ethogram behavior audit --checkpoint "$(cat ~/checkpoint)"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("checkpoint") && query.Checkpoint == "" {
				return usage(errors.New("--checkpoint is empty, which would check nothing"))
			}
			project, closeAll, err := scope.read(cmd.Context())
			if err != nil {
				return err
			}
			defer closeAll()
			if !project.Store.Exists() && query.Checkpoint == "" {
				return project.Store.Absent()
			}
			audit, err := project.Store.Audit(cmd.Context(), query)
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
	cmd.Flags().Bool("json", true, "accepted like everywhere else; the verdict is always JSON")
	return cmd
}
