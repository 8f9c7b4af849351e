package index

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// fillers are the English words that ask a question or join a sentence, and say nothing of its subject.
var fillers = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`
		a about after again all already also am an and any anybody anyone anything are as at be because been before being but by
		can consider considered could d did didn do does doesn doing don done each ever for from get got had has have having he
		help helped helps her here him his how i idea ideas if in instead into is isn it its just know ll m make makes may me might
		more most much my no not of on one or our propose proposed re s she should so some somebody someone something such
		suggested t than that the their them then there these they this those thought to too tried tries try trying us use used
		uses using ve very was wasn we were what when where whether which while who why will with would yet you your`) {
		set[word] = true
	}
	return set
}()

// A term is one word of a text that is matched loosely, in each way that it may be spelt: warmup is also "warm up".
// Each spelling is a phrase, and the first is the word itself.
type term [][]string

// Words within these lengths are also tried as two words, and as the start of a longer one.
const minCompound, maxCompound, minPart = 5, 16, 2

// spellings returns the expression that matches the term in any spelling.
func (t term) spellings() string {
	choices := make([]string, len(t))
	for i, phrase := range t {
		choices[i] = matchExpression([][]string{phrase})
	}
	return strings.Join(choices, " OR ")
}

// expression also matches the longer words that start with the term.
func (t term) expression() string {
	if len(t[0][0]) < minCompound {
		return t.spellings()
	}
	return strings.TrimSuffix(matchExpression(t[:1])+"* OR "+t[1:].spellings(), " OR ")
}

// terms returns the first distinct words of a text that say something, up to limit. In a script that has
// no spaces, each two characters in a row count as a word.
func terms(text string, limit int) (found []term) {
	var previous word
	for w := range words(norm.NFC.String(text)) {
		t := term{{w.folded}}
		switch joined := previous.folded + w.folded; {
		case isUnspaced(w) && isUnspaced(previous) && previous.end == w.start:
			t = term{{previous.folded, w.folded}}
			found = slices.DeleteFunc(found, func(t term) bool { return slices.Equal(t[0], []string{previous.folded}) })
		case len(found) > 0 && found[len(found)-1][0][0] == previous.folded && isCompound(joined):
			found[len(found)-1], t = append(found[len(found)-1], []string{joined}), append(t, []string{joined})
		}
		for i := minPart; isCompound(w.folded) && i <= len(w.folded)-minPart; i++ {
			t = append(t, []string{w.folded[:i], w.folded[i:]})
		}
		if previous = w; fillers[w.folded] || slices.ContainsFunc(found, func(other term) bool { return slices.Equal(other[0], t[0]) }) {
			continue
		}
		if len(found) == limit {
			break
		}
		found = append(found, t)
	}
	return found
}

func isUnspaced(w word) bool {
	first, _ := utf8.DecodeRuneInString(w.folded)
	return w.folded != "" && unicode.In(first, unspaced...)
}

func isCompound(word string) bool {
	return len(word) >= minCompound && len(word) <= maxCompound &&
		!strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' })
}

// IsSentence reports whether a query has words that say nothing of its subject, as a question does.
func IsSentence(query string) bool {
	return slices.ContainsFunc(phrases(query), func(phrase []string) bool { return len(phrase) == 1 && fillers[phrase[0]] })
}

// Gist returns a query for [Highlight] that marks what [View.Near] looked for.
func Gist(query string) string {
	var gist strings.Builder
	for _, t := range terms(query, maxQueryTerms) {
		gist.WriteString(matchExpression(t))
	}
	return gist.String()
}
