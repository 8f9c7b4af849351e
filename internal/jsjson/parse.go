package jsjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deeply arrays and objects may nest in parsed text.
const MaxDepth = 512

// A SyntaxError reports text that is not one JSON value.
type SyntaxError struct {
	Offset int // in bytes from the start of the text
	Cause  string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("invalid JSON at byte %d: %s", e.Offset, e.Cause)
}

// Parse reads exactly one JSON value. As in JavaScript, a repeated key keeps its
// first position and its last value. Lone surrogates and bytes that are not UTF-8
// become U+FFFD. The error is a *[SyntaxError].
func Parse(data []byte) (any, error) {
	dec := newDecoder(data)
	v, err := parseValue(dec)
	if err != nil {
		return nil, syntaxError(err, int(dec.InputOffset()), len(data))
	}
	if rest := bytes.TrimLeft(data[dec.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return nil, &SyntaxError{len(data) - len(rest), "more text follows the value"}
	}
	return v, nil
}

// Exceeds reports whether JSON text holds more than limit values. It builds none of them:
// dense text takes a hundred times its size once parsed.
func Exceeds(data []byte, limit int) bool {
	if len(data) <= limit {
		return false
	}
	dec := newDecoder(data)
	for count := 0; count <= limit; {
		parent, members := dec.StackIndex(dec.StackDepth())
		tok, err := dec.ReadToken()
		if err != nil {
			return false
		}
		if isKey := parent == '{' && members%2 == 0; !isKey && tok.Kind() != ']' {
			count++
		}
	}
	return true
}

func newDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func syntaxError(err error, offset, size int) *SyntaxError {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &SyntaxError{size, "the text ends too early"}
	}
	if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok && syntactic.Err != nil {
		return &SyntaxError{int(syntactic.ByteOffset), syntactic.Err.Error()}
	}
	return &SyntaxError{offset, err.Error()}
}

func parseValue(dec *jsontext.Decoder) (any, error) {
	tok, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	if dec.StackDepth() > MaxDepth {
		return nil, fmt.Errorf("nested more than %d levels deep", MaxDepth)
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
