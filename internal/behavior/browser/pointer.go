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
// The methods in this file need p.mu held.
type pointer struct {
	at     *point // nil until the mouse has been moved
	middle point  // of the viewport
	unsent bool   // the page has not been told of at
	moving <-chan struct{}
}

// pressedForce is the PointerEvent.pressure of a real mouse while a button is down. The protocol's default is 0.
const pressedForce = 0.5

// buttonBits are the bits of MouseEvent.buttons.
var buttonBits = map[string]int64{"left": 1, "right": 2, "middle": 4}

func (p *Page) position() point {
	if p.input.at == nil {
		return p.input.middle
	}
	return *p.input.at
}

func (p *Page) movePointer(to point) {
	if p.input.at == nil || *p.input.at != to {
		p.input.at, p.input.unsent = &to, true
	}
	p.flushPointer()
}

// flushPointer sends the latest position, unless a move is still on its way. Each frame tries again.
func (p *Page) flushPointer() {
	if p.input.moving != nil {
		select {
		case <-p.input.moving:
		default:
			return
		}
	}
	p.sendMove()
}

func (p *Page) sendMove() {
	if p.input.unsent && p.stream.live {
		p.input.unsent = false
		p.input.moving = chrome.Send(p.tab, input.DispatchMouseEvent, p.mouseEvent(input.DispatchMouseEventTypeMouseMoved)).Done()
	}
}

func (p *Page) sendButton(button string, down bool, clicks int64) chrome.Reply[cdp.Empty] {
	event := p.mouseEvent(input.DispatchMouseEventTypeMouseReleased)
	if down {
		event.Type = input.DispatchMouseEventTypeMousePressed
	}
	event.Button, event.ClickCount = input.MouseButton(button), clicks
	return chrome.Send(p.tab, input.DispatchMouseEvent, event)
}

// wheelEvent always carries both deltas. The protocol's own type leaves out a zero, which the browser refuses.
type wheelEvent struct {
	input.DispatchMouseEventParams
	DeltaX float64 `json:"deltaX"`
	DeltaY float64 `json:"deltaY"`
}

func (p *Page) sendWheel(dx, dy float64) {
	dispatch := cdp.Command[wheelEvent, cdp.Empty]{Method: input.DispatchMouseEvent.Method}
	p.input.note(chrome.Send(p.tab, dispatch, wheelEvent{p.mouseEvent(input.DispatchMouseEventTypeMouseWheel), dx, dy}))
}

// mouseEvent describes the mouse as it is now.
func (p *Page) mouseEvent(kind input.DispatchMouseEventType) input.DispatchMouseEventParams {
	at := p.position()
	event := input.DispatchMouseEventParams{Type: kind, X: at.X, Y: at.Y, Modifiers: int64(p.modifiers()), Button: input.MouseButtonNone}
	for _, h := range p.input.holds {
		if h.down && h.button != "" {
			event.Button = input.MouseButton(h.button)
			event.Buttons |= buttonBits[h.button]
			event.Force = pressedForce
		}
	}
	return event
}
