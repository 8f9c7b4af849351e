package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/testkit"
)

// toolServer serves tools on loopback. Its tool "hang" reports on the channel when it starts and when it is cancelled.
func toolServer(t *testing.T) (url string, hang <-chan string) {
	events := make(chan string, 2)
	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "double"}, func(_ context.Context, _ *mcp.CallToolRequest, in struct {
		N int `json:"n"`
	}) (*mcp.CallToolResult, map[string]int, error) {
		return nil, map[string]int{"n": 2 * in.N}, nil
	})
	plain := func(name string, answer func(context.Context) (string, error)) {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
			text, err := answer(ctx)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
		})
	}
	plain("greet", func(context.Context) (string, error) { return "hello", nil })
	plain("refuse", func(context.Context) (string, error) { return "", errors.New("out of stock") })
	plain("hang", func(ctx context.Context) (string, error) {
		events <- "started"
		<-ctx.Done()
		events <- "cancelled"
		return "", nil
	})
	listener := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(listener.Close)
	return listener.URL, events
}

func callTool(parameters string) string {
	return `{"type":"action","name":"call_tool","parameters":` + parameters + `}`
}

func (b *bench) runOnce(tree string, load Load) string {
	b.t.Helper()
	load.Mode = behavior.Once
	id := b.run(tree, load)
	_, _, _ = b.Wait(b.ctx, id, testkit.Patience)
	return id
}

func TestCallTool(t *testing.T) {
	url, hang := toolServer(t)
	b := newBench(t, t.TempDir())
	b.configure(fmt.Sprintf(`{"stuckThreshold": 1000000, "servers": {"shop": {"url": %q}, "absent": {"command": "no-such-program"}}}`, url))

	id := b.runOnce(`{"type":"sequence","parameters":{"memory":true},"children":[`+
		callTool(`{"server":"shop","tool":"double","args":{"n":21},"into":"answer"}`)+`,`+
		callTool(`{"tool":"greet","into":"greeting"}`)+`]}`, Load{ToolURL: url})
	b.equal("answers", b.status(id).BlackboardJSON, `{"answer":{"n":42},"greeting":"hello"}`)
	b.equal("actions", b.status(id).State.Measures.ActionsDispatched, 2)
	b.replaysIdentically(id)

	b.ended(b.runOnce(callTool(`{"server":"shop","tool":"refuse"}`), Load{}), behavior.Failed, "out of stock")
	b.ended(b.runOnce(callTool(`{"server":"absent","tool":"greet"}`), Load{}), behavior.Failed, "no-such-program")

	b.register("typo", callTool(`{"server":"shpo","tool":"greet"}`))
	_, err := b.dispatch("typo", Load{})
	b.refused(err, behavior.CodeValidation, `did you mean "shop"`)

	b.run(callTool(`{"server":"shop","tool":"hang"}`), Load{})
	b.equal("first", <-hang, "started")
	must(b.Pause(b.ctx, Command{}))
	b.equal("after the halt", <-hang, "cancelled")
}

func TestAnEditedServerIsLeftOnceItsCallsAreOver(t *testing.T) {
	url, hang := toolServer(t)
	b := newBench(t, t.TempDir())
	b.configure(fmt.Sprintf(`{"servers": {"shop": {"url": %q}}}`, url))
	id := b.run(callTool(`{"tool":"hang"}`), Load{})
	b.equal("first", <-hang, "started")

	b.configure(fmt.Sprintf(`{"servers": {"shop": {"url": %q, "headers": {"X-Edited": "yes"}}}}`, url))
	b.ended(b.runOnce(callTool(`{"tool":"greet"}`), Load{}), behavior.Success, "")
	b.equal("what went wrong with the call under way", b.status(id).State.Logs, []any{})

	must(b.Abort(b.ctx, Command{ExecutionID: id}))
	b.equal("after the abort", <-hang, "cancelled")
	b.configure(`{}`)
	must(b.engine.currentSettings())
	b.engine.tools.Wait() // for both connections to end
}
