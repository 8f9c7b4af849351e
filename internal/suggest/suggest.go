// Package suggest finds the valid name that a misspelt one was meant to be.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxWord keeps the quadratic comparison away from text that cannot be a name.
const maxWord = 256

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Nearest returns the candidate most like word, if one is like it at all.
// Letter case and word separators do not count; the first of equals wins.
func Nearest(word string, candidates []string) (string, bool) {
	w := fold(word)
	if w == "" || len(w) > maxWord {
		return "", false
	}
	best, bestDistance := "", maxWord
	for _, candidate := range candidates {
		c := fold(candidate)
		d := levenshtein.ComputeDistance(w, c)
		shorter := min(len(w), len(c))
		alike := d < shorter && d <= max(2, len(w)/3) ||
			shorter >= 3 && (strings.Contains(c, w) || strings.Contains(w, c))
		if alike && d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best, best != ""
}

// Hint returns `; did you mean "x"?` for the nearest candidate, or "" if there is none.
func Hint(word string, candidates []string) string {
	if nearest, ok := Nearest(word, candidates); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

func fold(s string) string { return separators.Replace(strings.ToLower(s)) }
