package store

// Retention says how much history [Tx.Prune] keeps. Prune never deletes the audit log, snapshots, saved recordings
// and their executions, or executions that behavior-mcp stored.
type Retention struct {
	Executions     int   // ended executions, with their metrics
	Trials         int   // ended trials, counted separately so that they do not push out other executions
	RecordingBytes int64 // total size of executions' own recordings; trials get the same amount again
	SyncedSpool    int   // drained spool entries
	UnsyncedSpool  int   // spool entries that nothing has drained
}

// DefaultRetention is the rule that the runtime applies as executions end.
var DefaultRetention = Retention{Executions: 1000, Trials: 5000, RecordingBytes: 256 << 20, SyncedSpool: 1000, UnsyncedSpool: 10_000}

// Prune deletes the oldest rows that exceed keep, and returns the free space to the file system.
func (t *Tx) Prune(keep Retention) error {
	for among, kept := range map[string]int{` NOT IN` + trialIDs: keep.Executions, ` IN` + trialIDs: keep.Trials} {
		err := t.exec(`DELETE FROM execution_state WHERE id IN (
			SELECT id FROM execution_state WHERE id`+among+`AND metadata_json IS NOT NULL AND NOT`+claimsLife+`
				AND id NOT IN (SELECT execution_id FROM recordings)
			ORDER BY updated_at DESC, rowid DESC LIMIT -1 OFFSET ?)`, kept)
		if err != nil {
			return err
		}
		err = t.exec(`DELETE FROM recording_chunks WHERE execution_id IN (
			SELECT execution_id FROM (
				SELECT execution_id, sum(sum(size)) OVER (ORDER BY max(seq) DESC) AS total FROM recording_chunks
				WHERE execution_id`+among+`AND execution_id NOT IN (SELECT id FROM execution_state WHERE`+claimsLife+`)
				GROUP BY execution_id)
			WHERE total > ?)`, keep.RecordingBytes)
		if err != nil {
			return err
		}
	}
	for synced, kept := range []int{keep.UnsyncedSpool, keep.SyncedSpool} {
		if err := t.exec(`DELETE FROM outcome_spool WHERE synced = ?1 AND rowid <= (
			SELECT rowid FROM outcome_spool WHERE synced = ?1 ORDER BY rowid DESC LIMIT 1 OFFSET ?2)`, synced, kept); err != nil {
			return err
		}
	}
	// Freeing a page may mean moving another, so one call frees at most 16,384 pages (64 MiB).
	return t.exec(`PRAGMA incremental_vacuum(16384)`)
}
