package store

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/fault"
)

func logEvents(t *testing.T, s *Store, count int) Audit {
	update(t, s, func(tx *Tx) error {
		for i := range count {
			must(0, tx.Log(NewEvent("safety", "test", "id", "n", i, "unset", "")))
		}
		return nil
	})
	return must(s.Audit(t.Context(), AuditQuery{}))
}

func TestTamperingIsCaught(t *testing.T) {
	for name, c := range map[string]struct {
		sql        string
		then       int // events appended afterwards, with a sound chain
		chainValid bool
		want       string
	}{
		"edited":             {`UPDATE events SET details_json = '{"n":9}' WHERE rowid = 3`, 0, false, "it was edited"},
		"removed":            {`DELETE FROM events WHERE rowid = 3`, 0, false, "was removed"},
		"first removed":      {`DELETE FROM events WHERE rowid = 1`, 0, false, "was removed"},
		"moved to a project": {`UPDATE events SET project = 'other' WHERE rowid = 5`, 0, false, "was removed"},
		"newest removed":     {`DELETE FROM events WHERE rowid = 5`, 0, true, "was cut"},
		"rewritten":          {`DELETE FROM events WHERE rowid > 2`, 4, true, "was rewritten"},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			before := logEvents(t, s, 5)
			must(s.writer.Exec(c.sql))
			chain := logEvents(t, s, c.then)
			audit := must(s.Audit(t.Context(), AuditQuery{Checkpoint: before.Checkpoint}))
			if chain.Valid != c.chainValid || audit.Valid || audit.Consistency.Consistent || !strings.Contains(audit.Error, c.want) || (audit.CorruptedEventID == "") != c.chainValid {
				t.Errorf("the chain alone is valid: %v; with the checkpoint: %+v; want %q", chain.Valid, audit, c.want)
			}
		})
	}
}

func hashes(texts ...string) (parsed []tlog.Hash) {
	for _, text := range texts {
		parsed = append(parsed, tlog.Hash(must(hex.DecodeString(text))))
	}
	return parsed
}

func TestProofsVerify(t *testing.T) {
	s := open(t)
	earlier := []Audit{logEvents(t, s, 0), logEvents(t, s, 1), logEvents(t, s, 6), logEvents(t, s, 6)}
	root := hashes(earlier[3].MerkleRoot)[0]
	for _, old := range earlier {
		now := must(s.Audit(t.Context(), AuditQuery{Checkpoint: old.Checkpoint}))
		expect(t, "valid and consistent with "+old.Checkpoint, "true true", now.Valid, now.Consistency.Consistent)
		if old.TotalEvents > 0 {
			expect(t, "the proof", "<nil>", tlog.CheckTree(hashes(now.Consistency.Proof...), 13, root, old.TotalEvents, hashes(old.MerkleRoot)[0]))
		}
	}
	for _, event := range must(s.Events(t.Context(), 13)) {
		proof := must(s.Audit(t.Context(), AuditQuery{EventID: event.ID})).Inclusion
		leaf := tlog.RecordHash(must(hex.DecodeString(event.Hash)))
		expect(t, "the inclusion of "+event.DetailsJSON, "<nil>", tlog.CheckRecord(hashes(proof.Proof...), 13, root, proof.Index, leaf))
	}
	_, err := s.Audit(t.Context(), AuditQuery{EventID: "none"})
	expect(t, "an unknown event is not found", "true", fault.Is(err, CodeNotFound))
	_, err = s.Audit(t.Context(), AuditQuery{Checkpoint: "13"})
	expect(t, "half a checkpoint is refused", "true", fault.Is(err, behavior.CodeValidation))
}

func newMerkle(leaves int64, marked ...int64) *merkle {
	tree := &merkle{hashes: map[int64]tlog.Hash{}, marked: marked}
	for i := range leaves {
		must(0, tree.add([]byte{byte(i)}))
	}
	return tree
}

func TestTheTreeKeepsWhatEveryProofNeedsAndLittleElse(t *testing.T) {
	for size := int64(1); size <= 18; size++ {
		for leaf := range size {
			tree, old := newMerkle(size, leaf), must(tlog.TreeHash(leaf+1, newMerkle(leaf+1)))
			root := must(tlog.TreeHash(size, tree))
			expect(t, fmt.Sprintf("proofs about leaf %d of %d", leaf, size), "true <nil> <nil>", must(tlog.TreeHash(leaf+1, tree)) == old,
				tlog.CheckRecord(must(tlog.ProveRecord(size, leaf, tree)), size, root, leaf, tlog.RecordHash([]byte{byte(leaf)})),
				tlog.CheckTree(must(tlog.ProveTree(size, leaf+1, tree)), size, root, leaf+1, old))
		}
	}
	expect(t, "hashes kept of 1,024 leaves", "21", len(newMerkle(1024, 77).hashes))
}

func FuzzOnlyATrueCheckpointIsConsistent(f *testing.F) {
	tree := newMerkle(1)
	none, one := checkpoint{0, must(tree.root(0))}, checkpoint{1, must(tree.root(1))}
	f.Add(one.String())
	f.Add("-1:" + none.root)
	f.Fuzz(func(t *testing.T, text string) {
		audit := Audit{Valid: true}
		if earlier, err := parseCheckpoint(text); err == nil && audit.compare(tree, earlier) == nil && audit.Valid && earlier != none && earlier != one {
			t.Errorf("%q passed", text)
		}
	})
}

func TestAPrunedLogKeepsItsRootAndItsProofs(t *testing.T) {
	ctx, s := t.Context(), open(t)
	var checkpoints []Audit
	for _, keep := range []int64{3, 0, 9, 1, 100} {
		for range 7 {
			checkpoints = append(checkpoints, logEvents(t, s, 1))
		}
		update(t, s, func(tx *Tx) error { return tx.PruneLog(keep) })
		events := must(s.Events(ctx, 1000))
		for _, earlier := range checkpoints {
			a := must(s.Audit(ctx, AuditQuery{Checkpoint: earlier.Checkpoint, EventID: events[len(events)-1].ID}))
			if a.Valid != (earlier.TotalEvents >= a.PrunedEvents) || a.TotalEvents != a.PrunedEvents+int64(len(events)) || int64(len(events)) > keep+1 {
				t.Fatalf("keeping %d left %d events; with checkpoint %s: %+v", keep, len(events), earlier.Checkpoint, a)
			}
			root, in := hashes(a.MerkleRoot)[0], a.Inclusion
			must(0, tlog.CheckRecord(hashes(in.Proof...), a.TotalEvents, root, in.Index, hashes(in.LeafHash)[0]))
			if a.Valid {
				must(0, tlog.CheckTree(hashes(a.Consistency.Proof...), a.TotalEvents, root, earlier.TotalEvents, hashes(earlier.MerkleRoot)[0]))
			}
		}
	}
}

func TestPruningHidesNoTampering(t *testing.T) {
	for _, edit := range []string{
		`DELETE FROM events WHERE rowid = (SELECT min(rowid) FROM events)`,
		`DELETE FROM events WHERE action = 'prune'`,
		`UPDATE events SET details_json = replace(details_json, '"size":3', '"size":4')`,
		`UPDATE events SET details_json = replace(details_json, '"size":3', '"size":5')`,
	} {
		s := open(t)
		logEvents(t, s, 5)
		update(t, s, func(tx *Tx) error { return tx.PruneLog(2) })
		must(s.writer.Exec(edit))
		if must(s.Audit(t.Context(), AuditQuery{})).Valid || s.Update(t.Context(), func(tx *Tx) error { return tx.PruneLog(0) }) == nil {
			t.Errorf("%s went unnoticed", edit)
		}
	}
}
