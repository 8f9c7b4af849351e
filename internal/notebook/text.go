// Package notebook holds the notebook's records (proposals, experiments, gaps,
// answers and versions) and their text formats. It does no I/O.
//
// The formats are those of ebony-enriching 0.1.4, called "the original" here:
// its folders open unchanged, and every file written here opens in it.
package notebook

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"strings"
	"unicode"
)

const (
	// MaxWriteBytes limits one written record, so that it reads back whole.
	MaxWriteBytes = 1 << 20
	// MaxFileBytes limits a record that was made by hand.
	MaxFileBytes = 4 << 20
	// MaxGapsBytes limits gaps.md, which holds every open gap.
	MaxGapsBytes = 16 << 20

	revisionDigits = 32
)

// Revision names the exact bytes of a file.
func Revision(data []byte) string {
	return digest(data)[:revisionDigits]
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// isSpace is the original's whitespace: Unicode's, and the four ASCII separators.
func isSpace(r rune) bool {
	return unicode.IsSpace(r) || (r >= 0x1c && r <= 0x1f)
}

func isBlank(s string) bool {
	return strings.TrimFunc(s, isSpace) == ""
}

// Flatten trims s, turns each run of whitespace into one space, and replaces what is not UTF-8.
func Flatten(s string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(s, "\ufffd"), isSpace), " ")
}

// cutLine splits off the first line of s. The line end is LF, CRLF, CR or, on
// an unfinished last line, empty.
func cutLine(s string) (line, end, rest string) {
	i := strings.IndexAny(s, "\r\n")
	switch {
	case i < 0:
		return s, "", ""
	case strings.HasPrefix(s[i:], "\r\n"):
		return s[:i], "\r\n", s[i+2:]
	default:
		return s[:i], s[i : i+1], s[i+1:]
	}
}

// lines yields the lines of s with their ends, so that joining them gives s.
// Unlike [strings.Lines], it also ends a line at a lone CR.
func lines(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for s != "" {
			_, _, rest := cutLine(s)
			if !yield(s[:len(s)-len(rest)]) {
				return
			}
			s = rest
		}
	}
}

func countLines(s string) (n int) {
	for range lines(s) {
		n++
	}
	return n
}

// lineEnd returns the line end that text added to s should use.
func lineEnd(s string) string {
	if _, end, _ := cutLine(s); end != "" {
		return end
	}
	return "\n"
}

// trimBody drops the blank lines before a body and the whitespace after it.
// The first line keeps its indentation, which may be what makes it a code block.
func trimBody(body string) string {
	body = strings.TrimRightFunc(body, isSpace)
	for {
		line, end, rest := cutLine(body)
		if end == "" || !isBlank(line) {
			return body
		}
		body = rest
	}
}

// MergeConflict returns the line at which the first conflict that Git left in a file begins, or 0.
func MergeConflict(text string) int {
	number, opened := 0, 0
	for line := range lines(text) {
		switch number++; {
		case strings.HasPrefix(line, "<<<<<<< ") && opened == 0:
			opened = number
		case strings.HasPrefix(line, ">>>>>>> ") && opened > 0:
			return opened
		}
	}
	return 0
}
