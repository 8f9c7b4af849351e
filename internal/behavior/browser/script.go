package browser

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/runtime"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/chrome"
)

// What the script may send. The page can tamper with the script, so decodeMessage has limits of its own.
const (
	maxValueChars    = 64 << 10  // of JSON, in a sensor, a telemetry key or a handler's answer
	maxFrameChars    = 256 << 10 // of JSON, in all the values of a frame
	maxValueDepth    = 32
	maxTelemetryKeys = 256
	maxHandlers      = 256
	maxReasonChars   = 300
	maxListed        = 200 // elements, globals or options in a description
	maxPageTextChars = 4000
	maxMatches       = 10_000 // of one step of a locator
	maxRead          = 1000   // elements in one reading
)

//go:embed script/*.js
var scriptFiles embed.FS

//go:generate sh third_party/update.sh
//go:embed third_party/dom-accessibility-api/bundle.js
var accessibilityLibrary string

// scriptBody joins the script's files. Only main.js does anything when it is read, so it goes last.
var scriptBody = sync.OnceValue(func() string {
	const main = "script/main.js"
	names, _ := fs.Glob(scriptFiles, "script/*.js") // the pattern is well formed
	var body strings.Builder
	fmt.Fprintf(&body, "function loadAccessibility() {\n%s\nreturn library;\n}\n", accessibilityLibrary)
	for _, name := range names {
		if name != main {
			body.Write(embedded(scriptFiles, name))
		}
	}
	body.Write(embedded(scriptFiles, main))
	return body.String()
})

func embedded(files embed.FS, name string) []byte {
	content, err := files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return content
}

// A script is our code inside the page, named by the property of window that holds it.
// Each Tab uses a new name, so it never calls a script that an earlier Tab left in the page.
type script string

func (s script) binding() string { return string(s) + "_post" }

// source is the code that installs the script. It takes the binding off window before the page's scripts
// run, in iframes too, so that they cannot call it.
func (s script) source(clock *stepper) string {
	limits := map[string]int{
		"value": maxValueChars, "frame": maxFrameChars, "depth": maxValueDepth,
		"telemetryKeys": maxTelemetryKeys, "handlers": maxHandlers, "elementText": behavior.MaxElementText,
		"message": maxReasonChars, "listed": maxListed, "pageText": maxPageTextChars, "matches": maxMatches, "read": maxRead,
	}
	var stepping any
	if clock != nil {
		stepping = map[string]any{"seed": clock.seed, "epoch": clock.epoch()}
	}
	return fmt.Sprintf(`((post, scriptName, limits, stepping) => {
"use strict";
delete window.%[1]s;
%[2]s
})(window.%[1]s, %[3]s, %[4]s, %[5]s)`, s.binding(), scriptBody(), chrome.Literal(s), chrome.Literal(limits), chrome.Literal(stepping))
}

// call is the code that calls a method of the script. The arguments arrive as JSON text: as data, never as script.
func (s script) call(method string, args ...any) string {
	return fmt.Sprintf("%s.%s(...%s)", s, method, data(append([]any{}, args...)))
}

func data(value any) string {
	return "JSON.parse(" + chrome.Literal(chrome.Literal(value)) + ")"
}

// ask calls the script and waits for its answer.
func (t *Tab) ask(ctx context.Context, answer any, method string, args ...any) error {
	return chrome.Evaluate(ctx, t.session(), t.script.call(method, args...), answer)
}

// tell runs code without waiting for it.
func (t *Tab) tell(code string) {
	chrome.Send(t.session(), runtime.Evaluate, runtime.EvaluateParams{Expression: code, Silent: new(true)})
}
