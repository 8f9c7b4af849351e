package cli

import (
	"context"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/doctor"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/server"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/health"
)

// A behaviorScope is the root and the project that the behavior commands work on.
type behaviorScope struct{ dir, project string }

func newBehaviorCommand() *cobra.Command {
	scope := &behaviorScope{}
	cmd := &cobra.Command{
		Use:   "behavior",
		Short: "Run behavior trees at 60 Hz against a real page",
		Example: `  ethogram behavior init               # make the database, with eight trees
  ethogram behavior play sample:game   # watch a tree play a game
  ethogram behavior run                # the MCP server, on stdio
  ethogram behavior stop               # the kill switch`,
	}
	cmd.PersistentFlags().StringVar(&scope.dir, "root", "", "the project's root `folder` (default: found from the working directory)")
	cmd.PersistentFlags().StringVarP(&scope.project, "project", "p", "",
		"the project's `name` (default: projectName in the settings, else the root folder's)")
	cmd.AddCommand(
		newBehaviorRunCommand(scope),
		newBehaviorPlayCommand(scope),
		newBehaviorTrialsCommand(scope),
		newBehaviorReplayCommand(scope),
		newBehaviorViewCommand(scope),
		newBehaviorInitCommand(scope),
		newBehaviorDoctorCommand(scope),
		newBehaviorInspectCommand(scope),
		newBehaviorAuditCommand(scope),
		newBehaviorBackupCommand(scope),
		newBehaviorRestoreCommand(scope),
		newBehaviorStopCommand(scope),
		newBehaviorTokenCommand(scope),
	)
	return cmd
}

func (s *behaviorScope) root() (*config.Root, error) { return config.Open(s.dir, s.project) }

// engine returns a new engine for the root. The caller must pass it to closeEngine.
func (s *behaviorScope) engine() (*engine.Engine, error) {
	root, err := s.root()
	if err != nil {
		return nil, err
	}
	return engine.New(root, time.Now), nil
}

func closeEngine(e *engine.Engine) {
	if err := e.Close(); err != nil {
		slog.Error("shutting down", "error", err)
	}
}

// read opens the project without creating any file. A project with no database reads as empty.
func (s *behaviorScope) read(ctx context.Context) (_ *engine.Project, closeAll func(), _ error) {
	e, err := s.engine()
	if err != nil {
		return nil, nil, err
	}
	project, err := e.Existing(ctx, "")
	if err != nil {
		closeEngine(e)
		return nil, nil, err
	}
	return project, func() { closeEngine(e) }, nil
}

func newBehaviorRunCommand(scope *behaviorScope) *cobra.Command {
	return &cobra.Command{
		Use:   "run",
		Short: "Serve the behavior tools over MCP on stdio",
		Long: `Serve the behavior tools over MCP on stdio. It writes only under the project's root, and
nothing until a call changes something. When it exits, live executions end and their inputs are released.`,
		Example: "  ethogram behavior run --root ~/my-game",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			defer startServerLog(cmd.ErrOrStderr(), config.LogLevel())()
			e, err := scope.engine()
			if err != nil {
				return err
			}
			defer closeEngine(e)
			logSettings(e.Root)
			return serveStdio(cmd.Context(), server.New(e))
		},
	}
}

func logSettings(root *config.Root) {
	slog.Debug("serving", "root", root.Dir)
	settings, err := root.Settings()
	if err != nil {
		slog.Error("loads and changes are refused", "error", fault.From(err).Detail())
	}
	for _, warning := range settings.Warnings {
		slog.Warn(warning.String())
	}
}

func newBehaviorDoctorCommand(scope *behaviorScope) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check the settings, the database, the audit log and the trees",
		Long:    "Check the settings, the database, the audit log and the trees. It writes nothing, and exits 1 if a check fails.",
		Example: "  ethogram behavior doctor --json",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			root, err := scope.root()
			if err != nil {
				return err
			}
			return printReports(cmd, asJSON, doctor.Check(cmd.Context(), root))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}

// behaviorHealth returns the behavior section of `ethogram doctor`.
func behaviorHealth(ctx context.Context, dir string) health.Report {
	root, err := config.Open(dir, "")
	if err != nil {
		return health.NewReport("behavior", health.Failed("root", err, ""))
	}
	return doctor.Check(ctx, root)
}
