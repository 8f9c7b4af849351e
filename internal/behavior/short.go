package behavior

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/suggest"
)

// Words of the short form, besides the names of node types and leaves.
const (
	shortChildren = "do"
	shortSteps    = "steps" // a sequence with memory
)

var shortLabels = []string{"id", "description"}

// An expander rewrites the short form, such as {"click": "text=Save"}, as the stored form. A node that has a "type"
// keeps its fields and their order, so its hash does not change. Invalid nodes are left as they are, for the compiler
// to report.
type expander struct {
	origins map[*jsjson.Object][]string // each node's path in the written tree; nil except in FieldPath
}

func (e expander) node(value any, at []string, depth int) any {
	var node *jsjson.Object
	switch value := value.(type) {
	case string:
		node = e.short(jsjson.NewObject(value, nil), at, depth)
	case *jsjson.Object:
		if jsjson.Field[string](value, "type") != "" {
			node = e.stored(value, at, depth)
		} else {
			node = e.short(value, at, depth)
		}
	}
	switch {
	case node != nil:
	case e.origins == nil:
		return value
	default:
		node = jsjson.NewObject() // a placeholder, so that an invalid node has an origin too
	}
	e.note(node, at)
	return node
}

func (e expander) note(node *jsjson.Object, at []string) {
	if e.origins != nil {
		e.origins[node] = at
	}
}

func (e expander) below(at []string, step string) []string {
	if e.origins == nil {
		return nil
	}
	return append(slices.Clip(at), step)
}

func (e expander) nodes(value any, at []string, depth int) []any {
	list, ok := value.([]any)
	if !ok {
		return []any{e.node(value, at, depth)}
	}
	nodes := make([]any, len(list))
	for i, item := range list {
		nodes[i] = e.node(item, e.below(at, strconv.Itoa(i)), depth)
	}
	return nodes
}

func (e expander) stored(written *jsjson.Object, at []string, depth int) *jsjson.Object {
	if depth > maxDepth {
		return nil
	}
	node := jsjson.NewObject()
	for key, value := range written.All() {
		switch {
		case key == "children" && is[[]any](value):
			value = e.nodes(value, e.below(at, key), depth+1)
		case key == "guard" && jsjson.Field[string](written, "type") == typeGuard:
			value = e.node(value, e.below(at, key), depth+1)
		}
		node.Set(key, value)
	}
	return node
}

// shortName picks the one key that says what a short node is.
func shortName(keys []string) (string, error) {
	names := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == shortChildren || slices.Contains(shortLabels, key) })
	known := slices.Concat([]string{shortSteps}, typeNames(), leafNames(conditions), leafNames(actions))
	isKnown := func(name string) bool {
		return slices.Contains(known, name) || findLeaf(conditions, name) != nil || findLeaf(actions, name) != nil
	}
	switch at := slices.IndexFunc(names, isKnown); {
	case at >= 0 && len(names) == 1:
		return names[0], nil
	case at >= 0:
		return "", fmt.Errorf(`a short node has one name, and this has %s; `+
			`parameters go under the name, as in {"click": {"selector": "#a", "count": 2}}`,
			shorten(strings.Join(names, ", "), maxNameBytes))
	case len(names) == 1 && !slices.Contains(nodeFields, names[0]):
		return "", fmt.Errorf("%q is no node type, condition or action%s", shorten(names[0], maxNameBytes), suggest.Hint(names[0], known))
	}
	return "", errNoType
}

var errNoType = errors.New(`the node needs a "type"`)

func (e expander) short(written *jsjson.Object, at []string, depth int) *jsjson.Object {
	name, err := shortName(written.Keys())
	if err != nil || depth > maxDepth {
		return nil
	}
	node := jsjson.NewObject()
	for _, key := range shortLabels {
		if label, ok := written.Get(key); ok {
			node.Set(key, label)
		}
	}
	value, _ := written.Get(name)
	children, hasChildren := written.Get(shortChildren)
	childrenAt := e.below(at, shortChildren)

	kind, declared := shortKind(name)
	node.Set("type", kind.name)
	if kind.name == typeAction && name != typeAction || kind.name == typeCondition && name != typeCondition {
		node.Set("name", name)
	}
	if !hasChildren && kind.children.most > 0 && name != typeGuard {
		value, children, childrenAt = nil, value, e.below(at, name)
	}
	switch source, isText := value.(string); {
	case name == typeGuard && isText:
		node.Set("name", exprCondition.name)
		node.Set("parameters", jsjson.NewObject("expr", source))
	case name == typeGuard:
		node.Set("guard", e.node(value, e.below(at, name), depth+1))
	case name == typeAction || name == typeCondition:
		node.Set("name", value)
	case name == shortSteps && value == nil:
		node.Set("parameters", jsjson.NewObject("memory", true))
	case value != nil:
		node.Set("parameters", shortParameters(declared, value))
	}
	if children == nil {
		return node
	}
	list := e.nodes(children, childrenAt, depth+1)
	if len(list) > 1 && kind.children.most == 1 {
		steps := jsjson.NewObject("type", typeSequence, "parameters", jsjson.NewObject("memory", true), "children", list)
		e.note(steps, childrenAt)
		list = []any{steps}
	}
	node.Set("children", list)
	return node
}

// shortKind returns the type and the parameters that a known name stands for.
func shortKind(name string) (*nodeType, *signature) {
	if name == shortSteps {
		name = typeSequence
	}
	if kind := findType(name); kind != nil {
		return kind, &kind.signature
	}
	if l := findLeaf(actions, name); l != nil {
		return findType(typeAction), &l.signature
	}
	return findType(typeCondition), &findLeaf(conditions, name).signature
}

// shortParameters returns the parameters of a short node. An object is the parameters themselves. Any other value, or
// an expression, is the value of the main parameter.
func shortParameters(declared *signature, value any) any {
	if object, ok := value.(*jsjson.Object); ok {
		if _, computed := object.Get(expressionKey); !computed {
			return object
		}
	}
	p := declared.main()
	if p == nil {
		return value
	}
	if source, ok := value.(string); ok && p.kind.name == listValue.name {
		value = jsjson.NewObject(expressionKey, source)
	}
	return jsjson.NewObject(p.name, value)
}

// main returns the first required parameter, or else the first.
func (s *signature) main() *parameter {
	if len(s.parameters) == 0 {
		return nil
	}
	return &s.parameters[max(slices.IndexFunc(s.parameters, func(p parameter) bool { return p.required }), 0)]
}

// whyNoNode explains a value that has no "type", and that was not expanded.
func whyNoNode(value any) string {
	var keys []string
	switch value := value.(type) {
	case string:
		keys = []string{value}
	case map[string]any:
		keys = slices.Sorted(maps.Keys(value))
	default:
		return fmt.Sprintf(`a node must be an object with a "type", not %s`, describe(value))
	}
	_, err := shortName(keys)
	if err = cmp.Or(err, errNoType); errors.Is(err, errNoType) {
		return fmt.Sprintf("%v: one of %s", err, strings.Join(typeNames(), ", "))
	}
	return err.Error()
}

// FieldPath returns the keys and indexes that lead to a node in the tree as it was written, a jsjson value. nodePath
// is the node's [NodeInfo.Path]. For a node inside a subtree, the result leads to the subtree node.
func FieldPath(written any, nodePath string) []string {
	e := expander{origins: map[*jsjson.Object][]string{}}
	node, _ := e.node(written, []string{}, 0).(*jsjson.Object)
	for _, step := range strings.Split(nodePath, "/")[1:] {
		var next any
		children, index := jsjson.Field[[]any](node, "children"), 0
		if parts := strings.Split(step, "_"); len(parts) > 2 {
			index, _ = strconv.Atoi(parts[1])
		}
		if "/"+step == guardStep {
			next, _ = node.Get("guard")
		} else if index < len(children) {
			next = children[index]
		}
		child, _ := next.(*jsjson.Object)
		if e.origins[child] == nil {
			break
		}
		node = child
	}
	return e.origins[node]
}
