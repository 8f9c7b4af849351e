package notebook

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/textfile"
)

// A Document is a Markdown file with frontmatter.
type Document struct {
	Frontmatter *jsjson.Object `json:"frontmatter"`
	Body        string         `json:"body"`
}

// A ParseError says why a file cannot be read.
type ParseError struct {
	Line  int    `json:"line"` // counted from 1; 0 when the cause is the whole file
	Cause string `json:"cause"`
}

func (e *ParseError) Error() string { return e.In("").String() }

// In places the error in a file.
func (e *ParseError) In(path string) fault.Problem {
	return fault.Problem{Source: path, Line: e.Line, Cause: e.Cause}
}

// AsParseError returns err as the reason that a file cannot be read.
func AsParseError(err error) *ParseError {
	if parseErr, ok := errors.AsType[*ParseError](err); ok {
		return parseErr
	}
	return &ParseError{Cause: err.Error()}
}

// decodeExactly reads a file that may be written back. Half of a UTF-16 character is an error, since it would be lost.
func decodeExactly(data []byte) (string, textfile.Encoding, error) {
	text, encoding, err := textfile.Decode(data)
	if before, _, replaced := strings.Cut(text, "\ufffd"); replaced && !bytes.Equal(encoding.Encode(text), data) {
		err = &textfile.EncodingError{Line: strings.Count(before, "\n") + 1}
	}
	return text, encoding, err
}

func encodingError(err error) error {
	if bad, ok := errors.AsType[*textfile.EncodingError](err); ok {
		return &ParseError{Line: bad.Line, Cause: "this line " + bad.Cause()}
	}
	return err
}

// onlyNULs reports whether a file's only fault is that it holds NULs.
// Such a file can be sound, since a tool writes any NULs that are in its arguments.
func onlyNULs(err error) bool {
	bad, ok := errors.AsType[*textfile.EncodingError](err)
	return ok && bad.NUL
}

// A source is a document's text in three parts that join to give it back exactly.
type source struct {
	head     string // up to and including the opening fence
	block    string // the frontmatter; for JSON, with its braces
	tail     string // the closing fence and the body
	isJSON   bool
	encoding textfile.Encoding
}

func isFence(line string) bool {
	line = strings.TrimRightFunc(line, isSpace)
	return len(line) >= 3 && strings.Trim(line, "-") == ""
}

func split(data []byte) (source, error) {
	text, encoding, err := decodeExactly(data)
	if err != nil && (!onlyNULs(err) || !strings.HasPrefix(text, "---")) { // UTF-16 would have them in the fence
		return source{}, encodingError(err)
	}
	opening := strings.TrimLeftFunc(text, isSpace)
	first, _, rest := cutLine(opening)
	s := source{head: text[:len(text)-len(rest)], encoding: encoding}
	line := max(1, countLines(s.head))
	if s.isJSON = strings.TrimRightFunc(first, isSpace) == "{"; s.isJSON {
		s.head = text[:len(text)-len(opening)]
	} else if !isFence(first) {
		return source{}, &ParseError{line, "the file has no frontmatter; start it with a line of ---"}
	}
	for rest != "" {
		next, _, after := cutLine(rest)
		if s.isJSON && strings.TrimRightFunc(next, isSpace) == "}" {
			s.block, s.tail = text[len(s.head):len(text)-len(after)], after
			return s, nil
		}
		if !s.isJSON && isFence(next) {
			s.block, s.tail = text[len(s.head):len(text)-len(rest)], rest
			return s, nil
		}
		rest = after
	}
	closing := "---"
	if s.isJSON {
		closing = "}"
	}
	return source{}, &ParseError{line, "the frontmatter that starts here never ends; close it with a line of " + closing}
}

func (s source) bytes() []byte { return s.encoding.Encode(s.head + s.block + s.tail) }

// linesBefore is what to add to a line of the block to get a line of the file.
func (s source) linesBefore() int {
	return countLines(s.head+".") - 1
}

func (s source) body() string {
	body := s.tail
	if !s.isJSON {
		_, _, body = cutLine(body)
	}
	if lineEnd(s.head+s.block) == "\r" {
		body = strings.ReplaceAll(strings.ReplaceAll(body, "\r\n", "\n"), "\r", "\n")
	}
	return cleanBody(body)
}

func cleanBody(body string) string {
	return trimBody(strings.ReplaceAll(body, "\r\n", "\n"))
}

// Parse reads a document. The error is a *[ParseError].
func Parse(data []byte) (Document, error) {
	s, err := split(data)
	if err != nil {
		return Document{}, err
	}
	frontmatter, err := s.frontmatter()
	if err != nil {
		return Document{}, err
	}
	return Document{frontmatter, s.body()}, nil
}

// Encode returns the document's file, or says why it would not read back whole.
func (d Document) Encode() ([]byte, error) {
	const remedy = "Keep bulky data in a file of its own and link to it."
	// This comes first, since indentation can make the file a hundred times the size of its text.
	if excess := overLimit(d.Frontmatter, "the record", MaxWriteBytes); excess != "" {
		return nil, fault.New(fault.TooLarge, "%s", excess).WithRemedy(remedy)
	}
	var w yamlWriter
	w.WriteString("---\n")
	w.mapping(d.Frontmatter, "")
	w.WriteString("---\n")
	if body := cleanBody(d.Body); body != "" {
		w.WriteString("\n" + body + "\n")
	}
	if w.Len() > MaxWriteBytes {
		return nil, fault.New(fault.TooLarge, "the record would take %d bytes, over the limit of %s", w.Len(), textfile.Size(MaxWriteBytes)).
			WithRemedy(remedy)
	}
	data := []byte(w.String())
	if _, err := Parse(data); err != nil {
		return nil, fault.New(CodeValidation, "the record would not read back: %s", AsParseError(err).Cause)
	}
	return data, nil
}

// Value returns a frontmatter value, or nil if the key is absent.
func (d Document) Value(key string) any {
	value, _ := d.Frontmatter.Get(key)
	return value
}

// Text returns a frontmatter value as [Display] does.
func (d Document) Text(key string) string { return Display(d.Value(key)) }

// Display returns a value as text: a string as it is, null as nothing and
// anything else as JSON. A hand-typed `id: 42` is thus found as "42".
func Display(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	}
	data, err := jsjson.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(data)
}

// HashBody names a body, so that an experiment can note which one it tested.
func (d Document) HashBody() string { return Revision([]byte(d.Body)) }
