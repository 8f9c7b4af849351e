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
	"github.com/ethogram/ethogram/internal/suggest"
)

// declare makes a tool of a method of the store that needs the folder to exist.
func declare[In, Out any](s *store.Store, name string, tier registry.Tier, method func(context.Context, In) (Out, error), description string) registry.Tool {
	return registry.Tool{Name: name, Tier: tier, Description: description, Handler: handler(name, func(ctx context.Context, in In) (out Out, err error) {
		if err := s.Require(); err != nil {
			return out, err
		}
		return method(ctx, in)
	})}
}

func handler[In, Out any](name string, method func(context.Context, In) (Out, error)) registry.Handler {
	input := schema.Load("notebook/tools/" + name + ".input.json")
	return registry.Typed(func(ctx context.Context, call *registry.Call, in In) (any, error) {
		if err := checkArguments(name, call.Args, input.Shape()); err != nil {
			return nil, err
		}
		out, err := method(store.WithClient(ctx, call.Caller.Name), in)
		if err != nil && fault.From(err).Code == fault.Internal {
			slog.Error("tool failed", "tool", name, "client", call.Caller.Name, "error", err)
		}
		return out, err
	})
}

// fieldFilters are names from a proposal's row that people take for filters.
var fieldFilters = map[string]string{"subdir": "system", "proposed_by": "system", "test_status": "status"}

// checkArguments ignores undeclared arguments, as the original does, unless one looks
// like a misspelt filter or revision: ignoring that would give a wrong answer that looks right.
func checkArguments(tool string, args *jsjson.Object, input *schema.Shape) error {
	var guarded []string
	for _, name := range slices.Sorted(maps.Keys(input.Properties)) {
		if _, lists := input.Properties["cursor"]; lists || name == "expected_revision" {
			guarded = append(guarded, name)
		}
	}
	_, handedBack := args.Get("path") // a whole result of read_proposal, which has a revision too
	for name, value := range args.All() {
		if _, declared := input.Properties[name]; declared || value == nil || value == "" || (handedBack && name == "revision") {
			continue
		}
		meant, near := suggest.Nearest(name, guarded)
		if tool == "list_proposals" && fieldFilters[name] != "" {
			meant, near = fieldFilters[name], true
		}
		if _, given := args.Get(meant); near && !given {
			return fault.New(notebook.CodeUnknownArgument, "%s has no argument %q; did you mean %q?", tool, name, meant).With("field", name)
		}
	}
	return nil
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
