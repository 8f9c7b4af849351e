package expression

import (
	"fmt"
	"regexp"
	"regexp/syntax"
)

const (
	cachedPatterns = 32
	// MaxPatternParts limits the size of a [Pattern], and so the work that a match does for each byte of text.
	MaxPatternParts = 4096
	// partsPerStep sets the cost of a search: len(text) * Parts / partsPerStep steps.
	partsPerStep = 16
	// rescansPerSearch is how many matches of captureAll cost as much as one search of the whole text. A few patterns
	// read the rest of the text again for each match. Without this charge they could run for minutes.
	rescansPerSearch = 64
	maxGroups        = 32
)

// A Pattern is a regular expression and its size. Parts counts its characters and operators, with counted repeats
// written out. A match may have to try every part at every byte of text.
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

// A search is a text and a pattern. Its steps are the cost of one pass over the text, which is already charged.
type search struct {
	Pattern
	text  string
	steps int
}

// prepare compiles a pattern and charges for one search. args are the machine, the text and the pattern.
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

// match replaces expr-lang's matches operator, so that the steps are charged before the search runs.
func match(args ...any) (any, error) {
	s, err := prepare("matches", args)
	return err == nil && s.MatchString(s.text), err
}

// capture returns what the first match captured. Its arguments are those of prepare, and then whether no match gives
// nil instead of an error.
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

// captured returns the value of one match. If the pattern has named groups, that is an object of them. Otherwise it
// is the list of groups, the only group, or the whole match if there is no group.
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
