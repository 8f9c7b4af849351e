package transport

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// These limit the calls that have been read but not yet answered: their number, and the total bytes of their
// parameters. At either limit, reading pauses.
const (
	maxOpenCalls = 1024
	maxOpenBytes = 64 << 20
)

// methodListen stays open for as long as the client does.
const methodListen = "subscriptions/listen"

// A lineConn is an [mcp.Transport] and its one connection. Each line holds one JSON-RPC message.
type lineConn struct {
	incoming chan jsonrpc.Message
	closed   chan struct{}
	close    func()
	greeted  bool // a handshake has begun; only the reading goroutine uses this

	writing chan struct{} // a lock on out, full while a line is being written
	out     io.Writer

	mu       sync.Mutex
	open     map[jsonrpc.ID]int // the sizes of the calls not answered yet
	bytes    int                // their sum
	answered chan struct{}      // closed and replaced at each answer
}

func newLineConn(out io.Writer) *lineConn {
	c := &lineConn{
		incoming: make(chan jsonrpc.Message), closed: make(chan struct{}), writing: make(chan struct{}, 1), out: out,
		open: map[jsonrpc.ID]int{}, answered: make(chan struct{}),
	}
	c.close = sync.OnceFunc(func() { close(c.closed) })
	return c
}

func (c *lineConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }
func (c *lineConn) SessionID() string                               { return "" }
func (c *lineConn) Close() error                                    { c.close(); return nil }

func (c *lineConn) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.incoming:
		return message, nil
	case <-c.closed:
		return nil, io.EOF
	}
}

func (c *lineConn) Write(_ context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		defer c.settle(response.ID)
		if response.ID == impliedID {
			return nil
		}
	}
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	return c.writeLine(data)
}

func (c *lineConn) writeLine(data []byte) error {
	c.writing <- struct{}{}
	defer func() { <-c.writing }()
	_, err := c.out.Write(append(data, '\n'))
	if err != nil {
		c.close()
	}
	return err
}

// waitForOutput returns once the lines that are waiting now have been written.
func (c *lineConn) waitForOutput() {
	c.writing <- struct{}{}
	<-c.writing
}

// readFrom feeds the connection until in ends. The SDK is not told of the end, since it
// would drop the replies still owed.
func (c *lineConn) readFrom(in io.Reader) error {
	lines := bufio.NewReaderSize(in, 64<<10)
	for {
		message, refused, err := readFrame(lines, maxLine)
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
			c.admit(request)
		}
		if refused != nil {
			data, _ := json.Marshal(refused) // its id is valid JSON
			_ = c.writeLine(data)            // a failure closes the connection
		} else if message != nil {
			c.deliver(message)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (c *lineConn) deliver(message jsonrpc.Message) {
	select {
	case c.incoming <- message:
	case <-c.closed:
	}
}

var impliedID, _ = jsonrpc.MakeID("ethogram:implied-initialize")

// admit records a call as open, after waiting until the limits allow it. If the client sent no handshake, as when a
// script pipes in a bare tools/call, admit makes the handshake first. Stateless HTTP does the same.
func (c *lineConn) admit(call *jsonrpc.Request) {
	if !c.greeted && call.Method != "ping" && call.Method != "server/discover" {
		c.greeted = true
		if call.Method != "initialize" && !namesItsVersion(call) {
			params := `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"unknown","version":"0"}}`
			c.deliver(&jsonrpc.Request{ID: impliedID, Method: "initialize", Params: []byte(params)})
		}
	}
	if call.Method == methodListen {
		return
	}
	// A call that reuses an open call's id waits until that call is answered. The SDK would never answer it otherwise.
	c.waitUntil(nil, func() bool {
		_, repeated := c.open[call.ID]
		return !repeated && len(c.open) < maxOpenCalls && c.bytes+len(call.Params) <= maxOpenBytes
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[call.ID] = len(call.Params)
	c.bytes += len(call.Params)
}

// namesItsVersion reports whether a request carries its protocol version in _meta. Such a request needs no handshake.
func namesItsVersion(request *jsonrpc.Request) bool {
	var params struct {
		Meta map[string]any `json:"_meta"`
	}
	return json.Unmarshal(request.Params, &params) == nil && params.Meta[mcp.MetaKeyProtocolVersion] != nil
}

func (c *lineConn) settle(id jsonrpc.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bytes -= c.open[id]
	delete(c.open, id)
	close(c.answered)
	c.answered = make(chan struct{})
}

func (c *lineConn) waitIdle(limit time.Duration) {
	c.waitUntil(time.After(limit), func() bool { return len(c.open) == 0 })
}

// waitUntil returns once holds, which runs under the lock, is true, or at the deadline.
func (c *lineConn) waitUntil(deadline <-chan time.Time, holds func() bool) {
	for {
		c.mu.Lock()
		done, answered := holds(), c.answered
		c.mu.Unlock()
		if done {
			return
		}
		select {
		case <-answered:
		case <-deadline:
			return
		}
	}
}
