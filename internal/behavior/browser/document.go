package browser

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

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
	navigating int // navigations of ours that are under way
}

// Away says why the page may not be where it is, or returns nil.
func (t *Tab) Away() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.document.away
}

// hear follows the tab's events. It runs on the goroutine that reads from the browser, so it never waits.
func (t *Tab) hear(event chrome.Event) {
	if called, ok := chrome.As(event, runtime.BindingCalled); ok && called.Name == t.script.binding() {
		m, err := decodeMessage(called.Payload)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.receive(m, err)
		return
	}
	t.hearAnywhere(t.session, event)
	t.mu.Lock()
	defer t.mu.Unlock()
	if navigated, ok := chrome.As(event, page.FrameNavigated); ok && navigated.Frame.ParentID == "" {
		t.arrive(navigated.Frame)
	}
	if moved, ok := chrome.As(event, page.NavigatedWithinDocument); ok && moved.FrameID == t.document.frame && !IsSample(t.document.url) {
		t.document.url = moved.URL // the origin cannot have changed
	}
	if dialog, ok := chrome.As(event, page.JavascriptDialogOpening); ok {
		t.dismiss(dialog)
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
}

// hearBrowser closes the tabs that the page opens under a tree. They would hide ours, and no rule reaches into them.
func (t *Tab) hearBrowser(event chrome.Event) {
	created, ok := chrome.As(event, target.TargetCreated)
	if !ok || created.TargetInfo.Type != "page" || created.TargetInfo.OpenerID != t.tabID {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.stream.resting {
		chrome.Send(t.browser.Session, target.CloseTarget, target.CloseTargetParams{TargetID: created.TargetInfo.TargetID})
		chrome.Send(t.session, page.BringToFront, cdp.Empty{})
		t.notice("closed a new tab that the page opened; use navigate to go to its address")
	}
}

// arrive starts afresh in a new document, which has seen no key go down. t.mu is held.
func (t *Tab) arrive(frame *cdp.Frame) {
	t.document = document{
		serial: t.document.serial + 1, navigating: t.document.navigating,
		frame: frame.ID, address: frame.URL, url: frame.URL + frame.URLFragment,
	}
	if frame.UnreachableURL != "" {
		t.document.url = frame.UnreachableURL
	} else if sample, ok := sampleAt(frame.URL); ok {
		t.document.url = sample
	}
	t.liftAll()
	t.checkAddress()
	t.restartFrames()
}

// checkAddress finds out whether the page may be where it is. t.mu is held.
func (t *Tab) checkAddress() {
	if t.document.away = t.settings.Allow(t.document.url); t.document.away != nil {
		t.liftAll()
		t.signal()
	}
}

// dismiss answers a dialog with Cancel. Only a navigation that the tree asked for gets to leave the page. t.mu is held.
func (t *Tab) dismiss(dialog page.EventJavascriptDialogOpening) {
	t.document.dialog = true
	t.input.dialogs++
	t.dropFrames()
	leave := dialog.Type == page.DialogTypeBeforeunload && t.document.navigating > 0
	chrome.Send(t.session, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: leave})
	if !leave && t.document.away == nil {
		t.notice(fmt.Sprintf("dismissed a dialog (%s): %q", dialog.Type, dialog.Message))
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
	result, err := chrome.Call(ctx, t.session, page.Navigate, page.NavigateParams{URL: address})
	t.mu.Lock()
	t.document.navigating--
	t.mu.Unlock()
	switch {
	case err != nil:
		chrome.Send(t.session, page.StopLoading, cdp.Empty{})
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

// awaitLoad waits for a document later than the one numbered before. If the time runs out when only
// images and the like are missing, that is loaded enough.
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
