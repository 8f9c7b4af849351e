package web

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

const napTree = `{"type":"action","name":"sleep","parameters":{"ms":1e9}}`

func (s *stage) terminal(args ...string) testkit.Outcome {
	return testkit.Run(s.t, testkit.Command(s.t, s.dir, append([]string{"behavior"}, args...)...))
}

func TestEachFiringIsShownAsItWas(t *testing.T) {
	pagetest.Require(t)
	s := newStage(t)
	s.register("drink", `{"type":"action","name":"set","parameters":{"key":"hp","value":100}}`)
	trigger := `"action":"register","name":"low","behavior_name":"drink","condition_type":"expr","condition_params":{"expr":%q},"cooldown_ms":0`
	s.call("register_trigger", trigger, "hp < 30")
	id := s.load("nap", napTree, `{"hp":100}`)
	p := pagetest.Open(t, s.url)
	for n := 1; n <= 5; n++ {
		s.set(id, "hp", fmt.Sprint(10+n))
		p.Wait(fmt.Sprintf(`document.querySelectorAll("#log a").length === %d`, n))
	}
	p.Click("#log tr:last-child a") // straight away, while the recording may still be on its way
	p.Wait(`document.querySelector("#now h2").textContent === document.querySelector("#log tr:last-child a").textContent`)
	p.WaitText("#because", "15")

	s.call("register_trigger", trigger, "hp < 2")
	p.Click("#log tr:first-child a")
	p.WaitText("#because", "11")
	p.Screenshot("behavior-firing")
	if because := p.Text("#because") + p.Text("#triggers"); !strings.Contains(because, "hp < 30") || strings.Contains(because, "hp < 2") {
		t.Errorf("the past was rewritten: %s", because)
	}

	p.Click("#latest")
	p.WaitText("#now h2", "Now")
	p.Eval(`getSelection().selectAllChildren(document.querySelector("#blackboard dd"))`)
	p.Wait(`document.querySelector("#view.held")`)
	held := p.Text("#position")
	s.set(id, "hp", "77")
	p.Eval(`performance.clearResourceTimings()`)
	p.Wait(`performance.getEntriesByType("resource").length > 2`)
	if p.Text("#position") != held || strings.Contains(p.Text("#blackboard"), "77") {
		t.Error("a part of the page moved on while text was selected")
	}
	p.Eval(`getSelection().removeAllRanges()`)
	p.WaitText("#blackboard", "77")
}

func TestTheFirstPageFollowsARunAfterAStopAndAReset(t *testing.T) {
	pagetest.Require(t)
	s := newStage(t)
	s.load("first", napTree, `{}`)
	p := pagetest.Open(t, s.url)
	p.WaitText("h1", "first")
	for presses := 0; p.Eval(`document.activeElement.id`) != "stop"; presses++ {
		if p.Press("Tab"); presses == 6 {
			t.Fatal("Stop is too far down the tab order")
		}
	}
	p.Press("Enter")
	p.WaitText("#status", "aborted")
	s.terminal("stop", "--reset")
	p.Wait(`!document.querySelector("main").textContent.includes("is engaged")`)
	s.load("second", napTree, `{}`)
	p.WaitText("h1", "second")

	p.Phone()
	p.Wait(`document.getElementById("now").getBoundingClientRect().bottom - document.getElementById("scrubber").getBoundingClientRect().top < innerHeight`)
}

func TestEveryExecutionCanBeReached(t *testing.T) {
	pagetest.Require(t)
	s := newStage(t)
	s.load("oldest", `{"type":"action","name":"finish"}`, `{}`)
	s.register("later", `{"type":"action","name":"finish"}`)
	for range listRows {
		s.call("load_behavior", `"action":"load","behavior_name":"later"`)
	}
	p := pagetest.Open(t, s.url)
	p.Click(".executions a:last-child")
	p.WaitText("h1", "Executions")
	p.Screenshot("behavior-executions")
	p.Click("[rel=next]")
	p.WaitText("tbody", "oldest")
}

func TestTrialsArePlottedAndEachSeedLeadsToItsRecording(t *testing.T) {
	pagetest.Require(t)
	s := newStage(t)
	testkit.Write(t, s.dir, map[string]string{
		"dice.html": `<script>const roll = Math.random() * 10; setTimeout(() => { if (bonus > 1) throw Error("loaded dice") }, 30)</script>`,
		"bonus.js":  `window.bonus = parameters.bonus`,
		"nap.json":  napTree,
	})
	out := s.terminal("trials", "nap.json", "--url", "file://"+filepath.ToSlash(filepath.Join(s.dir, "dice.html")),
		"--init-script", "bonus.js",
		"--sensor", "roll=roll", "--score", "roll + bonus", "--vary", "bonus=1,2", "--seeds", "1-2", "--for", "100ms", "--fail-on-page-error")
	if out.Code != 1 {
		t.Fatalf("%+v", out)
	}
	p := pagetest.Open(t, s.url)
	p.Click(`.notice a[href^="/trials/"]`)
	p.WaitText(".variant", "bonus=2")
	p.Wait(`document.querySelectorAll("circle").length === 4 && document.querySelectorAll(".interval").length === 2`)
	p.Click(".variant circle")
	p.WaitText("#page-errors", "loaded dice")
	p.WaitText("header.heading", "seed 1")
	p.Wait(`document.getElementById("screenshot").naturalWidth === 1280`)
}
