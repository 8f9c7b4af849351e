// Package runner loads a project, runs its Stories and evaluates them. The MCP server, the CLI and the web page all
// use it. It hashes the project's files before loading, after loading and after running, so a verdict is never
// given for files that have changed.
//
// Every error is a *fault.Error. It has a remedy if one is known, and does not contain the root's path.
package runner

import (
	"cmp"
	"context"
	"os"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/redact"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/story/project"
)

// The time limits, unless [Options] set others.
const (
	DefaultLoadTimeout = 15 * time.Second
	DefaultRunTimeout  = 120 * time.Second
)

// Options configure a Runner. The zero value is the default.
type Options struct {
	LoadTimeout, RunTimeout time.Duration
	// ReuseWorkers lets the runs of a [Session] share Node processes. The runs then also share the state of
	// modules.
	ReuseWorkers bool
	// Output receives what the project's code prints; nil discards it.
	Output *os.File
	// Ignore names files that the caller itself writes, such as reports. The revision leaves them out.
	Ignore []string
}

// A Runner loads and runs the project in one folder. It keeps no project from one
// call to the next, and is safe for concurrent use.
type Runner struct {
	root    string
	options Options

	rootPattern func() *regexp.Regexp

	running atomic.Bool                   // an Execute is in progress
	scope   atomic.Pointer[project.Scope] // the files that the revision covers, from the configuration that was read last
	secrets atomic.Pointer[redact.Set]    // from the configuration that was read last
	reran   atomic.Bool                   // the last Wait returned a file that was edited during the run before it
}

// New returns a runner for a folder, which need not exist yet.
func New(dir string, options Options) *Runner {
	options.LoadTimeout = cmp.Or(options.LoadTimeout, DefaultLoadTimeout)
	options.RunTimeout = cmp.Or(options.RunTimeout, DefaultRunTimeout)
	root := project.ResolveRoot(dir)
	return &Runner{root: root, options: options, rootPattern: sync.OnceValue(func() *regexp.Regexp { return spellings(root) })}
}

// Root returns the project's real, absolute path.
func (r *Runner) Root() string { return r.root }

// RunTimeout returns the time limit of one run.
func (r *Runner) RunTimeout() time.Duration { return r.options.RunTimeout }

// Inspect loads the project, for a caller that will run nothing.
func (r *Runner) Inspect(ctx context.Context) (*project.Project, error) {
	ctx, cancel := r.loadDeadline(ctx)
	defer cancel()
	// Replay mode lets a module create its model client during the load without an API key.
	s := &Session{runner: r, mode: story.ModelReplay}
	defer s.Close()
	if err := s.load(ctx, ""); err != nil {
		return nil, s.explain(ctx, err)
	}
	return s.Project, nil
}

// Config reads only the configuration. It also works for a project with no Stories or with a broken Story.
func (r *Runner) Config(ctx context.Context) (config *manifest.Config, _ error) {
	ctx, cancel := r.loadDeadline(ctx)
	defer cancel()
	s := &Session{runner: r}
	defer s.Close()
	loader, err := project.NewLoader(r.root, s.workerForLoad)
	if err == nil {
		config, err = loader.Config(ctx)
		s.ranCode.Store(loader.RanCode)
	}
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	r.secrets.Store(config.Secrets)
	return config, nil
}

// Open loads the project for any number of runs. The caller must close the session.
func (r *Runner) Open(ctx context.Context) (*Session, error) { return r.OpenAs(ctx, "") }

// OpenAs is like [Runner.Open], and sets the model tap's mode. With the zero mode, each agent keeps its own.
func (r *Runner) OpenAs(ctx context.Context, mode story.ModelMode) (*Session, error) {
	ctx, cancel := r.loadDeadline(ctx)
	defer cancel()
	s := &Session{runner: r, mode: mode, wantsSpare: !r.options.ReuseWorkers}
	if err := s.load(ctx, ""); err != nil {
		s.Close()
		return nil, s.explain(ctx, err)
	}
	s.warnOfUntapped()
	if w := s.loadWorker; w != nil {
		s.loadWorker = nil
		s.closing.Go(func() { s.release(w) })
		if r.options.ReuseWorkers {
			s.closing.Wait()
		}
	}
	return s, nil
}

// A Request asks for one run of a Story that the caller has looked at.
type Request struct {
	StoryID  string
	Revision string // of the project that the caller saw
	// Model is the model tap's mode. With the zero mode, the agent keeps its own. StoreNothing turns the mode
	// record into live.
	Model        story.ModelMode
	StoreNothing bool
	// Admit, unless nil, may refuse the Story just before it runs.
	Admit func(*project.Story) error
	// OnCall, unless nil, is called as each tool call starts.
	OnCall func(calls int, tool string)
}

// Execute loads the project and runs one Story, in one worker and within one run timeout.
// Only one runs at a time; there is no queue. With an error, the result is nil or
// holds the calls made so far.
func (r *Runner) Execute(ctx context.Context, req Request) (*Result, error) {
	s := &Session{runner: r, mode: req.Model, storeNothing: req.StoreNothing}
	if !r.running.CompareAndSwap(false, true) {
		return nil, s.explain(ctx, fault.New(story.CodeRunInProgress, "another run is in progress"))
	}
	defer r.running.Store(false)
	defer s.Close()
	ctx, cancel := r.runDeadline(ctx)
	defer cancel()
	result, err := s.execute(ctx, req)
	if err != nil {
		return result, s.explain(ctx, err).WithProblems(result.alreadyFailed()...)
	}
	return result, nil
}

func (s *Session) execute(ctx context.Context, req Request) (*Result, error) {
	if err := s.load(ctx, req.Revision); err != nil {
		return nil, err
	}
	target := s.Project.Story(req.StoryID)
	if target == nil {
		return nil, s.Project.NotFound(req.StoryID)
	}
	if req.Admit != nil {
		if err := req.Admit(target); err != nil {
			return nil, err
		}
	}
	if s.runsUntapped(target) {
		return nil, fault.New(story.CodeRecordingMissing, "Story %q has no model tap, so it cannot be replayed", target.ID).
			WithRemedy("Add `model` to its agent, or for a profile to the configuration, and record it.")
	}
	if s.loadWorker != nil {
		s.idle, s.loadWorker = append(s.idle, s.loadWorker), nil
	}
	result, err := s.run(ctx, target, 0, req.OnCall)
	if err == nil {
		err = s.verify(ctx)
	}
	if err == nil {
		_, err = s.save(target, 1)
	}
	if err != nil {
		result.Evaluation = nil
	}
	return result, err
}

func (r *Runner) loadDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return deadline(ctx, "loading the project", r.options.LoadTimeout, "--load-timeout-ms")
}

func (r *Runner) runDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return deadline(ctx, "the run", r.options.RunTimeout, "--run-timeout-ms")
}

func deadline(ctx context.Context, what string, limit time.Duration, flag string) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit,
		fault.New(story.CodeProjectWorkerTimeout, "%s took longer than %d ms and was stopped", what, limit.Milliseconds()).
			WithRemedy("Look for code that never finishes, or allow more time with %s.", flag))
}
