package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/sqlitedb"
	"github.com/ethogram/ethogram/internal/testkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect(t *testing.T, what, want string, got ...any) {
	t.Helper()
	if text := strings.TrimSpace(fmt.Sprintln(got...)); text != want {
		t.Errorf("%s = %s, want %s", what, text, want)
	}
}

func openAt(t *testing.T, path string) *Store {
	s := must(Open(t.Context(), path, "demo", Options{BusyTimeout: testkit.Patience}))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func open(t *testing.T) *Store { return openAt(t, filepath.Join(t.TempDir(), "behavior.db")) }

func update(t *testing.T, s *Store, change func(*Tx) error) {
	t.Helper()
	if err := s.Update(t.Context(), change); err != nil {
		t.Error(err)
	}
}

func TestTheOriginalsDatabaseOpensWithEverythingInIt(t *testing.T) {
	const withSpool = `CREATE TABLE outcome_spool (id TEXT PRIMARY KEY, project TEXT NOT NULL, behavior_name TEXT NOT NULL, execution_id TEXT,
		session_id TEXT, node_id TEXT NOT NULL, action_type TEXT NOT NULL, parameters_json TEXT NOT NULL DEFAULT '{}', status TEXT NOT NULL,
		duration_ms REAL NOT NULL DEFAULT 0, tick INTEGER NOT NULL DEFAULT 0, synced INTEGER NOT NULL DEFAULT 0, timestamp TEXT NOT NULL);
		INSERT INTO outcome_spool VALUES ('o1', 'demo', 'nap', 'ex1', NULL, 'root', 'execution_outcome', '{"hp":7}', 'paused', 0, 0, 0, '2026-01-01T00:00:00.000Z')`
	for spooled, more := range []string{"", withSpool} {
		ctx, path := t.Context(), filepath.Join(t.TempDir(), "behavior.db")
		db := must(sqlitedb.Open(ctx, path, sqlitedb.Options{}))
		must(db.Exec(testkit.Read(t, "testdata", "original.sql") + more))
		must(0, db.Close())

		unmigrated := must(Examine(ctx, path, "demo"))
		condition := must(unmigrated.Condition(ctx))
		expect(t, "examined", "true true <nil>", condition.Intact(), condition.Audit.Valid, unmigrated.Close())
		expect(t, "files after examining", "1", len(must(filepath.Glob(path+"*"))))

		s := openAt(t, path)
		must(0, s.Reap(ctx))
		update(t, s, func(tx *Tx) error { return tx.Prune(Retention{UnsyncedSpool: 1}) })
		nap, x, trigger := must(s.Behavior(ctx, "nap", 0)), must(s.Execution(ctx, "ex1")), must(s.Trigger(ctx, "ouch"))
		metrics, audit := must(s.Metrics(ctx, "", "", Range{})), must(s.Audit(ctx, AuditQuery{}))
		expect(t, "the tree's hash matches", "true", behavior.Hash(nap.TreeJSON) == nap.TreeHash)
		expect(t, "execution", `interrupted {"hp":7}`, x.Status, x.BlackboardJSON)
		expect(t, "trigger", `5 250.5 {"threshold":5}`, trigger.Priority, trigger.CooldownMs, encode(trigger.ConditionParams))
		expect(t, "metrics", "1 16.6 map[combat:map[kills:2]]", len(metrics), metrics[0].AvgTickMs, metrics[0].CategoryMetrics)
		expect(t, "recording", `[{"tick":1}]`, must(s.Recordings(ctx, "", Range{}))[0].FramesJSON)
		expect(t, "spool entries", fmt.Sprint(spooled), len(must(s.Spool(ctx, true, Range{}))))
		expect(t, "the published event and one appended to it", "true 2", audit.Valid, audit.TotalEvents)

		update(t, s, func(tx *Tx) error { _, err := tx.Restore("old"); return err })
		expect(t, "after restoring its snapshot", "older", must(s.Behaviors(ctx, Range{}))[0].Name)
	}
}

func TestADatabaseFromALaterReleaseIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "behavior.db")
	must(openAt(t, path).writer.Exec(`PRAGMA user_version = 99`))
	if _, err := Open(t.Context(), path, "demo", Options{}); !errors.Is(err, sqlitedb.ErrNewer) || !fault.Is(err, CodeDatabase) {
		t.Errorf("Open() = %v, want a database error for a newer release", err)
	}
}

func TestDefinitionsNeverChange(t *testing.T) {
	s := open(t)
	for _, step := range []struct {
		tree    string
		version int
		request string
		want    string
	}{
		{"A", 0, "", "1 true false"},
		{"A", 0, "", "1 false false"},
		{"B", 0, "r", "2 true false"},
		{"C", 0, "r", "3 true false"},
		{"B", 0, "r", "2 false false"},
		{"A", 1, "", "1 false false"},
		{"C", 1, "", "1 false true"},
		{"C", 7, "", "7 true false"},
		{"A", 0, "", "8 true false"},
	} {
		update(t, s, func(tx *Tx) error {
			b, created, err := tx.Register(Behavior{Name: "n", TreeJSON: step.tree, Version: step.version, ClientRequestID: Optional(step.request)})
			expect(t, fmt.Sprintf("version, created and refused for %+v", step), step.want, b.Version, created, fault.Is(err, behavior.CodeValidation))
			return nil
		})
	}
	expect(t, "events", "5", must(s.Audit(t.Context(), AuditQuery{})).TotalEvents)
}

func TestAChangeAndItsEventAreOneTransaction(t *testing.T) {
	s := open(t)
	must(s.writer.Exec(`CREATE TRIGGER broken BEFORE INSERT ON events BEGIN SELECT RAISE(FAIL, 'no'); END`))
	err := s.Update(t.Context(), func(tx *Tx) error { _, _, err := tx.Register(Behavior{Name: "n", TreeJSON: "A"}); return err })
	expect(t, "refused, and behaviors", "true 0", fault.Is(err, CodeDatabase), must(s.Stats(t.Context())).Behaviors)
}

func TestAFullDiskIsReported(t *testing.T) {
	s := open(t)
	must(s.writer.Exec(`PRAGMA max_page_count = 1`)) // which SQLite raises to the present size
	err := s.Update(t.Context(), func(tx *Tx) error {
		_, _, err := tx.Register(Behavior{Name: "n", TreeJSON: strings.Repeat("A", 1<<16)})
		return err
	})
	if !fault.Is(err, CodeDatabase) || !strings.Contains(err.Error(), "Make room on the disk") {
		t.Errorf("Update() = %v, want a full disk and its remedy", err)
	}
}

func TestSeveralProcessesKeepOneChain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "behavior.db")
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			s := openAt(t, path)
			for range 10 {
				update(t, s, func(tx *Tx) error { return tx.Log(NewEvent("safety", "test", "id")) })
			}
		})
	}
	writers.Wait()
	audit := must(openAt(t, path).Audit(t.Context(), AuditQuery{}))
	expect(t, "audit", "true 40", audit.Valid, audit.TotalEvents)
}

func TestAnExecutionLivesAsLongAsItsOwner(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "behavior.db")
	owner, other := openAt(t, path), openAt(t, path)
	x := Execution{ID: "x", Status: behavior.Running, State: State{Version: StateVersion, Owner: must(owner.Claim())}}
	update(t, owner, func(tx *Tx) error { return tx.PutExecution(x) })
	must(0, other.Reap(ctx))
	expect(t, "while its owner lives", "running", must(other.Execution(ctx, "x")).Status)
	must(0, owner.Close())
	expect(t, "afterwards", "interrupted 0", must(other.Execution(ctx, "x")).Status, len(must(other.LiveExecutions(ctx))))
	must(0, errors.Join(other.Reap(ctx), other.Reap(ctx)))
	expect(t, "events and metrics of the ending", "1 1", len(must(other.Events(ctx, 10))), len(must(other.Metrics(ctx, "x", "", Range{}))))
}

func TestPruningKeepsTheNewestTheLiveAndTheSaved(t *testing.T) {
	ctx, s := t.Context(), open(t)
	owner := must(s.Claim())
	update(t, s, func(tx *Tx) error {
		for i, id := range []string{"live", "saved", "oldest", "older", "newer", "newest"} {
			x := Execution{ID: id, Status: behavior.Success, BlackboardJSON: "{}", UpdatedAt: fmt.Sprint(i), State: State{Version: StateVersion, Owner: owner}}
			if id == "live" {
				x.Status = behavior.Running
			}
			must(0, errors.Join(tx.PutExecution(x), tx.AppendChunk(id, make([]byte, 10)), tx.AppendChunk(id, make([]byte, 10)), tx.CloseExecution(x, "")))
		}
		must(tx.SaveRecording(Recording{ExecutionID: "saved"}, []byte("data")))
		return tx.Prune(Retention{Executions: 3, RecordingBytes: 45, UnsyncedSpool: 2})
	})
	texts := func(query string) []string { return must(list(ctx, s.Reader, column[string], query)) }
	expect(t, "executions", "[live newer newest older saved]", texts(`SELECT id FROM execution_state ORDER BY id`))
	expect(t, "their own recordings", "[live newer newest]", texts(`SELECT DISTINCT execution_id FROM recording_chunks ORDER BY 1`))
	expect(t, "saved recordings", "[data]", texts(`SELECT data FROM recording_data`))
	expect(t, "spool", "[newer newest]", texts(`SELECT execution_id FROM outcome_spool ORDER BY 1`))
	expect(t, "events", "7", must(s.Audit(ctx, AuditQuery{})).TotalEvents)
}

func TestTrialsPushOutOnlyOtherTrials(t *testing.T) {
	s := open(t)
	update(t, s, func(tx *Tx) error {
		for i, id := range []string{"played", "trial1", "trial2", "trial3"} {
			x := Execution{ID: id, Status: behavior.Success, BlackboardJSON: "{}", UpdatedAt: fmt.Sprint(i), State: State{Version: StateVersion}}
			if i > 0 {
				x.State.TrialsID = "run"
			}
			must(0, errors.Join(tx.PutExecution(x), tx.PutLoad(x, ""), tx.AppendChunk(id, make([]byte, 10)), tx.CloseExecution(x, "")))
		}
		return tx.Prune(Retention{Executions: 1, Trials: 2, RecordingBytes: 10, UnsyncedSpool: 1})
	})
	texts := func(query string) []string { return must(list(t.Context(), s.Reader, column[string], query)) }
	expect(t, "executions", "[played trial2 trial3]", texts(`SELECT id FROM execution_state ORDER BY id`))
	expect(t, "recordings", "[played trial3]", texts(`SELECT execution_id FROM recording_chunks ORDER BY 1`))
	expect(t, "spool", "[played]", texts(`SELECT execution_id FROM outcome_spool`))
	expect(t, "outside trials", "1", len(must(s.ExecutionsOutsideTrials(t.Context(), Range{Limit: 9}))))
}

// afterQuery runs a hook once the first query has taken its view of the database.
type afterQuery struct {
	*sql.DB
	once sync.Once
	hook func()
}

func (a *afterQuery) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	defer a.once.Do(a.hook)
	return a.DB.QueryContext(ctx, query, args...)
}

func TestAProcessThatExitsDuringAReadIsNotTakenForDead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "behavior.db")
	owner, watcher := openAt(t, path), openAt(t, path)
	x := Execution{ID: "x", Status: behavior.Running, State: State{Version: StateVersion, Owner: must(owner.Claim())}}
	put := func(tx *Tx) error { return tx.PutExecution(x) }
	update(t, owner, put)
	watcher.db = &afterQuery{DB: watcher.readers, hook: func() {
		x.Status = behavior.Success
		update(t, owner, put)
		must(0, owner.Close())
	}}
	expect(t, "status", "success", must(watcher.Execution(t.Context(), "x")).Status)
}

func TestPruningShrinksTheFile(t *testing.T) {
	s := open(t)
	pages := func() int { return must(list(t.Context(), s.Reader, column[int], `PRAGMA page_count`))[0] }
	empty := pages()
	update(t, s, func(tx *Tx) error {
		return errors.Join(tx.PutExecution(Execution{ID: "x", Status: behavior.Success}), tx.AppendChunk("x", make([]byte, 1<<17)))
	})
	full := pages()
	update(t, s, func(tx *Tx) error { return tx.Prune(Retention{}) })
	expect(t, "it grew, and its growth once pruned", "true 0", full > empty, pages()-empty)
}

func TestAWriteDoesNotWaitForReads(t *testing.T) {
	s := open(t)
	for range maxReaders {
		defer must(s.readers.Conn(t.Context())).Close()
	}
	update(t, s, func(tx *Tx) error { return tx.Log(NewEvent("safety", "test", "id")) })
}

func TestALoadStoredByTheSecondMigrationIsStillKnown(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "behavior.db")
	db := must(sqlitedb.Open(ctx, path, sqlitedb.Options{}))
	must(0, sqlitedb.Migrate(ctx, db, migrations[:2]))
	must(db.Exec(`INSERT INTO execution_state (id, project, behavior_name, created_at, updated_at) VALUES ('x', 'demo', 'nap', '', '');
		INSERT INTO execution_loads VALUES ('x', 'r', '[]', '{}')`))
	must(0, db.Close())
	expect(t, "execution", "x", must(openAt(t, path).RequestedExecution(ctx, "nap", "r")))
}

// A plan is what SQLite would do for each query that it is shown.
type plan struct {
	*sql.DB
	steps []string
}

func (p *plan) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	detail := func(step *string) []any { return []any{new(int), new(int), new(int), step} }
	p.steps = append(p.steps, must(list(ctx, Reader{db: p.DB}, detail, "EXPLAIN QUERY PLAN "+query, args...))...)
	return p.DB.QueryContext(ctx, query, args...)
}

func TestNoListSortsItsTableAndNoLookUpScansIt(t *testing.T) {
	ctx, s, page := t.Context(), open(t), Range{Limit: 1}
	plans := &plan{DB: s.readers}
	s.db = plans
	avoided := func(step string) {
		t.Helper()
		expect(t, "steps with "+step, "[]", slices.DeleteFunc(plans.steps, func(s string) bool { return !strings.Contains(s, step) }))
		plans.steps = nil
	}
	must(s.Behaviors(ctx, page))
	must(s.Executions(ctx, "", page))
	must(s.Metrics(ctx, "", "", page))
	must(s.Recordings(ctx, "", page))
	must(s.Spool(ctx, false, page))
	must(s.Spool(ctx, true, page))
	avoided("TEMP B-TREE")

	must(s.HighestVersion(ctx, "n"))
	_, _, _ = s.findBehavior(ctx, "n", 2)
	_, _, _ = s.RequestedBehavior(ctx, "r")
	must(s.RequestedExecution(ctx, "n", "r"))
	must(s.LiveExecutions(ctx))
	must(s.Metrics(ctx, "x", "", page))
	must(s.Recordings(ctx, "x", page))
	_, _ = s.RecordingData(ctx, "x")
	avoided("SCAN")
}

func TestAStateTooLargeForASnapshotIsRefused(t *testing.T) {
	s := open(t)
	update(t, s, func(tx *Tx) error {
		must(0, tx.PutExecution(Execution{ID: "x", BlackboardJSON: strings.Repeat("é", 500)}))
		_, _, err := tx.Register(Behavior{Name: "n", TreeJSON: strings.Repeat("A", 1000)})
		return err
	})
	size := len(must(s.present(t.Context(), maxSnapshotBytes)))
	_, err := s.present(t.Context(), size-10)
	expect(t, "both rows counted, and refused", "true true", size > 2000, fault.Is(err, behavior.CodeValidation))
}
