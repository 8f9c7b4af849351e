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
	"github.com/ethogram/ethogram/internal/story/program"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/worker"
)

// A Session is a loaded project whose Stories can be run, in parallel too.
type Session struct {
	Project *project.Project

	runner     *Runner
	snapshot   *project.Snapshot
	loadWorker *worker.Worker
	wantsSpare bool // start a second worker during the load, ready for the first run
	ranCode    atomic.Bool

	mu      sync.Mutex
	idle    []*worker.Worker
	closing sync.WaitGroup
}

// load hashes, loads and hashes again. A revision other than expected, if that is
// given, is refused before any of the project's code runs.
func (s *Session) load(ctx context.Context, expected string) error {
	r := s.runner
	loader, err := project.NewLoader(r.root, s.workerForLoad)
	if err != nil {
		return err
	}
	defer func() { s.ranCode.Store(loader.RanCode) }()

	// The configuration says what the revision covers, and it may be code. So what it said
	// last time is used first. Only if it has never been read, and seems to have a say, does it run first.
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
		return s.loadWorker, nil
	}
	go story.Prepare() // while Node starts
	if s.loadWorker, err = s.start(); err == nil && s.wantsSpare {
		if spare, err := s.start(); err == nil { // otherwise the run starts its own, and reports
			s.idle = append(s.idle, spare)
		}
	}
	return s.loadWorker, err
}

func (s *Session) start() (*worker.Worker, error) {
	return worker.Start(s.runner.root, s.runner.options.Output)
}

// acquire returns a waiting worker, or else a new one.
func (s *Session) acquire() (*worker.Worker, error) {
	s.mu.Lock()
	if len(s.idle) == 0 {
		s.mu.Unlock()
		return s.start()
	}
	w := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	s.mu.Unlock()
	if !w.Reusable() {
		w.Close()
		return s.acquire()
	}
	return w, nil
}

func (s *Session) release(w *worker.Worker) {
	if !s.runner.options.ReuseWorkers || !w.Reusable() {
		w.Close()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, w)
}

// Close ends the session's workers and returns when they are gone. No run may be in progress.
func (s *Session) Close() {
	if s.loadWorker != nil {
		s.closing.Go(s.loadWorker.Close)
	}
	for _, w := range s.idle {
		s.closing.Go(w.Close)
	}
	s.closing.Wait()
	s.loadWorker, s.idle = nil, nil
}

// Run runs a Story once and evaluates it. onCall, unless nil, hears of each tool call as it
// starts. With an error the run was not evaluated, and the result holds the calls made so far.
// No verdict stands until [Session.Verify] has passed.
func (s *Session) Run(ctx context.Context, target *project.Story, onCall func(calls int, tool string)) (*Result, error) {
	ctx, cancel := s.runner.runDeadline(ctx)
	defer cancel()
	result, err := s.run(ctx, target, onCall)
	if err != nil {
		return result, s.explain(ctx, err).WithProblems(result.alreadyFailed()...)
	}
	return result, nil
}

func (s *Session) run(ctx context.Context, target *project.Story, onCall func(calls int, tool string)) (*Result, error) {
	result := &Result{Run: &story.Run{}, Story: target}
	if !target.Executable() {
		return result, fault.New(story.CodeStoryNotExecutable, "Story %q has no agent, so it can only check recorded traces", target.ID)
	}
	if err := ctx.Err(); err != nil {
		return result, err
	}
	started := time.Now()
	judge, run, err := s.observe(ctx, target, onCall)
	result.Duration, result.storyChanged = time.Since(started), judge != target.Story
	if run != nil {
		result.Run = run
	}
	if err == nil {
		result.Evaluation, err = story.EvaluateWithin(ctx, judge, run)
	} else {
		result.failed = target.AlreadyFailed(result.Run)
	}
	return result, err
}

// observe runs the agent, and returns what it did with the Story to judge that by.
func (s *Session) observe(ctx context.Context, target *project.Story, onCall func(calls int, tool string)) (*story.Story, *story.Run, error) {
	if target.Command != nil {
		s.ranCode.Store(true)
		run, err := command.Run(ctx, s.runner.root, target.Story, onCall)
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
	run, err := (&dialogue.Dialogue{Story: target.Story, World: world, User: here, Checks: here}).Lead(ctx, agent)
	if err != nil {
		return nil, run, err
	}
	judge, err := target.AsRun(agent.Story)
	return judge, run, err
}

// Verify returns STALE_EXECUTION if a file has changed or gone since the project was loaded.
// It reads the whole project, so call it once, after the last run.
func (s *Session) Verify() error {
	ctx := context.Background() // what finished before an interrupt is verified too
	if err := s.verify(ctx); err != nil {
		return s.explain(ctx, err)
	}
	return nil
}

func (s *Session) verify(ctx context.Context) error {
	changed, _, err := s.snapshot.Changes(ctx)
	if len(changed) > 0 {
		return fault.New(story.CodeStaleExecution, "the project's files changed during the run, so its result was discarded").WithProblems(changed...)
	}
	return err
}
