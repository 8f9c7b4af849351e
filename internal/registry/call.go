package registry

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"runtime/debug"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/suggest"
)

// An error may quote the caller's input, so its size is limited too.
const (
	maxErrorText = 2000
	maxProblems  = 100
)

var errorFieldLimits = bound.Limits{String: maxErrorText, Items: maxProblems, Keys: maxProblems, Depth: 8, Bytes: 256 << 10}

func (r *Registry) call(ctx context.Context, caller Caller, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	reply, err := r.run(ctx, caller, req)
	if err != nil {
		return r.family.Envelope.Failure(req.Params.Name, BoundError(fault.From(err)))
	}
	return r.family.Envelope.Success(req.Params.Name, reply), nil
}

// run is the path of a call, up to the envelope.
func (r *Registry) run(ctx context.Context, caller Caller, req *mcp.CallToolRequest) (_ Reply, err error) {
	defer recoverInto(&err, req.Params.Name)
	tool := r.find(req.Params.Name)
	if tool == nil {
		return Reply{}, r.unknownTool(req.Params.Name, caller.Tier)
	}
	reader := argumentReader{tool.Name, cmp.Or(r.family.MaxValues, DefaultMaxValues)}
	args, argsErr := reader.object(req.Params.Arguments)
	if !tool.permits(caller.Tier, args) {
		return Reply{}, fault.New(fault.Forbidden, "this use of %s writes, and access is read-only", tool.Name).
			WithRemedy("Use a connection that may write.")
	}
	if argsErr != nil {
		return Reply{}, argsErr
	}
	if args, err = reader.mend(args, tool.input); err != nil {
		return Reply{}, err
	}
	args = tool.withoutUnread(args)
	if problems := tool.input.Validate(args); problems != nil {
		return Reply{}, invalidArguments(tool.Name, problems...)
	}
	answer, err := tool.Handler(ctx, &Call{Args: args, Caller: caller, request: req, input: tool.input.Shape()})
	if err != nil {
		return Reply{}, err
	}
	return tool.reply(answer, *cmp.Or(tool.Limits, &r.family.Limits))
}

// reply bounds a handler's answer and checks it against the output schema.
func (e *entry) reply(answer any, limits bound.Limits) (Reply, error) {
	result, ok := answer.(Result)
	if !ok {
		result = Result{Data: answer}
	}
	data, err := jsjson.From(result.Data)
	if err != nil {
		return Reply{}, fault.New(fault.Internal, "the result of %s is not JSON: %w", e.Name, err)
	}
	more := cmp.Or(e.More, "Ask for less at a time to see the rest.")
	shape := e.output.Shape()
	data, cuts, err := bound.Apply(data, shape, limits)
	if err != nil {
		return Reply{}, fault.From(err).WithRemedy("%s", more)
	}
	reply := Reply{Summary: bound.Clip(result.Summary, maxErrorText), Extra: result.Extra}
	if len(cuts) > 0 {
		reply.Notice = "This result is truncated (cut: " + cuts.String() + "). " + more
		if object, ok := data.(*jsjson.Object); ok && shape.For(data).Properties["truncated"] != nil {
			object.Set("truncated", true)
		}
	}
	if problems := e.output.Validate(data); problems != nil {
		return Reply{}, fault.New(fault.Internal, "the result of %s breaks its own schema", e.Name).WithProblems(problems...)
	}
	reply.JSON, err = jsjson.Marshal(data)
	return reply, err
}

func (r *Registry) unknownTool(name string, tier Tier) error {
	var names []string
	for _, e := range r.tools {
		if e.listedFor(tier) {
			names = append(names, e.Name)
		}
	}
	return fault.New(fault.UnknownTool, "there is no tool %s%s", document.Show(name), suggest.Hint(name, names)).
		WithRemedy("tools/list names the tools.")
}

func invalidArguments(tool string, problems ...fault.Problem) error {
	return fault.New(fault.InvalidArguments, "invalid arguments for %s", tool).
		WithProblems(problems...).WithRemedy("Correct them and call again.")
}

// recoverInto, when deferred, turns a panic into an error. The stack goes to the log only.
func recoverInto(err *error, what string) {
	if cause := recover(); cause != nil {
		slog.Error("panic", "in", what, "cause", cause, "stack", string(debug.Stack()))
		*err = fault.New(fault.Internal, "%s hit a bug in the server", what).
			WithRemedy("Other calls still work. The server's log has the details to report.")
	}
}

// BoundError returns a copy of an error that is small enough for a host.
func BoundError(err *fault.Error) *fault.Error {
	out := &fault.Error{
		Code: err.Code, Err: err.Err, Message: bound.Clip(err.Message, maxErrorText), Remedy: bound.Clip(err.Remedy, maxErrorText),
	}
	for i, p := range err.Problems {
		if i == maxProblems-1 && len(err.Problems) > maxProblems {
			out.Problems = append(out.Problems, fault.More(len(err.Problems)-i))
			break
		}
		p.Source, p.Path, p.Cause = bound.Clip(p.Source, maxErrorText), bound.Clip(p.Path, maxErrorText), bound.Clip(p.Cause, maxErrorText)
		out.Problems = append(out.Problems, p)
	}
	out.Fields = maps.Clone(err.Fields) // a field keeps its Go type unless it is cut
	for key, value := range err.Fields {
		if plain, convErr := jsjson.From(value); convErr == nil {
			if cut, cuts, _ := bound.Apply(plain, nil, errorFieldLimits); len(cuts) > 0 {
				out.Fields[key], out.Fields["truncated"] = cut, true
			}
		}
	}
	return out
}
