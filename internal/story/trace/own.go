package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap"
	"github.com/ethogram/ethogram/internal/story/modeltap/recording"
	"github.com/ethogram/ethogram/internal/story/report"
)

// Ethogram's own files each hold many runs, and have their own parsers.
const ownReport, ownRecording = "report", "recording"

// readOwn reads a report or a recording, whatever the order of its keys. It returns nil for any other file.
func readOwn(data []byte, opts Options) (parts []Part) {
	var top map[string]json.RawMessage
	if bytes.Contains(data, []byte(`"schemaVersion"`)) || bytes.Contains(data, []byte(`"`+recording.VersionKey+`"`)) {
		_ = json.Unmarshal(data, &top) // the other readers say what is wrong with JSON that is not whole
	}
	switch {
	case opts.allows(ownReport) && top["schemaVersion"] != nil && top["stories"] != nil:
		return readReport(data)
	case opts.allows(ownRecording) && top[recording.VersionKey] != nil:
		takes, err := modeltap.ReadRecording(data, "", opts.ErrorPattern)
		if len(takes) == 0 {
			return []Part{{Err: cmp.Or(err, errEmpty)}}
		}
		for i, take := range takes {
			parts = append(parts, Part{Name: strconv.Itoa(i + 1), Run: take, Replayed: true})
		}
	}
	return parts
}

// readReport returns the runs of a JSON report. A trace that several Stories judged counts once.
func readReport(data []byte) []Part {
	r, err := report.Parse(bytes.NewReader(data))
	if err != nil {
		return []Part{{Err: fmt.Errorf("it is not a whole report: %w", err)}}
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
			if run.Source == "" {
				part.Contract = s.Contract
			}
			switch {
			case run.Error == nil:
			case run.Error.Code != story.CodeEvidenceIncomplete || run.Evidence == nil:
				part.Err = unfinished(run.Error.Message)
			case run.Source == "": // a live run can lack a verdict and have no gap, as when its tap saw nothing
				part.Run.Gaps = append(part.Run.Gaps, story.Gap{Kind: story.GapLost, Why: "the run had no verdict: " + run.Error.Message})
			}
			parts = append(parts, part)
		}
	}
	if parts == nil {
		return []Part{{Err: errors.New("it is a report that holds no run")}}
	}
	return parts
}
