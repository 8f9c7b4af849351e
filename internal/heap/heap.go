// Package heap fits the collector to the work: a batch collects less often, and a server gives
// memory back at rest. Importing it changes nothing.
package heap

import (
	"runtime/debug"
	"time"
)

// restAfter is how long a server is left alone before it gives back what its calls used.
const restAfter = 2 * time.Second

// batchRoom is enough to compile a thousand Stories with few collections.
const batchRoom = 32 << 20

// ballast counts as live, so the collector lets that much more garbage gather before it runs.
// It is never touched, and so takes no memory itself.
var ballast []byte //nolint:unused // being reachable is its whole job

// Batch trades memory for speed, in a command that does its work and exits.
// A thousand Stories run a sixth faster with it.
func Batch() { ballast = make([]byte, batchRoom) }

// AtRest returns a function to call after each piece of work. Once that stops, the garbage is
// returned to the system; the runtime would keep it for minutes, since nothing makes it collect.
func AtRest() (worked func()) {
	timer := time.AfterFunc(restAfter, debug.FreeOSMemory)
	return func() { timer.Reset(restAfter) }
}
