package behavior

import (
	"errors"
	"slices"

	"github.com/ethogram/ethogram/internal/behavior/keyboard"
	"github.com/ethogram/ethogram/internal/expression"
)

const (
	pageCall         = "page_call"
	elementTimeoutMs = 5000.0
	waitsDoc         = " With a selector it is running until the element is visible, enabled and uncovered."
)

var (
	selectorParameter = parameter{name: "selector", kind: locatorValue, doc: "A CSS selector; its first visible match is used."}
	requiredSelector  = parameter{name: "selector", kind: locatorValue, required: true, doc: selectorParameter.doc}
	xParameter        = parameter{name: "x", kind: numberValue, doc: "CSS pixels from the left of the viewport."}
	yParameter        = parameter{name: "y", kind: numberValue, doc: "CSS pixels from the top of the viewport."}
	buttonParameter   = parameter{name: "button", kind: oneOf("left", "middle", "right"), fallback: "left", doc: "The mouse button."}
	timeoutParameter  = parameter{name: "timeout_ms", kind: durationValue, fallback: elementTimeoutMs, doc: "How long to wait for the element before failing."}
	keyParameter      = parameter{name: "key", kind: nameValue, required: true, check: checkKey, doc: "As in `KeyboardEvent.code` or `.key`: `ArrowLeft`, `KeyA`, `a`, `Space`."}
)

func checkKey(name any) error {
	_, err := keyboard.Lookup(name.(string))
	return err
}

// aimed declares a leaf that takes a selector or a point, or perhaps neither.
func aimed(required bool, parameters ...parameter) signature {
	return signature{parameters: parameters, together: func(args arguments) error {
		switch {
		case args.has("x") != args.has("y"):
			return errors.New(`needs "x" and "y" together`)
		case args.has("x") && args.has("selector"):
			return errors.New(`takes "selector" or "x" and "y", not both`)
		case required && !args.has("x") && !args.has("selector"):
			return errors.New(`needs "selector", or "x" and "y"`)
		}
		return nil
	}}
}

// pageAction declares a leaf that makes one call to the page and waits for its result.
func pageAction(name, doc string, more trait, s signature) *leaf {
	return &leaf{name: name, doc: doc, traits: needsPage | lasts | calls | more, signature: s, act: (*node).call}
}

var pageActions = []*leaf{
	{
		name:      "key_hold",
		doc:       "Holds a key down while it is ticked, and is always running. The key goes up when the node is halted.",
		traits:    needsPage | lasts | holds,
		signature: takes(keyParameter),
		act:       func(n *node, args arguments) outcome { return n.hold(Input{Key: args.text("key")}) },
	},
	{
		name:      "mouse_hold",
		doc:       "Holds a mouse button down while it is ticked, and is always running. A position that changes drags.",
		traits:    needsPage | lasts | holds,
		signature: aimed(false, buttonParameter, xParameter, yParameter),
		act: func(n *node, args arguments) outcome {
			return n.hold(Input{Button: args.text("button"), X: args.number("x"), Y: args.number("y"), At: args.has("x")})
		},
	},
	pageAction("key_press", "Presses a key for at least one frame, then lets it go.", 0, takes(
		keyParameter,
		parameter{name: "ms", kind: durationValue, fallback: 0.0, doc: "The least time to hold it."},
	)),
	pageAction("click", "Clicks an element or a point."+waitsDoc, submits, aimed(true,
		selectorParameter, xParameter, yParameter, buttonParameter,
		parameter{name: "count", kind: oneOf(1.0, 2.0, 3.0), fallback: 1.0, doc: "2 for a double click."},
		timeoutParameter,
	)),
	pageAction("mouse_move", "Moves the mouse to an element or a point."+waitsDoc, 0, aimed(true,
		selectorParameter, xParameter, yParameter, timeoutParameter,
	)),
	pageAction("scroll", "Turns the mouse wheel over an element, a point or the page."+waitsDoc, 0, aimed(false,
		selectorParameter, xParameter, yParameter,
		parameter{name: "dx", kind: numberValue, fallback: 0.0, doc: "Pixels to the right."},
		parameter{name: "dy", kind: numberValue, fallback: 0.0, doc: "Pixels down."},
		timeoutParameter,
	)),
	pageAction("type", "Types into an element, or the focused one, replacing its value."+waitsDoc, submits, takes(
		selectorParameter,
		parameter{name: "text", kind: textValue, required: true, doc: "What to type."},
		parameter{name: "append", kind: flagValue, fallback: false, doc: "Add to the value instead."},
		timeoutParameter,
	)),
	pageAction("select", "Chooses an option of a `<select>`."+waitsDoc, 0, takes(
		requiredSelector,
		parameter{name: "value", kind: textValue, required: true, doc: "The option's value."},
		timeoutParameter,
	)),
	pageAction("navigate", "Opens an address. Running until the page has loaded.", 0, takes(
		parameter{name: "url", kind: nameValue, required: true, doc: "The address, on an allowed origin."},
	)),
	pageAction(pageCall, "Calls a handler that the page put in `__BEHAVIOR_RUNTIME__.actions`. Running until it answers.", 0, takes(
		parameter{name: "name", kind: nameValue, required: true, doc: "The handler's name."},
		parameter{name: "args", kind: anyValue, doc: "Its argument."},
		intoParameter,
	)),
}

var errUnobserved = errors.New("the page has not reported on this selector")

var pageConditions = []*leaf{
	{
		name:      "element_visible",
		doc:       "True when the element was visible in the latest frame.",
		traits:    needsPage,
		signature: takes(requiredSelector),
		test: func(n *node, args arguments) func() outcome {
			return observing(n, args, func(e Element) bool { return e.Visible })
		},
	},
	{
		name:   "text_matches",
		doc:    "True when the element's text, or a field's value, matched in the latest frame. An absent element has no text.",
		traits: needsPage | readsText,
		signature: takes(requiredSelector, parameter{
			name: "pattern", kind: textValue, required: true, doc: "An RE2 regular expression, matched anywhere. `(?i)` ignores case.",
			check: func(v any) error {
				_, err := expression.CompilePattern(v.(string))
				return err
			},
		}),
		test: func(n *node, args arguments) func() outcome {
			pattern, _ := expression.CompilePattern(args.text("pattern")) // it was checked as a parameter
			return observing(n, args, func(e Element) bool { return pattern.MatchString(e.Text) })
		},
	},
}

// observing returns a check that judges the watched element whenever it has changed.
func observing(n *node, args arguments, holds func(Element) bool) func() outcome {
	watched := n.exec.page.element(args.text("selector"))
	var judged uint64
	var result outcome
	return func() outcome {
		if watched.revision == 0 {
			return n.cannotEvaluate(errUnobserved)
		}
		if judged != watched.revision {
			judged, result = watched.revision, verdict(holds(watched.Element))
		}
		n.problem = nil
		return result
	}
}

// pageState is what an execution knows of its page.
type pageState struct {
	elements map[string]*observed
	handlers []string // sorted
}

type observed struct {
	Element
	revision uint64 // 0 until the page has reported
}

func (p *pageState) element(selector string) *observed {
	e := p.elements[selector]
	if e == nil {
		e = &observed{}
		p.elements[selector] = e
	}
	return e
}

func (p *pageState) hasHandler(name string) bool {
	_, found := slices.BinarySearch(p.handlers, name)
	return found
}
