// Package browser is the page that a tree senses and acts on.
//
// A script in the page, the agent, reads sensors and elements on every animation frame and sends them
// here. The engine takes each frame, ticks, and hands back what to press and do. Nothing on that path waits:
// input is queued in order, and each action runs on a goroutine of its own.
//
// Four things keep a key from staying down. A release is sent at once, whatever else is waiting. Everything
// is released when frames stop or the document changes. After a dialog or a navigation, which can swallow
// a release, the page is asked what it still holds. And the agent lets go by itself, in iframes too, if a
// release never reaches it or this process dies.
package browser

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/fault"
)

// answerTimeout bounds a question to a page that may be hung.
const answerTimeout = 15 * time.Second

var (
	errCrashed    = errors.New("the page crashed")
	errClosed     = errors.New("the page was closed")
	errUnanswered = errors.New("the page does not answer; a script may be stuck in a loop, or a dialog may be open")
)

// Options say which page to open.
type Options struct {
	URL    string // or "sample:NAME"
	Headed bool   // show the window of the browser that is started
	CDPURL string // attach to the tab that shows URL in this browser, instead of starting one
	Settings
}

// A Page is one tab under a tree's control. Its methods are safe on any goroutine, and only Close and those
// that take a context can block.
type Page struct {
	browser *chrome.Browser
	tab     *chrome.Session
	tabID   target.ID
	unclaim func() // lets another execution attach to the tab; nil if the browser is our own
	agent   agent

	life    context.Context // ends when the page is lost or closed; its cause says why
	end     context.CancelCauseFunc
	closing sync.Once
	wake    chan struct{}
	turn    chan struct{} // held by the action that is using the pointer or the focus

	mu          sync.Mutex
	changed     chan struct{} // closed and replaced whenever the state below changes
	settings    Settings
	document    document
	stream      stream
	input       inputState
	jobs        jobs
	update      Update // what Take returns next
	bareIframes int    // those in which the agent is still being installed
}

// Open starts a browser and loads the page, or attaches to a tab. ctx limits the opening only.
func Open(ctx context.Context, options Options) (*Page, error) {
	if err := options.checkLimits(); err != nil {
		return nil, err
	}
	if err := options.Allow(options.URL); err != nil {
		return nil, err
	}
	p := &Page{
		agent:   agent("__ethogram_" + rand.Text()),
		wake:    make(chan struct{}, 1),
		turn:    make(chan struct{}, 1),
		changed: make(chan struct{}),
	}
	p.settings.Allow = options.Allow
	p.stream.resting, p.stream.pushed = true, map[string]bool{}
	p.input.touched = map[string]touch{}
	p.life, p.end = context.WithCancelCause(context.Background())
	if err := p.open(ctx, options); err != nil {
		p.Close()
		return nil, explain(err, "cannot open "+options.URL)
	}
	return p, nil
}

func (p *Page) open(ctx context.Context, options Options) error {
	attach := options.CDPURL != ""
	reach := p.launch
	if attach {
		reach = p.attach
	}
	if err := reach(ctx, options); err != nil {
		return err
	}
	if err := p.install(ctx); err != nil {
		return err
	}
	if err := p.await(ctx, func() bool { return p.bareIframes == 0 }); err != nil {
		return err
	}
	if err := p.Configure(ctx, options.Settings); err != nil {
		return err
	}
	if attach {
		return p.awaitLoad(ctx, 0)
	}
	return p.load(ctx, options.URL)
}

func (p *Page) launch(ctx context.Context, options Options) (err error) {
	if _, err := addressOf(options.URL); err != nil {
		return err
	}
	if p.browser, err = chrome.Launch(ctx, chrome.Options{Headed: options.Headed}); err != nil {
		return err
	}
	p.tabID, err = p.browser.NewTab(ctx)
	return err
}

// install puts the agent into the tab's document, and into each one that follows it.
func (p *Page) install(ctx context.Context) (err error) {
	ctx, cancel := p.limit(ctx)
	defer cancel()
	if p.tab, err = p.browser.Attach(ctx, p.tabID); err != nil {
		return err
	}
	go func() {
		select {
		case <-p.tab.Done():
			p.end(p.tab.Err())
		case <-p.life.Done():
		}
	}()
	p.tab.Listen(p.hear)
	err = errors.Join(
		do(ctx, p.browser.Session, target.SetDiscoverTargets, target.SetDiscoverTargetsParams{Discover: true}),
		do(ctx, p.tab, inspector.Enable, cdp.Empty{}),
		do(ctx, p.tab, page.BringToFront, cdp.Empty{}),
		do(ctx, p.tab, page.Enable, page.EnableParams{}),
		do(ctx, p.tab, runtime.Enable, cdp.Empty{}),
		do(ctx, p.tab, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}),
		do(ctx, p.tab, runtime.AddBinding, runtime.AddBindingParams{Name: p.agent.binding()}),
		do(ctx, p.tab, page.AddScriptToEvaluateOnNewDocument, p.agent.inEveryDocument()),
		do(ctx, p.tab, target.SetAutoAttach, attachIframes),
	)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	p.browser.Listen(p.hearBrowser) // only now, when the tabs that were already open have been announced
	tree, err := chrome.Call(ctx, p.tab, page.GetFrameTree, cdp.Empty{})
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.document.serial == 0 {
		p.arrive(tree.FrameTree.Frame)
	}
	return nil
}

func do[P, R any](ctx context.Context, s *chrome.Session, command cdp.Command[P, R], params P) error {
	if _, err := chrome.Call(ctx, s, command, params); err != nil {
		return fmt.Errorf("%s: %w", command.Method, err)
	}
	return nil
}

// limit returns a context that also ends with the page, or when the page has been silent for too long.
func (p *Page) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	unlink := context.AfterFunc(p.life, func() { cancel(p.Err()) })
	timer := time.AfterFunc(answerTimeout, func() { cancel(errUnanswered) })
	return ctx, func() {
		timer.Stop()
		unlink()
		cancel(nil)
	}
}

// explain gives an error a code and says what was being done, unless it has been explained already.
func explain(err error, doing string) error {
	if _, coded := errors.AsType[*fault.Error](err); coded || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fault.New(chrome.Code, "%s: %w", doing, err).
		WithRemedy("Check that the page loads and responds in a browser of your own, then try again.")
}

// Done is closed when the page is gone: closed by anyone, crashed, or lost with its browser.
func (p *Page) Done() <-chan struct{} { return p.life.Done() }

// Err says why Done is closed, and is nil before.
func (p *Page) Err() error { return context.Cause(p.life) }

// Close releases every input, then ends the browser if Open started it. An attached tab is left open.
func (p *Page) Close() {
	p.closing.Do(func() {
		if p.tab != nil {
			p.Rest()
		}
		if p.tab != nil && p.unclaim != nil {
			p.removeAgent()
		}
		p.end(errClosed)
		if p.browser != nil {
			p.browser.Close()
		}
		if p.unclaim != nil {
			p.unclaim()
		}
	})
}

// broadcast wakes the goroutines in await. p.mu is held.
func (p *Page) broadcast() {
	close(p.changed)
	p.changed = make(chan struct{})
}

// await returns once a condition holds. The condition runs with p.mu held.
func (p *Page) await(ctx context.Context, holds func() bool) error {
	for {
		p.mu.Lock()
		held, changed := holds(), p.changed
		p.mu.Unlock()
		if held {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-p.life.Done():
			return p.Err()
		}
	}
}
