package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
)

const defaultWait = 30 * time.Second

type statusArgs struct {
	common
	paging
	ExecutionID  string   `json:"execution_id"`
	TrialsID     string   `json:"trials_id"`
	BehaviorName string   `json:"behavior_name"`
	TimeoutMs    *float64 `json:"timeout_ms"`
}

// A status is an execution's record and what explains it.
type status struct {
	WaitReason string `json:"wait_reason,omitempty"`
	store.Execution
	store.Report
	Suggestions []suggestion `json:"_suggestions,omitempty"`
}

func statusOf(x store.Execution) status {
	s := status{Execution: x, Report: x.State.Report}
	if s.Stuck {
		abort := suggest("abort_behavior", "abort", x.ID,
			"The same leaf has been running with an unchanged blackboard. That ends nothing by itself.")
		abort.Args.Set("reason", "stuck")
		s.Suggestions = []suggestion{abort, suggest("abort_behavior", "unstick", x.ID, "Or halt the tree and start it again.")}
	}
	if len(s.Questions) > 0 && x.Live() {
		// Suggest value_json. Some hosts send value as a string, and the string "true" is not a valid answer.
		answer := suggest("manage_blackboard", "set", x.ID,
			"Answer the first open question. Add value_json: true, false, or the JSON that the tree expects.")
		answer.Args.Set("key", behavior.DecisionKey(fmt.Sprint(s.Questions[0]["key"])))
		s.Suggestions = append(s.Suggestions, answer)
	}
	return s
}

func statusTool(e *engine.Engine) registry.Tool {
	return registry.Tool{
		Name: "get_status", Title: "Look at an execution", Tier: registry.Read, Annotations: hints(true, false),
		Description: "Look at an execution, by default the newest. " +
			"`current` is its record, with `missing_keys`, `node_errors`, `sensor_errors` and `page_errors` " +
			"when something is amiss, and open questions in `semantic_requests`. " +
			"`wait` blocks until it ends, a trigger interrupts it, it is stuck, it leaves its origin or it asks a question, " +
			"and says which in `wait_reason`: use it instead of polling. " +
			"`tree_state` adds every node's last status. `history` lists executions. " +
			"`trials` waits for a run of trials and gives its ranking, with the trials that failed first. " +
			"`screenshot` is an image of its page, or the one kept when it failed; " +
			"`page` gives the address, the text, the interactive elements with locators, frames, storage keys, " +
			"and the page's own globals for sensors.",
		More:  "Read the blackboard key by key with manage_blackboard.",
		Added: map[string]string{"trials_id": "trials"},
		Handler: actions(e, map[string]action[statusArgs]{
			"current":    {run: orIdle(currentStatus)},
			"wait":       {run: orIdle(wait)},
			"tree_state": {run: orIdle(treeState)},
			"trials":     {run: awaitTrials},
			"history":    {run: history},
			"screenshot": {run: screenshot},
			"page":       {run: describePage},
		}),
	}
}

// orIdle wraps an action, so that it answers with the status "idle" in a project that has had no execution.
func orIdle(
	run func(context.Context, *engine.Project, statusArgs) (any, error),
) func(context.Context, *engine.Project, statusArgs) (any, error) {
	return func(ctx context.Context, p *engine.Project, in statusArgs) (any, error) {
		reply, err := run(ctx, p, in)
		if errors.Is(err, engine.ErrIdle) {
			return jsjson.NewObject("status", "idle", "message", "Nothing has run in this project. Start a behavior with load_behavior."), nil
		}
		return reply, err
	}
}

func currentStatus(ctx context.Context, p *engine.Project, in statusArgs) (any, error) {
	x, err := p.Execution(ctx, in.ExecutionID)
	return statusOf(x), err
}

func (in statusArgs) timeout() time.Duration {
	if in.TimeoutMs == nil {
		return defaultWait
	}
	return milliseconds(min(*in.TimeoutMs, float64(maxCallTime.Milliseconds())))
}

func wait(ctx context.Context, p *engine.Project, in statusArgs) (any, error) {
	x, reason, err := p.Wait(ctx, in.ExecutionID, in.timeout())
	reply := statusOf(x)
	reply.WaitReason = reason
	return reply, err
}

func treeState(ctx context.Context, p *engine.Project, in statusArgs) (any, error) {
	x, snapshot, err := p.Tree(ctx, in.ExecutionID)
	var nodes []behavior.NodeState
	if snapshot.Program != nil {
		nodes = snapshot.TreeState()
	}
	page := in.page(maxLimit)
	return listedIn(slice(nodes, page), page, err, func(kept []behavior.NodeState) any {
		return struct {
			status
			NodeCount int                  `json:"node_count"`
			Nodes     []behavior.NodeState `json:"nodes"`
		}{statusOf(x), len(nodes), kept}
	})
}

func history(ctx context.Context, p *engine.Project, in statusArgs) (any, error) {
	page := in.page(defaultLimit)
	executions, err := enough(page, func(part store.Range) ([]store.Execution, error) { return p.Executions(ctx, in.BehaviorName, part) })
	return listed(executions, page, err)
}

func screenshot(ctx context.Context, p *engine.Project, in statusArgs) (any, error) {
	var image []byte
	var mimeType string
	tab, id, err := p.Tab(ctx, in.ExecutionID)
	if err == nil {
		image, mimeType, err = tab.Screenshot(ctx)
	} else if x, readErr := p.Execution(ctx, in.ExecutionID); readErr == nil {
		if kept, keptType, ok := p.Screenshot(x); ok {
			id, image, mimeType, err = x.ID, kept, keptType, nil
		}
	}
	return registry.Result{
		Data:  jsjson.NewObject("execution_id", id, "mime_type", mimeType, "bytes", len(image)),
		Extra: []mcp.Content{&mcp.ImageContent{Data: image, MIMEType: mimeType}},
	}, err
}

func describePage(ctx context.Context, p *engine.Project, in statusArgs) (any, error) {
	page, id, err := p.Tab(ctx, in.ExecutionID)
	if err != nil {
		return nil, err
	}
	description, err := page.Describe(ctx)
	return struct {
		ExecutionID string `json:"execution_id"`
		browser.Description
	}{id, description}, err
}
