package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/textfile"
)

// maxBaseline limits the report that is read as a baseline.
const maxBaseline = 1 << 30

// A Baseline is the part of an earlier JSON report that [Report.Compare] needs.
// The rest, which is most of the file, is passed over as it is read.
type Baseline struct {
	SchemaVersion int         `json:"schemaVersion"`
	Stories       []pastStory `json:"stories"`
}

type pastStory struct {
	ID string `json:"id"`
	Tally
	Runs []struct {
		Observed struct {
			Calls []comparedCall `json:"toolCalls"`
		} `json:"observedRun"`
		Evaluation struct {
			Verdict story.Verdict `json:"verdict"`
		} `json:"evaluationResult"`
	} `json:"runs"`
}

// A comparedCall leaves out the result, which holds ids and times that differ from run to run.
type comparedCall struct {
	Name   string       `json:"name"`
	Input  string       `json:"input"`
	Status story.Status `json:"status"`
}

// typicalCalls is as for a [Story].
func (s *pastStory) typicalCalls() []comparedCall {
	for _, run := range s.Runs {
		if cmp.Or(run.Evaluation.Verdict, NotEvaluated) == s.Verdict {
			return run.Observed.Calls
		}
	}
	return nil
}

// ReadBaseline reads a JSON report.
func ReadBaseline(path string) (*Baseline, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the baseline: %w; make one with --report json=FILE", err)
	}
	defer file.Close()
	in := &io.LimitedReader{R: file, N: maxBaseline + 1}
	baseline, err := parseBaseline(textfile.NewReader(in))
	switch {
	case in.N == 0:
		return nil, fmt.Errorf("the baseline %s is %w; make one with fewer Stories or repeats", path, &textfile.SizeError{Limit: maxBaseline})
	case err != nil:
		return nil, fmt.Errorf("the baseline %s is not a report from --report json=FILE: %w", path, err)
	}
	return baseline, nil
}

func parseBaseline(in io.Reader) (*Baseline, error) {
	var b Baseline
	switch err := json.UnmarshalRead(in, &b); {
	case b.SchemaVersion > SchemaVersion:
		return nil, fmt.Errorf("its schemaVersion is %d, and this release reads %d", b.SchemaVersion, SchemaVersion)
	case err != nil:
		return nil, err
	case b.SchemaVersion != SchemaVersion || b.Stories == nil:
		return nil, errors.New("it has no schemaVersion or no stories")
	}
	return &b, nil
}
