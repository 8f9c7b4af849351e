package cli

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"
)

const (
	// maxLogBacklog is how many bytes of log are buffered for a slow reader. Further lines are dropped and counted.
	maxLogBacklog = 1 << 20
	// logGrace is how long an ending server waits for its last lines to be read.
	logGrace = 200 * time.Millisecond
)

// startServerLog makes the default logger write to out without blocking. A server then still answers and stops when
// nobody reads its standard error. The caller must defer finish.
func startServerLog(out io.Writer, level slog.Leveler) (finish func()) {
	log := &backlog{out: out}
	slog.SetDefault(slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: level})))
	return func() { log.flush(logGrace) }
}

// A backlog is a writer of whole lines that never blocks.
type backlog struct {
	out io.Writer

	mu      sync.Mutex
	waiting bytes.Buffer
	dropped int           // the number of lines dropped after those in waiting
	drained chan struct{} // closed when nothing is left to write; nil from then on
}

func (b *backlog) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.dropped > 0 || b.waiting.Len() >= maxLogBacklog {
		b.dropped++
	} else {
		b.waiting.Write(line)
	}
	if b.drained == nil {
		b.drained = make(chan struct{})
		go func() {
			for lines := b.next(); lines != nil; lines = b.next() {
				_, _ = b.out.Write(lines) // there is nowhere to report a failure
			}
		}()
	}
	return len(line), nil
}

// next takes all that is waiting, or returns nil and marks the backlog as drained.
func (b *backlog) next() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.dropped > 0 {
		fmt.Fprintf(&b.waiting, "level=WARN msg=\"lines were dropped here, because the log was not being read\" lines=%d\n", b.dropped)
	}
	lines := b.waiting.Bytes()
	if b.waiting, b.dropped = (bytes.Buffer{}), 0; len(lines) > 0 {
		return lines
	}
	close(b.drained)
	b.drained = nil
	return nil
}

func (b *backlog) flush(limit time.Duration) {
	b.mu.Lock()
	drained := b.drained
	b.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-time.After(limit):
		}
	}
}
