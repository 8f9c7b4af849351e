package expression

import (
	"errors"
	"regexp"
	"regexp/syntax"
)

const (
	cachedPatterns = 32
	// statesPerStep is how many states a match may advance by one byte for one step.
	statesPerStep = 16
)

// A pattern is a regular expression and its number of states, which a match may
// have to advance for every byte of text.
type pattern struct {
	*regexp.Regexp
	states int
}

func compilePattern(source string) (pattern, error) {
	if len(source) > MaxLength {
		return pattern{}, errors.New("the pattern is too long")
	}
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return pattern{}, err
	}
	states := countStates(parsed)
	if states > MaxSteps {
		return pattern{}, errors.New("the pattern repeats too much")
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
