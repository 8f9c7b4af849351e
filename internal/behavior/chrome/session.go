package chrome

import (
	"context"
	"errors"
	"slices"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// Why a session ends.
var (
	errBrowserGone = errors.New("the browser was closed or killed")
	errTabClosed   = errors.New("the tab was closed")
)

// A Session sends commands to the browser itself or to one of its tabs, and hears their events.
type Session struct {
	browser  *Browser
	id       target.SessionID
	life     context.Context // ends with the session; its cause says why
	end      context.CancelCauseFunc
	handlers []*func(Event) // guarded by browser.mu, and replaced rather than changed
}

// Child returns a session that the browser has started under this one, and that ends with it.
func (s *Session) Child(id target.SessionID) *Session {
	child := &Session{browser: s.browser, id: id}
	child.life, child.end = context.WithCancelCause(s.life)
	s.browser.mu.Lock()
	defer s.browser.mu.Unlock()
	s.browser.sessions[id] = child
	return child
}

// Detach ends the session, and with it whatever it has switched on in its tab.
func (s *Session) Detach(ctx context.Context) error {
	_, err := Call(ctx, s.browser.Session, target.DetachFromTarget, target.DetachFromTargetParams{SessionID: s.id})
	return err
}

// Listen adds a function that hears the session's events, in order. It runs on the goroutine that
// reads from the browser, so it may Send but must not wait for a reply.
func (s *Session) Listen(handler func(Event)) (stop func()) {
	s.browser.mu.Lock()
	defer s.browser.mu.Unlock()
	s.handlers = append(slices.Clip(s.handlers), &handler)
	return func() {
		s.browser.mu.Lock()
		defer s.browser.mu.Unlock()
		s.handlers = slices.DeleteFunc(slices.Clone(s.handlers), func(other *func(Event)) bool { return other == &handler })
	}
}

// Done is closed when the tab or the browser is gone.
func (s *Session) Done() <-chan struct{} { return s.life.Done() }

// Err says why Done is closed, and is nil before.
func (s *Session) Err() error { return context.Cause(s.life) }

// A Reply is the answer to a command, still to come.
type Reply[R any] struct {
	*pending
}

type pending struct {
	session *Session
	done    chan struct{}
	result  jsonv2.Value
	err     error
}

// Send queues a command and returns at once. Commands reach the browser in the order they were sent.
func Send[P, R any](s *Session, command cdp.Command[P, R], params P) Reply[R] {
	p := &pending{session: s, done: make(chan struct{})}
	encoded, err := jsonv2.Marshal(params, chromedp.DefaultMarshalOptions)
	if err == nil {
		err = s.browser.enqueue(&cdproto.Message{SessionID: s.id, Method: cdproto.MethodType(command.Method), Params: encoded}, p)
	}
	if err != nil {
		p.err = err
		close(p.done)
	}
	return Reply[R]{p}
}

// Call sends a command and waits for its reply.
func Call[P, R any](ctx context.Context, s *Session, command cdp.Command[P, R], params P) (R, error) {
	return Send(s, command, params).Wait(ctx)
}

// Done is closed once the command has been answered or its session has ended.
func (r Reply[R]) Done() <-chan struct{} { return r.done }

// Wait returns the command's result. Giving up on it does not withdraw the command.
func (r Reply[R]) Wait(ctx context.Context) (R, error) {
	var result R
	select {
	case <-ctx.Done():
	case <-r.done:
	}
	select {
	case <-r.done: // an answer that is there counts, even if ctx has ended
	default:
		return result, context.Cause(ctx)
	}
	if r.err != nil {
		return result, r.err
	}
	err := jsonv2.Unmarshal(r.result, &result, chromedp.DefaultUnmarshalOptions)
	return result, err
}

// An Event is a message from the browser that is not a reply. Its parameters are decoded only by [As].
type Event struct {
	method string
	params jsonv2.Value
}

// As decodes the event if it is of the given kind.
func As[E any](event Event, kind cdp.Event[E]) (E, bool) {
	var decoded E
	if event.method != kind.Method {
		return decoded, false
	}
	ok := len(event.params) == 0 || jsonv2.Unmarshal(event.params, &decoded, chromedp.DefaultUnmarshalOptions) == nil
	return decoded, ok
}
