package child

import (
	"strings"
	"sync"
)

// A Tail is a writer that keeps only the last Max bytes, so that an error can quote the end of a child's output.
type Tail struct {
	Max int // bytes to keep

	mu      sync.Mutex
	data    []byte
	written int
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written += len(p)
	t.data = append(t.data, p[max(0, len(p)-t.Max):]...)
	t.data = t.data[max(0, len(t.data)-t.Max):]
	return len(p), nil
}

// String returns the kept text, trimmed and valid UTF-8. It starts with an ellipsis if there was more.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(strings.ToValidUTF8(string(t.data), ""))
	if t.written > len(t.data) && text != "" {
		return "…" + text
	}
	return text
}
