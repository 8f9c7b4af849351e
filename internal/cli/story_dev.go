package cli

import (
	"fmt"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/httpserver"
	storyreport "github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/story/web"
	"github.com/ethogram/ethogram/internal/term"
)

const defaultDevPort = 4317

func newDevCommand() *cobra.Command {
	var flags storyFlags
	var port uint16
	var noOpen bool
	var jobs jobsFlag
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Look at Stories and run them in a browser",
		Long: `Serve a page, on this machine only, with every Agent and Story. Run one Story or all of them.
A run shows its conversation and its tool calls on a timeline, and each failed expectation
points at its call. The page follows your edits. What the project's code prints appears here.`,
		Example: `  ethogram dev
  ethogram dev --project ../agent --port 0 --no-open`,
		Args:        noArgs,
		Annotations: legacyExit,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := jobs.check(cmd); err != nil {
				return err
			}
			console, err := storyreport.NewConsole(term.New(cmd.ErrOrStderr()))
			if err != nil {
				return err
			}
			defer console.Close()
			r := flags.runner(runner.Options{Output: console.Input})
			console.Hide(r.Hide)
			dev, err := web.NewDev(cmd.Context(), r, int(jobs))
			if err != nil {
				return err
			}
			defer dev.Close()
			listener, err := httpserver.Listen(cmd.Context(), httpserver.Options{Port: int(port)})
			if err != nil {
				return err
			}
			p, err := dev.Project()
			if err != nil {
				report(cmd, err) // not fatal: the page shows the error, and reloads when it is fixed
			}
			url := listener.URL() + "/"
			fmt.Fprintf(cmd.OutOrStdout(), "Project: %s\nRoot: %s\nStories: %d\nLocal URL: %s\n",
				term.Line(p.Name), term.Line(p.Root), len(p.Stories), url)
			if !noOpen && openBrowser(url) != nil {
				fmt.Fprintln(cmd.ErrOrStderr(), "No browser could be opened; visit the address above.")
			}
			return listener.Serve(cmd.Context(), dev.Handler())
		},
	}
	flags.addProject(cmd)
	flags.addTimeouts(cmd)
	jobs.add(cmd)
	cmd.Flags().Uint16Var(&port, "port", defaultDevPort, "the `port` to listen on; 0 picks a free one")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "do not open a browser")
	return cmd
}

// openBrowser opens a URL in the user's browser. The browser keeps running after this process ends.
func openBrowser(url string) error {
	opener := exec.Command("xdg-open", url)
	switch runtime.GOOS {
	case "darwin":
		opener = exec.Command("open", url)
	case "windows":
		opener = exec.Command("rundll32", "url.dll,FileProtocolHandler", url)
	}
	if err := opener.Start(); err != nil {
		return err
	}
	go func() { _ = opener.Wait() }() // only to reap it
	return nil
}
