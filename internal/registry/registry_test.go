package registry_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/httpserver"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/transport"
)

type plainEnvelope struct{}

func (plainEnvelope) Success(_ string, r registry.Reply) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: r.Content(string(r.JSON))}
}

func (plainEnvelope) Failure(_ string, err *fault.Error) (*mcp.CallToolResult, error) {
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: err.Code + ": " + err.Error()}}}, nil
}

type toolInput struct {
	Action string `json:"action"`
	Limit  int    `json:"limit"`
}

func act(_ context.Context, call *registry.Call, in toolInput) (any, error) {
	switch in.Action {
	case "panic":
		panic("secret detail")
	case "list":
		return []int{1, 2, 3, 4}, nil
	case "page":
		return map[string]any{"rows": []int{1, 2, 3, 4}, "truncated": false}, nil
	case "wrong":
		return "not what the schema says", nil
	case "fail":
		return nil, fault.New("LONG", "%s", strings.Repeat("x", 1<<20))
	}
	return call.Args, nil
}

func newServer(tier registry.Tier) *mcp.Server {
	input := &fstest.MapFile{Data: []byte(`{"type": "object", "required": ["action"], "properties": {
		"action": {"type": "string", "enum": ["echo", "panic", "list", "page", "wrong", "fail"]},
		"name": {"type": "string", "minLength": 5}, "note": {"type": "string"}, "limit": {"type": "integer"},
		"sure": {"type": "boolean"}, "sizes": {"type": "object", "additionalProperties": {"type": "array", "items": {"type": "number"}}},
		"tree": {"type": "object"}, "value": {"type": ["string", "number", "null"]}}}`)}
	output := &fstest.MapFile{Data: []byte(`{"type": ["object", "array"], "properties": {"truncated": {"type": "boolean"}}}`)}
	return registry.New(registry.Family{
		Name: "x", Info: mcp.Implementation{Name: "example"}, Limits: bound.Limits{Items: 3}, Envelope: plainEnvelope{}, SpellOutIsError: true, MaxValues: 8,
		Schemas: fstest.MapFS{"x/tools/do.input.json": input, "x/tools/do.output.json": output, "x/tools/alter.input.json": input, "x/tools/alter.output.json": output},
		Tools: []registry.Tool{
			{Name: "do", Description: "Does.", Tier: registry.Write, ReadActions: []string{"list"}, More: "Pass a cursor.", Handler: registry.Typed(act)},
			{Name: "alter", Description: "Alters.", Tier: registry.Write, Handler: registry.Typed(act)},
		},
	}).Server(registry.Caller{Tier: tier}, mcp.ServerOptions{})
}

func TestThePathOfACall(t *testing.T) {
	client := testkit.InProcess(t, newServer(registry.Write))
	const notice = "\nThis result is truncated (cut: lists longer than 3 entries). Pass a cursor."
	for _, c := range []struct{ name, args, want string }{
		{"a panic", `{"action":"panic"}`, "INTERNAL: do hit a bug in the server"},
		{"unset options", `{"action":"echo","name":"","limit":"null","tree":null,"stray":null}`, `{"action":"echo"}`},
		{"values that only look unset", `{"action":"echo","note":"","value":null}`, `{"action":"echo","note":"","value":null}`},
		{"an object as a string", `{"action":"echo","tree":"{\"b\":1.50,\"a\":2}","note":"{}"}`, `{"action":"echo","tree":{"b":1.50,"a":2},"note":"{}"}`},
		{"a number and a boolean as strings", `{"action":"echo","limit":"2","sure":"true"}`, `{"action":"echo","limit":2,"sure":true}`},
		{"numbers as strings further down", `{"action":"echo","sizes":{"a":["1.50",2]}}`, `"sizes":{"a":[1.50,2]}`},
		{"strings that may be strings", `{"action":"echo","value":"2","tree":{"a":"true"}}`, `"value":"2","tree":{"a":"true"}`},
		{"a word for a boolean", `{"action":"echo","sure":"yes"}`, "INVALID_ARGUMENTS"},
		{"a number for a boolean", `{"action":"echo","sure":"1"}`, "INVALID_ARGUMENTS"},
		{"a fraction for a whole number", `{"action":"echo","limit":"2.5"}`, "INVALID_ARGUMENTS"},
		{"all arguments as a string", `"{\"action\":\"echo\"}"`, `{"action":"echo"}`},
		{"a key in another case", `{"action":"echo","ACTION":"panic"}`, `{"action":"echo","ACTION":"panic"}`},
		{"a whole number with a point", `{"action":"echo","limit":2.0}`, `{"action":"echo","limit":2.0}`},
		{"a number too large", `{"action":"echo","limit":1e30}`, "INVALID_ARGUMENTS: invalid arguments for do\n  limit: cannot be"},
		{"a wrong argument", `{"action":"ecoh"}`, `did you mean "echo"?`},
		{"no arguments", `null`, "action: is required"},
		{"arguments of another type", `[1]`, "the arguments must be an object"},
		{"as many values as allowed", `{"action":"echo","tree":{"a":1,"b":[2,{}],"c":3}}`, `"c":3`},
		{"too many values", `{"action":"echo","tree":{"a":1,"b":[2,{}],"c":3,"d":4}}`, "TOO_LARGE"},
		{"too many values in a string", `{"action":"echo","tree":"[1,2,3,4,5,6,7,8]"}`, "TOO_LARGE"},
		{"a cut array", `{"action":"list"}`, "[1,2,3]" + notice},
		{"a cut object", `{"action":"page"}`, `{"rows":[1,2,3],"truncated":true}` + notice},
		{"a wrong result", `{"action":"wrong"}`, "INTERNAL: the result of do breaks its own schema"},
		{"a long error", `{"action":"fail"}`, "xx" + bound.StringMarker},
	} {
		if got := client.Call("do", c.args).Text(); !strings.Contains(got, c.want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %.300s, want %s", c.name, got, c.want)
		}
	}
	if got := client.Call("altr", nil).Text(); !strings.HasPrefix(got, `UNKNOWN_TOOL: there is no tool "altr"; did you mean "alter"?`) {
		t.Errorf("an unknown tool gave %s", got)
	}
}

func TestAReaderSeesAndUsesOnlyWhatReads(t *testing.T) {
	client := testkit.InProcess(t, newServer(registry.Read))
	list, err := client.Session.ListTools(t.Context(), nil)
	if err != nil || len(list.Tools) != 1 || testkit.At(list.Tools[0].InputSchema, "properties.value.type") != "string" {
		listed, _ := jsjson.Marshal(list)
		t.Errorf("listed %s, %v", listed, err)
	}
	for _, c := range [][3]string{{"do", `{"action":"list"}`, "[1"}, {"do", `{"action":"echo"}`, "FORBIDDEN"}, {"alter", `{}`, "FORBIDDEN"}} {
		if got := client.Call(c[0], c[1]).Text(); !strings.HasPrefix(got, c[2]) {
			t.Errorf("%s %s gave %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestAPanicInAResourceIsAProtocolError(t *testing.T) {
	server := newServer(registry.Read)
	server.AddResource(&mcp.Resource{URI: "x://a", Name: "a"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) { panic("bug") })
	_, err := testkit.InProcess(t, server).Session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "x://a"})
	if wire, ok := errors.AsType[*jsonrpc.Error](err); !ok || wire.Code != jsonrpc.CodeInternalError {
		t.Errorf("got %v, want -32603", err)
	}
}

func TestOfficialClientsSurviveAPanicOverHTTP(t *testing.T) {
	listener, err := httpserver.Listen(t.Context(), httpserver.Options{})
	if err != nil {
		t.Fatal(err)
	}
	server := newServer(registry.Write)
	go func() {
		_ = listener.Serve(t.Context(), transport.MCPHandler(func(*http.Request) *mcp.Server { return server }))
	}()
	testkit.EachTypeScriptClient(t, func(*testing.T) testkit.Target { return testkit.Target{URL: listener.URL()} }, func(t *testing.T, client *testkit.Client) {
		if got := client.Call("do", `{"action":"panic"}`); !got.IsError {
			t.Errorf("a panic gave %s", got.Text())
		}
		raw, err := client.Request("callTool", map[string]any{"name": "do", "arguments": map[string]any{"action": "echo"}})
		if testkit.At(raw, "isError") != false || testkit.At(raw, "content.0.text") != `{"action":"echo"}` {
			t.Errorf("the next call gave %v, %v", raw, err)
		}
	})
}

func TestAWiringMistakeStopsStartUp(t *testing.T) {
	defer func() {
		if cause, _ := recover().(string); !strings.Contains(cause, "has no schema") {
			t.Errorf("recovered %q", cause)
		}
	}()
	registry.New(registry.Family{Name: "x", Tools: []registry.Tool{{Name: "lost", Description: "Lost.", Tier: registry.Read, Handler: registry.Typed(act)}}})
}
