package behavior

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func each(items, more, child string) string {
	return branch("for_each", fmt.Sprintf(`"items":{"$expr":%q}%s`, items, more), child)
}

func setTo(key, source string) string {
	return act("set", fmt.Sprintf(`"key":%q,"value":{"$expr":%q}`, key, source))
}

func note(source string) string { return setTo("seen", "(seen ?? '') + string("+source+") + ' '") }

func TestForEach(t *testing.T) {
	t.Run("takes the list as it was on entry, one item a tick", func(t *testing.T) {
		r := begin(t, each("list", "", note("[index, item]")), Options{}).set(`"list":["a","b","c"]`)
		r.want("R").set(`"list":[]`).want("RS").has("seen", `"[0,\"a\"] [1,\"b\"] [2,\"c\"] "`).has("item", "null")
		r.want("S")
	})
	t.Run("nests, and hides a key only below itself", func(t *testing.T) {
		tree := memSeq(each("1..2", `,"as":"row"`, each("['a', 'b']", "", note("string(row) + item"))), note("item"))
		begin(t, tree, Options{}).set(`"item":"outer"`).want("RRRS").has("seen", `"1a 1b 2a 2b outer "`)
	})
	t.Run("fails with its child, and starts over", func(t *testing.T) {
		begin(t, each("1..3", "", seq(when("item < 2"), note("item"))), Options{}).want("RFRF").has("seen", `"1 1 "`)
	})
	t.Run("does not turn a missing list into success", func(t *testing.T) {
		r := begin(t, not(each("list", "", pass)), Options{}).want("F")
		mentioned(t, r.Snapshot().MissingKeys, "list")
		r.set(`"list":"abc"`).want("F")
		mentioned(t, r.Snapshot().Errors, `for_each needs "items" to be an array`)
	})
	t.Run("has a limit", func(t *testing.T) {
		r := begin(t, each("list", "", pass), Options{}).set(`"list":[0` + strings.Repeat(",0", maxItems) + "]").want("F")
		mentioned(t, r.Snapshot().Errors, "has 10001 items, and the limit is 10000")
	})
	for memory, want := range map[string]string{`true`: "a b a", `"keep"`: "a b b"} {
		t.Run("after a halt with memory "+memory, func(t *testing.T) {
			loop := each("['a', 'b']", `,"memory":`+memory, act("call_tool", `"tool":{"$expr":"item"}`))
			r := begin(t, sel(when("popup"), loop), Options{}).set(`"popup":false`)
			r.want("R").answer(nil, "").want("RR").set(`"popup":true`).want("S").set(`"popup":false`).want("R")
			var called []string
			for _, a := range r.world.actions {
				called = append(called, a.Text("tool"))
			}
			equal(t, "calls", strings.Join(called, " "), want)
		})
	}
}

func withSubtree(t *testing.T, tree, sub string) *Program {
	t.Helper()
	p, err := Compile(Definition{Name: "test", JSON: tree}, func(name string, _ int) (Definition, error) {
		return Definition{Name: name, Version: 1, JSON: sub}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestTwoUsesOfASubtreeKeepTheirArgumentsApart(t *testing.T) {
	use := func(key string) string { return branch("subtree", `"name":"hold","args":{"key":`+key+`}`) }
	p := withSubtree(t, par(use(`"a"`), use(`{"$expr":"key"}`)), act("key_hold", `"key":{"$expr":"key"}`))
	r := beginProgram(t, p, Options{}).set(`"key":"b"`)
	r.want("RR").did("press a", "press b")
	r.set(`"key":"c"`).want("R").did("release b", "press c")
	equal(t, "error", r.Write(Change{Key: "key", Delete: true}), nil)
	r.want("F").did("release c", "release a")
}

func TestLoopsAndArgumentsCountTowardsTheBlackboard(t *testing.T) {
	var loops []string
	for range 4 {
		loops = append(loops, branch("for_each", fmt.Sprintf(`"items":[%q]`, strings.Repeat("x", 600_000)), holdKey("a")))
	}
	r := begin(t, par(loops...), Options{}).want("F")
	mentioned(t, r.Snapshot().Errors, "the blackboard would be larger")
	r.Swap(compile(t, pass))
	equal(t, "size after a swap", r.board.size, 0)
}

func TestAWriteToAHiddenKeyIsWarnedOf(t *testing.T) {
	mentioned(t, compile(t, each("list", "", bump("item"))).Warnings(), `writes the key "item", which the for_each at root hides`)
}

func TestConditionsTakeExpressions(t *testing.T) {
	r := begin(t, cond("blackboard_check", `"key":{"$expr":"'k' + string(n)"},"expected":{"$expr":"n * 2"}`), Options{}).want("F")
	mentioned(t, r.Snapshot().MissingKeys, "n")
	r.set(`"n":1,"k1":2`).want("SS").set(`"k1":3`).want("F")
	for n := range 100 {
		r.set(fmt.Sprintf(`"n":%d`, n+2)).want("F")
	}
	equal(t, "slots", len(r.board.slots), 3)
}

func TestAComputedSelectorWaitsForThePage(t *testing.T) {
	visible := cond("element_visible", `"selector":"text=${word}"`)
	for name, tree := range map[string]string{
		"alone": not(visible), "as a guard's test": not(`{"type":"guard","guard":` + visible + `}`),
	} {
		t.Run(name, func(t *testing.T) {
			r := begin(t, tree, Options{})
			equal(t, "fixed watches", len(r.Watches()), 0)
			for _, word := range []string{"a", "b", "a"} { // the old answer for "a" is stale
				r.set(fmt.Sprintf(`"word":%q`, word)).want("RR")
				watches, _ := r.TakeWatches()
				selector := fmt.Sprintf("text=%q", word)
				equal(t, "watches", fmt.Sprint(watches), fmt.Sprint([]Watch{{Selector: selector, Text: true}}))
				r.Observe(Element{Selector: selector})
				r.want("S")
				_, changed := r.TakeWatches()
				equal(t, "changed", changed, false)
			}
		})
	}
}

func TestComputedSelectorsAreBounded(t *testing.T) {
	r := begin(t, par(branch("repeater", "", bump("n")), branch("retry", "", cond("element_visible", `"selector":"li >> nth=${n}"`))), Options{})
	for range 3 * maxRetired {
		r.want("R")
		watches, _ := r.TakeWatches()
		r.Observe(Element{Selector: watches[0].Selector})
	}
	equal(t, "elements", len(r.page.elements), maxRetired+1)

	var many []string
	for i := range MaxComputedWatches + 1 {
		many = append(many, cond("element_visible", fmt.Sprintf(`"selector":"nth=${%d}"`, i)))
	}
	mentioned(t, begin(t, par(many...), Options{}).want("F").Snapshot().Errors, "more than 128 computed selectors")
}

func TestASimulationAnswersComputedSelectors(t *testing.T) {
	p := compile(t, each("['a', 'b']", "", cond("element_visible", `"selector":"text=${item}"`)))
	frames := []json.RawMessage{[]byte(`{"$page":{"text=\"a\"":{}}}`)}
	sim, err := Simulate(context.Background(), p, SimOptions{Mode: Once, Frames: frames, Ticks: 10})
	equal(t, "error", err, nil)
	equal(t, "end", fmt.Sprint(sim.Status, sim.Ticks), "failed4")
}

func TestSeekingBackRestoresLoopsAndBindings(t *testing.T) {
	check := cond("blackboard_check", `"key":{"$expr":"'k' + string(item % 3)"}`)
	r := begin(t, each("1..7", "", memSeq(check, sleep(20), setTo("sum", "(sum ?? 0) + item"))), Options{})
	r.run(minCheckpointSpacing + 10)
	want := BlackboardJSON(r.Blackboard())
	r.run(100)
	player := read(t, r.TakeRecording()).Player()
	_, err := player.Seek(context.Background(), r.Ticks())
	equal(t, "error", err, nil)
	moment, err := player.Seek(context.Background(), minCheckpointSpacing+10)
	equal(t, "error", err, nil)
	equal(t, "blackboard", BlackboardJSON(moment.Blackboard), want)
}
