// Package registry turns tools, each declared once, into an MCP server. Every call of every
// family takes the same path:
//
//	tier check → mend → validate → handler → bound → check the output → envelope
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
)

// A Tier is what a tool needs, and what a caller is granted. Write includes Read.
type Tier int

// The tiers. The zero Tier is neither, so that a forgotten one stops start-up.
const (
	Read Tier = iota + 1
	Write
)

// A Caller is the client that a server is answering.
type Caller struct {
	Name string // for history and logs; may be empty
	Tier Tier
}

// A Tool is declared once; listing, validation and the reference docs derive from it.
// Its schemas are FAMILY/tools/NAME.input.json and NAME.output.json.
type Tool struct {
	Name        string
	Title       string
	Description string
	Annotations *mcp.ToolAnnotations
	Tier        Tier
	// ReadActions are the values of the `action` argument that need only Read.
	ReadActions []string
	// Added maps each argument that the tool gained after its release to the action that reads it. The other actions
	// once ignored that name, so they still accept any value in it.
	Added map[string]string
	// Limits replace the family's for this tool.
	Limits *bound.Limits
	// More tells a caller how to get the rest of a truncated result.
	More    string
	Handler Handler
}

func (t *Tool) listedFor(tier Tier) bool { return t.Tier <= tier || len(t.ReadActions) > 0 }

func (t *Tool) permits(tier Tier, args *jsjson.Object) bool {
	return t.Tier <= tier || slices.Contains(t.ReadActions, jsjson.Field[string](args, "action"))
}

// A Handler does a tool's work. It returns anything that marshals to JSON, or a [Result].
// An error should be a *[fault.Error]. ctx ends when the client cancels or the server stops.
type Handler func(ctx context.Context, call *Call) (any, error)

// A Call is one use of a tool.
type Call struct {
	// Args are mended and valid, with key order and number text as sent.
	Args   *jsjson.Object
	Caller Caller

	request *mcp.CallToolRequest
	input   *schema.Shape
}

// Progress tells the client how far the call has come, if it asked to be told.
// done must grow from one report to the next; total is 0 if unknown.
func (c *Call) Progress(ctx context.Context, done, total float64, message string) {
	if token := c.request.Params.GetProgressToken(); token != nil {
		// The error is ignored: it means that the client has gone.
		_ = c.request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
			ProgressToken: token, Progress: done, Total: total, Message: message,
		})
	}
}

// Typed returns a handler that gets the arguments decoded into In. Only keys that the
// input schema declares reach In. Use a pointer field to tell absent from zero, and
// *[jsjson.Object] or [json.RawMessage] to keep a value as sent.
func Typed[In any](handle func(context.Context, *Call, In) (any, error)) Handler {
	return func(ctx context.Context, call *Call) (any, error) {
		var in In
		if err := jsjson.Into(declared(call.Args, call.input), &in); err != nil {
			if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				return nil, invalidArguments(call.request.Params.Name, fault.Problem{
					Kind: fault.WrongValue, Path: wrong.Field, Steps: strings.Split(wrong.Field, "."), Cause: "cannot be " + wrong.Value,
				})
			}
			return nil, err
		}
		return handle(ctx, call, in)
	}
}

// A Result is a handler's answer when it has more to give than data.
type Result struct {
	Data    any
	Summary string        // prose, for envelopes that lead with it
	Extra   []mcp.Content // links and images, placed after the text
}

// A Reply is a bounded and checked result, ready for an envelope.
type Reply struct {
	JSON    json.RawMessage // the data, compact
	Summary string
	Extra   []mcp.Content
	// Notice says what was cut and how to get the rest; it is empty if nothing was.
	// An envelope must show it in every form of the answer.
	Notice string
}

// Content returns the text blocks, then the notice if there is one, then Extra.
func (r Reply) Content(texts ...string) []mcp.Content {
	if r.Notice != "" {
		texts = append(texts, r.Notice)
	}
	var content []mcp.Content
	for _, text := range texts {
		content = append(content, &mcp.TextContent{Text: text})
	}
	return append(content, r.Extra...)
}

// An Envelope puts answers in the form that one family's clients parse.
type Envelope interface {
	Success(tool string, reply Reply) *mcp.CallToolResult
	// Failure gets handlers' errors and the core's (see the codes in package fault), already
	// bounded. It returns a result, or else a *jsonrpc.Error.
	Failure(tool string, err *fault.Error) (*mcp.CallToolResult, error)
}

// A StructuredEnvelope also sends structuredContent, so its tools advertise an output schema.
type StructuredEnvelope interface {
	Envelope
	// OutputSchema wraps the schema of a tool's data. It must cover failures too.
	OutputSchema(data *jsjson.Object) *jsjson.Object
}
