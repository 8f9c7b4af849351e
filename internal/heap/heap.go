// Package heap fits the collector to a program that starts often, works in bursts and then
// waits for days: it collects less while the heap is small, and gives memory back at rest.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

// Sizes below which the heap is not collected.
const (
	runtimeFloor = 4 << 20  // Go's own at GOGC=100
	usualFloor   = 16 << 20 // enough for a server to start
	batchFloor   = 64 << 20 // enough to compile a thousand Stories
)

// restAfter is how long a server is left alone before it gives back what its calls used.
const restAfter = 2 * time.Second

var floor atomic.Uint64

// Start lets a server start with no collection, which would take a third of its start-up time.
// main calls it. Packages must allocate less than runtimeFloor while they initialise.
func Start() {
	floor.Store(usualFloor)
	keepPace()
}

// Batch trades memory for speed, in a command that does its work and exits.
// A thousand Stories run a sixth faster with it.
func Batch() {
	floor.Store(batchFloor)
	pace()
}

// AtRest returns a function to call after each piece of work. Once that stops, the garbage is
// returned to the system; the runtime would keep it for minutes, since nothing makes it collect.
func AtRest() (worked func()) {
	timer := time.AfterFunc(restAfter, debug.FreeOSMemory)
	return func() { timer.Reset(restAfter) }
}

// keepPace calls pace now and after every collection.
func keepPace() {
	pace()
	// An object with a pointer is allocated alone, so the next collection frees it.
	runtime.AddCleanup(new(*byte), func(struct{}) { keepPace() }, struct{}{})
}

// pace aims the next collection at the floor, or as usual at twice what is live if that is more.
func pace() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(max(100, int(100*floor.Load()/max(live[0].Value.Uint64(), runtimeFloor))-100))
}
