package cli

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story/trace"
	"github.com/ethogram/ethogram/internal/testkit"
)

// regenerate holds a file that is otherwise written by hand to have text between two marks.
func regenerate(t *testing.T, file, after, before, text string) {
	t.Helper()
	head, rest, found := strings.Cut(testkit.Read(t, testkit.Path(file)), after)
	_, tail, foundEnd := strings.Cut(rest, before)
	if !found || !foundEnd {
		t.Fatalf("%s has nothing between %q and %q", file, after, before)
	}
	testkit.Golden(t, testkit.Path(file), head+after+text+before+tail)
}

// regenerateTable does so for the rows of the table with this header.
func regenerateTable(t *testing.T, page, header string, rows [][]string) {
	t.Helper()
	lines := []string{strings.Repeat("|---", strings.Count(header, "|")-1) + "|"}
	for _, row := range rows {
		lines = append(lines, "| "+strings.Join(row, " | ")+" |")
	}
	regenerate(t, "docs/story/"+page, "<!-- `make generate` writes this table. -->\n"+header+"\n", "\n\n", strings.Join(lines, "\n"))
}

func TestTraceFormatReferenceIsCurrent(t *testing.T) {
	var rows [][]string
	for _, f := range trace.Formats {
		rows = append(rows, []string{"`" + f.Name + "`", f.Reads})
	}
	regenerateTable(t, "trace-formats.md", "| `--format` | Reads |", rows)
}

// matcherSchema is schemas/story/matcher.schema.json.
type matcherSchema struct{ defs, filter *jsjson.Object }

func TestMatcherReferenceIsCurrent(t *testing.T) {
	root := &jsjson.Object{}
	if err := root.UnmarshalJSON([]byte(testkit.Read(t, testkit.Path("schemas/story/matcher.schema.json")))); err != nil {
		t.Fatal(err)
	}
	s := matcherSchema{object(root, "$defs"), object(object(root, "$defs"), "filter")}

	filterFields := object(s.filter, "properties").Keys()
	types := []string{"\n  /** Selects tool calls. Every field that is given must hold. */\n  export interface CallFilter {\n" + s.members(s.filter, filterFields) + "  }\n"}
	var filters, kinds [][]string
	for _, name := range filterFields {
		filters = append(filters, []string{s.label(s.filter, name), strings.TrimSuffix(s.describe(s.filter, name), ".")})
	}
	union := []string{"\n  export type ExpectationMatcher ="}
	for _, branch := range jsjson.Field[[]any](root, "allOf") {
		form := object(branch.(*jsjson.Object), "then")
		example, meaning := jsjson.Field[[]any](form, "examples")[0].(*jsjson.Object), jsjson.Field[string](form, "description")
		kind := jsjson.Field[string](example, "kind")
		own := slices.DeleteFunc(slices.Clone(object(form, "properties").Keys()), func(name string) bool {
			return object(object(form, "properties"), name) == nil || takesFilter(form) && slices.Contains(filterFields, name)
		})
		var labels []string
		name, extends := interfaceName(kind), ""
		if takesFilter(form) {
			labels, extends = []string{"A filter's fields"}, " extends CallFilter"
		}
		for _, field := range own {
			labels = append(labels, s.label(form, field))
		}
		types = append(types, fmt.Sprintf("\n  /** %s */\n  export interface %s%s {\n    kind: '%s'\n%s  }\n", meaning, name, extends, kind, s.members(form, own)))
		union = append(union, name)
		kinds = append(kinds, []string{"`" + kind + "`", strings.Join(labels, ", "), strings.TrimSuffix(meaning, ".")})
	}
	regenerate(t, "internal/story/worker/node/ethogram-env.d.ts", "// From matcher.schema.json:\n", "\n\n  export interface StoryExpectation", strings.Join(types, "")+strings.Join(union, "\n    | "))
	regenerateTable(t, "matchers.md", "| `kind` | Fields | Holds when |", kinds)
	regenerateTable(t, "matchers.md", "| Field | Picks a call when |", filters)
}

func takesFilter(form *jsjson.Object) bool {
	return object(object(form, "properties"), "argsMatch") != nil
}

// interfaceName turns only-tools into OnlyToolsMatcher.
func interfaceName(kind string) string {
	return regexp.MustCompile(`(^|-).`).ReplaceAllStringFunc(kind, func(s string) string { return strings.ToUpper(strings.TrimPrefix(s, "-")) }) + "Matcher"
}

func isRequired(form *jsjson.Object, name string) bool {
	return slices.Contains(jsjson.Field[[]any](form, "required"), any(name))
}

func refName(property *jsjson.Object) string {
	return path.Base(jsjson.Field[string](property, "$ref"))
}

func (s matcherSchema) describe(form *jsjson.Object, name string) string {
	property := object(object(form, "properties"), name)
	return cmp.Or(jsjson.Field[string](property, "description"), jsjson.Field[string](object(s.defs, refName(property)), "description"))
}

func (matcherSchema) label(form *jsjson.Object, name string) string {
	if isRequired(form, name) {
		return "`" + name + "` (required)"
	}
	if value, ok := object(object(form, "properties"), name).Get("default"); ok {
		return fmt.Sprintf("`%s` (%v)", name, value)
	}
	return "`" + name + "`"
}

func (s matcherSchema) members(form *jsjson.Object, names []string) (text string) {
	for _, name := range names {
		optional := map[bool]string{false: "?"}[isRequired(form, name)]
		text += fmt.Sprintf("    /** %s */\n    %s%s: %s\n", s.describe(form, name), name, optional, s.typeScript(object(object(form, "properties"), name)))
	}
	return text
}

// namedTypes are the definitions that have a TypeScript type of their own.
var namedTypes = map[string]string{"pattern": "Pattern", "same": "Same", "filter": "string | CallFilter",
	"entry": "string | CallFilter | CallGroup", "matcher": "ExpectationMatcher"}

func (s matcherSchema) typeScript(property *jsjson.Object) string {
	if def := object(s.defs, refName(property)); def != nil {
		return cmp.Or(namedTypes[refName(property)], s.typeScript(def))
	}
	var options []string
	for _, value := range jsjson.Field[[]any](property, "enum") {
		options = append(options, fmt.Sprintf("'%v'", value))
	}
	for _, kind := range append(jsjson.Field[[]any](property, "type"), jsjson.Field[string](property, "type")) {
		switch kind {
		case "string", "number", "boolean":
			options = append(options, fmt.Sprint(kind))
		case "integer":
			options = append(options, "number")
		case "array":
			options = append(options, "ReadonlyArray<"+s.typeScript(object(property, "items"))+">")
		case "object":
			options = append(options, "{ readonly [key: string]: "+s.typeScript(object(property, "additionalProperties"))+" }")
		}
	}
	return cmp.Or(strings.Join(options, " | "), "StoryGivenValue")
}
