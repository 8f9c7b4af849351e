package browser_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

// embed returns an iframe in the top left corner, where the tests press the mouse.
func embed(url string) string {
	return `<iframe src="` + url + `" style="position: fixed; inset: 0; border: 0"></iframe>`
}

// otherSite names a local origin so that the browser gives it a process of its own.
func otherSite(origin string) string { return strings.Replace(origin, "127.0.0.1", "localhost", 1) }

// informer is a page for an iframe. It takes the focus, and tells a top document that has informed what it holds.
const (
	informer = `<script>
		for (const type of ["keydown", "keyup", "mousedown", "mouseup"]) addEventListener(type, () => top.postMessage({held: held()}, "*"));
		focus();
		top.postMessage({held: ""}, "*");
	</script>`
	informed = `<script>let inner; onmessage = ({data}) => { inner = data.held ?? inner }</script>`
)

func TestKilledServerLeavesNothingDownInAnIframe(t *testing.T) {
	t.Parallel()
	// The mouse is kept off another site's iframe, which the browser finds under it only some time after loading.
	const aside = `<style>iframe { translate: 100px }</style><script>onmousedown = (event) => event.preventDefault()</script>`
	for name, c := range map[string]struct{ html, held string }{
		"of the same site":    {embed(serve(t, informer)), "KeyW,mouse0"},
		"inside another site": {aside + embed(otherSite(serve(t, embed(serve(t, informer))))), "KeyW"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := attachHolder(t, newServer(t, attachable), serve(t, informed+c.html), params{})
			g.tab.Wait(`inner === "` + c.held + `"`)
			if err := g.cmd.Process.Kill(); err != nil {
				t.Fatal(err)
			}
			g.tab.Wait(`inner === ""`)
		})
	}
}

func TestFocusLeavingAnIframeOfAnotherSiteLeavesNothingDown(t *testing.T) {
	t.Parallel()
	r := newRig(t, informed+`<input>`+embed(otherSite(serve(t, informer))), browser.Settings{})
	r.tab.Wait(`inner === ""`)
	r.Press(key("KeyW"))
	r.tab.Wait(`inner === "KeyW"`)
	r.tab.Eval(`document.querySelector("input").focus()`)
	r.ReleaseAll()
	r.tab.Wait(`inner === ""`)
}

func TestGameIsReleasedWhateverComesBetween(t *testing.T) {
	t.Parallel()
	const cover = "popup.hidden = false; popup.focus()"
	for name, c := range map[string]struct{ root, listener, change string }{
		"in a shadow root":            {`host.attachShadow({mode: "open"})`, "game", cover},
		"a pop-up keeps its events":   {"host", "window", "popup.onkeyup = popup.onmouseup = (e) => e.stopPropagation();" + cover},
		"the pressed element is gone": {"host", "host", "game.remove()"},
		"the game is set aside":       {"host", "game", "game.remove()"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `<div id=host></div>
		<button id=popup hidden style="position: fixed; inset: 0; width: 100%; height: 100%"></button>
				<script>
					const inGame = new Set(), game = `+c.root+`.appendChild(document.createElement("canvas")), listener = `+c.listener+`;
					game.tabIndex = 0;
					listener.onkeydown = listener.onmousedown = (e) => inGame.add(e.code ?? e.button);
					listener.onkeyup = listener.onmouseup = (e) => inGame.delete(e.code ?? e.button);
				</script>`, browser.Settings{})
			r.tab.Eval(`game.focus()`)
			r.Press(key("KeyW"))
			r.Press(button(20, 20))
			r.tab.Wait(`inGame.size === 2`)
			r.tab.Eval(c.change)
			r.Rest()
			r.tab.Wait(`inGame.size === 0`)
		})
	}
}

func TestWhatActsOnAReleaseDoesSoOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		key, change string
		want        float64
	}{
		"the focus moves under a handler that stops events": {"ArrowDown", "second.focus()", 1},
		"Enter replaces its button":                         {"Enter", "first.remove()", 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `<div id=app><button id=first></button><button id=second></button></div>
				<script>
					let acts = 0, ups = 0;
					addEventListener("keyup", () => ups++, true);
					app.onkeydown = () => `+c.change+`;
					app.onkeyup = (e) => { e.stopPropagation(); acts++ };
				</script>`, browser.Settings{})
			r.tab.Eval(`first.focus()`)
			r.do("key_press", params{"key": c.key})
			r.tab.Wait(`ups > 0`)
			r.want(`new Promise((done) => setTimeout(() => done(acts)))`, c.want)
		})
	}
}

func TestAKilledServersScriptYieldsToTheNext(t *testing.T) {
	t.Parallel()
	url := serve(t, "")
	g := attachHolder(t, newServer(t, attachable), url, params{})
	g.tab.Wait(`held() !== ""`)
	if err := g.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	options := browser.Options{Now: time.Now, URL: url, CDPURL: pagetest.DebugURL(t), Settings: browser.Settings{Allow: within(url)}}
	var next *browser.Tab
	testkit.Eventually(t, "the tab to be free", func() bool {
		var err error
		next, err = browser.Open(t.Context(), options)
		return err == nil
	})
	defer next.Close()
	if held := g.tab.Eval(`held()`); held != "" {
		t.Errorf("the page holds %v", held)
	}
}

func TestReleaseThatGoesAstrayIsMadeUpFor(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		html  string
		stray func(*rig)
	}{
		"into an iframe that comes under the pointer": {`<iframe hidden style="position: fixed; inset: 0"></iframe>`, func(r *rig) {
			r.Press(button(20, 20))
			r.holds("mouse0")
			r.tab.Eval(`document.querySelector("iframe").hidden = false`)
			r.frame()
			r.Release(button(20, 20))
		}},
		"into the list of a select": {`<select><option>a<option>b</select>`, func(r *rig) {
			r.Press(key("F7"))
			r.holds("F7")
			r.do("click", params{"selector": "select"})
			r.Release(key("F7"))
		}},
		"into a drag": {`<p draggable=true style="position: fixed; inset: 0; margin: 0" 
		ondragstart="window.dragged = true">`, func(r *rig) {
			r.Press(button(20, 20))
			r.holds("mouse0")
			r.dragUntil("window.dragged")
			r.Release(button(90, 90))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.html, browser.Settings{})
			c.stray(r)
			r.holds("")
		})
	}
}
