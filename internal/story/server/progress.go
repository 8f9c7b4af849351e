package server

import (
	"context"
	"sync"
	"time"

	"github.com/ethogram/ethogram/internal/registry"
)

// heartbeat is the longest silence during a run. Hosts give up on a call after a
// minute without progress, and a model may think for longer than that.
const heartbeat = 10 * time.Second

// A progress tells the client of each step of a run, and repeats the last while nothing happens.
type progress struct {
	send func(count float64, message string)

	mu    sync.Mutex
	count float64
	again *time.Timer
	ended bool
}

func startProgress(ctx context.Context, call *registry.Call) *progress {
	return &progress{send: func(count float64, message string) { call.Progress(ctx, count, 0, message) }}
}

func (p *progress) report(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.emit(message)
}

// emit needs p.mu held.
func (p *progress) emit(message string) {
	if p.ended {
		return
	}
	p.count++
	p.send(p.count, message)
	if p.again != nil {
		p.again.Stop()
	}
	sent := p.count
	p.again = time.AfterFunc(heartbeat, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.count == sent {
			p.emit(message)
		}
	})
}

// stop ends the reports. None may follow the call's result.
func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = true
	if p.again != nil {
		p.again.Stop()
	}
}
