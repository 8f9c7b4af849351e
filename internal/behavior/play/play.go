// Package play runs one tree for a person at a terminal, or as the agent of a
// Story: in real time with a live view, or over a file of frames. It also
// prints the verdict of a replay.
package play

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/term"
)

const (
	redrawInterval = 66 * time.Millisecond
	// windDownTimeout is how long an interrupted run has to release its inputs and be stored.
	windDownTimeout = 5 * time.Second
)

// Options say what to play, and how.
type Options struct {
	Tree       string // a file, a registered name, or sample:NAME
	Blackboard []behavior.Change
	Secrets    map[string]string // each key's environment variable
	Once       bool
	For        time.Duration

	Scope []string // the flags that chose the project, for [Options.Command]

	// For a run that is not over frames.
	URL                  string
	Sensors              map[string]string
	Headed               bool
	ToolURL              string
	Stepped, Unthrottled bool
	Seed                 uint32
	InitScript           string // a file
	Viewport             browser.Viewport
	Storage              string // a file
	browser.Manners
	engine.Watchful

	// Frames names a file of JSON lines, for a run on a virtual clock.
	Frames string
}

func (o Options) mode() behavior.Mode {
	if o.Once {
		return behavior.Once
	}
	return behavior.Loop
}

// A Verdict is what a run shows. The values are the same as those of a notebook's experiment.
type Verdict string

// The verdicts.
const (
	Passed       Verdict = "passed"
	Failed       Verdict = "failed"
	Inconclusive Verdict = "inconclusive"
)

// An Outcome is a finished run.
type Outcome struct {
	Execution store.Execution   // it has no ID if the run was over frames
	Played    *behavior.Program // the tree that was asked for

	Screenshot []byte // if one was asked for, and the page could give it

	repeat     string // the command that plays it again
	snapshot   behavior.Snapshot
	simulation *behavior.Simulation
}

// Judge returns the verdict and its exit code. Running out of time or frames is inconclusive. That is the normal end
// of a looping tree, so the exit code is 0; in mode once it is 2.
func (o *Outcome) Judge() (verdict Verdict, exitCode int) {
	switch x := o.Execution; {
	case x.State.Cause == behavior.CauseFinished && x.Status == behavior.Success:
		return Passed, 0
	case x.State.Cause == behavior.CauseFinished, x.State.Cause == store.CausePageError:
		return Failed, 1
	case x.State.Cause == behavior.CauseExpired && x.State.Mode != behavior.Once:
		return Inconclusive, 0
	}
	return Inconclusive, 2
}

// choose finds the tree, and prints the warnings about it and the settings. It writes nothing to disk.
func choose(ctx context.Context, runtime *engine.Engine, options Options, screen *term.Screen) (*subject, error) {
	settings, err := runtime.Root.Settings()
	if err != nil {
		return nil, err
	}
	project, err := runtime.Existing(ctx, "")
	if err != nil {
		return nil, err
	}
	chosen, err := find(ctx, project, options.Tree)
	if err != nil {
		return nil, err
	}
	chosen.project, chosen.settings = project, settings
	printWarnings(screen, slices.Concat(settings.Warnings, chosen.locate(chosen.program.LoadWarnings(options.mode()))))
	return chosen, nil
}

// Prepare returns the load that the options describe, and the project to start it in. Warnings go to screen.
func Prepare(ctx context.Context, runtime *engine.Engine, options Options, screen *term.Screen) (*engine.Project, engine.Load, error) {
	chosen, err := choose(ctx, runtime, options, screen)
	if err != nil {
		return nil, engine.Load{}, err
	}
	load := engine.Load{
		Program: chosen.program, Parameters: options.Blackboard, Secrets: options.Secrets, Mode: options.mode(),
		MaxDuration: options.For, ToolURL: options.ToolURL, Triggers: chosen.triggers, Watchful: options.Watchful,
	}
	load.Unattended = true
	if load.Target, err = chosen.target(options); err != nil {
		return nil, load, err
	}
	project, err := runtime.Project(ctx, "")
	return project, load, err
}

// Run plays a tree to its end, or until ctx ends. Warnings and the live view go to screen.
func Run(ctx context.Context, runtime *engine.Engine, options Options, screen *term.Screen) (*Outcome, error) {
	if options.Frames != "" {
		chosen, err := choose(ctx, runtime, options, screen)
		if err != nil {
			return nil, err
		}
		return simulate(ctx, chosen, options)
	}
	project, load, err := Prepare(ctx, runtime, options, screen)
	if err != nil {
		return nil, err
	}
	started, err := project.Load(ctx, load)
	if err != nil {
		return nil, err
	}
	follow(ctx, project, started.ID, screen)

	interrupted := ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), windDownTimeout)
	defer cancel()
	if interrupted {
		if _, err := project.Abort(ctx, engine.Command{ExecutionID: started.ID, Reason: "stopped by a signal"}); err != nil {
			return nil, err
		}
	}
	// Wait stores the execution's ending, and shows whether that failed.
	if ended, _, _ := project.Wait(ctx, started.ID, 0); ended.State.StorageError != "" {
		printWarnings(screen, []fault.Problem{{Cause: "the end of this run is not stored: " + ended.State.StorageError}})
	}
	outcome := &Outcome{Played: load.Program}
	outcome.Execution, outcome.snapshot, err = project.Tree(ctx, started.ID)
	if load.Target != nil {
		outcome.repeat = project.Concealed(load).Text(options.Command())
	}
	if options.Screenshot {
		outcome.Screenshot, _, _ = project.Screenshot(outcome.Execution)
	}
	if used := outcome.Execution.State.OutsideClock; len(used) > 0 {
		printWarnings(screen, []fault.Problem{{Cause: OutsideWarning(used)}})
	}
	return outcome, err
}

// OutsideWarning returns the warning for a page that used features which the stepped clock does not control.
func OutsideWarning(used []string) string {
	return "a seed may not repeat exactly, because the page uses what the stepped clock does not govern: " + strings.Join(used, "; ")
}

func (s *subject) target(options Options) (*engine.Target, error) {
	url := cmp.Or(options.URL, s.url)
	switch {
	case url != "":
		sensors := map[string]string{}
		maps.Copy(sensors, s.sensors)
		maps.Copy(sensors, options.Sensors)
		script, err := readInitScript(options.InitScript)
		return &engine.Target{
			URL: url, Sensors: sensors, Headed: options.Headed, InitScript: script, Viewport: options.Viewport,
			Stepped: options.Stepped, Seed: options.Seed, Unthrottled: options.Unthrottled,
			Manners: options.Manners, Storage: browser.Storage{Path: options.Storage, Save: true},
		}, err
	case s.program.NeedsPage(), len(options.Sensors) > 0, options.Headed, options.Stepped, options.Unthrottled, options.InitScript != "",
		options.Viewport.Width > 0, options.FailOnPageError, options.Screenshot, options.Storage != "", options.Manners != browser.Manners{}:
		return nil, fault.New(behavior.CodeValidation, "this run needs a page, and none is given").
			WithRemedy("Name it with --url, or try the tree without one using --frames.")
	}
	return nil, nil
}

// follow waits for the execution to end, and draws it meanwhile if someone is watching.
func follow(ctx context.Context, project *engine.Project, id string, screen *term.Screen) {
	live := screen.Live()
	defer live.Draw()
	var redraw <-chan time.Time
	if screen.Interactive() {
		ticker := time.NewTicker(redrawInterval)
		defer ticker.Stop()
		redraw = ticker.C
	}
	for done := project.Done(id); ; {
		select {
		case <-done:
			return
		case <-ctx.Done():
			return
		case <-redraw:
			if x, snapshot, err := project.Tree(ctx, id); err == nil { // a lasting error is reported at the end
				_, height := screen.Size()
				live.Draw(view{screen, x, snapshot}.lines(height - 1)...)
			}
		}
	}
}

func simulate(ctx context.Context, chosen *subject, options Options) (*Outcome, error) {
	project, settings := chosen.project, chosen.settings
	frames, lines, err := readFrames(options.Frames)
	if err != nil {
		return nil, err
	}
	definition := chosen.program.Definition
	triggers, err := project.ArmedTriggers(ctx, definition.Name)
	if err != nil {
		return nil, err
	}
	sim, err := behavior.Simulate(ctx, chosen.program, behavior.SimOptions{
		Mode: options.mode(), Blackboard: engine.WithSecretMarks(options.Blackboard, chosen.settings, options.Secrets),
		Frames: frames, Triggers: slices.Concat(triggers, chosen.triggers),
		MaxDuration: options.For, TickRate: settings.TickRate, StuckThreshold: settings.StuckThreshold,
	})
	if err != nil {
		if frame, ok := fault.From(err).Fields["frame"].(int); ok {
			err = badFrames(options.Frames, lines[frame-1], 0, fault.From(err).Message)
		}
		return nil, err
	}
	final := sim.Final
	if final.Status.Live() {
		final.Status, final.Cause, final.Reason = behavior.Aborted, behavior.CauseExpired, "the frames were used up"
	}
	now := store.Timestamp(time.Now())
	return &Outcome{Played: chosen.program, snapshot: final, simulation: sim, Execution: store.Execution{
		Project: project.Slug, BehaviorName: definition.Name, BehaviorVersion: definition.Version,
		Status: final.Status, ActiveNodePath: &final.ActivePath, BlackboardJSON: behavior.BlackboardJSON(sim.Entries),
		CurrentTick: final.Tick, TickRateHz: settings.TickRate, DurationMs: final.DurationMs, StuckScore: final.StuckScore,
		Error: store.Optional(final.Reason), CreatedAt: now, UpdatedAt: now,
		State: store.State{Report: store.Report{Mode: options.mode(), Cause: final.Cause}},
	}}, nil
}

// Record returns what --json prints: the execution's record, with the evidence from its page.
func (o *Outcome) Record() any {
	s := o.Execution.State
	return struct {
		store.Execution
		store.Report
		Repeat string `json:"repeat,omitempty"`
	}{o.Execution, store.Report{
		HTTPStatus: s.HTTPStatus, PageErrors: s.PageErrors, MorePageErrors: s.MorePageErrors, Screenshot: s.Screenshot,
		Clock: s.Clock, Seed: s.Seed, OutsideClock: s.OutsideClock,
	}, o.Repeat()}
}
