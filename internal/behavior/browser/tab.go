// Package browser is the page that a tree senses and acts on.
//
// Two programs share the work. "The script" is our JavaScript in the page; see the folder script. "The runtime" is this
// package. The script reads sensors and elements on every animation frame, and sends the readings here as a "frame".
// The engine takes each frame, ticks the tree, and says what to press and do. Nothing on that path waits:
// input is queued in order, and each action runs on a goroutine of its own.
//
// A release (a key or button going up) is sent at once, whatever else is waiting. Everything is released when frames
// stop or the document changes. A release can still reach the wrong element. So each document keeps a "ledger", a list
// of what is down, and [Tab.reconcile] compares that with what the tree holds. If this process dies, each document
// releases everything by itself.
//
// On the stepped clock the page has no frames or time of its own: see [Tab.Advance].
package browser

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"github.com/ethogram/ethogram/internal/behavior/browser/login"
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
	URL    string           // or "sample:NAME"
	Headed bool             // show the window of the browser that is started
	CDPURL string           // attach to the tab that shows URL in this browser, instead of starting one
	Now    func() time.Time // the real clock

	// The next fields need a tab that we open, so they cannot be used with CDPURL.
	Stepped    bool
	Seed       uint32          // of a stepped page's random numbers
	Browser    *chrome.Browser // from LaunchStepped, to open the tab in; nil starts one
	InitScript string          // runs in each document before the page's scripts
	Viewport   Viewport        // zero leaves it to the window
	Storage    Storage

	Settings
}

// A Viewport is the size of a page, in CSS pixels.
type Viewport struct {
	Width  int `json:"width"`
	Height int `json:"height"`
}

// steppedViewport stands in for the window's size, which differs between machines and settles late.
var steppedViewport = Viewport{1280, 720}

// A Tab is one tab under a tree's control. Its methods are safe on any goroutine, and only Close and those
// that take a context can block.
type Tab struct {
	browser    *chrome.Browser
	front      atomic.Pointer[window] // changed with mu held
	tabID      target.ID              // of the first tab
	context    cdp.BrowserContextID
	ownContext cdp.BrowserContextID // equal to context, but empty for the browser's default context
	viewport   Viewport
	storage    Storage
	stored     login.State // as it was loaded
	unclaim    func()      // lets another execution attach to the tab; nil if the browser is our own
	script     script
	initScript string
	stepper    *stepper // nil on the real clock
	leave      func()   // ends our use of the browser
	now        func() time.Time

	life    context.Context // ends when the page is lost or closed; its cause says why
	end     context.CancelCauseFunc
	closing sync.Once
	wake    chan struct{}
	nudged  chan struct{} // asks for a reconciliation

	mu          sync.Mutex
	changed     chan struct{} // closed and replaced whenever the state below changes
	settings    Settings
	document    document
	stream      stream
	input       inputState
	jobs        jobs
	traffic     traffic
	plan        plan // the settings, parsed for the script
	computed    computed
	iframes     []iframe
	frameIDs    map[hop]cdp.FrameID
	windows     windows
	origins     map[string]bool // whose localStorage is to be saved
	answer      *dialogAnswer
	chooser     *chooser
	update      Update // what Take returns next
	bareIframes int    // counts the iframes in which the script is still being installed
}

// Open starts a browser and loads the page, or attaches to a tab. ctx limits the opening only.
func Open(ctx context.Context, options Options) (*Tab, error) {
	if err := options.checkLimits(); err != nil {
		return nil, err
	}
	if err := options.Allow(options.URL); err != nil {
		return nil, err
	}
	t := &Tab{
		script:     script("__ethogram_" + rand.Text()),
		now:        options.Now,
		wake:       make(chan struct{}, 1),
		initScript: options.InitScript,
		nudged:     make(chan struct{}, 1),
		changed:    make(chan struct{}),
		storage:    options.Storage,
		origins:    map[string]bool{},
		frameIDs:   map[hop]cdp.FrameID{},
	}
	t.settings.Allow = options.Allow
	t.stream.resting, t.stream.pushed = true, map[string]bool{}
	t.input.touched = map[string]touch{}
	t.traffic = traffic{requests: map[network.RequestID]*request{}, loading: map[cdp.FrameID]int{}}
	if options.Stepped {
		t.stepper, options.Viewport = &stepper{seed: options.Seed}, cmp.Or(options.Viewport, steppedViewport)
	}
	t.viewport = options.Viewport
	if err := t.readStorage(); err != nil {
		return nil, err
	}
	t.life, t.end = context.WithCancelCause(context.Background())
	if err := t.open(ctx, options); err != nil {
		t.Close()
		return nil, explain(err, "cannot open "+options.URL)
	}
	return t, nil
}

func (t *Tab) readStorage() (err error) {
	if t.storage.Path == "" {
		return nil
	}
	if t.stored, err = login.Read(t.storage.Path); err == nil || t.storage.Save && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fault.New(fault.InvalidFile, "%s cannot be read as a saved login: %w", t.storage.Path, err).
		WithRemedy("Name a file that a run or Playwright's storageState has written. A run that is no trial can also start a new one.")
}

func (t *Tab) open(ctx context.Context, options Options) error {
	attach := options.CDPURL != ""
	reach := t.launch
	if attach {
		reach = t.attach
	}
	if err := reach(ctx, options); err != nil {
		return err
	}
	about, err := chrome.Call(ctx, t.browser.Session, target.GetTargetInfo, target.GetTargetInfoParams{TargetID: t.tabID})
	if err != nil {
		return err
	}
	if t.context = about.TargetInfo.BrowserContextID; options.Stepped || options.Browser != nil {
		t.ownContext = t.context
	}
	if err := t.loadStorage(ctx); err != nil {
		return err
	}
	if err := t.install(ctx); err != nil {
		return err
	}
	if t.stepper != nil {
		go t.keepStepping()
	} else {
		go t.keepReconciled()
	}
	if err := t.await(ctx, func() bool { return t.bareIframes == 0 }); err != nil {
		return err
	}
	if err := t.checkInitScript(ctx); err != nil {
		return err
	}
	if err := t.Configure(ctx, options.Settings); err != nil {
		return err
	}
	if attach {
		return t.awaitLoad(ctx, 0)
	}
	return t.load(ctx, options.URL)
}

func (t *Tab) launch(ctx context.Context, options Options) (err error) {
	if _, err := addressOf(options.URL); err != nil {
		return err
	}
	switch t.browser = options.Browser; {
	case t.browser != nil:
	case options.Stepped:
		t.browser, err = LaunchStepped(ctx, options.Headed)
	default:
		t.browser, err = chrome.Launch(ctx, chrome.Options{Headed: options.Headed})
	}
	if err != nil {
		return err
	}
	if options.Stepped || options.Browser != nil {
		// A run that is alone in its browser is made like one that shares it, so that either repeats the other.
		t.tabID, t.leave, err = t.browser.NewIsolatedTab(ctx)
	} else {
		t.tabID, err = t.browser.NewTab(ctx)
	}
	if options.Browser == nil {
		t.leave = t.browser.Close
	}
	return err
}

// install puts the script into the tab's document, and into each one that follows it.
func (t *Tab) install(ctx context.Context) error {
	ctx, cancel := t.limit(ctx)
	defer cancel()
	s, err := t.browser.Attach(ctx, t.tabID)
	if err != nil {
		return err
	}
	w := &window{session: s, id: t.tabID}
	t.front.Store(w)
	err = all(send(t.browser.Session, target.SetDiscoverTargets, target.SetDiscoverTargetsParams{Discover: true}), t.equip(w))(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	// Listening starts only now, so that tabs which were already open are not taken for new ones.
	context.AfterFunc(t.life, t.browser.Listen(t.hearBrowser))
	tree, err := chrome.Call(ctx, t.session(), page.GetFrameTree, cdp.Empty{})
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.document.serial == 0 {
		w.frame = tree.FrameTree.Frame
		t.arrive(w.frame)
	}
	return nil
}

// equip sends the commands that set a tab up. It returns a function that waits for the answers.
func (t *Tab) equip(w *window) func(context.Context) error {
	s := w.session
	go t.watchWindow(w)
	s.Listen(func(event chrome.Event) { t.hear(w, event) })
	waits := []func(context.Context) error{
		send(s, inspector.Enable, cdp.Empty{}),
		send(s, page.BringToFront, cdp.Empty{}),
		send(s, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}),
		send(s, runtime.Enable, cdp.Empty{}),
		send(s, runtime.AddBinding, runtime.AddBindingParams{Name: t.script.binding()}),
	}
	if t.viewport != (Viewport{}) {
		waits = append(waits, send(s, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{
			Width: int64(t.viewport.Width), Height: int64(t.viewport.Height), DeviceScaleFactor: 1,
		}))
	}
	return t.prepare(s, waits...)
}

// all joins some waits, which end at the first error.
func all(waits ...func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, wait := range waits {
			if err := wait(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

// send queues a command, and returns a function that waits for its answer.
func send[P, R any](s *chrome.Session, command cdp.Command[P, R], params P) func(context.Context) error {
	reply := chrome.Send(s, command, params)
	return func(ctx context.Context) error {
		if _, err := reply.Wait(ctx); err != nil {
			return fmt.Errorf("%s: %w", command.Method, err)
		}
		return nil
	}
}

// limit returns a context that also ends with the page, or when the page has been silent for too long.
func (t *Tab) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	unlink := context.AfterFunc(t.life, func() { cancel(t.Err()) })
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
func (t *Tab) Done() <-chan struct{} { return t.life.Done() }

// Err says why Done is closed, and is nil before.
func (t *Tab) Err() error { return context.Cause(t.life) }

// Close releases every input. It then ends the browser if Open started it, or else the tab if Open made it.
// An attached tab is left open.
func (t *Tab) Close() {
	t.closing.Do(func() {
		if t.front.Load() != nil {
			t.Rest()
		}
		if t.front.Load() != nil && t.unclaim != nil {
			t.closeFollowed()
			t.removeScript()
		}
		t.end(errClosed)
		if t.leave != nil {
			t.leave()
		}
		if t.unclaim != nil {
			t.unclaim()
		}
	})
}

// broadcast wakes the goroutines in await. t.mu is held.
func (t *Tab) broadcast() {
	close(t.changed)
	t.changed = make(chan struct{})
}

// await returns once a condition holds. The condition runs with t.mu held.
func (t *Tab) await(ctx context.Context, holds func() bool) error {
	for {
		t.mu.Lock()
		held, changed := holds(), t.changed
		t.mu.Unlock()
		if held {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-t.life.Done():
			return t.Err()
		}
	}
}
