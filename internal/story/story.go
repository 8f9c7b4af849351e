// Package story is the pure centre of the story family: what a Story says, what
// a run showed, and the verdict that follows from the two. It does no I/O.
//
// Verdicts use three-valued logic. A fact that the evidence lacks is neither
// true nor false, and a verdict that hangs on one is never a PASS.
//
// JSON values here are those of package jsjson.
package story

import (
	"fmt"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// Limits on authored text, in UTF-16 code units.
const (
	maxID          = 200
	maxName        = 1_000
	maxDescription = 4_000
	maxPrompt      = 128_000
)

// An Agent is the subject of Stories.
type Agent struct {
	ID, Name, Description, Icon string

	Source string         // root-relative, with forward slashes
	Raw    *jsjson.Object // as authored, extra keys included
}

// A Story is a situation, a request, and what the agent must and must not do.
type Story struct {
	ID, Name, Description string

	Agent        Agent // the zero Agent when the Story only checks recorded traces
	Given        any   // an array of strings or an object
	Prompt       string
	Expectations []Expectation
	Tags         []string

	Source string // root-relative, with forward slashes
	Line   int    // where the Story starts in Source; 0 if not known

	Profile string   // the execution profile that runs it, or
	Command *Command // the command agent that does
}

// An Expectation is one named claim about a run.
type Expectation struct {
	ID, Description, FailureDescription string

	Matcher Matcher
	Raw     *jsjson.Object // as authored, extra keys included
}

// Executable reports whether something can run the Story.
func (s *Story) Executable() bool { return s.Profile != "" || s.Command != nil }

// Awaits reports whether a matcher needs calls to the tool to finish before others start.
func (s *Story) Awaits(tool string) bool {
	return slices.ContainsFunc(s.Expectations, func(e Expectation) bool {
		r, ok := e.Matcher.rule.(interface{ awaited() *filter })
		return ok && named(r.awaited().tools, tool).truth != no
	})
}

// ParseAgent checks an exported Agent. Extra keys are allowed.
func ParseAgent(v any) (Agent, []fault.Problem) {
	var problems []fault.Problem
	agent := readAgent(readObject(v, "", &problems))
	return agent, problems
}

func readAgent(f *fields) Agent {
	return Agent{
		ID:          f.label("id", maxID),
		Name:        f.requiredText("name", maxName),
		Description: f.requiredText("description", maxDescription),
		Icon:        f.requiredText("icon", maxID),
		Raw:         f.object,
	}
}

// ParseStory checks an exported Story and compiles its matchers. It returns a
// Story or every problem that it found.
func ParseStory(v any) (*Story, []fault.Problem) {
	var problems []fault.Problem
	f := readObject(v, "", &problems)
	s := &Story{
		ID:          f.label("id", maxID),
		Name:        f.requiredText("name", maxName),
		Description: f.requiredText("description", maxDescription),
		Given:       readGiven(f),
		Prompt:      f.requiredText("prompt", maxPrompt),
		Tags:        f.texts("tags"),
	}
	if f.require("agent") {
		s.Agent = readAgent(f.child("agent"))
	}
	if f.has("execution") {
		s.Profile = f.child("execution").requiredText("profile", maxID)
	}
	s.Expectations = readExpectations(f, "expectations", readExpectation)
	if len(problems) > 0 {
		return nil, problems
	}
	return s, nil
}

func readGiven(f *fields) any {
	if !f.require("given") {
		return nil
	}
	given, _ := f.get("given")
	switch given := given.(type) {
	case *jsjson.Object:
	case []any:
		for i, line := range given {
			if _, ok := line.(string); !ok {
				f.fail(index("given", i), "must be a string, not %s", typeOf(line))
			}
		}
	default:
		f.fail("given", "must be an object or an array of strings, not %s", typeOf(given))
	}
	return given
}

// verdictKeys may not be authored on an expectation: a Story states what should
// happen, and only evaluation says whether it did.
var verdictKeys = []string{"passed", "failed", "status", "verdict"}

func readExpectation(f *fields, _ int) Expectation {
	f.forbid(verdictKeys)
	e := Expectation{
		ID:          f.label("id", maxID),
		Description: f.label("description", maxDescription),
		Raw:         f.object,
	}
	if f.has("failureDescription") {
		e.FailureDescription = f.label("failureDescription", maxDescription)
	}
	if f.require("matcher") {
		e.Matcher = readMatcher(f.child("matcher"))
	}
	return e
}

func readExpectations(f *fields, key string, read func(*fields, int) Expectation) []Expectation {
	items := f.requiredList(key)
	expectations := make([]Expectation, len(items))
	taken := make(map[string]bool, len(items))
	for i, item := range items {
		entry := f.nested(index(key, i), item)
		e := read(entry, i)
		if e.ID != "" && taken[e.ID] {
			entry.fail("id", "%q is already the id of another expectation in this Story", e.ID)
		}
		taken[e.ID] = true
		expectations[i] = e
	}
	return expectations
}

// ParseThen reads the "then" list of a YAML or JSON Story, whose entries are
// matchers with an optional id and description beside their own fields.
func ParseThen(document any) ([]Expectation, []fault.Problem) {
	var problems []fault.Problem
	expectations := readExpectations(readObject(document, "", &problems), "then", readInlineExpectation)
	return expectations, problems
}

func readInlineExpectation(f *fields, i int) Expectation {
	e := Expectation{ID: fmt.Sprintf("then-%d", i+1)}
	if f.has("id") {
		e.ID = f.label("id", maxID)
	}
	if f.has("description") {
		e.Description = f.label("description", maxDescription)
	}
	e.Matcher = readMatcher(f)
	if e.Matcher.rule == nil {
		return e
	}
	e.Matcher.Raw = &jsjson.Object{}
	for key, value := range f.object.All() {
		if key != "id" && key != "description" {
			e.Matcher.Raw.Set(key, value)
		}
	}
	if e.Description == "" {
		e.Description = clip(e.Matcher.rule.String(), maxName)
	}
	e.Raw = jsjson.NewObject("id", e.ID, "description", e.Description, "matcher", e.Matcher.Raw)
	return e
}
