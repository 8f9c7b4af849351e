package behavior

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
)

// A Verdict is the outcome of a replay.
type Verdict struct {
	Identical       bool        `json:"identical"`
	Ticks           int64       `json:"ticks"`    // how many were run
	Complete        bool        `json:"complete"` // the recording runs to the execution's end
	FirstDivergence *Divergence `json:"first_divergence,omitempty"`
	Hole            string      `json:"hole,omitempty"` // what the recording lacks
}

// A Divergence is the first tick that went differently.
type Divergence struct {
	Tick     int64    `json:"tick"`
	TimeMs   int64    `json:"time_ms"`
	Recorded Decision `json:"recorded"`
	Replayed Decision `json:"replayed"`
}

// Replay runs the evaluator again on what was recorded, and compares every
// decision. Given another program, it runs that in place of the tree that was
// loaded, and compares only effects, since the paths of two trees may differ
// where their acts do not. A recording with a hole is never identical.
func (r *Recording) Replay(ctx context.Context, other *Program) (Verdict, error) {
	p := r.Player()
	p.other = other
	verdict := Verdict{Complete: r.Complete, Hole: r.Hole}
	for verdict.Ticks < r.Ticks {
		if err := p.step(ctx); err != nil {
			return Verdict{}, err
		}
		verdict.Ticks++
		recorded, replayed := p.cursor.decided, &p.exec.decision
		sameRoute := other != nil || recorded.result == replayed.result && recorded.path == replayed.path
		if !sameRoute || !slices.EqualFunc(recorded.effects, replayed.effects, sameEffect) {
			verdict.FirstDivergence = &Divergence{verdict.Ticks, p.exec.elapsed, recorded.public(), replayed.public()}
			break
		}
	}
	if other != nil {
		verdict.Hole = cmp.Or(verdict.Hole, p.blindSpot)
		if verdict.Hole == "" && p.otherTicks == 0 {
			verdict.Hole = "the tree that was loaded never ticked, so there is nothing to compare this one with"
		}
	}
	verdict.Identical = verdict.FirstDivergence == nil && verdict.Hole == ""
	return verdict, nil
}

func sameEffect(a, b effect) bool {
	return a.kind == b.kind && a.name == b.name && same(a.value, b.value)
}

// noteOtherTick notes a tick of the other tree, and anything that it would ask
// of the page which the recorded run was not asking at the time.
func (p *Player) noteOtherTick() {
	if p.otherTicks++; p.watchesChecked || p.blindSpot != "" {
		return
	}
	p.watchesChecked = true
	watched := p.programs[0].Watches()
	for _, t := range p.exec.triggers {
		watched = MergeWatches(watched, t.Watches())
	}
	for _, w := range p.other.Watches() {
		covers := func(recorded Watch) bool { return recorded.Selector == w.Selector && (recorded.Text || !w.Text) }
		if !slices.ContainsFunc(watched, covers) {
			p.blindSpot = fmt.Sprintf("the recording does not hold what this tree asks about %q", w.Selector)
			return
		}
	}
}

// A Player runs a recording offline, tick by tick. It is not safe for concurrent use.
type Player struct {
	recording *Recording
	cursor    *cursor
	programs  []*Program // kept when the player rewinds
	seen      int        // programs passed since the start
	world     recordedWorld
	exec      *Execution

	other          *Program // stands in for the tree that was loaded, until a swap
	otherTicks     int64
	watchesChecked bool // since the triggers last changed
	blindSpot      string
}

// Player returns a player that stands before the first tick.
func (r *Recording) Player() *Player { return &Player{recording: r, cursor: r.cursor()} }

// A Moment is the state of a replayed execution just after a tick.
type Moment struct {
	Snapshot
	Decision   Decision
	Blackboard []Change
}

// Seek plays up to a tick, from 1 to [Recording.Ticks]. Going back starts over.
func (p *Player) Seek(ctx context.Context, tick int64) (Moment, error) {
	if tick < 1 || tick > p.recording.Ticks {
		return Moment{}, fault.New(CodeValidation, "there is no tick %d: the recording has %d", tick, p.recording.Ticks)
	}
	if p.exec != nil && p.exec.ticks > tick {
		*p = Player{recording: p.recording, cursor: p.recording.cursor(), programs: p.programs}
	}
	for p.exec == nil || p.exec.ticks < tick {
		if err := p.step(ctx); err != nil {
			return Moment{}, err
		}
	}
	return Moment{p.exec.Snapshot(), p.exec.decision.public(), p.exec.Blackboard()}, nil
}

// step makes the recorded calls up to and including the next tick.
func (p *Player) step(ctx context.Context) error {
	for ctx.Err() == nil {
		o := p.cursor.next()
		err := p.cursor.err
		if err == nil {
			err = p.apply(&o)
		}
		if err != nil {
			return fault.New(CodeExecution, "the recording cannot be replayed: %w", err)
		}
		if o.decided != nil {
			return nil
		}
	}
	return ctx.Err()
}

func (p *Player) apply(o *operation) error {
	x := p.exec
	switch {
	case o.code == opProgram:
		return p.define(o.pinned)
	case o.code == opBegin && x == nil:
		return p.begin(o.options)
	case x == nil:
		return errDamaged
	}
	switch o.code {
	case opTick, opSameTick:
		if x.status != Running {
			return errDamaged
		}
		if x.base.program == p.other {
			p.noteOtherTick()
		}
		p.world.effects = o.decided.effects
		x.tick(x.elapsed + o.number)
	case opWrite, opDelete:
		return x.Write(o.change)
	case opResult:
		x.Resolve(o.result)
	case opElement:
		x.Observe(o.element)
	case opHandlers:
		x.SetHandlers(o.handlers)
	case opClock:
		x.epoch = o.number
	case opPause:
		x.Pause()
	case opResume:
		x.resume(o.number)
	case opUnstick:
		x.Unstick()
	case opEnd:
		x.End(o.stop.Status, o.stop.Reason)
	case opSwap:
		program, err := p.program(o.number)
		if err != nil {
			return err
		}
		x.Swap(program)
	case opTriggers:
		return p.setTriggers(o.triggers)
	}
	return nil
}

func (p *Player) define(pinned []Definition) error {
	if p.seen++; p.seen <= len(p.programs) {
		return nil
	}
	program, err := Restore(pinned)
	if err != nil {
		return err
	}
	p.programs = append(p.programs, program)
	return nil
}

func (p *Player) program(number int64) (*Program, error) {
	if number < 0 || number >= int64(p.seen) {
		return nil, errDamaged
	}
	return p.programs[number], nil
}

func (p *Player) begin(options Options) error {
	program, err := p.program(0)
	if err != nil {
		return err
	}
	if p.other != nil {
		program = p.other
	}
	options.RecordLimit = -1
	p.exec, err = New(program, &p.world, options)
	return err
}

func (p *Player) setTriggers(recorded []recordedTrigger) error {
	triggers := make([]*Trigger, len(recorded))
	for i, t := range recorded {
		program, err := p.program(t.Program)
		if err != nil {
			return err
		}
		if triggers[i], err = NewTrigger(t.TriggerSpec, program); err != nil {
			return err
		}
	}
	p.exec.SetTriggers(triggers)
	p.watchesChecked = false
	return nil
}

// A recordedWorld does nothing, and puts off what the real one put off.
type recordedWorld struct {
	effects []effect // those of the recorded tick that have not been passed
}

func (w *recordedWorld) admit() bool {
	for len(w.effects) > 0 {
		kind := w.effects[0].kind
		w.effects = w.effects[1:]
		if kind == effectStart || kind == effectPress || kind == effectDefer {
			return kind != effectDefer
		}
	}
	return true
}

func (w *recordedWorld) Start(Action) bool { return w.admit() }
func (w *recordedWorld) Press(Input) bool  { return w.admit() }
func (w *recordedWorld) Cancel(uint64)     {}
func (w *recordedWorld) Release(Input)     {}
