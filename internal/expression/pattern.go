package expression

import (
	"fmt"
	"regexp"
	"regexp/syntax"
)

const (
	cachedPatterns = 32
	// MaxPatternParts bounds the work of a match for each byte of text.
	MaxPatternParts = 4096
	// partsPerStep is how many parts a match may advance by one byte for one step.
	partsPerStep = 16
	// rescansPerSearch is how many matches of captureAll cost as much as one search. Few patterns
	// read the rest of the text again for each match, but those must not take minutes.
	rescansPerSearch = 64
	maxGroups        = 32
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
	if parts > MaxPatternParts {
		return Pattern{}, fmt.Errorf("with its repeats written out the pattern has %d parts, and the limit is %d; use * or + for a long repeat",
			parts, MaxPatternParts)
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

// A search is a text and a pattern, with the work of one pass paid for.
type search struct {
	Pattern
	text  string
	steps int
}

// prepare takes the machine, a text and a pattern.
func prepare(name string, args []any) (search, error) {
	m := args[0].(*Machine)
	text, isText := args[1].(string)
	source, isPattern := args[2].(string)
	if !isText || !isPattern {
		return search{}, fmt.Errorf("%s needs a string to search and a string as its pattern", name)
	}
	p, cached := m.patterns[source]
	if !cached {
		var err error
		if p, err = CompilePattern(source); err != nil {
			return search{}, err
		}
		if m.patterns == nil || len(m.patterns) == cachedPatterns {
			m.patterns = map[string]Pattern{}
		}
		m.patterns[source] = p
		m.steps += p.Parts
	}
	s := search{p, text, len(text) * p.Parts / partsPerStep}
	if m.steps += s.steps; m.steps > maxSteps {
		return search{}, ErrTooMuchWork
	}
	if name != "matches" && p.NumSubexp() > maxGroups {
		return search{}, fmt.Errorf("the pattern has %d groups, and the limit is %d", p.NumSubexp(), maxGroups)
	}
	return s, nil
}

// match stands in for expr-lang's operator, so that the work is paid for before it is done.
func match(args ...any) (any, error) {
	s, err := prepare("matches", args)
	return err == nil && s.MatchString(s.text), err
}

// capture also takes whether it may give nil for no match.
func capture(args ...any) (any, error) {
	s, err := prepare(captureOne, args)
	if err != nil {
		return nil, err
	}
	switch groups := s.FindStringSubmatch(s.text); {
	case groups != nil:
		return s.captured(groups), nil
	case args[3].(bool):
		return nil, nil //nolint:nilnil // nil is the expression's value
	}
	return nil, fmt.Errorf("the pattern `%.100s` matches nothing in %.100q", s.String(), s.text)
}

func captureAll(args ...any) (any, error) {
	s, err := prepare(captureEvery, args)
	if err != nil {
		return nil, err
	}
	m, each := args[0].(*Machine), 1+s.steps/rescansPerSearch
	all := []any{}
	for _, groups := range s.FindAllStringSubmatch(s.text, (maxSteps-m.steps)/each+1) {
		all = append(all, s.captured(groups))
		m.steps += each
	}
	return all, nil
}

// captured gives the match of a pattern without groups, its only group, its named groups as an object, or else a list.
func (p Pattern) captured(groups []string) any {
	named, list := map[string]any{}, []any{}
	for i, name := range p.SubexpNames()[1:] {
		if list = append(list, groups[i+1]); name != "" {
			named[name] = groups[i+1]
		}
	}
	switch {
	case len(named) > 0:
		return named
	case len(list) > 1:
		return list
	}
	return groups[len(groups)-1]
}
