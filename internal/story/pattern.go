package story

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// A pattern is a regular expression in a matcher.
type pattern struct {
	*regexp.Regexp
	meant func() []*regexp.Regexp // the pattern and its likely corrections; see respellings
}

// readPattern returns nil if there is none, or after reporting a problem.
func readPattern(r reader, key string) *pattern {
	if !r.has(key) {
		return nil
	}
	compiled, err := CompilePattern(r.text(key))
	if err != nil {
		r.fail(key, "%v", err)
		return nil
	}
	return &pattern{compiled, sync.OnceValue(func() []*regexp.Regexp { return respellings(compiled) })}
}

// matchesValue tests a string directly. For any other value, it tests each string inside it and also its JSON text.
// The JSON text alone is not enough: an escape such as \n would join itself to the next word.
func matchesValue(matches func(string) bool, v any) bool {
	_, isText := v.(string)
	return matchesText(matches, v) || !isText && matches(compact(v))
}

// matchesText tests each string in v. It also tests an array of strings joined by spaces, because shell tools take
// a command in either form.
func matchesText(matches func(string) bool, v any) bool {
	switch v := v.(type) {
	case string:
		return matches(v)
	case *jsjson.Object:
		for _, item := range v.All() {
			if matchesText(matches, item) {
				return true
			}
		}
	case []any:
		var words []string
		for _, item := range v {
			if word, ok := item.(string); ok {
				words = append(words, word)
			} else if matchesText(matches, item) {
				return true
			}
		}
		return slices.ContainsFunc(words, matches) ||
			len(words) > 1 && len(words) == len(v) && matches(strings.Join(words, " "))
	}
	return false
}

// CompilePattern compiles a user's regular expression. It also refuses two mistakes that would compile: an empty
// pattern, which matches everything, and a backspace character written for \b.
func CompilePattern(text string) (*regexp.Regexp, error) {
	if text == "" {
		return nil, errors.New("must not be empty")
	}
	if strings.Contains(text, "\b") {
		return nil, errors.New(`holds a backspace character: write \b inside single quotes in YAML, and as \\b in JSON or TypeScript`)
	}
	pattern, err := regexp.Compile(text)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("is not a regular expression: %s: `%s` (the syntax is RE2, which has no lookaround or backreferences)",
			bad.Code, clip(bad.Expr, previewLength))
	}
	return pattern, err
}
