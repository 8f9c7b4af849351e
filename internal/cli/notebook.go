package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/health"
	"github.com/ethogram/ethogram/internal/notebook/doctor"
	"github.com/ethogram/ethogram/internal/notebook/server"
	"github.com/ethogram/ethogram/internal/notebook/service"
	"github.com/ethogram/ethogram/internal/notebook/store"
)

func newNotebookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "notebook",
		Short: "Keep agents' proposals, experiments and open questions",
		Long: `A notebook is a folder of Markdown files that agents write through MCP and people edit by hand.
Any number of processes may share one. It opens the folders of ebony-enriching unchanged.`,
		Example: `  ethogram notebook init --dir ./notes
  ethogram notebook serve --dir ./notes
  ethogram notebook search --dir ./notes refund policy`,
	}
	cmd.AddCommand(
		newNotebookServeCommand(), newNotebookInitCommand(), newNotebookListCommand(), newNotebookShowCommand(),
		newNotebookSearchCommand(), newNotebookCompareCommand(), newNotebookDoctorCommand(), newNotebookServiceCommand(),
	)
	return cmd
}

func addNotebookDir(cmd *cobra.Command, dir *string) { addNotebookDirFlag(cmd, "dir", dir) }

func addNotebookDirFlag(cmd *cobra.Command, name string, dir *string) {
	cmd.Flags().StringVar(dir, name, "", "the notebook's `folder` (default $EBONY_ENRICHING_DIR, $EBONY_DIR or "+store.DefaultDir+")")
	_ = cmd.MarkFlagDirname(name) // the flag exists
}

func completeNotebookFlag(cmd *cobra.Command, flag string, values []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func addNotebookServerFlags(cmd *cobra.Command, options *server.Options) {
	addNotebookDir(cmd, &options.Dir)
	flags := cmd.Flags()
	flags.StringVar(&options.Host, "host", "", "the `address` to listen on (default $HOST or "+server.DefaultHost+")")
	flags.StringVar(&options.Port, "port", "", "the `port` to listen on; 0 picks a free one (default $PORT or "+server.DefaultPort+")")
	flags.StringVar(&options.Scope, "scope", "", "the `scope`: read_only or read_write (default $EBONY_SCOPE or read_write)")
	flags.StringVar(&options.Client, "client", "", "the `name` that history gives to a client without a named token")
	flags.StringVar(&options.TokensFile, "tokens", "", "a YAML or JSON `file` of tokens, each with a client name and a scope")
	flags.BoolVar(&options.NoAuth, "no-auth", false, "serve other machines without a token")
	flags.StringSliceVar(&options.AllowHosts, "allow-host", nil, "a host `name` by which clients or a proxy reach the server; may be repeated")
	flags.StringSliceVar(&options.AllowAddresses, "allow-address", nil,
		"like --allow-host, but an exact `HOST:PORT` or HOST:*; adds to $EBONY_ALLOWED_HOSTS")
	flags.StringSliceVar(&options.AllowOrigins, "allow-origin", nil,
		"the exact `origin` of a web page that may call the server; adds to $EBONY_ALLOWED_ORIGINS")
	completeNotebookFlag(cmd, "scope", server.Scopes)
}

func newNotebookServeCommand() *cobra.Command {
	var options server.Options
	var stdio bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the notebook over MCP, with a page for people",
		Long: `Serve MCP at /mcp and /sse, and a read-only page at /.

Only this machine can connect unless --host says otherwise, and that needs a token:
EBONY_TOKEN for one, or --tokens for several.`,
		Example: `  ethogram notebook serve
  ethogram notebook serve --stdio --client claude-code
  ethogram notebook serve --host 0.0.0.0 --tokens tokens.yaml --allow-host notes.example.com`,
		Args:        noArgs,
		Annotations: legacyExit,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := server.New(options)
			if err != nil {
				return err
			}
			defer s.Close()
			defer startServerLog(cmd.ErrOrStderr(), slog.LevelInfo)()
			if stdio {
				return serveStdio(cmd.Context(), s.Stdio())
			}
			survivePipe()
			return s.ListenAndServe(cmd.Context(), slog.Default())
		},
	}
	addNotebookServerFlags(cmd, &options)
	cmd.Flags().BoolVar(&stdio, "stdio", false, "serve one client on stdin and stdout instead of HTTP")
	for _, flag := range []string{"host", "port", "tokens", "no-auth", "allow-host", "allow-address", "allow-origin"} {
		cmd.MarkFlagsMutuallyExclusive("stdio", flag)
	}
	return cmd
}

func newNotebookServiceCommand() *cobra.Command {
	var options server.Options
	cmd := &cobra.Command{
		Use:   "service systemd|launchd",
		Short: "Print a unit that keeps this notebook served",
		Long: "Print a systemd user unit or a LaunchAgent that runs this binary on this folder. " +
			"It takes the flags of serve, and installs nothing.",
		Example: `  ethogram notebook service systemd > ~/.config/systemd/user/ethogram-notebook.service
  ethogram notebook service launchd > ~/Library/LaunchAgents/local.ethogram.notebook.plist`,
		Args:      oneArg,
		ValidArgs: service.Managers,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := server.New(options)
			if err != nil {
				return err
			}
			defer s.Close()
			flags, err := s.Arguments()
			if err != nil {
				return err
			}
			binary, err := os.Executable()
			if err != nil {
				return err
			}
			home, _ := os.UserHomeDir() // only launchd's log needs it
			unit, err := service.Unit(args[0], slices.Concat([]string{binary, "notebook", "serve"}, flags), home)
			if err != nil {
				return usage(err)
			}
			for _, warning := range s.Warnings {
				cmd.PrintErrln(warning)
			}
			if os.Getenv("EBONY_TOKEN") != "" {
				cmd.PrintErrln("EBONY_TOKEN is not copied into the unit. To require a token there, use --tokens FILE.")
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), unit)
			return err
		},
	}
	addNotebookServerFlags(cmd, &options)
	return cmd
}

// notebookHealth examines the notebook at dir or, if that is empty, the one that the environment names.
func notebookHealth(ctx context.Context, dir string) health.Report { return doctor.Run(ctx, dir) }

func newNotebookDoctorCommand() *cobra.Command {
	var dir string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find invalid files, duplicate ids, loose links and lost writes",
		Long: `Read every file and every stored version, and report what is invalid, duplicated, dangling,
damaged or overwritten from outside. It writes nothing, and exits 1 if a check fails.`,
		Example: "  ethogram notebook doctor --dir ./notes",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return printReports(cmd, asJSON, notebookHealth(cmd.Context(), dir))
		},
	}
	addNotebookDir(cmd, &dir)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}
