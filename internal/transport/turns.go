package transport

import (
	"context"
	"encoding/json"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxTurns is how many calls of one kind may hold a turn. A call holds its turn from when it starts until its reply
// is written. This limits the memory of unread replies, whose size is not known in advance.
const maxTurns = 16

// A kind identifies the calls that share a queue. Each tool and action has its own queue. So a call that stops some
// work never queues behind the calls that are waiting for that work.
type kind struct{ method, tool, action string }

func kindOf(method string, req mcp.Request) kind {
	call, ok := req.(*mcp.CallToolRequest)
	if !ok || call.Params == nil {
		return kind{method: method}
	}
	var arguments struct {
		Action string `json:"action"`
	}
	_ = json.Unmarshal(call.Params.Arguments, &arguments) // the tool reports bad arguments
	return kind{method, call.Params.Name, arguments.Action}
}

type queue struct {
	turns chan struct{}
	calls int // running or waiting
}

// queues hands out turns. It holds a queue only for the kinds that have calls.
type queues struct {
	mu     sync.Mutex
	byKind map[kind]*queue
}

// take waits for a turn, and returns the function that ends it, or nil if ctx ends first.
func (q *queues) take(ctx context.Context, k kind) (end func()) {
	q.mu.Lock()
	own := q.byKind[k]
	if own == nil {
		own = &queue{turns: make(chan struct{}, maxTurns)}
		q.byKind[k] = own
	}
	own.calls++
	q.mu.Unlock()
	leave := func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if own.calls--; own.calls == 0 {
			delete(q.byKind, k)
		}
	}
	select {
	case own.turns <- struct{}{}:
	default: // a call that need not wait runs even if it is cancelled, and gets its tool's own answer
		select {
		case own.turns <- struct{}{}:
		case <-ctx.Done():
			leave()
			return nil
		}
	}
	return func() { <-own.turns; leave() }
}

// pace returns middleware that makes each call wait for a turn. It also cancels the call when stop ends, which the
// SDK does not do.
func pace(stop context.Context, conn *lineConn) mcp.Middleware {
	waiting := &queues{byKind: map[kind]*queue{}}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(request context.Context, method string, req mcp.Request) (mcp.Result, error) {
			ctx, cancel := context.WithCancelCause(request)
			defer cancel(nil)
			defer context.AfterFunc(stop, func() { cancel(ErrClosing) })()
			if method == methodListen || strings.HasPrefix(method, "notifications/") {
				return next(ctx, method, req)
			}
			end := waiting.take(ctx, kindOf(method, req))
			if end == nil {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the call was cancelled before it began, and did nothing"}
			}
			// The SDK ends the request's context once the reply is written, but also when the client cancels.
			defer context.AfterFunc(request, func() { conn.waitForOutput(); end() })
			return next(ctx, method, req)
		}
	}
}
