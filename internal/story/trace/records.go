package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// records streams the objects of a trace: those at the top level, however they
// are spread over lines, or the elements of one top-level array. Only one record
// is in memory at a time.
type records struct {
	source   io.Reader
	decoder  *jsontext.Decoder
	size     int64 // bytes handed to the decoder
	newlines int   // among them
	line     int   // of the error that each returned
	failure  error // of the source, before the decoder wrapped it
}

func newRecords(r io.Reader) *records {
	in := &records{source: r}
	in.decoder = jsontext.NewDecoder(in, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return in
}

// Read feeds the decoder, and counts what it feeds.
func (in *records) Read(p []byte) (int, error) {
	n, err := in.source.Read(p)
	in.newlines += countLines(p[:n])
	switch in.size += int64(n); {
	case in.size > MaxBytes:
		n, err = 0, errTooLarge
	case in.size-int64(n)-in.decoder.InputOffset() > maxRecord:
		n, err = 0, errLongRecord
	}
	if !errors.Is(err, io.EOF) {
		in.failure = err
	}
	return n, err
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// lineAt returns the line that is ahead bytes past the decoder's position.
func (in *records) lineAt(ahead int64) int {
	unread := in.decoder.UnreadBuffer()
	return 1 + in.newlines - countLines(unread[min(max(ahead, 0), int64(len(unread))):])
}

// each calls visit for every record, and stops at the first error.
func (in *records) each(visit func(object) error) error {
	listed := false
	for {
		kind := in.decoder.PeekKind()
		opens := kind == '[' && in.decoder.StackDepth() == 0
		if opens || kind == ']' {
			if _, err := in.decoder.ReadToken(); err != nil {
				return in.broken(err)
			}
			if opens && listed {
				in.line = in.lineAt(0)
				return errSeveral
			}
			listed = true
			continue
		}
		raw, err := in.decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return in.broken(err)
		}
		if err := visitRaw(raw, visit); err != nil {
			in.line = in.lineAt(0) - countLines(raw)
			return err
		}
	}
}

func visitRaw(raw []byte, visit func(object) error) error {
	switch {
	case len(raw) > maxRecord:
		return errLongRecord
	case jsjson.Count(raw) > story.MaxValues:
		return errManyValues
	}
	v, err := jsjson.Parse(raw)
	if syntax, ok := errors.AsType[*jsjson.SyntaxError](err); ok {
		return errors.New(syntax.Cause)
	}
	record, ok := v.(object)
	if !ok {
		return fmt.Errorf("expected a JSON object, found %s", jsjson.TypeName(v))
	}
	return visit(record)
}

func (in *records) broken(err error) error {
	if in.failure != nil {
		return in.failure
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		in.line = in.lineAt(int64(len(bytes.TrimRight(in.decoder.UnreadBuffer(), " \t\r\n"))))
		return errors.New("it is cut short: the JSON ends too early")
	}
	if !ok {
		return err
	}
	in.line = in.lineAt(syntax.ByteOffset - in.decoder.InputOffset())
	if syntax.Err.Error() == "exceeded max depth" { // the decoder's own, far past ours
		return fmt.Errorf("it is nested more than %d levels deep", jsjson.MaxDepth)
	}
	return fmt.Errorf("not JSON: %w", syntax.Err)
}
