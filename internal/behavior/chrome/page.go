package chrome

import (
	"cmp"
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
	if details.Exception == nil {
		return &ScriptError{details.Text}
	}
	return &ScriptError{Text(details.Exception)}
}

// Text returns a JavaScript value from the page as readable text. For an Error it omits the stack.
func Text(value *runtime.RemoteObject) string {
	var text string
	if json.Unmarshal(value.Value, &text) != nil || text == "" {
		text = cmp.Or(value.Description, string(value.Value), string(value.Type))
	}
	if preview := value.Preview; preview != nil && value.Subtype == "" {
		fields := make([]string, len(preview.Properties))
		for i, field := range preview.Properties {
			fields[i] = field.Name + ": " + field.Value
		}
		text = "{" + strings.Join(fields, ", ") + "}"
	}
	text, _, _ = strings.Cut(text, "\n    at ")
	return text
}

// Evaluate runs a script in the tab, awaits it if it is a promise, and decodes its value into result.
// A nil result, or a value of undefined, decodes nothing. The page's content security policy does not apply.
func Evaluate(ctx context.Context, tab *Session, script string, result any) error {
	return Evaluation{Send(tab, runtime.Evaluate, runtime.EvaluateParams{
		Expression: script, AwaitPromise: new(true), ReturnByValue: new(result != nil),
	})}.Into(ctx, result)
}

// An Evaluation is a script that is running.
type Evaluation struct {
	reply Reply[runtime.EvaluateResult]
}

// Start is like Evaluate, but does not wait. contextID is the unique id of the JavaScript context to run in. If it is
// empty, the script runs in the top document.
func Start(s *Session, contextID, script string) Evaluation {
	return Evaluation{Send(s, runtime.Evaluate, runtime.EvaluateParams{
		Expression: script, UniqueContextID: contextID, AwaitPromise: new(true), ReturnByValue: new(true),
	})}
}

// Into waits for the script's value, and decodes it into result.
func (e Evaluation) Into(ctx context.Context, result any) error {
	reply, err := e.reply.Wait(ctx)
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

// Literal returns data as a JavaScript literal. No content of data can be read as code.
func Literal(data any) string {
	text, err := json.Marshal(data)
	if err != nil {
		return "null" // JSON.stringify also writes NaN and Infinity as null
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
