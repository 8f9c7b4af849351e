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

// What the agent may send. The page can tamper with the agent, so decodeMessage has limits of its own.
const (
	maxValueChars    = 64 << 10  // of JSON, in a sensor, a telemetry key or a handler's answer
	maxFrameChars    = 256 << 10 // of JSON, in all the values of a frame
	maxValueDepth    = 32
	maxTelemetryKeys = 256
	maxHandlers      = 256
	maxReasonChars   = 300
	maxListed        = 200 // elements, globals or options in a description
	maxPageTextChars = 4000
)

//go:embed script/*.js
var scriptFiles embed.FS

// agentBody joins the agent's files. Only main.js does anything when it is read, so it goes last.
var agentBody = sync.OnceValue(func() string {
	const main = "script/main.js"
	names, _ := fs.Glob(scriptFiles, "script/*.js") // the pattern is well formed
	var body strings.Builder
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

// An agent is our script inside the page, named by the property of window that holds it.
// Each Page has a name of its own, so what an earlier one left in a tab cannot answer for it.
type agent string

func (a agent) binding() string { return string(a) + "_post" }

// source is the script that installs the agent. It takes the binding off window before the page's scripts
// run, in iframes too, so that they cannot call it.
func (a agent) source() string {
	limits := map[string]int{
		"value": maxValueChars, "frame": maxFrameChars, "depth": maxValueDepth,
		"telemetryKeys": maxTelemetryKeys, "handlers": maxHandlers, "elementText": behavior.MaxElementText,
		"message": maxReasonChars, "listed": maxListed, "pageText": maxPageTextChars,
	}
	return fmt.Sprintf(`((post, agentName, limits) => {
"use strict";
delete window.%[1]s;
%[2]s
})(window.%[1]s, %[3]s, %[4]s)`, a.binding(), agentBody(), chrome.Literal(a), chrome.Literal(limits))
}

// call is the script that calls a method of the agent. The arguments arrive as JSON text: as data, never as script.
func (a agent) call(method string, args ...any) string {
	return fmt.Sprintf("%s.%s(...%s)", a, method, data(append([]any{}, args...)))
}

func data(value any) string {
	return "JSON.parse(" + chrome.Literal(chrome.Literal(value)) + ")"
}

// ask calls the agent and waits for its answer.
func (p *Page) ask(ctx context.Context, answer any, method string, args ...any) error {
	return chrome.Evaluate(ctx, p.tab, p.agent.call(method, args...), answer)
}

// tell runs a script without waiting for it.
func (p *Page) tell(script string) {
	chrome.Send(p.tab, runtime.Evaluate, runtime.EvaluateParams{Expression: script, Silent: new(true)})
}
