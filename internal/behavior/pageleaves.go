package behavior

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ethogram/ethogram/internal/behavior/keyboard"
	"github.com/ethogram/ethogram/internal/expression"
)

const (
	pageCall         = "page_call"
	elementTimeoutMs = 5000.0
	locatorDoc       = "A locator, such as `#save`, `text=Save` or `role=button[name=\"Save\"]`."
	waitsDoc         = " With a selector it is running until the element is visible, enabled and uncovered."
)

var (
	selectorParameter = parameter{name: "selector", kind: locatorValue, doc: locatorDoc}
	requiredSelector  = parameter{name: "selector", kind: locatorValue, required: true, doc: locatorDoc}
	xParameter        = parameter{name: "x", kind: numberValue, doc: "CSS pixels from the left of the viewport."}
	yParameter        = parameter{name: "y", kind: numberValue, doc: "CSS pixels from the top of the viewport."}
	buttonParameter   = parameter{name: "button", kind: oneOf("left", "middle", "right"), fallback: "left", doc: "The mouse button."}
	timeoutParameter  = parameter{
		name: "timeout_ms", kind: durationValue, fallback: elementTimeoutMs, doc: "How long to wait for the element before failing.",
	}
	keyParameter = parameter{
		name: "key", kind: nameValue, required: true, check: checkKey,
		doc: "As in `KeyboardEvent.code` or `.key`: `ArrowLeft`, `KeyA`, `a`, `Space`.",
	}
)

func checkPattern(pattern any) error {
	_, err := expression.CompilePattern(pattern.(string))
	return err
}

func checkKey(name any) error {
	_, err := keyboard.Lookup(name.(string))
	return err
}

// List a parameter that is added to a released leaf in addedParameters, and give it no fallback. Recordings hold each
// action's parameters with the fallbacks filled in, so a new fallback would stop older ones from replaying identically.
var (
	repeatParameter    = parameter{name: "repeat", kind: flagValue, doc: "Auto-repeat: after 500 ms, 30 more keydowns a second."}
	modifiersParameter = parameter{
		name: "modifiers", kind: textsValue, doc: "`Alt`, `Control`, `Meta` or `Shift` to hold, or a list of them.", check: checkModifiers,
	}
	offsetParameters = []parameter{
		selectorParameter,
		{name: "x", kind: numberValue, doc: "CSS pixels from the left of the element or, without one, of the viewport."},
		{name: "y", kind: numberValue, doc: "CSS pixels from its top."},
	}
	deltaParameters = []parameter{
		{name: "dx", kind: numberValue, doc: "Instead: pixels to the right."},
		{name: "dy", kind: numberValue, doc: "Instead: pixels down."},
	}
)

const (
	maxListItems = 1000
	maxDragSteps = 600
)

// textsValue accepts a string or a list of strings. The catalogue calls it "string", because a released parameter
// that uses it had that type.
var textsValue = valueType{"string", fmt.Sprintf("a string, or an array of up to %d", maxListItems), func(v any) bool {
	list, isList := v.([]any)
	other := func(item any) bool { return !is[string](item) && !isExpression(item) }
	return is[string](v) || isList && len(list) <= maxListItems && !slices.ContainsFunc(list, other)
}}

func checkModifiers(names any) error {
	for _, name := range (Action{Params: map[string]any{"": names}}).Texts("") {
		if key, _ := keyboard.Lookup(name); key.Modifier == 0 {
			return fmt.Errorf("%.40q is not Alt, Control, Meta or Shift", name)
		}
	}
	return nil
}

// checkPlace checks the parameters that say where the pointer goes: an element, a point, or (if relative is set) a distance.
func checkPlace(args arguments, selector, x, y string, relative, required bool) error {
	absolute, moved := args.has(selector) || args.has(x), relative && (args.has("dx") || args.has("dy"))
	switch {
	case args.has(x) != args.has(y):
		return fmt.Errorf("needs %q and %q together", x, y)
	case absolute && moved:
		return fmt.Errorf(`takes "dx" and "dy" instead of %q, %q and %q, not beside them`, selector, x, y)
	case required && !absolute && !moved && relative:
		return fmt.Errorf(`needs %q, or %q and %q, or "dx" and "dy"`, selector, x, y)
	case required && !absolute && !moved:
		return fmt.Errorf("needs %q, or %q and %q", selector, x, y)
	}
	return nil
}

// aimed returns the signature of a leaf that aims at an element, a point, or a point inside an element. Unless
// required is set, it may have no aim.
func aimed(required bool, parameters ...parameter) signature {
	return signature{parameters: parameters, together: func(args arguments) error {
		return checkPlace(args, "selector", "x", "y", false, required)
	}}
}

func withOffset(more ...parameter) []parameter { return slices.Concat(offsetParameters, more) }

// pageAction declares a leaf that makes one call to the page and waits for its result.
func pageAction(name, doc string, more trait, s signature) *leaf {
	return &leaf{name: name, doc: doc, traits: needsPage | lasts | calls | more, signature: s, act: (*node).call}
}

var pageActions = []*leaf{
	{
		name:      "key_hold",
		doc:       "Holds a key down while it is ticked, and is always running. The key goes up when the node is halted.",
		traits:    needsPage | lasts | holds,
		signature: takes(keyParameter, repeatParameter),
		act: func(n *node, args arguments) outcome {
			return n.hold(Input{Key: args.text("key"), Repeat: args["repeat"] == true})
		},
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
		repeatParameter,
	)),
	pageAction("click", "Clicks an element or a point."+waitsDoc, submits, aimed(true, withOffset(
		buttonParameter,
		parameter{name: "count", kind: oneOf(1.0, 2.0, 3.0), fallback: 1.0, doc: "2 for a double click."},
		modifiersParameter, timeoutParameter,
	)...)),
	pageAction("mouse_move", "Moves the mouse to an element or a point, or by a distance."+waitsDoc, 0, signature{
		parameters: append(withOffset(deltaParameters...), timeoutParameter),
		together:   func(args arguments) error { return checkPlace(args, "selector", "x", "y", true, true) },
	}),
	pageAction("drag", "Presses on an element or a point, moves to another or by a distance, and lets go."+waitsDoc, submits, signature{
		parameters: slices.Concat(withOffset(
			parameter{name: "to", kind: locatorValue, doc: "The element to drop on."},
			parameter{name: "to_x", kind: numberValue, doc: "CSS pixels from the left of `to` or, without it, of the viewport."},
			parameter{name: "to_y", kind: numberValue, doc: "CSS pixels from its top."},
		), deltaParameters, []parameter{
			{name: "steps", kind: countValue, fallback: 10.0, doc: "In how many moves, one to a frame.", check: func(steps any) error {
				if steps.(float64) > maxDragSteps {
					return fmt.Errorf("the limit is %d", maxDragSteps)
				}
				return nil
			}},
			buttonParameter, modifiersParameter, timeoutParameter,
		}),
		together: func(args arguments) error {
			return cmp.Or(checkPlace(args, "selector", "x", "y", false, true), checkPlace(args, "to", "to_x", "to_y", true, true))
		},
	}),
	pageAction("scroll", "Turns the mouse wheel over an element, a point or the page, and waits for it to move."+
		waitsDoc, 0, aimed(false, withOffset(
		parameter{name: "dx", kind: numberValue, fallback: 0.0, doc: "Pixels to the right."},
		parameter{name: "dy", kind: numberValue, fallback: 0.0, doc: "Pixels down."},
		timeoutParameter,
	)...)),
	pageAction("type", "Types into an element, or the focused one, replacing its value."+waitsDoc, submits, takes(
		selectorParameter,
		parameter{name: "text", kind: textValue, required: true, doc: "What to type."},
		parameter{name: "append", kind: flagValue, fallback: false, doc: "Add to the value instead."},
		parameter{name: "keys", kind: flagValue, doc: "Press a key for each character, for a page that listens for key events."},
		parameter{name: "delay_ms", kind: durationValue, doc: "The time between two keys. It implies `keys`."},
		timeoutParameter,
	)),
	pageAction("select", "Chooses options of a `<select>`, and no others."+waitsDoc, 0, takes(
		requiredSelector,
		parameter{name: "value", kind: textsValue, required: true, doc: "The option's value or label, or a list of them."},
		timeoutParameter,
	)),
	readAction,
	pageAction("upload", "Gives files to a file field, even a hidden one, or to the chooser that a button opens.", submits, takes(
		requiredSelector,
		parameter{name: "files", kind: textsValue, required: true, doc: "A path inside the project, or a list of them."},
		timeoutParameter,
	)),
	pageAction("answer_dialog",
		"Sets the answer to the next `alert`, `confirm` or `prompt`. Put it before the step that opens that.", 0, takes(
			parameter{name: "accept", kind: flagValue, fallback: true, doc: "OK, or with false Cancel."},
			parameter{name: "text", kind: textValue, doc: "What to enter in a `prompt`."},
			parameter{name: "pattern", kind: textValue, doc: "An RE2 regular expression that its message must match.", check: checkPattern},
			parameter{name: "timeout_ms", kind: durationValue, fallback: 2 * elementTimeoutMs, doc: "How long the answer stands."},
		)),
	pageAction("follow_tab", "Makes the tree go on in the next tab that the page opens. Put it before the step that opens that.", 0, takes()),
	pageAction("close_tab", "Closes a tab that the tree has followed, and goes back to the one before.", 0, takes()),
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
		doc:    "True when the element's text, or a field's value, matched in the latest frame. An absent or hidden element has no text.",
		traits: needsPage | readsText,
		signature: takes(requiredSelector, parameter{
			name: "pattern", kind: textValue, required: true, doc: "An RE2 regular expression, matched anywhere. `(?i)` ignores case.",
			check: checkPattern,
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
		if watched.Err != "" {
			return n.cannotEvaluate(errors.New(watched.Err))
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
