package browser_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/testkit"
)

func TestDeniedLocatorsStopDragsUploadsAndKeys(t *testing.T) {
	t.Parallel()
	dir := testkit.Write(t, t.TempDir(), map[string]string{"a.txt": "1"})
	r := newRig(t, `<p id=card>Card</p><p data-testid=bin>Bin</p><input id=first><label>PIN <input id=pin></label>
		<button style="padding: 20px"><b>Buy now</b></button>
		<input id=file type=file hidden aria-label=Passport><a id=attach onclick="file.click()">Attach</a>`, browser.Settings{
		DeniedSelectors: []string{"testid=bin", "text=Buy now", `role=textbox[name="PIN"]`, `role=button[name="Passport"]`},
		Locate:          safety.Fence{Root: dir}.File,
	})
	const denied = "denied by the deniedSelectors entry"
	r.fails("drag", params{"selector": "#card", "to": "text=Bin", "steps": 2.0}, denied)
	r.fails("drag", params{"selector": "text=Bin", "dx": 5.0, "steps": 2.0}, denied)
	r.fails("click", params{"selector": "button", "x": 3.0, "y": 3.0, "modifiers": "Shift"}, denied)
	r.fails("upload", params{"selector": "#file", "files": "a.txt"}, denied)
	r.want("events.length", 0.0)
	r.fails("upload", params{"selector": "#attach", "files": "a.txt"}, denied)
	r.fails("type", params{"selector": "#first", "text": "a\t1", "keys": true}, denied)
	r.settle()
	r.want("[first.value, pin.value, file.files.length, held()].join()", "a,,0,")
}

func TestUploadTakesOnlyFilesOfTheProject(t *testing.T) {
	t.Parallel()
	outer := testkit.Write(t, t.TempDir(), map[string]string{
		"outside.txt": "1", "project/a.txt": "1", "project/.env": "1", "project/sub/b.txt": "1",
	})
	dir := filepath.Join(outer, "project")
	r := newRig(t, `<input id=file type=file><p>Text</p>`, browser.Settings{Locate: safety.Fence{Root: dir}.File})
	names := []string{"../outside.txt", filepath.Join(outer, "outside.txt"), ".env", "missing.txt"}
	if os.Symlink(filepath.Join(outer, "outside.txt"), filepath.Join(dir, "link.txt")) == nil {
		names = append(names, "link.txt")
	}
	for _, name := range names {
		r.fails("upload", params{"selector": "#file", "files": name}, "is not a file inside the project")
	}
	r.fails("upload", params{"selector": "#file", "files": "sub"}, "is not a file that can be read")
	r.fails("upload", params{"selector": "#file", "files": []any{"a.txt", "sub/b.txt"}}, "takes one file, not 2")
	r.fails("upload", params{"selector": "p", "files": "a.txt", "timeout_ms": 50.0}, "opened no file chooser")
	if err := os.Truncate(filepath.Join(dir, "a.txt"), 101<<20); err != nil {
		t.Fatal(err)
	}
	r.fails("upload", params{"selector": "#file", "files": "a.txt"}, "more than 100 MiB")
	r.want("file.files.length", 0.0)
}

func TestHaltedStepsLeaveNothingDown(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<p id=card>Card</p><input id=field><p id=native draggable=true ondragend="ended++">Native</p>
		<script>let ended = 0, dropped = 0, over = 0;
		ondragover = (e) => { over++; e.preventDefault() }; ondrop = () => dropped++</script>`, browser.Settings{})
	id := r.start("drag", params{"selector": "#card", "dy": 200.0, "steps": 600.0, "modifiers": []any{"Shift", "Alt"}})
	r.holds("AltLeft,ShiftLeft,mouse0")
	r.Cancel(id)
	r.holds("")

	id = r.start("drag", params{"selector": "#native", "dy": 300.0, "steps": 600.0})
	r.tab.Wait("over > 1")
	r.Cancel(id)
	r.tab.Wait(`ended === 1 && held() === ""`)
	r.want("dropped", 0.0)

	id = r.start("type", params{"selector": "#field", "text": "abc", "delay_ms": 600000.0})
	r.tab.Wait(`field.value === "a"`)
	r.Cancel(id)
	r.frame()
	r.want("field.value + held()", "a")

	r.Press(behavior.Input{Key: "b", Repeat: true})
	r.tab.Wait(`field.value.length > 3`)
	r.ReleaseAll()
	r.settle()
	typed := r.tab.Eval("field.value")
	r.frame()
	r.frame()
	r.want("field.value + held()", typed)
}

func TestFrameThatNavigatesInTheMiddleOfAnActionFailsIt(t *testing.T) {
	t.Parallel()
	const inner = `<input oninput="location.search = 'typed'"><button onpointerenter="frameElement.remove()">Go</button>
		<p onmousedown="location.search = 'dragged'">Card</p>`
	other := strings.Replace(serve(t, inner), "127.0.0.1", "localhost", 1)
	r := newRig(t, `<iframe id=far src="`+other+`"></iframe>
		<iframe id=near srcdoc="`+strings.ReplaceAll(inner, `"`, "&quot;")+`"></iframe>`,
		browser.Settings{Allow: func(string) error { return nil }})
	const navigated = "navigated in the middle of the action"
	r.fails("type", params{"selector": "#far >>> input", "text": strings.Repeat("a", 256), "delay_ms": 100.0}, navigated)
	r.fails("drag", params{"selector": "#far >>> p", "dx": 50.0, "steps": 600.0}, navigated)
	r.fails("click", params{"selector": "#near >>> button"}, navigated)
	r.settle()
	r.holds("")
}

func TestDragEndsAtTheMiddleOfATargetThatItsElementCovers(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<p id=box style="position: fixed; inset: 0; margin: 0; width: 200px; height: 200px"></p>
		<p id=card style="position: fixed; inset: 90px; margin: 0; width: 40px; height: 40px"></p>
		<script>let ended; onmouseup = (e) => (ended = e.x + "," + e.y)</script>`, browser.Settings{})
	r.do("drag", params{"selector": "#card", "to": "#box", "steps": 2.0})
	r.want("ended", "100,100")
}
