package jsjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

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
	p := parsers.Get().(*parser)
	defer p.release()
	dec := &p.dec
	p.text = *bytes.NewBuffer(data)
	dec.Reset(&p.text, AsJavaScript)
	v, err := p.value()
	if err != nil {
		return nil, syntaxError(err, int(dec.InputOffset()), len(data))
	}
	if rest := bytes.TrimLeft(data[dec.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return nil, &SyntaxError{Offset: len(data) - len(rest), Cause: "more text follows the value"}
	}
	return v, nil
}

// Count returns the number of values in JSON text, at every depth. It does not build the values, so a caller can
// refuse text that would take too much memory to parse. For invalid JSON the count is only an estimate.
func Count(data []byte) int {
	count, inString := 1, false
	var previous byte // the last byte that was not white space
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
				count-- // an empty array or object has no first member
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

// A parser holds the buffers that parsing needs. Parsers are pooled, so that the buffers are reused.
type parser struct {
	dec      jsontext.Decoder
	text     bytes.Buffer
	unquoted []byte
	// keys and values are stacks of the members of unfinished objects and arrays. When an object or array ends, its
	// members are copied to slices of the exact size.
	keys   []string
	values []any
	// strings and numbers cache recent short values by hash, because most texts repeat a few keys and values.
	strings, numbers [512]any
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

// A value longer than maxRecent bytes is not cached. A parser with a buffer larger than maxRoom is not reused.
const (
	maxRecent = 32
	maxRoom   = 1 << 16
)

func (p *parser) release() {
	if max(cap(p.unquoted), cap(p.values)) > maxRoom || len(p.keys)+len(p.values) > 0 {
		return
	}
	p.text = bytes.Buffer{}
	p.dec.Reset(&p.text)
	parsers.Put(p)
}

func (p *parser) value() (any, error) {
	switch p.dec.PeekKind() {
	case '"':
		text, err := p.string()
		return recent[string](&p.strings, text), err
	case '0':
		text, err := p.dec.ReadValue()
		return recent[json.Number](&p.numbers, text), err
	}
	tok, err := p.dec.ReadToken()
	if err != nil {
		return nil, err
	}
	if p.dec.StackDepth() > MaxDepth {
		return nil, errTooDeep
	}
	switch tok.Kind() {
	case 't', 'f':
		return tok.Bool(), nil
	case '[':
		return p.array()
	case '{':
		return p.object()
	}
	return nil, nil
}

// string reads a string. Its bytes are valid until the next read.
func (p *parser) string() ([]byte, error) {
	quoted, err := p.dec.ReadValue()
	if err != nil {
		return nil, err
	}
	if text := quoted[1 : len(quoted)-1]; bytes.IndexByte(text, '\\') < 0 && utf8.Valid(text) {
		return text, nil
	}
	p.unquoted, _ = jsontext.AppendUnquote(p.unquoted[:0], quoted) // on an error, the bad characters become U+FFFD
	return p.unquoted, nil
}

func (p *parser) key() (string, error) {
	if p.dec.PeekKind() != '"' { // not a string, so ReadToken returns the syntax error
		_, err := p.dec.ReadToken()
		return "", err
	}
	text, err := p.string()
	return recent[string](&p.strings, text).(string), err
}

// recent returns text as a T. If the cache kept already holds that value, recent returns it without allocating.
func recent[T ~string](kept *[512]any, text []byte) any {
	if len(text) == 0 || len(text) > maxRecent {
		return T(text)
	}
	// A few bytes make a good enough hash, since a clash costs only an allocation.
	hash := len(text) + 7*int(text[0]) + 31*int(text[len(text)/2]) + 131*int(text[len(text)-1])
	slot := &kept[hash%len(kept)]
	if known, ok := (*slot).(T); !ok || string(known) != string(text) {
		*slot = T(text)
	}
	return *slot
}

// sized returns an empty object with room for some keys. A small one takes one allocation, not three.
func sized(keys int) *Object {
	const small = 4
	switch {
	case keys == 0:
		return &Object{}
	case keys > small:
		return &Object{keys: make([]string, 0, keys), values: make([]any, 0, keys)}
	}
	whole := &struct {
		Object
		keyRoom   [small]string
		valueRoom [small]any
	}{}
	whole.keys, whole.values = whole.keyRoom[:0], whole.valueRoom[:0]
	return &whole.Object
}

func (p *parser) array() (any, error) {
	first := len(p.values)
	for p.dec.PeekKind() != ']' {
		v, err := p.value()
		if err != nil {
			return nil, err
		}
		p.values = append(p.values, v)
	}
	items := append(make([]any, 0, len(p.values)-first), p.values[first:]...)
	p.values = slices.Delete(p.values, first, len(p.values))
	_, err := p.dec.ReadToken()
	return items, err
}

func (p *parser) object() (any, error) {
	firstKey, first := len(p.keys), len(p.values)
	for p.dec.PeekKind() != '}' {
		key, err := p.key()
		if err != nil {
			return nil, err
		}
		v, err := p.value()
		if err != nil {
			return nil, err
		}
		p.keys, p.values = append(p.keys, key), append(p.values, v)
	}
	o := sized(len(p.values) - first)
	for i, key := range p.keys[firstKey:] {
		o.Set(key, p.values[first+i])
	}
	p.keys, p.values = slices.Delete(p.keys, firstKey, len(p.keys)), slices.Delete(p.values, first, len(p.values))
	_, err := p.dec.ReadToken()
	return o, err
}
