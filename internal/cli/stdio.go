package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/transport"
)

// serveStdio serves on the process's own streams until input ends, a signal comes or the parent dies.
func serveStdio(ctx context.Context, server *mcp.Server) error {
	survivePipe()
	frames := os.Stdout
	os.Stdout = os.Stderr // a stray print must not reach the client
	return transport.ServeStdio(transport.WhileParentLives(ctx), server, os.Stdin, frames)
}

// survivePipe makes a write to a closed stdout return an error. By default SIGPIPE would end the process before it
// had stopped its children and released its keys.
func survivePipe() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
