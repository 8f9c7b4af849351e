package index

import (
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/ethogram/ethogram/internal/notebook"
)

const (
	// A snippet shows about this many bytes before the first match, and in all.
	snippetLead  = 60
	snippetBytes = 220
)

// snippet returns a line of an entry's text around the first match, or else its opening.
func snippet(e entry, phrases [][]string) string {
	text := norm.NFC.String(e.text)
	for at := range occurrences(text, phrases) {
		return excerpt(text, at)
	}
	return excerpt(e.title+"\n"+text, 0)
}

// excerpt returns one short line of text that includes the byte at.
func excerpt(text string, at int) string {
	start := 0
	if at > snippetLead {
		start = at - snippetLead
		if space := strings.IndexAny(text[start:at], " \n"); space >= 0 {
			start += space
		}
	}
	end := min(len(text), start+snippetBytes)
	if space := strings.LastIndexAny(text[at:end], " \n"); end < len(text) && space > snippetLead {
		end = at + space
	}
	for start > 0 && !utf8.RuneStart(text[start]) {
		start--
	}
	for end < len(text) && end > start && !utf8.RuneStart(text[end]) {
		end--
	}
	line := notebook.Flatten(text[start:end])
	if start > 0 {
		line = "…" + line
	}
	if end < len(text) {
		line += "…"
	}
	return line
}

// occurrences yields where each match starts and ends, in the order they end.
func occurrences(text string, phrases [][]string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		var seen []word
		for w := range words(text) {
			seen = append(seen, w)
			for _, phrase := range phrases {
				if from := len(seen) - len(phrase); from >= 0 && matches(seen[from:], phrase) && !yield(seen[from].start, w.end) {
					return
				}
			}
		}
	}
}

// Highlight splits a hit's text so that the parts at odd positions match the query.
func Highlight(text, query string) []string {
	var parts []string
	done := 0
	for start, end := range occurrences(text, phrases(query)) {
		start = max(start, done)
		parts, done = append(parts, text[done:start], text[start:end]), end
	}
	return append(parts, text[done:])
}

// matches approximates the stemmer: words match if they differ only in a short ending.
func matches(found []word, phrase []string) bool {
	const minStem, maxEnding = 4, 3
	for i, want := range phrase {
		got := found[i].folded
		stem := max(minStem, max(len(got), len(want))-maxEnding)
		if got != want && got != want+"s" && got+"s" != want &&
			(min(len(got), len(want)) < stem || got[:stem] != want[:stem]) {
			return false
		}
	}
	return true
}
