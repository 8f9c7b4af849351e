package browser

import (
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
)

// A point is in CSS pixels from the top left of the viewport.
type point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// pointer merges mouse moves. The page acknowledges one a frame, so sending each would build a backlog.
// The methods in this file need t.mu held.
type pointer struct {
	at     *point // nil until the mouse has been moved
	middle point  // of the viewport
	unsent bool   // the page has not been told of the latest position
	moving <-chan struct{}
	locked bool // the page takes only movement, so the position may lie anywhere
}

func (p point) plus(other point, times float64) point {
	return point{p.X + other.X*times, p.Y + other.Y*times}
}

// see updates the viewport's size and the pointer lock from a frame.
func (p *pointer) see(frame *message) {
	p.middle = frame.Middle
	if p.locked && !frame.Locked && p.at != nil {
		p.at = new(p.inViewport(*p.at))
	}
	p.locked = frame.Locked
}

// inViewport returns the nearest point that is in the viewport.
func (p *pointer) inViewport(at point) point {
	return point{max(min(at.X, 2*p.middle.X-1), 0), max(min(at.Y, 2*p.middle.Y-1), 0)}
}

// pressedForce is the PointerEvent.pressure of a real mouse while a button is down. The protocol's default is 0.
const pressedForce = 0.5

// buttonBits are the bits of MouseEvent.buttons.
var buttonBits = map[string]int64{"left": 1, "right": 2, "middle": 4}

func (t *Tab) position() point {
	if t.input.at == nil {
		return t.input.middle
	}
	return *t.input.at
}

func (t *Tab) movePointer(to point) {
	if t.input.at == nil || *t.input.at != to {
		t.input.at, t.input.unsent = &to, true
	}
	t.flushPointer()
}

// moveNow is like movePointer, and does not wait for an earlier move.
func (t *Tab) moveNow(to point) {
	t.movePointer(to)
	t.sendMove()
}

// flushPointer sends the latest position, unless a move is still on its way. Each frame tries again.
func (t *Tab) flushPointer() {
	if t.input.moving != nil && t.stepper == nil {
		select {
		case <-t.input.moving:
		default:
			return
		}
	}
	t.sendMove()
}

func (t *Tab) sendMove() {
	if t.input.unsent && t.stream.live {
		t.input.unsent = false
		t.input.moving = chrome.Send(t.session(), input.DispatchMouseEvent, t.mouseEvent(input.DispatchMouseEventTypeMouseMoved)).Done()
		if t.stepper != nil {
			t.input.last = t.input.moving
		}
	}
}

func (t *Tab) sendButton(button string, down bool, clicks int64) chrome.Reply[cdp.Empty] {
	event := t.mouseEvent(input.DispatchMouseEventTypeMouseReleased)
	if down {
		event.Type = input.DispatchMouseEventTypeMousePressed
	}
	event.Button, event.ClickCount = input.MouseButton(button), clicks
	return chrome.Send(t.session(), input.DispatchMouseEvent, event)
}

// wheelEvent always carries both deltas. The protocol's own type leaves out a zero, which the browser refuses.
type wheelEvent struct {
	input.DispatchMouseEventParams
	DeltaX float64 `json:"deltaX"`
	DeltaY float64 `json:"deltaY"`
}

func (t *Tab) sendWheel(dx, dy float64) {
	dispatch := cdp.Command[wheelEvent, cdp.Empty]{Method: input.DispatchMouseEvent.Method}
	t.input.note(chrome.Send(t.session(), dispatch, wheelEvent{t.mouseEvent(input.DispatchMouseEventTypeMouseWheel), dx, dy}))
}

// mouseEvent describes the mouse as it is now.
func (t *Tab) mouseEvent(kind input.DispatchMouseEventType) input.DispatchMouseEventParams {
	at := t.position()
	event := input.DispatchMouseEventParams{Type: kind, X: at.X, Y: at.Y, Modifiers: int64(t.modifiers()), Button: input.MouseButtonNone}
	for _, h := range t.input.holds {
		if h.down && h.button != "" {
			event.Button = input.MouseButton(h.button)
			event.Buttons |= buttonBits[h.button]
			event.Force = pressedForce
		}
	}
	return event
}
