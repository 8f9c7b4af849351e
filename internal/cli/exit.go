package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/term"
)

// An exitCode, returned as an error, ends a command that has already said all there is to say.
type exitCode int

const (
	exitFailed    exitCode = 1 // ran, and found a failure
	exitCannotRun exitCode = 2 // what any other error gives
)

func (c exitCode) Error() string { return "exit status " + strconv.Itoa(int(c)) }

// legacyExit, as a command's Annotations, makes its errors exit 1, as its original's do.
var legacyExit = map[string]string{"exit": "1"}

// report prints a command's error and returns the exit code.
func report(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	prefix, text := "Ethogram error: ", shortened(err.Error())
	switch code := fault.From(err).Code; {
	case code == codeUsage:
		text += fmt.Sprintf("\nRun '%s --help' for usage.", cmd.CommandPath())
		fallthrough
	case strings.HasPrefix(code, "INIT_"): // the original's scripts look for these after the plain prefix
		text = code + ": " + text
	case code != fault.Internal && code != fault.Cancelled:
		prefix = "Ethogram " + code + ": "
	}
	screen := term.New(cmd.ErrOrStderr())
	fmt.Fprintln(screen, screen.Red(prefix)+term.Clean(text))
	if cmd.Annotations["exit"] == "1" || !cmd.HasParent() {
		return int(exitFailed)
	}
	return int(exitCannotRun)
}

// maxErrorLines keeps the end of a long error, which says what to do, in view.
const maxErrorLines = 100

func shortened(text string) string {
	lines := strings.Split(text, "\n")
	if len(lines) <= maxErrorLines+2 {
		return text
	}
	more := fmt.Sprintf("  … and %d more lines", len(lines)-maxErrorLines-1)
	return strings.Join(append(lines[:maxErrorLines], more, lines[len(lines)-1]), "\n")
}
