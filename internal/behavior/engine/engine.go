// Package engine runs trees. It paces their ticks, and connects them to pages and tools through the safety layers. It
// stores what they do, and a tick never waits for the database.
//
// Each execution has one goroutine, and only that goroutine touches its evaluator. Calls run on it between ticks.
// After a tick it may publish its state to its outbox, where other goroutines read it.
//
// While a project has executions, it has three more goroutines: persist stores the published state, guard watches the
// kill switch and the ticks, and refresh picks up changes made by other processes. All three end with the last execution.
package engine

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/pool"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
)

const (
	maxProjects   = 64
	maxExecutions = 2000
	// closeTimeout leaves room inside the two seconds that hosts give a server to exit.
	closeTimeout = 1400 * time.Millisecond
)

// An Engine is one process's runtime under one root.
type Engine struct {
	Root *config.Root

	now      func() time.Time // the real clock
	epoch    time.Time        // ticks are scheduled from this time, so that all executions wake together
	limiter  safety.Limiter
	settings atomic.Pointer[config.Settings] // the last valid settings, for ticks to read
	live     atomic.Int64                    // the number of live executions
	tabs     pool.Tabs
	tools    *pool.Tools

	mu       sync.Mutex
	projects map[string]*Project // by slug; nil once closed
	blank    *store.Store        // stands in for every database that does not exist
}

// New returns an engine that has opened nothing yet.
func New(root *config.Root, now func() time.Time) *Engine {
	e := &Engine{Root: root, now: now, epoch: now(), tools: pool.NewTools(root.Dir), projects: map[string]*Project{}}
	e.tabs.Opener = pool.OpenBrowser
	return e
}

// currentSettings reads the settings file, and makes the result the settings that later ticks use.
func (e *Engine) currentSettings() (*config.Settings, error) {
	settings, err := e.Root.Settings()
	e.settings.Store(settings)
	e.tools.RetireEdited(settings)
	return settings, err
}

// Project opens a project, making its database if it has none. An empty name means the default project.
func (e *Engine) Project(ctx context.Context, name string) (*Project, error) {
	settings, err := e.currentSettings()
	return e.project(ctx, name, settings, err == nil && !settings.ReadOnly())
}

// Existing opens a project for reading. One without a database reads as empty, and none is made.
func (e *Engine) Existing(ctx context.Context, name string) (*Project, error) {
	settings, _ := e.currentSettings()
	return e.project(ctx, name, settings, false)
}

func (e *Engine) project(ctx context.Context, name string, settings *config.Settings, create bool) (*Project, error) {
	at, err := e.Root.Locate(name)
	if err != nil {
		return nil, err
	}
	p, opened, err := e.open(ctx, at, settings, create)
	if opened {
		// Reap may wait for another process, so it runs outside e.mu, which a stop needs. Its error is ignored,
		// because reads show a dead process's executions as interrupted anyway.
		_ = p.db.Reap(ctx)
	}
	return p, err
}

func (e *Engine) open(
	ctx context.Context, at config.Location, settings *config.Settings, create bool,
) (_ *Project, opened bool, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.projects == nil {
		return nil, false, pool.ErrClosing
	}
	if p := e.projects[at.Slug]; p != nil {
		if lost := p.db.CheckInPlace() != nil; p.db.IsAt(at.Database) && !lost || p.busy(lost) {
			return p, false, nil
		}
		// The database was deleted, replaced, damaged or moved, and writes to the open file would be lost.
		delete(e.projects, at.Slug)
		_ = p.close(ctx)
	}
	if _, err := os.Stat(at.Database); errors.Is(err, fs.ErrNotExist) && !create {
		if e.blank == nil {
			if e.blank, err = store.Blank(ctx); err != nil {
				return nil, false, err
			}
		}
		return newProject(e, at, e.blank.As(at.Slug)), false, nil
	}
	if len(e.projects) >= maxProjects {
		return nil, false, fault.New(behavior.CodeValidation, "this process has %d projects open, which is the limit", maxProjects).
			WithRemedy("Use one of them, or start the server again.")
	}
	db, err := store.Open(ctx, at.Database, at.Slug, store.Options{
		BusyTimeout: time.Duration(settings.BusyTimeoutMs) * time.Millisecond, MmapBytes: settings.MmapSizeBytes,
	})
	if err != nil {
		return nil, false, err
	}
	hideFromGit(e.Root.StateDir())
	e.projects[at.Slug] = newProject(e, at, db)
	return e.projects[at.Slug], true, nil
}

func (e *Engine) openProjects() []*Project {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Values(e.projects))
}

// Close ends every live execution as interrupted, releases and closes the pages,
// and stores what is left. It gives up on whatever outlasts closeTimeout.
func (e *Engine) Close() error {
	e.mu.Lock()
	projects, blank := e.projects, e.blank
	e.projects, e.blank = nil, nil
	e.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	var stores errgroup.Group
	for _, p := range projects {
		p.haltAll(ending{status: behavior.Interrupted, cause: behavior.CauseStopped, reason: "the process that ran it shut down"}, true)
		stores.Go(func() error { return p.close(ctx) })
	}
	if blank != nil {
		stores.Go(blank.Close)
	}
	stored, closed := make(chan error, 1), make(chan struct{})
	go func() { stored <- stores.Wait() }()
	go func() {
		var children sync.WaitGroup
		children.Go(e.tools.Close)
		children.Go(e.tabs.Close)
		children.Wait()
		close(closed)
	}()
	var err error
	select {
	case err = <-stored:
	case <-ctx.Done():
		return errors.New("shutting down took too long; the last moments of live executions may not be stored")
	}
	select {
	case <-closed:
		return err
	case <-ctx.Done():
		return errors.Join(err, errors.New("a browser or a tool server took too long to close, and is killed"))
	}
}
