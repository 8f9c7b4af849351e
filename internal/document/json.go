package document

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// JSON parses decoded text that holds one JSON value. Every error is a *[fault.Error].
func JSON(source, text string, opts Options) (*Document, error) {
	data := []byte(text)
	if jsjson.Count(data) > maxValues {
		cause := fmt.Sprintf("it has more than the limit of %d values; split it, or keep bulky data in another file", maxValues)
		return nil, jsonError(source, text, 0, fault.Problem{Cause: cause, Rule: cause})
	}
	value, err := jsjson.Parse(data)
	if syntax, ok := errors.AsType[*jsjson.SyntaxError](err); ok {
		hint := jsonHint(text, syntax.Offset)
		p := fault.Problem{Kind: fault.Syntax, Cause: syntax.Cause + hint, Rule: "is not valid JSON" + hint}
		if syntax.TooDeep {
			p.Kind = fault.TooDeep
		}
		return nil, jsonError(source, text, syntax.Offset, p)
	}
	if !opts.LastKeyWins {
		err := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowInvalidUTF8(true)).SkipValue()
		if repeat, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return nil, jsonError(source, text, int(repeat.ByteOffset), repeated(repeat.JSONPointer.LastToken()))
		}
	}
	locate := func(path []string, key bool) (int, int) { return position(text, jsonOffset(text, path, key)) }
	return &Document{Source: source, Value: value, locate: locate}, nil
}

func jsonError(source, text string, offset int, p fault.Problem) error {
	p.Source = source
	p.Line, p.Column = position(text, offset)
	return invalid(p)
}

// jsonHint names the habits from other formats that JSON does not allow.
func jsonHint(text string, offset int) string {
	rest := text[min(offset, len(text)):]
	next := strings.TrimLeft(rest, ", \t\r\n")
	switch {
	case strings.TrimSpace(text) == "":
		return " (it is empty)"
	case strings.HasPrefix(rest, "/"), strings.HasPrefix(rest, "#"):
		return " (JSON has no comments)"
	case strings.HasPrefix(rest, "'"), strings.HasPrefix(rest, "“"), strings.HasPrefix(rest, "”"):
		return ` (JSON strings take straight double quotes)`
	case strings.HasPrefix(rest, ",") && (strings.HasPrefix(next, "}") || strings.HasPrefix(next, "]")):
		return " (remove the trailing comma)"
	}
	return ""
}

func position(text string, offset int) (line, column int) {
	before := text[:min(offset, len(text))]
	return strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:]) + 1
}

// jsonOffset returns the byte offset of the value at path in valid JSON, or of its key if key is set. It reads the
// text again, because problems are too rare to justify storing every position.
func jsonOffset(text string, path []string, key bool) int {
	dec := jsontext.NewDecoder(strings.NewReader(text), jsjson.AsJavaScript)
	next := func() int {
		return len(text) - len(strings.TrimLeft(text[dec.InputOffset():], " \t\r\n,:"))
	}
	keyOffset := next()
	for _, step := range path {
		container := next()
		opening, err := dec.ReadToken()
		kind := opening.Kind()
		if err != nil || (kind != '{' && kind != '[') {
			return container
		}
		for i := 0; ; i++ {
			if k := dec.PeekKind(); k == '}' || k == ']' || k == 0 {
				return container
			}
			keyOffset = next()
			name := strconv.Itoa(i)
			if kind == '{' {
				token, _ := dec.ReadToken()
				name = token.String()
			}
			if name == step {
				break
			}
			_ = dec.SkipValue()
		}
	}
	if key {
		return keyOffset
	}
	return next()
}

func repeated(key string) fault.Problem {
	return fault.Problem{Kind: fault.Syntax, Cause: "the key " + Show(key) + " appears twice; keep one", Rule: "a key appears twice; keep one"}
}
