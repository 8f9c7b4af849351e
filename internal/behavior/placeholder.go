package behavior

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/ethogram/ethogram/internal/lazy"
)

const (
	placeholderOpening = "${"
	maxTemplateBytes   = 2048 // of a locator with placeholders
)

var (
	beforeNumber = lazy.Regexp(`(\bnth\s*=|:nth-[a-z-]+\()\s*$`)
	beforeText   = lazy.Regexp(`((^|>>)\s*[a-z-]+\s*=|\[[^\[\]="']+=|:[a-z-]+\()\s*$`)
	afterValue   = lazy.Regexp(`^\s*($|>>|[is]?\s*\]|\))`)
)

// fillLocators turns each locator that has a ${...} into the expression that builds it.
func (c *compiler) fillLocators(s *spec) {
	for _, p := range s.signature().parameters {
		name, value, _ := p.find(s.given)
		locator, _ := value.(string)
		if c.firstFormat || p.kind.name != locatorValue.name || !strings.Contains(locator, placeholderOpening) {
			continue
		}
		switch source, err := locatorExpression(locator); {
		case err != nil:
			c.refuse(s.Path, "%s has a bad %q: %v", s.subject(), name, err)
		case source == "":
			c.warn(s.Path, "inside quotes, ${...} in %q is plain text; leave the quotes out to fill it in", name)
		default:
			s.given = maps.Clone(s.given)
			s.given[name] = map[string]any{expressionKey: source}
		}
	}
}

// locatorExpression returns the source of an expression that builds locator, or "" if locator has no ${...}
// placeholder outside quotes. A placeholder must be a whole value. Its result is inserted as a quoted text or a whole
// number, so it can never be read as locator syntax.
func locatorExpression(locator string) (string, error) {
	if len(locator) > maxTemplateBytes {
		return "", fmt.Errorf("with a ${...} in it a locator may be %d bytes long, and this one is %d", maxTemplateBytes, len(locator))
	}
	var parts []string
	var shape strings.Builder // the locator so far, without its values
	literal := 0              // the start of the text that has not been added to parts
	for at := 0; at < len(locator); {
		if end := skipQuoted(locator, at); end > at {
			shape.WriteString(`""`)
			at = end
			continue
		}
		if !strings.HasPrefix(locator[at:], placeholderOpening) {
			shape.WriteByte(locator[at])
			at++
			continue
		}
		end := closingBrace(locator, at+1)
		if end < 0 {
			return "", errors.New("a ${ is not closed")
		}
		source, before := locator[at+len(placeholderOpening):end], shape.String()
		convert := "quote((%s))"
		if beforeNumber().MatchString(before) {
			convert = "string(int((%s)))"
		} else if !beforeText().MatchString(before) || !afterValue().MatchString(locator[end+1:]) {
			return "", fmt.Errorf(`${%s} must be a whole value, as in text=${"Hello " + name}, [id=${"row-" + string(n)}] or nth=${n}`,
				shorten(source, maxNameBytes))
		}
		parts = append(parts, jsonText(locator[literal:at]), fmt.Sprintf(convert, source))
		shape.WriteString(`""`)
		at, literal = end+1, end+1
	}
	if parts == nil {
		return "", nil
	}
	return strings.Join(append(parts, jsonText(locator[literal:])), " + "), nil
}

// skipQuoted returns the index after the quoted text or the escape that begins at start. If none begins there, it
// returns start.
func skipQuoted(text string, start int) int {
	switch mark := text[start]; mark {
	case '\\':
		return min(start+2, len(text))
	case '"', '\'', '`':
		for at := start + 1; at < len(text); at++ {
			switch text[at] {
			case mark:
				return at + 1
			case '\\':
				at++
			}
		}
	}
	return start
}

// closingBrace finds the partner of the brace at start, or gives -1.
func closingBrace(text string, start int) int {
	depth := 0
	for at := start; at < len(text); at = max(skipQuoted(text, at), at+1) {
		switch text[at] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return at
			}
		}
	}
	return -1
}
