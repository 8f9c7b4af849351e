package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"

	"github.com/ethogram/ethogram/internal/behavior/browser/locator"
	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/fault"
)

// The script in a document sees only that document. When a locator or a point leads into an iframe, the script names
// the iframe. The runtime then repeats the call in that iframe's document. So iframes of every origin work alike.
// The origin rules are applied here, where the page cannot change them.

const (
	maxFrameDepth = 8
	// maxKnownFrames bounds the cache of which element holds which frame.
	maxKnownFrames = 1024
)

var errFrameLoading = errors.New("is in a frame that is still loading")

// An entry is the script's answer that a call must be repeated in one of its document's iframes.
type entry struct {
	Frame int             // the script's number for it
	Query json.RawMessage // what to ask there
}

// A hop is a frame element on the way to a document.
type hop struct {
	in    realm
	frame int
}

// A forbiddenFrame shows an address that the execution may not visit.
type forbiddenFrame struct{ error }

func (t *Tab) top() realm { return realm{session: t.session()} }

// askIn calls the script of one document.
func (t *Tab) askIn(ctx context.Context, r realm, answer any, method string, args ...any) error {
	if r.id != "" {
		// An iframe can hang while the top document keeps drawing. The watchdog would not notice that.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, ackTimeout)
		defer cancel()
	}
	return chrome.Start(r.session, r.id, t.script.call(method, args...)).Into(ctx, answer)
}

// find calls a method of the script with a locator, in the document that the locator leads to.
func (t *Tab) find(ctx context.Context, method, selector string, args ...any) attempt {
	query, err := locator.Parse(selector)
	if err != nil {
		return attempt{Fail: err.Error(), selector: selector}
	}
	answer := t.reach(ctx, method, query, args...)
	answer.selector = selector
	return answer
}

// reach calls a method of the top document's script, and follows its answer into frames.
func (t *Tab) reach(ctx context.Context, method string, query any, args ...any) attempt {
	answer := attempt{in: t.top()}
	if err := t.askIn(ctx, answer.in, &answer, method, append([]any{query}, args...)...); err != nil {
		return attempt{Wait: "could not be looked for: " + err.Error(), Unready: true}
	}
	return t.follow(ctx, answer, method, args...)
}

// follow asks again for as long as an answer leads into a frame.
func (t *Tab) follow(ctx context.Context, answer attempt, method string, args ...any) attempt {
	for answer.Into != nil {
		if len(answer.route) == maxFrameDepth {
			return attempt{Fail: fmt.Sprintf("lies more than %d frames deep", maxFrameDepth)}
		}
		through := hop{answer.in, answer.Into.Frame}
		inner, err := t.enter(ctx, through)
		switch _, forbidden := errors.AsType[forbiddenFrame](err); {
		case err != nil && answer.Denied != "":
			return attempt{Denied: answer.Denied}
		case forbidden:
			return attempt{Denied: err.Error()}
		case err != nil:
			return attempt{Wait: errFrameLoading.Error()}
		}
		t.mu.Lock()
		if len(t.plan.Denied) > 0 && !t.stream.resting { // an iframe that lost contact with the runtime has dropped the list
			chrome.Start(inner.session, inner.id, t.script.call("deny", t.plan.Denied))
		}
		t.mu.Unlock()
		next := attempt{in: inner, route: append(answer.route, through)}
		switch err := t.askIn(ctx, inner, &next, method, append([]any{answer.Into.Query}, args...)...); {
		case errors.Is(err, context.DeadlineExceeded):
			return attempt{Fail: "is in a frame that does not answer"}
		case err != nil:
			return attempt{Wait: errFrameLoading.Error()}
		}
		answer = next
	}
	return answer
}

// enter returns the document in a frame element, if the execution may be there.
func (t *Tab) enter(ctx context.Context, through hop) (realm, error) {
	inner, err := t.iframeIn(ctx, through)
	if err != nil {
		return realm{}, err
	}
	address, err := t.addressIn(ctx, inner)
	if err != nil {
		return realm{}, err
	}
	t.mu.Lock()
	allow := t.settings.Allow
	t.mu.Unlock()
	if isWritten(address) {
		return inner.realm, nil
	}
	if err := allow(address); err != nil {
		return realm{}, forbiddenFrame{errors.New("the frame may not be entered: " + fault.From(err).Message)}
	}
	return inner.realm, nil
}

// isWritten says whether the document at an address was written by another one, and not loaded from an origin.
func isWritten(address string) bool {
	return strings.HasPrefix(address, "about:") || strings.HasPrefix(address, "data:")
}

func (t *Tab) iframeIn(ctx context.Context, through hop) (iframe, error) {
	t.mu.Lock()
	id, known := t.frameIDs[through]
	t.mu.Unlock()
	if !known {
		var err error
		if id, err = t.frameIDOf(ctx, through); err != nil {
			return iframe{}, err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.frameIDs) == maxKnownFrames {
		clear(t.frameIDs)
	}
	for _, f := range slices.Backward(t.iframes) {
		if f.frame == id && f.session.Err() == nil {
			t.frameIDs[through] = id
			return f, nil
		}
	}
	delete(t.frameIDs, through)
	return iframe{}, errFrameLoading
}

func (t *Tab) frameIDOf(ctx context.Context, through hop) (id cdp.FrameID, err error) {
	err = t.withElement(ctx, through.in, t.script.call("frameNumbered", through.frame), func(element runtime.RemoteObjectID) error {
		described, err := chrome.Call(ctx, through.in.session, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: element})
		if err == nil {
			id = described.Node.FrameID
		}
		return err
	})
	return id, err
}

// withElement gives use the browser's handle on the element that some code returns.
func (t *Tab) withElement(ctx context.Context, r realm, code string, use func(runtime.RemoteObjectID) error) error {
	found, err := chrome.Call(ctx, r.session, runtime.Evaluate, runtime.EvaluateParams{Expression: code, UniqueContextID: r.id})
	if err != nil {
		return err
	}
	if found.ExceptionDetails != nil || found.Result == nil || found.Result.ObjectID == "" {
		return errors.New("the element has gone")
	}
	defer chrome.Send(r.session, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: found.Result.ObjectID})
	return use(found.Result.ObjectID)
}

// addressIn returns the address that the origin rules check for an iframe.
// A blank iframe that a site has written into has that site's origin.
func (t *Tab) addressIn(ctx context.Context, f iframe) (address string, err error) {
	if isSite(f.origin) {
		return f.origin + "/", nil
	}
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	err = chrome.Start(f.session, f.id, "location.href").Into(ctx, &address) // a page cannot forge location.href
	return address, err
}

// frameOf returns the frame that a document is in, or "" if it has gone. t.mu is held.
func (t *Tab) frameOf(r realm) cdp.FrameID {
	if r == t.top() {
		return t.document.frame
	}
	if i := slices.IndexFunc(t.iframes, func(f iframe) bool { return f.realm == r }); i >= 0 && r.session.Err() == nil {
		return t.iframes[i].frame
	}
	return ""
}

// checkLanding says whether input may land at a point or, without one, where the focus is.
func (t *Tab) checkLanding(at *point) attempt {
	t.mu.Lock()
	free := len(t.plan.Denied) == 0
	t.mu.Unlock()
	switch {
	case free:
		return attempt{}
	case at == nil:
		return t.reach(t.life, "checkLanding", struct{}{})
	}
	return t.reach(t.life, "checkLanding", at)
}
