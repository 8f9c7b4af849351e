package engine

import (
	"context"
	"fmt"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/pool"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
)

// A Target is the page that an execution is to drive: a new one at URL, a tab
// showing URL in the browser at CDPURL, or the page that ExecutionID kept open.
type Target struct {
	URL         string
	CDPURL      string
	ExecutionID string
	Sensors     map[string]string // nil takes over those of a kept page
	Headed      bool
	KeepOpen    bool
	browser.Manners

	// These are for a new page only.
	Stepped     bool
	Seed        uint32
	Unthrottled bool   // skip the real-time rate limit; for a stepped page on this machine only
	InitScript  string // JavaScript, which can read the first blackboard as `parameters`
	Viewport    browser.Viewport
	Storage     browser.Storage
	Browser     *chrome.Browser // to open the page in; nil starts one
}

const (
	// MaxInitScriptBytes bounds a target's InitScript.
	MaxInitScriptBytes = 1 << 20
	maxViewport        = 8192
)

func (t *Target) check(settings *config.Settings) error {
	size := t.Viewport
	switch {
	case (t.Stepped || t.InitScript != "" || size != browser.Viewport{}) && (t.CDPURL != "" || t.ExecutionID != ""):
		return fault.New(behavior.CodeValidation, "a stepped clock, an init script and a viewport must be set before a page loads").
			WithRemedy("Leave them out, or give only a url. A page that is taken over keeps those that it has.")
	case t.Storage.Path != "" && (t.CDPURL != "" || t.ExecutionID != ""):
		return fault.New(behavior.CodeValidation, "a saved login can be given only to a new browser").
			WithRemedy("Leave storage out, or give only a url. A page that is taken over goes on saving to its file.")
	case t.Unthrottled && (!t.Stepped || !safety.IsLocal(t.URL)):
		return fault.New(safety.Code, "only a stepped page on this machine may be unthrottled").
			WithRemedy("Use the stepped clock with a loopback, file or sample address, or keep the limit.")
	case t.InitScript != "" && !settings.AllowSensors:
		return fault.New(safety.Code, "the project forbids JavaScript (allowSensors is false), and an init script is that").
			WithRemedy("Leave it out.")
	case len(t.InitScript) > MaxInitScriptBytes:
		return fault.New(behavior.CodeValidation, "the init script is %d bytes long, and the limit is %d", len(t.InitScript), MaxInitScriptBytes).
			WithRemedy("Let the page load the rest.")
	case size != browser.Viewport{} && (min(size.Width, size.Height) < 1 || max(size.Width, size.Height) > maxViewport):
		return fault.New(behavior.CodeValidation, "the viewport is %d by %d", size.Width, size.Height).
			WithRemedy("Each side is from 1 to %d pixels.", maxViewport)
	}
	return nil
}

// withParameters wraps a script in a block that defines the constant `parameters`. The script's line numbers do not change.
func withParameters(script string, parameters []behavior.Change) string {
	if script == "" {
		return ""
	}
	return fmt.Sprintf("{ const parameters = JSON.parse(%s); %s\n}", chrome.Literal(behavior.BlackboardJSON(parameters)), script)
}

// pageSettings are what a page needs to know of an execution's setup.
func (e *Engine) pageSettings(home string, r setup) browser.Settings {
	fence := safety.Fence{Root: e.Root.Dir, Home: home, Allowlist: r.settings.Origins}
	return browser.Settings{
		Sensors: r.sensors, Watches: r.watches(), DeniedSelectors: r.settings.DeniedSelectors,
		Allow: fence.Check, Locate: fence.File, Manners: r.manners,
	}
}

func checkSensors(settings *config.Settings, sensors map[string]string) error {
	if !settings.AllowSensors && len(browser.WithoutScripts(sensors)) < len(sensors) {
		return fault.New(safety.Code, "the project forbids JavaScript sensors (allowSensors is false)").
			WithRemedy(`Declare the sensor instead, as in "read:#score", or use the read leaf, or the telemetry that the page sends itself.`)
	}
	return nil
}

// acquire opens the target's page, or takes over a page that was kept open. If r has no sensors, it gets those of the
// kept page.
func (e *Engine) acquire(ctx context.Context, target Target, r *setup) (*pool.Lease, error) {
	if target.ExecutionID != "" {
		return e.takeOver(ctx, target, r)
	}
	return e.tabs.Open(ctx, browser.Options{
		URL: target.URL, CDPURL: target.CDPURL, Headed: target.Headed, Now: e.now, Settings: e.pageSettings(target.URL, *r),
		Stepped: target.Stepped, Seed: target.Seed, Browser: target.Browser, InitScript: target.InitScript, Viewport: target.Viewport,
		Storage: target.Storage,
	})
}

func (e *Engine) takeOver(ctx context.Context, target Target, r *setup) (*pool.Lease, error) {
	kept := e.tabs.Take(target.ExecutionID)
	if kept == nil {
		return nil, fault.New(store.CodeNotFound, "execution %q has left no page open in this process", target.ExecutionID).
			WithRemedy("A page can be taken over once, after an execution loaded with target.keep_open has ended. " +
				"To change a live one's tree, use swap.")
	}
	if err := kept.Err(); err != nil {
		e.tabs.Discard(kept)
		return nil, err
	}
	if r.sensors == nil {
		r.sensors = kept.Sensors()
	}
	r.dropForbidden()
	kept.Watch(nil)
	kept.Take() // drop the previous execution's results, whose action ids this one will reuse
	err := kept.Configure(ctx, e.pageSettings(kept.Home, *r))
	if err == nil {
		err = kept.Away()
	}
	if err != nil {
		e.tabs.Keep(target.ExecutionID, kept)
		return nil, err
	}
	return kept.Renew(), nil
}

// Tab returns the tab of a live execution, or the one that an ended execution
// kept open, for looking at. An empty id means the newest that has one.
func (p *Project) Tab(ctx context.Context, id string) (pool.Tab, string, error) {
	for _, x := range p.ownedNewestFirst() {
		if x.tab != nil && !x.isHalted() && (id == "" || id == x.id) {
			return shownTab{x.tab, x.conceal}, x.id, nil
		}
	}
	x, err := p.Execution(ctx, id)
	if err != nil {
		return nil, "", err
	}
	if kept := p.engine.tabs.Peek(x.ID); kept != nil {
		return shownTab{kept, p.engine.settings.Load().Concealed(kept.Home, "")}, x.ID, nil
	}
	if x.Live() && p.own(x.ID) == nil {
		return nil, "", foreign(x)
	}
	return nil, "", fault.New(store.CodeNotFound, "execution %s has no page open", x.ID).
		WithRemedy("Load a behavior with a target. With target.keep_open, the page stays after the execution ends.")
}
