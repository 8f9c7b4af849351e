// Package transport carries MCP: stdio framing that survives bad lines, and the
// Streamable HTTP endpoint.
package transport

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Hosts send SIGTERM 2 s after they close stdin, so both waits together stay under that.
const (
	finishGrace = 1000 * time.Millisecond // for open calls, at the end of input
	cancelGrace = 750 * time.Millisecond  // for cancelled calls to stop their children and answer
)

// ErrClosing is the [context.Cause] of a call that is cancelled because its server is ending.
var ErrClosing = errors.New("the server is closing")

// ServeStdio serves one client until its input ends, its output breaks or ctx ends.
// Open calls are answered first: given a second to finish at the end of input, then cancelled.
func ServeStdio(ctx context.Context, server *mcp.Server, in io.Reader, out io.Writer) error {
	calls, cancelCalls := context.WithCancel(ctx)
	defer cancelCalls()
	conn := newLineConn(out)
	server.AddReceivingMiddleware(pace(calls, conn))
	if _, err := server.Connect(context.WithoutCancel(ctx), conn, nil); err != nil {
		return err
	}
	defer conn.Close()
	inputEnded := make(chan error, 1)
	go func() { inputEnded <- conn.readFrom(in) }()

	var err error
	select {
	case err = <-inputEnded:
		conn.waitIdle(finishGrace)
	case <-conn.closed:
	case <-ctx.Done():
	}
	cancelCalls()
	conn.waitIdle(cancelGrace)
	return err
}
