package command

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/httpserver"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/textfile"
	"github.com/ethogram/ethogram/internal/transport"
	"github.com/ethogram/ethogram/internal/version"
)

const (
	// tapName is the tap's name in the mcpServers file, and so in mcp__ethogram__TOOL.
	tapName = "ethogram"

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
	turn        atomic.Pointer[turnCalls]
	stop        func()
}

// turnCalls is the context of the calls of one turn.
type turnCalls struct {
	context.Context
	end context.CancelFunc
}

func startTap(ctx context.Context, s *story.Story, tools *toolbox, log *callLog) (*tap, error) {
	t := &tap{story: s, tools: tools, log: log, connections: connections{open: map[string]bool{}, changed: make(chan struct{}, 1)}}
	listener, err := httpserver.Listen(ctx, httpserver.Options{ConnState: t.connections.track})
	if err != nil {
		return nil, err
	}
	// The path is the secret: anything on this machine can reach the port.
	path := "/" + rand.Text() + "/mcp"
	t.url, t.address = listener.URL()+path, strings.TrimPrefix(listener.URL(), "http://")
	t.openCalls(ctx)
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

func (t *tap) openCalls(ctx context.Context) {
	calls, end := context.WithCancel(ctx)
	if earlier := t.turn.Swap(&turnCalls{calls, end}); earlier != nil {
		earlier.end()
	}
}

// beginTurn records what the user says, and serves calls again.
func (t *tap) beginTurn(ctx context.Context, prompt string) {
	t.openCalls(ctx)
	t.log.begin(prompt)
}

// endTurn is for when the agent's program has exited. It may have sent a call and not waited, so
// every connection is read to its end: dropping that call, or counting it in the next turn, could pass a Story.
func (t *tap) endTurn(limit time.Duration) {
	t.log.end()
	t.turn.Load().end()
	if !t.connections.drain(t.address, limit) {
		t.log.miss("something that the agent started was still connected to the tap after the agent had exited")
	}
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
		if r.Method == http.MethodPost {
			t.post(w, r, endpoint)
		} else {
			endpoint.ServeHTTP(w, r)
		}
	})
}

// An exchange is what the tap knows of one request as it passes through the SDK.
type exchange struct {
	tool    string
	reached atomic.Bool // it got as far as being recorded as a call
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

func (t *tap) post(w http.ResponseWriter, r *http.Request, endpoint http.Handler) {
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		t.log.abort(fault.New(story.CodeProjectPayloadTooLarge, "the agent sent a message of more than %s, which the tap cannot record", textfile.Size(httpserver.MaxBody)))
		w.WriteHeader(http.StatusRequestEntityTooLarge)
		return
	}
	x := &exchange{}
	// A call counts even if its sender has already hung up.
	r = r.WithContext(context.WithValue(context.WithoutCancel(r.Context()), exchangeKey{}, x))
	r.Body = io.NopCloser(bytes.NewReader(body))
	if accept := r.Header.Get("Accept"); accept == "" || accept == "*/*" {
		r.Header.Set("Accept", "application/json") // a script that did not ask for an event stream cannot read one
	}
	endpoint.ServeHTTP(w, r)
	if !x.reached.Load() && (err != nil || callMethod().Match(body)) {
		t.recordRefused(body)
	}
}

// callMethod allows for the JSON writers that escape a slash.
var callMethod = lazy.Regexp(`tools\\?/call`)

// recordRefused records the calls in a request that broke the protocol, as by a
// wrong header or a batch. No tool ran, but the agent did try to call it.
func (t *tap) recordRefused(body []byte) {
	v, err := jsjson.Parse(body)
	if err != nil {
		t.log.miss("the agent sent the tap a message that is cut short or is not JSON")
		return
	}
	messages, isBatch := v.([]any)
	if !isBatch {
		messages = []any{v}
	}
	for _, item := range messages {
		message, _ := item.(*jsjson.Object)
		if jsjson.Field[string](message, "method") != "tools/call" {
			continue
		}
		params := jsjson.Field[*jsjson.Object](message, "params")
		name := jsjson.Field[string](params, "name")
		if name == "" {
			t.log.miss("the agent sent the tap a call that names no tool")
			continue
		}
		args, _ := params.Get("arguments")
		raw := []byte(story.Known(args).Text())
		_, input := readArguments(raw)
		if finish := t.log.start(name, input); finish != nil {
			finish(failure("The request is not valid MCP, and was refused."))
		}
	}
}

// readArguments returns a call's arguments, nil if they are not JSON, and what is
// recorded of them. Absent arguments are none, as in MCP.
func readArguments(raw []byte) (any, story.Value) {
	if len(raw) == 0 || string(raw) == "null" {
		raw = []byte("{}")
	}
	args, err := jsjson.Parse(raw)
	if err != nil {
		return nil, story.Unreadable(string(raw))
	}
	return args, story.Known(args)
}

func (t *tap) route(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		t.contacted.Store(true)
		if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil {
			exchangeOf(ctx).tool, call.Params.Name = call.Params.Name, tapName
		}
		result, err := next(ctx, method, req)
		if listing, ok := result.(*mcp.ListToolsResult); ok && listing != nil {
			listing.Tools = t.tools.listing()
		}
		return result, err
	}
}

func (t *tap) call(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	x, raw := exchangeOf(ctx), req.Params.Arguments
	if x.tool == "" {
		return failure("The call names no tool.").result, nil
	}
	x.reached.Store(true)
	args, input := readArguments(raw)
	finish := t.log.start(x.tool, input)
	if finish == nil {
		return failure("The run is over.").result, nil
	}
	began, calls := time.Now(), t.turn.Load()
	r := t.tools.call(calls, x.tool, args)
	if r.status == story.StatusUnknown && calls.Err() == nil {
		t.log.miss(fmt.Sprintf("the server of %.100q broke down, which may have kept the agent from going on", x.tool))
	}
	if rest := hold - time.Since(began); rest > 0 && t.story.Awaits(x.tool) && t.holds.Add(1) <= maxHolds {
		t.log.slowed(rest)
		select {
		case <-time.After(rest):
		case <-calls.Done():
		}
	}
	// Recorded before the reply is sent, so a call made in answer to it always starts later.
	finish(r)
	return r.result, nil
}
