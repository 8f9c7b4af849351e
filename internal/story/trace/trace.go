// Package trace reads runs that already happened from the files that agent
// frameworks write. What it cannot read is an error, never a run without calls.
package trace

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/suggest"
	"github.com/ethogram/ethogram/internal/textfile"
)

// Limits on the trace of one run, beside [story.MaxValues].
const (
	MaxBytes = 256 << 20
	// maxRecord limits one record, which is in memory several times over while it is read.
	maxRecord = 128 << 20
	maxCalls  = 250_000
)

// Options say how to read a trace.
type Options struct {
	// Format is one of [FormatNames], or "" to detect it.
	Format string
	// ErrorPattern marks results as errors in formats that have no flag for it; nil is the default.
	ErrorPattern *regexp.Regexp
}

// Check reports a format that does not exist.
func (o Options) Check() error {
	if o.Format == "" || slices.Contains(FormatNames(), o.Format) {
		return nil
	}
	return fmt.Errorf("unknown trace format %q%s (the formats are %s)", o.Format, suggest.Hint(o.Format, FormatNames()), strings.Join(FormatNames(), ", "))
}

// Read reads one run. source names the input in errors, which are INVALID_TRACE.
func Read(r io.Reader, source string, opts Options) (*story.Run, error) {
	return read(textfile.NewReader(r), fault.Problem{Source: source}, opts)
}

// A Line is the run on one line of a file, or why there is none.
type Line struct {
	Number int
	Run    *story.Run
	Err    error
}

// Lines reads a file that holds one run on each line that is not blank. A file
// with no such line yields one error.
func Lines(r io.Reader, source string, opts Options) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		scanner := bufio.NewScanner(textfile.NewReader(r))
		scanner.Buffer(nil, maxRecord)
		scanner.Split(longLines())
		place := fault.Problem{Source: source}
		empty := true
		for scanner.Scan() {
			place.Line++
			// Files joined with cat keep a byte-order mark at each seam.
			text := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte("\ufeff")))
			if len(text) == 0 {
				continue
			}
			empty = false
			run, err := read(bytes.NewReader(text), place, opts)
			if !yield(Line{place.Line, run, err}) {
				return
			}
		}
		place.Line++
		switch err := scanner.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			yield(Line{Number: place.Line, Err: Invalid(place, errLongRecord)})
		case err != nil:
			yield(Line{Number: place.Line, Err: Invalid(place, err)})
		case empty:
			yield(Line{Err: Invalid(fault.Problem{Source: source}, errEmpty)})
		}
	}
}

// longLines is [bufio.ScanLines], less its search from the line's start after every read from a pipe.
func longLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

var (
	errEmpty      = errors.New("it is empty, so it holds no conversation")
	errTooLarge   = fmt.Errorf("it is larger than the limit of %s for one run", textfile.Size(MaxBytes))
	errLongRecord = fmt.Errorf("one JSON value or line in it is larger than the limit of %s; write a message or an export on each line", textfile.Size(maxRecord))
	errManyValues = fmt.Errorf("it holds more than the limit of %d JSON values, in one record or in all of its calls", story.MaxValues)
	errSeveral    = errors.New("a second run starts here; if the file holds one run a line, use --lines")
	errUnknown    = errors.New("it is in no known format (" + strings.Join(FormatNames(), ", ") + ")")
)

// read reads decoded text. If place has a line, the text is that line of its file.
func read(r io.Reader, place fault.Problem, opts Options) (*story.Run, error) {
	in := newRecords(r)
	d := &detector{rec: newRecorder(opts)}
	if err := in.each(d.read); err != nil {
		if place.Line == 0 {
			place.Line = in.line
		}
		return nil, Invalid(place, err)
	}
	if err := d.finish(); err != nil {
		return nil, Invalid(place, err)
	}
	run, err := d.rec.finished()
	if err != nil {
		return nil, Invalid(place, err)
	}
	return run, nil
}

// Invalid returns the INVALID_TRACE error for a cause.
func Invalid(place fault.Problem, cause error) error {
	err := fault.New(story.CodeInvalidTrace, "the trace cannot be read").
		WithRemedy("A trace is a whole run, in one of the formats that `ethogram story check --help` lists.")
	if inner, ok := errors.AsType[*fault.Error](cause); ok && len(inner.Problems) > 0 {
		for _, p := range inner.Problems {
			p.Source, p.Line = place.Source, place.Line
			err.Problems = append(err.Problems, p)
		}
		return err
	}
	place.Cause = cause.Error()
	return err.WithProblems(place)
}
