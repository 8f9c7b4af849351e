package browser

import (
	"errors"
	"slices"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/behavior/keyboard"
)

// A control is a key or a mouse button.
type control struct {
	key    keyboard.Key
	button string
}

// id names the control. The script's ledger uses the same name.
func (c control) id() string {
	if c.button != "" {
		return "mouse " + c.button
	}
	return c.key.ID()
}

// A hold is a control that is wanted down. Its owners are the actions that want it. It goes up when it has no owner left.
type hold struct {
	control
	owners   []any // a *job, or the name that a tree gave the input
	clicks   int64
	vetted   bool // the press has been checked against deniedSelectors
	down     bool
	refusal  error
	reported bool // a refusal has been reported, so retries do not report it again
	repeats  bool
	repeatAt time.Time
}

type inputState struct {
	holds   []*hold // in the order they are to go down
	vetting bool
	pointer

	events  int              // counts the events sent, except mouse moves
	last    <-chan struct{}  // closed when the last of them has been handled
	touched map[string]touch // every control that has been pressed
	dialogs int
}

func (in *inputState) note(reply chrome.Reply[cdp.Empty]) {
	in.events++
	in.last = reply.Done()
}

// A touch is what was last sent for a control.
type touch struct {
	control
	event     int    // its number among the events
	name      string // KeyboardEvent.key when it last went down
	doubted   bool   // the page has not yet confirmed the control's state
	swallowed bool   // a dialog may have taken the event
}

// Press holds a key or button down until Release. For a button that is held, a new position drags.
func (t *Tab) Press(in behavior.Input) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stream.resting {
		return
	}
	c := control{button: in.Button}
	if in.Key != "" {
		var err error
		if c.key, err = keyboard.Lookup(in.Key); err != nil {
			t.notice("key_hold: " + err.Error())
			return
		}
	}
	if in.At {
		t.movePointer(point{in.X, in.Y})
	}
	h := t.want(c, in.String())
	h.clicks, h.repeats = 1, h.repeats || in.Repeat
	t.pressWanted()
}

// Release lets go of what Press held. It is sent at once, whatever the state of the page.
func (t *Tab) Release(in behavior.Input) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.disown(func(owner any) bool { return owner == in.String() })
}

// ReleaseAll halts every action, drops the presses that have not gone out, and releases what is down.
func (t *Tab) ReleaseAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.releaseAll()
}

// The methods below need t.mu held, except vet.

func (t *Tab) releaseAll() {
	t.haltJobs(func(*job) bool { return true })
	t.disown(func(any) bool { return true })
	t.input.unsent = false
}

func (t *Tab) holdOf(id string) *hold {
	if i := slices.IndexFunc(t.input.holds, func(h *hold) bool { return h.id() == id }); i >= 0 {
		return t.input.holds[i]
	}
	return nil
}

func (t *Tab) isDown(id string) bool {
	h := t.holdOf(id)
	return h != nil && h.down
}

// want adds an owner to a control. pressWanted sends the press.
func (t *Tab) want(c control, owner any) *hold {
	h := t.holdOf(c.id())
	if h == nil {
		h = &hold{control: c}
		t.input.holds = append(t.input.holds, h)
	}
	if !slices.Contains(h.owners, owner) {
		h.owners = append(h.owners, owner)
	}
	return h
}

// disown removes the owners that match, and releases what has none left, last pressed first.
func (t *Tab) disown(matches func(owner any) bool) {
	for i, h := range slices.Backward(t.input.holds) {
		if h.owners = slices.DeleteFunc(h.owners, matches); len(h.owners) == 0 {
			t.input.holds = slices.Delete(t.input.holds, i, i+1)
			t.lift(h)
		}
	}
}

// liftAll releases everything for now. What the tree still holds goes down again with the next frame.
// An action's own press that has already gone down is not repeated.
func (t *Tab) liftAll() {
	t.disown(func(owner any) bool {
		j, ok := owner.(*job)
		return ok && j.sent
	})
	for _, h := range slices.Backward(t.input.holds) {
		t.lift(h)
	}
}

func (t *Tab) lift(h *hold) {
	h.vetted = false
	if h.down {
		h.down = false
		t.send(h.control, false, h.clicks)
	}
}

// pressWanted sends, in order, the presses that are due.
func (t *Tab) pressWanted() {
	if !t.stream.live {
		return
	}
	t.flushPointer()
	for _, h := range t.input.holds {
		if !h.down && h.refusal == nil {
			if !h.vetted && len(t.plan.Denied) > 0 {
				t.startVetting(h)
				return
			}
			if h.button != "" {
				t.sendMove()
			}
			h.down, h.repeatAt = true, t.pageNow().Add(repeatDelay)
			t.send(h.control, true, h.clicks)
		}
		for _, owner := range h.owners {
			if j, ok := owner.(*job); ok && h.down && !j.sent {
				j.sent = true
				t.broadcast()
			}
		}
	}
}

// send sends a press or a release, and records it in touched.
func (t *Tab) send(c control, down bool, clicks int64) {
	in := &t.input
	touched := touch{control: c, event: in.events, doubted: !down}
	if c.button == "" {
		event := chrome.KeyEvent(c.key, down, t.modifiers())
		if !down {
			// The release keeps the name that the press had. Otherwise Shift could turn "w" into "W" in between,
			// and a page that tracks keys by name would never see "w" go up.
			event.Key = in.touched[c.id()].name
		}
		touched.name = event.Key
		in.note(chrome.Send(t.session(), input.DispatchKeyEvent, event))
	} else {
		in.note(t.sendButton(c.button, down, clicks))
	}
	if in.touched[c.id()] = touched; !down {
		t.nudge()
	}
}

func (t *Tab) modifiers() (held keyboard.Modifier) {
	for _, h := range t.input.holds {
		if h.down {
			held |= h.key.Modifier
		}
	}
	return held
}

func (t *Tab) startVetting(h *hold) {
	if !t.input.vetting {
		t.input.vetting = true
		go t.vet(h, t.position(), t.stream.serial)
	}
}

// vet asks the page whether a press would land on a denied element. Later presses wait for the answer. Releases do not.
func (t *Tab) vet(h *hold, at point, serial int) {
	t.awaitInput(t.life, ackTimeout) // a Tab key that was just sent may still move the focus
	where := &at
	if h.button == "" {
		where = nil
	}
	answer := t.checkLanding(where)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.input.vetting = false
	t.broadcast()
	switch {
	case answer.Wait+answer.Fail != "" || serial != t.stream.serial:
		return // the next frame asks again
	case answer.Denied != "":
		h.refusal = errors.New(reason(answer.Denied))
		if !h.reported {
			h.reported = true
			t.refuse(h.id() + ": " + answer.Denied)
		}
		t.broadcast()
	default:
		h.vetted = true
	}
	t.pressWanted()
}

// retryRefused lets a hold go down once the focus or the pointer has left the denied element.
func (t *Tab) retryRefused() {
	for _, h := range t.input.holds {
		h.refusal = nil
	}
}
