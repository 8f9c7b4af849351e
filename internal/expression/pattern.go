package expression

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
)

const (
	cachedPatterns = 32
	// maxStates bounds the work of a match for each byte of text.
	maxStates = 4096
	// statesPerStep is how many states a match may advance by one byte for one step.
	statesPerStep = 16
)

// A pattern is a regular expression and its number of states, which a match may
// have to advance for every byte of text.
type pattern struct {
	*regexp.Regexp
	states int
}

// CompilePattern compiles a regular expression, unless it is so large that a match could take seconds.
func CompilePattern(source string) (*regexp.Regexp, error) {
	p, err := compilePattern(source)
	return p.Regexp, err
}

func compilePattern(source string) (pattern, error) {
	if len(source) > MaxLength {
		return pattern{}, fmt.Errorf("the pattern is %d bytes long, and the limit is %d", len(source), MaxLength)
	}
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return pattern{}, err
	}
	states := countStates(parsed)
	if states > maxStates {
		return pattern{}, fmt.Errorf("with its repeats written out the pattern has %d parts, and the limit is %d; use * or + for a long repeat", states, maxStates)
	}
	compiled, err := regexp.Compile(source)
	return pattern{compiled, states}, err
}

func countStates(re *syntax.Regexp) int {
	states := 1
	if re.Op == syntax.OpLiteral {
		states = len(re.Rune)
	}
	for _, sub := range re.Sub {
		states += countStates(sub)
	}
	return states * max(re.Min, re.Max, 1)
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
		if p, err = compilePattern(source); err != nil {
			return nil, err
		}
		if m.patterns == nil || len(m.patterns) == cachedPatterns {
			m.patterns = map[string]pattern{}
		}
		m.patterns[source] = p
		m.steps += p.states
	}
	if m.steps += len(text) * p.states / statesPerStep; m.steps > MaxSteps {
		return nil, ErrTooMuchWork
	}
	return p.MatchString(text), nil
}
