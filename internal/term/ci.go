package term

import (
	"io"
	"strings"

	"github.com/ethogram/ethogram/internal/lazy"
)

// CI services take commands from a job's output, with which an agent could fail a build, hide lines or set variables.
var (
	// GitHub Actions obeys ::error:: at the start of a line. Wrapping can put any word there.
	leadingCommand = lazy.Regexp(`(^|[\s\pZ]):(:\pL)`)
	// Anywhere in a line, GitHub obeys ##[error], Azure Pipelines that and ##vso[, and TeamCity ##teamcity[.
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

// JSON returns a writer for JSON that may reach a CI log. It escapes a character of each command, so
// the values stay the same. A string must not be split between two writes.
func JSON(w io.Writer) io.Writer { return jsonWriter{w} }

type jsonWriter struct{ io.Writer }

// Write need not mind leadingCommand, since no line of JSON starts inside a string.
func (w jsonWriter) Write(p []byte) (int, error) {
	if _, err := w.Writer.Write(inlineCommand().ReplaceAll(p, []byte(`$1\u005b`))); err != nil {
		return 0, err
	}
	return len(p), nil
}
