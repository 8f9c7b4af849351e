package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/suggest"
)

const codeUsage = "CLI_USAGE"

// usage marks err, which may be nil, as a mistake in the command line.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(codeUsage, "%w", err)
}

// These stand in for cobra's checks, whose errors give only counts.
var (
	noArgs        = argCount(0, 0)
	oneArg        = argCount(1, 1)
	optionalArg   = argCount(0, 1)
	oneOrMoreArgs = argCount(1, math.MaxInt)
)

func argCount(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; write %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q; write %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

func flagError(cmd *cobra.Command, err error) error {
	if unknown, ok := strings.CutPrefix(err.Error(), "unknown flag: "); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		err = fmt.Errorf("%w%s", err, suggest.Hint(unknown, names))
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		flag := invalid.GetFlag()
		if errors.Is(err, strconv.ErrRange) {
			err = fmt.Errorf("--%s %s is out of range", flag.Name, invalid.GetValue())
		} else if want := flagValues[flag.Value.Type()]; want != "" {
			err = fmt.Errorf("--%s takes %s, not %q", flag.Name, want, invalid.GetValue())
		}
	}
	return usage(err)
}

// flagValues describes the types of flag whose own errors are those of Go's parsers.
var flagValues = map[string]string{
	"bool":     "true or false",
	"duration": "a time with its unit, such as 30s or 5m",
	"float64":  "a number",
	"int":      "a whole number",
	"uint16":   "a whole number from 0 to 65535",
}

func unknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || args[0] == "help" {
		return nil
	}
	var names, deeper []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
		for _, next := range sub.Commands() {
			if next.Name() == args[0] {
				deeper = append(deeper, strconv.Quote(sub.Name()+" "+next.Name()))
			}
		}
	}
	hint := suggest.Hint(args[0], append(names, "--version"))
	if len(deeper) > 0 {
		hint = "; did you mean " + strings.Join(deeper, " or ") + "?"
	}
	return usage(fmt.Errorf("unknown command %q%s", args[0], hint))
}
