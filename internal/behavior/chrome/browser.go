package chrome

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// A Browser is a connection to a browser that Launch started or that Connect reached.
type Browser struct {
	// Session addresses the browser itself, as opposed to one of its tabs.
	*Session

	transport chromedp.Transport
	process   *process // nil unless we started the browser
	queued    chan struct{}

	holding sync.Once
	held    Reply[cdp.Empty]
	claims  sync.Map // of new tabs, by target.ID

	mu       sync.Mutex
	lastID   int64
	outbox   []*cdproto.Message
	waiting  map[int64]*pending
	sessions map[target.SessionID]*Session
}

func newBrowser(transport chromedp.Transport) *Browser {
	b := &Browser{
		transport: transport,
		queued:    make(chan struct{}, 1),
		waiting:   map[int64]*pending{},
	}
	b.Session = &Session{browser: b}
	b.life, b.end = context.WithCancelCause(context.Background())
	b.sessions = map[target.SessionID]*Session{"": b.Session}
	go b.read()
	go b.write()
	return b
}

// NewTab opens a blank tab in a window of its own, since a tab behind another one gets no animation frames.
func (b *Browser) NewTab(ctx context.Context) (target.ID, error) {
	created, err := Call(ctx, b.Session, target.CreateTarget, target.CreateTargetParams{URL: "about:blank", NewWindow: new(true)})
	if err != nil {
		return "", fmt.Errorf("opening a tab: %w", err)
	}
	return created.TargetID, nil
}

// NewIsolatedTab is like NewTab, for a tab that shares no cookies, storage or process with any other. discard closes
// the tab and deletes that state, even if the tab is hung.
func (b *Browser) NewIsolatedTab(ctx context.Context) (_ target.ID, discard func(), _ error) {
	made, err := Call(ctx, b.Session, target.CreateBrowserContext, target.CreateBrowserContextParams{})
	if err != nil {
		return "", nil, fmt.Errorf("opening a tab: %w", err)
	}
	id := made.BrowserContextID
	discard = func() {
		Send(b.Session, target.DisposeBrowserContext, target.DisposeBrowserContextParams{BrowserContextID: id})
	}
	Send(b.Session, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorDeny, BrowserContextID: id,
	})
	created, err := Call(ctx, b.Session, target.CreateTarget, target.CreateTargetParams{
		URL: "about:blank", NewWindow: new(true), BrowserContextID: id,
	})
	if err != nil {
		return "", discard, fmt.Errorf("opening a tab: %w", err)
	}
	return created.TargetID, discard, nil
}

// Attach starts a session with a tab.
func (b *Browser) Attach(ctx context.Context, tab target.ID) (*Session, error) {
	attached, err := Call(ctx, b.Session, target.AttachToTarget, target.AttachToTargetParams{TargetID: tab, Flatten: new(true)})
	if err != nil {
		return nil, fmt.Errorf("attaching to the tab: %w", err)
	}
	return b.Child(attached.SessionID), nil
}

// Close ends a browser that Launch started, and removes its profile. For a browser that Connect reached, it only
// disconnects.
func (b *Browser) Close() {
	if b.process != nil {
		b.process.stop(b)
	}
	_ = b.transport.Close() // it may have broken already
	<-b.Done()
}

func (b *Browser) enqueue(message *cdproto.Message, p *pending) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := p.session.Err(); err != nil {
		return err
	}
	b.lastID++
	message.ID = b.lastID
	b.waiting[message.ID] = p
	b.outbox = append(b.outbox, message)
	select {
	case b.queued <- struct{}{}:
	default:
	}
	return nil
}

func (b *Browser) write() {
	for {
		select {
		case <-b.Done():
			return
		case <-b.queued:
		}
		b.mu.Lock()
		messages := b.outbox
		b.outbox = nil
		b.mu.Unlock()
		for _, message := range messages {
			if b.transport.Write(b.life, message) != nil {
				_ = b.transport.Close() // this ends read, which ends every session
				return
			}
		}
	}
}

func (b *Browser) read() {
	defer b.endSession("", errBrowserGone)
	for {
		var message cdproto.Message
		if b.transport.Read(b.life, &message) != nil {
			return
		}
		if message.ID != 0 {
			b.answer(&message)
		} else {
			b.announce(message.SessionID, Event{string(message.Method), message.Params})
		}
	}
}

func (b *Browser) answer(message *cdproto.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p, ok := b.waiting[message.ID]
	if !ok {
		return
	}
	delete(b.waiting, message.ID)
	p.result = message.Result
	if message.Error != nil {
		p.err = message.Error
	}
	close(p.done)
}

func (b *Browser) announce(id target.SessionID, event Event) {
	if detached, ok := As(event, target.DetachedFromTarget); ok && detached.SessionID != "" {
		b.endSession(detached.SessionID, errTabClosed)
	}
	var handlers []*func(Event)
	b.mu.Lock()
	if s, ok := b.sessions[id]; ok {
		handlers = s.handlers
	}
	b.mu.Unlock()
	for _, handler := range handlers {
		(*handler)(event)
	}
}

// endSession ends a session and the sessions under it. Their unanswered commands fail.
func (b *Browser) endSession(id target.SessionID, why error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s, ok := b.sessions[id]
	if !ok {
		return
	}
	s.end(why)
	maps.DeleteFunc(b.sessions, func(_ target.SessionID, s *Session) bool { return s.Err() != nil })
	for messageID, p := range b.waiting {
		if p.err = p.session.Err(); p.err != nil {
			delete(b.waiting, messageID)
			close(p.done)
		}
	}
}
