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
	cancelled atomic.Pointer[time.Time] // when a call last was
}

// cancelGrace is how long a cancellation gets to leave before the session is closed.
// The SDK sends it in the background, and drops it once closing has begun.
const cancelGrace = 100 * time.Millisecond

// CallTool is the SDK's, and lets [Session.Close] know of a cancellation.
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

// Connect starts or reaches the server. A command runs in dir, with our environment and the
// entry's. ctx bounds the connecting only; the session lasts until it is closed.
// No error of it or of [Session.CallTool] shows a credential of the entry.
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
	client := mcp.NewClient(&mcp.Implementation{Name: "ethogram", Version: version.Number}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	switch {
	case (server.Command == "") == (server.URL == ""):
		return nil, errors.New(`give the server either a "command" or a "url"`)
	case server.URL != "":
		return dial(ctx, client, server)
	}
	// The SDK would open with server/discover and fall back only if that is refused, but older
	// servers may exit or stay silent instead. A server of the newer era alone refuses initialize.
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
		time.AfterFunc(exitGrace, func() { // the time it has to say goodbye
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
	// cmd.StdoutPipe would be closed by Wait, under the last reply.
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
	_ = childStdout.Close() // or we would never see the server's end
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
