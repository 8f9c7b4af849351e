package server

import (
	"cmp"
	"context"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
)

type abortArgs struct {
	common
	ExecutionID string `json:"execution_id"`
	TrialsID    string `json:"trials_id"`
	Reason      string `json:"reason"`
	TraceID     string `json:"trace_id"`
}

// An outcome is the reply to abort, pause, resume or unstick: the execution's state afterwards.
type outcome struct {
	IntentionID  string          `json:"intention_id"`
	ExecutionID  string          `json:"execution_id"`
	SessionID    string          `json:"session_id"`
	Status       behavior.Status `json:"status"`
	ActiveNode   string          `json:"active_node"`
	TickCount    int64           `json:"tick_count"`
	DurationMs   int64           `json:"duration_ms"`
	ErrorMessage *string         `json:"error_message"`
	CompletedAt  string          `json:"completed_at"`
	Suggestions  []suggestion    `json:"_suggestions"`
}

func abortTool(e *engine.Engine) registry.Tool {
	return registry.Tool{
		Name: "abort_behavior", Title: "Stop, pause or resume", Tier: registry.Write, Annotations: hints(false, false),
		Description: "Control an execution. `abort` ends it and `pause` halts it; both release every key and button. " +
			"`resume` goes on after a pause. " +
			"`unstick` halts the tree and starts it again from its root. " +
			"`cancel_trials` stops a run of trials and reports those that had finished. " +
			"`kill` is the emergency stop: it ends every execution of every process under this root, " +
			"and nothing runs again until a person resets it in a terminal.",
		Added: map[string]string{"trials_id": "cancel_trials"},
		Handler: actions(e, map[string]action[abortArgs]{
			"abort":         {run: order((*engine.Project).Abort)},
			"pause":         {run: order((*engine.Project).Pause)},
			"resume":        {run: order((*engine.Project).Resume)},
			"unstick":       {run: order((*engine.Project).Unstick, "unstick_recovered", true, "stuck_score", 0)},
			"cancel_trials": {run: stopTrials},
			"kill":          {bare: kill(e)},
		}),
	}
}

type command = func(*engine.Project, context.Context, engine.Command) (store.Execution, error)

// order returns the action that gives a command. extra is added to its reply.
func order(give command, extra ...any) func(context.Context, *engine.Project, abortArgs) (any, error) {
	return func(ctx context.Context, p *engine.Project, in abortArgs) (any, error) {
		if in.TrialsID != "" { // if ignored, the command would go to the newest execution
			return nil, fault.New(behavior.CodeValidation, "the action %s is for one execution", in.Action).
				WithRemedy("To stop trials, use the action cancel_trials.")
		}
		x, err := give(p, ctx, engine.Command{ExecutionID: in.ExecutionID, Reason: in.Reason, TraceID: in.TraceID})
		if err != nil {
			return nil, err
		}
		next := suggest("get_metrics", "history", x.ID, "See what was measured.")
		if x.Live() {
			next = suggest("get_status", "current", x.ID, "See what it is doing.")
		}
		return created(outcome{
			IntentionID: *cmp.Or(x.IntentionID, new("manual")), ExecutionID: x.ID, SessionID: *cmp.Or(x.SessionID, new("default")),
			Status: x.Status, ActiveNode: x.Path(), TickCount: x.CurrentTick, DurationMs: x.DurationMs,
			ErrorMessage: x.Error, CompletedAt: x.UpdatedAt, Suggestions: []suggestion{next},
		}, extra...)
	}
}

func kill(e *engine.Engine) func(context.Context, abortArgs) (any, error) {
	return func(ctx context.Context, in abortArgs) (any, error) {
		const message = "Every execution under this root is stopped. A person can clear the switch with `ethogram behavior stop --reset`."
		return jsjson.NewObject("status", behavior.Aborted, "kill_switch", "engaged", "message", message), e.Kill(ctx, in.Project, in.Reason)
	}
}
