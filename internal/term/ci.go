package term

import (
	"io"
	"strings"

	"github.com/ethogram/ethogram/internal/lazy"
)

// CI services run commands that they find in a job's output. An agent's text could use those commands to fail a
// build, hide lines or set variables.
var (
	// GitHub Actions obeys ::error:: at the start of a line. Wrapping can put any word there.
	leadingCommand = lazy.Regexp(`(^|[\s\pZ]):(:\pL)`)
	// These commands work anywhere in a line: ##[error] on GitHub and Azure Pipelines, ##vso[ on Azure Pipelines, and
	// ##teamcity[ on TeamCity.
	inlineCommand = lazy.Regexp(`(##(?i:vso|teamcity)?)\[`)
)

func defuse(text string) string {
	if strings.Contains(text, "::") {
		text = leadingCommand().ReplaceAllString(text, "$1: $2")
	}
	if strings.Contains(text, "##") {
		text = inlineCommand().ReplaceAllString(text, "$1 [")
	}
	return text
}

// EscapeCommands writes the [ of each CI command as \u005b, which disables the command and keeps the value the same.
// It is for JSON or YAML whose strings are in double quotes. No line starts inside those, so leadingCommand cannot match.
func EscapeCommands(text string) string {
	if !strings.Contains(text, "##") {
		return text
	}
	return inlineCommand().ReplaceAllString(text, `$1\u005b`)
}

// JSON returns a writer that applies [EscapeCommands], for JSON that may reach a CI log. A string must not be split between two writes.
func JSON(w io.Writer) io.Writer { return jsonWriter{w} }

type jsonWriter struct{ io.Writer }

func (w jsonWriter) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.Writer, EscapeCommands(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}
