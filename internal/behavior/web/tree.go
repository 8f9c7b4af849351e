package web

import (
	"strings"

	"github.com/ethogram/ethogram/internal/behavior"
)

// A drawnNode is a node with its status letter and its children.
type drawnNode struct {
	behavior.NodeInfo
	Letter   string
	Active   bool
	Children []*drawnNode
}

// draw nests the nodes of the snapshot's tree, unless the browser has that tree already.
func (s *screen) draw(drawnKey string) {
	program := s.Snapshot.Program
	if program == nil {
		return
	}
	var hashes strings.Builder
	for _, d := range program.Pinned() {
		hashes.WriteString(behavior.Hash(d.JSON))
	}
	s.TreeKey = behavior.Hash(hashes.String())

	nodes := program.Nodes()
	for i, n := range nodes {
		// The last match is the deepest. The path of an expired timeout goes one step past its node.
		if strings.HasPrefix(s.Snapshot.ActivePath+"/", n.Path+"/") {
			s.Active = i
		}
	}
	if s.TreeKey == drawnKey {
		return
	}
	drawn := make([]drawnNode, len(nodes))
	for i, n := range nodes {
		drawn[i] = drawnNode{NodeInfo: n, Letter: ".", Active: i == s.Active}
		if i < len(s.Snapshot.Nodes) {
			drawn[i].Letter = s.Snapshot.Nodes[i : i+1]
		}
		if n.Parent >= 0 {
			drawn[n.Parent].Children = append(drawn[n.Parent].Children, &drawn[i])
		}
	}
	s.Tree = &drawn[0]
}
