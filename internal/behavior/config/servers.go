package config

import (
	"maps"
	"slices"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/suggest"
)

// ServerNamed returns the name of the configured server that a call_tool refers to. name may be empty if only one
// server is configured.
func (s *Settings) ServerNamed(name string) (string, error) {
	names := slices.Sorted(maps.Keys(s.Servers))
	const remedy = "Name an entry of `servers` in " + FileName + ", or give `behavior play` --mcp URL."
	switch {
	case slices.Contains(names, name):
		return name, nil
	case name == "" && len(names) == 1:
		return names[0], nil
	case name == "":
		return "", fault.New(behavior.CodeValidation, "call_tool names no server, and the settings have %d", len(names)).WithRemedy(remedy)
	}
	return "", fault.New(behavior.CodeValidation, "the settings have no server %q%s", name, suggest.Hint(name, names)).WithRemedy(remedy)
}
