// Package junit writes test results as JUnit XML. Its elements and attributes are those that
// Jenkins' junit-10 schema allows, which GitLab, GitHub's reporters, CircleCI and Azure Pipelines all read.
package junit

import (
	"encoding/xml"
	"fmt"
	"io"
	"strconv"
	"time"
)

// A Report is a run of cases. Cases of one Class make a suite.
type Report struct {
	Name    string
	Started time.Time
	Took    time.Duration
	Cases   []Case
}

// A Case is one test. With neither Failure nor Error, it passed.
type Case struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Took    time.Duration `xml:"-"`
	Failure *Problem      `xml:"failure"`
	Error   *Problem      `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

// A Problem is why a case failed, or could not be decided.
type Problem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Text    string `xml:",chardata"`
}

type (
	counts struct {
		Name     string  `xml:"name,attr"`
		Tests    int     `xml:"tests,attr"`
		Failures int     `xml:"failures,attr"`
		Errors   int     `xml:"errors,attr"`
		Time     seconds `xml:"time,attr"`
	}
	suites struct {
		XMLName xml.Name `xml:"testsuites"`
		counts
		Suites []*suite `xml:"testsuite"`
	}
	suite struct {
		counts
		Skipped   int         `xml:"skipped,attr"`
		Timestamp string      `xml:"timestamp,attr"`
		Cases     []timedCase `xml:"testcase"`
	}
	timedCase struct {
		Case
		Time seconds `xml:"time,attr"`
	}
	seconds time.Duration
)

func (s seconds) MarshalText() ([]byte, error) {
	return strconv.AppendFloat(nil, time.Duration(s).Seconds(), 'f', 3, 64), nil
}

func (n *counts) add(c Case) {
	n.Tests, n.Time = n.Tests+1, n.Time+seconds(c.Took)
	if c.Failure != nil {
		n.Failures++
	}
	if c.Error != nil {
		n.Errors++
	}
}

// Write writes the report.
func (r Report) Write(w io.Writer) error {
	all := &suites{counts: counts{Name: r.Name}}
	byClass := map[string]*suite{}
	for _, c := range r.Cases {
		s := byClass[c.Class]
		if s == nil {
			s = &suite{counts: counts{Name: c.Class}, Timestamp: r.Started.Format("2006-01-02T15:04:05")}
			byClass[c.Class], all.Suites = s, append(all.Suites, s)
		}
		s.Cases = append(s.Cases, timedCase{c, seconds(c.Took)})
		s.add(c)
		all.add(c)
	}
	all.Time = seconds(r.Took)
	data, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	}
	return err
}

// Attachment returns a line to put in a case's Output. Jenkins and GitLab then show the file at path with the case.
func Attachment(path string) string { return "[[ATTACHMENT|" + path + "]]" }
