// Package report turns the runs of a batch into verdicts for Stories, and writes
// them for people (the terminal and Markdown) and for programs (JSON and JUnit).
package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/ethogram/ethogram/internal/story"
)

// SchemaVersion is raised when the JSON report changes in a way that breaks its readers.
const SchemaVersion = 1

// NotEvaluated is the verdict of a run that could not be judged, and of a Story with too many such runs.
const NotEvaluated story.Verdict = "ERROR"

// A Report is the outcome of `story run`, `story check` or `story merge`. Its JSON form is
// described by schemas/story/report.schema.json.
type Report struct {
	SchemaVersion int       `json:"schemaVersion"`
	Project       string    `json:"project"`
	Revision      string    `json:"revision"`
	NamedByFolder bool      `json:"namedByFolder,omitzero"` // Project is the folder's name, which may differ between checkouts
	StartedAt     time.Time `json:"startedAt"`
	DurationMs    int64     `json:"durationMs"`
	Policy
	Selection  Selection   `json:"selection,omitzero"`
	Summary    Summary     `json:"summary"`
	Gate       *Gate       `json:"gate,omitempty"`       // with --fail-on
	Comparison *Comparison `json:"comparison,omitempty"` // of the whole suite with the baseline
	Stories    []Story     `json:"stories"`
	Warnings   []string    `json:"warnings,omitempty"`
	Strict     bool        `json:"strict,omitzero"`  // any warning makes the report's verdict NotEvaluated
	Changes    []Change    `json:"changes,omitzero"` // since the baseline; nil without one
	Error      *Error      `json:"error,omitempty"`  // why nothing could run
}

// A Summary counts Stories by verdict. A Report's own Error counts as one error.
type Summary struct {
	Passed int `json:"passed"`
	Failed int `json:"failed"`
	Errors int `json:"errors"`
}

// New starts a report.
func New(minPassRate float64) *Report {
	return &Report{SchemaVersion: SchemaVersion, StartedAt: time.Now(), Policy: Policy{MinPassRate: minPassRate}, Stories: []Story{}}
}

// Finish fills in the summary and the duration. err, unless nil, is why nothing could run.
func (r *Report) Finish(err error) *Report {
	r.DurationMs = time.Since(r.StartedAt).Milliseconds()
	r.StartedAt = r.StartedAt.UTC().Truncate(time.Millisecond)
	if err != nil {
		r.Error = newError(err)
		r.Summary.Errors++
	}
	for _, s := range r.Stories {
		r.Summary.add(s.Verdict)
		r.warnOf(s)
	}
	return r
}

// warnOf adds the warnings of a Story's runs, each once.
func (r *Report) warnOf(s Story) {
	runs := map[string]int{}
	for _, run := range s.Runs {
		if run.EvaluationResult != nil {
			for _, warning := range run.EvaluationResult.Warnings {
				runs[warning]++
			}
		}
	}
	for _, warning := range slices.Sorted(maps.Keys(runs)) {
		if s.TotalRuns > 1 {
			warning += fmt.Sprintf(" (in %d of %d runs)", runs[warning], s.TotalRuns)
		}
		r.Warnings = append(r.Warnings, s.Source+": "+warning)
	}
}

// FailsOnWarnings reports whether the report is strict and has a warning.
func (r *Report) FailsOnWarnings() bool { return r.Strict && len(r.Warnings) > 0 }

// strictNote says why a report that [Report.FailsOnWarnings] has no verdict.
const strictNote = "Strict mode is on, so a warning exits 2."

func (s *Summary) add(verdict story.Verdict) {
	switch verdict {
	case story.Pass:
		s.Passed++
	case story.Fail:
		s.Failed++
	default:
		s.Errors++
	}
}

// Verdict returns the verdict of the whole report, which decides the exit code. A strict report with a warning is
// NotEvaluated. Otherwise it is the gate's verdict or, without a gate, the worst verdict of any Story.
func (r *Report) Verdict() story.Verdict {
	switch {
	case r.FailsOnWarnings():
		return NotEvaluated
	case r.Gate != nil:
		return r.Gate.Verdict
	case r.Summary.Errors > 0:
		return NotEvaluated
	case r.Summary.Failed > 0:
		return story.Fail
	}
	return story.Pass
}

// Runs counts the runs of all the Stories by their own verdicts.
func (r *Report) Runs() (runs Summary) {
	for _, s := range r.Stories {
		runs.Passed += s.PassedRuns
		runs.Failed += s.TotalRuns - s.PassedRuns - s.ErrorRuns
		runs.Errors += s.ErrorRuns
	}
	return runs
}

// ModelNotes says how many of the verdicts come from recordings, and how many recordings were written.
func (r *Report) ModelNotes() (notes []string) {
	stories := map[string]int{}
	for _, s := range r.Stories {
		stories[s.Model]++
	}
	if n := stories[Replayed]; n > 0 {
		notes = append(notes, fmt.Sprintf("%d of %d replayed, with no model asked", n, len(r.Stories)))
	}
	if n := stories[Recorded]; n > 0 {
		notes = append(notes, fmt.Sprintf("%d of %d recorded in recordings/", n, len(r.Stories)))
	}
	return notes
}

// WriteJSON writes the report, indented. It streams, since a report may hold hundreds of megabytes of results.
func WriteJSON(w io.Writer, r *Report) error {
	out := jsontext.NewEncoder(w, jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.WithIndent("  "))
	return json.MarshalEncode(out, r)
}
