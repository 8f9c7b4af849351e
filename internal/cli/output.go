package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/health"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/term"
	"github.com/ethogram/ethogram/internal/transport"
)

// printJSON writes v, indented, as the command's result.
func printJSON(cmd *cobra.Command, v any) error {
	data, err := jsjson.Marshal(v)
	if err == nil {
		_, err = fmt.Fprintln(cmd.OutOrStdout(), jsjson.Indent(data))
	}
	return err
}

// printReports writes what a doctor found, and returns exitFailed if a check failed.
func printReports(cmd *cobra.Command, asJSON bool, reports ...health.Report) error {
	ok := true
	screen := term.New(cmd.OutOrStdout())
	for i, r := range reports {
		ok = ok && r.Status != health.Fail
		if !asJSON {
			if i > 0 {
				fmt.Fprintln(screen)
			}
			r.Print(screen)
		}
	}
	if asJSON {
		if err := printJSON(cmd, jsjson.NewObject("ok", ok, "reports", reports)); err != nil {
			return err
		}
	}
	if !ok {
		return exitFailed
	}
	return nil
}

// serveStdio serves on the process's own streams until input ends or a signal comes.
func serveStdio(ctx context.Context, server *mcp.Server) error {
	survivePipe()
	frames := os.Stdout
	os.Stdout = os.Stderr // a stray print must not reach the client
	return transport.ServeStdio(ctx, server, os.Stdin, frames)
}

// survivePipe makes a write to a closed stdout an error instead of our death, so that
// children are still stopped and keys released.
func survivePipe() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
