package report

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/term"
)

// The elements and attributes here are those that Jenkins' junit-10 schema allows,
// which GitLab, GitHub's reporters, CircleCI and Azure Pipelines all read.
type (
	junitCounts struct {
		Name     string `xml:"name,attr"`
		Tests    int    `xml:"tests,attr"`
		Failures int    `xml:"failures,attr"`
		Errors   int    `xml:"errors,attr"`
		Time     string `xml:"time,attr"`

		ms int64
	}
	junitSuites struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []*junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		junitCounts
		Skipped   int         `xml:"skipped,attr"`
		Timestamp string      `xml:"timestamp,attr"`
		Cases     []junitCase `xml:"testcase"`
		Warnings  string      `xml:"system-err,omitempty"`
	}
	junitCase struct {
		Name    string        `xml:"name,attr"`
		Class   string        `xml:"classname,attr"`
		Time    string        `xml:"time,attr"`
		Failure *junitProblem `xml:"failure"`
		Error   *junitProblem `xml:"error"`
		Output  string        `xml:"system-out,omitempty"`
	}
	junitProblem struct {
		Message string `xml:"message,attr"`
		Type    string `xml:"type,attr"`
		Text    string `xml:",chardata"`
	}
)

// WriteJUnit writes the report as JUnit XML: a suite for each file, a case for each Story.
func WriteJUnit(w io.Writer, r *Report) error {
	all := &junitSuites{junitCounts: junitCounts{Name: term.Line(cmp.Or(r.Project, "ethogram"))}}
	bySource := map[string]*junitSuite{}
	add := func(c junitCase, ms int64) {
		suite := bySource[c.Class]
		if suite == nil {
			suite = &junitSuite{junitCounts: junitCounts{Name: c.Class}, Timestamp: r.StartedAt.Format("2006-01-02T15:04:05")}
			bySource[c.Class], all.Suites = suite, append(all.Suites, suite)
		}
		c.Time = seconds(ms)
		suite.Cases = append(suite.Cases, c)
		suite.count(c, ms)
		all.count(c, ms)
	}
	if r.Error != nil {
		add(junitCase{Name: "load", Class: "ethogram", Error: &junitProblem{
			Message: term.Line(r.Error.Message), Type: r.Error.Code, Text: plain(func(p *printer) { p.error(r.Error) }),
		}}, 0)
	}
	for i := range r.Stories {
		add(newJUnitCase(&r.Stories[i], r.Gate), r.Stories[i].DurationMs)
	}
	for _, c := range gateCases(r) {
		add(c, 0)
	}
	warnings := strings.Join(mapped(r.Warnings, term.Line), "\n")
	if r.FailsOnWarnings() {
		add(junitCase{Name: "warnings", Class: "ethogram", Error: &junitProblem{Message: strictNote, Type: "WARNINGS", Text: warnings}}, 0)
	} else if len(all.Suites) > 0 {
		all.Suites[0].Warnings = warnings
	}
	all.Time = seconds(r.DurationMs)
	data, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	}
	return err
}

func (n *junitCounts) count(c junitCase, ms int64) {
	n.Tests, n.ms = n.Tests+1, n.ms+ms
	n.Time = seconds(n.ms)
	if c.Failure != nil {
		n.Failures++
	}
	if c.Error != nil {
		n.Errors++
	}
}

func seconds(ms int64) string { return strconv.FormatFloat(float64(ms)/1000, 'f', 3, 64) }

// newJUnitCase returns a Story's test case. If there is a gate, the case has the gate's verdict, because a CI
// service fails the build on any failed case.
func newJUnitCase(s *Story, gate *Gate) junitCase {
	c := junitCase{Name: term.Line(s.ID), Class: term.Line(s.Source)}
	notes := s.Marks()
	if s.TotalRuns > 1 && s.Rates != nil {
		notes = append(notes, s.statistics())
	}
	if s.Comparison != nil {
		notes = append(notes, s.Comparison.String())
	}
	c.Output = strings.Join(notes, "\n")
	verdict, message, kind := s.Verdict, "", string(s.Verdict)
	if run := s.Telling(); run != nil && run.Error != nil {
		if message, kind = run.Error.Message, run.Error.Code; run.failedAnyway() {
			message = run.Brief()
		}
	} else if run != nil {
		message = run.Complaint()
	}
	if gate != nil {
		verdict = gate.Of(s.ID)
		if reason := gate.reason(s.ID); reason != nil && s.Verdict != NotEvaluated {
			message, kind = reason.Message, string(verdict)
		}
	}
	if verdict != story.Pass {
		c.object(verdict, &junitProblem{Message: term.Line(message), Type: kind, Text: plain(func(p *printer) { p.details(s) })})
	}
	return c
}

func (c *junitCase) object(verdict story.Verdict, problem *junitProblem) {
	if verdict == story.Fail {
		c.Failure = problem
	} else {
		c.Error = problem
	}
}

// gateCases returns a test case for each gate reason that belongs to no Story in the report: the whole suite, or a
// Story that did not run.
func gateCases(r *Report) (cases []junitCase) {
	if r.Gate == nil {
		return nil
	}
	for _, reason := range r.Gate.Reasons {
		if !slices.ContainsFunc(r.Stories, func(s Story) bool { return s.ID == reason.Story }) {
			c := junitCase{Name: term.Line(cmp.Or(reason.Story, "the whole suite")), Class: "ethogram"}
			c.object(reason.Verdict, &junitProblem{Message: term.Line(reason.Message), Type: string(reason.Verdict)})
			cases = append(cases, c)
		}
	}
	return cases
}

// plain returns the text that write prints, without terminal styles.
func plain(write func(*printer)) string {
	var b bytes.Buffer
	write(&printer{screen: term.New(&b), out: &b, width: plainWidth})
	return strings.Trim(b.String(), "\n")
}
