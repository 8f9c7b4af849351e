// Package term writes to terminals: colour only where it is wanted, a region that redraws in
// place, and users' text made harmless.
package term

import (
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	xterm "golang.org/x/term"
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

func (s *Screen) paint(style ansi.Style, text string) string {
	if !s.color || text == "" {
		return text
	}
	return style.Styled(text)
}

// Bold is for headings and names.
func (s *Screen) Bold(text string) string { return s.paint(ansi.Style{}.Bold(), text) }

// Dim is for what matters least.
func (s *Screen) Dim(text string) string { return s.paint(ansi.Style{}.Faint(), text) }

// Green is for success.
func (s *Screen) Green(text string) string {
	return s.paint(ansi.Style{}.ForegroundColor(ansi.Green), text)
}

// Red is for failure.
func (s *Screen) Red(text string) string {
	return s.paint(ansi.Style{}.ForegroundColor(ansi.Red), text)
}

// Yellow is for warnings and what is undecided.
func (s *Screen) Yellow(text string) string {
	return s.paint(ansi.Style{}.ForegroundColor(ansi.Yellow), text)
}

// Cyan is for what is running, and for commands to type.
func (s *Screen) Cyan(text string) string {
	return s.paint(ansi.Style{}.ForegroundColor(ansi.Cyan), text)
}

// Clean returns users' text without escape sequences, control characters or direction
// overrides. Tabs and newlines stay.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, ansi.Strip(strings.ToValidUTF8(text, "\uFFFD")))
}

// Line is [Clean] for text that must stay on one line: each run of white space becomes a space.
func Line(text string) string { return strings.Join(strings.Fields(Clean(text)), " ") }

// Width returns the columns that text, styled or not, takes up.
func Width(text string) int { return ansi.StringWidth(text) }

// Fit cuts text, styled or not, to width columns, ending in an ellipsis if it was longer.
func Fit(text string, width int) string { return ansi.Truncate(text, width, "…") }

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
		line := indent
		for i, cell := range row {
			line += Pad(cell, widths[i]+2)
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, _ = io.WriteString(s, b.String())
}
