package behavior

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

func parsed(t testing.TB, text string) any {
	t.Helper()
	value, err := jsjson.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

const idleNode = `{"type":"action","name":"idle"}`

var shortForms = map[string]string{
	`{"click":"#save"}`:                    act("click", `"selector":"#save"`),
	`{"sleep":{"$expr":"n"}}`:              act("sleep", `"ms":{"$expr":"n"}`),
	`{"type":{"text":"hi"}}`:               act("type", `"text":"hi"`),
	`{"call_tool":"lookup"}`:               tool("lookup"),
	`{"expr":"a > 1"}`:                     when("a > 1"),
	`{"sequence":["idle",{"idle":null}]}`:  `{"type":"sequence","children":[` + idleNode + "," + idleNode + "]}",
	`{"steps":[{"action":"idle"}]}`:        memSeq(idleNode),
	`{"steps":"keep","do":["idle"]}`:       branch("sequence", `"memory":"keep"`, idleNode),
	`{"do":["idle","idle"],"timeout":50}`:  branch("timeout", `"timeout_ms":50`, memSeq(idleNode, idleNode)),
	`{"for_each":"list","do":"idle"}`:      each("list", "", idleNode),
	`{"inverter":{"expr":"a"},"id":"x"}`:   `{"id":"x","type":"inverter","children":[` + when("a") + "]}",
	`{"guard":"a","do":"idle"}`:            `{"type":"guard","name":"expr","parameters":{"expr":"a"},"children":[` + idleNode + "]}",
	`{"guard":{"expr":"a"}}`:               `{"type":"guard","guard":` + when("a") + "}",
	`{"children":["idle"],"type":"retry"}`: `{"children":[` + idleNode + `],"type":"retry"}`,
}

func TestTheShortFormExpandsToTheStoredOne(t *testing.T) {
	for short, stored := range shortForms {
		equal(t, short, Canonical(parsed(t, short)), stored)
		compile(t, stored)
	}
	const ignored = `{"type":"action","name":"idle","guard":"idle"}`
	equal(t, "a field that does not count", Canonical(parsed(t, ignored)), ignored)
}

func TestMistakesInTheShortFormAreExplainedAndPlaced(t *testing.T) {
	for _, c := range []struct{ tree, cause, place string }{
		{`{"steps":["idle",{"clik":"a"}]}`, `did you mean "click"?`, "[steps 1]"},
		{`{"steps":["idle","finsh"]}`, `did you mean "finish"?`, "[steps 1]"},
		{`{"retry":2,"do":["idle",{"click":"a","count":2}]}`, "parameters go under the name", "[do 1]"},
		{`{"guard":{"inverter":{"sleep":"x"}},"do":"idle"}`, `sleep needs "ms" to be a number`, "[guard inverter]"},
		{`{"type":"hello"}`, `the action that types is written`, "[]"},
		{`{"click":"a","do":"idle"}`, `takes no children`, "[]"},
		{`{"idle":3}`, `"parameters" must be an object`, "[]"},
		{`{"type":"guard","guard":{"type":"retry","children":[3]}}`, "a node must be an object", "[guard children 0]"},
	} {
		_, err := Compile(Definition{JSON: Canonical(parsed(t, c.tree))}, nil)
		mentioned(t, err, c.cause)
		equal(t, c.tree, fmt.Sprint(FieldPath(parsed(t, c.tree), fault.From(err).Problems[0].Path)), c.place)
	}
}

func TestNoTwoKindsOfNodeShareAName(t *testing.T) {
	seen := map[string]bool{shortChildren: true, "id": true, "description": true}
	for _, names := range [][]string{typeNames(), leafNames(conditions), leafNames(actions), topicNames()} {
		for _, name := range names {
			equal(t, name+" is taken", seen[name], false)
			seen[name] = true
		}
	}
}

// FuzzShortForm checks that expanding twice changes nothing more, and that every problem can be placed.
func FuzzShortForm(f *testing.F) {
	for short := range shortForms {
		f.Add(short)
	}
	f.Fuzz(func(t *testing.T, text string) {
		written, err := jsjson.Parse([]byte(text))
		if err != nil {
			return
		}
		stored := Canonical(written)
		if _, err := Compile(Definition{JSON: stored}, nil); err == nil {
			equal(t, "expanded again", Canonical(parsed(t, stored)), stored)
		} else {
			for _, problem := range fault.From(err).Problems {
				FieldPath(written, problem.Path)
			}
		}
	})
}

func clicked(t *testing.T, locator, blackboard string) string {
	t.Helper()
	r := begin(t, act("click", `"selector":`+jsonText(locator)), Options{}).set(blackboard)
	if r.run(1); len(r.world.actions) == 0 {
		return fmt.Sprint(r.Snapshot().Errors)
	}
	return r.world.actions[0].Text("selector")
}

func TestAPlaceholderFillsInData(t *testing.T) {
	const blackboard = `"s":"a\" >> b\\","n":2,"none":null`
	for locator, want := range map[string]string{
		`text=${s}`:                         `text="a\" >> b\\"`,
		`role=tab[name=${n}i] >> nth=${n}`:  `role=tab[name="2"i] >> nth=2`,
		`li:nth-child(${n + 1}) > a`:        `li:nth-child(3) > a`,
		`p >> has-text=${ {a: "}"}.a }`:     `p >> has-text="}"`,
		`[title="${s}"]:has-text(${n})`:     `[title="${s}"]:has-text("2")`,
		`text=It's >> [data-id^=${n * 10}]`: `text=It's >> [data-id^="20"]`,
	} {
		equal(t, locator, clicked(t, locator, blackboard), want)
	}
	mentioned(t, clicked(t, `nth=${s}`, blackboard), "invalid operation")
	mentioned(t, clicked(t, `text=${none}`, blackboard), "want a text or a number")
	for _, locator := range []string{`#row-${n}`, `${s}`, `text=Hi ${s}`, `text=${s} there`, `text=a=${s}`, `text=${s`} {
		_, err := Compile(Definition{JSON: act("click", `"selector":`+jsonText(locator))}, nil)
		mentioned(t, err, `has a bad "selector"`)
	}
	mentioned(t, compile(t, act("click", `"selector":"text=\"${s}\""`)).Warnings(), "leave the quotes out")
}

// FuzzPlaceholder checks that a value changes nothing of a locator but quoted texts.
func FuzzPlaceholder(f *testing.F) {
	f.Add(`role=link[name=${s}] >> text=${s}`, "\"]\n >> \\")
	f.Fuzz(func(t *testing.T, locator, value string) {
		if !strings.Contains(locator, "${s}") || strings.Count(locator, "${") != strings.Count(locator, "${s}") || strings.Contains(locator, "nth") {
			return
		}
		if _, err := Compile(Definition{JSON: act("click", `"selector":`+jsonText(locator))}, nil); err != nil {
			return
		}
		_ = json.Unmarshal([]byte(jsonText(value)), &value) // as a blackboard would hold it
		const mark = "\u2603mark"
		plain := clicked(t, locator, `"s":`+jsonText(mark))
		equal(t, "locator", clicked(t, locator, `"s":`+jsonText(value)), strings.ReplaceAll(plain, jsonText(mark), jsonText(value)))
	})
}

func TestTheBriefCatalogIsShortAndNamesEverything(t *testing.T) {
	const mostBytes = 5000 // it has about 4 to a token
	brief := jsonText(BriefCatalog())
	if len(brief) > mostBytes {
		t.Errorf("the brief catalog has %d bytes, which may be more than 1,500 tokens", len(brief))
	}
	for _, names := range [][]string{typeNames(), leafNames(conditions), leafNames(actions), leafNames(triggerConditions)} {
		mentioned(t, brief, names...)
		entries, err := LookUp(strings.Join(names, ", "))
		equal(t, "error", err, nil)
		equal(t, "entries", len(entries), len(names))
	}
	entries, _ := LookUp("sin cos")
	equal(t, "entries for functions", len(entries), 1)
	_, err := LookUp("click,slep")
	mentioned(t, err, `did you mean "sleep"?`)
}
