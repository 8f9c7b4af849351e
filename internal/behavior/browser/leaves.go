package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/chromedp/cdproto/runtime"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/behavior/keyboard"
	"github.com/ethogram/ethogram/internal/fault"
)

// maxWait keeps a number of milliseconds from overflowing a Duration.
const maxWait = 24 * time.Hour

func failing(err error) func() (any, error) {
	return func() (any, error) { return nil, err }
}

func (j *job) duration(parameter string) time.Duration {
	ms, _ := j.Number(parameter)
	return time.Duration(min(ms*float64(time.Millisecond), float64(maxWait)))
}

func (t *Tab) keyPress(j *job) func() (any, error) {
	key, err := keyboard.Lookup(j.Text("key"))
	if err != nil {
		return failing(err)
	}
	h := t.want(control{key: key}, j)
	h.repeats = h.repeats || j.Flag("repeat")
	t.pressWanted()
	return func() (any, error) { return nil, t.finishTap(j, h, j.duration("ms")) }
}

// finishTap keeps a job's key or button down for at least the given time, and at least one whole frame.
// A game that checks its input once a frame would miss a shorter press.
// Once the press has been sent, the action has succeeded, even if it is halted.
func (t *Tab) finishTap(j *job, h *hold, least time.Duration) error {
	var refusal error
	err := t.until(j, func() bool {
		refusal = h.refusal
		return j.sent || refusal != nil
	})
	if err == nil && refusal == nil {
		t.keepDown(j, least)
	}
	t.mu.Lock()
	t.disown(func(owner any) bool { return owner == j })
	sent := j.sent
	t.mu.Unlock()
	if !sent {
		return errors.Join(err, refusal)
	}
	t.awaitInput(j.ctx, ackTimeout)
	return nil
}

// keepDown waits for a frame to pass, and for the given time.
func (t *Tab) keepDown(j *job, least time.Duration) {
	if t.stepper != nil {
		var over time.Duration
		_ = t.until(j, func() bool { // a halt ends the wait
			over = cmp.Or(over, t.stepper.now+max(least, 1))
			return t.stepper.now >= over
		})
		return
	}
	long := time.After(least)
	t.awaitInput(j.ctx, ackTimeout)
	_ = t.ask(j.ctx, nil, "nextFrame") // an error means that the document has gone, so the wait is over
	select {
	case <-long:
	case <-j.ctx.Done():
	}
}

func (t *Tab) navigate(j *job) func() (any, error) {
	link := j.Text("url")
	if base, err := url.Parse(t.document.url); err == nil && !IsSample(link) {
		if resolved, err := base.Parse(link); err == nil {
			link = resolved.String()
		}
	}
	if err := t.settings.Allow(link); err != nil {
		refusal := fault.From(err).Message
		t.refuse("navigate: " + refusal)
		return failing(errors.New(refusal))
	}
	return func() (any, error) {
		if err := t.load(j.ctx, link); err != nil {
			return nil, fmt.Errorf("%s: %s", link, fault.From(err).Message)
		}
		return nil, nil
	}
}

func (t *Tab) pageCall(j *job) func() (any, error) {
	name := j.Text("name")
	script := t.script.call("call", name, j.Params["args"])
	if j.Forget {
		t.tell(script)
		return failing(nil)
	}
	reply := chrome.Send(t.session(), runtime.Evaluate, runtime.EvaluateParams{
		Expression: script, AwaitPromise: new(true), ReturnByValue: new(true),
	})
	return func() (any, error) {
		// The handler has been called, so its answer is reported even after a halt. That wait has a limit.
		ctx, cancel := context.WithTimeout(t.life, t.awaitHandler(j, reply.Done()))
		defer cancel()
		value, err := handlerAnswer(reply.Wait(ctx))
		if err != nil {
			return nil, fmt.Errorf("%q: %s", name, reason(err.Error()))
		}
		return value, nil
	}
}

// awaitHandler waits for a handler's answer or a halt, and returns how much longer the answer may take.
func (t *Tab) awaitHandler(j *job, answered <-chan struct{}) time.Duration {
	if t.stepper == nil {
		select {
		case <-answered:
		case <-j.ctx.Done():
		}
		return ackTimeout
	}
	_, _ = t.command(t.life, order{}) // lets a handler that needs no page time answer now
	_ = t.until(j, func() bool {
		select {
		case <-answered:
			return true
		default:
			return false
		}
	})
	return 0
}

func handlerAnswer(reply runtime.EvaluateResult, err error) (any, error) {
	var answer struct {
		attempt
		Value any
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the page went away before it answered: %w", err)
	case reply.ExceptionDetails != nil:
		return nil, chrome.Exception(reply.ExceptionDetails)
	case reply.Result == nil || len(reply.Result.Value) > maxMessageBytes || json.Unmarshal(reply.Result.Value, &answer) != nil:
		return nil, errors.New("its answer cannot be read")
	case answer.Fail != "" || answer.Wait != "":
		return nil, errors.New(answer.Fail + answer.Wait)
	}
	return answer.Value, nil
}
