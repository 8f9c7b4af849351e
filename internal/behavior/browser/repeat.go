package browser

import (
	"slices"
	"time"

	"github.com/chromedp/cdproto/input"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
)

// A held key repeats as it does with the usual settings of a desktop.
const (
	repeatDelay    = 500 * time.Millisecond
	repeatInterval = time.Second / 30
)

// repeatKey sends another keydown of the last key that went down, if its leaf asked for that and one is due.
// It is called on each frame, so a page that stops drawing gets no backlog. t.mu is held.
func (t *Tab) repeatKey() {
	for _, h := range slices.Backward(t.input.holds) {
		if h.down && h.button == "" && h.key.Modifier == 0 {
			t.repeat(h)
			return
		}
	}
}

func (t *Tab) repeat(h *hold) {
	now := t.pageNow()
	if !h.repeats || h.refusal != nil || now.Before(h.repeatAt) {
		return
	}
	if len(t.plan.Denied) > 0 && !h.vetted {
		t.startVetting(h)
		return
	}
	h.vetted = false // a repeated Tab moves the focus
	if h.repeatAt = h.repeatAt.Add(repeatInterval); h.repeatAt.Before(now) {
		h.repeatAt = now.Add(repeatInterval)
	}
	event := chrome.KeyEvent(h.key, true, t.modifiers())
	event.AutoRepeat, event.Key = new(true), t.input.touched[h.id()].name
	t.input.note(chrome.Send(t.session(), input.DispatchKeyEvent, event))
}
