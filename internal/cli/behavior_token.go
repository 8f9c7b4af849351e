package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/jsjson"
)

func newBehaviorTokenCommand(scope *behaviorScope) *cobra.Command {
	var intention, params string
	var lifetime time.Duration
	cmd := &cobra.Command{
		Use:   "token BEHAVIOR",
		Short: "Mint a dispatch token",
		Long: `Print a token that lets one load, swap or trigger registration through the intention gate.
It is good once, for this behavior and these parameters (a trigger's condition_params).`,
		Example: `  ethogram behavior token night_watch --params '{"speed": 1.5}' --ttl 5m`,
		Args:    oneArg,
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
