package agent

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/textfile"
	"github.com/ethogram/ethogram/internal/transport"
	"github.com/ethogram/ethogram/internal/version"
)

const (
	// tapName is the tap's name in the mcpServers file, and so in mcp__ethogram__TOOL.
	tapName = "ethogram"
	// drainLimit is how long requests are still read after the agent has exited.
	// Only a descendant that escaped its process group keeps a connection that long.
	drainLimit = 5 * time.Second

	// hold is the least time taken by a call that the Story needs the agent to wait for. Of
	// two calls sent together, an instant one could finish before the other had arrived,
	// and look as if it had been waited for. Only the first maxHolds are slowed.
	hold     = 100 * time.Millisecond
	maxHolds = 50
)

// A tap serves an agent's tools over MCP for one run, and records every call.
type tap struct {
	url   string
	story *story.Story
	tools *toolbox
	log   *callLog

	contacted   atomic.Bool
	holds       atomic.Int64
	address     string
	connections connections
	calls       context.Context // of the calls in progress
	endCalls    func()
	stop        func()
}

func startTap(ctx context.Context, s *story.Story, tools *toolbox, log *callLog) (*tap, error) {
	t := &tap{story: s, tools: tools, log: log, connections: connections{open: map[string]bool{}, changed: make(chan struct{}, 1)}}
	listener, err := transport.Listen(ctx, transport.HTTPOptions{ConnState: t.connections.track})
	if err != nil {
		return nil, err
	}
	// The path is the secret: anything on this machine can reach the port.
	path := "/" + rand.Text() + "/mcp"
	t.url, t.address = listener.URL()+path, strings.TrimPrefix(listener.URL(), "http://")
	t.calls, t.endCalls = context.WithCancel(ctx)
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	var done sync.WaitGroup
	done.Go(func() {
		if err := listener.Serve(serving, t.handler(path)); err != nil {
			log.abort(fault.New(story.CodeEthogramRuntimeError, "the tap stopped serving: %w", err))
		}
	})
	t.stop = func() {
		stopServing()
		done.Wait()
	}
	return t, nil
}

// close stops the tap after the agent has exited, and reports whether it was ever
// contacted. An agent may send a call and exit without waiting, so first every
// connection is read to its end: dropping that call could pass a Story.
func (t *tap) close() (contacted bool) {
	t.log.end()
	t.endCalls()
	t.connections.drain(t.address)
	t.stop()
	return t.contacted.Load()
}

func (t *tap) handler(path string) http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: tapName, Version: version.Number},
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	// The SDK would refuse a call to an unknown tool unrecorded, and panics on a
	// tool that it dislikes. So it knows one tool, and every call is routed to that.
	server.AddTool(&mcp.Tool{Name: tapName, InputSchema: map[string]any{"type": "object"}}, t.call)
	server.AddReceivingMiddleware(t.route)
	endpoint := transport.MCPHandler(func(*http.Request) *mcp.Server { return server })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(strings.TrimSuffix(r.URL.Path, "/")), []byte(path)) != 1 {
			http.NotFound(w, r)
			return
		}
		if r.ContentLength > transport.MaxBody {
			t.log.abort(fault.New(story.CodeProjectPayloadTooLarge, "the agent sent a message of more than %s, which the tap cannot record", textfile.Size(transport.MaxBody)))
		}
		if r.Method == http.MethodPost {
			// A call counts even if its sender has already hung up.
			r = r.WithContext(context.WithoutCancel(r.Context()))
		}
		endpoint.ServeHTTP(w, r)
	})
}

type toolNameKey struct{}

func (t *tap) route(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		t.contacted.Store(true)
		if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil {
			ctx = context.WithValue(ctx, toolNameKey{}, call.Params.Name)
			call.Params.Name = tapName
		}
		result, err := next(ctx, method, req)
		if listing, ok := result.(*mcp.ListToolsResult); ok && listing != nil {
			listing.Tools = t.tools.listing()
		}
		return result, err
	}
}

func (t *tap) call(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	name, _ := ctx.Value(toolNameKey{}).(string)
	raw := req.Params.Arguments
	var args any = &jsjson.Object{}
	input := story.Known(args)
	if len(raw) > 0 && string(raw) != "null" {
		var err error
		if args, err = jsjson.Parse(raw); err != nil {
			input = story.Unreadable(string(raw))
		} else {
			input = story.Known(args)
		}
	}
	finish := t.log.start(name, input, len(raw))
	if finish == nil {
		return failure("The run is over.").result, nil
	}
	held := time.After(hold)
	r := t.tools.call(t.calls, name, args)
	if t.story.Awaits(name) && t.holds.Add(1) <= maxHolds {
		select {
		case <-held:
		case <-t.calls.Done():
		}
	}
	// Recorded before the reply is sent, so a call made in answer to it always starts later.
	finish(r)
	return r.result, nil
}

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

// drain waits until every connection made so far has been served and closed.
// Connections are accepted in order, so once one of our own is, the agent's were.
func (c *connections) drain(address string) {
	ctx, cancel := context.WithTimeout(context.Background(), drainLimit)
	defer cancel()
	last, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return // nothing is listening, so nothing is waiting to be read
	}
	defer last.Close()
	for !c.only(last.LocalAddr().String()) && ctx.Err() == nil {
		select {
		case <-c.changed:
		case <-ctx.Done():
		}
	}
}

func (c *connections) only(address string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open) == 1 && c.open[address]
}
