package pool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/mcpclient"
)

const (
	connectTimeout = 30 * time.Second
	retryInterval  = time.Second
)

// Tools holds one connection to each MCP server that trees call. It is made on
// first use, and again after it is lost or its entry in the settings is edited.
type Tools struct {
	dir  string
	life context.Context // of every connection
	end  context.CancelFunc

	mu          sync.Mutex
	connections map[serverKey]*Connection
	running     sync.WaitGroup
}

// NewTools returns a pool whose commands start in dir.
func NewTools(dir string) *Tools {
	life, end := context.WithCancel(context.Background())
	return &Tools{dir: dir, life: life, end: end, connections: map[serverKey]*Connection{}}
}

// A serverKey identifies a server by its name in the settings, or by the URL that a load gave.
type serverKey struct{ name, url string }

// A Connection leads to one MCP server.
type Connection struct {
	server  mcpclient.Server
	ready   atomic.Bool // session or err is set
	session *mcpclient.Session
	err     error
	inUse   sync.RWMutex // each call under way holds it for reading
	cancel  context.CancelFunc
}

// ConnectionFor returns the connection that a call_tool action needs, without waiting for it to be made.
func (t *Tools) ConnectionFor(a behavior.Action, settings *config.Settings, toolURL string) *Connection {
	if _, named := settings.Servers[a.Text("server")]; !named && toolURL != "" {
		return t.connect(serverKey{url: toolURL}, mcpclient.Server{URL: toolURL})
	}
	name, err := settings.ServerNamed(a.Text("server"))
	if err != nil {
		return failedConnection(err)
	}
	return t.connect(serverKey{name: name}, settings.Servers[name])
}

// RetireEdited drops the connections whose entries in the settings were changed or removed. Each one closes once its
// calls in progress have ended.
func (t *Tools) RetireEdited(settings *config.Settings) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, c := range t.connections {
		if key.url == "" && !reflect.DeepEqual(c.server, settings.Servers[key.name]) {
			delete(t.connections, key)
			go func() {
				c.inUse.Lock()
				defer c.inUse.Unlock()
				c.cancel()
			}()
		}
	}
}

func failedConnection(err error) *Connection {
	c := &Connection{err: err}
	c.ready.Store(true)
	return c
}

// Ready reports whether the connection has been made, or has failed.
func (c *Connection) Ready() bool { return c.ready.Load() }

// Call carries out the action on a ready connection, and returns the answer as a blackboard value.
func (c *Connection) Call(ctx context.Context, a behavior.Action) (any, error) {
	if c.err != nil {
		return nil, c.err
	}
	c.inUse.RLock()
	defer c.inUse.RUnlock()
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

func (t *Tools) connect(key serverKey, server mcpclient.Server) *Connection {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c := t.connections[key]; c != nil {
		return c
	}
	if t.life.Err() != nil {
		return failedConnection(ErrClosing)
	}
	// A connection outlives the call that asked for it, which a halt may cancel at any tick.
	life, cancel := context.WithCancel(t.life)
	c := &Connection{server: server, cancel: cancel}
	t.connections[key] = c
	t.running.Go(func() {
		defer cancel()
		c.serve(life, t.dir)
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.connections[key] == c {
			delete(t.connections, key)
		}
	})
	return c
}

// serve connects, and returns when the connection is over.
func (c *Connection) serve(life context.Context, dir string) {
	connecting, cancel := context.WithTimeout(life, connectTimeout)
	defer cancel()
	c.session, c.err = mcpclient.Connect(connecting, c.server, dir)
	if c.err != nil && errors.Is(connecting.Err(), context.DeadlineExceeded) {
		c.err = fmt.Errorf("the server did not answer within %v; check that it speaks MCP: %w", connectTimeout, c.err)
	}
	c.ready.Store(true)
	if c.err != nil {
		// Keep the failed connection for a while. Otherwise a looping tree would start a process on every tick.
		select {
		case <-time.After(retryInterval):
		case <-life.Done():
		}
		return
	}
	go func() {
		_ = c.session.Wait() // the calls under way report why it ended
		c.cancel()
	}()
	<-life.Done()
	c.session.Close()
}

// Close ends every connection, and waits for that.
func (t *Tools) Close() {
	t.mu.Lock()
	t.end()
	t.mu.Unlock()
	t.Wait()
}

// Wait returns once no connection is left.
func (t *Tools) Wait() { t.running.Wait() }
