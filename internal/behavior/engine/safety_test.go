package engine

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/testkit"
)

func TestNoMoreThanTheLimitPassesInAnySecond(t *testing.T) {
	const click = `{"type":"repeater","children":[{"type":"action","name":"click","parameters":{"x":1,"y":1}}]}`
	for settings, limit := range map[string]int{`{}`: 60, `{"maxActionsPerSec": 7}`: 7, `{"maxActionsPerSec": 1000}`: 60} {
		onVirtualClock(t, settings, func(b *bench) {
			_, greedy := b.drive(`{"type":"parallel","children":[` + strings.Repeat(click+",", 99) + click + `]}`)
			modestID, modest := b.drive(click)
			b.pass(5 * time.Second)
			times := slices.SortedFunc(slices.Values(slices.Concat(read(greedy, &greedy.started), read(modest, &modest.started))), time.Time.Compare)
			for i := limit; i < len(times); i++ {
				if gap := times[i].Sub(times[i-limit]); gap <= time.Second {
					t.Fatalf("%s: %d actions passed within %v", settings, limit+1, gap)
				}
			}
			if len(times) < 4*limit || len(read(modest, &modest.started)) < 3 {
				t.Errorf("%s: %d actions passed, %d of them the modest tree's; want the limit used and shared", settings, len(times), len(read(modest, &modest.started)))
			}
			b.replaysIdentically(modestID)
		})
	}
}

func TestDeniedNamesAreRefusedAtLoad(t *testing.T) {
	onVirtualClock(t, `{"deniedActions": ["Heal", " inner", "wipe"]}`, func(b *bench) {
		b.register("inner", counter)
		for name, tree := range map[string]string{
			"delete_item": counter,
			"leaf":        `{"type":"action","name":"heal"}`,
			"subtree":     `{"type":"subtree","parameters":{"name":"inner"}}`,
			"tool":        `{"type":"action","name":"call_tool","parameters":{"tool":"Spend_Currency"}}`,
			"handler":     `{"type":"action","name":"page_call","parameters":{"name":"wipe"}}`,
		} {
			b.register(name, tree)
			_, err := b.dispatch(name, Load{Target: &Target{URL: site}})
			b.refused(err, safety.Code, "denied by policy")
			b.equal("the last event", must(b.db.Events(b.ctx, 1))[0].Action, "refuse")
			_, _, err = b.RegisterTrigger(b.ctx, store.Trigger{Name: "t", BehaviorName: name, ConditionType: "hp_below", ConditionParams: object(`{}`)}, Permit{})
			b.refused(err, safety.Code, "denied by policy")
		}
	})
}

// deniedThenFinish computes a denied name, and would end the same tick as a success.
const deniedThenFinish = `{"type":"parallel","children":[
	{"type":"action","name":"page_call","parameters":{"name":{"$expr":"'delete' + '_item'"}}},
	{"type":"action","name":"finish"}]}`

func TestAComputedNameIsRefusedAtDispatch(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		id, page := b.drive(deniedThenFinish)
		b.pass(time.Second)
		b.ended(id, behavior.Failed, `"delete_item" is denied`)
		b.equal("actions", len(read(page, &page.started)), 0)
		b.equal("events", b.events()[2:], []string{"safety/refuse", "execution/stop"})
	})
}

func TestTheKillSwitchLatchesForTheWholeRoot(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		paused := b.run(counter, Load{})
		must(b.Pause(b.ctx, Command{}))
		other := newBench(b.t, b.dir)
		other.Project = must(other.engine.Project(b.ctx, "another"))
		elsewhere := other.run(counter, Load{})

		must(0, b.Kill(b.ctx, "runaway"))
		b.ended(paused, behavior.Aborted, "runaway")
		b.pass(100 * time.Millisecond)
		other.ended(elsewhere, behavior.Aborted, "runaway")
		b.equal("cause", other.status(elsewhere).State.Cause, store.CauseKilled)

		_, err := other.dispatch("main", Load{})
		b.refused(err, safety.Code, "stop --reset")
		_, err = b.Restore(b.ctx, "any")
		b.refused(err, safety.Code, "kill switch")
		b.refused(b.set(paused, "k", 1.0), safety.Code, "kill switch")

		must(safety.NewLatch(b.engine.Root.StateDir()).Reset())
		must(other.dispatch("main", Load{}))
	})
}

func (b *bench) mint(name, parameters string) Permit {
	token := must(b.engine.Root.Gate(must(b.engine.Root.Settings())).Mint(safety.Intention{BehaviorName: name, Parameters: object(parameters)}, time.Now(), time.Minute))
	return Permit{Token: &token}
}

func TestTheGateCoversLoadsSwapsAndTriggers(t *testing.T) {
	onVirtualClock(t, `{"hmacSecret": "s3cret"}`, func(b *bench) {
		b.register("main", counter)
		restarted := newBench(b.t, b.dir)
		restarted.Project = must(restarted.engine.Project(b.ctx, "another"))
		restarted.register("main", counter)
		calls := []func(*bench, Permit) error{
			func(b *bench, permit Permit) error {
				_, _, err := b.Dispatch(b.ctx, Dispatch{Name: "main", Permit: permit}, Load{}, "")
				return err
			},
			func(b *bench, permit Permit) error {
				_, _, err := b.Swap(b.ctx, "", Dispatch{Name: "main", Permit: permit})
				return err
			},
			func(b *bench, permit Permit) error {
				_, _, err := b.RegisterTrigger(b.ctx, store.Trigger{Name: "t", BehaviorName: "main", ConditionType: "hp_below", ConditionParams: object(`{}`)}, permit)
				return err
			},
		}
		for _, call := range calls {
			b.refused(call(b, Permit{}), safety.Code, "behavior token")
			b.refused(call(b, b.mint("other", `{}`)), safety.Code, "for behavior")
			b.refused(call(b, b.mint("main", `{"a":1}`)), safety.Code, "other parameters")
			permit := b.mint("main", `{}`)
			b.equal("a good token", call(b, permit), nil)
			b.refused(call(b, permit), safety.Code, "has been used")
			b.refused(calls[0](restarted, permit), safety.Code, "has been used")
		}
		b.equal("the approved version is pinned", must(b.db.Trigger(b.ctx, "t")).BehaviorVersion, 1)

		b.configure(`{"hmacSecret": "s3cret", "requireDispatchToken": false}`)
		b.equal("without an intention", calls[0](b, Permit{}), nil)
		b.refused(calls[0](b, Permit{IntentionID: "i"}), safety.Code, "needs a dispatch_token")
	})
}

func TestAnEditedTreeIsRefusedAtLoad(t *testing.T) {
	onVirtualClock(t, `{}`, func(b *bench) {
		b.run(counter, Load{}) // so that it is cached
		must(b.database().Exec(`UPDATE behavior_definitions SET tree_json = '{"type":"action","name":"heal"}'`))
		_, err := b.dispatch("main", Load{})
		b.refused(err, safety.Code, "does not match its hash")
	})
}

func TestSettingsThatForbidChangesStillLetAnExecutionStop(t *testing.T) {
	for settings, want := range map[string][2]string{
		`{"accessMode": "read_only"}`: {safety.Code, "read_only"},
		"{\n  \"deniedActions\": [\n": {behavior.CodeValidation, ".behavior-mcp.json:3"},
	} {
		onVirtualClock(t, `{}`, func(b *bench) {
			id := b.run(counter, Load{})
			b.configure(settings)
			_, err := b.dispatch("main", Load{})
			b.refused(err, want[0], want[1])
			b.refused(b.set(id, "k", 1.0), want[0], want[1])
			b.pass(2 * refreshInterval)
			b.equal(fmt.Sprintf("abort under %s", settings), must(b.Abort(b.ctx, Command{})).Status, behavior.Aborted)
		})
	}
}

func TestAnApprovedTriggerKeepsItsSubtrees(t *testing.T) {
	onVirtualClock(t, `{"hmacSecret": "s3cret", "requireDispatchToken": false}`, func(b *bench) {
		b.register("inner", `{"type":"action","name":"heal"}`)
		b.register("outer", `{"type":"subtree","parameters":{"name":"inner"}}`)
		g := store.Trigger{Name: "t", BehaviorName: "outer", ConditionType: "hp_below", ConditionParams: object(`{}`), Priority: 1}
		_, _, err := b.RegisterTrigger(b.ctx, g, b.mint("outer", `{}`))
		must(0, err)
		id := b.run(`{"type":"action","name":"idle"}`, Load{})
		b.register("inner", counter)
		must(b.Compile(b.ctx, "outer", 1)) // the cache must not confuse the two
		must(0, b.set(id, "hp", 1.0))
		b.pass(2 * refreshInterval)
		b.equal("blackboard", b.status(id).BlackboardJSON, `{"hp":1,"healing":true}`)
	})
}

func TestARootWithAnExecutionIsTheOneThatAStopMeans(t *testing.T) {
	outer := testkit.Write(t, t.TempDir(), map[string]string{config.FileName: "{}", "web/package.json": "{}"})
	web := must(filepath.EvalSymlinks(filepath.Join(outer, "web")))
	t.Setenv("BEHAVIOR_MCP_DIR", "elsewhere")
	t.Chdir(web)
	b := newBench(t, web)
	b.run(counter, Load{})
	b.equal("root", must(config.Open("", "")).InUse().Dir, web)
}

func TestATriggerThatNeverRestsIsCountedInTheLog(t *testing.T) {
	onVirtualClock(t, `{"tickRateHz": 10}`, func(b *bench) {
		b.register("twitch", counter)
		g := store.Trigger{Name: "t", BehaviorName: "twitch", ConditionType: "expr", ConditionParams: object(`{"expr":"true"}`), Priority: 1}
		_, _, err := b.RegisterTrigger(b.ctx, g, Permit{})
		must(0, err)
		id := b.run(counter, Load{})
		b.pass(repeatPeriod + 20*time.Second)
		fired := must(b.Abort(b.ctx, Command{ExecutionID: id})).State.Measures.InterruptCount
		var events, counted int64
		for _, e := range must(b.db.Events(b.ctx, 1000)) {
			if details := (struct{ Count int64 }{1}); e.Action == "fire" {
				must(0, json.Unmarshal([]byte(e.DetailsJSON), &details))
				events, counted = events+1, counted+details.Count
			}
		}
		b.equal("events in two periods, and the firings that they count", []int64{events, counted}, []int64{2 * (maxRepeats + 1), fired})
	})
}
