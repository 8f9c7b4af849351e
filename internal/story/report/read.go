package report

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/textfile"
)

// maxSize limits a JSON report that is read.
const maxSize = 1 << 30

// beginning matches the first bytes that each report format's writer produces.
var beginning = lazy.Regexp(`^(\{\s*"schemaVersion": ?\d+,\s*"project": ?".*",\s*"revision": ?"|` + markdownMark +
	`|<\?xml .*\?>\n<testsuites name=|<!doctype html>(\n.*){1,8} · Ethogram story</title>)`)

// IsReport reports whether a file that starts with these bytes is a report, in any format.
func IsReport(start []byte) bool {
	const enough = 2 << 10
	return beginning().Match(start[:min(len(start), enough)])
}

// Read reads a whole JSON report, of this release or an earlier one.
func Read(path string) (*Report, error) { return readFile("report", path, Parse) }

// readFile opens a JSON report and parses it. role is the file's name in errors: "report" or "baseline".
func readFile[T any](role, path string, parse func(io.Reader) (*T, error)) (*T, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the %s: %w; make one with --report json=FILE", role, err)
	}
	defer file.Close()
	in := &io.LimitedReader{R: file, N: maxSize + 1}
	text := bufio.NewReader(textfile.NewReader(in))
	// Every report starts with ASCII, so the first bytes reveal a wrong encoding.
	if head, _ := text.Peek(len(`{"schemaVersion"`)); textfile.Check(head) != nil {
		return nil, fmt.Errorf("the %s %s: %w", role, path, textfile.Check(head))
	}
	parsed, err := parse(text)
	switch {
	case in.N == 0:
		return nil, fmt.Errorf("the %s %s is %w; make one with fewer Stories or repeats", role, path, &textfile.SizeError{Limit: maxSize})
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("the %s %s is empty or cut short; fetch it again, or make a new one with --report json=FILE", role, path)
	case err != nil:
		return nil, fmt.Errorf("the %s %s is not a report from --report json=FILE: %w", role, path, err)
	}
	return parsed, nil
}

var readOptions = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true), // JavaScript's strings may hold half of a surrogate pair
	json.WithUnmarshalers(json.UnmarshalFromFunc(func(in *jsontext.Decoder, m *story.Matcher) error {
		err := json.UnmarshalDecode(in, &m.Raw) // the matcher is only displayed, so it is not compiled
		m.Kind = jsjson.Field[string](m.Raw, "kind")
		return err
	})),
)

// checkVersion returns an error if a file is not a report that this release can read. err is the decoder's error,
// or nil. A newer version is reported in place of err, because it is the likely cause.
func checkVersion(version int, hasStories bool, err error) error {
	switch {
	case version > SchemaVersion:
		return fmt.Errorf("its schemaVersion is %d, and this release reads %d", version, SchemaVersion)
	case err == nil && (version != SchemaVersion || !hasStories):
		return errors.New("it has no schemaVersion or no stories")
	}
	return err
}

// Parse reads a JSON report. Its Stories are counted and judged again, from their runs,
// and each run that has calls has its Evidence.
func Parse(in io.Reader) (*Report, error) {
	var r Report
	err := json.UnmarshalRead(in, &r, readOptions)
	if err := checkVersion(r.SchemaVersion, r.Stories != nil, err); err != nil {
		return nil, err
	}
	for _, s := range r.Stories {
		switch {
		case !s.Brief && (len(s.Runs) == 0 || len(s.Runs) != s.TotalRuns):
			return nil, fmt.Errorf("it holds %d of the %d runs of Story %q", len(s.Runs), s.TotalRuns, s.ID)
		case s.Brief && (s.TotalRuns < 1 || s.PassedRuns < 0 || s.ErrorRuns < 0 || s.ErrorRuns > s.TotalRuns-s.PassedRuns):
			return nil, fmt.Errorf("the counts of Story %q do not add up", s.ID)
		}
	}
	r.Rejudge(r.Policy)
	return &r, nil
}

// Rejudge judges every Story again by policy. It removes the gate, the comparisons and the changes.
func (r *Report) Rejudge(policy Policy) {
	r.Policy, r.Summary, r.Gate, r.Comparison, r.Changes = policy, Summary{}, nil, nil, nil
	if r.Error != nil {
		r.Summary.Errors++
	}
	for i := range r.Stories {
		s := &r.Stories[i]
		s.policy, s.Comparison, s.Rates = policy, nil, nil
		s.Recount()
		r.Summary.add(s.Verdict)
	}
}
