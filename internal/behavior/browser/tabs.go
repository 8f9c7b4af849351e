package browser

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/fault"
)

// A tree can follow the page into a tab that the page opens. The rest of this package treats that as a navigation.
// Everything is released in the old tab, and what the tree still holds goes down in the new one.

const (
	maxWindows = 8
	blankPage  = "about:blank"
)

// A window is one of the browser's tabs: the first one, or one that has been followed.
type window struct {
	session *chrome.Session
	id      target.ID
	frame   *cdp.Frame // its top document; guarded by the Tab's lock
}

// windows are the tabs besides the one in front.
type windows struct {
	behind  []*window // oldest first
	opening *window   // a new tab that is followed once it has a document
	expect  bool      // follow_tab has asked for the next one
	blank   bool      // the page last asked for a tab with no address
	ordered *string   // the address of a tab that a click with a modifier has asked for, and that is still to come
}

// settled says that no new tab is being opened.
func (ws *windows) settled() bool { return ws.opening == nil && ws.ordered == nil }

// session reaches the tab that is in front.
func (t *Tab) session() *chrome.Session { return t.front.Load().session }

func (t *Tab) followTab(j *job) func() (any, error) {
	t.windows.expect = true
	held := t.browser.HoldNewTabs()
	return func() (any, error) {
		_, err := held.Wait(j.ctx)
		return nil, err
	}
}

func (t *Tab) closeTab(*job) func() (any, error) {
	if len(t.windows.behind) == 0 {
		return failing(errors.New("the tree is in its first tab; only a tab that it has followed can be closed"))
	}
	w := t.front.Load()
	t.forget(w)
	t.discard(w.id)
	return failing(nil)
}

func (t *Tab) discard(id target.ID) {
	chrome.Send(t.browser.Session, target.CloseTarget, target.CloseTargetParams{TargetID: id})
}

// hearBrowser follows or closes each tab that the page opens while a tree runs.
// A tab left open would hide ours, and the origin rules would not apply to it.
func (t *Tab) hearBrowser(event chrome.Event) {
	created, ok := chrome.As(event, target.TargetCreated)
	if !ok || created.TargetInfo.Type != "page" {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	ws, info := &t.windows, created.TargetInfo
	switch inFront := info.OpenerID == t.front.Load().id; {
	case t.stream.resting:
		return
	case info.OpenerID == "" && ws.ordered != nil && info.URL == *ws.ordered && info.BrowserContextID == t.context:
		ws.ordered, ws.blank = nil, false
		t.broadcast()
	case !inFront && !slices.ContainsFunc(ws.behind, func(w *window) bool { return w.id == info.OpenerID }):
		return
	}
	switch {
	case !ws.expect && !t.settings.FollowTabs:
		t.notice("closed a new tab that the page opened; to work in it, put follow_tab before the step that opens it")
	case ws.opening != nil || len(ws.behind)+1 == maxWindows:
		t.notice(fmt.Sprintf("closed a new tab that the page opened; a tree follows one at a time, and has at most %d", maxWindows))
	default:
		w := &window{id: info.TargetID}
		ws.opening, ws.expect = w, false
		t.browser.ClaimNewTab(w.id, func(s *chrome.Session) { t.adopt(w, s) })
		t.broadcast()
		return
	}
	t.discard(info.TargetID)
	chrome.Send(t.session(), page.BringToFront, cdp.Empty{})
}

// followOpening notes what kind of tab the page has asked for. t.mu is held.
func (t *Tab) followOpening(event chrome.Event) {
	if asked, ok := chrome.As(event, page.WindowOpen); ok {
		t.windows.blank = asked.URL == "" || asked.URL == blankPage
	}
	// The browser does not say who opened the tab of a middle click, or of one with Control or Shift.
	if asked, ok := chrome.As(event, page.FrameRequestedNavigation); ok && !t.stream.resting &&
		(asked.Disposition == page.ClientNavigationDispositionNewTab || asked.Disposition == page.ClientNavigationDispositionNewWindow) {
		t.windows.ordered = &asked.URL
		time.AfterFunc(navigationGrace, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			if t.windows.ordered == &asked.URL {
				t.windows.ordered = nil
				t.broadcast()
			}
		})
	}
}

// adopt installs the script in a tab that is waiting to run.
func (t *Tab) adopt(w *window, s *chrome.Session) {
	t.mu.Lock()
	w.session = s
	t.mu.Unlock()
	installed := t.equip(w)
	if t.stepper != nil {
		chrome.Send(s, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "UTC"})
	}
	go func() {
		ctx, cancel := context.WithTimeoutCause(t.life, loadTimeout, errLoadTimeout)
		defer cancel()
		err := installed(ctx)
		if err == nil {
			err = t.catchUp(ctx, w)
		}
		if err == nil {
			err = t.await(ctx, func() bool {
				return t.windows.opening != w || t.windows.blank || w.frame != nil && w.frame.URL != blankPage
			})
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.windows.opening == w {
			t.windows.opening = nil
			t.visit(w, err)
			t.broadcast()
		}
	}()
}

// catchUp finds the document of a tab that began to load before our script was installed. A middle click opens such a tab.
// If our scripts must run before the page's, the tab is reloaded.
func (t *Tab) catchUp(ctx context.Context, w *window) error {
	tree, err := chrome.Call(ctx, w.session, page.GetFrameTree, cdp.Empty{})
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch frame := tree.FrameTree.Frame; {
	case w.frame != nil || !isSite(frame.URL) && !strings.HasPrefix(frame.URL, "file:") && frame.UnreachableURL == "":
	case t.stepper != nil || t.initScript != "":
		chrome.Send(w.session, page.Reload, page.ReloadParams{})
	default:
		w.frame = frame
	}
	return nil
}

// visit brings a new tab to the front, unless it has failed to load or is where the tree may not go. t.mu is held.
func (t *Tab) visit(w *window, err error) {
	if w.frame == nil {
		w.frame = &cdp.Frame{ID: cdp.FrameID(w.id), URL: blankPage}
	}
	if err != nil {
		t.notice("closed a new tab that the page opened: " + err.Error())
	} else if err = t.settings.Allow(urlOf(w.frame)); err != nil && w.frame.URL != blankPage {
		refusal := "closed a new tab that the page opened: " + fault.From(err).Message
		t.refuse(refusal)
		t.notice(refusal)
	} else {
		t.windows.behind = append(t.windows.behind, t.front.Load())
		t.bringForward(w)
		t.notice("followed a new tab to " + t.document.url)
		return
	}
	t.discard(w.id)
	chrome.Send(t.session(), page.BringToFront, cdp.Empty{})
}

// bringForward makes a tab the one that the tree senses and acts on. t.mu is held.
func (t *Tab) bringForward(w *window) {
	t.liftAll()
	t.tell(t.script.call("rest"))
	t.front.Store(w)
	t.input.at, t.input.unsent, t.input.locked = nil, false, false
	if s := t.stepper; s != nil {
		s.start, s.announced = nil, -announceInterval
	}
	chrome.Send(w.session, page.BringToFront, cdp.Empty{})
	t.arrive(w.frame)
	t.guardFrames()
}

// watchWindow waits until a tab is closed. Closing the first tab ends the execution. Closing another does not.
func (t *Tab) watchWindow(w *window) {
	select {
	case <-t.life.Done():
	case <-w.session.Done():
		if w.id == t.tabID {
			t.end(w.session.Err())
			return
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.forget(w)
	}
}

// forget drops a tab that was followed. If it is in front, the tree goes back to the one before. t.mu is held.
func (t *Tab) forget(w *window) {
	ws := &t.windows
	ws.behind = slices.DeleteFunc(ws.behind, func(other *window) bool { return other == w })
	if ws.opening == w {
		ws.opening = nil
	}
	if t.front.Load() == w {
		last := ws.behind[len(ws.behind)-1]
		ws.behind = ws.behind[:len(ws.behind)-1]
		t.bringForward(last)
		t.notice("the new tab is closed, so the tree is back at " + t.document.url)
	}
	// The browser does not say that the loading of a closed tab is over.
	t.iframes = slices.DeleteFunc(t.iframes, func(f iframe) bool { return f.session == w.session || f.session.Err() != nil })
	gone := func(frame cdp.FrameID) bool {
		return frame != t.document.frame && !slices.ContainsFunc(t.iframes, func(f iframe) bool { return f.frame == frame })
	}
	t.dropRequests(func(_ network.RequestID, r *request) bool { return gone(r.frame) })
	maps.DeleteFunc(t.traffic.loading, func(frame cdp.FrameID, _ int) bool { return gone(frame) })
	t.broadcast()
}

// closeFollowed leaves only the first tab open.
func (t *Tab) closeFollowed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.windows.behind) > 0 {
		w := t.front.Load()
		t.forget(w)
		t.discard(w.id)
	}
}
