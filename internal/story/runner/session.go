package runner

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/command"
	"github.com/ethogram/ethogram/internal/story/dialogue"
	"github.com/ethogram/ethogram/internal/story/modeltap"
	"github.com/ethogram/ethogram/internal/story/program"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/worker"
)

// A Session is a loaded project whose Stories can be run, in parallel too.
type Session struct {
	Project *project.Project

	runner     *Runner
	snapshot   *project.Snapshot
	loadWorker *process
	wantsSpare bool // start a second worker during the load, ready for the first run
	ranCode    atomic.Bool

	mode         story.ModelMode // the mode that the caller asked for; "" if none
	storeNothing bool
	profileModel *story.Model // the configuration's model; if it is set, every worker starts with a model tap

	mu         sync.Mutex
	idle       []*process
	closing    sync.WaitGroup
	recordings map[string]*takes // by Story id
}

// load loads the project, and hashes its files before and after to detect a change. If expected is not "", load
// refuses any other revision. It does so before any code runs, unless the configuration must run first.
func (s *Session) load(ctx context.Context, expected string) error {
	r := s.runner
	loader, err := project.NewLoader(r.root, s.workerForLoad)
	if err != nil {
		return err
	}
	defer func() { s.ranCode.Store(loader.RanCode) }()

	// The configuration sets the scope: the files that the revision covers. But the configuration may be code,
	// which should not run before the revision is checked. So the first hash uses the scope from the last load. The
	// configuration runs before any hash only if there was no last load and its text suggests that it sets a scope.
	scope := r.knownScope()
	if loader.ConfigIsCode() && (r.scope.Load() != nil || !project.ConfigMaySetScope(r.root)) {
		if err := s.hash(ctx, scope, expected); err != nil {
			return err
		}
	}
	config, err := loader.Config(ctx)
	if err != nil {
		return err
	}
	r.secrets.Store(config.Secrets)
	if s.profileModel = config.Model; config.Model != nil && loader.ConfigIsCode() {
		// This worker started without the model tap. The configuration's imports may have created a client with the
		// real model's address, so the worker is replaced.
		s.dismiss()
		if config, err = loader.Config(ctx); err != nil {
			return err
		}
	}
	configured := project.ScopeOf(config).Without(r.root, r.options.Ignore)
	r.scope.Store(&configured)
	if s.snapshot == nil || !configured.Equal(scope) {
		if err := s.hash(ctx, configured, expected); err != nil {
			return err
		}
	}

	loaded, err := loader.Load(ctx, config)
	if err != nil {
		return err
	}
	changed, added, err := s.snapshot.Changes(ctx)
	if err != nil {
		return err
	}
	if problems := slices.Concat(changed, added); len(problems) > 0 {
		return fault.New(story.CodeStaleProject, "the project's files changed while it was loading").WithProblems(problems...).
			WithRemedy("Try again. If loading writes these files, name them under ignore in the configuration.")
	}
	loaded.Revision = s.snapshot.Revision
	s.Project = loaded
	return nil
}

func (s *Session) hash(ctx context.Context, scope project.Scope, expected string) (err error) {
	if s.snapshot, err = project.Take(ctx, s.runner.root, scope); err != nil {
		return err
	}
	if expected != "" && expected != s.snapshot.Revision {
		return fault.New(story.CodeStaleProject, "the project has changed since that revision was read")
	}
	return nil
}

func (s *Session) workerForLoad() (_ *worker.Worker, err error) {
	if s.loadWorker != nil {
		return s.loadWorker.Worker, nil
	}
	go story.Prepare() // while Node starts
	if s.loadWorker, err = s.start(); err != nil {
		return nil, err
	}
	if s.wantsSpare {
		if spare, err := s.start(); err == nil { // on an error, the first run starts its own worker and reports any failure
			s.idle = append(s.idle, spare)
		}
	}
	return s.loadWorker.Worker, nil
}

// Close ends the session's workers and returns when they are gone. No run may be in progress.
func (s *Session) Close() {
	s.dismiss()
	s.closing.Wait()
}

// Run runs a Story once and evaluates it. If onCall is not nil, it is called as each tool call starts. With an
// error, the run was not evaluated, and the result holds the calls made so far. Do not trust a verdict until
// [Session.Verify] has passed.
func (s *Session) Run(ctx context.Context, target *project.Story, onCall func(calls int, tool string)) (*Result, error) {
	return s.RunTake(ctx, target, 0, onCall)
}

// RunTake is like [Session.Run] for run number n, counted from 0. The model tap records or replays take n.
func (s *Session) RunTake(ctx context.Context, target *project.Story, n int, onCall func(calls int, tool string)) (*Result, error) {
	ctx, cancel := s.runner.runDeadline(ctx)
	defer cancel()
	result, err := s.run(ctx, target, n, onCall)
	if err != nil {
		return result, target.Secrets.Error(s.explain(ctx, err).WithProblems(result.alreadyFailed()...))
	}
	return result, nil
}

func (s *Session) run(ctx context.Context, target *project.Story, n int, onCall func(calls int, tool string)) (*Result, error) {
	result := &Result{Run: &story.Run{}, Story: target}
	if !target.Executable() {
		return result, fault.New(story.CodeStoryNotExecutable, "Story %q has no agent, so it can only check recorded traces", target.ID)
	}
	if err := ctx.Err(); err != nil {
		return result, err
	}
	model, err := s.planModel(result, n, onCall)
	if err != nil {
		return result, err
	}
	started := time.Now()
	judge, run, err := s.observe(ctx, target, model, onCall)
	result.Duration, result.storyChanged = time.Since(started), judge != target.Story
	if run != nil {
		result.Run = run.Hidden(target.Secrets)
	}
	switch {
	case err != nil:
		result.failed = target.AlreadyFailed(result.Run.Original())
	case model.Failure != nil:
		result.Evaluation = model.Failure
	default:
		result.Evaluation, err = story.EvaluateWithin(ctx, judge, run)
	}
	if err != nil {
		return result, err
	}
	result.Evaluation.Warnings = append(result.Evaluation.Warnings, model.Warnings...)
	if model.Take != nil {
		s.keep(target, n, model.Take)
	}
	return result, nil
}

// observe runs the agent. It returns the Story to judge the run by, and the run. That Story differs from target's
// if the worker built it differently, for example from the clock.
func (s *Session) observe(
	ctx context.Context, target *project.Story, model *modelRun, onCall func(int, string),
) (*story.Story, *story.Run, error) {
	if target.Model != nil {
		onCall = nil // the model tap already reports each call, and does so earlier
	}
	if target.Command != nil {
		s.ranCode.Store(true)
		run, err := model.behind(ctx, nil, func(tap *modeltap.Tap) (*story.Run, error) {
			return command.Run(ctx, s.runner.root, target.Story, tap, onCall)
		})
		return target.Story, run, err
	}
	w, err := s.acquire()
	if err != nil {
		return nil, nil, err
	}
	defer s.release(w)
	job := target.Job
	job.Reuse = s.runner.options.ReuseWorkers
	world, here := story.NewWorld(target.Story), program.Place{Root: s.runner.root, Dir: s.runner.root}
	agent := w.Agent(job, target.Story, world, onCall)
	run, err := model.behind(ctx, w.listener, func(tap *modeltap.Tap) (*story.Run, error) {
		return tap.Lead(ctx, &dialogue.Dialogue{Story: target.Story, World: world, User: here, Checks: here}, agent, agent.Run)
	})
	if err != nil || model.Failure != nil {
		return target.Story, run, err
	}
	judge, err := target.AsRun(agent.Story)
	return judge, run, err
}

// Verify returns STALE_EXECUTION if a file has changed or gone since the project was loaded.
// It reads the whole project, so call it once, after the last run.
func (s *Session) Verify() error {
	ctx := context.Background() // runs that finished before an interrupt must still be verified
	if err := s.verify(ctx); err != nil {
		return s.explain(ctx, err)
	}
	return nil
}

func (s *Session) verify(ctx context.Context) error {
	changed, _, err := s.snapshot.Changes(ctx)
	if len(changed) > 0 {
		return fault.New(story.CodeStaleExecution, "the project's files changed during the run, so its result was discarded").
			WithProblems(changed...)
	}
	return err
}
