// Package story is the pure centre of the story family: what a Story says, what
// a run showed, and the verdict that follows from the two. It does no I/O.
//
// Verdicts use three-valued logic. A fact that the evidence lacks is neither
// true nor false, and a verdict that hangs on one is never a PASS.
//
// JSON values here are those of package jsjson.
package story

import (
	"cmp"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
)

// maxDescription limits the description that is made for an expectation that has none, in bytes.
const maxDescription = 1_000

var (
	agentSchema    = schema.Load("story/exported-story.schema.json#/$defs/agent")
	exportedSchema = schema.Load("story/exported-story.schema.json")
)

// Prepare does the work that the first call of [ParseStory] would, so that it can overlap with other work.
func Prepare() { _, _ = exportedSchema.Check(), agentSchema.Check() }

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

	Repeat      int      // how often to run it; 0 leaves that to the caller
	MinPassRate *float64 // the share of runs that must pass; nil leaves that to the caller
	Inject      []Injection
	AppliesTo   *Matcher // which recorded runs it is about; nil is all
	// Optional holds, as authored, the parts that only some Stories have. A digest covers those that are there.
	Optional *jsjson.Object

	Source string // root-relative, with forward slashes
	Line   int    // where the Story starts in Source; 0 if not known

	Profile string   // the execution profile that runs it, or
	Command *Command // the command agent that does
}

// Executable reports whether something can run the Story.
func (s *Story) Executable() bool { return s.Profile != "" || s.Command != nil }

// Awaits reports whether a matcher needs calls to the tool to finish before others start.
func (s *Story) Awaits(tool string) bool {
	return slices.ContainsFunc(s.Expectations, func(e Expectation) bool {
		return slices.ContainsFunc(e.Matcher.awaited, func(fl *filter) bool { return named(fl.tools, tool).truth != no })
	})
}

// ParseAgent checks an exported Agent. Extra keys are allowed.
func ParseAgent(v any) (Agent, []fault.Problem) { return read(agentSchema, v, readAgent) }

func readAgent(r reader) Agent {
	return Agent{ID: r.text("id"), Name: r.text("name"), Description: r.text("description"), Icon: r.text("icon"), Raw: r.object}
}

// ParseStory checks a Story that a module exports, and compiles its matchers. It returns a Story or its problems.
func ParseStory(v any) (*Story, []fault.Problem) {
	return read(exportedSchema, v, func(r reader) *Story {
		s := readStory(r)
		s.Agent, s.Prompt, s.Profile = readAgent(r.child("agent")), r.text("prompt"), r.child("execution").text("profile")
		s.Expectations = new(expectationIDs).read(r, "expectations", readExported)
		return s
	})
}

// ReadDocument compiles a YAML or JSON Story that has met story.schema.json. Of its agent only the id is set.
func ReadDocument(v any) (*Story, []fault.Problem) {
	r := newReader(v)
	s := readStory(r)
	s.Name, s.Agent.ID, s.Prompt, s.Profile = cmp.Or(s.Name, s.ID), r.text("agent"), r.text("when"), r.text("profile")
	if s.Given == nil {
		s.Given = &jsjson.Object{}
	}
	s.Expectations = new(expectationIDs).read(r, "then", readInline)
	return s, r.problems
}

// optionalParts are the keys that go in [Story.Optional].
var optionalParts = []string{"repeat", "minPassRate", "appliesTo", "inject"}

// readStory reads what both ways of writing a Story spell alike.
func readStory(r reader) *Story {
	s := &Story{
		ID: r.text("id"), Name: r.text("name"), Description: r.text("description"), Given: r.value("given"), Tags: r.texts("tags"),
		Optional: &jsjson.Object{},
		Repeat:   int(r.number("repeat")), MinPassRate: r.amount("minPassRate"), Inject: each(r, "inject", readInjection),
	}
	for _, key := range optionalParts {
		if r.has(key) {
			s.Optional.Set(key, r.value(key))
		}
	}
	if r.has("appliesTo") {
		s.AppliesTo = new(readMatcher(r.child("appliesTo")))
	}
	return s
}
