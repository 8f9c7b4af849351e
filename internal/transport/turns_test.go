package transport

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A pipeline is a client that writes without waiting for replies. It must be used on a virtual clock.
type pipeline struct {
	in      io.Writer
	replies *bufio.Reader
	started atomic.Int64 // calls of the tool "do", which answers at once unless its action is "wait"
}

func newPipeline(t *testing.T) *pipeline {
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	p, server := &pipeline{in: in, replies: bufio.NewReader(out)}, newServer()
	server.AddTool(&mcp.Tool{Name: "do", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if p.started.Add(1); strings.Contains(string(req.Params.Arguments), "wait") {
				<-ctx.Done()
			}
			return &mcp.CallToolResult{}, nil
		})
	served := make(chan error)
	go func() { served <- ServeStdio(t.Context(), server, serverIn, serverOut) }()
	t.Cleanup(func() {
		go func() { _, _ = io.Copy(io.Discard, out) }()
		in.Close()
		<-served
		out.Close()
	})
	return p
}

func (p *pipeline) do(id int, action string) {
	fmt.Fprintf(p.in, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"do","arguments":{"action":%q}}}`+"\n", id, action)
}

func (p *pipeline) cancel(id int) {
	fmt.Fprintf(p.in, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`+"\n", id)
}

func (p *pipeline) want(t *testing.T, part string) {
	t.Helper()
	if reply, err := p.replies.ReadString('\n'); !strings.Contains(reply, part) {
		t.Fatalf("got %s, %v; want %s", reply, err, part)
	}
}

func TestCallsWaitWhileRepliesAreUnreadAndThenAllAreAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipeline(t)
		for id := range maxOpenCalls {
			if p.do(id, "list"); id < maxTurns {
				synctest.Wait()
				p.cancel(id) // its reply is made already, and still takes memory
			}
		}
		if synctest.Wait(); p.started.Load() != maxTurns {
			t.Errorf("%d replies were made that nobody reads", p.started.Load())
		}
		for range maxOpenCalls {
			p.want(t, `"result"`)
		}
	})
}

func TestWaitingCallsHoldUpNeitherAnotherActionNorACancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipeline(t)
		for id := range 100 {
			p.do(id, "wait")
			synctest.Wait()
		}
		p.do(100, "stop")
		p.want(t, `"id":100,"result"`)
		p.cancel(99)
		p.want(t, `"id":99,"error":{"code":-32603,"message":"the call was cancelled before it began`)
	})
}

func TestInputWaitsWhileOpenCallsHoldTooManyBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, admitted := newLineConn(io.Discard), atomic.Int64{}
		c.greeted = true
		params := make([]byte, maxOpenBytes/4)
		go func() {
			for n := range 5 {
				id, _ := jsonrpc.MakeID(float64(n))
				c.admit(&jsonrpc.Request{ID: id, Params: params})
				admitted.Add(1)
			}
		}()
		synctest.Wait()
		before := admitted.Load()
		first, _ := jsonrpc.MakeID(0.0)
		c.settle(first)
		if synctest.Wait(); before != 4 || admitted.Load() != 5 {
			t.Errorf("%d calls were read, and %d after an answer", before, admitted.Load())
		}
	})
}
