package behavior

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/seeded"
)

// The node reference and the tree schema are written by these tests, from the
// declarations: go test ./internal/behavior -run IsCurrent -update

func TestNodeReferenceIsCurrent(t *testing.T) {
	c := Catalog()
	var page strings.Builder
	fmt.Fprintf(&page, "# Node reference\n\n<!-- Generated: go test ./internal/behavior -run IsCurrent -update -->\n\n%s\n\n", c.Format)
	page.WriteString("The `manage_behaviors` action `catalog` returns this reference as JSON. With `brief: true` it gives only names and parameters, " +
		"and with `name: \"click,read\"` only those entries. " +
		"[tree.schema.json](../../schemas/behavior/tree.schema.json) gives editors the same names. A parameter in bold is required.\n")
	section := func(title, introduction string, entries []Entry) {
		fmt.Fprintf(&page, "\n## %s\n\n%s| Name | Parameters | Meaning |\n|---|---|---|\n", title, introduction)
		for _, e := range entries {
			page.WriteString(referenceRow(e))
		}
	}
	section("Node types", "", c.NodeTypes)
	section("Conditions", "", c.Conditions)
	section("Actions", "An action succeeds at once unless its row says otherwise. One that needs a page is running until the page has taken it.\n\n", c.Actions)
	section("Trigger conditions", "A trigger's `condition_type` is any condition above, or one of these.\n\n", c.TriggerConditions)
	fmt.Fprintf(&page, "\n## Expressions\n\n%s\n\nFunctions: `%s`.\n", c.Expressions.Description, strings.Join(c.Expressions.Functions, "`, `"))
	page.WriteString("\n## Paths\n\nErrors and statuses name a node by its path from `root`, such as `root/sel_1_sequence/seq_0_action`.\n\n| Parent | A child adds |\n|---|---|\n")
	for _, kind := range nodeTypes {
		if kind.step != "" {
			fmt.Fprintf(&page, "| `%s` | `%s` |\n", kind.name, strings.Replace(kind.childPath("", 0, "TYPE"), "0", "INDEX", 1))
		}
	}
	fmt.Fprintf(&page, "\nA guard's test adds `%s`. When a timeout expires, the active path ends in `%s`.\n", guardStep, expiredStep)
	fmt.Fprintf(&page, "\n## Simulation frames\n\n%s\n", c.Simulation)
	testkit.Golden(t, testkit.Path("docs", "behavior", "nodes.md"), page.String())
}

func referenceRow(e Entry) string {
	names := func(name string, aliases []string) string {
		return "`" + strings.Join(append([]string{name}, aliases...), "` or `") + "`"
	}
	var parameters []string
	for _, p := range e.Parameters {
		name, kind := names(p.Name, p.Aliases), p.Type
		if p.Required {
			name = "**" + name + "**"
		}
		if p.Default != nil {
			kind += "; default `" + jsonText(p.Default) + "`"
		}
		parameters = append(parameters, fmt.Sprintf("%s (%s): %s", name, kind, p.Description))
	}
	meaning := e.Description
	if e.Children != "" {
		meaning += " Takes " + e.Children + "."
	}
	if e.NeedsPage {
		meaning += " Needs a page."
	}
	return fmt.Sprintf("| %s | %s | %s |\n", names(e.Name, e.Aliases), strings.Join(parameters, "<br>"), meaning)
}

func TestGoldenTreeSchemaIsCurrent(t *testing.T) {
	var types, rules []string
	short := []string{shortSchema(shortSteps, "A sequence with memory.")}
	for _, kind := range nodeTypes {
		types = append(types, kind.name)
		children := fmt.Sprintf(`"children":{"minItems":%d,"maxItems":%d}`, kind.children.least, kind.children.most)
		rules = append(rules, schemaRule("type", []string{kind.name}, kind.doc, children+parametersSchema(&kind.signature, false)))
		short = append(short, shortSchema(kind.name, kind.doc))
	}
	for _, group := range []struct {
		kind   string
		leaves []*leaf
	}{{typeCondition, conditions}, {typeAction, actions}} {
		var names []string
		for _, l := range group.leaves {
			names = append(append(names, l.name), l.aliases...)
			for _, name := range append([]string{l.name}, l.aliases...) {
				short = append(short, shortSchema(name, l.doc))
			}
		}
		rules = append(rules, fmt.Sprintf(`{"if":{"properties":{"type":{"const":%q}}},"then":{"required":["name"],"properties":{"name":{"enum":%s}}}}`, group.kind, jsonText(names)))
		for _, l := range group.leaves {
			if len(l.parameters) > 0 {
				rules = append(rules, schemaRule("name", append([]string{l.name}, l.aliases...), l.doc, parametersSchema(&l.signature, true)[1:]))
			}
		}
	}
	text := `{
  "$schema": "https://json-schema.org/draft/2020-12/schema",
  "$comment": "Generated: go test ./internal/behavior -run IsCurrent -update",
  "title": "Behavior tree",
  "description": ` + jsonText(Catalog().Format) + `,
  "if": {"type": "object", "required": ["type"], "properties": {"type": {"type": "string"}}},
  "then": {"$ref": "#/$defs/stored"},
  "else": {"$ref": "#/$defs/short"},
  "$defs": {
  "expression": {"type": "object", "required": ["$expr"], "properties": {"$expr": {"type": "string"}}, "additionalProperties": false},
  "nodes": {"if": {"type": "array"}, "then": {"items": {"$ref": "#"}}, "else": {"$ref": "#"}},
  "short": {"type": ["object", "string"], "additionalProperties": false, "properties": {
    "id": {"type": "string"},
    "description": {"type": "string"},
    "do": {"$ref": "#/$defs/nodes", "description": "The children."},
    ` + strings.Join(short, ",\n    ") + `
  }},
  "stored": {"properties": {
    "id": {"type": "string", "description": "A label for people; it has no effect."},
    "type": {"enum": ` + jsonText(types) + `},
    "name": {"type": "string", "description": "The condition or action to run, or the subtree; a free label elsewhere."},
    "parameters": {"type": "object"},
    "children": {"type": "array", "items": {"$ref": "#"}},
    "guard": {"$ref": "#", "description": "The test of a node of type guard."},
    "timeout_ms": {"type": "number", "minimum": 0, "description": "The limit of a node of type timeout."}
  },
  "allOf": [
    ` + strings.Join(rules, ",\n    ") + "\n  ]}\n  }\n}\n"
	testkit.Golden(t, testkit.Path("schemas", "behavior", "tree.schema.json"), text)
}

func shortSchema(name, doc string) string {
	children := ""
	if kind, _ := shortKind(name); kind.children.most > 0 && name != typeForEach {
		children = `,"items":{"$ref":"#"}`
	}
	return fmt.Sprintf(`%q: {"description":%s%s}`, name, jsonText(doc), children)
}

func schemaRule(field string, values []string, doc, properties string) string {
	leavesOnly := ""
	if field == "name" { // elsewhere a name is a free label
		leavesOnly = `,"type":{"enum":["condition","action","guard"]}`
	}
	return fmt.Sprintf("{\n      \"if\": {\"required\":[%q],\"properties\":{%[1]q:{\"enum\":%s}%s}},\n      \"then\": {\"description\":%s,\"properties\":{%s}}\n    }",
		field, jsonText(values), leavesOnly, jsonText(doc), properties)
}

func parametersSchema(s *signature, expressions bool) string {
	var properties []string
	for _, p := range s.parameters {
		kind := fmt.Sprintf(`"type":%q`, p.kind.name)
		if p.kind.name == locatorValue.name {
			kind = `"type":"string"`
		}
		if p.kind.wanted == textsValue.wanted {
			kind = `"type":["string","array"]`
		}
		if strings.Contains(p.kind.name, ",") {
			kind = `"enum":[` + p.kind.name + "]"
		}
		switch {
		case p.kind.name == anyValue.name:
			kind = ""
		case expressions || p.computed:
			kind = `"anyOf":[{` + kind + `},{"$ref":"#/$defs/expression"}],`
		default:
			kind += ","
		}
		properties = append(properties, fmt.Sprintf("\n        %q: {%s\"description\":%s}", p.name, kind, jsonText(p.doc)))
	}
	if len(properties) == 0 {
		return ""
	}
	return `,"parameters":{"properties":{` + strings.Join(properties, ",") + "\n      }}"
}

func TestTreeSchemaAcceptsValidTreesAndCatchesSlips(t *testing.T) {
	treeSchema := schema.Load("behavior/tree.schema.json")
	problems := func(tree string) string {
		value, err := jsjson.Parse([]byte(tree))
		equal(t, "error", err, nil)
		return fmt.Sprint(treeSchema.Validate(value))
	}
	for _, d := range Defaults() {
		equal(t, d.Name, problems(d.JSON), "[]")
	}
	seeded.Check(t, 30, func(rt *rapid.T) { equal(t, "problems", problems(drawModel(rt, 3).json()), "[]") })
	for short := range shortForms {
		equal(t, short, problems(short), "[]")
	}
	mentioned(t, problems(`{"steps":[{"clik":"a"}]}`), "steps[0]", "click")
	mentioned(t, problems(seq(act("mov_to", ""))), "children[0].name", "move_to")
	mentioned(t, problems(cond("hp_below", `"threshold":"low"`)), "parameters.threshold")
}
