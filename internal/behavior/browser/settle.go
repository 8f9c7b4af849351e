package browser

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
)

const (
	// ackTimeout bounds the wait for an input's acknowledgement, which a native menu or drag can withhold.
	ackTimeout = 3 * time.Second
	// settleRounds is enough for a release that a dialog swallowed. Beyond it, a person is holding the key.
	settleRounds = 4
	// dialogLead is how long before we hear of a dialog it may have begun to swallow input.
	dialogLead = time.Second
)

// Settle returns once the page agrees on what is down. A release that it missed is sent again.
func (t *Tab) Settle(ctx context.Context) error {
	ctx, cancel := t.limit(ctx)
	defer cancel()
	return t.settle(ctx)
}

func (t *Tab) settle(ctx context.Context) error {
	for round := 0; round < settleRounds; {
		events := t.awaitInput(ctx)
		if events == 0 {
			return nil
		}
		var pressed *[]string
		if err := t.ask(ctx, &pressed, "pressed"); err != nil {
			if _, thrown := errors.AsType[*chrome.ScriptError](err); thrown || ctx.Err() != nil || t.session.Err() != nil {
				return err
			}
			round++ // the document changed under the question
			continue
		}
		t.mu.Lock()
		current := events == t.input.events // else the answer is out of date
		if current {
			t.correct(pressed)
			round++
		}
		agreed := events == t.input.events
		t.mu.Unlock()
		if agreed {
			break
		}
	}
	return nil
}

// awaitInput waits until the page has handled the input sent so far, and returns how much that was.
func (t *Tab) awaitInput(ctx context.Context) (events int) {
	t.mu.Lock()
	events, last := t.input.events, t.input.last
	t.mu.Unlock()
	if events > 0 {
		ctx, cancel := context.WithTimeout(ctx, ackTimeout)
		defer cancel()
		_, _ = last.Wait(ctx) // whoever goes on to ask the page will hear of any failure
	}
	return events
}

// correct sends again what the page has missed. pressed is nil when the focus is in a frame, where the script
// cannot see; then every release that a dialog may have swallowed is repeated, once. t.mu is held.
func (t *Tab) correct(pressed *[]string) {
	in := &t.input
	for id, touched := range in.touched {
		down := t.isDown(id)
		switch {
		case pressed == nil:
			if !down && !in.dialogAt.IsZero() && touched.at.After(in.dialogAt.Add(-dialogLead)) {
				t.send(touched.control, false, 1)
			}
		case !down && slices.Contains(*pressed, id):
			t.send(touched.control, false, 1)
		case down && !slices.Contains(*pressed, id):
			t.holdOf(id).down = false
		}
	}
	in.dialogAt = time.Time{}
	t.pressWanted()
}

// latelyReleased names the controls that the script should expect to be up. It makes up for a release once two
// beats have named it. Older ones are left out, since a person may be holding them by now. t.mu is held.
func (t *Tab) latelyReleased() []string {
	ids := []string{}
	for id, touched := range t.input.touched {
		if !t.isDown(id) && t.stream.count-touched.frame <= 3*beatFrames {
			ids = append(ids, id)
		}
	}
	return ids
}

// settleSoon settles in the background, for as long as that takes. t.mu is held.
func (t *Tab) settleSoon() {
	t.input.unsure = true
	if t.input.settling {
		return
	}
	t.input.settling = true
	go func() {
		for t.stillUnsure() {
			_ = t.settle(t.life) // a page that cannot answer holds nothing, or is settled again when it changes
		}
	}()
}

func (t *Tab) stillUnsure() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.input.settling, t.input.unsure = t.input.unsure, false
	return t.input.settling
}
