package browser_test

import (
	"testing"

	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/testkit"
)

// show replaces the page's content, so that several cases can share one tab.
func (r *rig) show(html string) {
	r.t.Helper()
	r.tab.Eval("out = []; document.body.innerHTML = `" + html + "`")
}

func TestActionThatCannotHappenFails(t *testing.T) {
	t.Parallel()
	dir := testkit.Write(t, t.TempDir(), map[string]string{"a.txt": "1"})
	r := newRig(t, `<label><input type=checkbox disabled><span>Accept</span></label><div id=host><span>Save</span></div>
		<input id=shy onfocus="this.blur()"><div tabindex=0><input id=trapped onfocus="parentNode.focus()"></div>
		<input id=age type=number value=5><input id=file type=file>
		<input id=folder type=file webkitdirectory><button id=pick onclick="folder.click()">Pick</button>
		<script>host.attachShadow({mode: "open"}).innerHTML = "<button disabled><slot></slot></button>"</script>`,
		browser.Settings{Locate: safety.Fence{Root: dir}.File})
	for _, selector := range []string{"text=Accept", "text=Save"} {
		r.fails("click", params{"selector": selector, "timeout_ms": 30.0}, "is disabled")
	}
	for _, selector := range []string{"#shy", "#trapped"} {
		r.fails("type", params{"selector": selector, "text": "a", "keys": true, "timeout_ms": 30.0}, "does not take the focus")
	}
	r.fails("type", params{"selector": "#age", "text": "old"}, "is a number field")
	r.want("age.value + events", "5")
	r.fails("upload", params{"selector": "#folder", "files": "a.txt"}, "a folder")
	r.fails("upload", params{"selector": "#pick", "files": "a.txt"}, "a folder")
	r.fails("upload", params{"selector": "#pick", "files": []any{}}, "is not a file field")
	r.do("upload", params{"selector": "#file", "files": "a.txt"})
	r.do("upload", params{"selector": "#file", "files": []any{}})
	r.want("file.files.length", 0.0)
}

func TestClickHappensOnceWhenLeavingAFieldChangesItsElement(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<body>`, browser.Settings{})
	const clicked = `onclick="out.push(1)"`
	for _, c := range []struct{ field, button string }{
		{`onchange="go.disabled = true; setTimeout(() => go.disabled = false, 50)"`, clicked},
		{`onchange="box.innerHTML += ''"`, clicked},
		{`onblur="go.remove()"`, `onmousedown="out.push(1)"`},
		{``, `onclick="out.push(1); field.focus(); this.disabled = true; field.blur()"`},
		{``, `onmousedown="out.push(1); this.ariaDisabled = 'true'; setTimeout(() => this.ariaDisabled = null, 50)"`},
		{``, `onpointerdown="out.push(1); this.ariaDisabled = 'true'"`},
	} {
		r.show(`<input id=field ` + c.field + `><div id=box><button id=go ` + c.button + `>Go</button></div>`)
		r.do("type", params{"selector": "#field", "text": "a"})
		r.do("click", params{"selector": "#go"})
		r.want("out.join() + held()", "1")
	}
}

func TestClickFindsThePartOfItsElementThatIsFree(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<style>p { position: fixed; inset: 0; margin: 0; width: 40px; height: 40px }</style><body>`, browser.Settings{})
	r.show(`<p id=go onclick="out.push(1)"></p><p style="left: 6px"></p><p style="top: 6px"></p>`)
	r.do("click", params{"selector": "#go"})
	r.want("out.join()", "1")

	r.show(`<input id=agree type=checkbox style="position: fixed; z-index: -1">
		<label for=agree><a href="#terms" style="display: block; height: 40px">Terms</a></label>`)
	r.fails("click", params{"selector": "#agree", "timeout_ms": 30.0}, "is covered by a")
}

func TestDragDropsOnItsTargetOrNowhere(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<style>p { margin: 0; height: 50px }</style><script>onmouseup = (e) => out.push(e.target.id)</script><body>`,
		browser.Settings{})
	drag := params{"selector": "#card", "to": "#box", "steps": 2.0}
	const bin = `<p id=bin style="position: fixed; inset: 55px 0; height: 100px"`

	r.show(`<p id=card onmousedown="bar.hidden = false"></p><p id=bar hidden></p><p id=box></p>`)
	r.do("drag", drag)
	r.want("out.join()", "box")

	r.show(`<p id=card onmousedown="box.hidden = bin.hidden = false"></p><p id=box hidden></p>` + bin + ` hidden></p>`)
	r.do("drag", drag)
	r.want("out.join()", "bin") // a cover that comes with the drag is the page's way to take the drop

	r.show(`<p id=card></p><p id=box></p>` + bin + `></p>`)
	drag["timeout_ms"] = 30.0
	r.fails("drag", drag, "is covered by p#bin")
	r.want("out.join() + held()", "card")
}
