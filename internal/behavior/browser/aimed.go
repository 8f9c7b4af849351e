package browser

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
)

// An attempt is the script's answer on whether an action can go ahead; see Attempt in script/host.d.ts.
type attempt struct {
	Wait, Fail, Denied string
	Unready            bool // the page could not be tried at all, so Wait says nothing about the element
	Missing            bool
	point
	Polled bool
	Enter  string
	Into   *entry

	Value   any
	Visible bool
	Text    string

	selector string // the locator of the element, if there is one
	in       realm  // the document that answered
	route    []hop  // the iframes that lead from the top document to that one
}

func (a attempt) blocked() bool { return a.Wait+a.Fail+a.Denied != "" }

var (
	// interrupted is the answer when the page changed between aiming and acting, and nothing was sent.
	interrupted = attempt{Wait: "is on a page that is changing", Unready: true}
	navigated   = attempt{Fail: "was in a frame that navigated in the middle of the action"}
)

// waiting makes a leaf that calls try once a frame, until try stops answering Wait or the leaf's timeout_ms is over.
func waiting(try func(*Tab, *job) attempt) leaf {
	return func(t *Tab, j *job) func() (any, error) {
		began := t.pageNow()
		return func() (any, error) { return t.keepTrying(j, began, try) }
	}
}

func (t *Tab) keepTrying(j *job, began time.Time, try func(*Tab, *job) attempt) (any, error) {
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
		late := t.pageNow().Sub(began) - j.duration("timeout_ms")
		t.mu.Unlock()
		if answer.Wait == "" || late > 0 && !answer.Unready || late > answerTimeout {
			return answer.Value, t.verdict(j, answer)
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
	j.serial, j.dialogs, j.document = t.stream.serial, t.input.dialogs, t.document.serial
	acting := j.acting
	t.mu.Unlock()
	if !acting {
		return attempt{}, 0, errHalted
	}
	answer := try(t, j)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.disown(j.owns)
	if answer.blocked() {
		j.acting, j.sent = false, false
	}
	return answer, t.stream.count, nil
}

// verdict turns the last attempt into the action's outcome.
func (t *Tab) verdict(j *job, a attempt) error {
	subject, selector := "the target", cmp.Or(a.selector, j.Text("selector"))
	if selector != "" {
		subject = fmt.Sprintf("%q", reason(selector))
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
		var nearest string
		if a.Missing {
			nearest = t.nearest(j.ctx, selector)
		}
		return fmt.Errorf("%s %s, after waiting %d ms%s", subject, reason(a.Wait), j.duration("timeout_ms").Milliseconds(), nearest)
	}
	return nil
}

// aim asks the script about an element. A halt does not cancel the call, because some calls carry out the action.
func (t *Tab) aim(method, selector string, args ...any) attempt {
	return t.find(t.life, method, selector, args...)
}

// act sends a job's input, with t.mu held, unless the job has been halted or the page has changed since it aimed.
func (t *Tab) act(j *job, aimed attempt, send func()) attempt {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case j.ctx.Err() != nil || !t.stream.live || j.serial != t.stream.serial:
		return interrupted
	case t.frameOf(aimed.in) == "":
		return navigated
	}
	send()
	return attempt{}
}

// goOn is like act, for an action that has begun and cannot be tried again. It waits out a dialog or a stall.
func (t *Tab) goOn(j *job, aimed attempt, send func()) attempt {
	for {
		var same bool
		err := t.until(j, func() bool {
			j.serial, same = t.stream.serial, j.document == t.document.serial
			return t.stream.live || !same
		})
		switch {
		case err != nil || j.ctx.Err() != nil:
			return attempt{Fail: "was halted"}
		case !same:
			return attempt{Fail: "was on a page that navigated in the middle of the action"}
		}
		if sent := t.act(j, aimed, send); sent.Wait == "" {
			return sent
		}
	}
}

// outcome says whether the input that was sent reached its element. It also ends the script's watch on that input,
// in the element's document and in those around it. If the script saw no event, outcome returns unseen.
func (t *Tab) outcome(j *job, aimed, sent, unseen attempt) attempt {
	t.awaitInput(t.life, ackTimeout)
	type ending struct{ Outcome, Denied string }
	var ended ending
	_ = t.askIn(t.life, aimed.in, &ended, "takeOutcome") // an error means that the input made the page navigate
	for _, through := range aimed.route {
		var around ending
		if _ = t.askIn(t.life, through.in, &around, "takeOutcome"); around.Outcome == "missed" || around.Denied != "" {
			ended = around
		}
	}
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

func (t *Tab) selectOptions(j *job) attempt {
	return t.aim("chooseOptions", j.Text("selector"), j.Texts("value"))
}

func (t *Tab) read(j *job) attempt {
	reading, err := behavior.ReadingOf(j.Params)
	if err != nil {
		return attempt{Fail: err.Error()}
	}
	return t.find(j.ctx, "read", reading.Selector, reading)
}
