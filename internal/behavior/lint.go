package behavior

import (
	"maps"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/suggest"
)

// Warnings lists what is valid but probably not meant.
func (p *Program) Warnings() []fault.Problem { return slices.Clone(p.warnings) }

// LoadWarnings adds to [Program.Warnings] what depends on the mode.
func (p *Program) LoadWarnings(mode Mode) []fault.Problem {
	finishes := func(s *spec) bool { return s.leaf != nil && s.leaf.name == "finish" }
	s := p.has(submits)
	if mode == Once || s == nil || slices.ContainsFunc(p.specs, finishes) {
		return p.Warnings()
	}
	return addProblem(p.Warnings(), s.Path,
		`this tree loops and has no finish action, so it will %s again and again; add a finish, or use mode "once"`, s.leaf.name)
}

var nodeFields = []string{"type", "name", "parameters", "children", "guard", "timeout_ms"}

// strayFields warns of fields that are ignored but look as if they were meant to count.
func (c *compiler) strayFields(s *spec, fields map[string]any) {
	declared := s.signature()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch {
		case fields[name] == nil, name == "id", name == "description":
		case name == "guard" && s.Type != typeGuard:
			c.warn(s.Path, `"guard" is read only on a node of type guard, so this %s runs unguarded`, s.Type)
		case name == "timeout_ms" && s.Type != typeTimeout:
			c.warn(s.Path, `the field "timeout_ms" is read only on a node of type timeout`)
		case slices.Contains(nodeFields, name):
		case slices.Contains(declared.names(), name):
			c.warn(s.Path, `the field %q is ignored; move it into "parameters"`, name)
		case name == shortChildren:
			c.warn(s.Path, `the field %q is ignored on a node that has a "type"; did you mean "children"?`, name)
		case name == "params", name == "args":
			c.warn(s.Path, `the field %q is ignored; did you mean "parameters"?`, name)
		default:
			if hint := suggest.Hint(name, nodeFields); hint != "" {
				c.warn(s.Path, "the field %q is ignored%s", shorten(name, maxNameBytes), hint)
			}
		}
	}
}

// lint warns of shapes that do not do what they seem to.
func (p *Program) lint() {
	// Children come after their parent in specs, so a backward loop sees each child before its parent.
	mayRun, caller := make([]bool, len(p.specs)), make([]*spec, len(p.specs))
	for i, s := range slices.Backward(p.specs) {
		mayRun[i] = mayRun[i] || s.leaf.is(lasts) || s.kind.repeats
		if s.leaf.is(calls) {
			caller[i] = s
		}
		if s.Parent < 0 || s.isGuardTest {
			continue
		}
		mayRun[s.Parent] = mayRun[s.Parent] || mayRun[i]
		if caller[i] != nil {
			caller[s.Parent] = caller[i]
		}
	}
	for i, s := range p.specs {
		switch {
		case s.isGuardTest && mayRun[i]:
			p.warn(s.Path, "a guard's test counts as failed while it is running; use conditions here")
		case s.kind.children == anyChildren && len(s.children) == 0:
			p.warn(s.Path, "this %s has no children", s.Type)
		case s.Type == typeSequence:
			p.lintSequence(s, mayRun, caller)
		case s.Type == typeAction:
			p.lintHiddenWrite(s)
		}
	}
}

// lintHiddenWrite warns of a write to a key that the node itself could not read back.
func (p *Program) lintHiddenWrite(s *spec) {
	key := s.args.text("into")
	if s.leaf.name == "set" {
		key = s.args.text("key")
	}
	for at := s.Parent; at >= 0 && key != ""; at = p.specs[at].Parent {
		if above := p.specs[at]; slices.Contains(above.localNames(), key) {
			p.warn(s.Path, "this writes the key %q, which the %s at %s hides with a value of its own; use another name",
				shorten(key, maxNameBytes), above.Type, above.Path)
			return
		}
	}
}

func (p *Program) lintSequence(s *spec, mayRun []bool, caller []*spec) {
	var earlier *spec // a call that an earlier child makes
	slept := false
	for i, child := range s.children {
		switch {
		case s.remembers() || !mayRun[child.index]:
		case earlier != nil:
			p.warn(s.Path, `this sequence starts again on every tick, so it repeats the %s at %s while a later child is running; `+
				`give it "parameters": {"memory": true}`,
				earlier.leaf.name, earlier.Path)
			return
		case slept:
			p.warn(s.Path, `this sequence starts again on every tick, so its sleep starts again and halts the running child after it; `+
				`give it "parameters": {"memory": true}`)
			return
		}
		if child.leaf.is(holds) && i < len(s.children)-1 {
			p.warn(child.Path, "%s is always running, so the rest of its sequence is never reached; put it in a parallel", child.leaf.name)
			return
		}
		if earlier == nil {
			earlier = caller[child.index]
		}
		slept = slept || child.leaf.is(rests)
	}
}

// label sums up a node's parameters in one short line.
func label(declared *signature, given map[string]any) string {
	const most = 120
	var parts []string
	for i := range declared.parameters {
		p := &declared.parameters[i]
		name, value, ok := p.find(given)
		if !ok {
			continue
		}
		object, _ := value.(map[string]any)
		text, isText := value.(string)
		if source, computed := object[expressionKey].(string); computed {
			text = "(" + source + ")"
		} else if !isText || i > 0 {
			text = jsonText(value)
		}
		if i > 0 || !isText || p.name == memoryParameter.name {
			text = name + "=" + text
		}
		parts = append(parts, text)
	}
	return shorten(strings.Join(parts, " "), most)
}
