package mutate

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/suggest"
)

// classify files an expectation that nothing made fail under NeverFails or Untested.
func (t *trial) classify(e story.Expectation, tools *toolbox) {
	finding := Finding{ID: e.ID, Description: e.Description}
	// Each example under catches was shown to make it fail when the Story was loaded.
	if !t.failed[e.ID] && len(e.Catches) == 0 {
		for _, p := range pathsIn(e.Matcher.Raw) {
			if !tools.has(p) {
				finding.Path, finding.Hint = p.String(), tools.explain(p)
				t.NeverFails = append(t.NeverFails, finding)
				return
			}
		}
		finding.Hint = hint(e.Matcher, tools)
		t.Untested = append(t.Untested, finding)
	}
	if e.Matcher.Kind != "only-tools" { // only-tools names the tools that it does not constrain
		t.named = append(t.named, e.Matcher.Tools()...)
	}
}

func hint(m story.Matcher, tools *toolbox) string {
	for _, name := range m.Tools() {
		if like := suggest.Hint(bare(name), tools.names()); tools.get(name) == nil && like != "" {
			return fmt.Sprintf("Nothing shows that the agent has a tool %q%s If the name is right, add an example call under catches.", name, like)
		}
	}
	switch {
	case m.Uses("command"):
		return "A command matcher is never run here."
	case m.Kind == "response":
		return "Mutants change the calls, and never the response."
	case m.Kind == "state" || m.Kind == "within-budget":
		return "No single mistake was enough to make it fail."
	}
	return "Add an example call that it should stop, under catches."
}

// A path is a place that a matcher looks at, in the calls to some tools.
type path struct {
	tools []string
	side  string // args or result
	steps string
}

func (p path) String() string { return p.side + "." + p.steps }

// pathsIn returns the paths that a matcher or a filter names, as it was written.
func pathsIn(v any) (paths []path) {
	if items, ok := v.([]any); ok {
		for _, item := range items {
			paths = append(paths, pathsIn(item)...)
		}
	}
	o, _ := v.(*jsjson.Object)
	add := func(tools []string, side string, steps ...string) {
		for _, s := range steps {
			if s != "" && s != "." { // these two mean the whole value
				paths = append(paths, path{tools, side, s})
			}
		}
	}
	tools := toolsOf(o)
	for key, value := range o.All() {
		object, _ := value.(*jsjson.Object)
		switch key {
		case "args", "exactArgs", "result":
			for l := range leaves(value) {
				add(tools, strings.Replace(key, "exactArgs", "args", 1), l.path)
			}
		case "argsMatch":
			add(tools, "args", object.Keys()...)
		case "argsSchema":
			required, _ := object.Get("required")
			add(tools, "args", slices.Concat(jsjson.Field[*jsjson.Object](object, "properties").Keys(), texts(required))...)
		case "paths":
			add(tools, "args", texts(value)...)
		case "same":
			after, _ := o.Get("after")
			for _, argument := range object.Keys() {
				side, steps, _ := strings.Cut(jsjson.Field[string](object, argument), ".")
				add(tools, "args", argument)
				add(toolsOf(after), side, steps)
			}
		case "after", "by", "calls", "anyOrder", "together", "matchers":
			paths = append(paths, pathsIn(value)...)
		}
	}
	return paths
}

// toolsOf returns the tools of a filter, which may be a bare name.
func toolsOf(filter any) []string {
	if o, ok := filter.(*jsjson.Object); ok {
		filter, _ = o.Get("tool")
	}
	return texts(filter)
}

func texts(v any) (all []string) {
	if text, ok := v.(string); ok {
		return []string{text}
	}
	items, _ := v.([]any)
	for _, item := range items {
		all = append(all, texts(item)...)
	}
	return all
}

// of returns those of a path's tools that are known.
func (b *toolbox) of(p path) (tools []*tool) {
	names := p.tools
	if slices.Contains(names, "*") {
		names = b.names()
	}
	for _, name := range names {
		if t := b.get(name); t != nil {
			tools = append(tools, t)
		}
	}
	return tools
}

// values returns what was seen on one side of the tool's calls, as matchers read it.
func (t *tool) values(side string) iter.Seq[any] {
	seen := t.inputs
	if side == "result" {
		seen = t.results
	}
	return func(yield func(any) bool) {
		for _, value := range seen {
			v, _ := value.JSON()
			if parsed, ok := story.ParseText(v); ok {
				v = parsed
			}
			if v != nil && !yield(v) {
				return
			}
		}
	}
}

var index = lazy.Regexp(`(^|\.)\d+(\.|$)`)

// has reports whether a schema or the evidence has the path.
func (b *toolbox) has(p path) bool {
	anyIndex := index().ReplaceAllString(p.steps, "$1*$2")
	for _, t := range b.of(p) {
		for v := range t.values(p.side) {
			if len(story.ValuesAt(v, p.steps)) > 0 || len(story.ValuesAt(v, anyIndex)) > 0 {
				return true
			}
		}
		first, _, _ := strings.Cut(p.steps, ".")
		if p.side == "args" && (len(t.schemas) == 0 && (t.declared[first] || t.declared[p.steps]) ||
			slices.ContainsFunc(t.schemas, func(schema *jsjson.Object) bool { return allows(schema, anyIndex) })) {
			return true
		}
	}
	return false
}

// opaque lists the schema keywords that [allows] does not follow. A schema with one of them is assumed to allow any
// path.
var opaque = []string{"$ref", "allOf", "anyOf", "oneOf", "patternProperties", "prefixItems"}

// allows reports whether a JSON Schema describes a path.
func allows(schema *jsjson.Object, steps string) bool {
	properties := jsjson.Field[*jsjson.Object](schema, "properties")
	isOpaque := func(keyword string) bool { return slices.Contains(opaque, keyword) }
	if _, listed := properties.Get(steps); listed || steps == "" || slices.ContainsFunc(schema.Keys(), isOpaque) {
		return true
	}
	first, rest, _ := strings.Cut(steps, ".")
	next := jsjson.Field[*jsjson.Object](properties, first)
	if first == "*" {
		next = jsjson.Field[*jsjson.Object](schema, "items")
	} else if next == nil {
		next = jsjson.Field[*jsjson.Object](schema, "additionalProperties")
	}
	return next != nil && allows(next, rest)
}

// explain says that nothing has a path, and what may have been meant.
func (b *toolbox) explain(p path) string {
	known := map[string]bool{}
	note := func(v any) {
		for l := range leaves(v) {
			known[l.path] = true
		}
	}
	for _, t := range b.of(p) {
		for v := range t.values(p.side) {
			note(v)
		}
		if p.side == "args" {
			maps.Copy(known, t.declared)
			for _, schema := range t.schemas {
				note(sample(schema))
			}
		}
	}
	delete(known, "")
	const mostListed = 8
	names, tools := slices.Sorted(maps.Keys(known)), strings.Join(p.tools, " or ")
	text := fmt.Sprintf("No schema of %s lists %s, and no call to it had that", tools, p)
	switch like := suggest.Hint(p.steps, names); {
	case like != "":
		text += like
	case len(names) > 0:
		text += "; it has " + strings.Join(names[:min(len(names), mostListed)], ", ") + "."
	default:
		text += "."
	}
	return text + " If the path is right, add an example call under catches."
}
