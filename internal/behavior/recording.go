package behavior

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/ethogram/ethogram/internal/fault"
)

// A Recording holds an execution's inputs and decisions. If a part is missing or damaged (a hole), it holds only what
// came before.
type Recording struct {
	Behavior   Definition    // the tree that was loaded
	Swapped    []Definition  // the trees that were swapped in, in order
	Triggers   []TriggerInfo // those that were armed last
	Ticks      int64
	DurationMs int64
	Complete   bool   // it runs to the execution's end
	Hole       string // why some of it is missing; empty if nothing is

	operations []byte
	redacted   bool
	version    byte // of its format
}

// ReadRecording reads the chunks of [Evaluator.TakeRecording], joined in order.
func ReadRecording(data []byte) (*Recording, error) {
	r := &Recording{}
	in := decoder{data: data}
	var gap error
	for number := uint64(0); len(in.data) > 0 && gap == nil; number++ {
		var operations []byte
		operations, gap = readChunk(&in, number)
		r.operations = append(r.operations, operations...)
	}
	began := false
	var roots []Definition // of each program
	root := func(program int64) (d Definition) {
		if program >= 0 && program < int64(len(roots)) {
			d = roots[program]
		}
		return d
	}
	for c := r.cursor(); len(c.data) > 0; {
		rest := len(c.data)
		o := c.next()
		if c.err != nil {
			r.operations, gap = r.operations[:len(r.operations)-rest], c.err
			break
		}
		switch o.code {
		case opProgram:
			roots = append(roots, append(o.pinned, Definition{})[0])
		case opBegin:
			began, r.Behavior = true, root(0)
		case opSwap:
			r.Swapped = append(r.Swapped, root(o.number))
		case opTriggers:
			r.Triggers = nil
			for _, t := range o.triggers {
				r.Triggers = append(r.Triggers, TriggerInfo{t.TriggerSpec, root(t.Program).Name})
			}
		case opTick, opSameTick:
			r.Ticks++
			r.DurationMs += o.number
		case opRedacted:
			r.redacted = true
		case opClosed:
			r.Complete = true
		case opTruncated:
			gap = errors.New("it reached its size limit")
		}
	}
	if !began {
		if gap == nil {
			gap = errors.New("it is empty")
		}
		return nil, fault.New(CodeExecution, "the recording cannot be read: %v", gap)
	}
	r.version = data[len(chunkMagic)]
	if gap != nil {
		r.Complete, r.Hole = false, fmt.Sprintf("the recording stops after tick %d: %v", r.Ticks, gap)
	}
	return r, nil
}

func readChunk(in *decoder, number uint64) ([]byte, error) {
	start := in.data
	if string(in.take(uint64(len(chunkMagic)))) != chunkMagic {
		return nil, errDamaged
	}
	if version := in.byte(); version > formatVersion {
		return nil, fmt.Errorf("it has format version %d, which needs a newer ethogram", version)
	}
	found, operations := in.uvarint(), in.bytes()
	covered := start[:len(start)-len(in.data)]
	switch sum := in.take(crc32.Size); {
	case in.err != nil || binary.LittleEndian.Uint32(sum) != crc32.ChecksumIEEE(covered):
		return nil, errDamaged
	case found != number:
		return nil, errors.New("a part of it was not stored")
	}
	return operations, nil
}

// An operation is one recorded call. Which fields are set depends on its code.
type operation struct {
	code     op
	number   int64
	decided  *decision
	change   Change
	result   Result
	element  Element
	pinned   []Definition
	options  Options
	handlers []string
	triggers []recordedTrigger
	stop     stop
}

type cursor struct {
	decoder
	decided *decision // the last tick's
}

func (r *Recording) cursor() *cursor { return &cursor{decoder: decoder{data: r.operations}} }

func (c *cursor) next() operation {
	o := operation{code: op(c.byte())}
	switch o.code {
	case opTick, opSameTick:
		o.number, o.decided = c.varint(), c.decision(o.code)
	case opWrite:
		o.change = Change{Key: c.string(), Value: c.value(0)}
	case opDelete:
		o.change = Change{Key: c.string(), Delete: true}
	case opResult:
		o.result = Result{ID: c.uvarint(), Err: c.string(), Value: c.value(0)}
	case opElement:
		o.element = Element{Selector: c.string(), Text: c.string()}
		seen := c.value(0)
		o.element.Visible = seen == true
		o.element.Err, _ = seen.(string)
	case opClock, opSwap, opResume:
		o.number = c.varint()
	case opPause, opUnstick, opClosed, opTruncated, opRedacted:
	case opProgram:
		o.pinned = readDocument[[]Definition](c)
	case opBegin:
		o.options = readDocument[Options](c)
	case opHandlers:
		o.handlers = readDocument[[]string](c)
	case opTriggers:
		o.triggers = readDocument[[]recordedTrigger](c)
	case opEnd:
		o.stop = readDocument[stop](c)
	default:
		c.fail()
	}
	return o
}

func (c *cursor) decision(code op) *decision {
	var err error
	if code == opTick {
		c.decided, err = readDecided(c.bytes())
	}
	if err != nil || c.decided == nil {
		c.fail()
	}
	return c.decided
}

func readDocument[T any](c *cursor) T {
	var v T
	if json.Unmarshal(c.bytes(), &v) != nil {
		c.fail()
	}
	return v
}

// A Frame is one tick of a recording: what came in before it, and what it decided.
type Frame struct {
	Tick     int64         `json:"tick"`
	TimeMs   int64         `json:"time_ms"` // since the execution began
	Changes  []Change      `json:"changes,omitempty"`
	Results  []FrameResult `json:"results,omitempty"`
	Elements []Element     `json:"elements,omitempty"`
	Controls []string      `json:"controls,omitempty"` // swap, pause, resume, unstick or triggers
	Decision
}

// A FrameResult is the result of the execution's nth outward action.
type FrameResult struct {
	Action uint64 `json:"action"`
	Value  any    `json:"value,omitempty"`
	Error  string `json:"error,omitempty"`
}

var controlNames = map[op]string{opSwap: "swap", opPause: "pause", opResume: "resume", opUnstick: "unstick", opTriggers: "triggers"}

// Frames returns at most limit frames, after skipping offset of them.
func (r *Recording) Frames(offset, limit int) []Frame {
	frames := []Frame{}
	var frame Frame
	var shown *decision // the previous frame's decision; ticks that repeat it share one Decision
	for c := r.cursor(); len(c.data) > 0 && len(frames) < limit; {
		switch o := c.next(); o.code {
		case opTick, opSameTick:
			frame.Tick++
			frame.TimeMs += o.number
			if frame.Tick > int64(offset) {
				if o.decided == shown {
					frame.Decision = frames[len(frames)-1].Decision
				} else {
					frame.Decision, shown = o.decided.public(), o.decided
				}
				frames = append(frames, frame)
			}
			frame = Frame{Tick: frame.Tick, TimeMs: frame.TimeMs}
		case opWrite, opDelete:
			frame.Changes = append(frame.Changes, o.change)
		case opResult:
			frame.Results = append(frame.Results, FrameResult{o.result.ID, o.result.Value, o.result.Err})
		case opElement:
			frame.Elements = append(frame.Elements, o.element)
		case opSwap, opPause, opResume, opUnstick, opTriggers:
			frame.Controls = append(frame.Controls, controlNames[o.code])
			if o.code == opResume {
				frame.TimeMs += o.number
			}
		}
	}
	return frames
}
