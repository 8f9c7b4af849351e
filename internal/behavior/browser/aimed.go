package browser

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/chromedp/cdproto/input"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/behavior/keyboard"
)

const (
	maxTextBytes = 64 << 10
	// maxKeyedRunes bounds text that goes key by key, since all of it counts as one action.
	maxKeyedRunes = 256
)

// An attempt is the script's answer on whether an action can go ahead; see Attempt in script/host.d.ts.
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
func waiting(try func(*Tab, *job) attempt) leaf {
	return func(t *Tab, j *job) func() (any, error) {
		deadline := t.pageNow().Add(j.duration("timeout_ms"))
		return func() (any, error) {
			for seen := -1; ; {
				err := t.until(j, func() bool { return t.stream.live && t.stream.count > seen })
				if err != nil {
					return nil, err
				}
				var answer attempt
				if answer, seen, err = t.takeTurn(j, try); err != nil {
					return nil, err
				}
				t.mu.Lock()
				late := t.pageNow().Sub(deadline)
				t.mu.Unlock()
				if answer.Wait == "" || late > 0 && !answer.Unready || late > answerTimeout {
					return nil, t.verdict(j, answer)
				}
			}
		}
	}
}

// takeTurn makes one attempt while no other action can move the pointer or the focus.
// It also returns how many frames there have been.
func (t *Tab) takeTurn(j *job, try func(*Tab, *job) attempt) (attempt, int, error) {
	err := t.until(j, func() bool {
		t.jobs.turn = cmp.Or(t.jobs.turn, j)
		return t.jobs.turn == j
	})
	if err != nil {
		return attempt{}, 0, errHalted
	}
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.jobs.turn = nil
		t.broadcast()
	}()
	t.awaitInput(j.ctx, ackTimeout)
	t.mu.Lock()
	j.acting = j.ctx.Err() == nil
	j.serial, j.dialogs = t.stream.serial, t.input.dialogs
	acting := j.acting
	t.mu.Unlock()
	if !acting {
		return attempt{}, 0, errHalted
	}
	answer := try(t, j)
	t.mu.Lock()
	defer t.mu.Unlock()
	if answer.blocked() {
		j.acting, j.sent = false, false
	}
	return answer, t.stream.count, nil
}

// verdict turns the last attempt into the action's outcome.
func (t *Tab) verdict(j *job, a attempt) error {
	subject := "the target"
	if selector := j.Text("selector"); selector != "" {
		subject = fmt.Sprintf("%q", selector)
	}
	switch {
	case a.Denied != "":
		t.mu.Lock()
		defer t.mu.Unlock()
		t.refuse(j.Name + ": " + a.Denied)
		return errors.New(reason(a.Denied))
	case a.Fail != "":
		return fmt.Errorf("%s %s", subject, reason(a.Fail))
	case a.Wait != "":
		return fmt.Errorf("%s %s, after waiting %d ms", subject, reason(a.Wait), j.duration("timeout_ms").Milliseconds())
	}
	return nil
}

// aim asks the script. A halt does not cut it short, because the answer may be that the action is done.
func (t *Tab) aim(method string, args ...any) (answer attempt) {
	if err := t.ask(t.life, &answer, method, args...); err != nil {
		return attempt{Wait: "could not be looked for: " + err.Error(), Unready: true}
	}
	return answer
}

func (t *Tab) aimPointer(j *job, click bool) attempt {
	x, given := j.Number("x")
	y, _ := j.Number("y")
	t.mu.Lock()
	free, middle := len(t.settings.DeniedSelectors) == 0, t.input.middle
	t.mu.Unlock()
	if given && !click && free && min(x, y) >= 0 && x < 2*middle.X && y < 2*middle.Y {
		return attempt{point: point{x, y}} // the page would have nothing to add
	}
	target := map[string]any{}
	for _, name := range []string{"selector", "x", "y"} {
		if value, given := j.Params[name]; given {
			target[name] = value
		}
	}
	return t.aim("aimPointer", target, click)
}

// act sends a job's input, with t.mu held, unless the job has been halted or the page has changed since it aimed.
func (t *Tab) act(j *job, send func()) attempt {
	t.mu.Lock()
	defer t.mu.Unlock()
	if j.ctx.Err() != nil || !t.stream.live || j.serial != t.stream.serial {
		return interrupted
	}
	send()
	return attempt{}
}

// outcome ends the script's aim, and says whether the input that was sent reached its element.
func (t *Tab) outcome(j *job, sent attempt, unseen attempt) attempt {
	t.awaitInput(t.life, ackTimeout)
	var ended struct{ Outcome, Denied string }
	_ = t.ask(t.life, &ended, "takeOutcome") // with no answer, the input has taken the page elsewhere
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case sent.blocked():
		return sent
	case ended.Denied != "":
		return attempt{Denied: ended.Denied}
	case ended.Outcome == "missed":
		return attempt{Wait: "was covered or moved just as the input arrived"}
	case ended.Outcome == "unseen" && t.input.dialogs != j.dialogs:
		return attempt{Wait: "was behind a dialog"}
	case ended.Outcome == "unseen":
		return unseen
	}
	return attempt{}
}

func (t *Tab) click(j *job) attempt {
	at := t.aimPointer(j, true)
	if at.blocked() {
		return at
	}
	button := control{button: j.Text("button")}
	count, _ := j.Number("count")
	var sent attempt
	for clicks := int64(1); clicks <= int64(count); clicks++ {
		this := t.clickOnce(j, button, at, clicks)
		if clicks == 1 {
			sent = this // after the first, the click has happened and must not be tried again
		}
		if this.blocked() {
			break
		}
	}
	// The script sees no event that goes to a frame inside the page, so an unseen click is a click.
	return t.outcome(j, sent, attempt{})
}

func (t *Tab) clickOnce(j *job, button control, at attempt, clicks int64) attempt {
	var h *hold
	sent := t.act(j, func() {
		if t.holdOf(button.id()) != nil {
			return
		}
		t.movePointer(at.point)
		j.sent = false
		h = t.want(button, j)
		h.clicks, h.vetted = clicks, true
		t.pressWanted()
		if j.sent && !at.Polled {
			t.disown(func(owner any) bool { return owner == j })
		}
	})
	switch {
	case sent.blocked():
		return sent
	case h == nil:
		return attempt{Wait: "cannot be clicked while mouse_hold has the " + button.button + " button down"}
	case at.Polled || !t.hasSent(j):
		if t.finishTap(j, h, 0) != nil {
			return interrupted
		}
	}
	return attempt{}
}

func (t *Tab) hasSent(j *job) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return j.sent
}

func (t *Tab) mouseMove(j *job) attempt {
	at := t.aimPointer(j, false)
	if at.blocked() {
		return at
	}
	return t.act(j, func() {
		t.movePointer(at.point)
		t.sendMove()
	})
}

func (t *Tab) scroll(j *job) attempt {
	at := t.aimPointer(j, false)
	dx, _ := j.Number("dx")
	dy, _ := j.Number("dy")
	if at.blocked() || dx == 0 && dy == 0 {
		return at // aiming has scrolled the element into view
	}
	sent := t.act(j, func() {
		t.movePointer(at.point)
		t.sendMove()
		t.sendWheel(dx, dy)
	})
	t.awaitInput(j.ctx, ackTimeout)
	// The wheel is acknowledged before the page has moved. The scroll is over once real frames find nothing moving.
	_ = t.ask(j.ctx, nil, "scrollEnd") // a document that has gone has stopped
	return sent
}

func (t *Tab) selectOption(j *job) attempt {
	return t.aim("chooseOption", j.Text("selector"), j.Text("value"))
}

func (t *Tab) typeText(j *job) attempt {
	text := j.Text("text")
	if len(text) > maxTextBytes {
		return attempt{Fail: fmt.Sprintf("cannot take %d bytes of text; the limit is %d", len(text), maxTextBytes)}
	}
	field := t.aim("aimText", j.Text("selector"), text, j.Flag("append"))
	switch {
	case field.blocked() || field.Enter == "":
		return field
	case field.Enter == "keys":
		return t.typeKeys(j, text)
	}
	// Text goes in as one edit, so a pop-up that takes the focus cannot be left with half of it.
	sent := t.act(j, func() {
		if text == "" {
			erase, _ := keyboard.Lookup("Delete") // the layout has it
			t.send(control{key: erase}, true, 0)
			t.send(control{key: erase}, false, 0)
			return
		}
		t.input.note(chrome.Send(t.session, input.InsertText, input.InsertTextParams{Text: text}))
	})
	return t.outcome(j, sent, attempt{Wait: "lost the focus just as the text arrived"})
}

// typeKeys types for a page that has no field but listens for keys.
func (t *Tab) typeKeys(j *job, text string) attempt {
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
	sent := t.act(j, func() {
		for _, key := range keys {
			t.send(key, true, 0)
			if !t.isDown(key.id()) {
				t.send(key, false, 0)
			}
		}
	})
	t.awaitInput(t.life, ackTimeout)
	return sent
}
