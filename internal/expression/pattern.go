package expression

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
)

const (
	cachedPatterns = 32
	// maxParts bounds the work of a match for each byte of text.
	maxParts = 4096
	// partsPerStep is how many parts a match may advance by one byte for one step.
	partsPerStep = 16
)

// A Pattern is a regular expression and its number of parts, which a match may
// have to advance for every byte of text.
type Pattern struct {
	*regexp.Regexp
	Parts int
}

// CompilePattern compiles a regular expression, unless it is so large that a match could take seconds.
func CompilePattern(source string) (Pattern, error) {
	if len(source) > maxLength {
		return Pattern{}, fmt.Errorf("the pattern is %d bytes long, and the limit is %d", len(source), maxLength)
	}
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return Pattern{}, err
	}
	parts := countParts(parsed)
	if parts > maxParts {
		return Pattern{}, fmt.Errorf("with its repeats written out the pattern has %d parts, and the limit is %d; use * or + for a long repeat", parts, maxParts)
	}
	compiled, err := regexp.Compile(source)
	return Pattern{compiled, parts}, err
}

func countParts(re *syntax.Regexp) int {
	parts := 0
	for _, sub := range re.Sub {
		parts += countParts(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpConcat:
		return parts
	case syntax.OpRepeat: // each optional turn adds a choice
		return parts*max(re.Min, re.Max, 1) + max(re.Max-re.Min, 0)
	default:
		return parts + 1
	}
}

// match takes the machine, a text and a pattern. It stands in for expr-lang's
// operator, so that the work is paid for before it is done.
func match(args ...any) (any, error) {
	m := args[0].(*Machine)
	text, isText := args[1].(string)
	source, isPattern := args[2].(string)
	if !isText || !isPattern {
		return nil, errors.New("matches needs a string on each side")
	}
	p, cached := m.patterns[source]
	if !cached {
		var err error
		if p, err = CompilePattern(source); err != nil {
			return nil, err
		}
		if m.patterns == nil || len(m.patterns) == cachedPatterns {
			m.patterns = map[string]Pattern{}
		}
		m.patterns[source] = p
		m.steps += p.Parts
	}
	if m.steps += len(text) * p.Parts / partsPerStep; m.steps > maxSteps {
		return nil, ErrTooMuchWork
	}
	return p.MatchString(text), nil
}
