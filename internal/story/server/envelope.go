package server

import (
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/transport"
)

// Of a run that broke, an error shows this many calls, and this much of each input and output.
const (
	maxErrorCalls    = 50
	maxErrorCallText = 500
)

// detailsField holds, in an error's Fields, further details to follow its problems.
const detailsField = "details"

var envelopeSchema = schema.Load("story/envelope.schema.json")

// An envelope is {ok, data} or {ok, error}. Its text says the same, for hosts that show only that.
type envelope struct{}

func (envelope) OutputSchema(data *jsjson.Object) *jsjson.Object {
	copied, _ := jsjson.From(envelopeSchema.Inlined()) // it is JSON already
	whole, _ := copied.(*jsjson.Object)
	jsjson.Field[*jsjson.Object](whole, "properties").Set("data", data)
	return whole
}

func (envelope) Success(_ string, reply registry.Reply) *mcp.CallToolResult {
	structured := jsjson.NewObject("ok", true, "data", reply.JSON)
	if reply.Notice != "" {
		structured.Set("notice", reply.Notice)
	}
	return &mcp.CallToolResult{Content: reply.Content(reply.Summary, string(reply.JSON)), StructuredContent: structured}
}

func (envelope) Failure(tool string, err *fault.Error) (*mcp.CallToolResult, error) {
	if err.Code == fault.UnknownTool {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Message}
	}
	view := viewError(err, tool == runTool)
	return &mcp.CallToolResult{
		IsError:           true,
		Content:           []mcp.Content{&mcp.TextContent{Text: view.text()}},
		StructuredContent: jsjson.NewObject("ok", false, "error", view),
	}, nil
}

type errorView struct {
	Code                   string   `json:"code"`
	Message                string   `json:"message"`
	OperationID            string   `json:"operationId"`
	EffectsMayHaveOccurred bool     `json:"effectsMayHaveOccurred"`
	RetrySafe              bool     `json:"retrySafe"`
	Remediation            string   `json:"remediation,omitempty"`
	Details                []detail `json:"details,omitempty"`
}

type detail struct {
	Source string              `json:"source,omitempty"`
	Line   int                 `json:"line,omitempty"`
	Cause  string              `json:"cause"`
	Call   *story.ObservedCall `json:"call,omitempty"`
}

func viewError(err *fault.Error, fromRun bool) errorView {
	view := errorView{Code: err.Code, Message: err.Message, OperationID: uuid.NewString(), Remediation: err.Remedy}
	view.EffectsMayHaveOccurred = runner.HadEffects(err)
	view.RetrySafe = !fromRun && !view.EffectsMayHaveOccurred
	switch {
	// The core's own errors may come after the agent has run.
	case err.Code == fault.Internal:
		view.Code, view.EffectsMayHaveOccurred, view.RetrySafe = story.CodeEthogramRuntimeError, fromRun, false
	case err.Code == fault.TooLarge:
		view.Code, view.EffectsMayHaveOccurred, view.RetrySafe = story.CodeProjectPayloadTooLarge, true, false
	case errors.Is(err, transport.ErrClosing):
		view.Code, view.Message = story.CodeProjectWorkerExited, "the server is closing, and has stopped its workers"
	}
	for _, p := range err.Problems {
		view.Details = append(view.Details, detail{Source: p.Source, Line: p.Line, Cause: fault.Problem{Path: p.Path, Cause: p.Cause}.String()})
	}
	var further []detail
	if jsjson.Into(err.Fields[detailsField], &further) == nil {
		view.Details = append(view.Details, further...)
	}
	return view
}

func (v errorView) text() string {
	lines := []string{v.Code + ": " + v.Message}
	for _, d := range v.Details {
		lines = append(lines, "  "+fault.Problem{Source: d.Source, Line: d.Line, Cause: d.Cause}.String())
	}
	if v.Remediation != "" {
		lines = append(lines, v.Remediation)
	}
	return strings.Join(append(lines, fmt.Sprintf("effectsMayHaveOccurred: %t, retrySafe: %t, operationId: %s",
		v.EffectsMayHaveOccurred, v.RetrySafe, v.OperationID)), "\n")
}

// withCalls adds to an error the calls that were made before the run broke.
func (s *server) withCalls(err *fault.Error, result *runner.Result) *fault.Error {
	calls := result.Run.Calls
	shown := story.Run{Calls: calls[:min(len(calls), maxErrorCalls)]}
	excerpt := func(text string) string { // the first cut only spares searching megabytes
		return bound.Clip(s.runner.HideRoot(bound.Clip(text, maxText)), maxErrorCallText)
	}
	var details []detail
	for _, call := range shown.Observed().ToolCalls {
		call.CallID, call.Name = bound.Clip(call.CallID, maxID), bound.Clip(call.Name, maxID)
		call.Input, call.Output = excerpt(call.Input), excerpt(call.Output)
		if call.Error != nil {
			call.Error = &story.CallError{Name: bound.Clip(call.Error.Name, maxID), Message: excerpt(call.Error.Message)}
		}
		cause := fmt.Sprintf("the run had called %s %s (%s)", call.Name, call.Input, call.Status)
		details = append(details, detail{Source: result.Story.Source, Cause: cause, Call: &call})
	}
	if rest := len(calls) - len(details); rest > 0 {
		details = append(details, detail{Source: result.Story.Source, Cause: fmt.Sprintf("and %d more calls", rest)})
	}
	return err.With(detailsField, details)
}

// protocolError is how a resource or a prompt reports that the project did not load.
func protocolError(err error) error {
	view := viewError(registry.BoundError(fault.From(err)), false)
	data, _ := jsjson.Marshal(view) // plain strings and numbers
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: view.text(), Data: data}
}

func invalidParams(format string, args ...any) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}
