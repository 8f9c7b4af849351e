package trace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/report"
)

// Ethogram's own files each hold many runs, and have their own parsers.

func isReport(data []byte) bool { return bytes.HasPrefix(data, []byte("{")) && report.IsReport(data) }

// readReport returns the runs of a JSON report. A trace that several Stories judged counts once.
func readReport(data []byte, _ Options) ([]Part, error) {
	r, err := report.Parse(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("it is not a whole report: %w", err)
	}
	var parts []Part
	seen := words{}
	for _, s := range r.Stories {
		for i, run := range s.Runs {
			if run.Source != "" && seen[run.Source] {
				continue
			}
			seen[run.Source] = true
			part := Part{Name: cmp.Or(run.Source, fmt.Sprint(s.ID, "/", i+1)), Run: run.Evidence, Replayed: run.Model == report.Replayed}
			switch {
			case run.Error == nil:
			case run.Error.Code != story.CodeEvidenceIncomplete || run.Evidence == nil:
				part.Err = unfinished(run.Error.Message)
			case run.Source == "": // a tap may have seen nothing, and no gap says so
				part.Run.Gaps = append(part.Run.Gaps, story.Gap{Kind: story.GapLost, Why: "the run had no verdict: " + run.Error.Message})
			}
			parts = append(parts, part)
		}
	}
	if parts == nil {
		return nil, errors.New("it is a report that holds no run")
	}
	return parts, nil
}
