package browser

import (
	"errors"
	"fmt"
	"time"

	"github.com/chromedp/cdproto/input"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/behavior/keyboard"
)

const (
	maxTextBytes = 64 << 10
	// maxKeyedRunes bounds text that goes key by key, since all of it counts as one action.
	maxKeyedRunes = 256
)

// An attempt is the agent's answer on whether an action can go ahead; see Attempt in agent/host.d.ts.
type attempt struct {
	Wait, Fail, Denied string
	Unready            bool // the page could not be tried at all, so Wait says nothing about the element
	point
	Polled bool
	Enter  string
}

func (a attempt) blocked() bool { return a.Wait+a.Fail+a.Denied != "" }

// interrupted is the answer when the page changed between aiming and acting, and nothing was sent.
var interrupted = attempt{Wait: "is on a page that is changing", Unready: true}

// waiting makes a leaf that tries once a frame until it goes through or its timeout_ms is over.
func waiting(try func(*Page, *job) attempt) leaf {
	return func(p *Page, j *job) func() (any, error) {
		deadline := time.Now().Add(j.duration("timeout_ms"))
		return func() (any, error) {
			for seen := -1; ; {
				err := p.await(j.ctx, func() bool { return p.stream.live && p.stream.count > seen })
				if err != nil {
					return nil, err
				}
				var answer attempt
				if answer, seen, err = p.takeTurn(j, try); err != nil {
					return nil, err
				}
				late := time.Since(deadline)
				if answer.Wait == "" || late > 0 && !answer.Unready || late > answerTimeout {
					return nil, p.verdict(j, answer)
				}
			}
		}
	}
}

// takeTurn makes one attempt while no other action can move the pointer or the focus.
// It also returns how many frames there have been.
func (p *Page) takeTurn(j *job, try func(*Page, *job) attempt) (attempt, int, error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-j.ctx.Done():
		return attempt{}, 0, errHalted
	}
	p.awaitInput(j.ctx)
	p.mu.Lock()
	j.acting = j.ctx.Err() == nil
	j.serial, j.dialogs = p.stream.serial, p.input.dialogs
	acting := j.acting
	p.mu.Unlock()
	if !acting {
		return attempt{}, 0, errHalted
	}
	answer := try(p, j)
	p.mu.Lock()
	defer p.mu.Unlock()
	if answer.blocked() {
		j.acting, j.sent = false, false
	}
	return answer, p.stream.count, nil
}

// verdict turns the last attempt into the action's outcome.
func (p *Page) verdict(j *job, a attempt) error {
	subject := "the target"
	if selector := j.Text("selector"); selector != "" {
		subject = fmt.Sprintf("%q", selector)
	}
	switch {
	case a.Denied != "":
		p.mu.Lock()
		defer p.mu.Unlock()
		p.refuse(j.Name + ": " + a.Denied)
		return errors.New(reason(a.Denied))
	case a.Fail != "":
		return fmt.Errorf("%s %s", subject, reason(a.Fail))
	case a.Wait != "":
		return fmt.Errorf("%s %s, after waiting %d ms", subject, reason(a.Wait), j.duration("timeout_ms").Milliseconds())
	}
	return nil
}

// aim asks the agent. A halt does not cut it short, because the answer may be that the action is done.
func (p *Page) aim(method string, args ...any) (answer attempt) {
	if err := p.ask(p.life, &answer, method, args...); err != nil {
		return attempt{Wait: "could not be looked for: " + err.Error(), Unready: true}
	}
	return answer
}

func (p *Page) aimPointer(j *job, click bool) attempt {
	target := map[string]any{}
	for _, name := range []string{"selector", "x", "y"} {
		if value, given := j.Params[name]; given {
			target[name] = value
		}
	}
	return p.aim("aimPointer", target, click)
}

// act sends a job's input, with p.mu held, unless the job has been halted or the page has changed since it aimed.
func (p *Page) act(j *job, send func()) attempt {
	p.mu.Lock()
	defer p.mu.Unlock()
	if j.ctx.Err() != nil || !p.stream.live || j.serial != p.stream.serial {
		return interrupted
	}
	send()
	return attempt{}
}

// outcome ends the agent's aim, and says whether the input that was sent reached its element.
func (p *Page) outcome(j *job, sent attempt, unseen attempt) attempt {
	p.awaitInput(p.life)
	var ended struct{ Outcome, Denied string }
	_ = p.ask(p.life, &ended, "takeOutcome") // with no answer, the input has taken the page elsewhere
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case sent.blocked():
		return sent
	case ended.Denied != "":
		return attempt{Denied: ended.Denied}
	case ended.Outcome == "missed":
		return attempt{Wait: "was covered or moved just as the input arrived"}
	case ended.Outcome == "unseen" && p.input.dialogs != j.dialogs:
		return attempt{Wait: "was behind a dialog"}
	case ended.Outcome == "unseen":
		return unseen
	}
	return attempt{}
}

func (p *Page) click(j *job) attempt {
	at := p.aimPointer(j, true)
	if at.blocked() {
		return at
	}
	button := control{button: j.Text("button")}
	count, _ := j.Number("count")
	var sent attempt
	for clicks := int64(1); clicks <= int64(count); clicks++ {
		this := p.clickOnce(j, button, at, clicks)
		if clicks == 1 {
			sent = this // after the first, the click has happened and must not be tried again
		}
		if this.blocked() {
			break
		}
	}
	// The agent sees no event that goes to a frame inside the page, so an unseen click is a click.
	return p.outcome(j, sent, attempt{})
}

func (p *Page) clickOnce(j *job, button control, at attempt, clicks int64) attempt {
	var h *hold
	sent := p.act(j, func() {
		if p.holdOf(button.id()) != nil {
			return
		}
		p.movePointer(at.point)
		j.sent = false
		h = p.want(button, j)
		h.clicks, h.vetted = clicks, true
		p.pressWanted()
		if j.sent && !at.Polled {
			p.disown(func(owner any) bool { return owner == j })
		}
	})
	switch {
	case sent.blocked():
		return sent
	case h == nil:
		return attempt{Wait: "cannot be clicked while mouse_hold has the " + button.button + " button down"}
	case at.Polled || !p.hasSent(j):
		if p.finishTap(j, h, 0) != nil {
			return interrupted
		}
	}
	return attempt{}
}

func (p *Page) hasSent(j *job) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return j.sent
}

func (p *Page) mouseMove(j *job) attempt {
	at := p.aimPointer(j, false)
	if at.blocked() {
		return at
	}
	return p.act(j, func() {
		p.movePointer(at.point)
		p.sendMove()
	})
}

func (p *Page) scroll(j *job) attempt {
	at := p.aimPointer(j, false)
	dx, _ := j.Number("dx")
	dy, _ := j.Number("dy")
	if at.blocked() || dx == 0 && dy == 0 {
		return at // aiming has scrolled the element into view
	}
	sent := p.act(j, func() {
		p.movePointer(at.point)
		p.sendMove()
		p.sendWheel(dx, dy)
	})
	p.awaitInput(j.ctx)
	return sent
}

func (p *Page) selectOption(j *job) attempt {
	return p.aim("chooseOption", j.Text("selector"), j.Text("value"))
}

func (p *Page) typeText(j *job) attempt {
	text := j.Text("text")
	if len(text) > maxTextBytes {
		return attempt{Fail: fmt.Sprintf("cannot take %d bytes of text; the limit is %d", len(text), maxTextBytes)}
	}
	field := p.aim("aimText", j.Text("selector"), text, j.Flag("append"))
	switch {
	case field.blocked() || field.Enter == "":
		return field
	case field.Enter == "keys":
		return p.typeKeys(j, text)
	}
	// Text goes in as one edit, so a pop-up that takes the focus cannot be left with half of it.
	sent := p.act(j, func() {
		if text == "" {
			erase, _ := keyboard.Lookup("Delete") // the layout has it
			p.send(control{key: erase}, true, 0)
			p.send(control{key: erase}, false, 0)
			return
		}
		p.input.note(chrome.Send(p.tab, input.InsertText, input.InsertTextParams{Text: text}))
	})
	return p.outcome(j, sent, attempt{Wait: "lost the focus just as the text arrived"})
}

// typeKeys types for a page that has no field but listens for keys.
func (p *Page) typeKeys(j *job, text string) attempt {
	var keys []control
	for _, r := range text {
		name, special := map[rune]string{'\n': "Enter", '\t': "Tab"}[r]
		if !special {
			name = string(r)
		}
		key, err := keyboard.Lookup(name)
		if err != nil {
			return attempt{Fail: fmt.Sprintf("is no field, and no key types %q", r)}
		}
		keys = append(keys, control{key: key})
	}
	if len(keys) > maxKeyedRunes {
		return attempt{Fail: fmt.Sprintf("is no field, so it takes at most %d characters", maxKeyedRunes)}
	}
	sent := p.act(j, func() {
		for _, key := range keys {
			p.send(key, true, 0)
			if !p.isDown(key.id()) {
				p.send(key, false, 0)
			}
		}
	})
	p.awaitInput(p.life)
	return sent
}
