package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/jsjson"
)

func TestALockedDatabaseIsReportedAndBlocksNoTick(t *testing.T) {
	onVirtualClock(t, `{"busyTimeoutMs": 1}`, func(b *bench) {
		id := b.run(counter, Load{})
		lock := must(b.database().Begin())
		b.pass(3 * time.Second)
		x := b.status(id)
		b.equal("ticks, and whether the lock is reported", []any{x.CurrentTick, strings.Contains(x.State.StorageError, "locked")}, []any{180, true})

		b.refused(b.set(id, "k", 1.0), store.CodeDatabase, "write lock")
		b.equal("a refused write changes nothing", Blackboard(b.status(id)).Keys(), []string{"resource_count"})
		_, err := b.dispatch("main", Load{})
		b.refused(err, store.CodeDatabase, "locked")
		_, err = b.Abort(b.ctx, Command{})
		b.refused(err, store.CodeDatabase, "is stopped, but that is not stored")
		b.equal("status", b.status(id).Status, behavior.Aborted)
		_, err = b.Abort(b.ctx, Command{ExecutionID: id})
		b.refused(err, store.CodeDatabase, "is stopped, but that is not stored")

		must(0, lock.Rollback())
		b.pass(2 * retryInterval)
		b.equal("stored status", must(b.db.Execution(b.ctx, id)).Status, behavior.Aborted)
		b.equal("events", b.events(), []string{"behavior/register", "execution/start", "execution/stop"})
		b.replaysIdentically(id)
	})
}

// refuseWrites makes storing an execution fail half-way through its transaction, as a full disk does.
func (b *bench) refuseWrites() (allow func()) {
	db := b.database()
	must(db.Exec(`CREATE TRIGGER full BEFORE UPDATE ON execution_state BEGIN SELECT RAISE(FAIL, 'database or disk is full'); END`))
	return func() { must(db.Exec(`DROP TRIGGER full`)) }
}

func TestAChangeThatCannotBeStoredSaysSoAndIsStoredLater(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id := b.run(counter, Load{})
		allow := b.refuseWrites()
		b.refused(b.set(id, "k", 1.0), store.CodeDatabase, "has taken effect, but that is not stored")
		b.equal("the event waits with its change", slices.Contains(b.events(), "blackboard/set"), false)
		allow()
		b.pass(2 * retryInterval)
		stored := must(b.db.Execution(b.ctx, id))
		b.equal("stored", []any{Blackboard(stored).Keys(), b.events()[2:], b.status(id).State.StorageError}, []any{[]string{"k", "resource_count"}, []string{"blackboard/set"}, ""})
	})
}

func TestARecordingThatLostAChunkIsNeverIdentical(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id := b.run(counter, Load{})
		allow, x := b.refuseWrites(), b.own(id)
		for i := range maxPendingBytes/behavior.MaxValueBytes + 4 {
			value := strings.Repeat(string(rune('a'+i)), behavior.MaxValueBytes-100)
			must(0, x.do(b.ctx, func() error { return x.core.Write(behavior.Change{Key: "k", Value: value}) }))
		}
		must(0, x.do(b.ctx, func() error { return x.core.Write(behavior.Change{Key: "k", Delete: true}) }))
		allow()
		b.pass(2 * retryInterval)
		verdict := must(must(b.Recording(b.ctx, id)).Replay(b.ctx, nil))
		b.equal("identical, and whether the hole is named", []any{verdict.Identical, verdict.Hole != ""}, []any{false, true})
	})
}

func TestAnOversizedWriteIsRefusedLiveOrEnded(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id, huge := b.run(counter, Load{}), strings.Repeat("x", behavior.MaxValueBytes+1)
		b.refused(b.set(id, "k", huge), behavior.CodeValidation, `"k"`)
		must(b.Abort(b.ctx, Command{}))
		b.refused(b.set(id, "k", huge), behavior.CodeValidation, `"k"`)
		b.equal("blackboard", b.status(id).BlackboardJSON, "{}")
	})
}

func TestRestoreBringsBackBlackboards(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id := b.run(counter, Load{})
		b.pass(time.Second)
		must(b.Snapshot(b.ctx, "early", ""))
		b.pass(time.Second)
		must(b.Abort(b.ctx, Command{}))
		b.register("later", counter)
		before := b.events()

		restored := must(b.Restore(b.ctx, "early"))
		b.ended(id, behavior.Interrupted, "restored")
		b.equal("blackboard", jsjson.Plain(Blackboard(b.status(id))), map[string]any{"resource_count": 60})
		_, tree, err := b.Tree(b.ctx, id)
		b.equal("its tree is kept", []any{tree.Program != nil, err}, []any{true, nil})
		b.equal("events", b.events(), append(before, "snapshot/create", "snapshot/restore"))
		b.equal("what the backup has besides", must(b.db.Diff(b.ctx, restored.Backup, "")).Behaviors.Removed, []string{"later@1"})
	})
}

func (b *bench) deleteDatabase() {
	if err := os.RemoveAll(filepath.Join(b.dir, config.StateFolder)); err != nil {
		b.t.Skip("this system does not delete open files")
	}
}

func TestADeletedDatabaseIsOpenedAfresh(t *testing.T) {
	for _, madeByAnother := range []bool{false, true} {
		onVirtualClock(t, `{}`, func(b *bench) {
			b.deleteDatabase()
			if madeByAnother {
				newBench(b.t, b.dir)
			}
			b.Project = must(b.engine.Project(b.ctx, ""))
			b.register("main", counter)
			b.equal("behaviors on disk", must(newBench(b.t, b.dir).db.Stats(b.ctx)).Behaviors, 1)
		})
	}
}

func TestNoChangeGoesToADatabaseDeletedUnderALiveExecution(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id := b.run(counter, Load{})
		b.deleteDatabase()
		b.Project = must(b.engine.Project(b.ctx, ""))
		b.refused(b.set(id, "k", 1.0), store.CodeDatabase, "deleted or replaced")
		aborted, err := b.Abort(b.ctx, Command{})
		b.refused(err, store.CodeDatabase, "not stored")
		b.equal("abort", aborted.Status, behavior.Aborted)
		b.Project = must(b.engine.Project(b.ctx, ""))
		b.run(counter, Load{})
	})
}

func TestAnEndingShowsOnlyOnceItIsFinal(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		// The tree ends as a success on the tick that is refused, and its page is slow to let go.
		id, page := b.drive(deniedThenFinish)
		page.with(func() { page.slow = true })
		b.pass(frame)
		b.equal("status while the page settles", b.status(id).Status, behavior.Running)
		b.equal("stored status", must(b.db.Execution(b.ctx, id)).Status, behavior.Running)
		b.equal("an abort waits for the ending", must(b.Abort(b.ctx, Command{ExecutionID: id})).Status, behavior.Failed)
		b.pass(saveInterval)
		b.equal("stored status and events", []any{must(b.db.Execution(b.ctx, id)).Status, b.events()[2:]},
			[]any{behavior.Failed, []string{"safety/refuse", "execution/stop"}})
	})
}

func TestSensorsThatCannotBeStoredAreAuditedLater(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id, _ := b.drive(counter)
		allow := b.refuseWrites()
		_, err := b.SetParameters(b.ctx, id, object(`{"a":1}`), map[string]string{"x": "game.x"})
		b.refused(err, store.CodeDatabase, "not stored")
		allow()
		b.pass(2 * retryInterval)
		b.equal("events", b.events()[2:], []string{"blackboard/set_parameters", "execution/set_sensors"})
	})
}

func TestOnlyATreesProgressIsStoredWithoutASync(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		db := b.database()
		must(db.Exec(`CREATE TABLE commits (what, synchronous);
			CREATE TRIGGER on_event AFTER INSERT ON events BEGIN INSERT INTO commits SELECT new.action, * FROM pragma_synchronous; END;
			CREATE TRIGGER on_tick AFTER UPDATE ON execution_state BEGIN INSERT INTO commits SELECT 'progress', * FROM pragma_synchronous; END`))
		b.trigger("done", `{"type":"action","name":"finish"}`, "resource_count > 60", 1)
		b.run(counter, Load{})
		b.pass(2 * time.Second)
		var unsynced, synced string
		const kinds = `(SELECT group_concat(DISTINCT what ORDER BY what) FROM commits WHERE synchronous = `
		must(0, db.QueryRow(`SELECT `+kinds+`1), `+kinds+`2)`).Scan(&unsynced, &synced))
		b.equal("unsynced and synced", []string{unsynced, synced}, []string{"progress", "fire,progress,register,start,stop"})
	})
}

func TestALargeBlackboardIsRewrittenLessOften(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id := b.run(counter, Load{})
		must(0, b.set(id, "k", strings.Repeat("x", rewriteRate/2)))
		storedTick := func() int64 { return must(b.db.Execution(b.ctx, id)).CurrentTick }
		b.pass(450 * time.Millisecond)
		b.equal("stored before half a second", storedTick(), 0)
		b.pass(publishInterval + saveInterval)
		b.equal("stored soon after", storedTick() >= 30, true)
	})
}
