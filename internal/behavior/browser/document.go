package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/fault"
)

const loadTimeout = 30 * time.Second

var errLoadTimeout = fmt.Errorf("it did not load in %v", loadTimeout)

// document is what is known of the tab's current document.
type document struct {
	serial  int // counts the documents
	frame   cdp.FrameID
	address string // as the document has it
	url     string // as the user knows it: a sample's name, or the address that an error page stands for
	away    error
	state   string // document.readyState in the last frame; empty before the first
	hidden  bool

	dialog     bool
	navigating int // counts the calls of load that are under way
}

// Away says why the page's address is not allowed. It returns nil if the address is allowed.
func (t *Tab) Away() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.document.away
}

// hear follows the tab's events. It runs on the goroutine that reads from the browser, so it never waits.
func (t *Tab) hear(w *window, event chrome.Event) {
	if called, ok := chrome.As(event, runtime.BindingCalled); ok && called.Name == t.script.binding() {
		m, err := decodeMessage(called.Payload)
		t.mu.Lock()
		defer t.mu.Unlock()
		if w == t.front.Load() {
			t.receive(m, err)
		}
		return
	}
	t.hearAnywhere(w.session, event)
	t.mu.Lock()
	defer t.mu.Unlock()
	if navigated, ok := chrome.As(event, page.FrameNavigated); ok && navigated.Frame.ParentID == "" {
		if w.frame = navigated.Frame; w == t.front.Load() {
			t.arrive(w.frame)
		}
		t.broadcast()
	}
	moved, ok := chrome.As(event, page.NavigatedWithinDocument)
	if ok && w.frame != nil && moved.FrameID == w.frame.ID && !isWritten(w.frame.URL) {
		w.frame.URL, w.frame.URLFragment = moved.URL, "" // the origin cannot have changed
		if w == t.front.Load() {
			t.document.url = moved.URL
		}
	}
	if dialog, ok := chrome.As(event, page.JavascriptDialogOpening); ok {
		t.closeDialog(w.session, dialog)
	}
	if _, ok := chrome.As(event, page.JavascriptDialogClosed); ok {
		t.document.dialog = false
		t.restartFrames()
		t.doubtAll()
	}
	if _, ok := chrome.As(event, inspector.TargetCrashed); ok {
		t.end(errCrashed)
	}
}

// hearAnywhere follows the events that an iframe's session has too.
func (t *Tab) hearAnywhere(s *chrome.Session, event chrome.Event) {
	t.followIframe(s, event)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.followRealms(s, event)
	t.followRequests(event)
	t.followLoading(event)
	t.followErrors(event)
	t.followChooser(s, event)
	t.followOpening(event)
}

// arrive starts afresh in a new document, which has seen no key go down. t.mu is held.
func (t *Tab) arrive(frame *cdp.Frame) {
	t.document = document{
		serial: t.document.serial + 1, navigating: t.document.navigating,
		frame: frame.ID, address: frame.URL, url: urlOf(frame),
	}
	clear(t.frameIDs)
	t.liftAll()
	t.checkAddress()
	t.restartFrames()
}

func urlOf(frame *cdp.Frame) string {
	if sample, ok := sampleAt(frame.URL); ok {
		return sample
	}
	return cmp.Or(frame.UnreachableURL, frame.URL+frame.URLFragment)
}

// checkAddress checks the page's address against the origin rules. t.mu is held.
func (t *Tab) checkAddress() {
	if t.document.url == blankPage && len(t.windows.behind) > 0 {
		// This is a blank new tab. When its opener writes into it, it takes the opener's address.
		t.document.address = t.windows.behind[len(t.windows.behind)-1].frame.URL
		return
	}
	if t.document.away = t.settings.Allow(t.document.url); t.document.away != nil {
		t.liftAll()
		t.signal()
	}
}

// addressOf returns what the browser must be given to show a URL or a sample.
func addressOf(link string) (string, error) {
	if IsSample(link) {
		return sampleAddress(link)
	}
	// Whatever Allow says, a javascript: address would be script.
	if u, err := url.Parse(link); err != nil || u.Scheme != "http" && u.Scheme != "https" && u.Scheme != "file" {
		return "", fault.New(behavior.CodeValidation, "%q is not an http, https or file address", link)
	}
	return link, nil
}

// load goes to an address that has been allowed, and returns when it has loaded.
func (t *Tab) load(ctx context.Context, link string) error {
	address, err := addressOf(link)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, loadTimeout, errLoadTimeout)
	defer cancel()
	t.mu.Lock()
	before := t.document.serial
	t.document.navigating++
	t.mu.Unlock()
	result, err := chrome.Call(ctx, t.session(), page.Navigate, page.NavigateParams{URL: address})
	t.mu.Lock()
	t.document.navigating--
	t.mu.Unlock()
	switch {
	case err != nil:
		chrome.Send(t.session(), page.StopLoading, cdp.Empty{})
		return err
	case result.IsDownload:
		return errors.New("it is a download, not a page")
	case result.ErrorText != "":
		return errors.New(result.ErrorText)
	case result.LoaderID == "":
		return nil // only the fragment changed
	}
	return t.awaitLoad(ctx, before)
}

// awaitLoad waits until a document with a serial above before has loaded. If the time runs out while only
// images and the like are missing, the document counts as loaded.
func (t *Tab) awaitLoad(ctx context.Context, before int) error {
	ctx, cancel := context.WithTimeoutCause(ctx, loadTimeout, errLoadTimeout)
	defer cancel()
	var d document
	err := t.await(ctx, func() bool {
		d = t.document
		if t.stepper != nil { // it sends no frames yet, and waits for everything
			return d.serial > before && (d.away != nil || len(t.traffic.loading) == 0)
		}
		return d.serial > before && (d.away != nil || d.state == "complete")
	})
	switch {
	case err == nil:
		return d.away
	case !errors.Is(err, errLoadTimeout):
		return err
	case d.serial > before && d.state == "interactive":
		return nil
	}
	return fmt.Errorf("%w: %s", err, t.Stall())
}
