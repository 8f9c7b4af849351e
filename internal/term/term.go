// Package term writes to terminals: colour only where it is wanted, a region that redraws in
// place, and users' text made harmless.
package term

import (
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/clipperhouse/displaywidth"
	xterm "golang.org/x/term"

	"github.com/ethogram/ethogram/internal/lazy"
)

// A Screen is an output stream and what it can do. Its styles return plain text when the
// stream is no terminal or NO_COLOR is set.
type Screen struct {
	io.Writer
	fd    int // -1 unless a terminal
	color bool
}

// New inspects w and the environment.
func New(w io.Writer) *Screen {
	s := &Screen{Writer: w, fd: -1}
	if f, ok := w.(*os.File); ok && xterm.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" && enableSequences(f) {
		s.fd, s.color = int(f.Fd()), os.Getenv("NO_COLOR") == ""
	}
	return s
}

// Interactive reports whether a person is watching, so that progress is worth drawing.
func (s *Screen) Interactive() bool { return s.fd >= 0 }

// Size returns the columns and rows, or 100 by 40 for what is no terminal.
func (s *Screen) Size() (width, height int) {
	if width, height, err := xterm.GetSize(s.fd); err == nil && width > 0 && height > 0 {
		return width, height
	}
	return 100, 40
}

func (s *Screen) paint(code, text string) string {
	if !s.color || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Bold is for headings and names.
func (s *Screen) Bold(text string) string { return s.paint("1", text) }

// Dim is for what matters least.
func (s *Screen) Dim(text string) string { return s.paint("2", text) }

// Green is for success.
func (s *Screen) Green(text string) string { return s.paint("32", text) }

// Red is for failure.
func (s *Screen) Red(text string) string { return s.paint("31", text) }

// Yellow is for warnings and what is undecided.
func (s *Screen) Yellow(text string) string { return s.paint("33", text) }

// Cyan is for what is running, and for commands to type.
func (s *Screen) Cyan(text string) string { return s.paint("36", text) }

// Clear empties a terminal, for a command that starts its output afresh.
func (s *Screen) Clear() {
	if s.Interactive() {
		_, _ = io.WriteString(s, "\x1b[H\x1b[2J")
	}
}

// sequence matches a whole escape sequence, so that its parameters are removed with it.
var sequence = lazy.Regexp(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)`)

// Clean returns users' text without escape sequences, control characters or direction overrides. Tabs and newlines
// stay. Clean also puts a space inside each CI command, so that a CI service does not run it.
func Clean(text string) string {
	return defuse(strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, sequence().ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "")))
}

// Line is [Clean] for text that must stay on one line: each run of white space becomes a space.
func Line(text string) string { return strings.Join(strings.Fields(Clean(text)), " ") }

// columns measures text with displaywidth. The styling libraries are not used, because they build width tables at
// every start, which would double a server's start-up time.
var columns = displaywidth.Options{ControlSequences: true}

// Width returns the columns that text, styled or not, takes up.
func Width(text string) int { return columns.String(text) }

// Fit cuts text, styled or not, to width columns, ending in an ellipsis if it was longer.
func Fit(text string, width int) string { return columns.TruncateString(text, width, "…") }

// Wrap breaks the lines of unstyled text at spaces, to fit width columns. A longer word stays whole.
func Wrap(text string, width int) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		var b strings.Builder
		used := 0
		for j, word := range strings.Split(line, " ") {
			if used > 0 && used+1+Width(word) > width {
				b.WriteByte('\n')
				used = 0
			} else if j > 0 {
				b.WriteByte(' ')
				used++
			}
			b.WriteString(word)
			used += Width(word)
		}
		lines[i] = b.String()
	}
	return strings.Join(lines, "\n")
}

// Pad fills text, styled or not, with spaces up to width columns.
func Pad(text string, width int) string { return text + strings.Repeat(" ", max(0, width-Width(text))) }

// Table writes rows of cells, styled or not, in aligned columns.
func (s *Screen) Table(indent string, rows [][]string) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], Width(cell))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		padded := make([]string, len(row))
		for i, cell := range row {
			padded[i] = Pad(cell, widths[i])
		}
		b.WriteString(strings.TrimRight(indent+strings.Join(padded, "  "), " ") + "\n")
	}
	_, _ = io.WriteString(s, b.String())
}
