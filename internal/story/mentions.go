package story

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
)

// ValuesAt returns the values at a dotted path, in which * stands for every item of an array.
func ValuesAt(v any, path string) []any {
	if value, ok := lookup(v, path); ok {
		return []any{value}
	}
	head, rest, found := strings.Cut("."+path+".", ".*.")
	if !found {
		return nil
	}
	list, _ := lookup(v, cmp.Or(strings.TrimPrefix(head, "."), wholeValue))
	items, _ := list.([]any)
	var values []any
	for _, item := range items {
		values = append(values, ValuesAt(item, cmp.Or(strings.TrimSuffix(rest, "."), wholeValue))...)
	}
	return values
}

// scalarsIn returns the numbers and the texts, other than blank ones, at any depth of v.
func scalarsIn(v any) (scalars []any) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			scalars = append(scalars, scalarsIn(item)...)
		}
	case *jsjson.Object:
		for _, item := range v.All() {
			scalars = append(scalars, scalarsIn(item)...)
		}
	case json.Number:
		return []any{v}
	case string:
		if strings.TrimSpace(v) != "" {
			return []any{v}
		}
	}
	return scalars
}

// Mentions reports whether source contains value, which is a number or a text. It may appear as a whole value, as a
// key, or as whole words in a text.
func Mentions(source, value any) bool {
	switch source := source.(type) {
	case []any:
		return slices.ContainsFunc(source, func(item any) bool { return Mentions(item, value) })
	case *jsjson.Object:
		for key, item := range source.All() {
			if key == wordOf(value) || Mentions(item, value) {
				return true
			}
		}
	case json.Number:
		number, isNumber := value.(json.Number)
		return wordOf(source) == wordOf(value) || isNumber && normalNumber(source) == normalNumber(number)
	case string:
		_, isNumber := value.(json.Number)
		if word := wordOf(value); hasWords(source, word) || isNumber && hasWords(source, withCommas(word)) {
			return true
		}
		if strings.Contains(source, `\`) { // JSON's escapes would hide a word
			parsed, ok := ParseText(source)
			return ok && Mentions(parsed, value)
		}
	}
	return false
}

func wordOf(value any) string {
	if number, ok := value.(json.Number); ok {
		if whole, fraction, _ := strings.Cut(string(number), "."); strings.Trim(fraction, "0") == "" {
			return whole
		}
		return string(number)
	}
	text, _ := value.(string)
	return text
}

// withCommas writes a number as people do: 1,500.25.
func withCommas(number string) string {
	whole, _, _ := strings.Cut(number, ".")
	for i := len(whole) - 3; i > 0 && number[i-1] != '-'; i -= 3 {
		number = number[:i] + "," + number[i:]
	}
	return number
}

// hasWords reports whether text holds words, and not merely as part of a longer word, number, name or address.
func hasWords(text, words string) bool {
	for from := 0; words != ""; {
		i := strings.Index(text[from:], words)
		if i < 0 {
			break
		}
		before, after := text[:from+i], text[from+i+len(words):]
		if strings.Trim(words, "0123456789,") == "" {
			after = zeroFraction().ReplaceAllString(after[:min(len(after), 8)], "$1") // 20 is in $20.00
		} else if decimal().MatchString(words) {
			after = strings.TrimLeft(after, "0") // 19.9 is in $19.90
		}
		if !continues(before, utf8.DecodeLastRuneInString, func(n int) string { return before[:len(before)-n] }) &&
			!continues(after, utf8.DecodeRuneInString, func(n int) string { return after[n:] }) {
			return true
		}
		from += i + 1
	}
	return false
}

var (
	zeroFraction = lazy.Regexp(`^\.0{1,2}(\D|$)`)
	decimal      = lazy.Regexp(`^[\d,]+\.\d$`)
)

// continues reports whether a match is part of a longer word. beside is the text on one side of the match. The word
// continues if the adjacent character is a letter, a digit or _, or is one of .@-+ followed by such a character.
func continues(beside string, next func(string) (rune, int), past func(int) string) bool {
	r, size := next(beside)
	if strings.ContainsRune(".@-+", r) {
		r, _ = next(past(size))
	}
	// These scripts put no spaces between words.
	spaceless := unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Hangul)
	return r == '_' || unicode.IsDigit(r) || unicode.IsLetter(r) && !spaceless
}
