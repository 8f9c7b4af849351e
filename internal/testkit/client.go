package testkit

import (
	"context"
	"encoding/json"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Client is a real MCP client: the Go SDK's, or one of the official TypeScript ones.
type Client struct {
	// Session is the Go SDK's, for resources, prompts, progress and cancellation.
	// It is nil in a TypeScript client; use [Client.Request] there.
	Session *mcp.ClientSession

	t      testing.TB
	driver *driver
}

// A Target is a server to connect to: a command to start, or the URL of its MCP endpoint.
type Target struct {
	Command *exec.Cmd
	URL     string
	Token   string // sent as a bearer token
}

// Stdio starts cmd and connects the Go SDK's client to it.
func Stdio(t testing.TB, cmd *exec.Cmd) *Client {
	t.Helper()
	return Connect(t, Target{Command: cmd}, nil)
}

// Connect connects the Go SDK's client, in the newest protocol era. opts may be nil.
func Connect(t testing.TB, target Target, opts *mcp.ClientOptions) *Client {
	t.Helper()
	if target.Command == nil {
		return connect(t, &mcp.StreamableClientTransport{Endpoint: target.URL, HTTPClient: &http.Client{Transport: bearer(target.Token)}}, opts)
	}
	if target.Command.Stderr == nil {
		captureLog(t, target.Command)
	}
	return connect(t, &mcp.CommandTransport{Command: target.Command}, opts)
}

// InProcess connects the Go SDK's client to a server in this process, for tests that own its clock.
func InProcess(t testing.TB, server *mcp.Server) *Client {
	t.Helper()
	ours, theirs := mcp.NewInMemoryTransports()
	if _, err := server.Connect(context.Background(), theirs, nil); err != nil {
		t.Fatal(err)
	}
	return connect(t, ours, nil)
}

func connect(t testing.TB, transport mcp.Transport, opts *mcp.ClientOptions) *Client {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "0"}, opts).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatalf("connect: %v", err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return &Client{Session: session, t: t}
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if token != "" {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+string(token))
	}
	return http.DefaultTransport.RoundTrip(r)
}

// Call calls a tool, and fails the test on a protocol error. args is anything that marshals
// to an object, or JSON text as a string.
func (c *Client) Call(tool string, args any) Result {
	c.t.Helper()
	result, err := c.Try(tool, args)
	if err != nil {
		c.t.Fatalf("%s: %v", tool, err)
	}
	return result
}

// Try is like [Client.Call], but returns a protocol error, which holds a *jsonrpc.Error.
func (c *Client) Try(tool string, args any) (Result, error) {
	if text, ok := args.(string); ok {
		args = json.RawMessage(text)
	}
	params := &mcp.CallToolParams{Name: tool, Arguments: args}
	if c.driver != nil {
		result := &mcp.CallToolResult{}
		return Result{result}, c.driver.request("callTool", params, result)
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	result, err := c.Session.CallTool(ctx, params)
	return Result{result}, err
}

// A Result is a tool's answer.
type Result struct{ *mcp.CallToolResult }

// Text returns the text blocks, joined by newlines.
func (r Result) Text() string { return strings.Join(r.texts(), "\n") }

func (r Result) texts() (texts []string) {
	if r.CallToolResult == nil {
		return nil
	}
	for _, block := range r.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	return texts
}

// Get returns the value at a dotted path (see [At]) in structuredContent, or else in the
// first text block read as JSON.
func (r Result) Get(path string) any {
	v := r.StructuredContent
	if texts := r.texts(); v == nil && len(texts) > 0 {
		_ = json.Unmarshal([]byte(texts[0]), &v) // prose has no values
	}
	return At(v, path)
}

// At returns the value at a dotted path such as "items.0.id" in decoded JSON, or nil.
// The empty path is v itself, and "#" is an array's length, as an int.
func At(v any, path string) any {
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		items, isArray := v.([]any)
		object, _ := v.(map[string]any)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(items) {
			v = items[i]
		} else if step == "#" && isArray {
			v = len(items)
		} else {
			v = object[step]
		}
	}
	return v
}
