package report

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ethogram/ethogram/internal/term"
)

const (
	frameInterval  = 80 * time.Millisecond
	maxActiveShown = 8
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// A Progress shows a batch as it runs: finished Stories scroll up, and the runs under way are redrawn below them.
// It is safe for concurrent use.
//
// Without a terminal, it shows nothing. The output may then be going to a file in the project, and a change to that
// file would void the batch's results.
type Progress struct {
	screen *term.Screen
	live   *term.Live
	began  time.Time
	stop   func()

	mu      sync.Mutex
	total   int
	counts  Summary
	active  []*activity
	pending bytes.Buffer // lines to print with the next frame
}

// An activity is a run under way.
type activity struct {
	label string
	began time.Time
	calls int
	tool  string
}

// animate draws frames until the function that it returns is called.
func (p *Progress) animate() (stop func()) {
	stopped := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		ticker := time.NewTicker(frameInterval)
		defer ticker.Stop()
		for frame := 0; ; frame++ {
			select {
			case <-ticker.C:
				p.draw(p.frame(frame))
			case <-stopped:
				p.draw(nil)
				return
			}
		}
	})
	return func() {
		close(stopped)
		drawing.Wait()
	}
}

// Stop prints the pending lines and erases the live display.
func (p *Progress) Stop() { p.stop() }

// Expect sets the number of Stories in the batch.
func (p *Progress) Expect(stories int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.total = stories
}

// Begin shows a run until end is called. onCall notes its latest call.
func (p *Progress) Begin(id string, n, planned int) (onCall func(calls int, tool string), end func()) {
	a := &activity{label: id, began: time.Now()}
	if planned > 1 {
		a.label += fmt.Sprintf(" (%d/%d)", n+1, planned)
	}
	locked := func(change func()) {
		p.mu.Lock()
		defer p.mu.Unlock()
		change()
	}
	locked(func() { p.active = append(p.active, a) })
	onCall = func(calls int, tool string) { locked(func() { a.calls, a.tool = calls, tool }) }
	return onCall, func() {
		locked(func() { p.active = slices.DeleteFunc(p.active, func(other *activity) bool { return other == a }) })
	}
}

// Done lists a Story whose runs have all ended.
func (p *Progress) Done(s *Story) {
	if !p.screen.Interactive() || s.interrupted() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counts.add(s.Verdict)
	newPrinter(p.screen, &p.pending).story(s)
}

func (p *Progress) log(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintln(&p.pending, p.screen.Dim(" │ ")+line)
}

func (p *Progress) draw(lines []string) {
	p.mu.Lock()
	finished := bytes.Clone(p.pending.Bytes())
	p.pending.Reset()
	p.mu.Unlock()
	if len(finished) > 0 {
		_, _ = p.live.Write(finished) // writing the final report fails in the same way, and returns the error
	}
	p.live.Draw(lines...)
}

func (p *Progress) frame(n int) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	spin := " " + p.screen.Cyan(string(spinner[n%len(spinner)])) + " "
	if p.total == 0 {
		return []string{spin + p.screen.Dim("Loading the project")}
	}
	var lines []string
	for _, a := range p.active[:min(len(p.active), maxActiveShown)] {
		note := duration(time.Since(a.began).Milliseconds())
		if a.calls > 0 {
			note += fmt.Sprintf(" · call %d: %s", a.calls, term.Line(a.tool))
		}
		lines = append(lines, spin+term.Line(a.label)+" "+p.screen.Dim(note))
	}
	if hidden := len(p.active) - maxActiveShown; hidden > 0 {
		lines = append(lines, p.screen.Dim(fmt.Sprintf("   … and %d more", hidden)))
	}
	return append(lines, "", newPrinter(p.screen, nil).counts(p.counts, 0, p.total, time.Since(p.began).Milliseconds()))
}
