package server

import (
	"context"

	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
)

type parametersArgs struct {
	common
	ExecutionID string                    `json:"execution_id"`
	Parameters  *jsjson.Object            `json:"parameters"`
	Sensors     map[string]browser.Sensor `json:"sensors"`
	Sensor      browser.Sensor            `json:"sensor"`
	Selector    string                    `json:"selector"`
}

func (in parametersArgs) execution() string { return in.ExecutionID }

func parametersTool(e *engine.Engine) registry.Tool {
	return registry.Tool{
		Name: "set_parameters", Title: "Tune an execution", Tier: registry.Write, ReadActions: []string{"get"}, Annotations: hints(false, false),
		Description: "Tune an execution while it runs. `set` merges `parameters` into the top level of its blackboard, where nodes read them, " +
			"and can replace its page's `sensors`. `reset` returns to the values given at load. " +
			"`get` changes nothing. Each returns the whole blackboard. " +
			"`try` tries a `selector` or a `sensor` on its page once, and returns the matches and the value, or the error.",
		More:  "Read one key whole with manage_blackboard action get.",
		Added: map[string]string{"selector": "try", "sensor": "try"},
		Handler: actions(e, map[string]action[parametersArgs]{
			"set":   onExecution(setParameters),
			"get":   onExecution(getParameters),
			"reset": onExecution(resetParameters),
			"try":   {run: try},
		}),
	}
}

// onExecution returns an action that must be told which execution it is for.
func onExecution[In interface {
	base() common
	execution() string
}](run func(context.Context, *engine.Project, In) (any, error)) action[In] {
	return action[In]{run: func(ctx context.Context, p *engine.Project, in In) (any, error) {
		if in.execution() == "" {
			return nil, in.base().needs("execution_id")
		}
		return run(ctx, p, in)
	}}
}

func setParameters(ctx context.Context, p *engine.Project, in parametersArgs) (any, error) {
	if in.Parameters == nil && in.Sensors == nil {
		in.Parameters = &jsjson.Object{} // behavior-mcp treats no parameters as {}
	}
	x, err := p.SetParameters(ctx, in.ExecutionID, in.Parameters, browser.Sensors(in.Sensors))
	return engine.Blackboard(x), err
}

func getParameters(ctx context.Context, p *engine.Project, in parametersArgs) (any, error) {
	x, err := p.Execution(ctx, in.ExecutionID)
	return engine.Blackboard(x), err
}

func resetParameters(ctx context.Context, p *engine.Project, in parametersArgs) (any, error) {
	x, err := p.ResetParameters(ctx, in.ExecutionID)
	return engine.Blackboard(x), err
}

func try(ctx context.Context, p *engine.Project, in parametersArgs) (any, error) {
	if (in.Selector == "") == (in.Sensor == "") {
		return nil, in.needs("either selector or sensor")
	}
	if in.Selector != "" {
		in.Sensor = browser.Declare(in.Selector)
	}
	tried, id, err := p.Try(ctx, in.ExecutionID, string(in.Sensor))
	return struct {
		ExecutionID string `json:"execution_id"`
		browser.Try
	}{id, tried}, err
}
