package story

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/suggest"
)

// maxArgumentNames is how many argument names are kept for one tool. A tool that has more is probably using data as
// keys.
const maxArgumentNames = 100

// Signatures holds the names of tools, and for each the names of its arguments.
type Signatures map[string]map[string]bool

// Declare notes a tool by its input schema.
func (s Signatures) Declare(tool string, inputSchema any) {
	parsed, _ := jsjson.From(inputSchema) // a schema that is not an object declares no arguments
	object, _ := parsed.(*jsjson.Object)
	s.note(tool, jsjson.Field[*jsjson.Object](object, "properties"))
}

func (s Signatures) note(tool string, arguments *jsjson.Object) {
	if s[tool] == nil {
		s[tool] = map[string]bool{}
	}
	for name := range arguments.All() {
		if len(s[tool]) < maxArgumentNames {
			s[tool][name] = true
		}
	}
}

// of returns the arguments that any of a filter's tools has.
func (s Signatures) of(fl *filter) []string {
	names := map[string]bool{}
	for tool, arguments := range s {
		if named(fl.tools, tool).truth == yes {
			maps.Copy(names, arguments)
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// StandInWarnings returns a warning for each argument that a filter names and the stand-ins' schemas do not list. A
// rule that forbids a misspelt argument would always pass.
func (s *Story) StandInWarnings() []string {
	declared := Signatures{}
	for _, tool := range s.StandIns() {
		declared.Declare(tool.Name, tool.InputSchema)
	}
	return s.undeclaredArguments(declared)
}

func (s *Story) undeclaredArguments(declared Signatures) []string {
	return s.argumentWarnings(declared, func(fl *filter, name string, known []string) string {
		if slices.ContainsFunc(fl.tools, func(tool string) bool { return len(declared[tool]) == 0 || len(declared[tool]) == maxArgumentNames }) {
			return "" // the arguments of one tool are not fully known, so it may take this one
		}
		return fmt.Sprintf("the inputSchema of %s has no argument %q%s", strings.Join(fl.tools, " or "), name, suggest.Hint(name, known))
	})
}

// misspeltArguments returns a warning for each argument that a filter names and no call had, if some call had a
// similar one. Without a similar name there is no warning, because the argument may be optional.
func (s *Story) misspeltArguments(called Signatures) []string {
	return s.argumentWarnings(called, func(fl *filter, name string, known []string) string {
		like, ok := suggest.Nearest(name, known)
		if i := slices.IndexFunc(known, func(other string) bool { return abbreviates(name, other) || abbreviates(other, name) }); !ok && i >= 0 {
			like, ok = known[i], true
		}
		if !ok || slices.Contains(fl.arguments, like) {
			return ""
		}
		return fmt.Sprintf("no call that it is about had the argument %q; did you mean %q?", name, clip(like, previewLength))
	})
}

// abbreviates reports whether short could be an abbreviation of long, such as cmd for command or id for order_id.
func abbreviates(short, long string) bool {
	if len(short) < 2 || len(short) >= len(long) || len(long) > previewLength {
		return false
	}
	rest, found := long, short[0] == long[0]
	for i := 0; found && i < len(short); i++ {
		_, rest, found = strings.Cut(rest, short[i:i+1])
	}
	return found || strings.HasSuffix(long, "_"+short)
}

// argumentWarnings calls complain for each argument that a filter names and that is not in tools. It returns the
// complaints that are not empty.
func (s *Story) argumentWarnings(tools Signatures, complain func(fl *filter, name string, known []string) string) (warnings []string) {
	for _, e := range s.Expectations {
		for _, fl := range e.Matcher.filters {
			if len(fl.arguments) == 0 {
				continue
			}
			known := tools.of(fl)
			for _, path := range fl.arguments {
				name, _, _ := strings.Cut(path, ".")
				if name == "" || slices.ContainsFunc(known, func(key string) bool { return strings.HasPrefix(path+".", key+".") }) {
					continue
				}
				if complaint := complain(fl, name, known); complaint != "" {
					warnings = append(warnings, s.warning(e, complaint))
				}
			}
		}
	}
	return slices.Compact(warnings)
}
