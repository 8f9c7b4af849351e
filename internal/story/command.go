package story

import (
	"maps"
	"regexp"
	"slices"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// A Command describes a command agent: its program, and the tools and servers that a run starts for it.
type Command struct {
	Args      []string          // the program, then its arguments; no shell is involved
	Resume    []string          // like Args, for the turns after the first; nil means use Args
	Env       map[string]string // added to the inherited environment
	Workspace string            // a folder, relative to the root; the agent runs in a copy of it, or in the root if ""
	Stdin     Stdin

	// Preset names the host preset that filled in the command, if any. Files are the files that the preset needs,
	// by their paths in the run's temporary folder.
	Preset string
	Files  map[string]string

	// TraceStdout means that the program prints a trace, which is read as evidence of its calls.
	TraceStdout  bool
	ErrorPattern *regexp.Regexp // for that trace; nil is the default

	Tools   []StandIn
	Servers []Server
}

// Stdin says what a command agent gets on its standard input.
type Stdin string

// The choices. The zero Stdin is JSON.
const (
	StdinJSON   Stdin = "json"
	StdinPrompt Stdin = "prompt"
	StdinNone   Stdin = "none"
)

// The placeholders that are replaced inside the elements of a command.
const (
	RootPlaceholder      = "{{root}}"
	PromptPlaceholder    = "{{prompt}}"
	MCPURLPlaceholder    = "{{mcp_url}}"
	MCPConfigPlaceholder = "{{mcp_config}}"
)

// Placeholders lists them all.
var Placeholders = []string{RootPlaceholder, PromptPlaceholder, MCPURLPlaceholder, MCPConfigPlaceholder}

// A Server is a real MCP server behind the tap: a program, or else a URL.
type Server struct {
	Name string

	Command string
	Args    []string
	Env     map[string]string

	URL     string
	Headers map[string]string
}

// Declared returns the tools that the agent has, or nil if they cannot be known
// without starting something.
func (c *Command) Declared() []string {
	if c.TraceStdout || len(c.Servers) > 0 {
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
	if c.Resume != nil {
		d.Set("resume", anySlice(c.Resume))
	}
	if len(c.Env) > 0 {
		d.Set("env", sortedKeys(c.Env))
	}
	if c.Workspace != "" {
		d.Set("workspace", c.Workspace)
	}
	if c.Stdin != "" {
		d.Set("stdin", string(c.Stdin))
	}
	if c.Preset != "" {
		d.Set("preset", c.Preset)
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
	if len(c.Servers) > 0 {
		servers := &jsjson.Object{}
		for _, server := range c.Servers {
			servers.Set(server.Name, server.describe())
		}
		d.Set("servers", servers)
	}
	return d
}

func (s Server) describe() *jsjson.Object {
	if s.URL != "" {
		return jsjson.NewObject("url", s.URL, "headers", sortedKeys(s.Headers))
	}
	return jsjson.NewObject("command", s.Command, "args", anySlice(s.Args), "env", sortedKeys(s.Env))
}

func sortedKeys(m map[string]string) []any { return anySlice(slices.Sorted(maps.Keys(m))) }

func anySlice(texts []string) []any {
	values := make([]any, len(texts))
	for i, text := range texts {
		values[i] = text
	}
	return values
}
