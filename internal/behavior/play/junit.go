package play

import (
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/junit"
	"github.com/ethogram/ethogram/internal/term"
)

// JUnit returns the run as a report of one case. Exit code 1 from [Outcome.Judge] becomes a failure, and 2 an error.
func (o *Outcome) JUnit() junit.Report {
	x := o.Execution
	started, _ := time.Parse(time.RFC3339, x.CreatedAt) // we wrote it
	c := junit.Case{Name: term.Line(x.BehaviorName), Class: "behavior", Took: time.Duration(x.DurationMs) * time.Millisecond}
	var notes []string
	for _, e := range x.State.PageErrors {
		notes = append(notes, term.Line(e.String()))
	}
	if x.State.Screenshot != "" {
		notes = append(notes, junit.Attachment(x.State.Screenshot))
	}
	c.Output = strings.Join(notes, "\n")
	problem := &junit.Problem{Message: term.Line(o.Summary()), Type: string(x.State.Cause), Text: term.Clean(o.repeat)}
	switch verdict, code := o.Judge(); {
	case verdict == Failed:
		c.Failure = problem
	case code != 0:
		c.Error = problem
	}
	return junit.Report{Name: x.Project, Started: started, Took: c.Took, Cases: []junit.Case{c}}
}
