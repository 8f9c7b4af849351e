package browser

import (
	"math"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
)

// liftPixels is a move long enough for browsers and libraries to treat a press as a drag.
const liftPixels = 12

// drag presses at one spot, moves to another a step in each frame, and lets go there.
func (t *Tab) drag(j *job) attempt {
	from := t.aimPointer(j, j.target(), toLift)
	if from.blocked() {
		return from.attempt
	}
	// The end is found before the press if possible, because a sortable list moves its items during a drag.
	end := j.spot("to", "to_x", "to_y")
	if end == (spot{}) {
		end.at = new(from.plus(j.delta(), 1))
	}
	to := t.aimPointer(j, end, toPeek)
	if to.Missing || to.Unready || to.blocked() && to.Wait == "" {
		return to.attempt
	}
	h, pressed := t.grab(j)
	if pressed.blocked() {
		return pressed
	}
	if end.selector != "" && !to.blocked() {
		to = t.followShift(to)
	}
	moved := attempt{}
	if to.blocked() {
		to, moved = t.findDrop(j, h, from, end)
	}
	if !moved.blocked() {
		moved = t.glide(j, h, from, to.point)
	}
	if !moved.blocked() {
		moved = t.checkLanding(&to.point)
	}
	if moved.blocked() {
		t.putBack(j, h, from)
	}
	t.mu.Lock()
	t.disown(func(owner any) bool { return owner == j })
	t.mu.Unlock()
	t.awaitInput(t.life, ackTimeout)
	if moved.Wait != "" { // the page has seen the press, so the drag is not tried again
		moved.Fail, moved.Wait = moved.Wait, ""
	}
	return moved
}

// grab presses the button on the job's target, and keeps it down.
func (t *Tab) grab(j *job) (h *hold, _ attempt) {
	a := t.aimPointer(j, j.target(), toClick)
	if a.blocked() {
		return nil, a.attempt
	}
	sent := t.hover(j, a)
	if !sent.blocked() {
		sent = t.act(j, a.attempt, func() { h = t.pressButton(j, a.point, 1) })
	}
	switch {
	case sent.blocked():
	case h == nil:
		sent = j.buttonTaken()
	case t.until(j, func() bool { return j.sent }) != nil:
		sent = interrupted
	}
	if sent = t.outcome(j, a.attempt, sent, attempt{}); !sent.blocked() {
		t.keepDown(j, 0)
	}
	return h, sent
}

// followShift moves the end of a drag with its element, if the press has changed the page's layout.
func (t *Tab) followShift(to aim) aim {
	var shift point
	_ = t.askIn(t.life, to.in, &shift, "dropShift") // the next move finds out if the document has gone
	to.point = to.plus(shift, 1)
	t.mu.Lock()
	defer t.mu.Unlock()
	if shift != (point{}) && t.input.inViewport(to.point) != to.point {
		to.Wait = "has left the viewport" // so findDrop scrolls to it
	}
	return to
}

// findDrop looks for an end that shows only during a drag, or that must be scrolled to.
func (t *Tab) findDrop(j *job, h *hold, from aim, end spot) (to aim, _ attempt) {
	t.mu.Lock()
	deadline, lifted := t.pageNow().Add(j.duration("timeout_ms")), t.input.inViewport(from.plus(point{1, 1}, liftPixels))
	t.mu.Unlock()
	for {
		if moved := t.dragTo(j, h, from, lifted); moved.blocked() {
			return to, moved
		}
		to = t.aimPointer(j, end, toDrop)
		t.mu.Lock()
		late := t.pageNow().After(deadline)
		t.mu.Unlock()
		if to.Wait == "" || late {
			return to, to.attempt
		}
	}
}

func (t *Tab) glide(j *job, h *hold, from aim, to point) attempt {
	t.mu.Lock()
	start := t.position()
	t.mu.Unlock()
	steps, _ := j.Number("steps")
	// The last point is sent twice: the browser's own drag only enters a target on the first move over it.
	for step := 1.0; step <= steps+1; step++ {
		if moved := t.dragTo(j, h, from, start.plus(to.plus(start, -1), math.Min(step/steps, 1))); moved.blocked() {
			return moved
		}
	}
	return attempt{}
}

// dragTo moves the held button, and lets a frame pass.
func (t *Tab) dragTo(j *job, h *hold, from aim, to point) attempt {
	var down bool
	moved := t.goOn(j, from.attempt, func() {
		if down = h.down; down {
			t.input.at, t.input.unsent = &to, true
			t.sendMove()
			t.input.last = t.input.moving
		}
	})
	switch {
	case moved.blocked():
		return moved
	case !down:
		return attempt{Fail: "was let go in the middle of the drag, because the page stopped drawing"}
	}
	t.keepDown(j, 0)
	return attempt{}
}

// putBack moves the pointer back to the start of a drag that cannot be finished. The release then drops nothing elsewhere.
func (t *Tab) putBack(j *job, h *hold, from aim) {
	t.act(j, from.attempt, func() {
		if h.down {
			t.cancelDrag()
			t.moveNow(from.point)
		}
	})
}

// cancelDrag ends the browser's own drag and drop, if there is one, as Escape would. t.mu is held.
func (t *Tab) cancelDrag() { chrome.Send(t.session(), input.CancelDragging, cdp.Empty{}) }
