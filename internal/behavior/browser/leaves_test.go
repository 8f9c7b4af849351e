package browser_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
)

const clickLog = `<script>
const clicks = [];
for (const type of ["click", "dblclick", "auxclick"]) 
		addEventListener(type, (e) => clicks.push(e.isTrusted && type + " " + e.composedPath()[0].id));
</script>`

func TestClickSaysWhyItCouldNot(t *testing.T) {
	t.Parallel()
	r := newRig(t, clickLog+`<button id=hidden hidden>a</button><button id=off disabled>b</button>
		<div style="position: relative"><button id=under>c</button><div id=veil style="position: absolute; inset: 0"></div></div>`,
		browser.Settings{})
	for selector, want := range map[string]string{
		"#none":   `click: "#none" matches no element, after waiting 30 ms`,
		"#hidden": "is not visible",
		"#off":    "is disabled",
		"#under":  "is covered by div#veil",
		"#((":     "is not a valid CSS selector",
	} {
		r.fails("click", params{"selector": selector, "timeout_ms": 30.0}, want)
	}
	r.fails("click", params{"x": 9000.0, "y": 5.0}, "outside the viewport")
	r.want("clicks.length", 0.0)

	waiting := r.start("click", params{"selector": "#under"})
	r.frame()
	r.tab.Eval(`veil.remove()`)
	r.result(waiting)
	r.want("clicks.join()", "click under")
}

func TestClickReachesWhatAUserCould(t *testing.T) {
	t.Parallel()
	r := newRig(t, clickLog+`<button class=twin hidden></button><button class=twin id=shown>x</button><div id=host></div>
		<div style="height: 3000px"></div><a id=far>far</a>
		<script>host.attachShadow({mode: "open"}).innerHTML = "<button id=inner>in</button>"</script>`, browser.Settings{})
	r.do("click", params{"selector": ".twin"})
	r.do("click", params{"selector": "#far", "count": 2.0})
	r.do("click", params{"selector": "#host >>> button", "button": "middle"})
	r.want("clicks.join()", "click shown,click far,click far,dblclick far,auxclick inner")
}

func TestClickDoesNotLandOnWhatAppearsUnderThePointer(t *testing.T) {
	t.Parallel()
	for name, trap := range map[string]string{
		"before the press":   `go.addEventListener("mouseover", cover, {once: true})`,
		"before the release": `go.addEventListener("mousedown", () => addEventListener("mousedown", cover, {once: true}), {once: true})`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, clickLog+`<button id=go>Go</button><div id=veil hidden style="position: fixed; inset: 0"></div>
				<script>const cover = () => { veil.hidden = false; setTimeout(() => veil.remove(), 200) };`+trap+`</script>`,
				browser.Settings{})
			r.do("click", params{"selector": "#go"})
			r.want("clicks.join()", "click go")
			r.want("held()", "")
		})
	}
}

func TestButtonThatCoversItselfIsClickedOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<button onmousedown="menu.hidden = false">Menu</button><div id=menu hidden style="position: fixed; inset: 0"></div>`,
		browser.Settings{})
	r.do("click", params{"selector": "button"})
	r.want("events.join()", "+mouse0,-mouse0")
}

func TestHaltedClickIsReportedExactlyWhenItLanded(t *testing.T) {
	t.Parallel()
	r := newRig(t, clickLog+`<button id=go>Go</button>`, browser.Settings{})
	for i := range 30 {
		id := r.start("click", params{"selector": "#go"})
		for range i % 6 {
			r.tab.Eval("0") // lets the click get a little further each time
		}
		r.Cancel(id)
		r.frame()
		r.want("clicks.length", float64(len(r.results)))
	}
	r.want("held()", "")
}

func TestTypeReplacesOrAppends(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<input id=a value=old><input id=mail type=email value=me><textarea id=note>one</textarea>
		<div id=rich contenteditable>was</div><input id=day type=date><label id=label>Age <input id=age type=number></label>
		<input id=fixed readonly><button id=go>Go</button>`, browser.Settings{})
	const hostile = `"'); alert(1); // </script> \ ` + "`${x}` é😀\u2028"
	r.do("type", params{"selector": "#a", "text": hostile})
	r.want("a.value", hostile)
	r.do("type", params{"text": "focused"})
	r.want("a.value", "focused")
	r.do("type", params{"selector": "#a", "text": ""})
	r.do("type", params{"selector": "#a", "text": ""})
	r.want("a.value", "")
	r.do("type", params{"selector": "#mail", "text": "@example.com", "append": true})
	r.want("mail.value", "me@example.com")
	r.do("type", params{"selector": "#note", "text": "\ntwo", "append": true})
	r.want("note.value", "one\ntwo")
	r.do("type", params{"selector": "#rich", "text": "is"})
	r.do("type", params{"selector": "#rich", "text": "!", "append": true})
	r.want("rich.textContent", "is!")
	r.do("type", params{"selector": "#day", "text": "2026-03-04"})
	r.want("day.value", "2026-03-04")
	r.do("type", params{"selector": "#label", "text": "42"})
	r.want("age.value", "42")

	r.fails("type", params{"selector": "#day", "text": "soon"}, `does not take "soon"`)
	r.fails("type", params{"selector": "#go", "text": "x"}, "takes no text")
	r.fails("type", params{"selector": "#fixed", "text": "x", "timeout_ms": 0.0}, "is read-only")
	r.fails("type", params{"selector": "#a", "text": strings.Repeat("x", 1<<17)}, "the limit is 65536")
	r.fails("type", params{"selector": `"]); alert(1); //`, "text": "x"}, "not a valid CSS selector")
	if len(r.notices) > 0 {
		t.Errorf("text ran as script: %v", r.notices)
	}

	r.tab.Eval(`document.activeElement.blur(); events.length = 0`)
	r.do("type", params{"text": "hi\n"})
	r.want("events.join()", "+KeyH,-KeyH,+KeyI,-KeyI,+Enter,-Enter")
}

func TestTextIsAppendedOnceWhenThePageHidesTheEvent(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<input id=a value=x><script>addEventListener("beforeinput", (e) => e.stopImmediatePropagation(), true)</script>`,
		browser.Settings{})
	r.do("type", params{"selector": "#a", "text": "y", "append": true})
	r.want("a.value", "xy")
}

func TestSelectMoveAndScroll(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<select id=size onchange="changes++"><option value=s>Small<option value=l>Large<option value=x disabled>Huge</select>
		<p id=spot>spot</p><div id=pane style="height: 50px; overflow: auto"><div style="height: 900px"></div></div>
		<div style="height: 5000px"></div><script>let changes = 0</script>`, browser.Settings{})
	r.do("select", params{"selector": "#size", "value": "l"})
	r.want("size.value", "l")
	r.do("select", params{"selector": "#size", "value": "Small"})
	r.want("size.value + changes", "s2")
	r.fails("select", params{"selector": "#size", "value": "m", "timeout_ms": 0.0}, `has no option "m"; it has "s", "l", "x"`)
	r.fails("select", params{"selector": "#size", "value": "x", "timeout_ms": 0.0}, "disabled")
	r.fails("select", params{"selector": "#spot", "value": "m"}, "not a select element")

	r.do("mouse_move", params{"selector": "#spot"})
	r.tab.Wait(`spot.matches(":hover")`)
	r.do("scroll", params{"selector": "#pane", "dy": 120.0})
	r.tab.Wait(`pane.scrollTop === 120 && scrollY === 0`)
	r.do("scroll", params{"dy": 300.0})
	r.tab.Wait(`scrollY === 300`)
}

func TestPageCall(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<script>
		const heard = [];
		window.__BEHAVIOR_RUNTIME__ = {actions: {
			echo: async (args) => args,
			note: (args) => { heard.push(args) },
			boom() { throw new Error("no ammo") },
			loop() { const a = {}; a.a = a; return a },
		}};
	</script>`, browser.Settings{})
	args := map[string]any{"__proto__": map[string]any{"x": 1.0}, "list": []any{"');", nil}}
	if diff := cmp.Diff(any(args), r.do("page_call", params{"name": "echo", "args": args})); diff != "" {
		t.Error(diff)
	}
	r.fails("page_call", params{"name": "boom"}, `page_call: "boom": Error: no ammo`)
	r.fails("page_call", params{"name": "loop"}, "cyclic")
	r.fails("page_call", params{"name": "constructor"}, "no such handler in __BEHAVIOR_RUNTIME__.actions; it has echo, note, boom, loop")
	for i := range 3 {
		r.Start(behavior.Action{ID: uint64(100 + i), Name: "page_call", Params: params{"name": "note", "args": float64(i)}, Forget: true})
	}
	r.Commit(1, "root")
	r.tab.Wait(`heard.join() === "0,1,2"`)
	if diff := cmp.Diff([]string{"echo", "note", "boom", "loop"}, r.last.Handlers); diff != "" {
		t.Error(diff)
	}
}

func TestDeniedSelectorsStopEveryWayIn(t *testing.T) {
	t.Parallel()
	other := serve(t, "")
	r := newRig(t, clickLog+`<form onsubmit="bought++; return false">
		<input id=qty><div class=danger style="position: fixed; top: 200px; left: 0">
		<button id=buy style="width: 100px; height: 100px"><b>Buy</b></button>
		<input id=card><select id=bank><option>a</select></div><label id=label for=buy>Buy</label></form>
		<iframe src="`+other+`" style="position: fixed; top: 400px; left: 0"></iframe><script>let bought = 0</script>`,
		browser.Settings{DeniedSelectors: []string{".danger"}})
	const denied = `denied by the deniedSelectors entry ".danger"`
	r.fails("click", params{"selector": "#buy"}, denied)
	r.fails("click", params{"x": 50.0, "y": 250.0}, denied)
	r.fails("click", params{"selector": "#label"}, denied)
	r.fails("type", params{"selector": "#card", "text": "4242"}, denied)
	r.fails("select", params{"selector": "#bank", "value": "a"}, denied)
	r.fails("click", params{"x": 50.0, "y": 450.0}, "shows another origin")

	r.do("type", params{"selector": "#qty", "text": "2"})
	r.do("key_press", params{"key": "Enter"}) // which clicks the form's first button
	r.do("key_press", params{"key": "Tab"})
	r.want("document.activeElement.id", "buy")
	r.fails("key_press", params{"key": "Space"}, denied)
	r.fails("type", params{"text": " "}, denied)
	r.Press(key("Enter"))
	r.remarked(&r.refusals, "Enter: button#buy is "+denied)
	r.Press(button(50, 250))
	r.remarked(&r.refusals, "mouse left: ")
	r.ReleaseAll()
	r.settle()
	r.want("[bought, clicks.length, card.value, held()].join()", "0,0,,")
}
