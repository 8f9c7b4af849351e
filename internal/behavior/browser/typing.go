package browser

import (
	"fmt"
	"strings"

	"github.com/chromedp/cdproto/input"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/behavior/keyboard"
)

const (
	maxTextBytes = 64 << 10
	// maxKeyedRunes bounds text that goes key by key, since all of it counts as one action.
	maxKeyedRunes = 256
)

// The text may be a secret, so no message here quotes any of it.

func (t *Tab) typeText(j *job) attempt {
	text := j.Text("text")
	if len(text) > maxTextBytes {
		return attempt{Fail: fmt.Sprintf("cannot take %d bytes of text; the limit is %d", len(text), maxTextBytes)}
	}
	keys, untypable := keysFor(text)
	keyed := j.Flag("keys") || j.duration("delay_ms") > 0
	if keyed && untypable.blocked() {
		return untypable
	}
	typing := map[string]any{"text": text, "append": j.Flag("append"), "keys": keyed}
	var field attempt
	if selector := j.Text("selector"); selector != "" {
		field = t.aim("aimText", selector, typing)
	} else {
		field = t.reach(t.life, "aimText", nil, typing)
	}
	switch {
	case field.blocked() || field.Enter == "":
		return field
	case field.Enter == "keys" && untypable.blocked():
		return attempt{Fail: "is no field, so it " + untypable.Fail}
	case field.Enter == "keys" || keyed && text != "":
		return t.typeKeys(j, field, keys)
	}
	// Text goes in as one edit, so a pop-up that takes the focus cannot be left with half of it.
	sent := t.act(j, field, func() {
		if text == "" {
			erase, _ := keyboard.Lookup("Delete") // the keyboard layout has this key
			t.tap(control{key: erase})
			return
		}
		t.input.note(chrome.Send(t.session(), input.InsertText, input.InsertTextParams{Text: text}))
	})
	return t.outcome(j, field, sent, attempt{Wait: "lost the focus just as the text arrived"})
}

func keysFor(text string) (keys []control, _ attempt) {
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		name, special := map[rune]string{'\n': "Enter", '\t': "Tab"}[r]
		if !special {
			name = string(r)
		}
		key, err := keyboard.Lookup(name)
		switch {
		case err != nil:
			return nil, attempt{Fail: fmt.Sprintf("takes the text key by key, and no key types its character number %d", len(keys)+1)}
		case len(keys) == maxKeyedRunes:
			return nil, attempt{Fail: fmt.Sprintf("takes at most %d characters key by key", maxKeyedRunes)}
		}
		keys = append(keys, control{key: key})
	}
	return keys, attempt{}
}

// typeKeys presses a key for each character. After the first key, the keys go wherever the page puts the focus.
// For example, a form for a one-time code moves the focus to its next box after each digit.
func (t *Tab) typeKeys(j *job, field attempt, keys []control) attempt {
	for i, key := range keys {
		if delay := j.duration("delay_ms"); delay > 0 && i > 0 {
			t.keepDown(j, delay)
		}
		sent := t.checkLanding(nil)
		switch {
		case i == 0 && !sent.blocked():
			sent = t.act(j, field, func() { t.tap(key) })
		case i > 0 && sent.Denied == "":
			sent = t.goOn(j, field, func() { t.tap(key) })
		}
		if i == 0 {
			sent = t.outcome(j, field, sent, attempt{})
		}
		if sent.blocked() {
			return sent
		}
		t.awaitInput(t.life, ackTimeout)
	}
	return attempt{}
}

// tap presses a key and releases it at once. A key that the tree holds is not released. t.mu is held.
func (t *Tab) tap(key control) {
	t.send(key, true, 0)
	if !t.isDown(key.id()) {
		t.send(key, false, 0)
	}
}
