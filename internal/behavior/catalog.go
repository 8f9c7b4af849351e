package behavior

import "github.com/ethogram/ethogram/internal/expression"

// A Catalogue lists everything that a tree can be made of.
type Catalogue struct {
	Format            string      `json:"format"`
	Example           string      `json:"example"`
	NodeTypes         []Entry     `json:"node_types"`
	Conditions        []Entry     `json:"conditions"`
	Actions           []Entry     `json:"actions"`
	TriggerConditions []Entry     `json:"trigger_conditions"` // besides every condition
	Expressions       Expressions `json:"expressions"`
	Simulation        string      `json:"simulation"`
}

// An Entry describes a node type, a condition or an action.
type Entry struct {
	Name        string           `json:"name"`
	Aliases     []string         `json:"aliases,omitempty"`
	Description string           `json:"description"`
	Children    string           `json:"children,omitempty"`
	NeedsPage   bool             `json:"needs_page,omitempty"`
	Parameters  []ParameterEntry `json:"parameters,omitempty"`
}

// A ParameterEntry describes one parameter.
type ParameterEntry struct {
	Name        string   `json:"name"`
	Aliases     []string `json:"aliases,omitempty"`
	Type        string   `json:"type"`
	Locator     bool     `json:"locator,omitempty"` // the string is a locator
	Required    bool     `json:"required,omitempty"`
	Default     any      `json:"default,omitempty"`
	Description string   `json:"description"`
}

// Expressions describes the expression language.
type Expressions struct {
	Description string   `json:"description"`
	Functions   []string `json:"functions"`
}

const formatDoc = "A tree is its root node: `{id?, type, name?, parameters?, children?}`. Every tick starts at the root, " +
	"and each node returns success, failure or running. A running node that a tick no longer reaches is halted with all below it: " +
	"its inputs are released, its call is cancelled, and its counters and timers reset. " +
	"Steps that take time and must each happen once belong in a `sequence` with `\"parameters\": {\"memory\": true}`."

const shortDoc = "A node without a `type` is in the short form, which is expanded before the tree is hashed: `{NAME: {parameters}}`, " +
	"`{NAME: value}` for the first required parameter (else the first), or a bare `NAME`. With children it is `{TYPE: [children]}` or " +
	"`{TYPE: parameters, do: [children]}`. " +
	"`{steps: [...]}` is a sequence with memory, which several children of a one-child type become too. " +
	"`guard` takes an expression or a node, and `for_each` an expression."

const exampleTree = `{"type":"selector","children":[` +
	`{"type":"guard","name":"expr","parameters":{"expr":"count >= 3"},"children":[{"type":"action","name":"finish"}]},` +
	`{"type":"sequence","parameters":{"memory":true},"children":[` +
	`{"type":"action","name":"sleep","parameters":{"ms":100}},` +
	`{"type":"action","name":"set","parameters":{"key":"count","value":{"$expr":"(count ?? 0) + 1"}}}]}]}`

const expressionDoc = "Expressions are written in expr-lang: arithmetic, comparisons, " +
	"`and`, `or`, `not`, `in`, `contains`, `matches`, `? :`, " +
	"and predicates such as `any(enemies, .distance < 5)`. A name is a blackboard key. `a.b` is a field of the key `a`, or else the " +
	"flat key `a.b`; `$env[\"my key\"]` reads any key. Reading what is absent makes the node fail; `a ?? 0` and `a?.b` allow it. " +
	"Angles are in radians, and pi is `pi()`. `capture(text, pattern)` gives the first match's only group, its named groups as an object, " +
	"its groups as a list, or the match if it has none; no match fails the node, unless `??` follows. " +
	"`captureAll` lists that for every match. In a locator, `${...}` as a whole value, as in `text=${name}`, is filled in as data; " +
	"`quote(x)` does the same inside an expression. There is no clock, randomness or I/O."

const simulationDoc = "Each frame is an object that is merged into the blackboard before one tick. " +
	"The clock starts at epoch millisecond 0. " +
	"Outward actions touch nothing, and succeed on the next tick. In a frame, " +
	"`\"$page\": {\"#banner\": {\"visible\": true, \"text\": \"Hello\"}}` describes elements, which are absent until then, and " +
	"`\"$results\": {\"lookup\": {\"total\": 3}}` gives the result of later calls of a tool, page handler or action; " +
	"a result of `{\"$error\": \"why\"}` fails them."

// Catalog describes every node type and leaf, from their declarations.
func Catalog() Catalogue {
	c := Catalogue{
		Format:            formatDoc + " " + shortDoc,
		Example:           exampleTree,
		Conditions:        leafEntries(conditions),
		Actions:           leafEntries(actions),
		TriggerConditions: leafEntries(triggerConditions),
		Expressions:       Expressions{expressionDoc, expression.Functions()},
		Simulation:        simulationDoc,
	}
	for _, t := range nodeTypes {
		c.NodeTypes = append(c.NodeTypes, Entry{Name: t.name, Description: t.doc, Children: t.children.text, Parameters: t.entries()})
	}
	return c
}

func leafEntries(leaves []*leaf) []Entry {
	entries := make([]Entry, len(leaves))
	for i, l := range leaves {
		entries[i] = Entry{Name: l.name, Aliases: l.aliases, Description: l.doc, NeedsPage: l.is(needsPage), Parameters: l.entries()}
	}
	return entries
}

func (s *signature) entries() []ParameterEntry {
	var entries []ParameterEntry
	for _, p := range s.parameters {
		entry := ParameterEntry{
			Name: p.name, Aliases: p.aliases, Type: p.kind.name, Required: p.required, Default: p.fallback, Description: p.doc,
		}
		if entry.Type == locatorValue.name {
			entry.Type, entry.Locator = textValue.name, true
		}
		entries = append(entries, entry)
	}
	return entries
}
