package behavior

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"reflect"
	"slices"

	"github.com/ethogram/ethogram/internal/redact"
)

// A recording is a run of chunks, each of them
//
//	"EB", version, uvarint number (from 0), uvarint length, operations, CRC-32 of all that
//
// The operations are the calls made on an execution, in order. An operation
// starts with its code, and never spans two chunks.
const (
	chunkMagic    = "EB"
	formatVersion = 2
	// firstFormat has the same layout. In its trees, a ${...} in a selector was plain text, and some
	// parameters were not read yet.
	firstFormat = 1
)

// An op is stored in recordings: add to the end, and never renumber.
type op byte

const (
	opTick      op = iota // varint milliseconds since the last; the decision
	opSameTick            // varint milliseconds; decided as the last tick did
	opWrite               // key, value
	opDelete              // key
	opResult              // uvarint id, error, value
	opElement             // selector, text, value (visible, or the error)
	opClock               // varint epoch milliseconds at elapsed 0
	opSwap                // varint program
	opResume              // varint milliseconds paused
	opPause               // nothing
	opUnstick             // nothing
	opClosed              // nothing; the execution has ended
	opTruncated           // nothing; the size limit was reached
	opProgram             // JSON []Definition; programs are numbered from 0
	opBegin               // JSON Options; runs program 0
	opHandlers            // JSON []string
	opTriggers            // JSON []recordedTrigger
	opEnd                 // JSON stop
	opRedacted            // nothing; from here on, some text is hidden
)

type recordedTrigger struct {
	TriggerSpec
	Program int64 `json:"program"`
}

type stop struct {
	Status Status `json:"status"`
	Reason string `json:"reason,omitempty"`
}

// A recorder appends operations to a buffer until it is closed or full.
type recorder struct {
	limit    int // negative once nothing more is to be recorded
	taken    int // bytes in earlier chunks
	chunks   uint64
	buffer   []byte
	programs [][]Definition // definitions, because compiled programs are many times larger

	decided, previous []byte // this tick's decision and the last one's

	conceal  *redact.Set
	redacted bool
}

func (r *recorder) on() bool { return r.limit >= 0 }

// value returns v as it may be recorded. Call it before [recorder.open], since it may add an operation.
func (r *recorder) value(v any) any {
	switch v.(type) {
	case nil, bool, float64:
		return v
	}
	if r.conceal == nil {
		return v
	}
	hidden := r.conceal.Value(v)
	if !r.redacted && !reflect.DeepEqual(hidden, v) {
		r.redacted = true
		r.mark(opRedacted)
	}
	return hidden
}

func (r *recorder) text(text string) string { return r.value(text).(string) }

// keep makes b the buffer. b must be the buffer plus one operation. If b passes the size limit, keep marks the
// recording as truncated and stops recording.
func (r *recorder) keep(b []byte) {
	if !r.on() {
		return
	}
	if r.taken+len(b) > r.limit {
		r.buffer, r.limit = append(r.buffer, byte(opTruncated)), -1
		return
	}
	r.buffer = b
}

func (r *recorder) open(code op) []byte { return append(r.buffer, byte(code)) }

func (r *recorder) mark(code op) {
	if r.on() {
		r.keep(r.open(code))
	}
}

func (r *recorder) number(code op, n int64) {
	if r.on() {
		r.keep(binary.AppendVarint(r.open(code), n))
	}
}

func (r *recorder) document(code op, v any) {
	if r.on() {
		r.keep(appendString(r.open(code), jsonText(v)))
	}
}

func (r *recorder) begin(p *Program, options Options) {
	r.program(p)
	r.document(opBegin, options)
}

// program returns the number of p, which it records if it is new.
func (r *recorder) program(p *Program) int64 {
	at := slices.IndexFunc(r.programs, func(known []Definition) bool { return slices.Equal(known, p.pinned) })
	if at < 0 && r.on() {
		at, r.programs = len(r.programs), append(r.programs, p.pinned)
		r.document(opProgram, p.pinned)
	}
	return int64(at)
}

func (r *recorder) triggers(triggers []*Trigger) {
	recorded := make([]recordedTrigger, len(triggers))
	for i, t := range triggers {
		recorded[i] = recordedTrigger{t.TriggerSpec, r.program(t.behavior)}
	}
	r.document(opTriggers, recorded)
}

func (r *recorder) change(c Change) {
	switch {
	case !r.on():
	case c.Delete:
		r.keep(appendString(r.open(opDelete), c.Key))
	default:
		value := r.value(c.Value)
		r.keep(appendValue(appendString(r.open(opWrite), c.Key), value))
	}
}

func (r *recorder) result(result Result) {
	if r.on() {
		result.Err, result.Value = r.text(result.Err), r.value(result.Value)
		r.keep(appendValue(appendString(binary.AppendUvarint(r.open(opResult), result.ID), result.Err), result.Value))
	}
}

func (r *recorder) element(e Element) {
	if r.on() {
		e.Selector, e.Text, e.Err = r.text(e.Selector), r.text(e.Text), r.text(e.Err)
		var seen any = e.Visible
		if e.Err != "" {
			seen = e.Err
		}
		r.keep(appendValue(appendString(appendString(r.open(opElement), e.Selector), e.Text), seen))
	}
}

func (r *recorder) tick(advance int64, d *decision) {
	if !r.on() {
		return
	}
	if r.conceal != nil && len(d.effects) > 0 {
		d = &decision{d.result, d.path, slices.Clone(d.effects)}
		for i, e := range d.effects {
			d.effects[i].value = r.value(e.value)
		}
	}
	r.decided, r.previous = d.append(r.previous[:0]), r.decided
	if bytes.Equal(r.decided, r.previous) {
		r.number(opSameTick, advance)
		return
	}
	b := binary.AppendUvarint(binary.AppendVarint(r.open(opTick), advance), uint64(len(r.decided)))
	r.keep(append(b, r.decided...))
}

func (r *recorder) close() {
	r.mark(opClosed)
	r.limit = -1
}

// TakeRecording returns what has been recorded since the last call as one
// chunk, or nil if there is nothing. The chunks, joined in order, are what
// [ReadRecording] reads.
func (x *Evaluator) TakeRecording() []byte {
	r := &x.recorder
	if len(r.buffer) == 0 {
		return nil
	}
	const overhead = len(chunkMagic) + 1 + 2*binary.MaxVarintLen64 + crc32.Size
	chunk := append(append(make([]byte, 0, len(r.buffer)+overhead), chunkMagic...), formatVersion)
	chunk = binary.AppendUvarint(binary.AppendUvarint(chunk, r.chunks), uint64(len(r.buffer)))
	chunk = append(chunk, r.buffer...)
	chunk = binary.LittleEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk))
	r.chunks++
	r.taken += len(chunk)
	if r.buffer = r.buffer[:0]; !r.on() {
		*r = recorder{limit: r.limit, chunks: r.chunks} // free the buffers, which may be megabytes
	}
	return chunk
}
