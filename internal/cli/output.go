package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/health"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/term"
)

// printJSON writes v, indented, as the command's result.
func printJSON(cmd *cobra.Command, v any) error {
	data, err := jsjson.Marshal(v)
	if err == nil {
		_, err = fmt.Fprintln(term.JSON(cmd.OutOrStdout()), jsjson.Indent(data))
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
