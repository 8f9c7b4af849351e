package engine

import (
	"context"
	"sync"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/pool"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/redact"
)

// A world is the only way from a tree to a page or a tool. It checks each action against a halt, the policy and the
// rate limit. It implements [behavior.World]. It never blocks, except in [world.admitStepped].
type world struct {
	x       *execution
	toolURL string // the MCP server to use when the settings do not name the one called

	turn       safety.Turn
	waiting    bool  // holds a place in the limiter's queue
	asked      bool  // the tree asked the limiter during this tick
	connecting bool  // in the latest tick, a tool call waited for its server to connect
	refused    error // fails the execution after this tick

	mu        sync.Mutex
	toolCalls map[uint64]context.CancelFunc
}

func (w *world) admit(onPage bool) bool {
	if w.refused != nil || w.x.isHalted() {
		return false
	}
	if w.x.steps != nil {
		return w.admitStepped(onPage)
	}
	e := w.x.project.engine
	w.asked = true
	w.waiting = !e.limiter.Admit(&w.turn, e.settings.Load().MaxActionsPerSec, e.now())
	return !w.waiting
}

// endTick gives up a place in the queue that the tree no longer wants.
func (w *world) endTick() {
	if w.waiting && !w.asked {
		w.x.project.engine.limiter.Leave(&w.turn)
		w.waiting = false
	}
	w.asked = false
}

func (w *world) allowed(kind, name string) bool {
	if w.refused == nil {
		w.refused = w.x.project.engine.settings.Load().Policy.Check(kind, name)
	}
	return w.refused == nil
}

// Start implements [behavior.World]. Names are checked again here, since an expression can compute them.
func (w *world) Start(a behavior.Action) bool {
	switch {
	case !w.allowed(behavior.UseLeaf, a.Name):
		return false
	case a.Name == "call_tool":
		return w.allowed(behavior.UseTool, a.Text("tool")) && w.startTool(a)
	case a.Name == "read": // it changes nothing, so the rate limit does not count it
		return w.refused == nil && w.x.tab != nil && w.x.tab.Act(w.x.isHalted, func(p pool.Tab) { p.Start(a) })
	case a.Name == "page_call" && !w.allowed(behavior.UsePageCall, a.Text("name")):
		return false
	}
	return w.onPage(func(p pool.Tab) { p.Start(a) })
}

// Press implements [behavior.World].
func (w *world) Press(in behavior.Input) bool { return w.onPage(func(p pool.Tab) { p.Press(in) }) }

func (w *world) onPage(act func(pool.Tab)) bool {
	return w.x.tab != nil && w.admit(true) && w.x.tab.Act(w.x.isHalted, act)
}

// Release implements [behavior.World]. The rate limit and the policy do not apply to it.
func (w *world) Release(in behavior.Input) {
	if w.x.tab != nil {
		w.x.tab.Act(w.x.isHalted, func(p pool.Tab) { p.Release(in) })
	}
}

// Cancel implements [behavior.World].
func (w *world) Cancel(id uint64) {
	if !w.endToolCall(id) && w.x.tab != nil {
		w.x.tab.Act(w.x.isHalted, func(p pool.Tab) { p.Cancel(id) })
	}
}

func (w *world) startTool(a behavior.Action) bool {
	e := w.x.project.engine
	c := e.tools.ConnectionFor(a, e.settings.Load(), w.toolURL)
	// Ask the rate limiter only once the server is connected. Otherwise the calls admitted while it connects would
	// all be sent at once.
	ready := c.Ready()
	if w.connecting = w.connecting || !ready; !ready || !w.admit(false) {
		return false
	}
	ctx, cancel := context.WithCancel(context.Background())
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.toolCalls == nil {
		cancel()
		return false
	}
	w.toolCalls[a.ID] = cancel
	go func() {
		defer w.endToolCall(a.ID)
		result := behavior.Result{ID: a.ID}
		var err error
		if result.Value, err = c.Call(ctx, a); err != nil {
			result.Err = fault.From(err).Detail()
		}
		result = redact.In(w.x.secrets.Foreign(), result)
		select {
		case w.x.calls <- func() { w.x.core.Resolve(result) }:
		case <-ctx.Done():
		}
	}()
	return true
}

// callsTool reports whether the tree is waiting for a tool or its server.
func (w *world) callsTool() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.connecting || len(w.toolCalls) > 0
}

// endToolCall reports whether the action was a tool call under way.
func (w *world) endToolCall(id uint64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	cancel, found := w.toolCalls[id]
	if found {
		cancel()
		delete(w.toolCalls, id)
	}
	return found
}

// close leaves the limiter's queue and cancels the tool calls. Any goroutine may call it.
func (w *world) close() {
	w.x.project.engine.limiter.Leave(&w.turn)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, cancel := range w.toolCalls {
		cancel()
	}
	w.toolCalls = nil
}
