package jsjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deeply arrays and objects may nest in parsed text.
const MaxDepth = 512

// AsJavaScript makes the JSON library accept what JSON.parse does: repeated keys and lone surrogates.
var AsJavaScript = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// A SyntaxError reports text that is not one JSON value.
type SyntaxError struct {
	Offset  int // in bytes from the start of the text
	Cause   string
	TooDeep bool // it is nested past [MaxDepth]
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("invalid JSON at byte %d: %s", e.Offset, e.Cause)
}

// Parse reads exactly one JSON value. As in JavaScript, a repeated key keeps its
// first position and its last value. Lone surrogates and bytes that are not UTF-8
// become U+FFFD. The error is a *[SyntaxError].
func Parse(data []byte) (any, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), AsJavaScript)
	v, err := parseValue(dec)
	if err != nil {
		return nil, syntaxError(err, int(dec.InputOffset()), len(data))
	}
	if rest := bytes.TrimLeft(data[dec.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return nil, &SyntaxError{Offset: len(data) - len(rest), Cause: "more text follows the value"}
	}
	return v, nil
}

// Count returns the number of values in JSON text, at every depth. It builds none of them:
// dense text takes many times its size once parsed. For text that is not JSON it is a guess.
func Count(data []byte) int {
	count, inString := 1, false
	var previous byte // white space aside
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString, previous = !inString, c
		case inString || c <= ' ':
		default:
			if c == ',' || c == '[' || c == '{' {
				count++
			} else if (c == ']' || c == '}') && (previous == '[' || previous == '{') {
				count-- // it was empty
			}
			previous = c
		}
	}
	return count
}

func syntaxError(err error, offset, size int) *SyntaxError {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &SyntaxError{Offset: size, Cause: "the text ends too early"}
	}
	if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok && syntactic.Err != nil {
		return &SyntaxError{Offset: int(syntactic.ByteOffset), Cause: syntactic.Err.Error()}
	}
	return &SyntaxError{Offset: offset, Cause: err.Error(), TooDeep: errors.Is(err, errTooDeep)}
}

var errTooDeep = fmt.Errorf("nested more than %d levels deep", MaxDepth)

func parseValue(dec *jsontext.Decoder) (any, error) {
	tok, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	if dec.StackDepth() > MaxDepth {
		return nil, errTooDeep
	}
	switch tok.Kind() {
	case 'n':
		return nil, nil
	case 't', 'f':
		return tok.Bool(), nil
	case '0':
		return json.Number(tok.String()), nil
	case '[':
		return parseArray(dec)
	case '{':
		return parseObject(dec)
	default:
		return tok.String(), nil
	}
}

func parseArray(dec *jsontext.Decoder) (any, error) {
	items := []any{}
	for dec.PeekKind() != ']' {
		v, err := parseValue(dec)
		if err != nil {
			return nil, err
		}
		items = append(items, v)
	}
	_, err := dec.ReadToken()
	return items, err
}

func parseObject(dec *jsontext.Decoder) (any, error) {
	o := &Object{}
	for dec.PeekKind() != '}' {
		tok, err := dec.ReadToken()
		if err != nil {
			return nil, err
		}
		key := tok.String()
		v, err := parseValue(dec)
		if err != nil {
			return nil, err
		}
		o.Set(key, v)
	}
	_, err := dec.ReadToken()
	return o, err
}
