package story

import (
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
)

// A StandIn is a tool that answers from a script.
type StandIn struct {
	Name, Description string
	InputSchema       *jsjson.Object
	Validator         *schema.Schema // InputSchema, compiled; nil if it accepts any object
	Responses         []Response
	Raw               *jsjson.Object // as authored
}

// A Response is one scripted answer of a StandIn.
type Response struct {
	Args     any // nil answers any input
	Result   any
	Error    string // unless empty, the call fails with this text
	Times    int    // how many calls it answers; 0 is all
	DelayMs  int
	Required bool // a run that never gets it is not evaluated

	at        fault.Problem
	condition *formula
	sets      []setting
	result    *template // Result, for a Story with state
}

// ReadStandIns compiles the "tools" of the object at steps in a document that has met its schema.
// place adds the file and line to a problem.
func ReadStandIns(root any, owner *jsjson.Object, steps []string, place func(fault.Problem) fault.Problem) ([]StandIn, []fault.Problem) {
	r := newReader(root).at(owner, steps...)
	r.place = place
	return readStandIns(r), r.problems
}

func readStandIns(owner reader) (tools []StandIn) {
	all := owner.child("tools")
	for _, name := range all.object.Keys() {
		r := all.child(name)
		tool := StandIn{
			Name: name, Description: r.text("description"), Raw: r.object,
			InputSchema: jsjson.NewObject("type", "object"), // MCP demands it
			Responses:   each(r, "responses", readStandInResponse),
		}
		if strings.TrimSpace(name) == "" {
			r.fail("", "a tool's name must not be blank")
		}
		if authored := r.child("inputSchema").object; authored != nil {
			for keyword, value := range authored.All() {
				tool.InputSchema.Set(keyword, value)
			}
			var err error
			if tool.Validator, err = schema.Compile(tool.InputSchema); err != nil {
				r.fail("inputSchema", "%v", err)
			}
		}
		tools = append(tools, tool)
	}
	return tools
}

func readStandInResponse(r reader, _ any) Response {
	if r.has("result") == r.has("error") {
		r.fail("", "needs either result or error")
	}
	response := Response{
		Args: r.value("args"), Result: r.value("result"), Error: r.text("error"), Required: r.value("required") == true,
		Times: int(r.number("times")), DelayMs: int(r.number("delayMs")),
		at: r.here(""), result: readTemplate(r.at(nil, "result"), r.value("result")),
	}
	if r.has("if") {
		response.condition = readFormula(r.at(nil, "if"), r.text("if"))
		r.problems = append(r.problems, response.condition.problems()...)
	}
	settings := r.child("set")
	for path, value := range settings.object.All() {
		response.sets = append(response.sets, readSetting(settings.at(nil, path), path, value))
	}
	return response
}

// StandIns returns every stand-in that a run of the Story has.
func (s *Story) StandIns() []StandIn {
	if s.Command != nil {
		return s.Command.Tools
	}
	return s.Tools
}

// CheckResults returns the problems of the expressions in the stand-ins' results. A Story without state has none,
// because $expr is then an ordinary key.
func (s *Story) CheckResults() (problems []fault.Problem) {
	for _, tool := range s.StandIns() {
		for _, response := range tool.Responses {
			if s.State != nil {
				problems = append(problems, response.result.problems()...)
			}
		}
	}
	return problems
}
