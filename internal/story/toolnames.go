package story

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/suggest"
)

// anyTool stands for every tool in a filter.
const anyTool = "*"

// MCPName returns a server's tool name as hosts write it: mcp__SERVER__TOOL. Matchers also accept the bare TOOL.
func MCPName(server, tool string) string {
	if server == "" || tool == "" {
		return tool
	}
	return "mcp__" + server + "__" + tool
}

func readToolNames(r reader, key string) []string {
	names := r.texts(key)
	for _, name := range names {
		// A name such as get_* would be taken literally and match nothing, so forbidding it would always pass.
		if name != anyTool && strings.Contains(name, anyTool) {
			r.fail(key, `%q is not a tool name: patterns are not supported, so list the names or use "*" alone`, name)
		}
	}
	return names
}

// bareName returns the TOOL of mcp__SERVER__TOOL, taking the server's name to end at the first __.
func bareName(called string) (string, bool) {
	qualified, isMCP := strings.CutPrefix(called, "mcp__")
	_, bare, _ := strings.Cut(qualified, "__")
	return bare, isMCP
}

// named says whether a call of the given name is a call to one of tools.
func named(tools []string, called string) answer {
	a := answer{no, "it is another tool"}
	bare, isMCP := bareName(called)
	for _, tool := range tools {
		if tool == anyTool || tool == called || isMCP && tool == bare {
			return certain
		}
		if isMCP && strings.HasSuffix(called[len("mcp__"):], "__"+tool) {
			a = answer{maybe, "its name does not show where the server's name ends; write the tool's name in full"}
		}
	}
	return a
}

// offered reports whether a matcher's tool name can refer to one of tools.
func offered(tools []string, name string) bool {
	return slices.ContainsFunc(tools, func(tool string) bool { return named([]string{name}, tool).truth == yes })
}

// ToolWarnings describes each tool that a matcher names and the agent does not
// declare. A misspelt name is dangerous because forbidding it can never fail.
// With nothing declared there is nothing to compare, and so no warning.
func (s *Story) ToolWarnings(declared []string) []string {
	if len(declared) == 0 {
		return nil
	}
	return s.warnings(declared, func(name string) string {
		return fmt.Sprintf("the agent declares no tool %q%s", name, suggest.Hint(name, declared))
	})
}

// misspeltTools is like [Story.ToolWarnings] for an agent that declares no tools. It warns about a name that no
// call has, but that would match a called tool after a correction: a change of case, - for _, or splitting it into
// a list.
func (s *Story) misspeltTools(called []string) []string {
	return s.warnings(called, func(name string) string {
		parts := strings.FieldsFunc(foldName(name), func(r rune) bool { return strings.ContainsRune("|, ", r) })
		for _, tool := range called {
			if named(parts, foldName(tool)).truth == yes {
				return fmt.Sprintf("%q does not name the tool %q, which was called; names are exact, and several go in a list",
					name, clip(tool, previewLength))
			}
		}
		return ""
	})
}

// unofferedTools warns about each name that resembles a tool offered to the model, but is not one. Other unknown
// names get no warning: some tools are offered only after a handoff, and a Story may forbid a tool that the model
// could invent.
func (s *Story) unofferedTools(offered, called []string) []string {
	return s.warnings(slices.Concat(offered, called), func(name string) string {
		if hint := suggest.Hint(name, offered); hint != "" {
			return fmt.Sprintf("the model was offered no tool %q%s", name, hint)
		}
		return ""
	})
}

func foldName(name string) string { return strings.ReplaceAll(strings.ToLower(name), "-", "_") }

// warnings calls complain for each tool that a matcher names and that is not in known. It returns the complaints
// that are not empty.
func (s *Story) warnings(known []string, complain func(name string) string) []string {
	var warnings []string
	for _, e := range s.Expectations {
		seen := map[string]bool{anyTool: true}
		for _, name := range e.Matcher.tools {
			if seen[name] || offered(known, name) {
				continue
			}
			seen[name] = true
			if complaint := complain(name); complaint != "" {
				warnings = append(warnings, s.warning(e, complaint))
			}
		}
	}
	return warnings
}

func (s *Story) warning(e Expectation, complaint string) string {
	return fmt.Sprintf("Story %q, expectation %q: %s", s.ID, e.ID, complaint)
}
