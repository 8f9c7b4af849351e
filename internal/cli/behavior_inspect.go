package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/term"
)

const (
	inspectedExecutions = 10
	inspectedCellWidth  = 70
)

// An inspection is what `behavior inspect` shows.
type inspection struct {
	Project    string            `json:"project"`
	KillSwitch string            `json:"kill_switch,omitempty"`
	Behaviors  []store.Behavior  `json:"behaviors"`
	Executions []store.Execution `json:"executions"`
	Triggers   []store.Trigger   `json:"triggers"`
}

func newBehaviorInspectCommand(scope *behaviorScope) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "inspect [EXECUTION_ID]",
		Short: "Show behaviors, executions, blackboards and triggers",
		Long: `Show the project's behaviors, its triggers and its newest 10 executions, with the blackboards of
the newest and the live ones. With an id, show that execution in their place.`,
		Example: "  ethogram behavior inspect\n  ethogram behavior inspect --json | jq '.executions[0]'",
		Args:    optionalArg,
		RunE: func(cmd *cobra.Command, args []string) error {
			project, closeAll, err := scope.read(cmd.Context())
			if err != nil {
				return err
			}
			defer closeAll()
			found, err := inspect(cmd.Context(), project, args)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd, found)
			}
			found.print(term.New(cmd.OutOrStdout()))
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the whole records as JSON")
	return cmd
}

func inspect(ctx context.Context, project *engine.Project, ids []string) (found inspection, err error) {
	if !project.Stored().Exists() {
		return found, project.Stored().Absent()
	}
	found.Project = project.Slug
	if err := project.Latched(); err != nil {
		found.KillSwitch = fault.From(err).Message
	}
	if found.Behaviors, err = project.Stored().Behaviors(ctx, store.Range{}); err != nil {
		return found, err
	}
	if found.Triggers, err = project.Stored().Triggers(ctx); err != nil {
		return found, err
	}
	if len(ids) == 0 {
		found.Executions, err = project.Executions(ctx, "", store.Range{Limit: inspectedExecutions})
		return found, err
	}
	x, err := project.Execution(ctx, ids[0])
	found.Executions = []store.Execution{x}
	return found, err
}

func inspectedCell(text string) string { return term.Fit(term.Line(text), inspectedCellWidth) }

func inspectedJSON(value any) string {
	text, _ := jsjson.Marshal(value) // it was read from JSON
	return inspectedCell(string(text))
}

func (in inspection) print(screen *term.Screen) {
	fmt.Fprintln(screen, "Project", screen.Bold(in.Project))
	if in.KillSwitch != "" {
		fmt.Fprintln(screen, screen.Red("Stopped: "+term.Line(in.KillSwitch)))
	}
	section := func(title, header string, rows [][]string) {
		fmt.Fprintf(screen, "\n%s\n", screen.Bold(title))
		if len(rows) == 0 {
			fmt.Fprintln(screen, screen.Dim("  none"))
			return
		}
		var names []string
		for name := range strings.FieldsSeq(header) {
			names = append(names, screen.Dim(name))
		}
		screen.Table("  ", append([][]string{names}, rows...))
	}
	section("Behaviors", "NAME VERSION HASH DESCRIPTION", in.behaviorRows())
	section("Triggers", "NAME RUNS PRIORITY STATE LAST-FIRED WHEN", in.triggerRows())
	section("Executions", "ID BEHAVIOR STATUS TICKS STARTED NOTE", in.executionRows(screen))
	for i, x := range in.Executions {
		if i > 0 && !x.Live() {
			continue
		}
		var rows [][]string
		for key, value := range engine.Blackboard(x).All() {
			rows = append(rows, []string{inspectedCell(key), inspectedJSON(value)})
		}
		section("Blackboard of "+inspectedCell(x.ID), "KEY VALUE", rows)
	}
}

func (in inspection) behaviorRows() (rows [][]string) {
	const shortHash = 12
	for _, b := range in.Behaviors {
		rows = append(rows, []string{
			inspectedCell(b.Name), strconv.Itoa(b.Version), inspectedCell(b.TreeHash[:min(len(b.TreeHash), shortHash)]),
			inspectedCell(*cmp.Or(b.Description, new(""))),
		})
	}
	return rows
}

func (in inspection) triggerRows() (rows [][]string) {
	for _, g := range in.Triggers {
		state := "disabled"
		if g.IsEnabled {
			state = "enabled"
		}
		rows = append(rows, []string{
			inspectedCell(g.Name), inspectedCell(g.BehaviorName), jsjson.FormatNumber(g.Priority), state,
			inspectedCell(*cmp.Or(g.LastFiredAt, new("never"))), inspectedCell(g.ConditionType) + " " + inspectedJSON(g.ConditionParams),
		})
	}
	return rows
}

func (in inspection) executionRows(screen *term.Screen) (rows [][]string) {
	colours := map[behavior.Status]func(string) string{
		behavior.Running: screen.Cyan, behavior.Paused: screen.Yellow, behavior.Success: screen.Green, behavior.Failed: screen.Red,
	}
	for _, x := range in.Executions {
		status := inspectedCell(string(x.Status))
		if colour := colours[x.Status]; colour != nil {
			status = colour(status)
		}
		rows = append(rows, []string{
			inspectedCell(x.ID), inspectedCell(x.BehaviorName), status, strconv.FormatInt(x.CurrentTick, 10),
			inspectedCell(x.CreatedAt), inspectedCell(*cmp.Or(x.Error, new(x.Path()))),
		})
	}
	return rows
}
