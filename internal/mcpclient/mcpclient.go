// Package mcpclient connects to the MCP servers that users name in their configuration.
package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/child"
	"github.com/ethogram/ethogram/internal/version"
)

const (
	exitGrace  = 250 * time.Millisecond // for a server to exit by itself once its input ends
	stderrKept = 1000                   // bytes quoted when a server fails to start
)

// A Server is an entry of `mcpServers`: a command to start, or an address.
// Its schema is schemas/mcp-server.schema.json.
type Server struct {
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// A Session is a connection, and the process behind it if we started one.
type Session struct {
	*mcp.ClientSession
	server    Server
	stop      func()
	cancelled atomic.Pointer[time.Time] // when a call was last cancelled
}

// cancelGrace is how long Close waits after a call is cancelled. The SDK sends the cancellation in the background,
// and drops it once closing has begun.
const cancelGrace = 100 * time.Millisecond

// CallTool calls a tool through the SDK. It notes a cancellation for [Session.Close], and removes credentials from
// the error.
func (s *Session) CallTool(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	result, err := s.ClientSession.CallTool(ctx, params)
	if ctx.Err() != nil {
		s.cancelled.Store(new(time.Now()))
	}
	return result, s.server.hide(err)
}

// Close ends the session, calls in progress included, and waits for the process to be gone.
func (s *Session) Close() {
	if at := s.cancelled.Load(); at != nil {
		time.Sleep(cancelGrace - time.Since(*at))
	}
	s.stop()
	_ = s.ClientSession.Close()
}

// Connect starts the server's command in dir, or connects to its URL. A command gets this process's environment and
// the entry's Env. ctx limits only the connecting; the session lasts until it is closed. Errors from Connect and
// [Session.CallTool] never show the entry's credentials.
func Connect(ctx context.Context, server Server, dir string) (*Session, error) {
	expanded, err := server.expanded()
	if err != nil {
		return nil, err
	}
	session, err := connect(ctx, expanded, dir)
	if err != nil {
		return nil, server.hide(err)
	}
	session.server = server
	return session, nil
}

func connect(ctx context.Context, server Server, dir string) (*Session, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "ethogram", Version: version.Number},
		&mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	switch {
	case (server.Command == "") == (server.URL == ""):
		return nil, errors.New(`give the server either a "command" or a "url"`)
	case server.URL != "":
		return dial(ctx, client, server)
	}
	// Start with initialize. By default the SDK starts with server/discover, and falls back only if that is refused,
	// but older servers may exit or stay silent instead. A server that speaks only the modern protocol refuses
	// initialize, and is then started again.
	session, err := start(ctx, client, server, dir, version.LegacyProtocols[0])
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused {
		if modern, retryErr := start(ctx, client, server, dir, version.ModernProtocol); retryErr == nil {
			return modern, nil
		}
	}
	return session, err
}

func dial(ctx context.Context, client *mcp.Client, server Server) (*Session, error) {
	address, err := url.Parse(server.URL)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New(`the server's "url" must start with http:// or https://, and have a password's signs percent-encoded`)
	}
	pool := http.DefaultTransport.(*http.Transport).Clone()
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	stop := func() {
		time.AfterFunc(exitGrace, func() { // the SDK gets this long to end the session
			end()
			pool.CloseIdleConnections()
		})
	}
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint: server.URL, DisableStandaloneSSE: true,
		HTTPClient: &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			requestCtx, cancel := context.WithCancel(r.Context())
			release := context.AfterFunc(life, cancel)
			context.AfterFunc(requestCtx, func() { release() })
			r = r.Clone(requestCtx)
			if r.URL.Scheme == address.Scheme && r.URL.Host == address.Host { // a redirect elsewhere gets no secrets
				for name, value := range server.Headers {
					r.Header.Set(name, value)
				}
			}
			return pool.RoundTrip(r)
		})},
	}, nil)
	if err != nil {
		stop()
		return nil, fmt.Errorf("connect to %s: %w", address.Host, err)
	}
	return &Session{ClientSession: session, stop: stop}, nil
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func start(ctx context.Context, client *mcp.Client, server Server, dir, protocol string) (*Session, error) {
	cmd := child.Command(server.Command, server.Args...)
	cmd.Dir, cmd.Env = dir, os.Environ()
	for name, value := range server.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	stderr := &child.Tail{Max: stderrKept}
	// cmd.StdoutPipe is not used, because Wait could close it before the last reply is read.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childStdout.Close()
	cmd.Stdout, cmd.Stderr = childStdout, stderr
	stdin, err := cmd.StdinPipe()
	var process *child.Process
	if err == nil {
		process, err = child.Start(context.WithoutCancel(ctx), cmd)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", server.Command, err), stdout.Close())
	}
	_ = childStdout.Close() // while this copy is open, reading stdout never gives EOF
	stop := sync.OnceFunc(func() {
		_ = stdin.Close()
		select {
		case <-process.Done():
		case <-time.After(exitGrace):
			process.Stop()
		}
		_ = stdout.Close()
	})
	session, err := client.Connect(ctx, &mcp.IOTransport{Reader: stdout, Writer: stdin}, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
	if err != nil {
		stop()
		if last := stderr.String(); last != "" {
			err = fmt.Errorf("%w; it printed: %s", err, last)
		}
		return nil, fmt.Errorf("connect to %s: %w", server.Command, err)
	}
	return &Session{ClientSession: session, stop: stop}, nil
}
