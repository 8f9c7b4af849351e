package browser_test

import (
	"bytes"
	"image/png"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

func TestAnotherOriginIsNeitherSensedNorTouched(t *testing.T) {
	t.Parallel()
	other := serve(t, `<script>let sensed = false</script>`)
	r := newRig(t, `<a href="`+other+`/bank">out</a><script>let sensed</script>`,
		browser.Settings{Sensors: map[string]string{"s": "sensed = true"}})
	r.fails("navigate", params{"url": other}, "is off the origin")
	r.remarked(&r.refusals, "navigate: "+other)
	r.fails("navigate", params{"url": "javascript:alert(1)"}, "off the origin")

	r.Press(key("KeyW"))
	r.do("click", params{"selector": "a"})
	r.until("the page is away", func() bool { return r.Take().Away != nil })
	r.Press(key("KeyA"))
	r.start("click", params{"x": 5.0, "y": 5.0})
	r.settle()
	r.want(`[location.pathname, sensed, events.some((e) => e.startsWith("+"))].join()`, "/bank,false,false")
	if _, err := r.Describe(t.Context()); err == nil {
		t.Error("the other origin was described")
	}
	if _, _, err := r.Screenshot(t.Context()); err == nil {
		t.Error("the other origin was photographed")
	}

	r.ReleaseAll()
	r.tab.Eval(`history.back()`)
	r.frame()
	r.holds("")
}

func TestTreeGoesOnAfterANavigationFails(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/broken" {
			panic(http.ErrAbortHandler)
		}
		if r.URL.Path == "/file" {
			w.Header().Set("Content-Disposition", "attachment")
		}
		_, _ = w.Write([]byte(witness + `<script>onbeforeunload = (event) => event.preventDefault()</script>`))
	}))
	t.Cleanup(server.Close)
	r := newRigAt(t, server.URL, "/", browser.Settings{})
	r.do("key_press", params{"key": "a"}) // only a page that has been used may ask before it is left
	r.do("navigate", params{"url": "#part"})
	r.fails("navigate", params{"url": "/file"}, "it is a download")
	r.fails("navigate", params{"url": "/broken"}, "/broken: net::ERR_EMPTY_RESPONSE")
	r.frame()
	r.do("navigate", params{"url": "/fine"})
	r.frame()
	if r.last.URL != server.URL+"/fine" {
		t.Errorf("the page is at %s", r.last.URL)
	}
}

func TestErrorPageIsRemarkedOn(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	r := newRigAt(t, server.URL, "/missing", browser.Settings{})
	r.tab.AllowError("404")
	r.remarked(&r.notices, "answered HTTP 404")
}

func TestNewTabIsClosedAndFramesGoOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<a href=/other target=_blank>new</a>`, browser.Settings{})
	r.do("click", params{"selector": "a"})
	r.remarked(&r.notices, "closed a new tab")
	r.do("key_press", params{"key": "a"})
}

func TestOneExecutionOwnsATab(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", browser.Settings{})
	options := browser.Options{Now: time.Now, URL: r.origin, CDPURL: pagetest.DebugURL(t), Settings: r.settings}
	if _, err := browser.Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), "belongs to another execution") {
		t.Errorf("attaching twice: %v", err)
	}
	r.Close()
	again, err := browser.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	again.Close()

	pagetest.Open(t, serve(t, "")+"/private")
	options.URL += "/absent"
	_, err = browser.Open(t.Context(), options)
	if err == nil || !strings.Contains(err.Error(), "these tabs: "+r.origin) || strings.Contains(err.Error(), "private") {
		t.Errorf("attaching to no tab: %v", err)
	}
}

func TestDescribeGivesSelectorsThatWork(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<title>Shop</title><label>Name <input name=who value=Ada></label><input type=password placeholder=Secret value=hunter2>
		<label>Size <select id="1size"><option value=s>Small<option value=l>Large</select></label>
		<ul><li><button>Add</button><li><button disabled>Add</button></ul><input type=checkbox aria-label="Gift" checked>
		<a class="again" style="cursor: pointer"><b>New game</b></a><button class=pay>Pay</button><button hidden>Unseen</button>
		<div id=host></div><canvas width=20 height=10 style="position: fixed; left: 5px; top: 300px"></canvas>
		<script>
			host.attachShadow({mode: "open"}).innerHTML = "<button>Inner</button>";
			const game = {ball: {x: 1}, bricks: [{hit: false}, {}], get trap() { throw 1 }};
			var score = 3;
			function Runner() {}
			Runner.instance = {speed: 6};
		</script>`, browser.Settings{DeniedSelectors: []string{".pay"}})
	d, err := r.Describe(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	want := []browser.Interactive{
		{Selector: `input[name="who"]`, Locator: `role=textbox[name="Name"]`, Role: "textbox", Name: "Name", Value: "Ada"},
		{Selector: "body > input:nth-of-type(1)", Locator: `role=textbox[name="Secret"]`, Role: "textbox", Name: "Secret"},
		{
			Selector: `#\31 size`, Locator: `role=combobox[name="Size"]`, Role: "combobox", Name: "Size",
			Value: "s", Options: []string{"s", "l"},
		},
		{Selector: "ul > li:nth-of-type(1) > button", Locator: `role=button[name="Add"] >> nth=0`, Role: "button", Name: "Add"},
		{
			Selector: "ul > li:nth-of-type(2) > button", Locator: `role=button[name="Add"] >> nth=1`,
			Role: "button", Name: "Add", Disabled: true,
		},
		{Selector: `input[aria-label="Gift"]`, Locator: `role=checkbox[name="Gift"]`, Role: "checkbox", Name: "Gift", Value: "checked"},
		{Selector: "a.again", Locator: `text="New game"`, Role: "clickable", Name: "New game"},
		{Selector: "button.pay", Locator: `role=button[name="Pay"]`, Role: "button", Name: "Pay", Denied: true},
		{Selector: "#host >>> button", Locator: `role=button[name="Inner"]`, Role: "button", Name: "Inner"},
		{Selector: "canvas", Role: "canvas", Box: []int{5, 300, 20, 10}},
	}
	if diff := cmp.Diff(want, d.Elements); diff != "" {
		t.Error(diff)
	}
	for _, element := range d.Elements {
		if !element.Disabled && !element.Denied {
			r.do("mouse_move", params{"selector": element.Selector})
		}
		if element.Locator != "" {
			r.do("read", params{"selector": element.Locator})
		}
	}
	var globals []string
	for _, global := range d.Globals {
		globals = append(globals, global.Name+" = "+global.Preview)
	}
	slices.Sort(globals)
	if diff := cmp.Diff([]string{
		"Runner = function {instance: {speed: 6}}",
		"down = {}", "events = []", "game = {ball: {x: 1}, bricks: [{hit: false}, … 2 in all], trap: getter}",
		"held = function", "score = 3",
	}, globals); diff != "" || d.Title != "Shop" || d.URL != r.origin+"/" {
		t.Errorf("%s at %s: %s", d.Title, d.URL, diff)
	}

	image, mediaType, err := r.Screenshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if size, err := png.DecodeConfig(bytes.NewReader(image)); err != nil || mediaType != "image/png" || size.Width != d.Viewport.Width {
		t.Errorf("a screenshot of type %s and size %+v for the viewport %+v: %v", mediaType, size, d.Viewport, err)
	}
}

func TestDescriptionIsBoundedAndSaysWhenItIsCut(t *testing.T) {
	t.Parallel()
	r := newRig(t, `<button id=`+strings.Repeat("x", 5000)+`>first</button>`+strings.Repeat("<button>b</button>", 199)+`<p>End`,
		browser.Settings{})
	for _, cut := range []bool{false, true} {
		d, err := r.Describe(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if len(d.Elements) != 200 || d.Truncated != cut || len(d.Elements[0].Selector) > 100 {
			t.Errorf("%d elements, truncated %v, the first is %.200s", len(d.Elements), d.Truncated, d.Elements[0].Selector)
		}
		r.tab.Eval(`document.body.append(document.createElement("input"))`)
	}
}

func TestOpenSaysWhyItCannot(t *testing.T) {
	t.Parallel()
	pagetest.Require(t)
	closed := httptest.NewServer(nil)
	closed.Close()
	notChrome := serve(t, "")
	anywhere := browser.Settings{Allow: func(string) error { return nil }}
	for want, options := range map[string]browser.Options{
		"net::ERR_CONNECTION_REFUSED":         {URL: closed.URL},
		"not an http, https or file address":  {URL: "javascript:alert(1)"},
		"sample:form and sample:game":         {URL: "sample:chess"},
		"not as a browser's debugging port":   {URL: notChrome, CDPURL: notChrome},
		"must start with http://, https://, ": {URL: notChrome, CDPURL: "localhost:9222"},
	} {
		options.Settings, options.Now = anywhere, time.Now
		if _, err := browser.Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open(%+v) = %v, want %q", options, err, want)
		}
	}
}
