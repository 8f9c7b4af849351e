package engine

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/redact"
)

// A Load describes an execution to start.
type Load struct {
	Program     *behavior.Program
	Parameters  []behavior.Change // the first blackboard
	Mode        behavior.Mode
	MaxDuration time.Duration
	Priority    float64
	Target      *Target
	ToolURL     string              // an MCP server for the call_tool leaves whose server the settings do not name
	Triggers    []*behavior.Trigger // added to the project's triggers
	Secrets     map[string]string   // each secret's environment variable, by key; added to those in the settings
	TrialsID    string
	Watchful

	sessionID, intentionID, traceID, requestID string
}

// Watchful holds a load's options for ending an execution early, and for keeping a screenshot.
type Watchful struct {
	FailOnPageError bool
	UntilTick       int64 // 0 is no limit
	Screenshot      bool  // keep a screenshot after any ending, not only after a failure
	Unattended      bool  // nobody can resume it, so it fails where it would pause
}

// Load starts an execution for a person at a terminal, who needs no token.
func (p *Project) Load(ctx context.Context, load Load) (record store.Execution, err error) {
	err = p.permit(ctx, "play", func(settings *config.Settings) error {
		record, err = p.start(ctx, settings, load, func() error { return nil })
		return err
	})
	return record, err
}

// Dispatch starts an execution for a remote caller. d gives the tree and the parameters, and load gives the other
// options. If requestID was used before for this behavior, Dispatch returns that earlier execution and starts
// nothing.
func (p *Project) Dispatch(
	ctx context.Context, d Dispatch, load Load, requestID string,
) (record store.Execution, warnings []fault.Problem, err error) {
	err = p.permit(ctx, "load_behavior", func(settings *config.Settings) error {
		if requestID != "" {
			p.requestMu.Lock()
			defer p.requestMu.Unlock()
			earlier, err := p.db.RequestedExecution(ctx, d.Name, requestID)
			if err == nil && earlier != "" {
				warnings = []fault.Problem{{
					Path: "client_request_id", Cause: "was used before, so this is the earlier execution and nothing new is started",
				}}
				record, err = p.Execution(ctx, earlier)
			}
			if err != nil || earlier != "" {
				return err
			}
		}
		if load.Target != nil && load.Target.CDPURL != "" && !settings.AllowAttach {
			return fault.New(safety.Code, "attaching to a running browser is not allowed over MCP").
				WithRemedy("Leave cdp_url out to get a fresh browser, or ask the project's owner to set allowAttach in %s.", config.FileName)
		}
		program, spend, err := p.admit(ctx, settings, &d)
		if err != nil {
			return err
		}
		load.Program, load.Parameters = program, Changes(d.Parameters)
		load.sessionID, load.intentionID, load.traceID, load.requestID = d.SessionID, d.IntentionID, d.TraceID, requestID
		warnings = slices.Concat(program.LoadWarnings(cmp.Or(load.Mode, behavior.Loop)), settings.Warnings)
		record, err = p.start(ctx, settings, load, spend)
		return err
	})
	return record, warnings, err
}

func (p *Project) start(ctx context.Context, settings *config.Settings, load Load, spend func() error) (_ store.Execution, err error) {
	defer func() {
		if err != nil {
			p.engine.live.Add(-1)
			err = p.concealed(settings, load).Error(err)
		}
	}()
	if p.engine.live.Add(1) > maxExecutions {
		return store.Execution{}, fault.New(behavior.CodeValidation, "this process has %d live executions, which is the limit", maxExecutions).
			WithRemedy("End some with abort_behavior.")
	}
	x, err := p.prepare(ctx, settings, load)
	if err != nil {
		return store.Execution{}, err
	}
	if err := spend(); err != nil {
		return store.Execution{}, err
	}
	if load.Target != nil {
		err = x.secrets.Error(x.attach(ctx, load))
	}
	if err == nil {
		err = x.enrol(ctx, load)
	}
	if err != nil {
		if x.tab != nil {
			x.tab.KeepOpen = load.Target.ExecutionID != ""          // a page that was taken over is kept open again
			_ = p.engine.tabs.Leave(load.Target.ExecutionID, x.tab) // no tree has run, so there is no new login to lose
		}
		return store.Execution{}, err
	}
	record := x.outbox.latest().execution()
	// Check the kill switch again: it may have been engaged while the page was opening.
	if err := p.Latched(); err != nil {
		x.halt(killed(err))
	}
	p.adopt(x)
	return record, nil
}

// check refuses a load that could not start. It makes only the checks that need no open page.
func (p *Project) check(settings *config.Settings, load Load) error {
	target := load.Target
	if err := checkNeeds(load.Program, settings, load.ToolURL, load.Program.NeedsPage() && target == nil); err != nil || target == nil {
		return err
	}
	if err := cmp.Or(checkSensors(settings, target.Sensors), target.check(settings)); err != nil || target.ExecutionID != "" {
		return err
	}
	return p.engine.pageSettings(target.URL, setup{program: load.Program, settings: settings}).Allow(target.URL)
}

// prepare checks a load and builds its execution, which has no page and is not stored yet.
func (p *Project) prepare(ctx context.Context, settings *config.Settings, load Load) (*execution, error) {
	r := setup{program: load.Program, extra: load.Triggers, settings: settings}
	if load.Target != nil {
		r.sensors, r.manners = load.Target.Sensors, load.Target.Manners
	}
	if err := p.check(settings, load); err != nil {
		return nil, err
	}
	set, err := p.triggerSet(ctx)
	if err != nil {
		return nil, err
	}
	r.arm(set, load.Target != nil, load.ToolURL)
	secrets, err := readSecrets(load, r)
	if err != nil {
		return nil, err
	}

	x := &execution{
		id: store.NewID(), project: p, setup: r, secrets: secrets, watchful: load.Watchful,
		conceal: p.concealed(settings, load), given: map[string]any{},
		calls: make(chan func()), halted: make(chan struct{}), ended: make(chan struct{}),
		pace: pace{epoch: p.engine.epoch, period: time.Duration(float64(time.Second) / settings.TickRate)},
	}
	x.heartbeat.Store(atRest)
	x.world = &world{x: x, toolURL: load.ToolURL, toolCalls: map[uint64]context.CancelFunc{}}
	x.core, err = behavior.New(load.Program, x.world, behavior.Options{
		Mode: load.Mode, Priority: load.Priority, MaxDuration: load.MaxDuration,
		StuckThreshold: settings.StuckThreshold, Blackboard: secrets.blackboard(load.Parameters), Conceal: x.conceal,
	})
	x.remember(redact.In(secrets.Set, load.Parameters))
	return x, err
}

// attach gives the execution its page. The triggers' selectors are sent in a second step, so that a bad selector does
// not stop the page from opening.
func (x *execution) attach(ctx context.Context, load Load) (err error) {
	target, bare := *load.Target, x.setup
	target.InitScript = withParameters(target.InitScript, load.Parameters)
	target.Storage.IsSecret, bare.triggers = x.secrets.Holds, nil
	if x.tab, err = x.project.engine.acquire(ctx, target, &bare); err != nil {
		return err
	}
	if err := x.tab.Hide(x.secrets.Set, x.secrets.used); err != nil {
		return err
	}
	x.tab.KeepOpen, x.setup.sensors = target.KeepOpen, bare.sensors
	if x.tab.Stepped() {
		settings := x.setup.settings
		x.steps = &steps{start: x.now(), rate: settings.TickRate, unthrottled: target.Unthrottled || settings.Unthrottled}
	}
	if slices.Equal(x.setup.watches(), bare.watches()) {
		return nil
	}
	return x.fit(ctx, &x.setup, nil)
}

// enrol stores a new execution. One that cannot be stored does not start.
func (x *execution) enrol(ctx context.Context, load Load) error {
	p, now, definition := x.project, x.now(), load.Program.Definition
	owner, err := p.db.Claim()
	if err != nil {
		return err
	}
	// Make the state folder even if the databases are elsewhere: `behavior stop` recognises a root in use by this
	// folder. The error is ignored, because the kill switch's file could not be written there either.
	_ = os.MkdirAll(p.engine.Root.StateDir(), 0o700)
	x.record = store.Execution{
		ID: x.id, Project: p.Slug, BehaviorName: definition.Name, BehaviorVersion: definition.Version,
		SessionID: store.Optional(load.sessionID), IntentionID: store.Optional(load.intentionID),
		TickRateHz: x.setup.settings.TickRate, CreatedAt: store.Timestamp(now),
		State: store.State{
			Version: store.StateVersion, Owner: owner, PID: os.Getpid(),
			Report: store.Report{Mode: cmp.Or(load.Mode, behavior.Loop), Priority: load.Priority, TrialsID: load.TrialsID},
		},
	}
	if x.tab != nil {
		x.record.State.URL = x.secrets.Text(load.Target.URL)
	}
	if x.steps != nil {
		x.record.State.Clock = "stepped"
	}
	if x.steps != nil && load.Target.Stepped {
		x.record.State.Seed = new(load.Target.Seed)
	}
	for _, t := range load.Triggers {
		x.record.State.OwnTriggers = append(x.record.State.OwnTriggers, t.Describe())
	}
	x.install(x.setup)
	x.outbox.log(store.NewEvent("execution", "start", x.id,
		"behavior_name", definition.Name, "intention_id", load.intentionID, "trace_id", load.traceID))
	x.publish(now, true)
	return p.db.Update(ctx, func(tx *store.Tx) error {
		if err := p.deliver(tx, x, x.outbox.peek()); err != nil {
			return err
		}
		return tx.PutLoad(x.outbox.latest().execution(), load.requestID)
	})
}
