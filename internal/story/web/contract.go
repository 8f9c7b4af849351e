package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// A contractView shows what a Story says. It is built from the contract that a report stores, so a result is shown
// with the Story as it was when it ran.
type contractView struct {
	Description  string
	Given        []fact
	When         []string // the prompt, or each turn
	Parts        []fact   // any others, such as its state
	Expectations []expectationView
	Starts       []fact // the agent's command, and its model tap
}

// ownPlace lists the keys of a contract that are not among a view's Parts.
var ownPlace = []string{
	"id", "name", "agent", "description", "given", "prompt", "turns", "expectations", "source", "executable", "command", "model",
}

func viewContract(contract *jsjson.Object) contractView {
	given, _ := contract.Get("given")
	view := contractView{Description: jsjson.Field[string](contract, "description"), Given: givenFacts(given)}
	var turnOf []int // the turn of each expectation; those of turns come first
	for i, turn := range jsjson.Field[[]any](contract, "turns") {
		long, _ := turn.(*jsjson.Object)
		if long != nil {
			turn, _ = long.Get("say")
		}
		text := plain(turn)
		if condition, ok := long.Get("if"); ok {
			text += "\n(if the reply matches " + plain(condition) + ")"
		}
		view.When = append(view.When, text)
		turnOf = append(turnOf, slices.Repeat([]int{i + 1}, len(jsjson.Field[[]any](long, "then")))...)
	}
	if prompt := jsjson.Field[string](contract, "prompt"); view.When == nil && prompt != "" {
		view.When = []string{clip(prompt)}
	}
	for key, value := range contract.All() {
		if !slices.Contains(ownPlace, key) {
			view.Parts = append(view.Parts, fact{key, short(value)})
		}
	}
	for i, item := range jsjson.Field[[]any](contract, "expectations") {
		e, _ := item.(*jsjson.Object)
		id, description := jsjson.Field[string](e, "id"), jsjson.Field[string](e, "description")
		view.Expectations = append(view.Expectations, viewExpectation(id, description, jsjson.Field[*jsjson.Object](e, "matcher")))
		if i < len(turnOf) {
			view.Expectations[i].Turn = turnOf[i]
		}
	}
	for _, key := range []string{"command", "model"} {
		if value, ok := contract.Get(key); ok {
			view.Starts = append(view.Starts, fact{key, pretty(value)})
		}
	}
	return view
}

// short shows a value on one line if it fits, and else indented.
func short(v any) string {
	const width = 100
	if text := plain(v); len(text) <= width {
		return text
	}
	return pretty(v)
}

// givenFacts splits lines at their first colon, and an object by key.
func givenFacts(given any) (facts []fact) {
	lines, _ := given.([]any)
	for _, line := range lines {
		label, value, found := strings.Cut(fmt.Sprint(line), ":")
		if !found {
			label, value = "", label
		}
		facts = append(facts, fact{clip(label), clip(strings.TrimSpace(value))})
	}
	object, _ := given.(*jsjson.Object)
	for key, value := range object.All() {
		facts = append(facts, fact{clip(key), plain(value)})
	}
	return facts
}

type expectationView struct {
	ID, Description, Kind, Reason string
	Turn                          int // 0 is the whole run
	Fields                        []fact
	Verdict                       story.Verdict
	Idle                          bool        // it held, but the run gave it nothing to judge
	Calls                         []*callView // those that a failure points at
	MoreCalls                     int
}

func viewExpectation(id, description string, matcher *jsjson.Object) expectationView {
	view := expectationView{ID: id, Description: description, Kind: jsjson.Field[string](matcher, "kind")}
	for key, value := range matcher.All() {
		if key != "kind" {
			view.Fields = append(view.Fields, fact{key, plain(value)})
		}
	}
	return view
}
