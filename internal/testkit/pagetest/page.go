package pagetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/behavior/keyboard"
	"github.com/ethogram/ethogram/internal/testkit"
)

const (
	phoneWidth, phoneHeight = 375, 740
	// screenshotsVariable names a folder in which Screenshot keeps its pictures.
	screenshotsVariable = "ETHOGRAM_TEST_SCREENSHOTS"
)

// A Page is a browser tab that belongs to one test until the test ends. An error in any method fails the test. So
// does any console error, uncaught exception, failed request or policy violation that AllowError has not named.
type Page struct {
	// Tab takes protocol commands that no method covers.
	Tab *chrome.Session

	t       testing.TB
	mu      sync.Mutex
	errors  []string
	allowed []string
}

// Open loads a URL in a blank tab.
func Open(t testing.TB, url string) *Page {
	t.Helper()
	b := browser(t)
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	id, err := takeTab(ctx, b)
	if err != nil {
		t.Fatal(err)
	}
	p := &Page{t: t}
	if p.Tab, err = b.Attach(ctx, id); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.reportErrors()
		returnTab(b, id, p.Tab)
	})
	p.Tab.Listen(p.hear)
	call(p, runtime.Enable, cdp.Empty{})
	call(p, log.Enable, cdp.Empty{})
	call(p, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	p.Navigate(url)
	return p
}

func call[P, R any](p *Page, command cdp.Command[P, R], params P) R {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), testkit.Patience)
	defer cancel()
	result, err := chrome.Call(ctx, p.Tab, command, params)
	if err != nil {
		p.t.Fatalf("%s: %v", command.Method, err)
	}
	return result
}

// Navigate loads another URL and waits until it has loaded.
func (p *Page) Navigate(url string) {
	p.t.Helper()
	if failure := call(p, page.Navigate, page.NavigateParams{URL: url}).ErrorText; failure != "" {
		p.t.Fatalf("opening %s: %s", url, failure)
	}
	p.Wait(`document.readyState === "complete"`)
}

func (p *Page) evaluate(script string, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), testkit.Patience)
	defer cancel()
	return chrome.Evaluate(ctx, p.Tab, script, result)
}

// Eval runs a script, awaiting a promise, and returns its value as encoding/json decodes into any.
func (p *Page) Eval(script string) any {
	p.t.Helper()
	var value any
	if err := p.evaluate(script, &value); err != nil {
		p.t.Fatalf("evaluating %s: %v", script, err)
	}
	return value
}

// Wait returns once an expression is truthy. One that throws counts as not yet.
func (p *Page) Wait(expression string) {
	p.t.Helper()
	var last error
	var held bool
	defer func() {
		if !held && last != nil {
			p.t.Logf("it last threw: %v", last)
		}
	}()
	testkit.Eventually(p.t, expression, func() bool {
		last = p.evaluate("(async () => Boolean(await ("+expression+"\n)))()", &held)
		return held || p.Tab.Err() != nil
	})
	if !held {
		p.t.Fatalf("waiting until %s: %v", expression, p.Tab.Err())
	}
}

func element(selector string) string {
	return "document.querySelector(" + chrome.Literal(selector) + ")"
}

// Text waits for an element and returns its text as rendered.
func (p *Page) Text(selector string) string {
	p.t.Helper()
	p.Wait(element(selector))
	return fmt.Sprint(p.Eval(element(selector) + ".innerText ?? " + element(selector) + ".textContent"))
}

// WaitText returns once an element's text contains want.
func (p *Page) WaitText(selector, want string) {
	p.t.Helper()
	p.Wait(element(selector) + ".textContent.includes(" + chrome.Literal(want) + ")")
}

// Click waits until an element is visible, then clicks its middle with the mouse.
// It also waits for the page to load and to draw. Until then the element may move, and Chrome may drop input.
func (p *Page) Click(selector string) {
	p.t.Helper()
	var at *struct{ X, Y float64 }
	testkit.Eventually(p.t, selector+" is visible", func() bool {
		return p.evaluate(`(async element => {
			if (document.readyState !== "complete" || !element?.checkVisibility()) return null;
			element.scrollIntoView({block: "center", inline: "center", behavior: "instant"});
			await new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)));
			const box = element.getClientRects()[0];
			return {x: box.x + box.width / 2, y: box.y + box.height / 2};
		})(`+element(selector)+`)`, &at) == nil && at != nil
	})
	for _, kind := range []input.DispatchMouseEventType{input.DispatchMouseEventTypeMousePressed, input.DispatchMouseEventTypeMouseReleased} {
		call(p, input.DispatchMouseEvent, input.DispatchMouseEventParams{
			Type: kind, X: at.X, Y: at.Y, Button: input.MouseButtonLeft, ClickCount: 1,
		})
	}
}

// Press presses and releases each key in turn. Keys are named as in KeyboardEvent.code or .key;
// "Shift+Tab" presses Tab with Shift.
func (p *Page) Press(names ...string) {
	p.t.Helper()
	for _, name := range names {
		var held keyboard.Modifier
		var failure error
		if before, after, chord := strings.Cut(name, "+"); chord && before != "" {
			modifier, err := keyboard.Lookup(before)
			name, held, failure = after, modifier.Modifier, err
		}
		key, err := keyboard.Lookup(name)
		if err := errors.Join(failure, err); err != nil {
			p.t.Fatal(err)
		}
		call(p, input.DispatchKeyEvent, chrome.KeyEvent(key, true, held))
		call(p, input.DispatchKeyEvent, chrome.KeyEvent(key, false, held))
	}
}

// Type presses the key of each character, into whatever has the focus.
func (p *Page) Type(text string) {
	p.t.Helper()
	p.Press(strings.Split(text, "")...)
}

// Phone gives the page the screen of a phone, 375 pixels wide.
func (p *Page) Phone() {
	p.t.Helper()
	call(p, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{
		Width: phoneWidth, Height: phoneHeight, DeviceScaleFactor: 1,
	})
	p.Wait(fmt.Sprintf("innerWidth === %d", phoneWidth))
}

// Dark makes the page prefer a dark colour scheme.
func (p *Page) Dark() {
	p.t.Helper()
	call(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	})
}

// Screenshot saves the whole page as NAME.png in the folder that ETHOGRAM_TEST_SCREENSHOTS names.
// Without that variable it does nothing.
func (p *Page) Screenshot(name string) {
	p.t.Helper()
	dir := os.Getenv(screenshotsVariable)
	if dir == "" {
		return
	}
	p.Eval("document.documentElement.style.scrollbarWidth = 'none'")
	size := call(p, page.GetLayoutMetrics, cdp.Empty{}).CSSContentSize
	shot := call(p, page.CaptureScreenshot, page.CaptureScreenshotParams{
		CaptureBeyondViewport: new(true),
		Clip:                  &page.Viewport{Width: size.Width, Height: size.Height, Scale: 1},
	})
	if err := errors.Join(os.MkdirAll(dir, 0o750), os.WriteFile(filepath.Join(dir, name+".png"), shot.Data, 0o600)); err != nil {
		p.t.Fatal(err)
	}
}

// AllowError lets errors whose text contains part pass, whether they came before this call or come after.
func (p *Page) AllowError(part string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.allowed = append(p.allowed, part)
}

func (p *Page) hear(event chrome.Event) {
	var text string
	if thrown, ok := chrome.As(event, runtime.ExceptionThrown); ok {
		text = "uncaught " + chrome.Exception(thrown.ExceptionDetails).Message
	}
	if logged, ok := chrome.As(event, runtime.ConsoleAPICalled); ok && (logged.Type == "error" || logged.Type == "assert") {
		text = "console.error"
		for _, arg := range logged.Args {
			text += " " + arg.Description + string(arg.Value)
		}
	}
	// The browser asks for an icon by itself, which is no fault of the page's.
	if added, ok := chrome.As(event, log.EntryAdded); ok && added.Entry.Level == "error" &&
		!strings.HasSuffix(added.Entry.URL, "/favicon.ico") {
		text = added.Entry.Text + " " + added.Entry.URL
	}
	if text != "" {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.errors = append(p.errors, text)
	}
}

func (p *Page) reportErrors() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, text := range p.errors {
		if !slices.ContainsFunc(p.allowed, func(part string) bool { return strings.Contains(text, part) }) {
			p.t.Errorf("the page reported an error: %s", text)
		}
	}
}
