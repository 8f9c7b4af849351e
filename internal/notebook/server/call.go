package server

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/registry"
	"github.com/ethogram/ethogram/internal/schema"
)

// declare makes a tool of a method of the store that needs the folder to exist.
func declare[In, Out any](
	s *store.Store, name string, does effect, method func(context.Context, In) (Out, error), description string,
) registry.Tool {
	return declareAlways(name, does, func(ctx context.Context, in In) (out Out, err error) {
		if err := s.Require(); err != nil {
			return out, err
		}
		return method(ctx, in)
	}, description)
}

// declareAlways makes a tool that works without the folder too.
func declareAlways[In, Out any](
	name string, does effect, method func(context.Context, In) (Out, error), description string,
) registry.Tool {
	input := schema.Load("notebook/tools/" + name + ".input.json")
	handler := func(ctx context.Context, call *registry.Call) (any, error) {
		var strays *jsjson.Object
		call.Args, strays = sortArguments(name, call.Args, input.Shape())
		if err := checkStrays(name, call.Args, strays, input.Shape()); err != nil {
			return nil, err
		}
		out, err := registry.Typed(func(ctx context.Context, _ *registry.Call, in In) (any, error) {
			if run, keeps := any(&in).(*store.ExperimentWrite); keeps {
				run.Extra = strays
			}
			return method(ctx, in)
		})(store.WithClient(ctx, call.Caller.Name), call)
		if err != nil && fault.From(err).Code == fault.Internal {
			slog.Error("tool failed", "tool", name, "client", call.Caller.Name, "error", err)
		}
		if err != nil || strays.Len() == 0 {
			return out, err
		}
		return withStrays(name, out, strays, input.Shape())
	}
	return registry.Tool{Name: name, Tier: does.tier(), Annotations: does.annotations(), Description: description, Handler: handler}
}

// An effect is what a tool does to the notebook. The tier and the hints for hosts both follow from it.
type effect struct {
	writes bool
	// destroys says that it can replace or remove what is there, even though the history keeps that.
	destroys bool
	// accumulates says that the same call again changes something more.
	accumulates bool
}

func (e effect) tier() registry.Tier {
	if e.writes {
		return registry.Write
	}
	return registry.Read
}

func (e effect) annotations() *mcp.ToolAnnotations {
	return &mcp.ToolAnnotations{ReadOnlyHint: !e.writes, DestructiveHint: &e.destroys, IdempotentHint: !e.accumulates,
		OpenWorldHint: new(false)}
}

// envelope is the original's: one text block of JSON, with isError set only when
// the arguments break the input schema, and then with prose.
type envelope struct {
	store *store.Store
}

func (envelope) Success(_ string, reply registry.Reply) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: reply.Content(string(reply.JSON))}
}

var coreCodes = map[string]string{
	fault.UnknownTool: notebook.CodeUnknownTool,
	fault.Forbidden:   notebook.CodeForbidden,
	fault.TooLarge:    notebook.CodeTooLarge,
	fault.Internal:    notebook.CodeToolError,
	fault.Cancelled:   notebook.CodeToolError,
}

func (e envelope) Failure(_ string, failure *fault.Error) (*mcp.CallToolResult, error) {
	if failure.Code == fault.InvalidArguments {
		if slices.ContainsFunc(failure.Problems, outsideFrontmatter) {
			return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: failure.Error()}}}, nil
		}
		// The original's input schema says nothing of what is inside frontmatter, so a
		// mistake there is the tool's own error, and comes after a missing folder.
		failure = fault.New(notebook.CodeValidation, "the frontmatter is not a valid proposal").WithProblems(failure.Problems...)
		if err := e.store.Require(); err != nil {
			failure = fault.From(err)
		}
	}
	result := jsjson.NewObject("error", failure.Code, "message", failure.Error())
	if code, ok := coreCodes[failure.Code]; ok {
		result.Set("error", code)
		if code == notebook.CodeToolError {
			result.Set("type", strings.ToLower(failure.Code))
			result.Set("message", strings.ReplaceAll(failure.Error(), e.store.Dir(), "."))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(failure.Fields)) {
		result.Set(key, failure.Fields[key])
	}
	text, err := jsjson.Marshal(result)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}}, err
}

// outsideFrontmatter is false also for the note that counts further problems, which has no path.
func outsideFrontmatter(p fault.Problem) bool {
	return p.Kind != fault.Omitted && (len(p.Steps) < 2 || p.Key() != "frontmatter")
}
