// Package textfile reads text as people really save it: UTF-8 with or without a byte-order
// mark, or the UTF-16 with a mark that PowerShell and Notepad write. It guesses no encoding.
// Line ends are left as they are, so that a file can be edited in place.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An Encoding is the byte-order mark that a file had, for writing it back. The zero Encoding is none.
type Encoding struct{ mark string }

// encoders write the mark that is their key.
var encoders = map[string]encoding.Encoding{
	"\xEF\xBB\xBF": unicode.UTF8BOM,
	"\xFF\xFE":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xFE\xFF":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

// Encode is the inverse of [Decode].
func (e Encoding) Encode(text string) []byte {
	if e.mark == "" || text == "" {
		return []byte(e.mark + text)
	}
	data, _ := encoders[e.mark].NewEncoder().Bytes([]byte(text)) // every rune has a form in each
	return data
}

// An EncodingError reports bytes that are not text.
type EncodingError struct {
	Line int  // counted from 1
	NUL  bool // the only fault is a NUL byte, as is common in UTF-16 with no byte-order mark
}

// Cause is the error without its line.
func (e *EncodingError) Cause() string {
	if e.NUL {
		return "holds a NUL byte, so it is not text; save the file as UTF-8"
	}
	return "is not valid UTF-8; save the file as UTF-8"
}

func (e *EncodingError) Error() string { return fmt.Sprintf("line %d %s", e.Line, e.Cause()) }

// Decode returns the text without its byte-order mark. With an *[EncodingError] the text is still
// returned, bad bytes included, for callers that only show it. Half of a UTF-16 character becomes U+FFFD.
func Decode(data []byte) (string, Encoding, error) {
	var e Encoding
	for mark := range encoders {
		if bytes.HasPrefix(data, []byte(mark)) {
			e.mark = mark
		}
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // bad input is replaced, so there is no error
	return string(text), e, Check(text)
}

// NewReader returns r's text without its byte-order mark, for input too large to hold whole.
// Give [Check] each record that is read.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(bufio.NewReaderSize(r, 1<<16), unicode.BOMOverride(transform.Nop))
}

// Check returns an *[EncodingError] unless text is UTF-8 with no NUL.
func Check(text []byte) error {
	valid := utf8.Valid(text)
	if valid && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	bad := &EncodingError{NUL: valid}
	for line := range bytes.Lines(text) {
		if bad.Line++; !utf8.Valid(line) || valid && bytes.IndexByte(line, 0) >= 0 {
			break
		}
	}
	return bad
}

// IsControl reports whether r is an ASCII control character other than a tab or a line end.
func IsControl(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0x7F }

// A SizeError reports input over its limit.
type SizeError struct {
	Limit int64 // in bytes
}

func (e *SizeError) Error() string { return "larger than the limit of " + Size(e.Limit) }

// Size formats a limit in bytes the way the documentation writes it.
func Size(n int64) string {
	switch {
	case n >= 1<<30 && n%(1<<30) == 0:
		return fmt.Sprintf("%d GiB", n>>30)
	case n >= 1<<20 && n%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", n>>20)
	case n >= 1<<10 && n%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}

// ReadAll returns r's bytes, or a *[SizeError] as soon as there are more than limit.
func ReadAll(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err == nil && int64(len(data)) > limit {
		return nil, &SizeError{limit}
	}
	return data, err
}

// ReadFile returns the bytes of a file of at most limit bytes. Every error is an *[os.PathError].
func ReadFile(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := ReadAll(f, limit)
	if _, over := errors.AsType[*SizeError](err); over {
		return nil, &os.PathError{Op: "read", Path: path, Err: err}
	}
	return data, err
}

// Read is [ReadFile] and then [Decode].
func Read(path string, limit int64) (string, error) {
	data, err := ReadFile(path, limit)
	if err != nil {
		return "", err
	}
	text, _, err := Decode(data)
	if err != nil {
		return "", &os.PathError{Op: "read", Path: path, Err: err}
	}
	return text, nil
}
