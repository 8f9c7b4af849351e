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
func (p *Page) Settle(ctx context.Context) error {
	ctx, cancel := p.limit(ctx)
	defer cancel()
	return p.settle(ctx)
}

func (p *Page) settle(ctx context.Context) error {
	for round := 0; round < settleRounds; {
		events := p.awaitInput(ctx)
		if events == 0 {
			return nil
		}
		var pressed *[]string
		if err := p.ask(ctx, &pressed, "pressed"); err != nil {
			if _, thrown := errors.AsType[*chrome.ScriptError](err); thrown || ctx.Err() != nil || p.tab.Err() != nil {
				return err
			}
			round++ // the document changed under the question
			continue
		}
		p.mu.Lock()
		current := events == p.input.events // else the answer is out of date
		if current {
			p.correct(pressed)
			round++
		}
		agreed := events == p.input.events
		p.mu.Unlock()
		if agreed {
			break
		}
	}
	return nil
}

// awaitInput waits until the page has handled the input sent so far, and returns how much that was.
func (p *Page) awaitInput(ctx context.Context) (events int) {
	p.mu.Lock()
	events, last := p.input.events, p.input.last
	p.mu.Unlock()
	if events > 0 {
		ctx, cancel := context.WithTimeout(ctx, ackTimeout)
		defer cancel()
		_, _ = last.Wait(ctx) // whoever goes on to ask the page will hear of any failure
	}
	return events
}

// correct sends again what the page has missed. pressed is nil when the focus is in a frame, where the agent
// cannot see; then every release that a dialog may have swallowed is repeated, once. p.mu is held.
func (p *Page) correct(pressed *[]string) {
	in := &p.input
	for id, touched := range in.touched {
		down := p.isDown(id)
		switch {
		case pressed == nil:
			if !down && !in.dialogAt.IsZero() && touched.at.After(in.dialogAt.Add(-dialogLead)) {
				p.send(touched.control, false, 1)
			}
		case !down && slices.Contains(*pressed, id):
			p.send(touched.control, false, 1)
		case down && !slices.Contains(*pressed, id):
			p.holdOf(id).down = false
		}
	}
	in.dialogAt = time.Time{}
	p.pressWanted()
}

// latelyReleased names the controls that the agent should expect to be up. It makes up for a release once two
// beats have named it. Older ones are left out, since a person may be holding them by now. p.mu is held.
func (p *Page) latelyReleased() []string {
	ids := []string{}
	for id, touched := range p.input.touched {
		if !p.isDown(id) && p.stream.count-touched.frame <= 3*beatFrames {
			ids = append(ids, id)
		}
	}
	return ids
}

// settleSoon settles in the background, for as long as that takes. p.mu is held.
func (p *Page) settleSoon() {
	p.input.unsure = true
	if p.input.settling {
		return
	}
	p.input.settling = true
	go func() {
		for p.stillUnsure() {
			_ = p.settle(p.life) // a page that cannot answer holds nothing, or is settled again when it changes
		}
	}()
}

func (p *Page) stillUnsure() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.input.settling, p.input.unsure = p.input.unsure, false
	return p.input.settling
}
