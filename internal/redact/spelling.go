package redact

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
)

const (
	// shortestPart is how many characters make the beginning of a secret that was typed half-way.
	shortestPart = 3
	// longestSpelling bounds the bytes that one byte of a secret becomes.
	longestSpelling = 12
	// shortestEncoding keeps the base64 of a short secret from being found everywhere.
	shortestEncoding = 6

	// betweenKeys is what a log of keys has between two of them.
	betweenKeys = `[\s,;|"']{1,4}(?:(?:shift(?:left)?|16)[\s,;|"']{1,4})*`
)

// escapes are the spellings that do not follow from a character's number.
var escapes = map[rune][]string{
	' ': {`\+`, `%2b`, `\s+`, `\x{a0}`, `&nbsp;`}, '\n': {`\\n`, `\r\n`, `%0d%0a`, `\s`}, '\r': {`\\r`}, '\t': {`\\t`, `\s`},
	'&': {`&amp;`}, '<': {`&lt;`}, '>': {`&gt;`}, '"': {`&quot;`}, '\'': {`&apos;`},
}

// A hidden is one secret, as the patterns that find it.
type hidden struct {
	mark   string
	length int
	whole  *regexp.Regexp
	// These find its beginning: anywhere, and at the end of a text.
	begun, cut func() *regexp.Regexp
}

func newHidden(name, value string) *hidden {
	var characters, keys []string
	afterSpace := false
	for _, r := range value {
		character := spellings(r)
		if afterSpace && unicode.IsSpace(r) {
			character += "?" // a page shows a run of spaces as one
		}
		characters, keys, afterSpace = append(characters, character), append(keys, keystroke(r)), unicode.IsSpace(r)
	}
	// A log may have a key twice: down and up.
	for i, key := range keys {
		keys[i] = key + "(?:" + betweenKeys + key + ")?"
	}
	forms := append(encodings(value), strings.Join(characters, ""), strings.Join(keys, betweenKeys))
	beginning := func(least int, orElse string) func() *regexp.Regexp {
		return sync.OnceValue(func() *regexp.Regexp {
			rest := "(?:" + strings.Join(characters[least:], "|"+orElse+")(?:") + "|" + orElse + ")"
			return longest(strings.Join(characters[:least], "") + rest + orElse)
		})
	}
	return &hidden{
		mark: Mark(name), length: len(value), whole: longest(strings.Join(forms, "|")),
		begun: beginning(shortestPart, ""), cut: beginning(MinLength, `(?:%[0-9a-f]?)?$`),
	}
}

// longest ignores case, since a page may show a text in capitals.
func longest(pattern string) *regexp.Regexp {
	compiled := regexp.MustCompile("(?i)" + pattern)
	compiled.Longest()
	return compiled
}

// spellings is the pattern of a character as it is, in a URL (once or twice), in JSON and in HTML.
func spellings(r rune) string {
	var inURL, inJSON string
	for _, b := range []byte(string(r)) {
		inURL += fmt.Sprintf("%%(?:25)?%02x", b)
	}
	for _, unit := range utf16.Encode([]rune{r}) {
		inJSON += fmt.Sprintf(`\\u%04x`, unit)
	}
	plain := fmt.Sprintf(`(?:\x{%x}|%s)`, r, inURL)
	if unicode.IsPunct(r) {
		plain = `(?:\\|%5c){0,3}` + plain
	}
	return "(?:" + strings.Join(append([]string{plain, inJSON, fmt.Sprintf("&#0*%d;|&#x0*%x;", r, r)}, escapes[r]...), "|") + ")"
}

// keystroke is the pattern of the key for a character, by its name or number in a keyboard event.
func keystroke(r rune) string {
	if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
		return fmt.Sprintf(`(?:\\?\x{%x}|\w{2,12})`, r)
	}
	return fmt.Sprintf(`(?:(?:key|digit)?%c|%d|%d)`, r, r, unicode.ToUpper(r))
}

// encodings are the patterns of a value in hexadecimal, and in base64 wherever it stands in what was encoded.
func encodings(value string) []string {
	patterns := []string{hex.EncodeToString([]byte(value))}
	alphabets := strings.NewReplacer("+", "(?:[+-]|%2b)", "/", "(?:[/_]|%2f)")
	for _, core := range base64Cores(value) {
		patterns = append(patterns, alphabets.Replace(core))
	}
	return append(patterns, alphabets.Replace(base64.StdEncoding.EncodeToString([]byte(value))))
}
