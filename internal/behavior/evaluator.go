package behavior

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/expression"
	"github.com/ethogram/ethogram/internal/redact"
)

// maxClockDriftMs is how far the wall clock may drift from the monotonic clock before the evaluator updates its epoch
// and records that.
const maxClockDriftMs = 20

// Options configure an execution. The zero value loops for ever.
type Options struct {
	Mode           Mode          `json:"mode"`
	Priority       float64       `json:"priority"`        // only a trigger with a higher priority can fire
	MaxDuration    time.Duration `json:"max_duration"`    // not counting pauses; 0 is no limit
	StuckThreshold int           `json:"stuck_threshold"` // in ticks

	Blackboard  []Change    `json:"-"`
	Start       time.Time   `json:"-"` // the first tick's time if zero
	RecordLimit int         `json:"-"` // in bytes; negative records nothing
	Conceal     *redact.Set `json:"-"` // texts to hide in the recording; the tree still sees them
}

// An Evaluator steps the tree of one execution. Given the same calls it makes the same
// decisions. It is not safe for concurrent use.
type Evaluator struct {
	ticks  int64
	active *node // the node that decided the last tick

	options  Options
	world    World
	board    blackboard
	page     pageState
	computed computedWatches
	machine  expression.Machine
	recorder recorder

	base     *tree
	triggers []*armedTrigger  // highest priority first
	firing   *armedTrigger    // the one whose behaviour is running, if any
	fired    map[string]int64 // when each trigger last fired
	firings  []Firing         // each trigger's last firing; snapshots share the slice, so it is copied on write

	// Times are in milliseconds. Timers go by elapsed, which never runs
	// backwards; dates on the blackboard are compared with epoch + elapsed.
	elapsed, epoch, paused int64

	status Status
	ending ending

	requests     map[uint64]*node
	lastAction   uint64
	holders      []*node
	held, wanted []Input
	unreconciled bool

	decision decision // the last tick's
	effects  []effect // the effects since the last tick
	events   []Event
	stillness
	interrupts, dispatched int
}

type ending struct {
	status Status
	cause  Cause
	reason string
}

// stillness detects a stuck tree. It counts the ticks in a row in which the same leaf was running and the blackboard
// did not change.
type stillness struct {
	stillLeaf     *node
	stillRevision uint64
	stillTicks    int
	stuckCount    int
}

// New prepares an execution of p. It fails if the blackboard breaks a limit.
func New(p *Program, world World, options Options) (*Evaluator, error) {
	options.Mode = cmp.Or(options.Mode, Loop)
	options.StuckThreshold = cmp.Or(max(options.StuckThreshold, 0), DefaultStuckThreshold)
	x := &Evaluator{
		options:  options,
		world:    world,
		status:   Running,
		board:    blackboard{slots: map[string]*slot{}},
		page:     pageState{elements: map[string]*observed{}},
		computed: computedWatches{selectors: map[string]computedWatch{}, fixed: map[string]bool{}},
		recorder: recorder{limit: cmp.Or(options.RecordLimit, defaultRecordLimit), conceal: options.Conceal},
		requests: map[uint64]*node{},
		fired:    map[string]int64{},
	}
	x.base = newTree(x, p)
	x.recorder.begin(p, options)
	if err := x.Write(options.Blackboard...); err != nil {
		return nil, err
	}
	return x, nil
}

// Tick steps a running execution once. The events are valid until the next tick.
func (x *Evaluator) Tick(now time.Time) []Event {
	if x.status != Running {
		return nil
	}
	elapsed := x.since(now)
	if epoch := now.UnixMilli() - elapsed; max(epoch-x.epoch, x.epoch-epoch) > maxClockDriftMs {
		x.epoch = epoch
		x.recorder.number(opClock, epoch)
	}
	x.tick(elapsed)
	return x.events
}

func (x *Evaluator) since(now time.Time) int64 {
	if x.options.Start.IsZero() {
		x.options.Start = now
	}
	return max(now.Sub(x.options.Start).Milliseconds(), x.elapsed)
}

func (x *Evaluator) tick(elapsed int64) {
	advance := elapsed - x.elapsed
	x.elapsed = elapsed
	x.ticks++
	x.events = x.events[:0]
	x.machine.Refill()
	x.walk()
	if x.ending.status != "" {
		x.end()
	}
	x.decision.path = x.ActivePath()
	x.decision.effects, x.effects = x.effects, x.decision.effects
	x.recorder.tick(advance, &x.decision)
	x.effects = x.effects[:0]
	if !x.status.Live() {
		x.recorder.close()
	}
}

// walk checks the triggers and ticks whichever tree is due.
func (x *Evaluator) walk() {
	x.decision.result = ended
	defer func() {
		if cause := recover(); cause != nil {
			x.decideEnding(Failed, CauseFault, fmt.Sprintf("internal fault at %s: %v", x.ActivePath(), cause))
		}
	}()
	if x.checkTriggers(); x.ending.status != "" {
		return
	}
	result := x.current().root().tick()
	x.decision.result = result
	x.watchStillness(result)
	switch {
	case result == running || result == ended:
	case x.firing != nil:
		if !x.firing.While {
			x.endInterruption()
		}
	case x.options.Mode == Once && result == success:
		x.decideEnding(Success, CauseFinished, "")
	case x.options.Mode == Once:
		x.decideEnding(Failed, CauseFinished, x.whyFailed())
	}
	if limit := x.options.MaxDuration; limit > 0 && x.elapsed-x.paused >= limit.Milliseconds() {
		x.decideEnding(Aborted, CauseExpired, fmt.Sprintf("the time limit of %v was reached", limit))
	}
	if x.ending.status == "" {
		x.reconcile()
	}
}

// whyFailed explains the root's failure. It quotes a node that reported a problem on this tick, if there is one.
func (x *Evaluator) whyFailed() string {
	for _, n := range slices.Backward(x.base.nodes) {
		if n.problem != nil && n.problemTick == x.ticks {
			return fmt.Sprintf("the tree failed at %s: %v", n.spec.Path, n.problem)
		}
	}
	return "the tree failed at " + x.ActivePath()
}

func (x *Evaluator) current() *tree {
	if x.firing != nil {
		return x.firing.tree
	}
	return x.base
}

// ActivePath returns the path of the node that decided the last tick.
func (x *Evaluator) ActivePath() string {
	if x.active == nil {
		return rootPath
	}
	return x.active.spec.activePath
}

func (x *Evaluator) watchStillness(result outcome) {
	n := x.active
	if result != running || n.last != running || n.spec.leaf.is(rests) {
		x.stillLeaf, x.stillTicks = nil, 0
		return
	}
	if n != x.stillLeaf || x.board.revision != x.stillRevision {
		x.stillLeaf, x.stillRevision, x.stillTicks = n, x.board.revision, 0
	}
	if x.stillTicks++; x.stillTicks == x.options.StuckThreshold {
		x.stuckCount++
		x.announce(EventStuck, n.spec.Path, "")
	}
}

// decideEnding settles how the execution ends, unless that is already settled.
func (x *Evaluator) decideEnding(status Status, cause Cause, reason string) outcome {
	if x.ending.status == "" {
		x.ending = ending{status, cause, reason}
	}
	return ended
}

// end applies the decided ending: it halts the nodes and releases the inputs. It visits every node, and does not
// descend from the root, because a panic may have ended the tick before a running leaf's ancestors were marked as
// running.
func (x *Evaluator) end() {
	x.status = x.ending.status
	nodes := x.current().nodes
	for i := range nodes {
		nodes[i].halt()
		if nodes[i].request.id != 0 && !nodes[i].request.cancelled {
			nodes[i].cancelRequest()
		}
	}
	x.holders, x.unreconciled = nil, true
	x.reconcile()
	x.decide(effectEnd, string(x.status), nil)
	x.announce(EventEnded, string(x.status), x.ending.reason)
}

// after returns the deadline that lies ms from now.
func (x *Evaluator) after(ms float64) int64 { return x.elapsed + int64(math.Ceil(ms)) }

// wallClock is the time of the current tick in epoch milliseconds.
func (x *Evaluator) wallClock() float64 { return float64(x.epoch + x.elapsed) }

func (x *Evaluator) announce(kind EventKind, name, detail string) {
	x.events = append(x.events, Event{kind, name, shorten(detail, maxReasonBytes)})
}

func (x *Evaluator) decide(kind effectKind, name string, value any) {
	x.effects = append(x.effects, effect{kind, name, value})
}

// Status returns the execution's status.
func (x *Evaluator) Status() Status { return x.status }

// Ticks returns how many ticks have run.
func (x *Evaluator) Ticks() int64 { return x.ticks }
