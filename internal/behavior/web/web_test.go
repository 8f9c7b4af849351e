package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

const guardTree = `{"type":"selector","id":"guard_duty","children":[
	{"type":"sequence","id":"fight","children":[
		{"type":"condition","name":"expr","parameters":{"expr":"enemy.distance < 10"}},
		{"type":"parallel","children":[
			{"type":"cooldown","parameters":{"ms":500},"children":[{"type":"action","name":"cast_spell","parameters":{"spell":"frost"}}]},
			{"type":"action","name":"sleep","parameters":{"ms":1e9}}]}]},
	{"type":"sequence","id":"patrol","parameters":{"memory":true},"children":[
		{"type":"action","name":"log","parameters":{"message":"setting out"}},
		{"type":"action","name":"move_to","parameters":{"destination":[4,0,9]}},
		{"type":"action","name":"sleep","parameters":{"ms":1e9}},
		{"type":"action","name":"interact","parameters":{"target":"gate"}}]}]}`

// A stage is a view and, in another process, the MCP server whose executions it shows.
type stage struct {
	t      *testing.T
	dir    string
	url    string
	server *testkit.Client
}

func newStage(t *testing.T) *stage {
	dir := testkit.Write(t, t.TempDir(), map[string]string{".behavior-mcp.json": `{"projectName":"castle"}`})
	url, _ := testkit.Listening(t, testkit.Command(t, dir, "behavior", "view"))
	return &stage{t, dir, url, testkit.Stdio(t, testkit.Command(t, dir, "behavior", "run"))}
}

func (s *stage) call(tool, format string, args ...any) testkit.Result {
	s.t.Helper()
	result := s.server.Call(tool, "{"+fmt.Sprintf(format, args...)+"}")
	if result.IsError {
		s.t.Fatalf("%s: %s", tool, result.Text())
	}
	return result
}

func (s *stage) register(name, tree string) {
	s.t.Helper()
	s.call("manage_behaviors", `"action":"register","name":%q,"tree":%s`, name, tree)
}

func (s *stage) load(name, tree, parameters string) (id string) {
	s.t.Helper()
	s.register(name, tree)
	return s.call("load_behavior", `"action":"load","behavior_name":%q,"parameters":%s`, name, parameters).Get("id").(string)
}

func (s *stage) set(id, key, value string) {
	s.t.Helper()
	s.call("manage_blackboard", `"action":"set","execution_id":%q,"key":%q,"value":%s`, id, key, value)
}

func waitForNodes(p *pagetest.Page, letters string) {
	p.Wait(fmt.Sprintf(`[...document.querySelectorAll(".tree li")].map(n => n.dataset.s).join("") === %q`, letters))
}

const (
	patrolling = "RFF....RssR."
	fighting   = "RRSRssRhssh."
)

func TestWatchScrubAndStopAnotherProcess(t *testing.T) {
	pagetest.Require(t)
	s := newStage(t)
	p := pagetest.Open(t, s.url)
	p.WaitText("main", "No tree has run")
	p.Screenshot("behavior-empty")

	s.register("drink", `{"type":"action","name":"sleep","parameters":{"ms":1e9}}`)
	s.call("register_trigger", `"action":"register","name":"low_health","behavior_name":"drink","condition_type":"hp_threshold","while":true`)
	id := s.load("guard", guardTree, `{"hp":80}`)
	waitForNodes(p, patrolling)
	p.WaitText("#now", "enemy")
	p.WaitText("#triggers", "armed")

	s.set(id, "enemy", `{"distance":4}`)
	waitForNodes(p, fighting)
	p.WaitText("#blackboard", `{"distance":4}`)
	p.Wait(`document.querySelectorAll(".chart rect").length > 2`)
	p.Screenshot("behavior-live")

	s.set(id, "hp", "10")
	p.WaitText("#triggers", "firing")
	waitForNodes(p, "R")

	p.Eval(`document.getElementById("slider").focus()`)
	p.Press("Home")
	waitForNodes(p, "RFF....RSSR.")
	p.WaitText("#now", "write current_destination [4,0,9]")
	p.WaitText("#blackboard mark", "80")
	p.Dark()
	p.Screenshot("behavior-scrubbing-dark")
	p.Press("ArrowRight")
	p.WaitText("#now h2", "Tick 2")
	p.Wait(`location.search === "?tick=2"`)
	p.Click("#back")
	p.WaitText("#now h2", "Tick 1")
	p.Click("#play")
	p.Wait(`document.querySelector("#now h2").textContent !== "Tick 1"`)
	p.Click("#latest")
	p.WaitText("#now h2", "Now")

	p.Click("#stop")
	p.WaitText(".notice", "stop --reset")
	p.WaitText("#status", "aborted")
	if got := s.call("get_status", `"action":"current","execution_id":%q`, id).Get("status"); got != "aborted" {
		t.Errorf("the server says the execution is %v", got)
	}

	p.Navigate(s.url + "/executions/" + id + "?tick=2")
	waitForNodes(p, patrolling)
	p.Phone()
	p.Screenshot("behavior-phone")
	if p.Eval(`document.documentElement.scrollWidth > document.documentElement.clientWidth`) == true {
		t.Error("the page scrolls sideways on a phone")
	}
}

func TestLargeTreeIsRecolouredInPlaceAndTextStaysText(t *testing.T) {
	pagetest.Require(t)
	const markup = `<img src=x onerror=alert(1)>`
	check := `{"type":"condition","name":"blackboard_check","parameters":{"key":"go","expected":true}}`
	group := `{"type":"selector","id":"` + markup + `","children":[` + strings.Repeat(check+",", 7) + check + `]}`
	s := newStage(t)
	id := s.load("large", `{"type":"selector","children":[`+strings.Join(slices.Repeat([]string{group}, 111), ",")+`]}`, `{"`+markup+`":"`+markup+`"}`)
	p := pagetest.Open(t, s.url)
	waitForNodes(p, strings.Repeat("F", 1000))
	p.Eval(`document.querySelector(".tree li").marked = true`)
	s.set(id, "go", "true")
	waitForNodes(p, "SSS"+strings.Repeat("f", 997))
	p.WaitText("#blackboard", markup)
	p.Screenshot("behavior-large")
	if p.Eval(`document.querySelector(".tree li").marked && !document.querySelector("main img")`) != true {
		t.Error("the tree was drawn again, or text became markup")
	}
}

func TestRefusals(t *testing.T) {
	s := newStage(t)
	id := s.load("guard", guardTree, `{}`)
	for _, c := range []struct {
		method, path, origin string
		want                 int
	}{
		{http.MethodPost, "/stop", "https://example.com", http.StatusForbidden},
		{http.MethodGet, "/stop", "", http.StatusNotFound},
		{http.MethodGet, "/executions/unknown", "", http.StatusNotFound},
		{http.MethodGet, "/executions/" + id + "?tick=x", "", http.StatusBadRequest},
		{http.MethodGet, "/executions/" + id + "?tick=999999999", "", http.StatusOK},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), c.method, s.url+c.path, nil)
		if c.origin != "" {
			request.Header.Set("Origin", c.origin)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != c.want {
			t.Errorf("%s %s = %d, want %d", c.method, c.path, response.StatusCode, c.want)
		}
	}
	if got := testkit.Run(t, testkit.Command(t, s.dir, "behavior", "play", "flee_and_heal", "--once")); got.Code != 0 {
		t.Errorf("a refused request engaged the kill switch: %+v", got)
	}
}
