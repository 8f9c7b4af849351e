package chrome

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/runtime"

	"github.com/ethogram/ethogram/internal/behavior/keyboard"
)

// A ScriptError is an exception that a script threw in the page.
type ScriptError struct {
	Message string
}

func (e *ScriptError) Error() string { return e.Message }

// Exception returns what was thrown, without the stack.
func Exception(details *runtime.ExceptionDetails) *ScriptError {
	message := details.Text
	if thrown := details.Exception; thrown != nil {
		if thrown.Description != "" {
			message = thrown.Description
		} else if len(thrown.Value) > 0 {
			message = string(thrown.Value)
		}
	}
	message, _, _ = strings.Cut(message, "\n    at ")
	return &ScriptError{message}
}

// Evaluate runs a script in the tab, awaits it if it is a promise, and decodes its value into result.
// A nil result, or a value of undefined, decodes nothing. The page's content security policy does not apply.
func Evaluate(ctx context.Context, tab *Session, script string, result any) error {
	reply, err := Call(ctx, tab, runtime.Evaluate, runtime.EvaluateParams{
		Expression: script, AwaitPromise: new(true), ReturnByValue: new(result != nil),
	})
	switch {
	case err != nil:
		return err
	case reply.ExceptionDetails != nil:
		return Exception(reply.ExceptionDetails)
	case reply.Result == nil:
		return errors.New("the browser gave no result")
	case result == nil || len(reply.Result.Value) == 0:
		return nil
	}
	return json.Unmarshal(reply.Result.Value, result)
}

// Literal writes plain data as JavaScript, so that it reaches a script as data whatever it holds.
func Literal(data any) string {
	text, err := json.Marshal(data)
	if err != nil {
		return "null" // as JSON.stringify writes the numbers that JSON lacks
	}
	return string(text)
}

// KeyEvent describes a key going down or up while the given modifiers are held.
func KeyEvent(key keyboard.Key, down bool, held keyboard.Modifier) input.DispatchKeyEventParams {
	if key.Shifted {
		held |= keyboard.Shift
	}
	if held&keyboard.Shift != 0 {
		key = key.WithShift()
	}
	event := input.DispatchKeyEventParams{
		Type: input.DispatchKeyEventTypeKeyUp, Modifiers: int64(held),
		Code: key.Code, Key: key.Key, WindowsVirtualKeyCode: key.Number,
	}
	if key.Location == keyboard.Keypad {
		event.IsKeypad = new(true)
	} else {
		event.Location = key.Location
	}
	if down {
		event.Type = input.DispatchKeyEventTypeRawKeyDown
		// A shortcut types nothing.
		if text := key.Text(); text != "" && held&^keyboard.Shift == 0 {
			event.Type, event.Text, event.UnmodifiedText = input.DispatchKeyEventTypeKeyDown, text, text
		}
	}
	return event
}
