package browser

import (
	"context"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
)

// An iframe of another site runs in a process of its own, which the tab's session does not reach.
// The browser announces a session for each, and the agent is installed through that.

var attachIframes = target.SetAutoAttachParams{AutoAttach: true, Flatten: new(true), Filter: target.Filter{{Type: "iframe"}}}

func (a agent) inEveryDocument() page.AddScriptToEvaluateOnNewDocumentParams {
	return page.AddScriptToEvaluateOnNewDocumentParams{Source: a.source(), RunImmediately: new(true)}
}

// followIframe installs the agent in the iframe that an event of parent announces, if it announces one.
func (p *Page) followIframe(parent *chrome.Session, event chrome.Event) {
	attached, ok := chrome.As(event, target.AttachedToTarget)
	if !ok {
		return
	}
	iframe := parent.Child(attached.SessionID)
	iframe.Listen(func(event chrome.Event) { p.followIframe(iframe, event) })
	chrome.Send(iframe, page.Enable, page.EnableParams{})
	installed := chrome.Send(iframe, page.AddScriptToEvaluateOnNewDocument, p.agent.inEveryDocument())
	followed := chrome.Send(iframe, target.SetAutoAttach, attachIframes) // answered after those inside it are announced
	p.countIframes(+1)
	go func() {
		defer p.countIframes(-1)
		ctx, cancel := context.WithTimeout(p.life, answerTimeout)
		defer cancel()
		// One that fails has gone, and one that is hung must not keep the page from being played.
		_, _ = installed.Wait(ctx)
		_, _ = followed.Wait(ctx)
	}()
}

func (p *Page) countIframes(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bareIframes += change
	p.broadcast()
}
