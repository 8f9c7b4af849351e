// Package server is the behavior runtime's MCP server: its tools, resources and prompts.
package server

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
)

const instructions = `Gives you reflexes: you write a behavior tree once, and the runtime ticks it 60 times a second, against a real browser page if you give it one.
1. manage_behaviors catalog lists every node and leaf. simulate tries a tree offline; register stores it.
2. load_behavior load starts it. Give a target to drive a page.
3. get_status wait blocks until it ends or needs you, so do not poll. If nothing happens, look at tree_state, missing_keys and node_errors.
4. Steer with set_parameters, manage_blackboard, load_behavior swap and register_trigger. Stop with abort_behavior.
To tune or test a tree, load_behavior trials plays it over many seeds, repeatably and faster than real time.
To learn a page first, register {"type":"action","name":"idle"} and load it with a target, then use get_status page and screenshot, and swap in your tree.`

const (
	// wholeBytes limits a reply that holds a value which may not be truncated, such as a tree. After JSON escaping it
	// stays under the 10 MiB at which clients drop the connection.
	wholeBytes = 6 << 20
	// maxIndented is the size of the largest reply that is indented. Indenting can multiply a reply's size.
	maxIndented = 512 << 10
)

var limits = bound.Limits{
	String: 32 << 10, Items: 2000, Keys: behavior.MaxKeys, Depth: behavior.MaxValueDepth + 8, Nodes: 50_000, Bytes: 256 << 10,
}

// roomy returns larger limits, for a tool whose replies hold values that may not be truncated.
func roomy(bytes int) *bound.Limits {
	l := limits
	l.Nodes, l.Bytes = 0, bytes
	return &l
}

// New returns the MCP server of an engine.
func New(e *engine.Engine) *mcp.Server {
	declared := []registry.Tool{
		loadTool(e), parametersTool(e), statusTool(e), abortTool(e), triggerTool(e),
		recordingTool(e), metricsTool(e), behaviorsTool(e), blackboardTool(e), databaseTool(e),
	}
	tools := registry.New(registry.Family{
		Name: "behavior", Info: mcp.Implementation{Name: "io.github.putervision/behavior-mcp"},
		Tools: declared, Limits: limits, Envelope: envelope{},
	})
	s := tools.Server(registry.Caller{Tier: registry.Write}, mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: &mcp.ServerCapabilities{Resources: &mcp.ResourceCapabilities{}, Prompts: &mcp.PromptCapabilities{}},
	})
	addResources(s, e, tools, declared)
	addPrompts(s)
	return s
}

// common is the arguments that every tool takes.
type common struct {
	Action  string `json:"action"`
	Project string `json:"project"`
}

func (c common) base() common { return c }

// needs returns the error for an argument that the action cannot do without.
func (c common) needs(what string) error {
	return fault.New(behavior.CodeValidation, "the action %s needs %s", c.Action, what).WithRemedy("Add it and call again.")
}

// An action is one value of a tool's `action` argument.
type action[In any] struct {
	run func(context.Context, *engine.Project, In) (any, error)
	// founds is set if the action makes the project's database. For others, a missing one reads as empty.
	founds bool
	// bare takes the place of run for an action that must work even if the project cannot be opened.
	bare func(context.Context, In) (any, error)
}

// actions returns a handler that opens the project and runs the action named. The input schema lists the same names.
func actions[In interface{ base() common }](e *engine.Engine, table map[string]action[In]) registry.Handler {
	return registry.Typed(func(ctx context.Context, _ *registry.Call, in In) (any, error) {
		chosen, open := table[in.base().Action], e.Existing
		if chosen.bare != nil {
			return chosen.bare(ctx, in)
		}
		if chosen.founds {
			open = e.Project
		}
		project, err := open(ctx, in.base().Project)
		if err != nil {
			return nil, err
		}
		return chosen.run(ctx, project, in)
	})
}

func hints(readOnly, destructive bool) *mcp.ToolAnnotations {
	return &mcp.ToolAnnotations{ReadOnlyHint: readOnly, IdempotentHint: readOnly, DestructiveHint: &destructive, OpenWorldHint: new(false)}
}

// envelope gives results the form that behavior-mcp does: one text block of JSON, which is {error, code, advice} on failure.
type envelope struct{}

// Success implements [registry.Envelope].
func (envelope) Success(_ string, reply registry.Reply) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: reply.Content(indent(reply.JSON))}
}

func indent(compact json.RawMessage) string {
	if len(compact) > maxIndented {
		return string(compact)
	}
	return jsjson.Indent(compact)
}

// Failure implements [registry.Envelope].
func (envelope) Failure(_ string, err *fault.Error) (*mcp.CallToolResult, error) {
	code := err.Code
	switch code {
	case fault.UnknownTool:
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: err.Error()}
	case fault.InvalidArguments:
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	case fault.InvalidFile:
		code = behavior.CodeValidation
	case fault.Internal, fault.TooLarge, fault.Cancelled:
		code = behavior.CodeExecution
	}
	body := jsjson.NewObject("error", err.Detail(), "code", code,
		"advice", cmp.Or(err.Remedy, "Correct what the error names, and call again."))
	if len(err.Problems) > 0 {
		body.Set("problems", err.Problems)
	}
	data, marshalErr := jsjson.Marshal(body)
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: indent(data)}}}, marshalErr
}
