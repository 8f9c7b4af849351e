package behavior

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/expression"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/suggest"
)

const (
	// maxProblems bounds the problems, and the warnings, reported for one tree.
	maxProblems = 50
	// maxParts limits the total size of a tree's expressions and patterns, in their Parts. Compiled, they take
	// hundreds of times the memory of their text.
	maxParts = 200_000
)

// Compile validates a tree and expands its subtrees. Any mistake refuses the whole tree, with a [*fault.Error] whose
// problems name the nodes' paths. If resolve is nil, a subtree node is a mistake.
func Compile(def Definition, resolve Resolver) (*Program, error) {
	return newCompiler(def, resolve).tree()
}

func (c *compiler) tree() (*Program, error) {
	at := place{path: rootPath, parent: -1}
	if root, ok := c.parse(c.Definition, at); ok {
		c.open = append(c.open, c.Definition)
		c.node(root, at)
	}
	p, err := c.finish("the tree")
	if err == nil {
		p.lint()
	}
	return p, err
}

type compiler struct {
	*Program
	resolve     Resolver
	conditions  []*leaf
	problems    []fault.Problem
	open        []Definition // the trees being expanded, outermost first
	subtrees    map[subtreeKey]*subtree
	expressions map[string]*expression.Expr
	visited     int // nodes seen, valid or not
	expanded    int // bytes of subtrees, once for each use
	parts       int // of expressions and patterns

	firstFormat bool // the tree is from a recording in that format, and means what it meant then
}

// A place is where a node stands in the expanded tree.
type place struct {
	path          string
	parent, depth int
	isGuardTest   bool
}

func newCompiler(def Definition, resolve Resolver) *compiler {
	return &compiler{
		Program:     &Program{Definition: def, pinned: []Definition{def}},
		resolve:     resolve,
		conditions:  conditions,
		subtrees:    map[subtreeKey]*subtree{},
		expressions: map[string]*expression.Expr{},
	}
}

func (c *compiler) finish(subject string) (*Program, error) {
	if len(c.problems) == 0 {
		return c.Program, nil
	}
	return nil, fault.New(CodeValidation, "%s is not valid", subject).WithProblems(c.problems...).
		WithRemedy("Correct it and try again. The manage_behaviors action catalog lists every node type, condition and action.")
}

func (c *compiler) refuse(path, format string, args ...any) {
	c.problems = addProblem(c.problems, path, format, args...)
}

func (p *Program) warn(path, format string, args ...any) {
	p.warnings = addProblem(p.warnings, path, format, args...)
}

func addProblem(list []fault.Problem, path, format string, args ...any) []fault.Problem {
	switch {
	case len(list) < maxProblems:
		return append(list, fault.Problem{Path: path, Cause: fmt.Sprintf(format, args...)})
	case len(list) == maxProblems:
		return append(list, fault.Problem{Cause: fmt.Sprintf("there are more, after these first %d", maxProblems)})
	}
	return list
}

func (c *compiler) parse(def Definition, at place) (root any, ok bool) {
	if len(def.JSON) > maxTreeBytes {
		c.refuse(at.path, "the tree's JSON is %d bytes, and the limit is %d; move parts into subtrees", len(def.JSON), maxTreeBytes)
		return nil, false
	}
	if err := json.Unmarshal([]byte(def.JSON), &root); err != nil {
		c.refuse(at.path, "the tree is not JSON: %v", err)
		return nil, false
	}
	return root, true
}

// node compiles one node and those below it. It goes on after a fault, so that
// one refusal lists everything that is wrong.
func (c *compiler) node(value any, at place) {
	if c.visited++; c.visited > maxNodes {
		if c.visited == maxNodes+1 {
			c.refuse(at.path, "the tree has more than %d nodes, counting those of its subtrees", maxNodes)
		}
		return
	}
	if at.depth > maxDepth {
		c.refuse(at.path, "the node is more than %d levels below the root", maxDepth)
		return
	}
	fields, _ := value.(map[string]any)
	name, _ := fields["type"].(string)
	if name == "" {
		c.refuse(at.path, "%s", whyNoNode(value))
		return
	}
	kind := c.nodeType(name, at.path)
	if kind == nil {
		return
	}
	s := c.add(kind, fields, at)
	c.parameters(s, fields)
	c.strayFields(s, fields)
	if s.Type == typeGuard && fields["guard"] != nil {
		c.node(fields["guard"], place{path: s.Path + guardStep, parent: s.index, depth: s.Depth + 1, isGuardTest: true})
	}
	c.children(s, fields["children"])
	if s.Type == typeSubtree {
		c.expand(s)
	}
}

func (c *compiler) nodeType(name, path string) *nodeType {
	switch kind := findType(name); {
	case kind != nil:
		return kind
	case findLeaf(actions, name) != nil:
		c.refuse(path, `%q is an action, not a type; write "type": "action", "name": %q`, name, name)
	case findLeaf(conditions, name) != nil:
		c.refuse(path, `%q is a condition, not a type; write "type": "condition", "name": %q`, name, name)
	default:
		c.refuse(path, "unknown node type %q%s", shorten(name, maxNameBytes),
			cmp.Or(suggest.Hint(name, typeNames()), "; the types are "+strings.Join(typeNames(), ", ")+
				`, and the action that types is written {"type": {"text": "..."}}`))
	}
	return nil
}

// maxNameBytes is how much of a name from a tree goes into a message or a path.
const maxNameBytes = 80

func (c *compiler) add(kind *nodeType, fields map[string]any, at place) *spec {
	s := &spec{index: len(c.specs), kind: kind, isGuardTest: at.isGuardTest, activePath: at.path}
	s.NodeInfo = NodeInfo{Path: at.path, Type: kind.name, Parent: at.parent, Depth: at.depth}
	s.ID, _ = fields["id"].(string)
	s.Name, _ = fields["name"].(string)
	if kind.name == typeTimeout {
		s.activePath += expiredStep
	}
	if at.parent >= 0 && !at.isGuardTest {
		parent := c.specs[at.parent]
		parent.children = append(parent.children, s)
		s.parentKeeps = parent.keeps()
	}
	c.specs = append(c.specs, s)
	return s
}

func (c *compiler) children(s *spec, value any) {
	list, ok := value.([]any)
	if !ok && value != nil {
		c.refuse(s.Path, `"children" must be an array of nodes, not %s`, describe(value))
		return
	}
	switch arity := s.kind.children; {
	case len(list) > arity.most && arity.most == 1:
		c.refuse(s.Path, "%s takes %s, and has %d; put them in a sequence", s.Type, arity.text, len(list))
	case len(list) < arity.least || len(list) > arity.most && arity.most == 0:
		c.refuse(s.Path, `%s takes %s in "children", and has %d`, s.Type, arity.text, len(list))
		return
	case s.Type == typeParallel && s.limit > float64(len(list)):
		c.refuse(s.Path, `"success_count" is %v, but there are only %d children`, s.limit, len(list))
	}
	for i, child := range list {
		fields, _ := child.(map[string]any)
		childType, _ := fields["type"].(string)
		path := s.kind.childPath(s.Path, i, shorten(cmp.Or(childType, "node"), maxNameBytes))
		c.node(child, place{path: path, parent: s.index, depth: s.Depth + 1})
	}
}

// parameters finds the node's leaf, if it has one, and binds its parameters.
func (c *compiler) parameters(s *spec, fields map[string]any) {
	given, ok := fields["parameters"].(map[string]any)
	if !ok && fields["parameters"] != nil {
		c.refuse(s.Path, `"parameters" must be an object, not %s`, describe(fields["parameters"]))
		return
	}
	if _, err := measure(given, 0, 0); err != nil {
		c.refuse(s.Path, `"parameters" %v`, err)
		return
	}
	s.written = withNodeFields(s, given, fields)
	s.given = s.written
	if s.Type == typeAction || s.Type == typeCondition || s.Type == typeGuard && fields["guard"] == nil {
		if s.leaf = c.leaf(s); s.leaf == nil {
			return
		}
	}
	subject, signature := s.subject(), s.signature()
	c.keepFirstMeaning(s)
	s.Label = label(signature, s.given)
	c.fillLocators(s)
	c.parameterExpressions(s)
	args, problems := signature.bind(s.given, true)
	for _, problem := range problems {
		c.refuse(s.Path, "%s %s", subject, problem)
	}
	for _, name := range signature.unread(s.given) {
		c.warn(s.Path, "%s does not read the parameter %q%s", subject, shorten(name, maxNameBytes), suggest.Hint(name, signature.names()))
	}
	maps.Copy(args, s.unread)
	s.args = args
	if s.leaf == nil && len(signature.parameters) > 0 {
		s.limit = args.number(signature.parameters[0].name)
	}
	switch {
	case len(problems) > 0 || c.parts > maxParts:
	case s.leaf.is(evaluates) && (isExpression(s.given["expr"]) || s.leaf.test != nil && len(s.expressions) > 0):
		c.refuse(s.Path, `%s takes the expression itself as "expr", without "$expr"`, subject)
	case s.leaf.is(evaluates):
		c.expression(s, args.text("expr"))
	case s.leaf.is(readsText) && isExpression(args["pattern"]):
		c.countParts(s, expression.MaxPatternParts)
	case s.leaf.is(readsText):
		pattern, _ := expression.CompilePattern(args.text("pattern")) // it was checked as a parameter
		c.countParts(s, pattern.Parts)
	}
}

func (c *compiler) countParts(s *spec, parts int) {
	if c.parts += parts; c.parts > maxParts {
		c.refuse(s.Path, "the tree's expressions and patterns have more than %d parts in all; shorten them, or split the tree", maxParts)
	}
}

// withNodeFields returns given plus the two parameters that may be written as fields of the node: a timeout's
// timeout_ms and a subtree's name.
func withNodeFields(s *spec, given, fields map[string]any) map[string]any {
	merged := make(map[string]any, len(given))
	maps.Copy(merged, given)
	switch {
	case s.Type == typeTimeout && truthy(fields["timeout_ms"]):
		merged["timeout_ms"] = fields["timeout_ms"]
	case s.Type == typeSubtree && merged["name"] == nil && s.Name != "":
		merged["name"] = s.Name
	}
	return merged
}

func (c *compiler) leaf(s *spec) *leaf {
	role, leaves, otherRole, others := typeCondition, c.conditions, "an action", actions
	if s.Type == typeAction {
		role, leaves, otherRole, others = typeAction, actions, "a condition", conditions
	}
	found := findLeaf(leaves, s.Name)
	switch {
	case found != nil:
	case s.Name == "" && s.Type == typeGuard:
		c.refuse(s.Path, `a guard needs a node in "guard", or a condition in "name"`)
	case s.Name == "":
		c.refuse(s.Path, `the %s needs a "name": one of %s`, role, strings.Join(leafNames(leaves), ", "))
	case findLeaf(others, s.Name) != nil:
		c.refuse(s.Path, "%q is %s, and cannot be used as this %s", s.Name, otherRole, role)
	default:
		c.refuse(s.Path, "unknown %s %q%s", role, shorten(s.Name, maxNameBytes),
			cmp.Or(suggest.Hint(s.Name, leafNames(leaves)), "; the "+role+"s are "+strings.Join(leafNames(leaves), ", ")))
	}
	return found
}

func (c *compiler) parameterExpressions(s *spec) {
	if isExpression(s.given) {
		c.refuse(s.Path, `%q stands for the value of one parameter, not for "parameters" as a whole`, expressionKey)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.given)) {
		c.findExpressions(s, name, s.given[name])
	}
}

func (c *compiler) findExpressions(s *spec, parameter string, v any) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			c.findExpressions(s, parameter, item)
		}
	case map[string]any:
		if !isExpression(v) {
			for _, key := range slices.Sorted(maps.Keys(v)) {
				c.findExpressions(s, parameter, v[key])
			}
			return
		}
		source, ok := v[expressionKey].(string)
		switch {
		case s.leaf == nil && !s.kind.computes(parameter):
			c.refuse(s.Path, `the parameter %q of a %s cannot hold %q`, shorten(parameter, maxNameBytes), s.Type, expressionKey)
		case !ok || len(v) > 1:
			c.refuse(s.Path, `an expression is written {%q: "..."}, with a string and no other field`, expressionKey)
		default:
			c.expression(s, source)
		}
	}
}

func (c *compiler) expression(s *spec, source string) {
	if c.parts > maxParts {
		return // already refused
	}
	compiled := c.expressions[source]
	if compiled == nil {
		var err error
		if compiled, err = expression.Compile(source); err != nil {
			c.refuse(s.Path, "the expression %q does not compile: %v", shorten(source, maxNameBytes), err)
			return
		}
		c.expressions[source] = compiled
		c.countParts(s, compiled.Parts)
	}
	if s.expressions == nil {
		s.expressions = map[string]*expression.Expr{}
	}
	s.expressions[source] = compiled
}
