package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/notebook/terminal"
	"github.com/ethogram/ethogram/internal/term"
)

func newNotebookCompareCommand() *cobra.Command {
	var request store.CompareRequest
	var baseline string
	var params []string
	var limit uint16
	var asCSV bool
	cmd := &cobra.Command{
		Use:   "compare METRIC --goal max|min",
		Short: "Rank proposals or parameters by a metric, and say which differences are real",
		Long: `Rank variants by their mean of a metric, best first. Each is better or worse than the baseline, or has
too few runs to tell. Runs that share a seed parameter are paired. Stale and retracted runs are left out.`,
		Example: `  ethogram notebook compare accuracy --goal max --baseline no-warmup
  ethogram notebook compare loss --goal min --proposal sweep --group-by lr --csv`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && request.Metric != "" {
				return nil
			}
			return oneArg(cmd, args)
		},
	}
	onNotebook(cmd, func(ctx context.Context, s *store.Store, args []string) (c store.Comparison, err error) {
		if len(args) > 0 {
			request.Metric = args[0]
		}
		request.Baseline, request.Limit = baseline, int(limit)
		if request.Params, err = store.ParseParams(params); err != nil {
			return c, err
		}
		return s.WholeComparison(ctx, request)
	}, func(screen *term.Screen, c store.Comparison) error {
		if asCSV {
			return terminal.ComparisonCSV(cmd.OutOrStdout(), c)
		}
		terminal.Comparison(screen, c)
		return nil
	})
	flags := cmd.Flags()
	flags.StringVar(&request.Metric, "metric", "", "the metric's `name`, in place of the argument")
	flags.StringVar((*string)(&request.Goal), "goal", "", "which way is better: `max|min`")
	flags.StringVar(&baseline, "baseline", "", "compare each row with the one of this `name` (default: with the best)")
	flags.StringSliceVar((*[]string)(&request.GroupBy), "group-by", nil,
		"make rows by these `keys`: proposal_id (the default), commit or parameters")
	flags.StringSliceVar((*[]string)(&request.ProposalIDs), "proposal", nil, "only runs of the proposals with these `ids`")
	addProposalSelection(cmd, &request.ProposalSelection)
	flags.StringVar(&request.Outcome, "outcome", "", "only runs with this `outcome`")
	flags.StringVar(&request.Commit, "commit", "", "only runs of the commit that starts with this `hash`")
	flags.StringArrayVar(&params, "param", nil, "only runs with this `NAME=VALUE` (repeatable)")
	flags.StringVar(&request.Since, "since", "", "only runs at or after this `time`")
	flags.Uint16Var(&limit, "limit", 0, "show only the best `N` rows")
	flags.BoolVar(&asCSV, "csv", false, "print the rows as CSV")
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	_ = cmd.MarkFlagRequired("goal") // the flag exists
	completeNotebookFlag(cmd, "goal", store.Goals)
	completeNotebookFlag(cmd, "outcome", notebook.Outcomes)
	return cmd
}
