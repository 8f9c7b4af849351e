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

// id is the name that the agent has for it too.
func (c control) id() string {
	if c.button != "" {
		return "mouse " + c.button
	}
	return c.key.ID()
}

// A hold is a control that someone wants down. It goes up when the last owner lets go.
type hold struct {
	control
	owners   []any // a *job, or the name that a tree gave the input
	clicks   int64
	vetted   bool // against deniedSelectors
	down     bool
	refusal  error
	reported bool // a refusal has been; retries do not report it again
}

type inputState struct {
	holds   []*hold // in the order they are to go down
	vetting bool
	pointer

	events   int                     // counts what has been sent, but for moves
	last     chrome.Reply[cdp.Empty] // to the last of them
	touched  map[string]touch        // every control that has been pressed
	dialogs  int
	dialogAt time.Time // of the last dialog since the page was settled
	settling bool
	unsure   bool // something has happened since the settling began
}

func (in *inputState) note(reply chrome.Reply[cdp.Empty]) {
	in.events++
	in.last = reply
}

type touch struct {
	control
	at    time.Time
	frame int    // how many there had been
	name  string // KeyboardEvent.key when it last went down
}

// Press holds a key or button down until Release. For a button that is held, a new position drags.
func (p *Page) Press(in behavior.Input) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stream.resting {
		return
	}
	c := control{button: in.Button}
	if in.Key != "" {
		var err error
		if c.key, err = keyboard.Lookup(in.Key); err != nil {
			p.notice("key_hold: " + err.Error())
			return
		}
	}
	if in.At {
		p.movePointer(point{in.X, in.Y})
	}
	p.want(c, in.String()).clicks = 1
	p.pressWanted()
}

// Release lets go of what Press held. It is sent at once, whatever the state of the page.
func (p *Page) Release(in behavior.Input) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disown(func(owner any) bool { return owner == in.String() })
}

// ReleaseAll halts every action, drops the presses that have not gone out, and releases what is down.
func (p *Page) ReleaseAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.releaseAll()
}

// The methods below need p.mu held, but for vet.

func (p *Page) releaseAll() {
	p.haltJobs(func(*job) bool { return true })
	p.disown(func(any) bool { return true })
	p.input.unsent = false
}

func (p *Page) holdOf(id string) *hold {
	if i := slices.IndexFunc(p.input.holds, func(h *hold) bool { return h.id() == id }); i >= 0 {
		return p.input.holds[i]
	}
	return nil
}

func (p *Page) isDown(id string) bool {
	h := p.holdOf(id)
	return h != nil && h.down
}

// want adds an owner to a control. pressWanted sends the press.
func (p *Page) want(c control, owner any) *hold {
	h := p.holdOf(c.id())
	if h == nil {
		h = &hold{control: c}
		p.input.holds = append(p.input.holds, h)
	}
	if !slices.Contains(h.owners, owner) {
		h.owners = append(h.owners, owner)
	}
	return h
}

// disown removes the owners that match, and releases what has none left, last pressed first.
func (p *Page) disown(matches func(owner any) bool) {
	for i, h := range slices.Backward(p.input.holds) {
		if h.owners = slices.DeleteFunc(h.owners, matches); len(h.owners) == 0 {
			p.input.holds = slices.Delete(p.input.holds, i, i+1)
			p.lift(h)
		}
	}
}

// liftAll releases everything for now. What a tree holds goes down again with the next frame; a tap that
// has gone down is over.
func (p *Page) liftAll() {
	p.disown(func(owner any) bool {
		j, ok := owner.(*job)
		return ok && j.sent
	})
	for _, h := range slices.Backward(p.input.holds) {
		p.lift(h)
	}
}

func (p *Page) lift(h *hold) {
	h.vetted = false
	if h.down {
		h.down = false
		p.send(h.control, false, h.clicks)
	}
}

// pressWanted sends, in order, the presses that are due.
func (p *Page) pressWanted() {
	if !p.stream.live {
		return
	}
	p.flushPointer()
	for _, h := range p.input.holds {
		if !h.down && h.refusal == nil {
			if !h.vetted && len(p.settings.DeniedSelectors) > 0 {
				p.startVetting(h)
				return
			}
			if h.button != "" {
				p.sendMove()
			}
			h.down = true
			p.send(h.control, true, h.clicks)
		}
		for _, owner := range h.owners {
			if j, ok := owner.(*job); ok && h.down && !j.sent {
				j.sent = true
				p.broadcast()
			}
		}
	}
}

// send is the one way out for presses and releases.
func (p *Page) send(c control, down bool, clicks int64) {
	in := &p.input
	touched := touch{control: c, at: time.Now(), frame: p.stream.count}
	if c.button == "" {
		event := chrome.KeyEvent(c.key, down, p.modifiers())
		if !down {
			// A page that files what is down by name would never see "w" go up if Shift had made it "W" meanwhile.
			event.Key = in.touched[c.id()].name
		}
		touched.name = event.Key
		in.note(chrome.Send(p.tab, input.DispatchKeyEvent, event))
	} else {
		in.note(p.sendButton(c.button, down, clicks))
	}
	in.touched[c.id()] = touched
}

func (p *Page) modifiers() (held keyboard.Modifier) {
	for _, h := range p.input.holds {
		if h.down {
			held |= h.key.Modifier
		}
	}
	return held
}

func (p *Page) startVetting(h *hold) {
	if !p.input.vetting {
		p.input.vetting = true
		go p.vet(h, p.position(), p.stream.serial)
	}
}

// vet asks the page what a press would land on. Later presses wait behind it; releases do not.
func (p *Page) vet(h *hold, at point, serial int) {
	var answer attempt
	var err error
	p.awaitInput(p.life) // a Tab that is on its way moves the focus
	if h.button == "" {
		err = p.ask(p.life, &answer, "aimKey")
	} else {
		err = p.ask(p.life, &answer, "aimPointer", at, false)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.input.vetting = false
	switch {
	case err != nil || answer.Wait != "" || serial != p.stream.serial:
		return // the next frame asks again
	case answer.Denied != "":
		h.refusal = errors.New(reason(answer.Denied))
		if !h.reported {
			h.reported = true
			p.refuse(h.id() + ": " + answer.Denied)
		}
		p.broadcast()
	default:
		h.vetted = true
	}
	p.pressWanted()
}

// retryRefused lets a hold go down once the focus or the pointer has left the denied element.
func (p *Page) retryRefused() {
	for _, h := range p.input.holds {
		h.refusal = nil
	}
}
