// Package health is the common form of what the doctor commands find.
package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/term"
)

// A Status is how a check came out. Only Fail makes a doctor exit 1.
type Status string

// The statuses.
const (
	Pass Status = "pass"
	Warn Status = "warn"
	Fail Status = "fail"
	Skip Status = "skip" // not set up here, or not needed
)

// A Check is one thing looked at. One that warns or fails has a remedy.
type Check struct {
	ID       string          `json:"id"`
	Status   Status          `json:"status"`
	Summary  string          `json:"summary"`
	Problems []fault.Problem `json:"problems,omitempty"`
	Remedy   string          `json:"remedy,omitempty"`
}

// Passed returns a check that passed.
func Passed(id, format string, args ...any) Check {
	return Check{ID: id, Status: Pass, Summary: fmt.Sprintf(format, args...)}
}

// Failed returns a check that failed with err. remedy is used unless err has its own.
func Failed(id string, err error, remedy string) Check {
	coded := fault.From(err)
	if coded.Remedy != "" {
		remedy = coded.Remedy
	}
	return Check{ID: id, Status: Fail, Summary: coded.Message, Problems: coded.Problems, Remedy: remedy}
}

// A Report is the checks of one family.
type Report struct {
	Name   string  `json:"name"`
	Status Status  `json:"status"` // the worst of the checks
	Checks []Check `json:"checks"`
}

// NewReport sums up the checks.
func NewReport(name string, checks ...Check) Report {
	r := Report{Name: name, Status: Skip, Checks: checks}
	for _, status := range []Status{Pass, Warn, Fail} {
		if slices.ContainsFunc(checks, func(c Check) bool { return c.Status == status }) {
			r.Status = status
		}
	}
	return r
}

// NotSetUp is the report of a family that is not used here, with the way to start.
func NotSetUp(name, summary, remedy string) Report {
	return NewReport(name, Check{ID: "set-up", Status: Skip, Summary: summary, Remedy: remedy})
}

// Print writes the report for a person.
func (r Report) Print(s *term.Screen) {
	marks := map[Status]string{Pass: s.Green("✓"), Warn: s.Yellow("!"), Fail: s.Red("✗"), Skip: s.Dim("-")}
	fmt.Fprintln(s, s.Bold(r.Name))
	for _, c := range r.Checks {
		fmt.Fprintf(s, "  %s %s\n", marks[c.Status], strings.ReplaceAll(term.Clean(c.Summary), "\n", "\n    "))
		for _, p := range c.Problems {
			fmt.Fprintf(s, "      %s\n", term.Line(p.String()))
		}
		if c.Remedy != "" {
			fmt.Fprintf(s, "    %s\n", s.Dim(term.Line(c.Remedy)))
		}
	}
}
