// Package behavior holds the tree format, its leaves, the evaluator and its recordings.
//
// [Compile] turns a tree into a [Program]. An [Evaluator] ticks a program, with its blackboard and triggers. The
// evaluator does no I/O and reads no clock: time and input arrive as method calls, and effects leave through a
// [World]. All of that is recorded, so that [Recording.Replay] can run it again offline.
//
// Blackboard and parameter values are plain JSON as encoding/json decodes it (nil, bool, float64, string, []any,
// map[string]any). They are shared and not copied, so do not change a value after passing it in.
package behavior

// Limits on trees and on what an execution holds.
const (
	maxDepth     = 64      // of a node, with the root at 0 and subtrees expanded
	maxNodes     = 10_000  // with subtrees expanded
	maxTreeBytes = 4 << 20 // of one tree's JSON

	MaxKeys            = 10_000
	MaxKeyBytes        = 1024
	MaxValueBytes      = 1 << 20
	MaxValueDepth      = 64
	MaxBlackboardBytes = 4 << 20

	MaxElementText = 16 << 10 // bytes of an element's text that text_matches sees
)

// Defaults for [Options].
const (
	DefaultTickRate       = 60
	DefaultStuckThreshold = 100
	defaultRecordLimit    = 32 << 20
)

// Fault codes.
const (
	CodeValidation = "VALIDATION_ERROR"
	CodeExecution  = "EXECUTION_ERROR"
)

// Mode says what an execution does when its root returns a result.
type Mode string

// The modes.
const (
	Loop Mode = "loop" // start again on the next tick
	Once Mode = "once" // end with that result
)

// Status is the state of an execution.
type Status string

// The statuses. All but Running and Paused are final.
const (
	Running     Status = "running"
	Paused      Status = "paused"
	Success     Status = "success"
	Failed      Status = "failed"
	Aborted     Status = "aborted"
	Interrupted Status = "interrupted"
)

// Live reports whether the execution has not ended.
func (s Status) Live() bool { return s == Running || s == Paused }

// Cause says why an execution ended.
type Cause string

// The causes.
const (
	CauseFinished Cause = "finished" // the tree gave its result
	CauseExpired  Cause = "expired"  // its time was used up
	CauseFault    Cause = "fault"    // something broke while ticking
	CauseStopped  Cause = "stopped"  // by a call of End
)
