package browser

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
)

const (
	// maxRequests bounds the open requests that are followed.
	maxRequests = 4096
	// navigationGrace is how long a navigation that the page asked for has to begin. Some never do, such as one to mailto:.
	navigationGrace = time.Second
)

var (
	// The stepped clock waits until these have loaded.
	awaitedWhole = []network.ResourceType{
		network.ResourceTypeStylesheet, network.ResourceTypeImage, network.ResourceTypeFont,
		network.ResourceTypeScript, network.ResourceTypeTextTrack,
	}
	// The stepped clock waits until these have a response.
	// Their bodies may be streams, or never be read, so the script waits for those.
	awaitedAnswer = []network.ResourceType{network.ResourceTypeDocument, network.ResourceTypeFetch, network.ResourceTypeXHR}
)

// traffic is what the tab is loading.
type traffic struct {
	requests map[network.RequestID]*request
	loading  map[cdp.FrameID]int // 0 once loading has begun; before that, changes when the page asked for it
	changes  int                 // counts each start and end of a load that the stepped clock waits for
}

type request struct {
	method, url string
	frame       cdp.FrameID
	loader      cdp.LoaderID
	awaited     bool
	reported    bool // its failure has been reported, or is not the page's fault
}

func enableNetwork(s *chrome.Session) func(context.Context) error {
	least := new(int64(1)) // no body is ever asked for
	return send(s, network.Enable, network.EnableParams{MaxTotalBufferSize: least, MaxResourceBufferSize: least, MaxPostDataSize: least})
}

// The methods in this file need t.mu held.

func (t *Tab) followRequests(event chrome.Event) {
	requests := t.traffic.requests
	if sent, ok := chrome.As(event, network.RequestWillBeSent); ok && len(requests) < maxRequests {
		r := &request{method: sent.Request.Method, url: reason(sent.Request.URL), frame: sent.FrameID, loader: sent.LoaderID}
		// A worker's script has no loader, and its end is told only to the worker.
		r.awaited = sent.LoaderID != "" && (slices.Contains(awaitedWhole, sent.Type) || slices.Contains(awaitedAnswer, sent.Type))
		// The browser asks for the icon by itself, so a missing one is not the page's fault.
		r.reported = sent.Type == network.ResourceTypeOther && strings.HasSuffix(r.url, "/favicon.ico")
		requests[sent.RequestID] = r
		t.noteTraffic(r.awaited)
	}
	if answered, ok := chrome.As(event, network.ResponseReceived); ok && requests[answered.RequestID] != nil {
		r, response := requests[answered.RequestID], answered.Response
		if answered.Type == network.ResourceTypeDocument && answered.FrameID == t.document.frame && t.update.HTTPStatus == 0 {
			t.update.HTTPStatus = int(response.Status)
		}
		if response.Status >= http.StatusBadRequest {
			t.requestFailed(r, fmt.Sprint("HTTP ", response.Status))
		}
		if slices.Contains(awaitedAnswer, answered.Type) || strings.HasPrefix(response.MimeType, "multipart/") {
			t.noteTraffic(r.awaited)
			r.awaited = false
		}
	}
	if finished, ok := chrome.As(event, network.LoadingFinished); ok {
		t.dropRequests(func(id network.RequestID, _ *request) bool { return id == finished.RequestID })
	}
	if failed, ok := chrome.As(event, network.LoadingFailed); ok && requests[failed.RequestID] != nil {
		if !failed.Canceled {
			t.requestFailed(requests[failed.RequestID], failed.ErrorText)
		}
		t.dropRequests(func(id network.RequestID, _ *request) bool { return id == failed.RequestID })
	}
}

func (t *Tab) requestFailed(r *request, why string) {
	if !r.reported {
		r.reported = true
		t.pageError(PageError{Kind: ErrorRequest, Message: r.method + " " + r.url + ": " + why})
	}
}

func (t *Tab) dropRequests(matches func(network.RequestID, *request) bool) {
	maps.DeleteFunc(t.traffic.requests, func(id network.RequestID, r *request) bool {
		drop := matches(id, r)
		t.noteTraffic(drop && r.awaited)
		return drop
	})
}

func (t *Tab) followLoading(event chrome.Event) {
	loading := t.traffic.loading
	if asked, ok := chrome.As(event, page.FrameRequestedNavigation); ok && asked.Disposition == page.ClientNavigationDispositionCurrentTab {
		t.expectLoading(asked.FrameID)
	}
	if started, ok := chrome.As(event, page.FrameStartedLoading); ok {
		loading[started.FrameID] = 0
		t.noteTraffic(true)
	}
	if stopped, ok := chrome.As(event, page.FrameStoppedLoading); ok {
		delete(loading, stopped.FrameID)
		t.noteTraffic(true)
	}
	// The browser does not always say that the requests of a document which has gone are over.
	if navigated, ok := chrome.As(event, page.FrameNavigated); ok {
		frame := navigated.Frame
		t.dropRequests(func(_ network.RequestID, r *request) bool {
			return (frame.ParentID == "" || r.frame == frame.ID) && r.loader != frame.LoaderID
		})
		if frame.ParentID == "" {
			maps.DeleteFunc(loading, func(id cdp.FrameID, _ int) bool { return id != frame.ID })
		}
	}
	if detached, ok := chrome.As(event, page.FrameDetached); ok && detached.Reason == page.FrameDetachedReasonRemove {
		delete(loading, detached.FrameID)
		t.dropRequests(func(_ network.RequestID, r *request) bool { return r.frame == detached.FrameID })
		t.noteTraffic(true)
	}
}

// expectLoading covers the time between a page's asking for a navigation and the browser's beginning it.
func (t *Tab) expectLoading(frame cdp.FrameID) {
	if _, known := t.traffic.loading[frame]; known || t.stepper == nil {
		return
	}
	t.noteTraffic(true)
	asked := t.traffic.changes
	t.traffic.loading[frame] = asked
	time.AfterFunc(navigationGrace, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.traffic.loading[frame] == asked {
			delete(t.traffic.loading, frame)
			t.broadcast()
		}
	})
}

func (t *Tab) noteTraffic(awaited bool) {
	if awaited && t.stepper != nil {
		t.traffic.changes++
		t.broadcast()
	}
}

// awaited says what the stepped clock is waiting for, or returns "".
func (t *Tab) awaited() string {
	var urls []string
	for _, r := range t.traffic.requests {
		if r.awaited {
			urls = append(urls, r.url)
		}
	}
	switch {
	case len(urls) > 0:
		return "the request for " + slices.Min(urls) + " has not finished, and the stepped clock waits for it"
	case len(t.traffic.loading) > 0 || t.bareIframes > 0 || !t.windows.settled():
		return "the page has not finished loading; a script of its own may never return"
	}
	return ""
}
