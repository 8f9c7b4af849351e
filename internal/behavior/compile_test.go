package behavior

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

func canonical(t *testing.T, text string) string {
	t.Helper()
	tree, err := jsjson.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return Canonical(tree)
}

func TestTreeHashMatchesTheOriginals(t *testing.T) {
	text := canonical(t, `{ "id": "nap", "type": "action", "name": "wait", "parameters": {"ticks": 3.0} }`)
	equal(t, "hash", Hash(text), "525a8692b67d373d79f4f837f4cdedd76345e447b123f6acf42a437047a9bc40")
	equal(t, "canonical", canonical(t, `{"b":"<é>","10":1e2,"2":0,"b":"&"}`), `{"2":0,"10":100,"b":"&"}`)
}

func nested(depth int) string {
	return strings.Repeat(`{"type":"inverter","children":[`, depth) + pass + strings.Repeat("]}", depth)
}

func TestBadTreesAreRefusedWithPathAndCause(t *testing.T) {
	for _, c := range []struct{ tree, want string }{
		{`{`, "root: the tree is not JSON"},
		{`[]`, `root: a node must be an object with a "type", not an array`},
		{`{}`, `root: the node needs a "type"`},
		{seq(pass, `{"type":"Selector"}`), `root/seq_1_Selector: unknown node type "Selector"; did you mean "selector"?`},
		{`{"type":"click"}`, `write "type": "action", "name": "click"`},
		{sel(cond("hp_bellow", "")), `root/sel_0_condition: unknown condition "hp_bellow"; did you mean "hp_below"?`},
		{not(act("mov_to", "")), `root/inv: unknown action "mov_to"; did you mean "move_to"?`},
		{`{"type":"action"}`, `the action needs a "name"`},
		{cond("heal", ""), `"heal" is an action, and cannot be used as this condition`},
		{cond("hp_threshold", ""), `unknown condition "hp_threshold"`},
		{`{"type":"guard","name":"hp_low"}`, `unknown condition "hp_low"`},
		{`{"type":"guard","test":{}}`, `a guard needs a node in "guard"`},
		{`{"type":"guard","guard":{"type":"x"}}`, `root/guard_cond: unknown node type`},
		{branch("inverter", ""), "inverter takes exactly one child"},
		{branch("timeout", "", pass, pass), "timeout takes exactly one child, and has 2"},
		{`{"type":"action","name":"idle","children":[` + pass + `]}`, "action takes no children"},
		{`{"type":"sequence","children":{}}`, `"children" must be an array`},
		{`{"type":"sequence","parameters":3}`, `"parameters" must be an object`},
		{branch("parallel", `"success_count":2`, pass), "only 1 children"},
		{branch("retry", `"attempts":1.5`, pass), `retry needs "attempts" to be a whole number`},
		{branch("sequence", `"memory":"yes"`), `one of false, true, "keep", not the string "yes"`},
		{act("sleep", `"ms":"100"`), `sleep needs "ms" to be a number`},
		{act("call_tool", `"tools":"x"`), `needs the parameter "tool" (it has "tools")`},
		{act("click", ``), `click needs "selector", or "x" and "y"`},
		{act("click", `"x":1`), `"x" and "y" together`},
		{holdKey("ArowLeft"), `did you mean "ArrowLeft"`},
		{cond("text_matches", `"selector":"p","pattern":"("`), `has a bad "pattern"`},
		{when("hp <"), `the expression "hp <" does not compile`},
		{when("now() > 0"), `no function "now"`},
		{act("set", `"key":"k","value":[{"a":{"$expr":")"}}]`), "does not compile"},
		{act("set", `"key":"k","value":{"$expr":"1","x":2}`), "no other field"},
		{act("heal", `"$expr":"1"`), "as a whole"},
		{branch("retry", `"attempts":{"$expr":"1"}`, pass), `the parameter "attempts" of a retry cannot hold "$expr"`},
		{branch("for_each", `"items":[],"as":{"$expr":"1"}`, pass), `the parameter "as" of a for_each cannot hold`},
		{branch("subtree", `"name":"x"`), `the subtree "x" cannot be used`},
		{nested(maxDepth + 1), "more than 64 levels"},
		{seq(slices.Repeat([]string{pass}, maxNodes)...), "more than 10000 nodes"},
		{seq(slices.Repeat([]string{"1"}, 100)...), "there are more, after these first 50"},
		{act("log", `"message":"`+strings.Repeat("x", MaxValueBytes)+`"`), "is larger than"},
		{pass + strings.Repeat(" ", maxTreeBytes), "the limit is 4194304"},
	} {
		_, err := Compile(Definition{JSON: c.tree}, nil)
		if !fault.Is(err, CodeValidation) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.100s\ngot  %.500v\nwant %s", c.tree, err, c.want)
		}
	}
}

func TestTreesJustWithinTheLimitsRun(t *testing.T) {
	begin(t, nested(maxDepth), Options{}).want("S")
	begin(t, seq(slices.Repeat([]string{pass}, maxNodes-1)...), Options{}).want("S")
}

func TestWarnings(t *testing.T) {
	click := act("click", `"selector":"a"`)
	for tree, want := range map[string]string{
		cond("hp_below", `"treshold":1`):                             `does not read the parameter "treshold"; did you mean "threshold"?`,
		`{"type":"action","name":"wait","params":{}}`:                `did you mean "parameters"?`,
		`{"type":"action","name":"wait","ticks":3}`:                  `move it into "parameters"`,
		`{"type":"action","name":"heal","guard":` + flop + `}`:       "runs unguarded",
		`{"type":"sequence","chidren":[]}`:                           `did you mean "children"?`,
		`{"type":"guard","guard":` + sleep(1) + `}`:                  "counts as failed while it is running",
		seq(sel(flop, click), sleep(5)):                              "repeats the click at root/seq_0_selector/sel_1_action",
		seq(tool("a"), tool("b")):                                    "repeats the call_tool",
		seq(sleep(5), tool("b")):                                     "its sleep starts again",
		memSeq(holdKey("a"), pass):                                   "never reached",
		click:                                                        "will click again and again",
		memSeq(click, click, act("finish", "")):                      "",
		seq(flop, click, act("finish", "")):                          "",
		`{"id":"a","description":"b","type":"action","name":"idle"}`: "",
	} {
		got := compile(t, tree).LoadWarnings(Loop)
		if !strings.Contains(fmt.Sprint(got), want) || want == "" && len(got) > 0 {
			t.Errorf("%s\ngot  %v\nwant %q", tree, got, want)
		}
	}
	equal(t, "warnings in mode once", len(compile(t, click).LoadWarnings(Once)), 0)
}

// library resolves names to their versions, counted from 1.
func library(trees map[string][]string) Resolver {
	return func(name string, version int) (Definition, error) {
		if version == 0 {
			version = len(trees[name])
		}
		if version == 0 || version > len(trees[name]) {
			return Definition{}, errors.New("it is not registered")
		}
		return Definition{name, version, trees[name][version-1]}, nil
	}
}

func use(name string) string { return fmt.Sprintf(`{"type":"subtree","name":%q}`, name) }

func TestSubtreesArePinnedAndKeepSeparateState(t *testing.T) {
	trees := map[string][]string{"step": {bump("old"), memSeq(bump("new"), sleep(10))}}
	p, err := Compile(Definition{"main", 1, par(use("step"), use("step"), branch("subtree", `"name":"step","version":1`))}, library(trees))
	if err != nil {
		t.Fatal(err)
	}
	trees["step"] = append(trees["step"], flop)
	r := beginProgram(t, p, Options{}).want("R")
	equal(t, "active path", r.ActivePath(), "root/par_0_subtree/subtree/seq_1_action")
	r.want("S").has("new", "2").has("old", "1")
	equal(t, "pinned definitions", len(p.Pinned()), 3)
}

func TestSubtreeCyclesAndExplosionsAreRefused(t *testing.T) {
	trees := map[string][]string{"a": {use("b")}, "b": {not(use("a"))}, "main": {pass}, "x0": {pass}}
	for i := 1; i <= 25; i++ {
		previous := use(fmt.Sprint("x", i-1))
		trees[fmt.Sprint("x", i)] = []string{seq(previous, previous, previous)}
	}
	trees["large"] = []string{pass + strings.Repeat(" ", maxTreeBytes/2)}
	for tree, want := range map[string]string{
		seq(slices.Repeat([]string{use("large")}, 9)...): "more than 16777216 bytes",

		use("a"):    "cycle: main > a > b > a",
		use("main"): "cycle: main > main",
		use("x25"):  "more than 10000 nodes",
		use("gone"): "it is not registered",
	} {
		_, err := Compile(Definition{"main", 2, tree}, library(trees))
		mentioned(t, err, want)
	}
	if _, err := Compile(Definition{"main", 2, branch("subtree", `"name":"main","version":1`)}, library(trees)); err != nil {
		t.Errorf("a tree that wraps its own earlier version: %v", err)
	}
}

func TestUsesNamesWhatAPolicyMustSee(t *testing.T) {
	p := compile(t, memSeq(act("call_tool", `"server":"s","tool":"t"`), act("page_call", `"name":{"$expr":"n"}`)))
	equal(t, "uses", fmt.Sprint(p.Uses()),
		"[{leaf call_tool root/seq_0_action} {server s root/seq_0_action} {tool t root/seq_0_action} {leaf page_call root/seq_1_action}]")
	equal(t, "needs a page", p.NeedsPage(), true)
}

func TestSynthesizeBuildsTheOriginalsTree(t *testing.T) {
	steps, _ := jsjson.Parse([]byte(`["heal", {"action": "wait", "parameters": {"ticks": 2}}, {"id": "c", "type": "condition", "name": "hp_below"}]`))
	tree, err := Synthesize("plan", "", steps.([]any))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "tree", Canonical(tree), `{"id":"plan","type":"sequence","children":[{"id":"step_1","type":"action","name":"heal"},`+
		`{"id":"step_2","type":"action","name":"wait","parameters":{"ticks":2}},{"id":"c","type":"condition","name":"hp_below"}]}`)
	_, err = Synthesize("plan", "", []any{true})
	mentioned(t, err, "step 1")
}

// FuzzCompile checks that whatever compiles also ticks without an internal fault, and replays.
func FuzzCompile(f *testing.F) {
	f.Add(exampleTree)
	f.Add(par(holdKey("a"), branch("retry", `"attempts":2`, tool("t")), cond("text_matches", `"selector":"p","pattern":"a+"`)))
	for _, d := range Defaults() {
		f.Add(d.JSON)
	}
	f.Fuzz(func(t *testing.T, tree string) {
		p, err := Compile(Definition{JSON: tree}, nil)
		if err != nil {
			if len(fault.From(err).Problems) == 0 {
				t.Errorf("refused without a cause: %v", err)
			}
			return
		}
		r := beginProgram(t, p, Options{})
		r.run(5)
		if reason := r.Snapshot().Reason; strings.HasPrefix(reason, "internal fault") {
			t.Error(reason)
		}
	})
}

func TestATreesExpressionsAndPatternsHaveOneLimit(t *testing.T) {
	patterns := slices.Repeat([]string{cond("text_matches", `"selector":"p","pattern":"a{1000}b{1000}c{1000}d{1000}"`)}, maxParts/4000)
	compile(t, seq(patterns...))
	_, err := Compile(Definition{JSON: seq(append(patterns, when("a > 1"), when("b > 1"))...)}, nil)
	equal(t, "problems", len(fault.From(err).Problems), 1)
	mentioned(t, err, "root/seq_50_condition", "more than 200000 parts")
}
