// Package story is the core of the story family. It defines what a Story says and what a run showed, and computes
// the verdict from the two. It does no I/O.
//
// Verdicts use three-valued logic: yes, no and maybe. A fact that the evidence lacks is maybe. A verdict that
// depends on such a fact is never a PASS.
//
// JSON values here are those of package jsjson.
package story

import (
	"cmp"
	"slices"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/redact"
	"github.com/ethogram/ethogram/internal/schema"
)

// maxDescription limits the description that is made for an expectation that has none, in bytes.
const maxDescription = 1_000

var (
	agentSchema    = schema.Load("story/exported-story.schema.json#/$defs/agent")
	exportedSchema = schema.Load("story/exported-story.schema.json")
)

// Prepare compiles the schemas that [ParseStory] and [ParseAgent] need. Call it early, so that this overlaps with
// other work.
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

	Turns []Turn // nil if the user says only Prompt; otherwise Prompt is the first turn
	User  *User
	State *jsjson.Object // what each run starts from; nil if it has none
	Tools []StandIn      // only the Story's own stand-ins; see [Story.StandIns]

	Repeat      int      // how often to run it; 0 leaves that to the caller
	MinPassRate *float64 // the share of runs that must pass; nil leaves that to the caller
	Inject      []Injection
	AppliesTo   *Matcher // selects the recorded runs that the Story applies to; nil means all
	// Optional holds the optional parts that the Story has, as authored. They are part of its digest.
	Optional *jsjson.Object

	Source string // root-relative, with forward slashes
	Line   int    // where the Story starts in Source; 0 if not known

	Profile string   // the execution profile that runs the Story, if any
	Command *Command // the command agent that runs the Story, if any
	Model   *Model   // nil unless it runs behind the model tap

	// Secrets are hidden in the results of the Story's expectations. Judging uses the evidence with its secrets.
	// Secrets may be nil.
	Secrets *redact.Set
}

// Executable reports whether something can run the Story.
func (s *Story) Executable() bool { return s.Profile != "" || s.Command != nil }

// HeedsUser reports whether a filter looks at what the user said.
func (s *Story) HeedsUser() bool {
	return slices.ContainsFunc(s.Expectations, func(e Expectation) bool {
		return slices.ContainsFunc(e.Matcher.filters, func(fl *filter) bool { return fl.heedsUser })
	})
}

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
		s := readStory(r, "prompt", "expectations", readExported)
		s.Agent, s.Profile = readAgent(r.child("agent")), r.child("execution").text("profile")
		r.problems = append(r.problems, s.CheckResults()...)
		return s
	})
}

// ReadDocument compiles a YAML or JSON Story that has met story.schema.json. Of its agent only the id is set.
func ReadDocument(doc *document.Document) (*Story, []fault.Problem) {
	r := newReader(doc.Value)
	r.place = doc.Place
	s := readStory(r, "when", "then", readInline)
	s.Name, s.Agent.ID, s.Profile = cmp.Or(s.Name, s.ID), r.text("agent"), r.text("profile")
	if s.Given == nil {
		s.Given = &jsjson.Object{}
	}
	if s.Profile == "" {
		s.Optional.Delete("tools") // a digest covers them as part of the command
	}
	return s, r.problems
}

// optionalParts are the keys that go in [Story.Optional].
var optionalParts = []string{"turns", "user", "state", "tools", "repeat", "minPassRate", "appliesTo", "inject"}

// readStory reads the fields that module Stories and YAML Stories share. The two forms differ in the keys for the
// prompt and the expectations, and in how one expectation is written.
func readStory(r reader, promptKey, thenKey string, readOne func(reader, string) Expectation) *Story {
	s := &Story{
		ID: r.text("id"), Name: r.text("name"), Description: r.text("description"), Given: r.value("given"), Tags: r.texts("tags"),
		State: r.child("state").object, Tools: readStandIns(r), Inject: each(r, "inject", readInjection),
		Repeat: int(r.number("repeat")), MinPassRate: r.amount("minPassRate"), Optional: &jsjson.Object{},
	}
	for _, key := range optionalParts {
		if r.has(key) {
			s.Optional.Set(key, r.value(key))
		}
	}
	if r.has("appliesTo") {
		if s.AppliesTo = new(readMatcher(r.child("appliesTo"))); s.AppliesTo.Uses("command") {
			r.fail("appliesTo", "cannot use a command matcher")
		}
	}
	var ids expectationIDs
	s.Expectations = s.readConversation(r, promptKey, func(turn reader, number int) []Expectation {
		return ids.read(turn, "then", number, readOne)
	})
	s.Expectations = append(s.Expectations, ids.read(r, thenKey, 0, readOne)...)
	switch {
	case len(s.Expectations) == 0:
		r.fail(thenKey, "must not be empty, unless a turn has expectations")
	case s.State == nil && s.Uses("state"):
		r.fail("state", "is required, since the Story has a state matcher")
	}
	return s
}
