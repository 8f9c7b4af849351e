package index

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// A word is a unit of search, and where it stands in its text.
type word struct {
	folded     string
	start, end int
}

// unspaced scripts do not mark where a word ends, so each character is indexed
// alone and a word is searched for as a phrase of them. Symbols count likewise.
var unspaced = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
	unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.So,
}

// words splits NFC text. SQLite's own tokenizers either miss two-character
// Chinese words or lose ranking and stemming, so it is given finished words.
func words(text string) iter.Seq[word] {
	return func(yield func(word) bool) {
		start := -1
		emit := func(end int) bool {
			from := start
			if start = -1; from < 0 {
				return true
			}
			folded := fold(text[from:end])
			return folded == "" || yield(word{folded, from, end})
		}
		for i, r := range text {
			switch {
			case r >= utf8.RuneSelf && r != utf8.RuneError && unicode.In(r, unspaced...):
				if !emit(i) {
					return
				}
				if start = i; !emit(i + utf8.RuneLen(r)) {
					return
				}
			case unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r):
				if start < 0 {
					start = i
				}
			case !emit(i):
				return
			}
		}
		emit(len(text))
	}
}

// fold removes letter case, accents and differences of width.
func fold(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(s)
	}
	return strings.Map(func(r rune) rune {
		accent := r >= 0x300 && r <= 0x36f
		punctuation := r < utf8.RuneSelf && !unicode.IsLetter(r) && !unicode.IsDigit(r)
		if accent || punctuation || unicode.Is(unicode.Variation_Selector, r) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(s)))
}

// spaced returns the words of text as the full-text table stores them.
func spaced(text string) string {
	var b strings.Builder
	for w := range words(norm.NFC.String(text)) {
		b.WriteString(w.folded)
		b.WriteByte(' ')
	}
	return b.String()
}

// phrases splits a plain-text query into runs of words that must each occur: text
// in a pair of double quotes, or else between spaces, such as don't and a/b.
func phrases(query string) [][]string {
	var found [][]string
	// Ranking costs the square of the number of phrases that match in one place.
	isNew := func(phrase []string) bool {
		return !slices.ContainsFunc(found, func(p []string) bool { return slices.Equal(p, phrase) })
	}
	parts := strings.Split(query, `"`)
	for i, part := range parts {
		chunks := strings.Fields(part)
		if quoted := i%2 == 1 && i < len(parts)-1; quoted {
			chunks = []string{part}
		}
		for _, chunk := range chunks {
			if phrase := strings.Fields(spaced(chunk)); len(phrase) > 0 && isNew(phrase) {
				found = append(found, phrase)
			}
		}
	}
	return found
}

// matchExpression quotes every phrase, so that nothing a user types is an operator.
func matchExpression(phrases [][]string) string {
	var b strings.Builder
	for _, phrase := range phrases {
		b.WriteString(`"` + strings.Join(phrase, " ") + `" `)
	}
	return b.String()
}
