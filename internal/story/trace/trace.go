// Package trace reads runs that already happened from the files that agent
// frameworks write. What it cannot read is an error, never a run without calls.
package trace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/suggest"
	"github.com/ethogram/ethogram/internal/textfile"
)

// Limits on the trace of one run. [story.MaxValues] applies too.
const (
	MaxBytes = 256 << 20
	// MaxRecord limits one record, which is in memory several times over while it is read.
	MaxRecord = 128 << 20
	maxCalls  = 250_000
)

// Options say how to read a trace.
type Options struct {
	// Format is one of [FormatNames], or "" to detect it.
	Format string
	// ErrorPattern marks results as errors in formats that have no flag for it; nil is the default.
	ErrorPattern *regexp.Regexp
	// Split is one of [Splits], or "" to judge the spans of a file both together and apart.
	Split string
	// Beside, unless nil, is the trace's folder, where Claude Code keeps the transcripts of subagents.
	Beside fs.FS
}

// What makes one run, in a file of spans.
const (
	SplitTrace        = "trace"
	SplitConversation = "conversation"
	SplitFile         = "file"
)

// Splits are the values of [Options.Split].
var Splits = []string{SplitTrace, SplitConversation, SplitFile}

// Check reports a format or a way to split that does not exist.
func (o Options) Check() error {
	if o.Split != "" && !slices.Contains(Splits, o.Split) {
		return fmt.Errorf("cannot split by %q (the choices are %s)", o.Split, strings.Join(Splits, ", "))
	}
	names := FormatNames()
	if slices.ContainsFunc(names, o.allows) {
		return nil
	}
	return fmt.Errorf("unknown trace format %q%s (the formats are %s)", o.Format, suggest.Hint(o.Format, names), strings.Join(names, ", "))
}

func (o Options) allows(format string) bool { return o.Format == "" || o.Format == format }

// A Part is one of the runs in a file, or why it cannot be read. Errors are INVALID_TRACE.
type Part struct {
	Line int    // set by [ReadLine]
	Name string // set if the file or the line holds several runs
	// If Err is set, Run is nil or holds what came before the fault. Use that for [story.Story.AlreadyFailed], never for a verdict.
	Run *story.Run
	Err error
	// Replayed says that the model's answers came from a recording.
	Replayed bool
	// Contract is that of the Story that made the run, in a report of `story run`.
	Contract *jsjson.Object
}

// Read reads a trace that is one run, and returns what its [Part] holds. source names the input in errors.
func Read(r io.Reader, source string, opts Options) (*story.Run, error) {
	parts := ReadAll(r, source, opts)
	if len(parts) > 1 {
		return nil, Invalid(fault.Problem{Source: source}, fmt.Errorf("it holds %d runs", len(parts)))
	}
	return parts[0].Run, parts[0].Err
}

// ReadAll reads the runs of a trace. There is at least one Part.
func ReadAll(r io.Reader, source string, opts Options) []Part {
	data, err := readText(r)
	return read(data, err, fault.Problem{Source: source}, opts)
}

// ReadLine reads the runs on one line of a file that has a trace on each line. There is at least one Part.
func ReadLine(line textfile.Line, source string, opts Options) []Part {
	if _, tooLong := errors.AsType[*textfile.SizeError](line.Err); tooLong {
		line.Err = errLongRecord
	}
	return read(line.Text, line.Err, fault.Problem{Source: source, Line: line.Number}, opts)
}

var (
	errEmpty      = errors.New("it is empty, so it holds no conversation")
	errLongRecord = fmt.Errorf("one JSON value or line in it is larger than the limit of %s; write a message or an export on each line",
		textfile.Size(MaxRecord))
	errManyValues = fmt.Errorf("it holds more than the limit of %d JSON values, in one record or in all of its calls", story.MaxValues)
	errSeveral    = errors.New("a second run starts here; if the file holds one run a line, use --lines")
	errUnknown    = errors.New("it is in no known format")
)

// read returns the runs in data, or problem as the only Part if it is set. If place has a line, data is that line of its file.
func read(data []byte, problem error, place fault.Problem, opts Options) []Part {
	number, parts := place.Line, []Part{{Err: problem}}
	if problem == nil {
		parts = readOwn(data, opts)
	}
	if parts == nil {
		d := &detector{recorder: newRecorder(opts)}
		if line, err := eachRecord(data, d.read); err != nil {
			place.Line, d.err = cmp.Or(number, line), err
		}
		parts = d.finish()
	}
	for i, part := range parts {
		if parts[i].Line = number; part.Err != nil {
			parts[i].Err = Invalid(place, part.Err)
		}
	}
	return parts
}

// Invalid returns the INVALID_TRACE error for a cause.
func Invalid(place fault.Problem, cause error) error {
	err := fault.New(story.CodeInvalidTrace, "the trace cannot be read").
		WithRemedy("A trace is a whole run, in one of the formats that `ethogram story check --help` lists.")
	if inner, ok := errors.AsType[*fault.Error](cause); ok && len(inner.Problems) > 0 {
		for _, p := range inner.Problems {
			p.Source, p.Line = place.Source, cmp.Or(place.Line, p.Line)
			err.Problems = append(err.Problems, p)
		}
		return err
	}
	place.Cause = cause.Error()
	return err.WithProblems(place)
}
