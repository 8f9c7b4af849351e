package browser

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
)

// An iframe of another site runs in a process of its own, which the tab's session does not reach.
// The browser announces a session for each, and the script is installed through that.

// A realm is the JavaScript context of one document. The id is empty for the top document.
type realm struct {
	session *chrome.Session
	id      string
}

// An iframe is a document with the frame that it is in. The top documents of the tabs are listed as these too.
type iframe struct {
	realm
	frame  cdp.FrameID
	origin string
}

// prepare sends what every session of the tab needs, and returns a function that waits for the answers.
func (t *Tab) prepare(s *chrome.Session, waits ...func(context.Context) error) func(context.Context) error {
	waits = append(waits,
		send(s, page.Enable, page.EnableParams{}),
		send(s, runtime.Enable, cdp.Empty{}),
		enableNetwork(s),
		send(s, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
			Source: t.script.source(t.stepper), RunImmediately: new(true),
		}),
	)
	if t.stepper != nil {
		waits = append(waits, t.prepareStepping(s)...)
	}
	if t.initScript != "" {
		waits = append(waits, send(s, page.AddScriptToEvaluateOnNewDocument,
			page.AddScriptToEvaluateOnNewDocumentParams{Source: t.initScript}))
	}
	filter, waitsForUs := target.Filter{{Type: "iframe"}}, t.stepper != nil || t.initScript != ""
	if waitsForUs {
		filter = nil // workers wait as well, and must be told to go on
	}
	// The browser announces the existing iframes before it answers this command.
	waits = append(waits, send(s, target.SetAutoAttach, target.SetAutoAttachParams{
		AutoAttach: true, WaitForDebuggerOnStart: waitsForUs, Flatten: new(true), Filter: filter,
	}))
	return all(waits...)
}

// followIframe prepares the iframe that an event of parent announces, if it announces one.
func (t *Tab) followIframe(parent *chrome.Session, event chrome.Event) {
	attached, ok := chrome.As(event, target.AttachedToTarget)
	if !ok {
		return
	}
	child := parent.Child(attached.SessionID)
	if attached.TargetInfo.Type != "iframe" {
		chrome.Send(child, runtime.RunIfWaitingForDebugger, cdp.Empty{})
		return
	}
	child.Listen(func(event chrome.Event) { t.hearAnywhere(child, event) })
	prepared := t.prepare(child)
	chrome.Send(child, runtime.RunIfWaitingForDebugger, cdp.Empty{})
	t.countIframes(+1)
	go func() {
		defer t.countIframes(-1)
		ctx, cancel := context.WithTimeout(t.life, answerTimeout)
		defer cancel()
		_ = prepared(ctx) // an iframe that has gone or is hung must not stop the run
	}()
}

func (t *Tab) countIframes(change int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bareIframes += change
	t.broadcast()
}

// followRealms keeps the list of the iframes' documents. t.mu is held.
func (t *Tab) followRealms(s *chrome.Session, event chrome.Event) {
	if created, ok := chrome.As(event, runtime.ExecutionContextCreated); ok {
		var about struct {
			IsDefault bool
			FrameID   string
		}
		if json.Unmarshal(created.Context.AuxData, &about) == nil && about.IsDefault {
			f := iframe{realm{s, created.Context.UniqueID}, cdp.FrameID(about.FrameID), created.Context.Origin}
			t.iframes = append(t.iframes, f)
			t.noteOrigin(f.origin)
			if len(t.plan.Denied) > 0 {
				t.guardFrame(f)
			}
			t.nudge()
		}
	}
	if gone, ok := chrome.As(event, runtime.ExecutionContextDestroyed); ok {
		t.iframes = slices.DeleteFunc(t.iframes, func(r iframe) bool { return r.id == gone.ExecutionContextUniqueID })
	}
	if _, ok := chrome.As(event, runtime.ExecutionContextsCleared); ok {
		t.iframes = slices.DeleteFunc(t.iframes, func(r iframe) bool { return r.session == s })
	}
}

// realms lists the documents of every tab, the top one of the tab in front last.
func (t *Tab) realms() []realm {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.iframes = slices.DeleteFunc(t.iframes, func(r iframe) bool { return r.session.Err() != nil })
	var realms []realm
	for _, f := range t.iframes {
		if !t.isTop(f) {
			realms = append(realms, f.realm)
		}
	}
	return append(realms, t.top())
}

func (t *Tab) isTop(f iframe) bool { return string(f.frame) == string(t.front.Load().id) }

// guardFrames tells every frame what input may not touch now. t.mu is held.
func (t *Tab) guardFrames() {
	for _, f := range t.iframes {
		t.guardFrame(f)
	}
}

// guardFrame sends the denied selectors to one iframe. An iframe of an origin that is not allowed gets an empty list.
// It needs no list, because all input to such an iframe is refused while any selector is denied.
func (t *Tab) guardFrame(f iframe) {
	list := []denied{}
	if !t.stream.resting && (!isSite(f.origin) || t.settings.Allow(f.origin+"/") == nil) {
		list = append(list, t.plan.Denied...)
	}
	if !t.isTop(f) {
		chrome.Start(f.session, f.id, t.script.call("deny", list))
	}
}

// isSite tells an http or https origin from a file's and from an opaque one.
func isSite(origin string) bool { return strings.HasPrefix(origin, "http") }
