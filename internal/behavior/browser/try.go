package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/chromedp/cdproto/runtime"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
)

// maxTried is how many of a locator's matches a Try describes.
const maxTried = 10

// A Try is the result of reading a sensor once.
type Try struct {
	Value any    `json:"value"`
	Error string `json:"error,omitempty"`

	// These describe the matches of a declared sensor's locator.
	Count   *int          `json:"count,omitempty"`
	Matches []Interactive `json:"matches,omitempty"`
}

// Try reads a sensor once. A fault in the sensor is reported in the result, not as an error.
func (t *Tab) Try(ctx context.Context, sensor string) (try Try, err error) {
	if err := (Settings{Sensors: map[string]string{"try": sensor}}).checkLimits(); err != nil {
		return Try{}, err
	}
	_, err = t.look(ctx, "cannot read the page", func(ctx context.Context) (err error) {
		if IsScript(sensor) {
			try, err = t.tryScript(ctx, sensor)
			return err
		}
		try = t.tryDeclared(ctx, sensor)
		return context.Cause(ctx)
	})
	if err != nil {
		return Try{}, err
	}
	return try, nil
}

func (t *Tab) tryScript(ctx context.Context, sensor string) (Try, error) {
	if wrong, err := t.scriptFault(ctx, sensor); err != nil || wrong != "" {
		return Try{Error: "the sensor " + wrong}, err
	}
	var answer attempt
	err := chrome.Evaluate(ctx, t.session(), fmt.Sprintf("%s.trySensor(%s)", t.script, sensorList(map[string]string{"": sensor})), &answer)
	if answer.Wait != "" {
		answer.Fail = "the value is undefined, so the key would be absent"
	}
	return Try{Value: answer.Value, Error: reason(answer.Fail)}, err
}

// scriptFault has the browser parse a sensor, without running it, and says what is wrong.
func (t *Tab) scriptFault(ctx context.Context, sensor string) (string, error) {
	code := sensorList(map[string]string{"": sensor})
	compiled, err := chrome.Call(ctx, t.session(), runtime.CompileScript, runtime.CompileScriptParams{Expression: code})
	if err != nil || compiled.ExceptionDetails == nil {
		return "", err
	}
	return "is not a JavaScript expression: " + chrome.Exception(compiled.ExceptionDetails).Message, nil
}

func (t *Tab) tryDeclared(ctx context.Context, sensor string) (try Try) {
	reading, err := readingOf(sensor)
	if err != nil {
		return Try{Error: "the sensor " + err.Error()}
	}
	if listed := t.find(ctx, "listMatches", reading.Selector, maxTried); !listed.blocked() {
		_ = json.Unmarshal([]byte(chrome.Literal(listed.Value)), &try) // what a page has tampered with is left out
		try.Matches = try.Matches[:min(len(try.Matches), maxTried)]
	}
	answer := t.find(ctx, "tryReading", reading.Selector, reading)
	if try.Value, try.Error = answer.Value, ""; answer.blocked() {
		try.Error = fmt.Sprintf("%q %s", reason(reading.Selector), reason(cmp.Or(answer.Fail, answer.Denied, answer.Wait)))
	}
	if answer.Missing {
		try.Error += t.nearest(ctx, reading.Selector)
	}
	return try
}

// nearest suggests locators in place of one that matches nothing. The text is appended to the error message.
func (t *Tab) nearest(ctx context.Context, selector string) string {
	if near := t.find(ctx, "nearestTo", selector).Text; near != "" {
		return "; " + reason(near)
	}
	return ""
}
