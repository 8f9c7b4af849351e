// Package textfile reads text as people really save it: UTF-8 with or without a
// byte-order mark, or the UTF-16 that PowerShell and Notepad write.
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
)

// An Encoding is the way a file's text is stored.
type Encoding struct {
	bom   string
	utf16 encoding.Encoding // nil for UTF-8
}

var (
	littleEndian = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	bigEndian    = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	marked       = []Encoding{{"\xEF\xBB\xBF", nil}, {"\xFF\xFE", littleEndian}, {"\xFE\xFF", bigEndian}}
)

// detect reads the first bytes. With no mark, UTF-16 shows by the zero half of an ASCII character.
func detect(head []byte) Encoding {
	for _, e := range marked {
		if bytes.HasPrefix(head, []byte(e.bom)) {
			return e
		}
	}
	switch {
	case len(head) >= 2 && head[0] != 0 && head[1] == 0:
		return Encoding{utf16: littleEndian}
	case len(head) >= 2 && head[0] == 0 && head[1] != 0:
		return Encoding{utf16: bigEndian}
	}
	return Encoding{}
}

// Encode is the inverse of [Decode]. The zero Encoding is plain UTF-8.
func (e Encoding) Encode(text string) []byte {
	if e.utf16 != nil {
		text, _ = e.utf16.NewEncoder().String(text) // every rune has a UTF-16 form
	}
	return []byte(e.bom + text)
}

// An EncodingError reports bytes that are not text in the file's encoding.
type EncodingError struct {
	Line int // counted from 1
}

func (e *EncodingError) Error() string {
	return fmt.Sprintf("line %d is not valid UTF-8 or UTF-16; save the file as UTF-8", e.Line)
}

// Decode returns the text without its byte-order mark. With an *[EncodingError] the text
// is still returned, for callers that can do without the damaged part: bad UTF-8 bytes stay
// in it as they are, and bad UTF-16 becomes U+FFFD.
func Decode(data []byte) (string, Encoding, error) {
	e := detect(data)
	body := data[len(e.bom):]
	if e.utf16 == nil {
		if utf8.Valid(body) {
			return string(body), e, nil
		}
		return string(body), e, &EncodingError{Line: firstBadLine(body)}
	}
	text, _ := e.utf16.NewDecoder().Bytes(body) // replaces, never fails
	if !bytes.Equal(e.Encode(string(text)), data) {
		before, _, _ := bytes.Cut(text, []byte("\uFFFD"))
		return string(text), e, &EncodingError{Line: bytes.Count(before, []byte("\n")) + 1}
	}
	return string(text), e, nil
}

func firstBadLine(data []byte) int {
	n := 0
	for line := range bytes.Lines(data) {
		if n++; !utf8.Valid(line) {
			break
		}
	}
	return n
}

// NewReader returns r's text as UTF-8 with no byte-order mark, for input too large to
// hold whole. It does not check the bytes.
func NewReader(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	head, _ := buffered.Peek(3) // an error comes back on the first Read
	e := detect(head)
	_, _ = buffered.Discard(len(e.bom))
	if e.utf16 == nil {
		return buffered
	}
	return e.utf16.NewDecoder().Reader(buffered)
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
