package store

import (
	"encoding/hex"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// maxLeaves keeps the indexes of hashes from overflowing.
const maxLeaves = 1 << 60

// A merkle is an RFC 6962 tree that is built leaf by leaf. It keeps only the hashes that
// its root and the proofs about its marked leaves need, so it stays small however long the log.
type merkle struct {
	size   int64
	hashes map[int64]tlog.Hash // by tlog's index
	marked []int64             // the leaves to keep proofs for; mark each before adding it
}

func (m *merkle) add(leaf []byte) error {
	completed, err := tlog.StoredHashes(m.size, leaf, m)
	for level, hash := range completed {
		n := m.size >> level
		m.hashes[tlog.StoredHashIndex(level, n)] = hash
		if level > 0 && !slices.ContainsFunc(m.marked, func(leaf int64) bool { return leaf>>level == n }) {
			delete(m.hashes, tlog.StoredHashIndex(level-1, 2*n))
			delete(m.hashes, tlog.StoredHashIndex(level-1, 2*n+1))
		}
	}
	m.size++
	return err
}

// ReadHashes implements [tlog.HashReader].
func (m *merkle) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		var kept bool
		if hashes[i], kept = m.hashes[index]; !kept {
			return nil, fmt.Errorf("hash %d of the audit log's tree was not kept", index)
		}
	}
	return hashes, nil
}

// root returns the Merkle root of the first n leaves, where n is leaves. n must be the tree's size, or end at a marked leaf.
func (m *merkle) root(leaves int64) (string, error) {
	root, err := tlog.TreeHash(leaves, m)
	return hexOf(root), err
}

func hexOf(h tlog.Hash) string { return hex.EncodeToString(h[:]) }

func hexes(hashes []tlog.Hash) []string {
	texts := make([]string, len(hashes))
	for i, h := range hashes {
		texts[i] = hexOf(h)
	}
	return texts
}

// edgeOf returns the hash indexes of the complete subtrees that together cover the given number of leaves. These
// hashes (the edge) are enough to add more leaves and to compute later roots.
func edgeOf(leaves int64) (indexes []int64) {
	for level := 0; leaves>>level > 0; level++ {
		if n := leaves >> level; n%2 == 1 {
			indexes = append(indexes, tlog.StoredHashIndex(level, n-1))
		}
	}
	return indexes
}

// resume starts an empty tree from the edge of some earlier leaves; see [edgeOf]. It returns false if the edge does
// not fit that number of leaves.
func (m *merkle) resume(leaves int64, edge []tlog.Hash) bool {
	indexes := edgeOf(leaves)
	if leaves < 0 || leaves > maxLeaves || len(indexes) != len(edge) {
		return false
	}
	for i, index := range indexes {
		m.hashes[index] = edge[i]
	}
	m.size = leaves
	return true
}
