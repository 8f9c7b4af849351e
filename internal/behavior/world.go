package behavior

// A World carries out what a tree decides. Its methods are called only from
// inside those of an [Evaluator]; they must not block or call back into it.
type World interface {
	// Start begins an action, whose outcome comes back through
	// [Evaluator.Resolve]. False means "not now": the leaf stays running and
	// asks again on the next tick.
	Start(Action) bool
	// Cancel withdraws an action whose leaf was halted. If it has already taken
	// effect its result should still be delivered, so that a node with memory
	// "keep" does not repeat it.
	Cancel(id uint64)
	// Press holds an input down; false means "not now". It is called again for
	// a held button whose position has changed.
	Press(Input) bool
	// Release lets go of an input. Within a tick releases come before presses,
	// and on a pause or an ending they come after the cancels.
	Release(Input)
}

// An Action is one outward call of a leaf.
type Action struct {
	ID     uint64         // counts from 1 in each execution
	Name   string         // the leaf's name
	Params map[string]any // expressions resolved, types checked, defaults filled in
	Path   string         // the node's path
	Forget bool           // nothing waits for the result
}

// Text returns a string parameter, or "" if it is absent.
func (a Action) Text(name string) string { return arguments(a.Params).text(name) }

// Number returns a numeric parameter and whether it is present.
func (a Action) Number(name string) (float64, bool) {
	n, ok := a.Params[name].(float64)
	return n, ok
}

// Texts returns a parameter that is a string or a list of them.
func (a Action) Texts(name string) []string {
	list, ok := a.Params[name].([]any)
	if !ok {
		list = []any{a.Params[name]}
	}
	texts := []string{}
	for _, item := range list {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// Flag returns a boolean parameter, or false if it is absent.
func (a Action) Flag(name string) bool { return a.Params[name] == true }

// A Result is the outcome of an [Action].
type Result struct {
	ID    uint64
	Value any
	Err   string // if not empty, the leaf fails for this reason
}

// An Input is a key or a mouse button that is held down.
type Input struct {
	Key    string  `json:"key,omitempty"`
	Button string  `json:"button,omitempty"`
	X      float64 `json:"x,omitempty"`
	Y      float64 `json:"y,omitempty"`
	At     bool    `json:"at,omitempty"`     // X and Y are given
	Repeat bool    `json:"repeat,omitempty"` // the key auto-repeats
}

// String names the input, without its position.
func (in Input) String() string {
	if in.Key != "" {
		return in.Key
	}
	return in.Button + " button"
}

// A Watch asks the page to report on the element that a locator means.
type Watch struct {
	Selector string
	Text     bool // report its text as well
}

// An Element is the page's answer to a [Watch].
type Element struct {
	Selector string `json:"selector"`
	Visible  bool   `json:"visible"`
	Text     string `json:"text,omitempty"`
	Err      string `json:"error,omitempty"` // set if the locator is malformed, ambiguous or not allowed
}

// EventKind tells events apart.
type EventKind string

// The events of a tick, with what their Name and Detail hold.
const (
	EventTrigger      EventKind = "trigger"       // the trigger; its behaviour
	EventResumed      EventKind = "resumed"       // the trigger that is over; the behaviour that starts again
	EventStuck        EventKind = "stuck"         // the leaf's path
	EventQuestion     EventKind = "question"      // the semantic key; the query
	EventLog          EventKind = "log"           // the node's path; the message
	EventActionFailed EventKind = "action_failed" // the node's path; the reason
	EventEnded        EventKind = "ended"         // the status; the reason
)

// An Event is something that happened in a tick and may deserve attention.
type Event struct {
	Kind   EventKind `json:"kind"`
	Name   string    `json:"name"`
	Detail string    `json:"detail,omitempty"`
}
