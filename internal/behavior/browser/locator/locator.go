// Package locator parses the locators that name a page's elements, such as `role=button[name="Save"]`.
// The page's script finds the elements; see script/locate.js. Only a browser can judge CSS and JavaScript's patterns,
// so those are passed on as they are written.
package locator

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/suggest"
)

// Limits on one locator.
const (
	MaxBytes = 16 << 10
	MaxSteps = 32
)

// A Locator is a chain of steps, each of which looks inside the matches of the one before.
type Locator struct {
	// Parts are separated by ">>>", which enters a shadow root or a frame. Their steps are separated by ">>".
	Parts [][]Step `json:"parts"`
	// Strict makes several visible matches an error. Plain CSS is not strict: it means its first visible match.
	Strict bool `json:"strict"`
}

// A Step finds elements, or filters those that have been found.
type Step struct {
	Kind   string            `json:"kind"`
	Value  string            `json:"value,omitempty"` // the CSS, the role, or "true" or "false" for visible
	Text   *Text             `json:"text,omitempty"`  // for a role, its name
	Index  int               `json:"index,omitempty"`
	States map[string]string `json:"states,omitempty"` // of a role
}

// A Text says which texts match.
type Text struct {
	Op    string `json:"op"` // "=", "*=", "^=" or "$=" as in CSS, or "~" for a pattern
	Value string `json:"value"`
	Flags string `json:"flags,omitempty"` // "i" ignores case
}

var (
	kinds  = []string{"role", "text", "label", "placeholder", "testid", "alt", "title", "has-text", "visible", "nth", "css"}
	states = []string{"checked", "disabled", "expanded", "include-hidden", "level", "pressed", "selected"}

	kindPrefix = lazy.Regexp(`^([a-zA-Z][\w-]*)\s*=\s*`)
	word       = lazy.Regexp(`^[\w-]+`)
	quoted     = lazy.Regexp(`^(?s)(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')`)
	pattern    = lazy.Regexp(`^/((?:\\.|\[(?:\\.|[^\]\\])*\]|[^/\\\[])+)/([imsu]*)\s*($|>>|\])`)
	operator   = lazy.Regexp(`^[*^$]?=`)
	caseFlag   = lazy.Regexp(`^\s*([is])\b`)
	// These read up to the next ">>" that is outside quotes. In plain text, an apostrophe does not start a quote.
	cssRun  = lazy.Regexp(`^(?s)(?:\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|.)*?(?:>>|$)`)
	textRun = lazy.Regexp(`^(?s)(?:"(?:\\.|[^"\\])*"|.)*?(?:>>|$)`)
	// hasText is Playwright's pseudo-class, which is taken at the end of CSS that is not a list.
	hasText = lazy.Regexp(`^(?s)([^,]*?):has-text\(\s*("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')\s*\)$`)
	escape  = lazy.Regexp(`(?s)\\(.)`)
)

// Parse reads a locator. The error continues a sentence that begins with the locator.
func Parse(source string) (Locator, error) {
	if len(source) > MaxBytes {
		return Locator{}, fmt.Errorf("is %d bytes long, and the limit is %d", len(source), MaxBytes)
	}
	p := parser{rest: source}
	l, err := p.locator()
	if err != nil {
		return Locator{}, fmt.Errorf("is not a valid locator: %w", err)
	}
	return l, nil
}

type parser struct{ rest string }

func (p *parser) locator() (Locator, error) {
	l := Locator{Parts: [][]Step{nil}}
	for range MaxSteps {
		steps, err := p.steps()
		if err != nil {
			return l, err
		}
		part := &l.Parts[len(l.Parts)-1]
		if first := steps[0].Kind; len(*part) == 0 && slices.Contains([]string{"nth", "visible", "has-text", "parent"}, first) {
			return l, errors.New(`nth=, visible=, has-text= and .. work on the matches of a step before them, as in "li >> nth=0"`)
		}
		*part = append(*part, steps...)
		l.Strict = l.Strict || len(*part) > 1 || steps[0].Kind != "css"
		switch p.skipSpace(); {
		case p.rest == "":
			return l, nil
		case p.skip(">>>"):
			l.Parts = append(l.Parts, nil)
		case !p.skip(">>"):
			return l, fmt.Errorf(`%.40q follows a step; join steps with ">>"`, p.rest)
		}
	}
	return l, fmt.Errorf("it has more than %d steps", MaxSteps)
}

// steps reads what stands between two ">>".
func (p *parser) steps() ([]Step, error) {
	p.skipSpace()
	s := Step{Kind: "css"}
	if prefix := p.take(kindPrefix()); prefix != nil {
		s.Kind = strings.TrimPrefix(prefix[1], "data-")
	} else if quoted().MatchString(p.rest) {
		s.Kind = "text"
	}
	var err error
	switch s.Kind {
	case "css":
		return cssSteps(p.run(cssRun()))
	case "role":
		err = p.role(&s)
	case "nth":
		if s.Index, err = strconv.Atoi(p.run(textRun())); err != nil {
			err = errors.New("nth= takes a whole number: 0 is the first match, and -1 the last")
		}
	case "visible":
		if s.Value = p.run(textRun()); s.Value != "true" && s.Value != "false" {
			err = errors.New("visible= takes true or false")
		}
	default:
		if !slices.Contains(kinds, s.Kind) {
			return nil, fmt.Errorf("there is no %.40s=%s", s.Kind, choices(s.Kind, kinds))
		}
		s.Text, err = p.text(s.Kind)
	}
	return []Step{s}, err
}

func choices(given string, known []string) string {
	if hint := suggest.Hint(given, known); hint != "" {
		return hint
	}
	return "; there are " + strings.Join(known, ", ")
}

func cssSteps(css string) ([]Step, error) {
	switch parts := hasText().FindStringSubmatch(css); {
	case css == "":
		return nil, errors.New("a step is empty")
	case css == "..":
		return []Step{{Kind: "parent"}}, nil
	case parts != nil:
		if css = parts[1]; css == "" || strings.ContainsAny(css[len(css)-1:], " >+~") {
			css += "*"
		}
		return []Step{{Kind: "css", Value: css}, {Kind: "has-text", Text: &Text{"*=", unquote(parts[2]), "i"}}}, nil
	}
	return []Step{{Kind: "css", Value: css}}, nil
}

// text reads a pattern, a whole text in quotes, or a part of a text in any case.
func (p *parser) text(kind string) (*Text, error) {
	if t := p.pattern(); t != nil {
		return t, nil
	}
	if found := p.take(quoted()); found != nil {
		if flag := p.take(caseFlag()); kind == "has-text" || flag != nil && flag[1] == "i" {
			return &Text{"*=", unquote(found[0]), "i"}, nil
		}
		return &Text{Op: "=", Value: unquote(found[0])}, nil
	}
	switch plain := p.run(textRun()); {
	case plain == "":
		return nil, fmt.Errorf("%s= needs a text", kind)
	case plain[0] == '"':
		return nil, fmt.Errorf("the quote after %s= is not closed", kind)
	case kind == "testid":
		return &Text{Op: "=", Value: plain}, nil
	default:
		return &Text{"*=", plain, "i"}, nil
	}
}

func (p *parser) pattern() *Text {
	found := p.take(pattern())
	if found == nil {
		return nil
	}
	p.rest = found[3] + p.rest
	return &Text{"~", found[1], found[2]}
}

func (p *parser) role(s *Step) error {
	role := p.take(word())
	if role == nil {
		return errors.New(`role= needs a role, as in role=button[name="Save"]`)
	}
	s.Value = strings.ToLower(role[0])
	for p.skip("[") {
		if err := p.property(s); err != nil {
			return err
		}
		if !p.skip("]") {
			return errors.New(`a "[" is not closed; put a name in quotes, as in role=button[name="Save all"]`)
		}
	}
	return nil
}

// property reads what stands between a role's brackets.
func (p *parser) property(s *Step) error {
	p.skipSpace()
	name := strings.Join(p.take(word()), "")
	p.skipSpace()
	value := &Text{Op: "=", Value: "true"}
	op := p.take(operator())
	if op != nil {
		p.skipSpace()
		if value = p.pattern(); value == nil {
			value = p.literal(op[0])
		}
	}
	switch {
	case name != "name" && !slices.Contains(states, name):
		return fmt.Errorf("a role has no [%.40s]%s", name, choices(name, append([]string{"name"}, states...)))
	case value == nil || name == "name" && op == nil:
		return fmt.Errorf(`[%s] needs a value, as in [name="Save"] or [checked=false]`, name)
	case name == "name":
		s.Text = value
	case value.Op != "=" || !validState(name, value.Value):
		return fmt.Errorf("[%s] cannot be %.40q", name, value.Value)
	case s.States == nil:
		s.States = map[string]string{name: value.Value}
	default:
		s.States[name] = value.Value
	}
	return nil
}

func (p *parser) literal(op string) *Text {
	t := &Text{Op: op}
	if found := p.take(quoted()); found != nil {
		t.Value = unquote(found[0])
	} else if t.Value = strings.Join(p.take(word()), ""); t.Value == "" {
		return nil
	}
	if flag := p.take(caseFlag()); flag != nil && flag[1] == "i" {
		t.Flags = "i"
	}
	return t
}

func validState(name, value string) bool {
	if name == "level" {
		_, err := strconv.ParseUint(value, 10, 8)
		return err == nil
	}
	return value == "true" || value == "false" || value == "mixed" && (name == "checked" || name == "pressed")
}

// unquote reads a JSON string. In any other quoted text, a backslash stands for the character after it.
func unquote(literal string) (text string) {
	if json.Unmarshal([]byte(literal), &text) != nil {
		text = escape().ReplaceAllString(literal[1:len(literal)-1], "$1")
	}
	return text
}

func (p *parser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\r\n") }

func (p *parser) skip(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

// take consumes a match at the start of the rest, and returns its groups or nil.
func (p *parser) take(re *regexp.Regexp) []string {
	found := re.FindStringSubmatch(p.rest)
	if found != nil {
		p.rest = p.rest[len(found[0]):]
	}
	return found
}

// run consumes the rest of a step.
func (p *parser) run(re *regexp.Regexp) string {
	text := strings.TrimSuffix(re.FindString(p.rest), ">>")
	p.rest = p.rest[len(text):]
	return strings.TrimSpace(text)
}
