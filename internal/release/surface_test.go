package release

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/schemas"
)

// A surface is everything that a program can name, such as "flag ethogram story run --jobs".
// The first word of a name is its sort.
type surface map[string]*shape

// The sorts that have rules of their own. Any other must be there, with its types and values.
const (
	argument = "argument" // may accept more, never less
	result   = "result"   // may not take a new type, or go missing where it was required
	format   = "format"   // a file's key; the scripts show that old files are accepted
)

// A shape is what a name takes or gives.
type shape struct {
	Types    []string       `json:"types,omitempty"`  // none means any
	Values   []string       `json:"values,omitempty"` // as JSON; none means any
	Required bool           `json:"required,omitempty"`
	Limits   map[string]any `json:"limits,omitempty"` // by keyword, such as maxLength
}

var servers = map[string]string{"story": "story serve", "behavior": "behavior run", "notebook": "notebook serve --stdio --dir notebook"}

// currentSurface asks the binary, and reads the schemas that it embeds.
func currentSurface(t *testing.T) surface {
	s := surface{}
	s.addCommand(t, nil)
	s.addExports(t)
	for family, args := range servers {
		tools, _ := testkit.At(serve(t, t.TempDir(), args)("tools/list", nil), "tools").([]any)
		for _, tool := range tools {
			name := fmt.Sprint(family, " ", testkit.At(tool, "name"))
			s["tool "+name] = &shape{}
			s.addSchema("advertised "+name+" ", testkit.At(tool, "inputSchema"), "", nil)
		}
	}
	must(t, fs.WalkDir(schemas.FS, ".", func(file string, _ fs.DirEntry, err error) error {
		family, _, _ := strings.Cut(file, "/")
		whole := map[string]any{"$ref": file}
		if tool, ok := strings.CutSuffix(path.Base(file), ".input.json"); ok {
			s.addSchema(argument+" "+family+" "+tool+" ", whole, "", nil)
		} else if tool, ok := strings.CutSuffix(path.Base(file), ".output.json"); ok {
			s.addSchema(result+" "+family+" "+tool+" ", whole, "", nil)
		} else if slices.Contains(formats, file) {
			s.addSchema(format+" "+file+" ", whole, "", nil)
		}
		return err
	}))
	return s
}

// formats are the schemas of the files that users write or read.
var formats = []string{
	"story/ethogram.schema.json", "story/story.schema.json", "story/matcher.schema.json", "story/report.schema.json",
	"behavior/config.json", "behavior/tree.schema.json",
	"notebook/proposal.json", "notebook/experiment.json", "notebook/answer.json", "notebook/tokens.json",
}

var (
	commandLine = regexp.MustCompile(`(?m)^  (\S+)`)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S)?`)
)

// addCommand reads the help of a command and of all below it.
func (s surface) addCommand(t *testing.T, args []string) {
	name := strings.Join(append([]string{"ethogram"}, args...), " ")
	s["command "+name] = &shape{}
	help := testkit.Run(t, testkit.PlainCommand(t, t.TempDir(), append(slices.Clone(args), "--help")...)).Stdout
	for section := range strings.SplitSeq(help, "\n\n") {
		switch heading, lines, _ := strings.Cut(section, ":\n"); {
		case strings.HasSuffix(heading, "Commands"):
			for _, m := range commandLine.FindAllStringSubmatch(lines, -1) {
				s.addCommand(t, append(slices.Clone(args), m[1]))
			}
		case strings.HasSuffix(heading, "Flags"):
			for _, m := range flagLine.FindAllStringSubmatch(lines, -1) {
				takes := &shape{Types: []string{"switch"}}
				if m[3] != "" {
					takes.Types = []string{"value"}
				}
				s["flag "+name+" "+m[2]] = takes
				if m[1] != "" {
					s["flag "+name+" "+m[1]+" for "+m[2]] = takes
				}
			}
		}
	}
}

var exportLine = regexp.MustCompile(`(?m)^\s*export (?:type|interface|function|const) (\w+)`)

// addExports reads the authoring API's declarations. A script type-checks a project that uses their fields.
func (s surface) addExports(t *testing.T) {
	dir := testkit.Write(t, t.TempDir(), map[string]string{"package.json": `{"name": "exports"}`})
	run(t, dir, "init --existing")
	for _, m := range exportLine.FindAllStringSubmatch(testkit.Read(t, dir, "ethogram-env.d.ts"), -1) {
		s["export @ethogram/core "+m[1]] = &shape{}
	}
}

// encode gives each name one line.
func (s surface) encode() string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		lines = append(lines, compact(name)+": "+compact(s[name]))
	}
	return "{\n" + strings.Join(lines, ",\n") + "\n}\n"
}

// brokenBy lists the ways in which a program written against s could fail on now.
func (s surface) brokenBy(now surface) (broken []string) {
	for name, released := range s {
		if now[name] == nil {
			broken = append(broken, name+" is gone")
			continue
		}
		for _, change := range released.brokenBy(now[name], strings.Fields(name)[0]) {
			broken = append(broken, name+" "+change)
		}
	}
	for name, added := range now {
		released := s[name]
		parent := s[name[:max(0, strings.LastIndex(name, "."))]]
		if strings.HasPrefix(name, argument) && added.Required && parent != nil && (released == nil || !released.Required) {
			broken = append(broken, name+" is newly required")
		}
	}
	slices.Sort(broken)
	return broken
}

func (s *shape) brokenBy(now *shape, sort string) (changes []string) {
	if sort == result && !covers(s.Types, now.Types) || sort != result && sort != format && !covers(now.Types, s.Types) {
		changes = append(changes, fmt.Sprintf("had the types %v and now has %v", s.Types, now.Types))
	}
	if (sort == argument || s.Values != nil) && !covers(now.Values, s.Values) {
		changes = append(changes, fmt.Sprintf("had the values %v and now has %v", s.Values, now.Values))
	}
	if sort == result && s.Required && !now.Required {
		changes = append(changes, "may now be absent")
	}
	for keyword, limit := range now.Limits {
		if sort == argument && tighter(keyword, s.Limits[keyword], limit) {
			changes = append(changes, fmt.Sprintf("had the %s %v and now has %v", keyword, s.Limits[keyword], limit))
		}
	}
	return changes
}

// covers reports whether wide allows all that narrow does. An empty list allows anything.
func covers(wide, narrow []string) bool {
	return wide == nil || narrow != nil && !slices.ContainsFunc(narrow, func(one string) bool {
		return !slices.Contains(wide, one) && (one != "integer" || !slices.Contains(wide, "number"))
	})
}

func tighter(keyword string, released, now any) bool {
	was, isNumber := released.(float64)
	switch is, _ := now.(float64); {
	case !isNumber:
		return released != now
	case strings.Contains(strings.ToLower(keyword), "min"):
		return is > was
	default:
		return is < was
	}
}

func TestASurfaceMayGrowButNotShrink(t *testing.T) {
	const released = `{"required": ["id"], "properties": {"id": {"type": "integer", "maximum": 9}, "mode": {"enum": ["a", "b"]}, "any": {}}}`
	for _, c := range []struct{ sort, from, to, want string }{
		{argument, `"any": {}`, `"any": {}, "new": {"required": ["x"], "properties": {"x": {}}}`, ""},
		{argument, `"integer", "maximum": 9`, `"number", "maximum": 10`, ""},
		{argument, `"b"]`, `"b", "c"]`, ""},
		{argument, `, "any": {}`, ``, ".any is gone"},
		{argument, `, "b"]`, `]`, `.mode had the values ["a" "b"] and now has ["a"]`},
		{argument, `["id"]`, `["id", "mode"]`, ".mode is newly required"},
		{argument, `["id"], "properties": {`, `["id", "new"], "properties": {"new": {}, `, ".new is newly required"},
		{argument, `"any": {}`, `"any": {"type": "string"}`, ".any had the types [] and now has [string]"},
		{argument, `9`, `8`, ".id had the maximum 9 and now has 8"},
		{argument, `"any": {}`, `"any": {"pattern": "a"}`, ".any had the pattern <nil> and now has a"},
		{result, `["id"]`, `["id", "mode"]`, ""},
		{result, `["id"]`, `[]`, ".id may now be absent"},
		{result, `"integer"`, `["integer", "null"]`, ".id had the types [integer] and now has [integer null]"},
	} {
		before, after := surface{}, surface{}
		before.addSchema(c.sort+" ", decode(released), "", nil)
		after.addSchema(c.sort+" ", decode(strings.Replace(released, c.from, c.to, 1)), "", nil)
		if got := strings.TrimPrefix(strings.Join(before.brokenBy(after), "; "), c.sort+" "); got != c.want {
			t.Errorf("%s, with %s for %s: got %q, want %q", c.sort, c.to, c.from, got, c.want)
		}
	}
}
