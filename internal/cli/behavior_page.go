package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/behavior/play"
	"github.com/ethogram/ethogram/internal/junit"
)

// treeFlags are what `behavior play` and `behavior trials` share: the page, the blackboard and the reports.
type treeFlags struct {
	play.Options
	settings, sensors []string
	secrets           []string
	clock, viewport   string
	dialogs, tabs     string
	json              bool
	reports           []string
	experiment        experimentFlags
}

func (f *treeFlags) add(cmd *cobra.Command, clock string) {
	flags := cmd.Flags()
	flags.StringVar(&f.URL, "url", "", "open the page at this `URL` in a browser, for the tree to drive")
	flags.StringArrayVar(&f.sensors, "sensor", nil,
		"read `KEY=JS`, or KEY=read:LOCATOR, from the page into the blackboard on every frame (repeatable)")
	flags.StringVar(&f.dialogs, "dialogs", "dismiss", "the `answer` to a dialog that no leaf has answered: dismiss or accept")
	flags.StringVar(&f.tabs, "tabs", "close", "the `action` on a tab that the page opens: close or follow")
	flags.StringVar(&f.Storage, "storage", "", "load a login from `FILE`, in Playwright's storageState format; play also saves it there")
	flags.BoolVar(&f.Headed, "headed", false, "show the browser")
	flags.StringArrayVar(&f.settings, "set", nil, "start with `KEY=JSON` on the blackboard (repeatable)")
	flags.StringArrayVar(&f.secrets, "secret", nil,
		"let the tree type an environment variable that is never shown or stored, as `KEY=VARIABLE` (repeatable)")
	flags.StringVar(&f.ToolURL, "mcp", "", "send call_tool to the MCP server at this `URL`")
	flags.DurationVar(&f.For, "for", 0, "stop after this long, such as 10s; on the stepped clock, that is page time")
	flags.BoolVar(&f.Once, "once", false, "end with the root's first result instead of looping")
	flags.StringVar(&f.clock, "clock", clock, "the page's `clock`: real, or stepped, which makes a run a function of its seed")
	flags.BoolVar(&f.Unthrottled, "unthrottled", false, "lift the real-time limit on actions, for a stepped page on this machine")
	flags.StringVar(&f.InitScript, "init-script", "", "run the JavaScript in `FILE` before the page's own scripts")
	flags.StringVar(&f.viewport, "viewport", "", "the page's size, as `WIDTHxHEIGHT` (default on the stepped clock: 1280x720)")
	flags.BoolVar(&f.FailOnPageError, "fail-on-page-error", false, "fail on an uncaught exception, a console error or a failed request")
	flags.StringArrayVar(&f.reports, "report", nil, "also write a report, as `junit=FILE`")
	f.experiment.add(cmd)
}

func (f *treeFlags) parse(cmd *cobra.Command, scope *behaviorScope) (err error) {
	f.Stepped, f.AcceptDialogs, f.FollowTabs = f.clock == "stepped", f.dialogs == "accept", f.tabs == "follow"
	switch {
	case !f.AcceptDialogs && f.dialogs != "dismiss":
		return usage(fmt.Errorf("--dialogs is dismiss or accept, not %q", f.dialogs))
	case !f.FollowTabs && f.tabs != "close":
		return usage(fmt.Errorf("--tabs is close or follow, not %q", f.tabs))
	case !f.Stepped && f.clock != "real":
		return usage(fmt.Errorf("--clock is real or stepped, not %q", f.clock))
	case cmd.Flags().Changed("for") && f.For < time.Millisecond:
		return usage(errors.New("--for must be at least 1ms"))
	}
	for i, value := range f.reports {
		path, ok := strings.CutPrefix(value, "junit=")
		if f.reports[i] = path; !ok || path == "" {
			return usage(fmt.Errorf("--report takes junit=FILE, such as junit=report.xml, not %q", value))
		}
	}
	if f.Viewport, err = play.ParseViewport(f.viewport); err != nil {
		return usage(err)
	}
	if f.Sensors, err = play.ParseSensors(f.sensors); err != nil {
		return usage(err)
	}
	if f.Secrets, err = play.ParseSecrets(f.secrets); err != nil {
		return usage(err)
	}
	if f.Blackboard, err = play.ParseSettings(f.settings); err != nil {
		return usage(err)
	}
	if scope.dir != "" {
		f.Scope = append(f.Scope, "--root", scope.dir)
	}
	if scope.project != "" {
		f.Scope = append(f.Scope, "--project", scope.project)
	}
	return nil
}

func (f *treeFlags) writeReports(report junit.Report) error {
	for _, path := range f.reports {
		if err := writeOutput(path, report.Write); err != nil {
			return err
		}
	}
	return nil
}

// writeOutput writes a file that the user asked for, and the folders that lead to it.
func writeOutput(path string, write func(io.Writer) error) error {
	err := atomicfile.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = atomicfile.WriteFunc(path, 0o644, write)
	}
	if err != nil {
		return fmt.Errorf("%s was not written: %w", path, err)
	}
	return nil
}
