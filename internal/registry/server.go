package registry

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/version"
)

// Server returns an MCP server with the tools that caller may use. Add resources and prompts
// to it, and name them in opts.Capabilities; their handlers' panics are recovered too.
func (r *Registry) Server(caller Caller, opts mcp.ServerOptions) *mcp.Server {
	info := r.family.Info
	info.Version = version.Number
	capabilities := mcp.ServerCapabilities{}
	if opts.Capabilities != nil {
		capabilities = *opts.Capabilities
	}
	capabilities.Tools = &mcp.ToolCapabilities{}
	opts.Capabilities = &capabilities

	// The tools bypass the SDK's own table, which sorts them by name, answers for unknown
	// names outside the family's envelope, and parses every schema at start-up.
	route := func(ctx context.Context, method string, req mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
		switch req := req.(type) {
		case *mcp.CallToolRequest:
			result, err := r.call(ctx, caller, req)
			if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeMethodNotFound {
				return nil, ownWords{refusal}
			} else if err != nil {
				return nil, err
			}
			return r.forWire(req, result), nil
		case *mcp.ServerRequest[*mcp.InitializeParams]:
			// Some clients and gateways initialise twice, which the SDK refuses.
			if req.Params != nil && req.Session.InitializeParams() != nil {
				agreed := version.LegacyProtocols[max(0, slices.Index(version.LegacyProtocols, req.Params.ProtocolVersion))]
				return &mcp.InitializeResult{ProtocolVersion: agreed, Capabilities: &capabilities, Instructions: opts.Instructions, ServerInfo: &info}, nil
			}
		}
		result, err := next(ctx, method, req)
		if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
			list.Tools = r.List(caller.Tier)
		}
		return result, err
	}

	server := mcp.NewServer(&info, &opts)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
			defer r.worked()
			defer func() { err = protocolError(err) }()
			defer recoverInto(&err, method)
			return route(ctx, method, req, next)
		}
	})
	return server
}

// A wireResult has the members that the SDK's type cannot be made to send from outside.
type wireResult struct {
	*mcp.CallToolResult
	members string // each with a leading comma
}

func (r *Registry) forWire(req *mcp.CallToolRequest, result *mcp.CallToolResult) wireResult {
	wire := wireResult{CallToolResult: result}
	if protocol, _ := req.Params.Meta[mcp.MetaKeyProtocolVersion].(string); protocol >= version.ModernProtocol {
		wire.members += `,"resultType":"complete"`
	}
	if r.family.SpellOutIsError && !result.IsError {
		wire.members += `,"isError":false`
	}
	return wire
}

func (w wireResult) MarshalJSON() ([]byte, error) {
	data, err := w.CallToolResult.MarshalJSON()
	return append(bytes.TrimSuffix(data, []byte("}")), w.members+"}"...), err
}

// ownWords keeps the message of a -32601, which the SDK would replace with its own.
// It is found by errors.As, for the code, but not by errors.Is.
type ownWords struct{ wire *jsonrpc.Error }

func (e ownWords) Error() string  { return e.wire.Message }
func (e ownWords) As(to any) bool { return errors.As(e.wire, to) }

// protocolError gives a plain error a real code; the SDK would send 0.
func protocolError(err error) error {
	if _, coded := errors.AsType[*jsonrpc.Error](err); err == nil || coded {
		return err
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: bound.Clip(err.Error(), maxErrorText)}
}
