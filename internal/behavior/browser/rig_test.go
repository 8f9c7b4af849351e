package browser_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

// sideBySide is how many tests run at once, unless -parallel says otherwise. They spend their time waiting
// for frames, so the number of processors is no guide.
const sideBySide = "4"

func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", sideBySide); err != nil {
		panic(err)
	}
	m.Run()
}

// witness makes a page keep its own account of what is held, and of every press and release.
const witness = `<!doctype html><script>
const down = new Set(), events = [];
const held = () => [...down].sort().join();
for (const type of ["keydown", "keyup", "mousedown", "mouseup"]) addEventListener(type, (event) => {
	const name = event.code ?? "mouse" + event.button;
	type.endsWith("down") ? down.add(name) : down.delete(name);
	events.push((type.endsWith("down") ? "+" : "-") + name);
});
</script>`

// serve answers every path on a new origin with the witness and then the given HTML.
func serve(t testing.TB, html string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("strict") {
			w.Header().Set("Content-Security-Policy", "script-src 'unsafe-inline'; require-trusted-types-for 'script'")
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprint(w, witness+html)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// hang is a script that blocks a page of serveHanging, for exactly as long as the test wants and without burning a processor.
const hang = `setTimeout(() => { const request = new XMLHttpRequest(); request.open("GET", "/hang", false); request.send() }, 100)`

func serveHanging(t testing.TB) (origin string, unblock func()) {
	t.Helper()
	gate := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hang" {
			<-gate
		}
		fmt.Fprint(w, witness)
	}))
	unblock = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(server.Close)
	t.Cleanup(unblock)
	return server.URL, unblock
}

func within(origin string) func(string) error {
	return func(url string) error {
		if url == origin || strings.HasPrefix(url, origin+"/") {
			return nil
		}
		return errors.New(url + " is off the origin")
	}
}

type params = map[string]any

// A rig plays the engine's part for a Page. The test watches the same tab through a session of its own.
type rig struct {
	*browser.Tab
	t        *testing.T
	tab      *pagetest.Page
	origin   string
	settings browser.Settings

	lastID   uint64
	last     browser.Update // with a frame
	board    map[string]any
	results  map[uint64]behavior.Result
	refusals []string
	notices  []string
}

func newRig(t *testing.T, html string, settings browser.Settings) *rig {
	t.Helper()
	return newRigAt(t, serve(t, html), "/", settings)
}

func newRigAt(t *testing.T, origin, path string, settings browser.Settings) *rig {
	t.Helper()
	if settings.Allow == nil {
		settings.Allow = within(origin)
	}
	r := &rig{t: t, origin: origin, settings: settings, board: map[string]any{}, results: map[uint64]behavior.Result{}}
	r.tab = pagetest.Open(t, origin+path)
	var err error
	options := browser.Options{Now: time.Now, URL: origin + path, CDPURL: pagetest.DebugURL(t), Settings: settings}
	if r.Tab, err = browser.Open(t.Context(), options); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	r.frame()
	return r
}

func (r *rig) take() bool {
	u := r.Take()
	for _, change := range u.Changes {
		if r.board[change.Key] = change.Value; change.Delete {
			delete(r.board, change.Key)
		}
	}
	for _, result := range u.Results {
		r.results[result.ID] = result
	}
	r.refusals = append(r.refusals, u.Refusals...)
	r.notices = append(r.notices, u.Notices...)
	if u.Frame {
		r.last = u
	}
	return u.Frame
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	testkit.Eventually(r.t, what, func() bool {
		r.take()
		return holds()
	})
}

// frame waits for a frame that came after the call.
func (r *rig) frame() {
	r.t.Helper()
	r.take()
	testkit.Eventually(r.t, "a frame comes", r.take)
}

// start begins an action, with the defaults that the evaluator would fill in, but more patience.
func (r *rig) start(name string, given params) uint64 {
	filled := params{"button": "left", "count": 1.0, "timeout_ms": float64(testkit.Patience.Milliseconds())}
	maps.Copy(filled, given)
	r.lastID++
	r.Start(behavior.Action{ID: r.lastID, Name: name, Params: filled})
	r.Commit(1, "root")
	return r.lastID
}

func (r *rig) result(id uint64) behavior.Result {
	r.t.Helper()
	r.until("the action ends", func() bool { return r.results[id].ID == id })
	return r.results[id]
}

func (r *rig) do(name string, given params) any {
	r.t.Helper()
	result := r.result(r.start(name, given))
	if result.Err != "" {
		r.t.Fatalf("%s %v failed: %s", name, given, result.Err)
	}
	return result.Value
}

func (r *rig) fails(name string, given params, want string) {
	r.t.Helper()
	if got := r.result(r.start(name, given)).Err; !strings.Contains(got, want) {
		r.t.Errorf("%s %v failed with %q, want %q", name, given, got, want)
	}
}

func (r *rig) want(script string, want any) {
	r.t.Helper()
	if got := r.tab.Eval(script); got != want {
		r.t.Errorf("%s = %#v, want %#v", script, got, want)
	}
}

func (r *rig) holds(names string) {
	r.t.Helper()
	r.tab.Wait(fmt.Sprintf("held() === %q", names))
}

// dragUntil keeps the held button moving. One move is not enough, since a busy machine stalls and lifts the button.
func (r *rig) dragUntil(condition string) {
	r.t.Helper()
	moves := 0
	testkit.Eventually(r.t, condition, func() bool {
		moves++
		r.Press(button(float64(50+moves%2*40), 90))
		return r.tab.Eval(condition) == true
	})
}

func (r *rig) remarked(list *[]string, part string) {
	r.t.Helper()
	r.until("a remark has "+part, func() bool {
		return slices.ContainsFunc(*list, func(text string) bool { return strings.Contains(text, part) })
	})
}

func (r *rig) settle() {
	r.t.Helper()
	if err := r.Settle(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
}

func key(name string) behavior.Input { return behavior.Input{Key: name} }

func button(x, y float64) behavior.Input {
	return behavior.Input{Button: "left", X: x, Y: y, At: true}
}
