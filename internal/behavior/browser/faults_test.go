package browser_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

const (
	attachable = `{"allowAttach": true}`
	// holder holds a key and a button until the blackboard says stop.
	holder = `{"type": "selector", "children": [
		{"type": "condition", "name": "blackboard_check", "parameters": {"key": "stop", "expected": true}},
		{"type": "parallel", "children": [
			{"type": "action", "name": "key_hold", "parameters": {"key": "KeyW"}},
			{"type": "action", "name": "mouse_hold", "parameters": {"x": 20, "y": 20}}]}]}`
	bothHeld = `held() === "KeyW,mouse0"`
	noneHeld = `held() === ""`
)

// A grip is an execution that is holding a key and a button down in a tab that the test can see.
type grip struct {
	*server
	id  string
	tab *pagetest.Page
}

func newGrip(t *testing.T, s *server, url string, sensors params) grip {
	t.Helper()
	g := attachHolder(t, s, url, sensors)
	g.tab.Wait(bothHeld)
	return g
}

func attachHolder(t *testing.T, s *server, url string, sensors params) grip {
	t.Helper()
	g := grip{server: &server{t: t, Client: s.Client, dir: s.dir, cmd: s.cmd}, tab: pagetest.Open(t, url)}
	g.register("holder", holder)
	g.id = g.load("holder", params{"url": url, "cdp_url": pagetest.DebugURL(t), "sensors": sensors})
	return g
}

func (g grip) order(action string) {
	g.t.Helper()
	g.call("abort_behavior", action, params{"execution_id": g.id})
}

func (g grip) failsBecause(part string) {
	g.t.Helper()
	if reason := fmt.Sprint(g.ends(g.id, "failed").Get("error")); !strings.Contains(reason, part) {
		g.t.Errorf("the execution failed with %q, want %q", reason, part)
	}
}

func TestEveryOrderReleasesWhatIsHeld(t *testing.T) {
	t.Parallel()
	g := newGrip(t, newServer(t, attachable), serve(t, ""), params{})
	g.register("idler", `{"type": "action", "name": "idle"}`)
	stop := func(value bool) {
		g.call("manage_blackboard", "set", params{"execution_id": g.id, "key": "stop", "value": value})
	}
	swap := func(name string) {
		g.call("load_behavior", "swap", params{"execution_id": g.id, "behavior_name": name})
	}
	for _, step := range []struct{ release, restore func() }{
		{func() { stop(true) }, func() { stop(false) }},
		{func() { g.order("pause") }, func() { g.order("resume") }},
		{func() { swap("idler") }, func() { swap("holder") }},
	} {
		step.release()
		g.tab.Wait(noneHeld)
		step.restore()
		g.tab.Wait(bothHeld)
	}
	g.order("abort")
	g.tab.Wait(noneHeld)
}

func TestKillSwitchReleasesWhatIsHeld(t *testing.T) {
	t.Parallel()
	for name, kill := range map[string]func(grip){
		"over MCP":      func(g grip) { g.order("kill") },
		"in a terminal": func(g grip) { testkit.Run(g.t, testkit.Command(g.t, g.dir, "behavior", "stop", "--root", g.dir)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGrip(t, newServer(t, attachable), serve(t, ""), params{})
			kill(g)
			g.tab.Wait(noneHeld)
			g.ends(g.id, "aborted")
		})
	}
}

func TestShutdownReleasesWhatIsHeld(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(grip) error{
		"end of input": func(g grip) error { return g.Session.Close() },
		"kill -9":      func(g grip) error { return g.cmd.Process.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGrip(t, newServer(t, attachable), serve(t, ""), params{})
			if err := end(g); err != nil {
				t.Fatal(err)
			}
			g.tab.Wait(noneHeld)
		})
	}
}

// One server meets every fault in turn, which shows that it goes on.
func TestPageFaults(t *testing.T) {
	t.Parallel()
	s := newServer(t, attachable)

	t.Run("closed tab", func(t *testing.T) {
		g := newGrip(t, s, serve(t, ""), params{})
		chrome.Send(g.tab.Tab, page.Close, cdp.Empty{})
		g.failsBecause("the tab was closed")
	})

	t.Run("crashed page", func(t *testing.T) {
		g := newGrip(t, s, serve(t, ""), params{})
		chrome.Send(g.tab.Tab, page.Crash, cdp.Empty{})
		g.failsBecause("the page crashed")
	})

	t.Run("hung page trips the watchdog", func(t *testing.T) {
		site, unblock := serveHanging(t)
		g := newGrip(t, s, site, params{})
		g.tab.Eval(hang)
		g.failsBecause("the page is hung")
		unblock()
		g.tab.Wait(noneHeld)
	})

	t.Run("dialog", func(t *testing.T) {
		// The tree lets go on the very frame that opens the dialogs.
		g := newGrip(t, s, serve(t, "<script>let over = false</script>"), params{"stop": "over"})
		g.tab.Eval(`requestAnimationFrame(() => { over = true; setTimeout(() => { for (let i = 0; i < 5; i++) alert("Game over") }) })`)
		g.tab.Wait(noneHeld)
		testkit.Eventually(t, "the dialog is reported", func() bool {
			return strings.Contains(g.call("get_status", "current", params{"execution_id": g.id}).Text(), "Game over")
		})
		g.order("abort")
	})

	t.Run("navigation off the origin", func(t *testing.T) {
		home, other := serve(t, ""), serve(t, "")
		g := newGrip(t, s, home, params{})
		g.tab.Navigate(other)
		if reason := fmt.Sprint(g.ends(g.id, "paused").Get("error")); !strings.Contains(reason, other) {
			t.Errorf("paused because %q", reason)
		}
		if resumed := g.try("abort_behavior", "resume", params{"execution_id": g.id}); !resumed.IsError {
			t.Errorf("it resumed off the origin: %s", resumed.Text())
		}
		g.tab.Wait(noneHeld + ` && !events.join().includes("+")`)
		g.tab.Eval(`history.back()`)
		g.tab.Wait(fmt.Sprintf(`location.origin === %q && %s`, home, noneHeld))
		testkit.Eventually(t, "it resumes", func() bool { return !g.try("abort_behavior", "resume", params{"execution_id": g.id}).IsError })
		g.tab.Wait(bothHeld)
		g.order("abort")
		g.tab.Wait(noneHeld)
	})

	t.Run("bad sensors and a page that oversteps", func(t *testing.T) {
		g := newGrip(t, s, serve(t, ""), params{
			"throws": "nope.x", "cyclic": "(o => o.o = o)({})", "huge": "Array(1e6).fill(0)", "fine": "held()",
		})
		g.tab.Eval(`__PUTERVISION_TELEMETRY__.update({semantic_decision_go: true, _locks: {a: 1}, hp: 9})`)
		testkit.Eventually(t, "the telemetry arrives", func() bool { return g.board(g.id).Get("hp") == 9.0 })
		if board := g.board(g.id); board.Get("fine") == nil || board.Get("semantic_decision_go") != nil || board.Get("_locks") != nil {
			t.Errorf("blackboard: %s", board.Text())
		}
		status := g.call("get_status", "current", params{"execution_id": g.id})
		if errors, _ := status.Get("sensor_errors").(map[string]any); len(errors) != 3 || status.Get("status") != "running" {
			t.Errorf("status: %s", status.Text())
		}
		g.order("abort")
		g.tab.Wait(noneHeld)
	})
}

func TestConfigGuardsThePage(t *testing.T) {
	t.Parallel()
	site := serve(t, clickLog+`<button id=buy class=danger style="position: fixed; inset: 0; width: 200px; height: 200px">Buy</button>`)
	s := newServer(t, fmt.Sprintf(`{"deniedSelectors": [".danger"], "allowlistOrigins": [%q]}`, site))
	s.register("buy", `{"type": "selector", "children": [
		{"type": "action", "name": "click", "parameters": {"x": 50, "y": 50}},
		{"type": "action", "name": "finish", "parameters": {"status": "failed"}}]}`)
	for name, target := range map[string]params{
		"an origin off the list":     {"url": serve(t, "")},
		"a file outside the project": {"url": "file://" + testkit.Path("go.mod")},
		"attaching":                  {"url": site, "cdp_url": site},
	} {
		refused := s.try("load_behavior", "load", params{"behavior_name": "buy", "target": target})
		if refused.Get("code") != "SAFETY_ERROR" {
			t.Errorf("%s: %s", name, refused.Text())
		}
	}
	id := s.load("buy", params{"url": site, "sensors": params{"clicks": "clicks.length + events.length"}})
	if status := s.ends(id, "failed"); !strings.Contains(status.Text(), "deniedSelectors") || s.board(id).Get("clicks") != 0.0 {
		t.Errorf("clicking a denied element by its coordinates: %s", status.Text())
	}
}
