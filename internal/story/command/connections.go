package command

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

// drainLimit is how long the tap keeps reading requests after the agent has exited. Only a child process that has
// left the agent's process group keeps a connection open that long.
const drainLimit = 10 * time.Second

// connections tracks the tap's open connections by their remote address.
type connections struct {
	mu      sync.Mutex
	open    map[string]bool
	changed chan struct{}
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state == http.StateClosed {
		delete(c.open, conn.RemoteAddr().String())
	} else {
		c.open[conn.RemoteAddr().String()] = true
	}
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// drain waits until every connection made so far has been served and closed. It reports whether that happened
// within limit. It opens one connection of its own: connections are accepted in order, so when that one is
// accepted, all of the agent's have been.
func (c *connections) drain(address string, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	last, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return false
	}
	defer last.Close()
	for !c.only(last.LocalAddr().String()) {
		select {
		case <-c.changed:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (c *connections) only(address string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open) == 1 && c.open[address]
}
