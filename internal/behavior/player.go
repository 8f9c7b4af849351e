package behavior

import (
	"context"

	"github.com/ethogram/ethogram/internal/fault"
)

// A Player keeps about maxCheckpoints checkpoints at most, and they are at least minCheckpointSpacing ticks apart.
const (
	maxCheckpoints       = 50
	minCheckpointSpacing = 600
)

// A Player runs a recording offline, tick by tick. It is not safe for concurrent use.
type Player struct {
	recording *Recording
	cursor    *cursor
	programs  []*Program // kept when the player rewinds
	seen      int        // programs passed since the start
	world     recordedWorld
	exec      *Evaluator

	checkpoints []checkpoint // the nth is from tick (n+1) * spacing
	spacing     int64

	other          *Program // if set, runs in place of one of the recorded trees
	replaced       *Program // the recorded tree that other replaces, once it is reached
	place, swaps   int      // the swap at which other runs (0 is the load), and the swaps played so far
	otherTicks     int64
	watchesChecked bool // other's selectors were checked since the triggers last changed
	blindSpot      string
}

// Player returns a player positioned before the first tick.
func (r *Recording) Player() *Player {
	return &Player{recording: r, cursor: r.cursor(), spacing: max(r.Ticks/maxCheckpoints, minCheckpointSpacing)}
}

// A Moment is the state of a replayed execution just after a tick.
type Moment struct {
	Snapshot
	Decision   Decision
	Blackboard []Change
	Triggers   []TriggerInfo // those that were armed
}

// Seek plays up to a tick, from 1 to [Recording.Ticks]. It starts from the
// nearest checkpoint, so only the first visit to a part of the recording is slow.
func (p *Player) Seek(ctx context.Context, tick int64) (Moment, error) {
	if tick < 1 || tick > p.recording.Ticks {
		return Moment{}, fault.New(CodeValidation, "there is no tick %d: the recording has %d", tick, p.recording.Ticks)
	}
	passed := min(tick/p.spacing, int64(len(p.checkpoints)))
	switch {
	case p.exec == nil, passed*p.spacing <= p.exec.ticks && p.exec.ticks <= tick:
	case passed == 0:
		p.cursor, p.seen, p.exec = p.recording.cursor(), 0, nil
	default:
		p.checkpoints[passed-1].restore()
	}
	for p.exec == nil || p.exec.ticks < tick {
		if err := p.step(ctx); err != nil {
			return Moment{}, err
		}
		if p.exec.ticks == int64(len(p.checkpoints)+1)*p.spacing {
			p.checkpoints = append(p.checkpoints, p.checkpoint())
		}
	}
	moment := Moment{Snapshot: p.exec.Snapshot(), Decision: p.exec.decision.public(), Blackboard: p.exec.Blackboard()}
	for _, t := range p.exec.triggers {
		moment.Triggers = append(moment.Triggers, t.Describe())
	}
	return moment, nil
}

// step makes the recorded calls up to and including the next tick. It is
// never cancelled half-way, so the player can go on afterwards.
func (p *Player) step(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for {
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
}

func (p *Player) apply(o *operation) error {
	x := p.exec
	switch {
	case o.code == opRedacted:
		return nil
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
		p.swaps++
		x.Swap(p.standIn(program))
	case opTriggers:
		return p.setTriggers(o.triggers)
	}
	return nil
}

func (p *Player) define(pinned []Definition) error {
	if p.seen++; p.seen <= len(p.programs) {
		return nil
	}
	program, err := restore(pinned, p.recording.version == firstFormat)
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
	options.RecordLimit = -1
	p.exec, err = New(p.standIn(program), &p.world, options)
	return err
}

// standIn returns what is to run in place of the tree that has just been loaded or swapped in.
func (p *Player) standIn(recorded *Program) *Program {
	if p.other == nil || p.swaps != p.place {
		return recorded
	}
	p.replaced = recorded
	return p.other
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

// A recordedWorld is the [World] of a replay. It has no effects. It answers "not now" wherever the recorded world did.
type recordedWorld struct {
	effects []effect // the recorded tick's effects that are not consumed yet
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
