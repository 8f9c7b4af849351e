package behavior

import (
	"errors"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
)

// maxExpandedBytes stops a few large subtrees, used often, from making compiling slow.
const maxExpandedBytes = 4 * maxTreeBytes

type subtreeKey struct {
	name    string
	version int
}

// A subtree is resolved once for each compilation, however often it is used.
type subtree struct {
	def  Definition
	root any
	err  error
}

// expand compiles the tree that a subtree node names, as its only child.
func (c *compiler) expand(s *spec) {
	name := s.args.text("name")
	if name == "" || c.expanded > maxExpandedBytes {
		return // already refused
	}
	s.Name = name
	at := place{path: s.kind.childPath(s.Path, 0, ""), parent: s.index, depth: s.Depth + 1}
	key := subtreeKey{name, int(s.args.number("version"))}
	sub := c.lookUp(key, at)
	switch {
	case c.closesCycle(key, sub):
		var chain []string
		for _, d := range c.open {
			chain = append(chain, d.Name)
		}
		c.refuse(s.Path, "subtrees form a cycle: %s > %s", strings.Join(chain, " > "), name)
	case sub.err != nil:
		c.refuse(s.Path, "the subtree %q cannot be used: %s", shorten(name, maxNameBytes), fault.From(sub.err).Message)
	default:
		if c.expanded += len(sub.def.JSON); c.expanded > maxExpandedBytes {
			c.refuse(s.Path, "the subtrees come to more than %d bytes, counting each use", maxExpandedBytes)
			return
		}
		c.open = append(c.open, sub.def)
		c.node(sub.root, at)
		c.open = c.open[:len(c.open)-1]
	}
}

func (c *compiler) lookUp(key subtreeKey, at place) *subtree {
	if sub := c.subtrees[key]; sub != nil {
		return sub
	}
	sub := &subtree{err: errors.New("no trees are registered here")}
	c.subtrees[key] = sub
	if c.resolve == nil {
		return sub
	}
	if sub.def, sub.err = c.resolve(key.name, key.version); sub.err != nil {
		return sub
	}
	var ok bool
	if sub.root, ok = c.parse(sub.def, at); !ok {
		sub.err = errors.New("it cannot be read")
	} else if !slices.Contains(c.pinned[1:], sub.def) {
		c.pinned = append(c.pinned, sub.def)
	}
	return sub
}

// closesCycle also looks ahead: a tree that is being registered is not yet what
// its own name resolves to, but will be when it is loaded.
func (c *compiler) closesCycle(key subtreeKey, sub *subtree) bool {
	root := c.Definition
	if key.name == root.Name && root.Version > 0 && (key.version == root.Version || key.version == 0 && sub.def.Version <= root.Version) {
		return true
	}
	return sub.err == nil && slices.Contains(c.open, sub.def)
}
