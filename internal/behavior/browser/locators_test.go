package browser_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/testkit"
)

func (r *rig) try(sensor string) browser.Try {
	r.t.Helper()
	try, err := r.Try(r.t.Context(), sensor)
	if err != nil {
		r.t.Fatal(err)
	}
	return try
}

// Each line of locators.txt has a locator and the ids of its matches.
func TestLocatorsMatch(t *testing.T) {
	t.Parallel()
	r := newRig(t, testkit.Read(t, "testdata", "locators.html"), browser.Settings{})
	for line := range strings.Lines(testkit.Read(t, "testdata", "locators.txt")) {
		selector, want, _ := strings.Cut(strings.TrimSpace(line), "\t")
		try := r.try(fmt.Sprintf(`read:{"selector": %q, "what": "attribute:id", "all": true}`, selector))
		if got := fmt.Sprint(try.Value); got != "["+want+"]" {
			t.Errorf("%s matches %s, want [%s] %s", selector, got, want, try.Error)
		}
	}
	for selector, want := range map[string]string{
		`text=Save`: `is ambiguous: it matches 2 elements, ` +
			`such as button#save "Save" (nth=0), button#all "Save all" (nth=1)`,
		`role=button[name="Sve"]`:  `matches no element, after waiting 0 ms; the nearest are role=button[name="Save"]`,
		`label=Email`:              `the nearest are label="E-mail"`,
		`#sav`:                     `the nearest are #save`,
		`li >> nth=3`:              "the steps before nth= have 3 matches",
		`role=button[name=Save`:    "is not a valid locator",
		`#none >> text=/(/`:        "Invalid regular expression",
		`#none >> li:has-txt("a")`: "which is not a valid CSS selector",
	} {
		r.fails("click", params{"selector": selector, "timeout_ms": 0.0}, want)
	}
	if try := r.try("read:text=Save"); *try.Count != 3 || !try.Matches[2].Hidden || !strings.Contains(try.Error, "ambiguous") {
		t.Errorf("the try is %+v", try)
	}
	for sensor, want := range map[string]string{
		"host.id": "host", "nope.x": "ReferenceError", "1 +": "not a JavaScript expression", "host": "DOM node", "window.nope": "undefined",
		`read:{"selector": "a", "get": "box"}`: `has no field "get"`, `read:{"selector": "a", "what": "txt"}`: `did you mean "text"`,
	} {
		if try := r.try(sensor); try.Value != want && !strings.Contains(try.Error, want) {
			t.Errorf("trying %s gives %+v, want %q", sensor, try, want)
		}
	}
}

func TestReadGivesEachField(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<input id=a type=checkbox checked aria-label=Gift data-n=3
		style="position: fixed; inset: 20px 10px; margin: 0; width: 30px; height: 40px">
		<p id=b style="color: red">Shown <span hidden>not</span></p><input id=pw type=password value=hunter2>
		<div id=floats><span style="float: left">afloat</span></div><div id=bare style="display: contents">bare</div>`, browser.Settings{})
	for _, c := range []struct{ selector, what, want any }{
		{"#a", "box", params{"x": 10.0, "y": 20.0, "width": 30.0, "height": 40.0, "center_x": 25.0, "center_y": 40.0}},
		{"#a", "state", params{
			"visible": true, "enabled": true, "checked": true, "selected": false, "expanded": false, "pressed": false, "focused": false,
		}},
		{"#a", []any{"name", "tag", "attribute:data-n", "attribute:no"}, params{"name": "Gift", "tag": "input", "data-n": "3", "no": nil}},
		{"#b", []any{"text", "content", "style:color"}, params{"text": "Shown", "content": "Shown not", "color": "rgb(255, 0, 0)"}},
		{"#pw", []any{"text", "value"}, params{"text": "", "value": ""}},
		{"#pw", "attribute:value", ""},
		{"#floats", "text", "afloat"},
		{"#bare", "text", "bare"},
		{"input", "count", 2.0},
		{"video", "count", 0.0},
	} {
		if diff := cmp.Diff(c.want, r.do("read", params{"selector": c.selector, "what": c.what})); diff != "" {
			t.Errorf("%v of %v: %s", c.what, c.selector, diff)
		}
	}
	r.fails("read", params{"selector": "#b span", "timeout_ms": 0.0}, "is not visible")

	r.tab.Eval(`document.body.innerHTML = "<div hidden>" + "<i></i>".repeat(100000) + "<b></b>".repeat(1001)`)
	r.fails("read", params{"selector": "i", "all": true}, "matches more than 10000 elements")
	r.fails("click", params{"selector": "i >> nth=3"}, "matches more than 10000 elements")
	r.fails("read", params{"selector": "b", "all": true}, `matches 1001 elements, and the limit for "all" is 1000`)
}

func TestWatchesAndSensorsSayWhatIsWrongWithALocator(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<p>a</p><p>a</p><iframe src="`+serve(t, "<p>private</p>")+`"></iframe>`, browser.Settings{
		Watches: []behavior.Watch{{Selector: "text=a"}},
		Sensors: map[string]string{"twin": "read:text=a", "far": "read:iframe >>> p", "none": "read:b"},
	})
	r.Watch([]behavior.Watch{{Selector: "p", Text: true}, {Selector: "p(("}, {Selector: "iframe >>> p", Text: true}, {Selector: "nth="}})
	r.until("every watch is answered", func() bool { return len(r.last.Elements) == 5 && r.last.Elements[3].Err != "" })
	for i, want := range []string{"ambiguous", "", "not a valid CSS selector", "may not be entered", "not a valid locator"} {
		if e := r.last.Elements[i]; !strings.Contains(e.Err, want) || (want == "") != (e.Text == "a") {
			t.Errorf("%+v, want the error %q", e, want)
		}
	}
	errs := r.last.SensorErrors
	if len(r.board) > 0 || len(errs) != 2 || !strings.Contains(errs["twin"], "ambiguous") || !strings.Contains(errs["far"], "origin") {
		t.Errorf("the sensors gave %v and the errors %v", r.board, errs)
	}
}

func TestDescriptionReachesIntoFramesThatAreAllowed(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<iframe id=ours srcdoc="<button>Pay</button>"></iframe>
		<iframe id=theirs src="`+serve(t, "<button>Private</button>")+`"></iframe>
		<script>sessionStorage.token = "value"</script>`, browser.Settings{})
	d, err := r.Describe(t.Context())
	if err != nil || len(d.Elements) != 3 || len(d.Frames) != 2 {
		t.Fatalf("%+v, %v", d, err)
	}
	r.do("click", params{"selector": d.Elements[2].Locator})
	if d.Elements[2].Locator != `#ours >>> role=button[name="Pay"]` || d.Frames[0].URL != "about:srcdoc" ||
		!strings.Contains(d.Frames[1].Error, "may not be entered") || fmt.Sprint(d.Storage.Session) != "[token]" {
		t.Errorf("%+v", d)
	}
}
