package fault

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// A Kind says what sort of problem it is, so that no code has to read its text.
type Kind int

// The kinds of problem.
const (
	Other      Kind = iota
	Syntax          // the text cannot be parsed
	TooDeep         // it is nested past a limit
	Missing         // a required key is absent
	UnknownKey      // the last step of the path is a key that is not allowed
	WrongValue      // the value at the path is not allowed
	Unchecked       // the value is past a limit of the validator, and may be valid
	Omitted         // not a problem itself: it counts those that a list leaves out
)

// A Problem is one thing wrong, in one place. Only Cause is always set.
type Problem struct {
	Source string `json:"source,omitempty"` // a file, as the user would name it
	Line   int    `json:"line,omitempty"`   // counted from 1
	Column int    `json:"column,omitempty"` // counted from 1, in characters
	Path   string `json:"path,omitempty"`   // a field, such as then[2].tool
	Cause  string `json:"cause"`            // the whole sentence, which may quote the input

	Kind  Kind     `json:"-"`
	Steps []string `json:"-"` // the keys and indexes that Path spells
	Rule  string   `json:"-"` // the part of Cause that quotes nothing from the input
	Found any      `json:"-"` // for WrongValue, the value
}

// String returns "source:line:column: path: cause", less the parts that are unknown.
func (p Problem) String() string {
	place := p.Source
	switch {
	case p.Line > 0 && place == "":
		place = "line " + strconv.Itoa(p.Line)
	case p.Line > 0:
		place += ":" + strconv.Itoa(p.Line)
		if p.Column > 0 {
			place += ":" + strconv.Itoa(p.Column)
		}
	}
	var b strings.Builder
	for _, part := range []string{place, p.Path} {
		if part != "" {
			b.WriteString(part + ": ")
		}
	}
	return b.String() + p.Cause
}

// Key returns the top-level key that the problem is in, or "".
func (p Problem) Key() string {
	if len(p.Steps) == 0 {
		return ""
	}
	return p.Steps[0]
}

// WithoutInput returns a copy of the problem that quotes nothing from the input, for a file that holds secrets. The
// copy keeps the position and the rule. It also keeps the path, except for an unknown key, so the file's schema must
// list every key that it allows.
func (p Problem) WithoutInput() Problem {
	safe := Problem{Source: p.Source, Line: p.Line, Column: p.Column, Kind: p.Kind, Rule: p.Rule, Cause: cmp.Or(p.Rule, "is not valid")}
	if p.Kind != UnknownKey {
		safe.Path, safe.Steps = p.Path, p.Steps
	}
	return safe
}

// More returns the last entry of a shortened list of problems. It says that n problems were left out.
func More(n int) Problem {
	text := fmt.Sprintf("and %d more problems", n)
	return Problem{Kind: Omitted, Cause: text, Rule: text}
}
