package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/pool"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
)

// A Project is one database and the executions that this process runs in it.
// The database is changed only through the project, which applies the safety layers.
type Project struct {
	Slug string

	db       *store.Store
	dir      string // of the database
	engine   *Engine
	latches  []safety.Latch // the root's latch, and the project's if its state folder differs
	unsaved  chan struct{}  // wakes the goroutine that stores
	triggers triggerCache
	cache    programCache
	workers  sync.WaitGroup
	// endingsToPrune is negative once pruning is due. Only a write transaction touches it.
	endingsToPrune int
	// requestMu makes a retried load wait for its first attempt.
	requestMu sync.Mutex

	mu          sync.Mutex
	executions  map[string]*execution // live, or ended and not yet stored
	tasks       map[string]task
	stopWorkers context.CancelFunc
	closed      bool
}

func newProject(e *Engine, at config.Location, db *store.Store) *Project {
	return &Project{
		Slug: at.Slug, db: db, engine: e, dir: filepath.Dir(at.Database),
		latches:    slices.Compact([]safety.Latch{safety.NewLatch(e.Root.StateDir()), safety.NewLatch(at.StateDir)}),
		unsaved:    make(chan struct{}, 1),
		executions: map[string]*execution{},
		tasks:      map[string]task{},
	}
}

// Examine returns a project that can only be read, on a database from [store.Examine].
func Examine(root *config.Root, at config.Location, db *store.Store) *Project {
	return newProject(&Engine{Root: root}, at, db)
}

// Root returns the folder that the project belongs to.
func (p *Project) Root() string { return p.engine.Root.Dir }

// Stored reads the project's database.
func (p *Project) Stored() store.Reader { return p.db.Reader }

// adopt starts an execution's goroutine and, for the first one, the project's workers.
func (p *Project) adopt(x *execution) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		x.halt(ending{status: behavior.Interrupted, cause: behavior.CauseStopped, reason: pool.ErrClosing.Message})
	} else if len(p.executions) == 0 {
		var ctx context.Context
		ctx, p.stopWorkers = context.WithCancel(context.Background())
		for _, work := range []func(context.Context){p.persist, p.guard, p.refresh} {
			p.workers.Go(func() { work(ctx) })
		}
	}
	p.executions[x.id] = x
	go x.run()
}

// forget drops an execution whose ending is stored.
func (p *Project) forget(x *execution) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.executions, x.id)
	if len(p.executions) == 0 && p.stopWorkers != nil {
		p.stopWorkers()
	}
}

// own returns the execution if this process holds it, else nil.
func (p *Project) own(id string) *execution {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.executions[id]
}

func (p *Project) owned() []*execution {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.executions))
}

// busy reports whether any execution or task still needs the open database. If lost is set, the database cannot be
// written, so executions that only wait to be stored do not count.
func (p *Project) busy(lost bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, x := range p.executions {
		if !lost || x.outbox.latest().record.Live() {
			return true
		}
	}
	return len(p.tasks) > 0
}

// ownedNewestFirst returns this process's executions, newest first. Ids sort by creation time.
func (p *Project) ownedNewestFirst() []*execution {
	all := p.owned()
	slices.SortFunc(all, func(a, b *execution) int { return strings.Compare(b.id, a.id) })
	return all
}

// haltAll asks every execution and task to end. If forGood is set, executions that start later are halted at once.
func (p *Project) haltAll(how ending, forGood bool) {
	p.mu.Lock()
	p.closed = p.closed || forGood
	for _, t := range p.tasks {
		t.stop(errors.New(how.reason))
	}
	p.mu.Unlock()
	for _, x := range p.owned() {
		x.halt(how)
	}
}

// settle waits for halted executions to end, and stores them.
func (p *Project) settle(ctx context.Context, halted ...*execution) error {
	for batch := range slices.Chunk(halted, settleBatch) {
		for _, x := range batch {
			if err := x.awaitEnd(ctx); err != nil {
				return err
			}
		}
		if err := p.save(ctx, nil, batch...); err != nil {
			return err
		}
	}
	return nil
}

func (p *Project) close(ctx context.Context) error {
	err := p.settle(ctx, p.owned()...)
	p.mu.Lock()
	if p.stopWorkers != nil {
		p.stopWorkers()
	}
	p.mu.Unlock()
	p.workers.Wait()
	if closeErr := p.db.Close(); err == nil {
		err = closeErr
	}
	return err
}

// Latched returns the kill switch's refusal, or nil while it is clear.
func (p *Project) Latched() error {
	for _, latch := range p.latches {
		if err := latch.Check(); err != nil {
			return err
		}
	}
	return nil
}

// permit runs change, unless the settings, the kill switch or the state of the database forbid changes. It writes any
// safety refusal to the audit log, where what names the call.
func (p *Project) permit(ctx context.Context, what string, change func(*config.Settings) error) error {
	settings, err := p.engine.currentSettings()
	err = cmp.Or(err, p.Latched(), p.db.CheckInPlace())
	if err == nil && settings.ReadOnly() {
		err = fault.New(safety.Code, "the project's accessMode is read_only").
			WithRemedy("Reading and stopping still work. The project's owner can change accessMode in %s.", config.FileName)
	}
	if err == nil {
		err = change(settings)
	}
	if fault.Is(err, safety.Code) {
		if logErr := p.audit(ctx, refusal(p.Slug, what, err)); logErr != nil {
			slog.Warn("a refusal was not audited", "refusal", fault.From(err).Message, "error", logErr)
		}
	}
	return err
}

func refusal(entityID, what string, err error) store.Event {
	return store.NewEvent("safety", "refuse", entityID, "call", what, "reason", clip(fault.From(err).Message))
}

// Update runs change in one transaction, if [Project.permit] allows it. what names the call in the audit log if it is
// refused.
func (p *Project) Update(ctx context.Context, what string, change func(*store.Tx) error) error {
	return p.permit(ctx, what, func(*config.Settings) error { return p.db.Update(ctx, change) })
}
