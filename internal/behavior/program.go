package behavior

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/expression"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// A Definition is a tree as it is stored. One that is not registered has version 0.
type Definition struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
	JSON    string `json:"tree_json"`
}

// Canonical returns the text of a tree that is stored and hashed. It expands the short form, and writes the result as
// JavaScript's JSON.stringify would. tree must be a jsjson value; otherwise the result is "", which does not compile.
func Canonical(tree any) string {
	text, err := jsjson.Stringify(expander{}.node(tree, nil, 0))
	if err != nil {
		return ""
	}
	return string(text)
}

// Hash returns the tree hash of canonical JSON.
func Hash(treeJSON string) string {
	sum := sha256.Sum256([]byte(treeJSON))
	return hex.EncodeToString(sum[:])
}

// A Resolver finds a registered tree. Version 0 asks for the highest.
type Resolver func(name string, version int) (Definition, error)

// A Program is a valid tree with its subtrees expanded. It is immutable, and
// any number of executions may share it.
type Program struct {
	Definition Definition

	specs    []*spec // parents before their children
	pinned   []Definition
	warnings []fault.Problem
}

// NodeInfo describes one node of a program.
type NodeInfo struct {
	Path   string `json:"path"`
	ID     string `json:"id,omitempty"`
	Type   string `json:"type"`
	Name   string `json:"name,omitempty"`  // the leaf or subtree, or a free label
	Label  string `json:"label,omitempty"` // its parameters in brief
	Parent int    `json:"parent"`          // an index; -1 for the root
	Depth  int    `json:"depth"`
}

// Title names the node for people: by its leaf, or by its type and its label.
func (n NodeInfo) Title() string {
	switch n.Type {
	case typeAction, typeCondition:
		return n.Name
	case typeSubtree:
		return n.Type // its name is in its Label
	}
	return strings.TrimSpace(n.Type + " " + shorten(cmp.Or(n.Name, n.ID), maxNameBytes))
}

// A spec is one compiled node.
type spec struct {
	NodeInfo
	index       int
	kind        *nodeType
	leaf        *leaf // of a condition, an action, or a guard that names a condition
	children    []*spec
	isGuardTest bool
	parentKeeps bool
	activePath  string // reported when this node decides a tick

	written     map[string]any // the parameters as written
	unread      map[string]any // ignored parameters that a recording in the first format holds with each call
	given       map[string]any // written, with each locator that has a ${...} turned into an expression
	args        arguments
	limit       float64 // the one count or time that its type takes; 0 if absent
	expressions map[string]*expression.Expr
}

// signature returns the parameters of the node's leaf, or of its type if it has no leaf.
func (s *spec) signature() *signature {
	if s.leaf != nil {
		return &s.leaf.signature
	}
	return &s.kind.signature
}

func (s *spec) subject() string {
	if s.leaf != nil {
		return s.leaf.name
	}
	return s.Type
}

func (s *spec) remembers() bool {
	return (s.kind.children == anyChildren || s.Type == typeForEach) && s.args["memory"] != false
}

func (s *spec) keeps() bool { return s.remembers() && s.args["memory"] == keepMemory }

// Nodes lists the nodes, parents before their children.
func (p *Program) Nodes() []NodeInfo {
	nodes := make([]NodeInfo, len(p.specs))
	for i, s := range p.specs {
		nodes[i] = s.NodeInfo
	}
	return nodes
}

// Pinned returns the tree and then each subtree, in the versions that were compiled.
func (p *Program) Pinned() []Definition { return slices.Clone(p.pinned) }

// Restore compiles the result of [Program.Pinned] again.
func Restore(pinned []Definition) (*Program, error) { return restore(pinned, false) }

// restore is [Restore]. If old is set, the trees are from a recording in the first format.
func restore(pinned []Definition, old bool) (*Program, error) {
	if len(pinned) == 0 {
		return nil, fault.New(CodeValidation, "there is no tree to restore")
	}
	c := newCompiler(pinned[0], func(name string, version int) (Definition, error) {
		var found *Definition
		for _, d := range pinned[1:] {
			if d.Name == name && (d.Version == version || version == 0 && (found == nil || d.Version > found.Version)) {
				found = &d
			}
		}
		if found == nil {
			return Definition{}, fault.New(CodeValidation, "it was not saved with the tree")
		}
		return *found, nil
	})
	c.firstFormat = old
	return c.tree()
}

// NeedsPage reports whether the tree has a leaf that works only with a page.
func (p *Program) NeedsPage() bool { return p.has(needsPage) != nil }

// Reads reports whether one of the tree's expressions names a key.
func (p *Program) Reads(key string) bool {
	for _, s := range p.specs {
		for _, e := range s.expressions {
			if slices.Contains(e.Keys, key) {
				return true
			}
		}
	}
	return false
}

// has returns the first leaf with a trait, or nil.
func (p *Program) has(t trait) *spec {
	for _, s := range p.specs {
		if s.leaf.is(t) {
			return s
		}
	}
	return nil
}

// Watches lists the literal selectors that the page must watch for the tree's conditions. See [Evaluator.TakeWatches]
// for computed ones.
func (p *Program) Watches() []Watch {
	var watches []Watch
	// A computed selector may equal one of these literal ones. If it needs text, ask for text for all of them, so
	// that it never reads a report that lacks the text.
	allText := slices.ContainsFunc(p.specs, func(s *spec) bool { return s.leaf.is(readsText) && s.computesSelector() })
	for _, s := range p.specs {
		if s.leaf.is(needsPage) && s.leaf.test != nil && !s.computesSelector() {
			watches = append(watches, Watch{Selector: s.args.text("selector"), Text: allText || s.leaf.is(readsText)})
		}
	}
	return MergeWatches(watches)
}

// MergeWatches joins lists into one that has each selector once.
func MergeWatches(lists ...[]Watch) []Watch {
	var merged []Watch
	index := map[string]int{}
	for _, w := range slices.Concat(lists...) {
		if at, seen := index[w.Selector]; seen {
			merged[at].Text = merged[at].Text || w.Text
			continue
		}
		index[w.Selector] = len(merged)
		merged = append(merged, w)
	}
	return merged
}

// The kinds of [Use].
const (
	UseLeaf     = "leaf"
	UseSubtree  = "subtree"
	UseTool     = "tool"
	UseServer   = "server" // with an empty name for a call_tool that names none
	UsePageCall = pageCall
)

// A Use is a name that a tree depends on, for a policy to judge before it runs.
type Use struct{ Kind, Name, Path string }

// Uses lists the tree's leaves, subtrees, tools, servers and page handlers. It omits names that an expression
// computes, which are known only when the action starts.
func (p *Program) Uses() []Use {
	var uses []Use
	for _, s := range p.specs {
		add := func(kind, parameter string) {
			if !isExpression(s.args[parameter]) {
				uses = append(uses, Use{kind, s.args.text(parameter), s.Path})
			}
		}
		if s.Type == typeSubtree {
			add(UseSubtree, "name")
		}
		if s.leaf == nil {
			continue
		}
		uses = append(uses, Use{UseLeaf, s.leaf.name, s.Path})
		switch s.leaf.name {
		case callTool:
			add(UseServer, "server")
			add(UseTool, "tool")
		case pageCall:
			add(UsePageCall, "name")
		}
	}
	return uses
}
