package redact

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
)

// A user writes a pattern for text as people read it. In JSON, "\n4111" has no word boundary and "\n@app.route"
// looks like an e-mail address. So patterns are also matched against what the escapes stand for.

// maxNesting is how many layers of escapes are undone, as for JSON in a string of JSON.
const maxNesting = 3

const escapeStarts = "\\\x1b"

var (
	// escape finds an escape of JSON, or a terminal's code for a colour.
	escape = lazy.Regexp(`\\(?:u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|u[[:xdigit:]]{4}|["\\/bfnrt])|\x1b\[[0-9;]*m`)
	// scalar finds the strings and the numbers of valid JSON.
	scalar = lazy.Regexp(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)
)

// matches lists what the patterns hide in a text that was unescaped depth times.
func (s *Set) matches(text string, depth int) (finds []find) {
	for _, pattern := range s.patterns {
		for _, at := range pattern.FindAllStringIndex(text, -1) {
			if at[0] < at[1] {
				finds = append(finds, find{at[0], at[1], s.mark})
			}
		}
	}
	switch {
	case len(s.patterns) == 0 || depth == maxNesting:
	case strings.IndexAny(strings.TrimSpace(text), `{["`) == 0 && json.Valid([]byte(text)):
		return s.matchesInJSON(text, sorted(finds), depth)
	case strings.ContainsAny(text, escapeStarts):
		finds = append(finds, s.matchesUnescaped(text, 0, depth)...)
	}
	return finds
}

// matchesInJSON hides only within strings and in place of numbers, so that the text stays JSON: a replay gives it to an agent.
// asWritten are the sorted matches in the text as it is. One that runs past a string hides every scalar that it touches.
func (s *Set) matchesInJSON(text string, asWritten []find, depth int) (finds []find) {
	reach := 0 // the furthest end of the matches that start before this scalar
	for _, at := range scalar().FindAllStringIndex(text, -1) {
		start, end, isString := at[0], at[1], text[at[0]] == '"'
		if isString {
			start, end = start+1, end-1
		}
		spanned := false
		for ; len(asWritten) > 0 && asWritten[0].start < end; asWritten = asWritten[1:] {
			f := asWritten[0]
			if f.start < start {
				reach = max(reach, f.end)
			} else if f.end > end || !isString {
				reach, spanned = max(reach, f.end), true
			}
		}
		switch spanned = spanned || reach > start; {
		case !isString && (spanned || len(s.matches(text[start:end], depth+1)) > 0):
			finds = append(finds, find{start, end, jsjson.Quote(s.mark)})
		case isString && spanned && start < end:
			finds = append(finds, find{start, end, s.mark})
		case isString:
			finds = append(finds, s.matchesUnescaped(text[start:end], start, depth)...)
		}
	}
	return finds
}

// matchesUnescaped lists the matches in what a text stands for, by their places in the text plus an offset.
func (s *Set) matchesUnescaped(text string, offset, depth int) []find {
	var plain strings.Builder
	plainEnds, ends := []int{0}, []int{0} // of each escape
	for _, at := range escapesIn(text) {
		var meant string
		_ = json.Unmarshal([]byte(`"`+text[at[0]:at[1]]+`"`), &meant) // a colour stands for nothing
		plain.WriteString(text[ends[len(ends)-1]:at[0]] + meant)
		plainEnds, ends = append(plainEnds, plain.Len()), append(ends, at[1])
	}
	plain.WriteString(text[ends[len(ends)-1]:])
	place := func(at int) int {
		i, exact := slices.BinarySearch(plainEnds, at)
		if !exact {
			i--
		}
		return offset + ends[i] + at - plainEnds[i]
	}
	finds := s.matches(plain.String(), depth+1)
	for i, f := range finds {
		quoted := jsjson.Quote(f.mark)
		finds[i] = find{place(f.start), place(f.end), quoted[1 : len(quoted)-1]}
	}
	return finds
}

func escapesIn(text string) [][]int {
	if !strings.ContainsAny(text, escapeStarts) { // much faster than the pattern
		return nil
	}
	return escape().FindAllStringIndex(text, -1)
}
