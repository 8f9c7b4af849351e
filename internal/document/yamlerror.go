package document

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/textfile"
)

var tooDeep = fault.Problem{Kind: fault.TooDeep, Cause: fmt.Sprintf("nested more than %d levels deep", maxDepth)}

// libraryError splits an error of the YAML library into its line and message. The library gives them only as text.
var libraryError = lazy.Regexp(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// noBreakSpace comes with text that is copied from a web page. It looks like a space, and YAML takes it for a letter.
const noBreakSpace = "\u00a0"

// hints give the usual cause of the YAML library's error messages.
var hints = []struct{ message, hint string }{
	{"mapping values are not allowed", `quote a value that contains ": ", and check the indentation`},
	{"cannot start any token", "indent with spaces, not tabs, and quote a value that starts with @, ` or %"},
	{"unknown escape", "put text with backslashes in single quotes"},
	{"unexpected end of stream", "a quote is never closed"},
	{"did not find expected key", "check the indentation"},
	{"did not find expected '-' indicator", "check the indentation"},
}

// syntaxProblem explains an error from the YAML library, and finds the line that causes it.
func syntaxProblem(text string, err error) fault.Problem {
	m := libraryError().FindStringSubmatch(err.Error())
	p := fault.Problem{Kind: fault.Syntax, Rule: m[2]}
	reported, _ := strconv.Atoi(m[1])
	lines := slices.Collect(strings.Lines(text))
	switch control := strings.IndexFunc(text, textfile.IsControl); {
	case strings.HasPrefix(m[2], "exceeded max depth"): // the library's own limit, which is higher
		p = tooDeep
		p.Line = max(reported, 1)
		return p
	case strings.HasPrefix(m[2], "unknown anchor"):
		p.Rule, p.Cause = "an alias has no anchor; quote a value that starts with *", m[2]
	case reported == 0 && control >= 0:
		p.Line, _ = position(text, control)
		p.Cause = p.Rule
		return p
	default:
		for _, h := range hints {
			if strings.Contains(m[2], h.message) {
				p.Rule += " (" + h.hint + ")"
			}
		}
		p.Cause = p.Rule
	}
	p.Line = breakingLine(lines, reported, err)
	before := strings.Join(lines[:p.Line], "")
	if at := strings.LastIndex(before, noBreakSpace); at >= 0 && firstError(strings.ReplaceAll(text, noBreakSpace, " ")) == nil {
		p.Line, _ = position(text, at)
		p.Rule = "a no-break space stands where YAML needs a plain one; retype the spaces"
		p.Cause = p.Rule
	}
	p.Cause += "; the line is " + Show(strings.TrimRight(lines[p.Line-1], "\r\n"))
	return p
}

// breakingLine returns the smallest number of leading lines that give the same error as the whole text. The YAML
// library reports the line where the enclosing list or mapping began, which may be far earlier.
func breakingLine(lines []string, reported int, whole error) int {
	first := min(max(reported, 1), len(lines))
	return first + sort.Search(len(lines)-first, func(more int) bool {
		err := firstError(strings.Join(lines[:first+more], ""))
		return err != nil && err.Error() == whole.Error()
	})
}

// firstError returns the first syntax error in the documents of a text, or nil.
func firstError(text string) error {
	for dec := yaml.NewDecoder(strings.NewReader(text)); ; {
		switch err := dec.Decode(new(yaml.Node)); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}
