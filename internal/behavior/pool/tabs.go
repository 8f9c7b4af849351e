// Package pool holds what a process's executions share or pass on: browser tabs, and connections to MCP servers.
package pool

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/fault"
)

// ErrClosing refuses new work once the process has begun to shut down.
var ErrClosing = fault.New(behavior.CodeExecution, "the runtime is shutting down").WithRemedy("Start it again.")

const (
	// MaxTabs limits the tabs of one process, both in use and kept open.
	MaxTabs = 16
	// settleTimeout bounds the wait for a page to acknowledge that its inputs are released.
	settleTimeout = 500 * time.Millisecond
	saveTimeout   = 15 * time.Second
)

// A Tab is what the engine needs of a [browser.Tab].
type Tab interface {
	Wake() <-chan struct{}
	Take() browser.Update
	Start(behavior.Action)
	Cancel(id uint64)
	Press(behavior.Input)
	Release(behavior.Input)
	Watch([]behavior.Watch)
	Commit(tick int64, activePath string)
	ReleaseAll()
	Rest()
	Stepped() bool
	Advance(time.Duration)
	Away() error
	Stall() string
	Done() <-chan struct{}
	Err() error

	// These may block.
	Configure(context.Context, browser.Settings) error
	Settle(context.Context) error
	Screenshot(context.Context) (data []byte, mimeType string, err error)
	Describe(context.Context) (browser.Description, error)
	Try(ctx context.Context, sensor string) (browser.Try, error)
	SaveStorage(context.Context) error
	Close()
}

// OpenBrowser opens a real tab.
func OpenBrowser(ctx context.Context, options browser.Options) (Tab, error) {
	tab, err := browser.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	return tab, nil
}

// A Lease is a tab while one execution has it.
type Lease struct {
	Tab
	Home     string // the address first opened
	KeepOpen bool

	mu      sync.Mutex
	sensors map[string]string
	gone    bool // the execution has let go of the tab
}

// Act calls act with the tab, unless the execution is halted. It holds the same lock as [Lease.LetGo], so no key can
// be pressed after LetGo has released them all.
func (l *Lease) Act(halted func() bool, act func(Tab)) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if halted() {
		return false
	}
	act(l.Tab)
	return true
}

// LetGo releases every input, unless the tab has passed to another execution.
func (l *Lease) LetGo() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.gone {
		l.ReleaseAll()
	}
}

// AwaitRelease waits until the page has received the releases of keys and buttons. It gives up after settleTimeout,
// since the page is then hung or closed.
func (l *Lease) AwaitRelease() {
	ctx, cancel := context.WithTimeout(context.Background(), settleTimeout)
	defer cancel()
	_ = l.Settle(ctx)
}

// Sensors returns the sensors that the page was last given.
func (l *Lease) Sensors() map[string]string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sensors
}

// Configure gives the page new settings, and remembers the sensors for whoever takes the tab over.
func (l *Lease) Configure(ctx context.Context, settings browser.Settings) error {
	if err := l.Tab.Configure(ctx, settings); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sensors = settings.Sensors
	return nil
}

// Renew returns a new lease of a tab that was kept open.
func (l *Lease) Renew() *Lease { return &Lease{Tab: l.Tab, Home: l.Home, sensors: l.Sensors()} }

// Tabs holds a process's tabs.
type Tabs struct {
	Opener func(context.Context, browser.Options) (Tab, error)

	mu     sync.Mutex
	count  int               // driven, kept or opening
	kept   map[string]*Lease // by the id of the execution that left it open
	closed bool
	idle   chan struct{} // closed when count reaches zero after Close
}

// Open opens a tab, if there is room for one more.
func (ts *Tabs) Open(ctx context.Context, options browser.Options) (*Lease, error) {
	if err := ts.reserve(); err != nil {
		return nil, err
	}
	tab, err := ts.Opener(ctx, options)
	if err != nil {
		ts.free()
		return nil, err
	}
	return &Lease{Tab: tab, Home: options.URL, sensors: options.Sensors}, nil
}

func (ts *Tabs) reserve() error {
	ts.mu.Lock()
	dead := maps.Clone(ts.kept)
	ts.mu.Unlock()
	for id, l := range dead {
		if l.Err() != nil && ts.Take(id) != nil {
			ts.Discard(l)
		}
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	switch {
	case ts.closed:
		return ErrClosing
	case ts.count >= MaxTabs:
		return fault.New(behavior.CodeValidation, "this process has %d pages open, which is the limit", MaxTabs).
			WithRemedy("End an execution, or close a kept page with load_behavior action unload and its execution_id. Kept: %v.",
				slices.Sorted(maps.Keys(ts.kept)))
	}
	ts.count++
	return nil
}

func (ts *Tabs) free() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.count--; ts.count == 0 && ts.idle != nil {
		close(ts.idle)
	}
}

// Discard closes a page in the background; [Tabs.Close] waits for that.
func (ts *Tabs) Discard(l *Lease) {
	go func() {
		defer ts.free()
		l.Close()
	}()
}

// Keep puts a tab to rest and keeps it open, so that a later execution can take it over.
func (ts *Tabs) Keep(executionID string, l *Lease) {
	l.Rest()
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.closed {
		ts.Discard(l)
		return
	}
	if ts.kept == nil {
		ts.kept = map[string]*Lease{}
	}
	ts.kept[executionID] = l
}

// Peek returns the tab that an execution kept open, or nil.
func (ts *Tabs) Peek(executionID string) *Lease {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return ts.kept[executionID]
}

// Take is like Peek, but also removes the tab from the kept ones. The caller then owns it.
func (ts *Tabs) Take(executionID string) *Lease {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	l := ts.kept[executionID]
	delete(ts.kept, executionID)
	return l
}

// Leave releases the inputs of an ended execution's tab, and saves its login. It then keeps or closes the tab. It
// returns any error from saving.
func (ts *Tabs) Leave(executionID string, l *Lease) error {
	l.LetGo()
	l.mu.Lock()
	l.gone = true
	l.mu.Unlock()
	l.AwaitRelease()
	ctx, cancel := context.WithTimeout(context.Background(), saveTimeout)
	defer cancel()
	err := l.SaveStorage(ctx)
	if l.KeepOpen && l.Err() == nil {
		ts.Keep(executionID, l)
	} else {
		ts.Discard(l)
	}
	return err
}

// Close closes the kept tabs, and waits until every tab is closed. Executions close their own tabs as they end.
func (ts *Tabs) Close() {
	ts.mu.Lock()
	for _, l := range ts.kept {
		ts.Discard(l)
	}
	if ts.closed || ts.count == 0 {
		ts.closed = true
		ts.mu.Unlock()
		return
	}
	idle := make(chan struct{})
	ts.closed, ts.kept, ts.idle = true, nil, idle
	ts.mu.Unlock()
	<-idle
}
