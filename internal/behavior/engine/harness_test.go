package engine

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/pool"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/sqlitedb"
	"github.com/ethogram/ethogram/internal/testkit"
)

const (
	frame = time.Second / 60
	site  = "http://localhost:3000/"

	counter  = `{"type":"action","name":"gather"}`
	holdLeft = `{"type":"action","name":"key_hold","parameters":{"key":"ArrowLeft"}}`
)

// A bench is an engine on real SQLite, whose pages are fakes.
type bench struct {
	*Project
	t   testing.TB
	ctx context.Context
	dir string

	mu     sync.Mutex
	opened []*fakePage
}

// emptyDatabase is made once, since migrating takes longer than most tests.
var emptyDatabase = sync.OnceValue(func() string {
	dir := must(os.MkdirTemp("", "empty"))
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "behavior.db")
	must(0, must(store.Open(context.Background(), path, "demo", store.Options{})).Close())
	return string(must(os.ReadFile(path)))
})

// onVirtualClock runs a test in which time passes only when it sleeps.
func onVirtualClock(t *testing.T, settings string, test func(*bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		files := map[string]string{config.FileName: settings, config.StateFolder + "/demo/behavior.db": emptyDatabase()}
		test(newBench(t, testkit.Write(t, t.TempDir(), files)))
	})
}

// newBench starts an engine under dir. Two of them stand for two processes.
func newBench(t testing.TB, dir string) *bench {
	t.Helper()
	b := &bench{t: t, ctx: t.Context(), dir: dir}
	e := New(must(config.Open(dir, "demo")), time.Now)
	e.tabs.Opener = b.openPage
	t.Cleanup(func() { _ = e.Close() })
	b.Project = must(e.Project(b.ctx, ""))
	return b
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func object(text string) *jsjson.Object { return must(jsjson.Parse([]byte(text))).(*jsjson.Object) }

func (b *bench) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (b *bench) configure(settings string) {
	testkit.Write(b.t, b.dir, map[string]string{config.FileName: settings})
}

func (b *bench) register(name, tree string) {
	b.t.Helper()
	if _, _, _, err := b.Register(b.ctx, store.Behavior{Name: name, TreeJSON: behavior.Canonical(object(tree))}); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) dispatch(name string, load Load) (string, error) {
	x, _, err := b.Dispatch(b.ctx, Dispatch{Name: name}, load, "")
	return x.ID, err
}

// run registers a tree as "main" and starts it.
func (b *bench) run(tree string, load Load) string {
	b.t.Helper()
	b.register("main", tree)
	id, err := b.dispatch("main", load)
	if err != nil {
		b.t.Fatal(err)
	}
	return id
}

// drive runs a tree on a new page.
func (b *bench) drive(tree string) (string, *fakePage) {
	b.t.Helper()
	id := b.run(tree, Load{Target: &Target{URL: site}})
	return id, b.lastPage()
}

func (b *bench) lastPage() *fakePage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.opened[len(b.opened)-1]
}

func (b *bench) trigger(name, tree, expr string, priority float64) {
	b.t.Helper()
	b.register(name, tree)
	g := store.Trigger{Name: name, BehaviorName: name, ConditionType: "expr", ConditionParams: jsjson.NewObject("expr", expr), Priority: priority, CooldownMs: 1000}
	if _, _, err := b.RegisterTrigger(b.ctx, g, Permit{}); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) status(id string) store.Execution { return must(b.Execution(b.ctx, id)) }

func (b *bench) set(id, key string, value any) error {
	_, err := b.EditBlackboard(b.ctx, id, "set", func(*jsjson.Object) []behavior.Change { return []behavior.Change{{Key: key, Value: value}} })
	return err
}

// events returns the audit log, oldest first, as "type/action".
func (b *bench) events() []string {
	var names []string
	for _, e := range slices.Backward(must(b.db.Events(b.ctx, 1000))) {
		names = append(names, e.EntityType+"/"+e.Action)
	}
	return names
}

// database is a second connection, as another program would have.
func (b *bench) database() *sql.DB {
	db := must(sqlitedb.Open(b.ctx, must(b.engine.Root.Locate("")).Database, sqlitedb.Options{}))
	b.t.Cleanup(func() { _ = db.Close() })
	return db
}

func (b *bench) equal(what string, got, want any) {
	b.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		b.t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func (b *bench) refused(err error, code, part string) {
	b.t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), part) {
		b.t.Errorf("error = %v, want %s with %q", err, code, part)
	}
}

func (b *bench) ended(id string, status behavior.Status, part string) {
	b.t.Helper()
	x := b.status(id)
	if reason := testkit.At(jsjson.Plain(must(jsjson.From(x))), "error"); x.Status != status || !strings.Contains(fmt.Sprint(reason), part) {
		b.t.Errorf("the execution is %s (%v), want %s with %q", x.Status, reason, status, part)
	}
}

func (b *bench) replaysIdentically(id string) {
	b.t.Helper()
	if verdict := must(must(b.Recording(b.ctx, id)).Replay(b.ctx, nil)); !verdict.Identical {
		b.t.Errorf("replay = %+v, want identical", verdict)
	}
}

// A fakePage draws 60 frames a second, and carries every action out by the next one.
type fakePage struct {
	wake, done chan struct{}

	mu       sync.Mutex
	settings browser.Settings
	update   browser.Update
	held     map[string]bool
	presses  int
	started  []time.Time
	resting  bool
	frozen   bool
	stepped  bool
	away     error
	err      error
	onCommit func()
	slow     bool // it never acknowledges a release
}

func (b *bench) openPage(ctx context.Context, options browser.Options) (pool.Tab, error) {
	p := &fakePage{wake: make(chan struct{}, 1), done: make(chan struct{}), held: map[string]bool{}, stepped: options.Stepped}
	if err := p.Configure(ctx, options.Settings); err != nil {
		return nil, err
	}
	go func() {
		for ticker := time.NewTicker(frame); ; {
			select {
			case <-ticker.C:
				p.with(func() { p.update.Frame = p.update.Frame || !p.stepped && !p.resting && !p.frozen && p.away == nil })
			case <-p.done:
				return
			}
		}
	}()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.opened = append(b.opened, p)
	return p, nil
}

// with changes the page, and wakes its reader.
func (p *fakePage) with(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	if p.update.Frame || p.away != nil && !p.resting {
		select {
		case p.wake <- struct{}{}:
		default:
		}
	}
}

func read[T any](p *fakePage, field *T) T {
	p.mu.Lock()
	defer p.mu.Unlock()
	return *field
}

func (p *fakePage) down() (keys []string) {
	p.with(func() { keys = slices.Sorted(maps.Keys(p.held)) })
	return keys
}

func (p *fakePage) visit(url string) { p.with(func() { p.away = p.settings.Allow(url) }) }

func (p *fakePage) lose(err error) {
	p.with(func() {
		if p.err == nil {
			p.err = err
			close(p.done)
		}
	})
}

func (p *fakePage) Take() browser.Update {
	p.mu.Lock()
	defer p.mu.Unlock()
	update := p.update
	p.update, update.Away = browser.Update{}, p.away
	return update
}

func (p *fakePage) Start(a behavior.Action) {
	p.with(func() {
		p.started = append(p.started, time.Now())
		p.update.Results = append(p.update.Results, behavior.Result{ID: a.ID})
	})
}

func (p *fakePage) Commit(int64, string) {
	if hook := read(p, &p.onCommit); hook != nil {
		hook()
	}
}

func (p *fakePage) Configure(_ context.Context, settings browser.Settings) error {
	if slices.ContainsFunc(settings.Watches, func(w behavior.Watch) bool { return w.Selector == "!" }) || slices.Contains(settings.DeniedSelectors, "!") {
		return fault.New(behavior.CodeValidation, "! is not a selector")
	}
	p.with(func() { p.settings, p.resting = settings, false })
	return nil
}

func (p *fakePage) Press(in behavior.Input)   { p.with(func() { p.held[in.Key] = true; p.presses++ }) }
func (p *fakePage) Release(in behavior.Input) { p.with(func() { delete(p.held, in.Key) }) }
func (p *fakePage) ReleaseAll()               { p.with(func() { clear(p.held) }) }
func (p *fakePage) Rest()                     { p.with(func() { clear(p.held); p.resting = true }) }
func (p *fakePage) Stepped() bool             { return p.stepped }
func (p *fakePage) Advance(time.Duration) {
	p.with(func() { p.update.Frame = !p.resting && !p.frozen })
}
func (p *fakePage) Cancel(uint64)         {}
func (p *fakePage) Close()                { p.lose(errors.New("closed")) }
func (p *fakePage) Wake() <-chan struct{} { return p.wake }
func (p *fakePage) Done() <-chan struct{} { return p.done }
func (p *fakePage) Err() error            { return read(p, &p.err) }
func (p *fakePage) Away() error           { return read(p, &p.away) }
func (p *fakePage) Stall() string         { return "the page is hung" }

func (p *fakePage) Settle(ctx context.Context) error {
	if read(p, &p.slow) {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (p *fakePage) Screenshot(context.Context) ([]byte, string, error) { return nil, "", nil }

func (p *fakePage) Describe(context.Context) (browser.Description, error) {
	return browser.Description{}, nil
}

func (p *fakePage) Watch([]behavior.Watch)                           {}
func (p *fakePage) SaveStorage(context.Context) error                { return nil }
func (p *fakePage) Try(context.Context, string) (browser.Try, error) { return browser.Try{}, nil }
