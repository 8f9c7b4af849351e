package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/cdproto/target"

	"github.com/ethogram/ethogram/internal/behavior/browser/login"
	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/fault"
)

// maxOrigins bounds the origins whose localStorage is saved.
const maxOrigins = 64

// Storage names the file that a page's cookies and localStorage come from, and go back to.
type Storage struct {
	Path string // "" for none
	Save bool   // the file need not exist yet
	// IsSecret, if set, names the values that must not be saved.
	IsSecret func(string) bool
}

// A browserCookie is a cookie as the protocol has it.
type browserCookie struct {
	Name         string                      `json:"name"`
	Value        string                      `json:"value"`
	URL          string                      `json:"url,omitempty"`
	Domain       string                      `json:"domain,omitempty"`
	Path         string                      `json:"path,omitempty"`
	Expires      float64                     `json:"expires,omitzero"`
	HTTPOnly     bool                        `json:"httpOnly"`
	Secure       bool                        `json:"secure"`
	SameSite     string                      `json:"sameSite,omitempty"`
	PartitionKey *network.CookiePartitionKey `json:"partitionKey,omitempty"`
}

type cookieJar struct {
	Cookies []browserCookie      `json:"cookies,omitempty"`
	Context cdp.BrowserContextID `json:"browserContextId,omitempty"`
}

// loadStorage gives the browser what the file holds. The localStorage of an origin that is not allowed stays in the file.
func (t *Tab) loadStorage(ctx context.Context) error {
	jar := cookieJar{Context: t.ownContext}
	for _, c := range t.stored.Cookies {
		cookie := browserCookie{c.Name, c.Value, c.URL, c.Domain, c.Path, max(c.Expires, 0), c.HTTPOnly, c.Secure, c.SameSite, nil}
		if c.PartitionKey != "" {
			cookie.PartitionKey = &network.CookiePartitionKey{
				TopLevelSite: c.PartitionKey, HasCrossSiteAncestor: *cmp.Or(c.CrossSite, new(true)),
			}
		}
		jar.Cookies = append(jar.Cookies, cookie)
	}
	if len(jar.Cookies) > 0 {
		setCookies := cdp.Command[cookieJar, cdp.Empty]{Method: storage.SetCookies.Method}
		if _, err := chrome.Call(ctx, t.browser.Session, setCookies, jar); err != nil {
			return fault.New(fault.InvalidFile, "the browser refuses the cookies in %s: %w", t.storage.Path, err).
				WithRemedy("Delete the file, and log in again.")
		}
	}
	scripts := map[string]string{}
	for _, o := range t.stored.Origins {
		if len(o.LocalStorage) > 0 && t.settings.Allow(o.Origin+"/") == nil {
			t.origins[o.Origin] = true
			scripts[o.Origin] = fmt.Sprintf("for (const {name, value} of %s) localStorage.setItem(name, value)", data(o.LocalStorage))
		}
	}
	_, err := t.runAtOrigins(ctx, scripts)
	return err
}

// SaveStorage writes the cookies and the localStorage back to their file, if the options asked for that.
// It needs no answer from the page, so it also works if the page is hung or at an address that is not allowed.
func (t *Tab) SaveStorage(ctx context.Context) error {
	if !t.storage.Save || t.storage.Path == "" {
		return nil
	}
	state, err := t.gatherStorage(ctx)
	if err == nil {
		err = state.Without(t.storage.IsSecret).Write(t.storage.Path)
	}
	if err != nil {
		return fmt.Errorf("the login was not saved to %s: %w", t.storage.Path, err)
	}
	return nil
}

func (t *Tab) gatherStorage(ctx context.Context) (state login.State, _ error) {
	getCookies := cdp.Command[cookieJar, cookieJar]{Method: storage.GetCookies.Method}
	jar, err := chrome.Call(ctx, t.browser.Session, getCookies, cookieJar{Context: t.ownContext})
	if err != nil {
		return state, err
	}
	for _, c := range jar.Cookies {
		cookie := login.Cookie{
			Name: c.Name, Value: c.Value, Domain: c.Domain, Path: c.Path, Expires: c.Expires,
			HTTPOnly: c.HTTPOnly, Secure: c.Secure, SameSite: cmp.Or(c.SameSite, "Lax"),
		}
		if key := c.PartitionKey; key != nil {
			cookie.PartitionKey, cookie.CrossSite = key.TopLevelSite, &key.HasCrossSiteAncestor
		}
		state.Cookies = append(state.Cookies, cookie)
	}
	scripts := map[string]string{}
	t.mu.Lock()
	for origin := range t.origins {
		scripts[origin] = "Object.keys(localStorage).sort().map((name) => ({name, value: localStorage.getItem(name)}))"
	}
	t.mu.Unlock()
	answers, err := t.runAtOrigins(ctx, scripts)
	state.Origins = slices.Clone(t.stored.Origins)
	for origin, answer := range answers {
		var items []login.Item
		err = errors.Join(err, json.Unmarshal(answer, &items))
		state.SetLocalStorage(origin, items)
	}
	return state, err
}

// noteOrigin remembers an origin that the page has visited, so that its localStorage is saved. t.mu is held.
func (t *Tab) noteOrigin(origin string) {
	if t.storage.Save && len(t.origins) < maxOrigins && isSite(origin) && t.settings.Allow(origin+"/") == nil {
		t.origins[origin] = true
	}
}

// runAtOrigins runs each script in an empty document of its origin, in a tab of its own. The site is not asked for that document.
func (t *Tab) runAtOrigins(ctx context.Context, scripts map[string]string) (map[string]json.RawMessage, error) {
	if len(scripts) == 0 {
		return nil, nil
	}
	created, err := chrome.Call(ctx, t.browser.Session, target.CreateTarget, target.CreateTargetParams{
		URL: blankPage, BrowserContextID: t.ownContext, Background: new(true),
	})
	if err != nil {
		return nil, err
	}
	defer t.discard(created.TargetID)
	s, err := t.browser.Attach(ctx, created.TargetID)
	if err != nil {
		return nil, err
	}
	s.Listen(func(event chrome.Event) {
		if paused, ok := chrome.As(event, fetch.RequestPaused); ok {
			chrome.Send(s, fetch.FulfillRequest, fetch.FulfillRequestParams{
				RequestID: paused.RequestID, ResponseCode: http.StatusOK, Body: []byte("<!doctype html>"),
				ResponseHeaders: []*fetch.HeaderEntry{{Name: "Content-Type", Value: "text/html"}},
			})
		}
	})
	err = all(
		enableNetwork(s),
		send(s, network.SetBypassServiceWorker, network.SetBypassServiceWorkerParams{Bypass: true}),
		send(s, fetch.Enable, fetch.EnableParams{}),
	)(ctx)
	if err != nil {
		return nil, err
	}
	answers := map[string]json.RawMessage{}
	for _, origin := range slices.Sorted(maps.Keys(scripts)) {
		var answer json.RawMessage
		if _, err = chrome.Call(ctx, s, page.Navigate, page.NavigateParams{URL: origin + "/"}); err == nil {
			const elsewhere = `if (origin !== %s) throw "the browser went to " + origin + " instead"; %s`
			err = chrome.Evaluate(ctx, s, fmt.Sprintf(elsewhere, chrome.Literal(origin), scripts[origin]), &answer)
		}
		if err != nil {
			return nil, fmt.Errorf("the localStorage of %s: %w", origin, err)
		}
		answers[origin] = answer
	}
	return answers, nil
}
