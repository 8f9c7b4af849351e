package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
)

type behaviorsArgs struct {
	common
	paging
	Name        string            `json:"name"`
	Version     float64           `json:"version"`
	Description string            `json:"description"`
	Tree        *jsjson.Object    `json:"tree"`
	TreeJSON    string            `json:"tree_json"`
	Steps       json.RawMessage   `json:"steps"`
	Actions     json.RawMessage   `json:"actions"`
	Strategy    string            `json:"strategy"`
	RequestID   string            `json:"client_request_id"`
	Parameters  *jsjson.Object    `json:"parameters"`
	Frames      []json.RawMessage `json:"frames"`
	Brief       bool              `json:"brief"`
	Ticks       float64           `json:"ticks"`
	Mode        behavior.Mode     `json:"mode"`
}

func behaviorsTool(e *engine.Engine) registry.Tool {
	simulateOn := func(ctx context.Context, p *engine.Project, in behaviorsArgs) (any, error) {
		return simulate(ctx, e, p, in)
	}
	return registry.Tool{
		Name: "manage_behaviors", Title: "Write behavior trees", Tier: registry.Write,
		ReadActions: []string{"list", "get", "catalog", "simulate"}, Annotations: hints(false, false),
		Description: "Write and keep behavior trees. " +
			"Start with `catalog` and `brief: true`: it gives the tree format and every node with its parameters. " +
			"`catalog` with `name` explains those named. " +
			"`simulate` runs a tree on a virtual clock against `frames` that you supply, and touches nothing. " +
			"`register` checks a tree and stores it; a stored version never changes, so a different tree takes the next version. " +
			"`synthesize` registers a flat tree from `steps`. `get` and `list` read them back.",
		Limits: roomy(wholeBytes),
		More:   "Action get returns a tree whole if it fits in a reply, and `ethogram behavior inspect --json` always does.",
		Added:  map[string]string{"brief": "catalog"},
		Handler: actions(e, map[string]action[behaviorsArgs]{
			"register":   {run: register, founds: true},
			"synthesize": {run: synthesize, founds: true},
			"get":        {run: getBehavior},
			"list":       {run: listBehaviors},
			"catalog":    {bare: catalog},
			"simulate":   {run: simulateOn},
		}),
	}
}

// parseText parses an argument that carries JSON as text. It applies the same limit on values as the registry does to
// other arguments.
func parseText(name string, text []byte) (any, error) {
	if jsjson.Count(text) > registry.DefaultMaxValues {
		return nil, fault.New(behavior.CodeValidation, "%s holds more than the limit of %d values", name, registry.DefaultMaxValues)
	}
	return jsjson.Parse(text)
}

// tree returns the canonical JSON of the tree given, or "" if none was.
func (in behaviorsArgs) tree() (string, error) {
	switch {
	case in.Tree != nil:
		return behavior.Canonical(in.Tree), nil
	case in.TreeJSON == "":
		return "", nil
	}
	tree, err := parseText("tree_json", []byte(in.TreeJSON))
	if fault.Is(err, behavior.CodeValidation) {
		return "", err
	} else if err != nil {
		return "", fault.New(behavior.CodeExecution, "tree_json is not JSON: %w", err).
			WithRemedy("Correct it, or send the tree as an object in tree.")
	}
	return behavior.Canonical(tree), nil
}

func register(ctx context.Context, p *engine.Project, in behaviorsArgs) (any, error) {
	tree, err := in.tree()
	if err != nil {
		return nil, err
	}
	if tree == "" {
		return nil, in.needs("tree or tree_json")
	}
	return registerTree(ctx, p, in, tree)
}

func registerTree(ctx context.Context, p *engine.Project, in behaviorsArgs, tree string, extra ...any) (any, error) {
	if in.Name == "" {
		return nil, in.needs("name")
	}
	b, isNew, warnings, err := p.Register(ctx, store.Behavior{
		Name: in.Name, Version: int(in.Version), Description: store.Optional(in.Description),
		TreeJSON: tree, ClientRequestID: store.Optional(in.RequestID),
	})
	if err != nil {
		return nil, err
	}
	return created(b, append(extra, "created", isNew, "warnings", warnings)...)
}

func synthesize(ctx context.Context, p *engine.Project, in behaviorsArgs) (any, error) {
	if in.Steps == nil {
		in.Steps = in.Actions
	}
	steps := parseArray(in.Steps)
	if len(steps) == 0 {
		return nil, in.needs("steps")
	}
	strategy := cmp.Or(in.Strategy, "sequence")
	tree, err := behavior.Synthesize(in.Name, strategy, steps)
	if err != nil {
		return nil, err
	}
	text, extra := behavior.Canonical(tree), []any{"synthesized", true, "strategy", strategy, "node_count", len(steps) + 1}
	earlier, found, err := p.Stored().RequestedBehavior(ctx, in.RequestID)
	switch {
	case err != nil:
		return nil, err
	case found && earlier.TreeJSON != text:
		warning := fault.Problem{
			Path: "client_request_id", Cause: "was used before, so this is the earlier record and the steps sent now are not stored",
		}
		return created(earlier, append(extra, "created", false, "warnings", []fault.Problem{warning})...)
	}
	return registerTree(ctx, p, in, text, extra...)
}

func getBehavior(ctx context.Context, p *engine.Project, in behaviorsArgs) (any, error) {
	if in.Name == "" {
		return nil, in.needs("name")
	}
	return p.Stored().Behavior(ctx, in.Name, int(in.Version))
}

func listBehaviors(ctx context.Context, p *engine.Project, in behaviorsArgs) (any, error) {
	page := in.page(maxLimit)
	behaviors, err := enough(page, func(part store.Range) ([]store.Behavior, error) { return p.Stored().Behaviors(ctx, part) })
	return listed(behaviors, page, err)
}

func catalog(_ context.Context, in behaviorsArgs) (any, error) {
	switch {
	case in.Name != "":
		entries, err := behavior.LookUp(in.Name)
		return map[string]any{"entries": entries}, err
	case in.Brief:
		return behavior.BriefCatalog(), nil
	}
	return behavior.Catalog(), nil
}

func simulate(ctx context.Context, e *engine.Engine, p *engine.Project, in behaviorsArgs) (any, error) {
	program, err := in.program(ctx, p)
	if err != nil {
		return nil, err
	}
	triggers, err := p.ArmedTriggers(ctx, program.Definition.Name)
	if err != nil {
		return nil, err
	}
	settings, _ := e.Root.Settings() // a simulation has no effects, so it can run when the settings file is broken
	options := behavior.SimOptions{
		Mode: in.Mode, Blackboard: engine.WithSecretMarks(engine.Changes(in.Parameters), settings, nil),
		Frames: in.Frames, Ticks: int(in.Ticks), Triggers: triggers,
		TickRate: settings.TickRate, StuckThreshold: settings.StuckThreshold,
	}
	return inTime(ctx, "Ask for fewer ticks, or use `ethogram behavior play --frames`.", func(ctx context.Context) (any, error) {
		return behavior.Simulate(ctx, program, options)
	})
}

// program compiles the tree given or, without one, the behavior named.
func (in behaviorsArgs) program(ctx context.Context, p *engine.Project) (*behavior.Program, error) {
	tree, err := in.tree()
	switch {
	case err != nil:
		return nil, err
	case tree != "":
		return behavior.Compile(behavior.Definition{Name: cmp.Or(in.Name, "simulated"), JSON: tree}, p.Resolver(ctx))
	case in.Name == "":
		return nil, in.needs("tree, tree_json or name")
	}
	return p.Compile(ctx, in.Name, int(in.Version))
}

// inTime runs work, and cancels it after maxCallTime with an error that gives remedy.
func inTime(ctx context.Context, remedy string, work func(context.Context) (any, error)) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, maxCallTime)
	defer cancel()
	reply, err := work(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fault.New(behavior.CodeExecution, "that takes more than %v", maxCallTime).WithRemedy("%s", remedy)
	}
	return reply, err
}
