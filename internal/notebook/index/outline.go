package index

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kljensen/snowball/english"
	"golang.org/x/text/unicode/norm"
)

// An outline keeps at most titleWords of a title and bodyWords of a body. It reads the body's first outlinedBytes.
const (
	titleWords, bodyWords = 12, 24
	outlinedBytes         = 8 << 10
)

// An outline is what a proposal is about: the words of its title, and those that its body uses most.
// Two long texts have many words in common by chance, but their outlines do not.
type outline struct{ title, body []keyword }

// A keyword is a word of an outline.
type keyword struct {
	term
	stem   string
	weight float64 // higher for a rarer word
}

func outlineOf(title, body string) (o outline) {
	keywordOf := func(t term) keyword { return keyword{term: t, stem: english.Stem(strings.Join(t[0], ""), true)} }
	for _, t := range terms(title, titleWords) {
		o.title = append(o.title, keywordOf(t))
	}
	var distinct []string
	uses := map[string]int{}
	for w := range words(norm.NFC.String(body[:min(len(body), outlinedBytes)])) {
		if uses[w.folded]++; uses[w.folded] == 1 && !fillers[w.folded] {
			distinct = append(distinct, w.folded)
		}
	}
	slices.SortStableFunc(distinct, func(a, b string) int { return cmp.Compare(uses[b], uses[a]) })
	for _, word := range distinct[:min(len(distinct), bodyWords)] {
		o.body = append(o.body, keywordOf(term{{word}}))
	}
	return o
}

// among reports whether a list has the word, in any form or spelling.
func (k keyword) among(list []keyword) bool {
	spells := func(a, b keyword) bool {
		return slices.ContainsFunc(a.term, func(spelling []string) bool { return slices.Equal(spelling, b.term[0]) })
	}
	return slices.ContainsFunc(list, func(other keyword) bool { return k.stem == other.stem || spells(k, other) || spells(other, k) })
}

// share returns the total weight of the keywords that are in list, and the total weight of all the keywords.
func share(keywords, list []keyword) (found, all float64) {
	for _, k := range keywords {
		if all += k.weight; k.among(list) {
			found += k.weight
		}
	}
	return found, all
}
