package play

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

// clickThen is a tree that clicks a button, waits a little, and goes on to a last node.
const clickThen = `{"type":"sequence","parameters":{"memory":true},"children":[
	{"type":"action","name":"click","parameters":{"selector":"#b"}},{"type":"action","name":"sleep","parameters":{"ms":100}},%s]}`

// site serves a page at / and nothing else.
func site(t *testing.T, html string) string {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html>"+html) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

// player returns a function that plays clickThen on a page, and the folder that it plays in.
func player(t *testing.T, html, last string) (play func(...string) testkit.Outcome, dir string) {
	pagetest.Require(t)
	t.Parallel()
	dir, url := testkit.Write(t, t.TempDir(), map[string]string{"tree.json": fmt.Sprintf(clickThen, last)}), site(t, html)
	return func(args ...string) testkit.Outcome {
		return testkit.Run(t, testkit.Command(t, dir, append([]string{"behavior", "play", "tree.json", "--root", dir, "--url", url}, args...)...))
	}, dir
}

const idle = `{"type":"action","name":"idle"}`

func TestPageErrorsAreReportedAndCanFailARun(t *testing.T) {
	play, _ := player(t, `<button id=b onclick="console.error('save failed');fetch('missing.json');null.x">Save</button>`, idle)
	expect(t, play("--once", "--seed", "1", "--json"), 0, `"http_status": 200`, "save failed", "TypeError", "missing.json: HTTP 404")
	expect(t, play("--for", "1m", "--fail-on-page-error"), 1, "page error: console: save failed", "Screenshot: ", "Run it again with: ")
}

func TestAPageThatLeavesItsOriginEndsTheRun(t *testing.T) {
	play, _ := player(t, `<a id=b href="`+site(t, "elsewhere")+`">Sign in</a>`, idle)
	expect(t, play("--for", "1m"), 2, "the page left its origin")
}

func TestAFailedExpectShowsWhatItSawAndAnyTickCanBeSeen(t *testing.T) {
	play, dir := player(t, `<button id=b onclick="this.textContent = 41">0</button>`,
		`{"type":"action","name":"expect","parameters":{"expr":"total == 42"}}`)
	expect(t, play("--seed", "5", "--sensor", "total=+b.textContent", "--report", "junit=report.xml"), 1,
		"total == 42", "41", "Repeat it with: ethogram behavior play tree.json", "--seed 5")
	expect(t, testkit.Outcome{Stdout: testkit.Read(t, dir, "report.xml")}, 0, `failures="1"`, "total == 42")
	expect(t, play("--seed", "5", "--until-tick", "1", "--screenshot", "shots/1.png"), 0, "tick 1 was reached")
	expect(t, testkit.Outcome{Stdout: testkit.Read(t, dir, "shots", "1.png")[:4]}, 0, "PNG")
}

func TestReplayStandsInForATreeThatWasSwappedIn(t *testing.T) {
	const gather = `{"type":"sequence","children":[{"type":"action","name":"gather"},
		{"type":"condition","name":"resource_above","parameters":{"capacity":%d}},{"type":"action","name":"finish"}]}`
	dir := testkit.Write(t, t.TempDir(), map[string]string{"same.json": fmt.Sprintf(gather, 5), "other.json": fmt.Sprintf(gather, 3)})
	server := testkit.Stdio(t, testkit.Command(t, dir, "behavior", "run", "--root", dir))
	for name, tree := range map[string]string{"wait": idle, "gather": fmt.Sprintf(gather, 5)} {
		server.Call("manage_behaviors", map[string]any{"action": "register", "name": name, "tree": json.RawMessage(tree)})
	}
	id := server.Call("load_behavior", `{"action":"load","behavior_name":"wait"}`).Get("id").(string)
	testkit.Eventually(t, "it has ticked", func() bool { return server.Call("get_status", `{"action":"current"}`).Get("current_tick") != 0.0 })
	server.Call("load_behavior", `{"action":"swap","behavior_name":"gather"}`)
	server.Call("get_status", `{"action":"wait"}`)
	replay := func(args ...string) testkit.Outcome {
		return testkit.Run(t, testkit.Command(t, dir, append([]string{"behavior", "replay", id, "--root", dir}, args...)...))
	}
	expect(t, replay("--tree", "same.json"), 0, "swap 1", "identical")
	expect(t, replay("--tree", "other.json", "--swap", "1"), 1, "swap 1", "end success")
}
