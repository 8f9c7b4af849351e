package store

import (
	"context"
	"maps"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/fault"
)

// A stump summarizes the audit log's pruned events. It holds enough to continue their hash chains and their Merkle
// tree. It is stored as the details of the "prune" event, so the chain protects it too.
type stump struct {
	Size   int64             `json:"size"`
	Hashes []tlog.Hash       `json:"hashes"` // see [edgeOf]
	Heads  map[string]string `json:"heads"`  // by project
}

func (r Reader) stump(ctx context.Context) (stump, error) {
	found, _, err := first(ctx, r, func(s *stump) []any { return []any{jsonColumn{s}} },
		`SELECT details_json FROM events WHERE entity_type = 'audit' AND action = 'prune' ORDER BY rowid DESC LIMIT 1`)
	return found, err
}

// PruneLog deletes all but the newest events of the audit log, and logs that.
// The Merkle root stays that of every event there has been.
func (t *Tx) PruneLog(keep int64) error {
	before, err := t.stump(t.ctx)
	if err != nil {
		return err
	}
	stored, _, err := first(t.ctx, t.Reader, column[int64], `SELECT count(*) FROM events`)
	if err != nil || stored <= keep {
		return err
	}
	left := stump{Size: before.Size + stored - keep}
	tree := &merkle{hashes: map[int64]tlog.Hash{}, marked: []int64{left.Size - 1}}
	audit, err := t.walkLog(t.ctx, tree, "", func(heads map[string]string) {
		if tree.size == left.Size {
			left.Heads = maps.Clone(heads)
		}
	})
	if err != nil {
		return err
	}
	if !audit.Valid {
		return fault.New(behavior.CodeValidation, "the audit log is not valid, and pruning would hide that: %s", audit.Error).
			WithRemedy("Look into it with `ethogram behavior audit`.")
	}
	if left.Hashes, err = tree.ReadHashes(edgeOf(left.Size)); err != nil {
		return err
	}
	event := NewEvent("audit", "prune", t.slug)
	event.DetailsJSON = encode(left)
	if err := t.Log(event); err != nil {
		return err
	}
	if err := t.exec(`DELETE FROM events WHERE rowid IN (SELECT rowid FROM events ORDER BY rowid LIMIT ?)`, stored-keep); err != nil {
		return err
	}
	return t.exec(`PRAGMA incremental_vacuum`)
}
