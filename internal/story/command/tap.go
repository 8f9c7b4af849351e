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

	// hold is the least time that a call takes if the Story expects the agent to wait for it. Without the delay, of
	// two calls sent together, one could finish before the other arrived. It would then look as if the agent had
	// waited. Only the first maxHolds such calls of a run are delayed.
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
	// Any local process can reach the port, so the path is random and acts as a password.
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

// endTurn is called when the agent's program has exited. The program may have sent a call without waiting for the
// result, so endTurn reads every connection to its end. Dropping such a call, or counting it in the next turn,
// could cause a false PASS.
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
	// The SDK refuses a call to an unknown tool before we can record it. It also panics on a tool definition that
	// it finds invalid. So the SDK is given one tool, and route sends every call to that tool.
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

// An exchange is the tap's state for one HTTP request. It travels through the SDK in the request's context.
type exchange struct {
	tool    string
	reached atomic.Bool // the request got to tap.call, which records it
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

func (t *tap) post(w http.ResponseWriter, r *http.Request, endpoint http.Handler) {
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		t.log.abort(fault.New(story.CodeProjectPayloadTooLarge,
			"the agent sent a message of more than %s, which the tap cannot record", textfile.Size(httpserver.MaxBody)))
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

// callMethod finds the method tools/call in a request's body. Some JSON writers escape the slash.
var callMethod = lazy.Regexp(`tools\\?/call`)

// recordRefused records the calls in a request that the SDK refused, for example for a wrong header or for being a
// batch. No tool ran, but the agent did try to call one.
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

// readArguments returns a call's parsed arguments and the value to record for them. The parsed arguments are nil if
// raw is not JSON. Absent or null arguments count as {}.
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
	// The result is recorded before it is sent. A call that the agent makes in response then always starts later in
	// the record.
	finish(r)
	return r.result, nil
}
