package report

import (
	"bufio"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/ethogram/ethogram/internal/term"
)

const (
	// maxConsoleLine is where a longer line of the project's output is broken.
	maxConsoleLine = 64 << 10
	// consoleGrace is how long Close waits for output from a process that has left its process group.
	consoleGrace = 500 * time.Millisecond
)

// A Console shows two things on one screen: the progress of a batch, and what the project's code prints. Control
// codes in the project's output are never passed to the terminal.
type Console struct {
	// Input is where the project's processes write.
	Input *os.File

	screen  *term.Screen
	drained chan struct{}

	mu       sync.Mutex
	progress *Progress           // nil between batches
	hide     func(string) string // may be nil
}

// NewConsole starts copying what is written to the Console's Input to screen. The caller must call Close.
func NewConsole(screen *term.Screen) (*Console, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &Console{Input: input, screen: screen, drained: make(chan struct{})}
	go func() {
		defer close(c.drained)
		defer output.Close()
		lines := bufio.NewReaderSize(output, maxConsoleLine)
		for {
			line, _, err := lines.ReadLine()
			if err != nil {
				return
			}
			c.print(string(line))
		}
	}()
	return c, nil
}

// Hide sets a function that removes secrets from each later line.
func (c *Console) Hide(hide func(line string) string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hide = hide
}

func (c *Console) print(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hide != nil {
		line = c.hide(term.Clean(c.hide(line))) // a colour may stand inside a secret, and cleaning may change one
	}
	if line = term.Clean(line); c.progress != nil {
		c.progress.log(line)
	} else {
		fmt.Fprintln(c.screen, line)
	}
}

// Start begins to show a batch. The caller must stop the Progress.
func (c *Console) Start() *Progress {
	p := &Progress{screen: c.screen, live: c.screen.Live(), began: time.Now(), stop: func() {}}
	if !c.screen.Interactive() {
		return p
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress = p
	stopDrawing := p.animate()
	p.stop = func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		stopDrawing()
		c.progress = nil
	}
	return p
}

// Close prints the rest of the project's output.
func (c *Console) Close() {
	_ = c.Input.Close()
	select {
	case <-c.drained:
	case <-time.After(consoleGrace):
	}
}
