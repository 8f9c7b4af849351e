package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// aliases are the originals' program names, and the commands that a link of that name runs.
var aliases = map[string][]string{
	"ethogram-mcp":    {"story", "serve"},
	"ebony-enriching": {"notebook", "serve"},
	"behavior":        {"behavior"},
	"behavior-mcp":    {"behavior"},
}

// expandAlias returns the arguments for root, given those of the process.
func expandAlias(root *cobra.Command, args []string) []string {
	alias := aliases[strings.TrimSuffix(strings.ToLower(filepath.Base(args[0])), ".exe")]
	if !slices.Equal(alias, []string{"behavior"}) {
		return append(append([]string{}, alias...), args[1:]...) // never nil, or cobra reads os.Args
	}
	behavior, _, _ := root.Find(alias)
	behavior.Annotations = legacyExit
	return append([]string{"behavior"}, asBehaviorMCP(behavior, args[1:])...)
}

// asBehaviorMCP reads a command line as that program does: with no command it serves, and
// its commands ignore flags that they do not know.
func asBehaviorMCP(behavior *cobra.Command, args []string) []string {
	first := 0
	for first < len(args) && strings.HasPrefix(args[first], "-") {
		if slices.Contains([]string{"-p", "--project", "--root", "-o", "--out"}, args[first]) {
			first++
		}
		first++
	}
	name := "run"
	if first < len(args) {
		name, args = args[first], slices.Concat(args[:first], args[first+1:])
	} else if slices.Contains(args, "-h") || slices.Contains(args, "--help") {
		return []string{"--help"}
	}
	if slices.Contains([]string{"run", "init", "doctor", "inspect", "audit", "view"}, name) {
		cmd, _, _ := behavior.Find([]string{name})
		cmd.FParseErrWhitelist.UnknownFlags = true
	}
	return append([]string{name}, args...)
}
