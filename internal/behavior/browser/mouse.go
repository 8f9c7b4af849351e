package browser

import (
	"cmp"
	"slices"

	"github.com/ethogram/ethogram/internal/behavior/keyboard"
)

// A purpose is why the pointer goes somewhere; see Purpose in script/host.d.ts.
type purpose string

const (
	toClick purpose = "click"
	toHover purpose = "hover"
	toLift  purpose = "lift"
	toPeek  purpose = "peek"
	toDrop  purpose = "drop"
)

// hoverTries is how many times the pointer is moved to a point in an iframe before the attempt is given up.
const hoverTries = 5

// A spot is where an action wants the pointer: an element, a point of an element, or a point of the viewport.
// The zero spot is the middle of the viewport.
type spot struct {
	selector string
	at       *point
}

func (j *job) spot(selector, x, y string) spot {
	s := spot{selector: j.Text(selector)}
	if across, given := j.Number(x); given {
		down, _ := j.Number(y)
		s.at = &point{across, down}
	}
	return s
}

func (j *job) target() spot { return j.spot("selector", "x", "y") }

func (j *job) delta() point {
	dx, _ := j.Number("dx")
	dy, _ := j.Number("dy")
	return point{dx, dy}
}

// An aim says where the pointer must go: in the top document, and in the element's own.
type aim struct {
	attempt
	inner point
}

// aimPointer finds the point for a spot. After an aim for a click that is not blocked, the caller must call outcome.
func (t *Tab) aimPointer(j *job, s spot, why purpose) aim {
	t.mu.Lock()
	free, middle := len(t.plan.Denied) == 0, t.input.middle
	t.mu.Unlock()
	var a aim
	switch {
	case s.selector != "":
		a.attempt = t.aim("aimAtElement", s.selector, why, s.at)
	case s.at == nil:
		a.attempt = t.reach(t.life, "aimAtPoint", struct{}{}, why)
	case why != toClick && why != toLift && free && min(s.at.X, s.at.Y) >= 0 && s.at.X < 2*middle.X && s.at.Y < 2*middle.Y:
		a.attempt = attempt{point: *s.at, in: t.top()} // the point needs no check, so the page is not asked
	default:
		a.attempt = t.reach(t.life, "aimAtPoint", s.at, why)
	}
	if a.blocked() {
		return a
	}
	a.inner = a.point
	obstacle := t.leaveFrames(&a, why)
	if !obstacle.blocked() {
		obstacle = t.checkLanding(&a.point)
	}
	if obstacle.blocked() {
		obstacle.selector = s.selector
		a.attempt = t.outcome(j, a.attempt, obstacle, attempt{})
	}
	return a
}

// leaveFrames converts a point in an iframe to the top document's coordinates.
func (t *Tab) leaveFrames(a *aim, why purpose) attempt {
	for _, through := range slices.Backward(a.route) {
		var outer attempt
		if t.askIn(t.life, through.in, &outer, "throughFrame", through.frame, a.point, why) != nil {
			return navigated
		}
		if outer.blocked() {
			return outer
		}
		a.point = outer.point
	}
	return attempt{}
}

// hover moves the pointer to an element in an iframe, and waits until that iframe has seen the move.
func (t *Tab) hover(j *job, a aim) attempt {
	if len(a.route) == 0 {
		return attempt{}
	}
	for range hoverTries {
		var moved <-chan struct{}
		sent := t.act(j, a.attempt, func() {
			t.input.at, t.input.unsent = &a.point, true
			t.sendMove()
			moved = t.input.moving
		})
		if sent.blocked() {
			return sent
		}
		awaitAck(j.ctx, moved, ackTimeout)
		var arrived bool
		if t.askIn(t.life, a.in, &arrived, "pointerArrived", a.inner) != nil {
			return navigated
		}
		if arrived {
			return attempt{}
		}
	}
	return attempt{Wait: "is in a frame that the pointer does not reach"}
}

// A chord is the owner of a job's modifier keys. It is separate from the job because the keys stay down
// while the button goes up and down, as in a double click.
type chord struct{ *job }

// holdModifiers presses a job's modifier keys until its attempt is over. t.mu is held.
func (t *Tab) holdModifiers(j *job) {
	for _, name := range j.Texts("modifiers") {
		key, _ := keyboard.Lookup(name) // it was checked as a parameter
		t.want(control{key: key}, chord{j}).vetted = true
	}
	t.pressWanted()
}

func (t *Tab) click(j *job) attempt {
	a := t.aimPointer(j, j.target(), toClick)
	if a.blocked() {
		return a.attempt
	}
	count, _ := j.Number("count") // upload has none, and clicks once
	sent := t.hover(j, a)
	if !sent.blocked() {
		sent = t.clickOnce(j, a, 1)
	}
	// Once the first click is sent, the action must not be tried again. So a later click's failure is ignored.
	for clicks, last := int64(2), sent; clicks <= int64(count) && !last.blocked(); clicks++ {
		last = t.clickOnce(j, a, clicks)
	}
	// The script does not see events that go into an iframe. So a click that it did not see counts as done.
	return t.outcome(j, a.attempt, sent, attempt{})
}

// pressButton puts a job's button down at a point. It returns nil if the tree is holding that button. t.mu is held.
func (t *Tab) pressButton(j *job, at point, clicks int64) *hold {
	button := control{button: cmp.Or(j.Text("button"), "left")}
	if t.holdOf(button.id()) != nil {
		return nil
	}
	t.holdModifiers(j)
	if !t.input.locked { // under pointer lock, a move would turn the game's view
		t.movePointer(at)
	}
	j.sent = false
	h := t.want(button, j)
	h.clicks, h.vetted = clicks, true
	t.pressWanted()
	return h
}

func (j *job) buttonTaken() attempt {
	return attempt{Wait: "cannot be clicked while mouse_hold has the " + cmp.Or(j.Text("button"), "left") + " button down"}
}

func (t *Tab) clickOnce(j *job, a aim, clicks int64) attempt {
	var h *hold
	var over bool
	sent := t.act(j, a.attempt, func() {
		h = t.pressButton(j, a.point, clicks)
		if over = j.sent && !a.Polled; over {
			t.disown(func(owner any) bool { return owner == j })
		}
	})
	switch {
	case sent.blocked():
		return sent
	case h == nil:
		return j.buttonTaken()
	case !over && t.finishTap(j, h, 0) != nil:
		return interrupted
	}
	return attempt{}
}

func (t *Tab) mouseMove(j *job) attempt {
	if s := j.target(); s != (spot{}) {
		a := t.aimPointer(j, s, toHover)
		if a.blocked() {
			return a.attempt
		}
		if arrived := t.hover(j, a); arrived.blocked() {
			return arrived
		}
		return t.act(j, a.attempt, func() { t.moveNow(a.point) })
	}
	t.mu.Lock()
	to := t.position().plus(j.delta(), 1)
	if !t.input.locked {
		to = t.input.inViewport(to)
	}
	t.mu.Unlock()
	if landing := t.checkLanding(&to); landing.blocked() {
		return landing
	}
	return t.act(j, attempt{in: t.top()}, func() { t.moveNow(to) })
}

func (t *Tab) scroll(j *job) attempt {
	a, by := t.aimPointer(j, j.target(), toHover), j.delta()
	if a.blocked() || by == (point{}) {
		return a.attempt // aiming has scrolled the element into view
	}
	if arrived := t.hover(j, a); arrived.blocked() {
		return arrived
	}
	_ = t.askIn(t.life, a.in, nil, "watchScroll", a.inner, by.X, by.Y) // act finds out if the document has gone
	sent := t.act(j, a.attempt, func() {
		if !t.input.locked {
			t.moveNow(a.point)
		}
		t.sendWheel(by.X, by.Y)
	})
	if !sent.blocked() {
		t.awaitInput(j.ctx, ackTimeout)
		_ = t.askIn(j.ctx, a.in, nil, "scrollEnd") // an error means that the document has gone, so the scroll is over
	}
	return sent
}
