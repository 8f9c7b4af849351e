package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
)

const (
	maxPages = 16 // driven and kept, in one process
	// settleTimeout bounds the wait for a page to acknowledge that its inputs are released.
	settleTimeout = 500 * time.Millisecond
)

// A Page is what the engine needs of a [browser.Page].
type Page interface {
	Wake() <-chan struct{}
	Take() browser.Update
	Start(behavior.Action)
	Cancel(id uint64)
	Press(behavior.Input)
	Release(behavior.Input)
	Commit(tick int64, activePath string)
	ReleaseAll()
	Rest()
	Away() error
	Stall() string
	Done() <-chan struct{}
	Err() error

	// These may block.
	Configure(context.Context, browser.Settings) error
	Settle(context.Context) error
	Screenshot(context.Context) (data []byte, mimeType string, err error)
	Describe(context.Context) (browser.Description, error)
	Close()
}

func openBrowser(ctx context.Context, options browser.Options) (Page, error) {
	page, err := browser.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	return page, nil
}

// A Target is the page that an execution is to drive: a new one at URL, a tab
// showing URL in the browser at CDPURL, or the page that ExecutionID kept open.
type Target struct {
	URL         string
	CDPURL      string
	ExecutionID string
	Sensors     map[string]string // nil takes over those of a kept page
	Headed      bool
	KeepOpen    bool
}

// A tab is a page while one execution has it.
type tab struct {
	Page
	home     string // the address first opened
	keepOpen bool

	mu      sync.Mutex
	sensors map[string]string
	gone    bool // the execution has let go of the page
}

// act passes something from the tree to the page, unless the execution is
// halted. The lock puts it either before the release or nowhere.
func (t *tab) act(x *execution, act func(Page)) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if x.order.Load() != nil {
		return false
	}
	act(t.Page)
	return true
}

func (t *tab) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.gone {
		t.ReleaseAll()
	}
}

// settle waits until the page has taken the releases. One that cannot is hung or closed, and sees no key anyway.
func (t *tab) settle() {
	ctx, cancel := context.WithTimeout(context.Background(), settleTimeout)
	defer cancel()
	_ = t.Settle(ctx)
}

// pages holds the process's pages.
type pages struct {
	open func(context.Context, browser.Options) (Page, error)

	mu     sync.Mutex
	count  int             // driven, kept or opening
	kept   map[string]*tab // by the id of the execution that left it open
	closed bool
	idle   chan struct{} // closed when count reaches zero after close
}

// pageSettings are what a page needs to know of an execution's rig.
func (e *Engine) pageSettings(home string, r rig) browser.Settings {
	return browser.Settings{
		Sensors: r.sensors, Watches: r.watches(), DeniedSelectors: r.settings.DeniedSelectors,
		Allow: safety.Fence{Root: e.Root.Dir, Home: home, Allowlist: r.settings.Origins}.Check,
	}
}

func checkSensors(settings *config.Settings, sensors map[string]string) error {
	if len(sensors) > 0 && !settings.AllowSensors {
		return fault.New(safety.Code, "the project forbids sensors (allowSensors is false)").
			WithRemedy("Use the conditions element_visible and text_matches, or the telemetry that the page sends itself.")
	}
	return nil
}

// acquire opens or takes over the target's page. It fills in r's sensors from a kept one.
func (e *Engine) acquire(ctx context.Context, target Target, r *rig) (*tab, error) {
	if target.ExecutionID != "" {
		return e.takeOver(ctx, target, r)
	}
	if err := e.pages.reserve(); err != nil {
		return nil, err
	}
	page, err := e.pages.open(ctx, browser.Options{URL: target.URL, CDPURL: target.CDPURL, Headed: target.Headed, Settings: e.pageSettings(target.URL, *r)})
	if err != nil {
		e.pages.free()
		return nil, err
	}
	return &tab{Page: page, home: target.URL, keepOpen: target.KeepOpen, sensors: r.sensors}, nil
}

func (e *Engine) takeOver(ctx context.Context, target Target, r *rig) (*tab, error) {
	kept := e.pages.take(target.ExecutionID)
	if kept == nil {
		return nil, fault.New(store.CodeNotFound, "execution %q has left no page open in this process", target.ExecutionID).
			WithRemedy("A page can be taken over once, after an execution loaded with target.keep_open has ended. To change a live one's tree, use swap.")
	}
	if err := kept.Err(); err != nil {
		e.pages.discard(kept)
		return nil, err
	}
	if r.sensors == nil && r.settings.AllowSensors {
		r.sensors = kept.sensors
	}
	kept.Take() // results for the last execution's action ids must not answer this one's
	err := kept.Configure(ctx, e.pageSettings(kept.home, *r))
	if err == nil {
		err = kept.Away()
	}
	if err != nil {
		e.pages.keep(target.ExecutionID, kept)
		return nil, err
	}
	return &tab{Page: kept.Page, home: kept.home, keepOpen: target.KeepOpen, sensors: r.sensors}, nil
}

func (ps *pages) reserve() error {
	ps.mu.Lock()
	dead := maps.Clone(ps.kept)
	ps.mu.Unlock()
	for id, t := range dead {
		if t.Err() != nil && ps.take(id) != nil {
			ps.discard(t)
		}
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	switch {
	case ps.closed:
		return errClosing
	case ps.count >= maxPages:
		return fault.New(behavior.CodeValidation, "this process has %d pages open, which is the limit", maxPages).
			WithRemedy("End an execution, or close a kept page with load_behavior action unload and its execution_id. Kept: %v.",
				slices.Sorted(maps.Keys(ps.kept)))
	}
	ps.count++
	return nil
}

func (ps *pages) free() {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.count--; ps.count == 0 && ps.idle != nil {
		close(ps.idle)
	}
}

// discard closes a page in the background; [pages.close] waits for that.
func (ps *pages) discard(t *tab) {
	go func() {
		defer ps.free()
		t.Close()
	}()
}

func (ps *pages) keep(executionID string, t *tab) {
	t.Rest()
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.closed {
		ps.discard(t)
		return
	}
	if ps.kept == nil {
		ps.kept = map[string]*tab{}
	}
	ps.kept[executionID] = t
}

func (ps *pages) peek(executionID string) *tab {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.kept[executionID]
}

func (ps *pages) take(executionID string) *tab {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	t := ps.kept[executionID]
	delete(ps.kept, executionID)
	return t
}

// leave releases an ended execution's page, then keeps or closes it.
func (ps *pages) leave(executionID string, t *tab) {
	t.release()
	t.mu.Lock()
	t.gone = true
	t.mu.Unlock()
	t.settle()
	if t.keepOpen && t.Err() == nil {
		ps.keep(executionID, t)
	} else {
		ps.discard(t)
	}
}

// close closes the kept pages and waits for every page, since the executions close theirs as they end.
func (ps *pages) close() {
	ps.mu.Lock()
	for _, t := range ps.kept {
		ps.discard(t)
	}
	if ps.closed || ps.count == 0 {
		ps.closed = true
		ps.mu.Unlock()
		return
	}
	idle := make(chan struct{})
	ps.closed, ps.kept, ps.idle = true, nil, idle
	ps.mu.Unlock()
	<-idle
}

// Page returns the page of a live execution, or the one that an ended execution
// kept open, for looking at. An empty id means the newest that has a page.
func (p *Project) Page(ctx context.Context, id string) (Page, string, error) {
	for _, x := range p.ownedNewestFirst() {
		if x.tab != nil && x.order.Load() == nil && (id == "" || id == x.id) {
			return x.tab, x.id, nil
		}
	}
	x, err := p.Execution(ctx, id)
	if err != nil {
		return nil, "", err
	}
	if kept := p.engine.pages.peek(x.ID); kept != nil {
		return kept, x.ID, nil
	}
	if x.Live() && p.own(x.ID) == nil {
		return nil, "", foreign(x)
	}
	return nil, "", fault.New(store.CodeNotFound, "execution %s has no page open", x.ID).
		WithRemedy("Load a behavior with a target. With target.keep_open, the page stays after the execution ends.")
}
