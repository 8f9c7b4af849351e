package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethogram/ethogram/internal/behavior"
)

const maxJobs = 256

var errHalted = errors.New("halted")

// A job is an action on its way through the page.
type job struct {
	behavior.Action
	ctx  context.Context // ends when the leaf is halted
	halt context.CancelCauseFunc

	// Guarded by the page's lock.
	ready    bool // its tick is over
	begun    bool
	sent     bool // its press has gone out
	acting   bool // it is in the middle of an attempt, which a halt does not interrupt
	serial   int  // of the frames when the attempt began
	dialogs  int  // how many there had been by then
	orphaned bool // its execution has ended
}

type jobs struct {
	list   []*job
	lastID uint64
}

// undecided says whether a halted action may yet turn out to have gone through.
func (js *jobs) undecided() bool {
	return slices.ContainsFunc(js.list, func(j *job) bool { return (j.acting || j.sent) && j.ctx.Err() != nil })
}

// A leaf is the page's side of one action. It is called with p.mu held, in the order of the tree, does what
// must happen in that order, and returns the rest, which may wait.
type leaf func(p *Page, j *job) (finish func() (any, error))

// leafNamed lists the actions that a page carries out.
func leafNamed(name string) leaf {
	return map[string]leaf{
		"key_press":  (*Page).keyPress,
		"click":      waiting((*Page).click),
		"mouse_move": waiting((*Page).mouseMove),
		"scroll":     waiting((*Page).scroll),
		"type":       waiting((*Page).typeText),
		"select":     waiting((*Page).selectOption),
		"navigate":   (*Page).navigate,
		"page_call":  (*Page).pageCall,
	}[name]
}

// Start queues an action, which begins at Commit. Its result comes with an Update.
func (p *Page) Start(action behavior.Action) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if action.ID <= p.jobs.lastID {
		// Another execution has taken the page over, and counts its actions from 1 again.
		p.update.Results = nil
		for _, j := range p.jobs.list {
			j.orphaned = true
		}
	}
	p.jobs.lastID = action.ID
	j := &job{Action: action}
	switch {
	case leafNamed(action.Name) == nil:
		p.report(j, nil, errors.New("a page has no such action"))
	case len(p.jobs.list) >= maxJobs:
		p.report(j, nil, fmt.Errorf("%d actions are under way already, which is the limit", maxJobs))
	case !p.stream.resting:
		j.ctx, j.halt = context.WithCancelCause(p.life)
		p.jobs.list = append(p.jobs.list, j)
	}
}

// Commit ends a tick. The actions started in it begin now, after the keys that it pressed, so that a click
// or a tap finds its modifier down.
func (p *Page) Commit(tick int64, activePath string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stream.tick, p.stream.path = tick, activePath
	for _, j := range p.jobs.list {
		j.ready = true
	}
	p.beginJobs()
}

// Cancel halts an action. If its input had already gone out, its success is still reported.
func (p *Page) Cancel(id uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.haltJobs(func(j *job) bool { return j.ID == id })
}

// The methods below need p.mu held.

func (p *Page) haltJobs(matches func(*job) bool) {
	p.jobs.list = slices.DeleteFunc(p.jobs.list, func(j *job) bool {
		if !matches(j) {
			return false
		}
		j.halt(errHalted)
		p.disown(func(owner any) bool { return owner == j })
		return !j.begun
	})
}

func (p *Page) beginJobs() {
	if !p.stream.live {
		return
	}
	for _, j := range p.jobs.list {
		if j.ready && !j.begun {
			j.begun = true
			go p.run(j, leafNamed(j.Name)(p, j))
		}
	}
}

func (p *Page) report(j *job, value any, err error) {
	if j.Forget || j.orphaned {
		return
	}
	result := behavior.Result{ID: j.ID, Value: value}
	if err != nil {
		result.Err = j.Name + ": " + err.Error()
	}
	p.update.Results = append(p.update.Results, result)
}

func (p *Page) run(j *job, finish func() (any, error)) {
	value, err := finish()
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil || j.ctx.Err() == nil {
		p.report(j, value, err)
	}
	j.halt(errHalted)
	p.jobs.list = slices.DeleteFunc(p.jobs.list, func(other *job) bool { return other == j })
}
