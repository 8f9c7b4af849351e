package behavior

import (
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/expression"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/suggest"
)

// A Brief is a short form of the catalogue that costs a model few tokens. It lists names and parameters without
// descriptions.
type Brief struct {
	Format      string `json:"format"`
	Example     string `json:"example"`
	NodeTypes   string `json:"node_types"`
	Conditions  string `json:"conditions"`
	Actions     string `json:"actions"`
	Hints       string `json:"hints"`
	Locators    string `json:"locators"`
	Expressions string `json:"expressions"`
	More        string `json:"more"`
}

const briefFormat = "A node is {NAME: main parameter}, {NAME: {parameters}} or a bare NAME. One with children is {TYPE: [children]} or " +
	"{TYPE: parameters, do: [children]}. Each tick (60 a second) starts at the root, and a node returns success, failure or running; " +
	"a running node that is no longer reached is halted. sequence and selector start again on every tick, for reflexes. " +
	"{steps: [...]} runs each child once, in order. {guard: EXPRESSION or node, do: [...]} runs while its test holds. " +
	"Below, the main parameter is first and ! means required."

const briefExample = `{"steps":[{"read":{"selector":"li","all":true,"into":"names"}},` +
	`{"for_each":"names","do":[{"click":"label=${item}"}]},{"type":{"selector":"#n","text":{"$expr":"string(len(names))"}}},"finish"]}`

const briefHints = "A tree loops until finish, unless its mode is once. type always takes an object. " +
	"key_hold and mouse_hold run until they are halted. answer_dialog and follow_tab go before the step that opens one. " +
	"read's what is text, content, value, name, tag, state, box, attribute:NAME, style:PROPERTY, a list of those, or count. " +
	"Below a for_each, expressions read item and index. A secret is typed as the expression of its key."

const briefLocators = `A selector is CSS, or role=button[name="Save"], text=, label=, placeholder=, testid=, nth=, chained with >>; ` +
	`>>> enters a frame or shadow root. text=${EXPRESSION} fills in a value as data.`

const briefExpressions = `Any leaf's parameter may be {"$expr": "..."}, in expr-lang. Names are blackboard keys; ` +
	"an absent one fails the node unless followed by ??. Functions: "

// BriefCatalog sums up [Catalog].
func BriefCatalog() Brief {
	b := Brief{
		Format: briefFormat, Example: briefExample, Hints: briefHints, Locators: briefLocators,
		Expressions: briefExpressions + strings.Join(expression.Functions(), " "),
	}
	var types []string
	for _, t := range nodeTypes {
		if t.name != typeAction && t.name != typeCondition {
			types = append(types, t.outline(t.name))
		}
	}
	b.NodeTypes = strings.Join(types, " ")
	var forGames []string
	outline := func(leaves []*leaf) string {
		var outlines []string
		for _, l := range leaves {
			if slices.Contains(gameActions, l) || slices.Contains(spatialConditions, l) || slices.Contains(gameConditions, l) {
				forGames = append(forGames, l.name)
			} else {
				outlines = append(outlines, l.outline(l.name))
			}
		}
		return strings.Join(outlines, " ")
	}
	b.Conditions, b.Actions = outline(conditions), outline(actions)
	b.More = `For meanings and defaults, call catalog with name, as in "click,read". Other names: ` +
		strings.Join(slices.Concat(topicNames(), leafNames(triggerConditions), forGames), " ")
	return b
}

// outline returns a signature as "name(main!,other)". The main parameter comes first, and ! marks a required one.
func (s *signature) outline(name string) string {
	var names []string
	for i := range s.parameters {
		p, at := &s.parameters[i], len(names)
		if p == s.main() {
			at = 0
		}
		if names = slices.Insert(names, at, p.name); p.required {
			names[at] += "!"
		}
	}
	if names == nil {
		return name
	}
	return name + "(" + strings.Join(names, ",") + ")"
}

// topics are the catalogue's entries that do not describe a node.
var topics = []Entry{
	{Name: "format", Description: formatDoc + " " + shortDoc},
	{Name: shortSteps, Description: "Short for a `sequence` with `\"memory\": true`."},
	{Name: "expressions", Description: expressionDoc},
	{Name: "simulation", Description: simulationDoc},
}

func topicNames() []string {
	names := make([]string, len(topics))
	for i, topic := range topics {
		names[i] = topic.Name
	}
	return names
}

// LookUp returns the catalogue's entries for names that commas or spaces separate.
func LookUp(names string) ([]Entry, error) {
	c := Catalog()
	all := slices.Concat(c.NodeTypes, c.Conditions, c.Actions, c.TriggerConditions, topics)
	found := []Entry{}
	for name := range strings.FieldsSeq(strings.ReplaceAll(names, ",", " ")) {
		named := func(e Entry) bool { return e.Name == name || slices.Contains(e.Aliases, name) }
		if slices.Contains(expression.Functions(), name) && !slices.ContainsFunc(all, named) {
			name = "expressions"
		}
		switch at := slices.IndexFunc(all, named); {
		case at < 0:
			known := slices.Concat(typeNames(), leafNames(conditions), leafNames(actions), leafNames(triggerConditions), topicNames())
			return nil, fault.New(CodeValidation, "the catalog has nothing named %q%s", shorten(name, maxNameBytes), suggest.Hint(name, known)).
				WithRemedy("Call catalog with brief: true for all the names.")
		case !slices.ContainsFunc(found, named):
			found = append(found, all[at])
		}
	}
	return found, nil
}
