package browser

import (
	"context"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
)

// An iframe of another site runs in a process of its own, which the tab's session does not reach.
// The browser announces a session for each, and the script is installed through that.

var attachIframes = target.SetAutoAttachParams{AutoAttach: true, Flatten: new(true), Filter: target.Filter{{Type: "iframe"}}}

func (s script) inEveryDocument() page.AddScriptToEvaluateOnNewDocumentParams {
	return page.AddScriptToEvaluateOnNewDocumentParams{Source: s.source(), RunImmediately: new(true)}
}

// followIframe installs the script in the iframe that an event of parent announces, if it announces one.
func (t *Tab) followIframe(parent *chrome.Session, event chrome.Event) {
	attached, ok := chrome.As(event, target.AttachedToTarget)
	if !ok {
		return
	}
	iframe := parent.Child(attached.SessionID)
	iframe.Listen(func(event chrome.Event) { t.followIframe(iframe, event) })
	chrome.Send(iframe, page.Enable, page.EnableParams{})
	installed := chrome.Send(iframe, page.AddScriptToEvaluateOnNewDocument, t.script.inEveryDocument())
	followed := chrome.Send(iframe, target.SetAutoAttach, attachIframes) // answered after those inside it are announced
	t.countIframes(+1)
	go func() {
		defer t.countIframes(-1)
		ctx, cancel := context.WithTimeout(t.life, answerTimeout)
		defer cancel()
		// One that fails has gone, and one that is hung must not keep the page from being played.
		_, _ = installed.Wait(ctx)
		_, _ = followed.Wait(ctx)
	}()
}

func (t *Tab) countIframes(change int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bareIframes += change
	t.broadcast()
}
