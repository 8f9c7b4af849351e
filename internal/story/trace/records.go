package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/textfile"
)

// readText returns the text of a file, in UTF-8.
func readText(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(textfile.NewReader(r), MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("it is larger than the limit of %s for one run", textfile.Size(MaxBytes))
	}
	return data, err
}

// eachRecord calls visit for the objects of a trace: those at the top level, however they are spread
// over lines, or the elements of one top-level array. It stops at the first error, and gives its line.
func eachRecord(data []byte, visit func(object) error) (line int, err error) {
	if bad, ok := errors.AsType[*textfile.EncodingError](textfile.Check(data)); ok {
		return bad.Line, errors.New("this line " + bad.Cause())
	}
	// A fast path: a line of a log is usually one small object, which can be parsed in one pass.
	if len(data) <= story.MaxValues && bytes.HasPrefix(data, []byte("{")) && bytes.IndexByte(data, '\n') < 0 {
		if v, err := jsjson.Parse(data); err == nil {
			if err := visit(asObject(v)); err != nil {
				return 1, err
			}
			return 0, nil
		}
	}
	in := jsontext.NewDecoder(bytes.NewBuffer(data), jsjson.AsJavaScript)
	lineAt := func(offset int64) int { return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte{'\n'}) }
	for lists := 0; err == nil; {
		var raw []byte
		if kind := in.PeekKind(); kind == ']' || kind == '[' && in.StackDepth() == 0 {
			if _, err = in.ReadToken(); err == nil && lists == 2 {
				return lineAt(in.InputOffset()), errSeveral
			}
			lists++
		} else if raw, err = in.ReadValue(); err == nil {
			if err := visitRaw(raw, visit); err != nil {
				return lineAt(in.InputOffset() - int64(len(raw))), err
			}
		}
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return lineAt(int64(len(bytes.TrimRight(data, " \t\r\n")))), errors.New("it is cut short: the JSON ends too early")
	case !ok:
		return 0, nil
	case syntax.Err.Error() == "exceeded max depth": // the decoder's limit, which is far above jsjson.MaxDepth
		return lineAt(syntax.ByteOffset), fmt.Errorf("it is nested more than %d levels deep", jsjson.MaxDepth)
	}
	return lineAt(syntax.ByteOffset), fmt.Errorf("not JSON: %w", syntax.Err)
}

func visitRaw(raw []byte, visit func(object) error) error {
	switch {
	case len(raw) > MaxRecord:
		return errLongRecord
	case len(raw) > story.MaxValues && jsjson.Count(raw) > story.MaxValues:
		return errManyValues
	}
	v, err := jsjson.Parse(raw)
	if syntax, ok := errors.AsType[*jsjson.SyntaxError](err); ok {
		return errors.New(syntax.Cause)
	}
	if asObject(v) == nil {
		return fmt.Errorf("expected a JSON object, found %s", jsjson.TypeName(v))
	}
	return visit(asObject(v))
}
