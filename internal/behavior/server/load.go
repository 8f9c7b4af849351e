package server

import (
	"cmp"
	"context"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
)

// gated holds the arguments that authorize a dispatch; see [engine.Permit].
type gated struct {
	Token       *safety.Token `json:"dispatch_token"`
	IntentionID string        `json:"intention_id"`
}

type loadArgs struct {
	common
	gated
	trialsArgs
	BehaviorName    string         `json:"behavior_name"`
	BehaviorVersion float64        `json:"behavior_version"`
	Parameters      *jsjson.Object `json:"parameters"`
	Mode            behavior.Mode  `json:"mode"`
	MaxDurationMs   float64        `json:"max_duration_ms"`
	Priority        float64        `json:"priority"`
	ExecutionID     string         `json:"execution_id"`
	Target          *targetArgs    `json:"target"`
	SessionID       string         `json:"session_id"`
	TraceID         string         `json:"trace_id"`
	RequestID       string         `json:"client_request_id"`
}

type targetArgs struct {
	URL         string                    `json:"url"`
	Sensors     map[string]browser.Sensor `json:"sensors"`
	Headless    *bool                     `json:"headless"`
	CDPURL      string                    `json:"cdp_url"`
	KeepOpen    bool                      `json:"keep_open"`
	ExecutionID string                    `json:"execution_id"`
	Dialogs     string                    `json:"dialogs"`
	Tabs        string                    `json:"tabs"`
	Storage     string                    `json:"storage"`

	Clock           string                          `json:"clock"`
	Seed            *float64                        `json:"seed"`
	InitScript      string                          `json:"init_script"`
	Viewport        struct{ Width, Height float64 } `json:"viewport"`
	FailOnPageError bool                            `json:"fail_on_page_error"`
}

func loadTool(e *engine.Engine) registry.Tool {
	annotations := hints(false, true)
	annotations.OpenWorldHint = new(true) // a tree drives pages and calls other servers
	return registry.Tool{
		Name: "load_behavior", Title: "Run a behavior", Tier: registry.Write, Annotations: annotations,
		Description: "Start, replace or end an execution of a registered behavior tree. `load` starts it ticking at 60 Hz and returns at once; " +
			"follow with get_status `wait`. With a `target` the tree drives a browser page. " +
			"`swap` replaces a live execution's tree between two ticks and keeps its id, blackboard and page. " +
			"`unload` ends an execution and releases its inputs, or closes the page that an ended one kept open. " +
			"`trials` plays the tree on a stepped clock for each of `seeds` and each variant in `vary`, and ranks the variants by `score`; " +
			"follow with get_status `trials`.",
		More:  "Read the blackboard with manage_blackboard.",
		Added: map[string]string{"seeds": "trials", "vary": "trials", "score": "trials", "goal": "trials", "jobs": "trials"},
		Handler: actions(e, map[string]action[loadArgs]{
			"load":   {run: load, founds: true},
			"trials": {run: startTrials, founds: true},
			"swap":   {run: swap},
			"unload": {run: unload},
		}),
	}
}

func (in loadArgs) dispatch() engine.Dispatch {
	return engine.Dispatch{
		Permit: engine.Permit(in.gated), Name: in.BehaviorName, Version: int(in.BehaviorVersion),
		Parameters: in.Parameters, SessionID: in.SessionID, TraceID: in.TraceID,
	}
}

func (t *targetArgs) target(root string) (*engine.Target, error) {
	if t == nil {
		return nil, nil
	}
	if (t.URL == "") == (t.ExecutionID == "") || t.ExecutionID != "" && t.CDPURL != "" {
		return nil, fault.New(behavior.CodeValidation, "target needs either url, with or without cdp_url, or execution_id").
			WithRemedy("Give url to open a page, or execution_id to take over one that was kept open.")
	}
	if t.Seed != nil && t.Clock == "real" {
		return nil, fault.New(behavior.CodeValidation, "target.seed has no effect on the real clock").WithRemedy(`Give "clock": "stepped".`)
	}
	storage := browser.Storage{Save: true}
	if t.Storage != "" {
		var err error
		if storage.Path, err = (safety.Fence{Root: root}).NewFile(t.Storage); err != nil {
			return nil, err
		}
	}
	return &engine.Target{
		URL: t.URL, CDPURL: t.CDPURL, ExecutionID: t.ExecutionID, Sensors: browser.Sensors(t.Sensors), Storage: storage,
		Manners: browser.Manners{AcceptDialogs: t.Dialogs == "accept", FollowTabs: t.Tabs == "follow"},
		Headed:  t.Headless != nil && !*t.Headless, KeepOpen: t.KeepOpen,
		Stepped: t.Clock == "stepped" || t.Seed != nil, Seed: uint32(*cmp.Or(t.Seed, new(1.0))), InitScript: t.InitScript,
		Viewport: browser.Viewport{Width: int(t.Viewport.Width), Height: int(t.Viewport.Height)},
	}, nil
}

// options returns the load that the arguments describe, without its tree and parameters.
func (in loadArgs) options(root string) (engine.Load, error) {
	if in.BehaviorName == "" {
		return engine.Load{}, in.needs("behavior_name")
	}
	target, err := in.Target.target(root)
	options := engine.Load{Mode: in.Mode, MaxDuration: milliseconds(in.MaxDurationMs), Priority: in.Priority, Target: target}
	options.FailOnPageError = in.Target != nil && in.Target.FailOnPageError
	return options, err
}

func load(ctx context.Context, p *engine.Project, in loadArgs) (any, error) {
	options, err := in.options(p.Root())
	if err != nil {
		return nil, err
	}
	x, warnings, err := p.Dispatch(ctx, in.dispatch(), options, in.RequestID)
	return loaded(x, in, warnings, err)
}

func swap(ctx context.Context, p *engine.Project, in loadArgs) (any, error) {
	if in.BehaviorName == "" {
		return nil, in.needs("behavior_name")
	}
	if in.Target != nil || in.Mode != "" || in.MaxDurationMs != 0 || in.Priority != 0 {
		return nil, fault.New(behavior.CodeValidation, "swap keeps the execution's target, mode, max_duration_ms and priority").
			WithRemedy("Leave those out. To change them, unload and load again; target.keep_open carries a page over.")
	}
	x, warnings, err := p.Swap(ctx, in.ExecutionID, in.dispatch())
	return loaded(x, in, warnings, err)
}

func loaded(x store.Execution, in loadArgs, warnings []fault.Problem, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	reply := statusOf(x)
	reply.Suggestions = []suggestion{
		suggest("get_status", "current", x.ID, "See what it is doing. Action wait blocks until it ends or needs attention."),
		suggest("get_metrics", "current", x.ID, "See how fast it ticks."),
	}
	return created(reply, "trace_id", in.TraceID, "warnings", warnings)
}

func unload(ctx context.Context, p *engine.Project, in loadArgs) (any, error) {
	x, err := p.Unload(ctx, engine.Command{ExecutionID: in.ExecutionID, TraceID: in.TraceID}, in.BehaviorName)
	if err != nil {
		return nil, err
	}
	return created(statusOf(x), "trace_id", in.TraceID)
}
