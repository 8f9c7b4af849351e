package browser_test

import (
	"html"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/chrome"
)

func TestPressesAndReleasesArriveInOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", browser.Settings{})
	for range 100 {
		r.Press(key("KeyA"))
		r.Release(key("KeyA"))
	}
	r.settle()
	// A press is dropped if frames happen to stall, so the count may be lower; the order may not differ.
	if got := r.tab.Eval(`events.join("")`).(string); strings.ReplaceAll(got, "+KeyA-KeyA", "") != "" {
		t.Errorf("the page saw %s", got)
	}
}

func TestKeyStaysDownUntilItsLastOwnerLetsGo(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", browser.Settings{})
	r.Press(key("a"))
	r.Press(key("KeyA"))
	r.do("key_press", params{"key": "a"})
	r.Release(key("a"))
	r.settle()
	r.holds("KeyA")
	r.Release(key("KeyA"))
	r.holds("")
}

func TestGameThatPollsSeesEveryTap(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<script>
		let taps = 0, wasDown = false, stalled = false, polledAt = performance.now();
		(function poll() {
			if (down.size && !wasDown) taps++;
			wasDown = down.size > 0;
			stalled ||= performance.now() - polledAt > 400;
			polledAt = performance.now();
			requestAnimationFrame(poll);
		})();
	</script>`, browser.Settings{})
	for rounds := 0; rounds < 10; {
		r.tab.Eval("taps = 0, stalled = false")
		r.do("key_press", params{"key": "Space"})
		r.frame()
		r.do("click", params{"x": 50.0, "y": 50.0})
		r.frame()
		// A machine so busy that frames stop has its taps cut short, rightly.
		if r.tab.Eval("stalled") == false {
			r.want("taps", 2.0)
			rounds++
		}
	}
}

func TestModifierPressedInTheSameTickGoesFirst(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<input autofocus>`, browser.Settings{})
	r.do("click", params{"selector": "input"})
	r.Start(behavior.Action{ID: 2, Name: "key_press", Params: params{"key": "KeyB"}})
	r.Press(key("Shift"))
	r.Commit(1, "root")
	r.result(2)
	r.want(`document.querySelector("input").value`, "B")
}

func TestHeldButtonDrags(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<script>let at; onpointermove = (e) => { at = [e.clientX, e.clientY, e.buttons, e.pressure].join() }</script>`,
		browser.Settings{})
	r.Press(button(10, 10))
	r.holds("mouse0")
	for x := 11.0; x <= 200; x++ {
		r.Press(button(x, 30))
	}
	r.tab.Wait(`at.startsWith("200,30,")`)
	r.dragUntil(`at.endsWith(",1,0.5")`)
	r.fails("click", params{"x": 5.0, "y": 5.0, "timeout_ms": 0.0}, "mouse_hold has the left button down")
	r.ReleaseAll()
	r.holds("")
}

func TestDialogSwallowsNoRelease(t *testing.T) {
	t.Parallel()
	// A dialog is dismissed within a millisecond or so. With many dialogs and many releases, some of them meet.
	r := newRig(t, `<script>
		let answers = [];
		const nag = () => { for (let i = 0; i < 60; i++) answers.push(confirm("Sure? " + i)) };
	</script>`, browser.Settings{})
	inputs := []behavior.Input{button(5, 5)}
	for letter := 'a'; letter <= 'z'; letter++ {
		inputs = append(inputs, key(string(letter)))
	}
	for _, in := range inputs {
		r.Press(in)
	}
	r.tab.Wait("down.size === 27")
	r.tab.Eval(`setTimeout(nag)`)
	r.remarked(&r.notices, `dismissed a dialog (confirm): "Sure? 0"`)
	for _, in := range inputs {
		r.Release(in)
		time.Sleep(time.Millisecond)
	}
	r.holds("")
	r.want("answers.length === 60 && !answers.includes(true)", true)
}

func TestTapThatOpensADialogEndsReleased(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<button onmousedown="alert(1)">Go</button><script>onkeydown = () => alert(2)</script>`, browser.Settings{})
	r.do("click", params{"selector": "button"})
	r.do("key_press", params{"key": "KeyA"})
	r.Rest()
	r.settle()
	r.want(`held() + events.filter((e) => e.startsWith("+"))`, "+mouse0,+KeyA")
}

func TestNavigationCarriesHoldsOverAndLeavesNoneBehind(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", browser.Settings{})
	r.Press(key("ArrowLeft"))
	r.holds("ArrowLeft")
	r.tab.Eval(`window.first = true`)
	r.do("navigate", params{"url": "/second"})
	r.want("location.pathname", "/second")
	r.holds("ArrowLeft")

	r.Release(key("ArrowLeft"))
	r.tab.Eval(`history.back()`)
	r.tab.Wait(`location.pathname === "/"`)
	r.want("window.first", true) // so it came from the back-forward cache, with its own idea of what is down
	r.holds("")
	r.do("key_press", params{"key": "KeyZ"})
}

func TestStalledPageIsReleasedThenPressedAgain(t *testing.T) {
	t.Parallel()
	site, unblock := serveHanging(t)
	r := newRigAt(t, site, "/", browser.Settings{})
	r.Press(key("KeyW"))
	r.holds("KeyW")
	r.tab.Eval(hang)
	r.until("the stall is noticed", func() bool { return strings.Contains(r.Stall(), "hung") })
	unblock()
	r.tab.Wait(`events.join().includes("+KeyW,-KeyW,+KeyW")`)
}

func TestHiddenTabHoldsNothing(t *testing.T) {
	t.Parallel()
	// Headless Chromium keeps drawing a tab that is attached, so the page acts out being hidden.
	r := newRig(t, `<script>
		let shown = Promise.resolve(), show;
		const request = requestAnimationFrame;
		window.requestAnimationFrame = (callback) => request(() => shown.then(callback));
		function hide() {
			shown = new Promise((resolve) => { show = resolve });
			Object.defineProperty(document, "visibilityState", {value: "hidden"});
			document.dispatchEvent(new Event("visibilitychange"));
		}
	</script>`, browser.Settings{})
	r.Press(key("KeyW"))
	r.Press(button(9, 9))
	r.tab.Wait(`__BEHAVIOR_RUNTIME__.currentStatus === "running" && held() === "KeyW,mouse0" && (hide(), window.left = held(), true)`)
	r.want("left", "") // at once, in case the tab is hidden because we have died
	r.until("the stall is explained", func() bool { return strings.Contains(r.Stall(), "hidden") })
	r.tab.Eval("show()")
	r.holds("KeyW,mouse0")
}

func TestFocusMovingIntoAFrameLeavesNothingDown(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<iframe srcdoc="<input>"></iframe>`, browser.Settings{})
	r.Press(key("KeyW"))
	r.holds("KeyW")
	r.tab.Eval(`frames[0].document.querySelector("input").focus()`)
	r.Release(key("KeyW"))
	r.holds("")
}

func TestFocusMovingOutOfAFrameLeavesNothingDown(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<input><iframe srcdoc="`+html.EscapeString(witness)+`"></iframe>`, browser.Settings{})
	r.tab.Eval(`frames[0].focus()`)
	r.Press(key("KeyW"))
	r.tab.Wait(`frames[0].eval("held()") === "KeyW"`)
	r.tab.Eval(`document.querySelector("input").focus()`)
	r.Release(key("KeyW"))
	r.tab.Wait(`frames[0].eval("held()") === ""`)
}

func TestGameThatListensOnItsCanvasIsReleasedBehindAPopUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<canvas id=game tabindex=0></canvas>
		<button id=popup hidden style="position: fixed; inset: 0; width: 100%; height: 100%"></button>
		<script>
			const inGame = new Set();
			game.onkeydown = game.onmousedown = (e) => inGame.add(e.code ?? e.button);
			game.onkeyup = game.onmouseup = (e) => inGame.delete(e.code ?? e.button);
		</script>`, browser.Settings{})
	r.tab.Eval(`game.focus()`)
	r.Press(key("KeyW"))
	r.Press(button(20, 20))
	r.tab.Wait(`inGame.size === 2`)
	r.tab.Eval(`popup.hidden = false; popup.focus()`)
	r.Rest()
	r.holds("")
	r.tab.Wait(`inGame.size === 0`)                                                 // the reconciliation follows the real release
	r.want(`events.filter((e) => e[0] === "+").length * 2 === events.length`, true) // the window heard each release once
}

func TestCloseReleasesAndLeavesAnAttachedTabOpen(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", browser.Settings{})
	r.Press(key("KeyW"))
	r.Press(button(9, 9))
	r.holds("KeyW,mouse0")
	r.Close()
	r.holds("")
}

func TestReleaseThatCannotBeDeliveredIsMadeUpForAfterClose(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", browser.Settings{})
	r.Press(key("KeyW"))
	r.holds("KeyW")
	_, err := chrome.Call(t.Context(), r.tab.Tab, input.SetIgnoreInputEvents, input.SetIgnoreInputEventsParams{Ignore: true})
	if err != nil {
		t.Fatal(err)
	}
	r.Close()
	r.holds("")
}

func TestKeyGoesUpUnderTheNameThatItWentDownWith(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<script>const names = new Set(); onkeydown = (e) => names.add(e.key); onkeyup = (e) => names.delete(e.key)</script>`,
		browser.Settings{})
	r.Press(key("w"))
	r.Press(key("Shift"))
	r.Press(key("d"))
	r.holds("KeyD,KeyW,ShiftLeft")
	for _, name := range []string{"w", "Shift", "d"} {
		r.Release(key(name))
	}
	r.holds("")
	r.want("[...names].join()", "")
}
