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

// A job is an action that has been started and has not ended.
type job struct {
	behavior.Action
	ctx  context.Context // ends when the leaf is halted
	halt context.CancelCauseFunc

	// Guarded by the page's lock.
	ready    bool // its tick is over
	begun    bool
	sent     bool // its press has gone out
	acting   bool // it is in the middle of an attempt, which a halt does not interrupt
	serial   int  // stream.serial when the attempt began
	dialogs  int  // input.dialogs when the attempt began
	document int  // document.serial when the attempt began
	orphaned bool // its execution has ended

	// On the stepped clock a job is a coroutine of the goroutine that steps.
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
}

// owns says whether an owner of a hold is this job.
func (j *job) owns(owner any) bool { return owner == j || owner == chord{j} }

type jobs struct {
	list   []*job
	lastID uint64
	ended  int  // counts the jobs that have ended
	turn   *job // the job that is using the pointer or the focus
}

// undecided says whether a halted action may yet turn out to have gone through.
func (js *jobs) undecided() bool {
	return slices.ContainsFunc(js.list, func(j *job) bool { return (j.acting || j.sent) && j.ctx.Err() != nil })
}

// A leaf carries out one kind of action. Leaves are called in the order of the tree, with t.mu held.
// A leaf does at once whatever must keep that order. It returns a function that does the rest, and that may wait.
type leaf func(t *Tab, j *job) (finish func() (any, error))

// leafNamed lists the actions that a page carries out.
func leafNamed(name string) leaf {
	return map[string]leaf{
		"key_press":     (*Tab).keyPress,
		"click":         waiting((*Tab).click),
		"mouse_move":    waiting((*Tab).mouseMove),
		"scroll":        waiting((*Tab).scroll),
		"type":          waiting((*Tab).typeText),
		"select":        waiting((*Tab).selectOptions),
		"drag":          waiting((*Tab).drag),
		"read":          waiting((*Tab).read),
		"follow_tab":    (*Tab).followTab,
		"close_tab":     (*Tab).closeTab,
		"upload":        (*Tab).upload,
		"answer_dialog": (*Tab).answerDialog,
		"navigate":      (*Tab).navigate,
		"page_call":     (*Tab).pageCall,
	}[name]
}

// Start queues an action, which begins at Commit. Its result comes with an Update.
func (t *Tab) Start(action behavior.Action) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if action.ID <= t.jobs.lastID {
		// Another execution has taken the page over, and counts its actions from 1 again.
		t.update.Results = nil
		for _, j := range t.jobs.list {
			j.orphaned = true
		}
	}
	t.jobs.lastID = action.ID
	j := &job{Action: action}
	switch {
	case leafNamed(action.Name) == nil:
		t.report(j, nil, errors.New("a page has no such action"))
	case len(t.jobs.list) >= maxJobs:
		t.report(j, nil, fmt.Errorf("%d actions are under way already, which is the limit", maxJobs))
	case !t.stream.resting:
		j.ctx, j.halt = context.WithCancelCause(t.life)
		t.jobs.list = append(t.jobs.list, j)
	}
}

// Commit ends a tick. The actions started in it begin now, after the keys that it pressed, so that a click
// or a tap finds its modifier down.
func (t *Tab) Commit(tick int64, activePath string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stream.tick, t.stream.path = tick, activePath
	for _, j := range t.jobs.list {
		j.ready = true
	}
	t.beginJobs()
}

// Cancel halts an action. If its input had already gone out, its success is still reported.
func (t *Tab) Cancel(id uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.haltJobs(func(j *job) bool { return j.ID == id })
}

// The methods below need t.mu held.

func (t *Tab) haltJobs(matches func(*job) bool) {
	t.jobs.list = slices.DeleteFunc(t.jobs.list, func(j *job) bool {
		if !matches(j) {
			return false
		}
		j.halt(errHalted)
		if j.Name == "drag" && j.acting {
			t.cancelDrag()
		}
		t.disown(j.owns)
		return !j.begun
	})
}

func (t *Tab) beginJobs() {
	for _, j := range t.jobs.list {
		if t.stepper == nil && t.mayBegin(j) {
			go t.run(j, t.begin(j))
		}
	}
}

func (t *Tab) mayBegin(j *job) bool { return t.stream.live && j.ready && !j.begun }

func (t *Tab) begin(j *job) (finish func() (any, error)) {
	j.begun = true
	return leafNamed(j.Name)(t, j)
}

func (t *Tab) report(j *job, value any, err error) {
	if j.Forget || j.orphaned {
		return
	}
	result := behavior.Result{ID: j.ID, Value: value}
	if err != nil {
		result.Err = j.Name + ": " + err.Error()
	}
	t.update.Results = append(t.update.Results, result)
}

func (t *Tab) run(j *job, finish func() (any, error)) {
	value, err := finish()
	_ = t.await(j.ctx, t.windows.settled) // if this action opened a tab, the next action must run there
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil || j.ctx.Err() == nil {
		t.report(j, value, err)
	}
	j.halt(errHalted)
	t.jobs.ended++
	t.jobs.list = slices.DeleteFunc(t.jobs.list, func(other *job) bool { return other == j })
}
