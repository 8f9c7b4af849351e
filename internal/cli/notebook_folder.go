package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/notebook/terminal"
	"github.com/ethogram/ethogram/internal/term"
)

// onNotebook sets up a command that works directly on the notebook's folder, with no server. The command calls do
// and prints the result with show. With --json, it prints the result as the matching tool returns it.
func onNotebook[T any](
	cmd *cobra.Command, do func(context.Context, *store.Store, []string) (T, error), show func(*term.Screen, T) error,
) *cobra.Command {
	var dir string
	var asJSON bool
	addNotebookDir(cmd, &dir)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := store.Open(store.Options{Dir: dir, Index: index.Options{Sweep: true}})
		if err != nil {
			return err
		}
		defer s.Close()
		result, err := do(cmd.Context(), s, args)
		if err != nil {
			return err
		}
		if asJSON {
			return printJSON(cmd, result)
		}
		return show(term.New(cmd.OutOrStdout()), result)
	}
	return cmd
}

// printing adapts a print function that cannot fail to the show parameter of [onNotebook].
func printing[T any](show func(*term.Screen, T)) func(*term.Screen, T) error {
	return func(screen *term.Screen, result T) error {
		show(screen, result)
		return nil
	}
}

func addProposalSelection(cmd *cobra.Command, selection *store.ProposalSelection) {
	flags := cmd.Flags()
	flags.StringVar(&selection.Status, "status", "", "only proposals with this `status`")
	flags.StringVar(&selection.Kind, "kind", "", "only proposals of this `kind`")
	flags.StringVar(&selection.System, "system", "", "only proposals in this `folder` under proposals/")
	flags.StringVar(&selection.Tag, "tag", "", "only proposals with this `tag`")
	completeNotebookFlag(cmd, "status", notebook.Statuses)
	completeNotebookFlag(cmd, "kind", notebook.Kinds)
}

func newNotebookInitCommand() *cobra.Command {
	return onNotebook(&cobra.Command{
		Use:     "init",
		Short:   "Create the notebook's folder, or whatever it lacks",
		Example: "  ethogram notebook init --dir ./notes",
		Args:    noArgs,
	}, func(ctx context.Context, s *store.Store, _ []string) (store.Bootstrapped, error) {
		return s.Bootstrap(ctx)
	}, printing(terminal.Bootstrapped))
}

func newNotebookListCommand() *cobra.Command {
	var filter store.ProposalFilter
	cmd := onNotebook(&cobra.Command{
		Use:   "list",
		Short: "List proposals",
		Example: `  ethogram notebook list --status under_test
  ethogram notebook list --ready --tag training
  ethogram notebook list --since 2026-03-01 --json`,
		Args: noArgs,
	}, func(ctx context.Context, s *store.Store, _ []string) (store.ProposalList, error) {
		return s.AllProposals(ctx, filter)
	}, printing(terminal.Proposals))
	addProposalSelection(cmd, &filter.ProposalSelection)
	cmd.Flags().BoolVar(&filter.Ready, "ready", false, "only those that are proposed, unclaimed and waiting for no other, by priority")
	cmd.Flags().StringVar(&filter.Since, "since", "", "only those changed at or after this `time`")
	return cmd
}

func newNotebookShowCommand() *cobra.Command {
	return onNotebook(&cobra.Command{
		Use:     "show ID",
		Short:   "Show a proposal with its experiments, supersessions and closed gaps",
		Example: "  ethogram notebook show refund-policy",
		Args:    oneArg,
	}, func(ctx context.Context, s *store.Store, args []string) (store.Dossier, error) {
		return s.ReadDossier(ctx, store.IDRequest{ID: args[0]})
	}, printing(terminal.Dossier))
}

func newNotebookSearchCommand() *cobra.Command {
	var request store.SearchRequest
	var limit uint16
	cmd := onNotebook(&cobra.Command{
		Use:   "search WORDS...",
		Short: "Search proposals, experiments and gaps",
		Example: `  ethogram notebook search refund policy
  ethogram notebook search --type experiment --status failed timeout`,
		Args: oneOrMoreArgs,
	}, func(ctx context.Context, s *store.Store, args []string) (store.SearchResults, error) {
		request.Query, request.Limit = strings.Join(args, " "), int(limit)
		return s.Search(ctx, request)
	}, printing(func(screen *term.Screen, found store.SearchResults) { terminal.Hits(screen, request.Query, found) }))
	cmd.Flags().StringVar(&request.Type, "type", "", "only one `type`: "+strings.Join(store.SearchTypes, ", "))
	cmd.Flags().StringVar(&request.Status, "status", "", "only this `status` or outcome, or gaps that are open or resolved")
	cmd.Flags().Uint16Var(&limit, "limit", store.DefaultSearchLimit, "show at most `N` results, up to 200")
	completeNotebookFlag(cmd, "type", store.SearchTypes)
	return cmd
}
