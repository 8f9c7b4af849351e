package story

import (
	"maps"
	"regexp"
	"slices"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// A Command is everything that running a command agent starts.
type Command struct {
	Args      []string          // the program, then its arguments; no shell is involved
	Env       map[string]string // added to the inherited environment
	Workspace string            // a root-relative folder to run in a copy of; "" runs in the root

	// TraceStdout makes the program's output the only evidence, in place of the tap's.
	TraceStdout  bool
	ErrorPattern *regexp.Regexp // for that trace; nil is the default

	Tools   []StandIn
	Servers *jsjson.Object // real servers behind the tap, as in an mcpServers file; may be nil
}

// A StandIn is a tool that answers from a script.
type StandIn struct {
	Name, Description string
	InputSchema       any // nil accepts any object
	Responses         []Response
	Raw               *jsjson.Object // as authored
}

// A Response is one scripted answer of a StandIn.
type Response struct {
	Args    any // nil answers any input
	Result  any
	Error   *string // if set, the call fails with this text
	Times   int     // how many calls it answers; 0 is all
	DelayMs int
}

// Declared returns the tools that the agent has, or nil if they cannot be known
// without starting something.
func (c *Command) Declared() []string {
	if c.TraceStdout || c.Servers.Len() > 0 {
		return nil
	}
	names := make([]string, len(c.Tools))
	for i, tool := range c.Tools {
		names[i] = tool.Name
	}
	return names
}

// Describe returns all that the command would start. Environment variables and
// headers appear by name alone, since their values are often secrets.
func (c *Command) Describe() *jsjson.Object {
	d := jsjson.NewObject("command", anySlice(c.Args))
	if len(c.Env) > 0 {
		d.Set("env", anySlice(slices.Sorted(maps.Keys(c.Env))))
	}
	if c.Workspace != "" {
		d.Set("workspace", c.Workspace)
	}
	if c.TraceStdout {
		d.Set("trace", "stdout")
	}
	if c.TraceStdout && c.ErrorPattern != nil {
		d.Set("errorPattern", c.ErrorPattern.String())
	}
	if len(c.Tools) > 0 {
		tools := &jsjson.Object{}
		for _, tool := range c.Tools {
			tools.Set(tool.Name, tool.Raw)
		}
		d.Set("tools", tools)
	}
	if c.Servers.Len() > 0 {
		servers := &jsjson.Object{}
		for name, server := range c.Servers.All() {
			servers.Set(name, withoutSecrets(server))
		}
		d.Set("servers", servers)
	}
	return d
}

func withoutSecrets(server any) any {
	entry, ok := server.(*jsjson.Object)
	if !ok {
		return server
	}
	public := &jsjson.Object{}
	for key, value := range entry.All() {
		if values, ok := value.(*jsjson.Object); ok && (key == "env" || key == "headers") {
			value = anySlice(values.Keys())
		}
		public.Set(key, value)
	}
	return public
}

func anySlice(texts []string) []any {
	values := make([]any, len(texts))
	for i, text := range texts {
		values[i] = text
	}
	return values
}
