package term

import (
	"fmt"
	"io"
	"strings"
	"sync"
)

// A Live is a region at the bottom of a screen that redraws in place. Where there is no
// terminal it draws nothing. It is safe for concurrent use.
type Live struct {
	screen *Screen

	mu    sync.Mutex
	shown []string
}

// Live returns an empty region. Until it is cleared, write to the screen through it.
func (s *Screen) Live() *Live { return &Live{screen: s} }

// Draw replaces the region. Lines are cut to the screen, since a wrapped or scrolled line
// could not be erased. With no lines it clears the region.
func (l *Live) Draw(lines ...string) {
	if !l.screen.Interactive() {
		return
	}
	width, height := l.screen.Size()
	fitted := make([]string, min(len(lines), height-1))
	for i := range fitted {
		fitted[i] = Fit(lines[i], width-1)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.redraw("", fitted) // there is nowhere to report it
}

// Write prints whole lines above the region, for good.
func (l *Live) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(p), l.redraw(string(p), l.shown)
}

// redraw sends everything in one write, which keeps it from flickering.
func (l *Live) redraw(above string, lines []string) error {
	var b strings.Builder
	if len(l.shown) > 0 {
		fmt.Fprintf(&b, "\r\x1b[%dA\x1b[J", len(l.shown)) // up to the region's top, and erase from there
	}
	b.WriteString(above)
	for _, line := range lines {
		b.WriteString(line + "\n")
	}
	l.shown = lines
	_, err := io.WriteString(l.screen, b.String())
	return err
}
