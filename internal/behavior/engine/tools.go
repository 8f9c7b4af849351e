package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/mcpclient"
)

const connectTimeout = 30 * time.Second

// tools holds one connection to each MCP server that trees call. It is made on
// first use, and again after it is lost.
type tools struct {
	dir string

	mu          sync.Mutex
	connections map[string]*connection // by the server's entry, so an edited entry gets a new one
	closed      bool
	running     sync.WaitGroup
}

type connection struct {
	ready   atomic.Bool // session or err is set
	session *mcpclient.Session
	err     error
	cancel  context.CancelFunc
}

// connectionFor returns the connection that a call_tool action needs, without waiting for it to be made.
func (t *tools) connectionFor(a behavior.Action, settings *config.Settings, toolURL string) *connection {
	if _, named := settings.Servers[a.Text("server")]; !named && toolURL != "" {
		return t.connect(mcpclient.Server{URL: toolURL})
	}
	name, err := namedServer(settings, a.Text("server"))
	if err != nil {
		return failedConnection(err)
	}
	return t.connect(settings.Servers[name])
}

func failedConnection(err error) *connection {
	c := &connection{err: err}
	c.ready.Store(true)
	return c
}

// call carries out the action on a ready connection, and returns the answer as a blackboard value.
func (c *connection) call(ctx context.Context, a behavior.Action) (any, error) {
	if c.err != nil {
		return nil, c.err
	}
	result, err := c.session.CallTool(ctx, &mcp.CallToolParams{Name: a.Text("tool"), Arguments: cmp.Or(a.Params["args"], any(struct{}{}))})
	if err != nil {
		return nil, fmt.Errorf("the call of %s failed: %w", a.Text("tool"), err)
	}
	return toolValue(result)
}

// toolValue is the structured content, else the text as JSON, else the text.
func toolValue(result *mcp.CallToolResult) (any, error) {
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	text := strings.Join(texts, "\n")
	if result.IsError {
		return nil, errors.New(cmp.Or(text, "the tool reported an error"))
	}
	data := []byte(text)
	if result.StructuredContent != nil {
		data, _ = json.Marshal(result.StructuredContent) // it came from JSON
	}
	var value any
	if json.Unmarshal(data, &value) != nil {
		return text, nil
	}
	return value, nil
}

func (t *tools) connect(server mcpclient.Server) *connection {
	entry, _ := json.Marshal(server)
	key := string(entry)
	t.mu.Lock()
	defer t.mu.Unlock()
	if c := t.connections[key]; c != nil {
		return c
	}
	if t.closed {
		return failedConnection(errClosing)
	}
	c := &connection{}
	// A connection outlives the call that asked for it, which a halt may cancel at any tick.
	var life context.Context
	life, c.cancel = context.WithCancel(context.Background())
	if t.connections == nil {
		t.connections = map[string]*connection{}
	}
	t.connections[key] = c
	t.running.Go(func() {
		defer c.cancel()
		c.serve(life, server, t.dir)
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.connections, key)
	})
	return c
}

// serve connects, and returns when the connection is over.
func (c *connection) serve(life context.Context, server mcpclient.Server, dir string) {
	connecting, cancel := context.WithTimeout(life, connectTimeout)
	defer cancel()
	c.session, c.err = mcpclient.Connect(connecting, server, dir)
	c.ready.Store(true)
	if c.err != nil {
		// The failure stands for a while, or a looping tree would start a process on every tick.
		sleep(life, retryInterval)
		return
	}
	go func() {
		_ = c.session.Wait() // the calls under way report why it ended
		c.cancel()
	}()
	<-life.Done()
	c.session.Close()
}

func (t *tools) close() {
	t.mu.Lock()
	t.closed = true
	for c := range maps.Values(t.connections) {
		c.cancel()
	}
	t.mu.Unlock()
	t.running.Wait()
}
