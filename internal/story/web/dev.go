package web

import (
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/google/uuid"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/httpserver"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/webpage"
)

// maxReloads limits the loads in one refresh, in case the files keep changing.
const maxReloads = 3

// noProject lists the error codes that mean that the folder holds no project at all.
var noProject = []string{story.CodeInvalidProjectRoot, story.CodeMissingProjectPackage, story.CodeMissingEthogramConfig}

// Dev is the state behind `ethogram dev`: the project as last loaded, and each Story's last result. It checks the
// files only when it gets a request, so it is idle while no page is open.
type Dev struct {
	runner   *runner.Runner
	jobs     int
	lifetime context.Context // loads and batches are shared, so they do not end with the request that began one
	end      context.CancelFunc
	instance string
	batches  sync.WaitGroup

	loading sync.Mutex // held while the files are looked at
	stamp   uint64

	mu      sync.Mutex
	loaded  loaded
	results map[string]result
	first   map[string]story.Verdict // the Stories that head the list, with the verdicts that put them there
	batch   *batch                   // nil unless one is running
	refusal *fault.Error             // why the last batch could not start
	changes int                      // raised whenever the page would look different
}

// loaded is the outcome of the latest load.
type loaded struct {
	project  *project.Project  // the last project that loaded; until then, one with no Stories
	files    *project.Snapshot // as they are now; nil if they cannot be read
	err      *fault.Error
	revision int // counted from 1
	// since caches the files that have changed since each earlier snapshot. All the results of a batch share one
	// snapshot.
	since map[*project.Snapshot][]fault.Problem
}

// A result holds a Story's runs from the last batch that ran it.
type result struct {
	story    *report.Story    // as it was then, with the runs
	seen     *story.Sightings // in the runs
	mode     story.ModelMode  // that was asked for
	revision string
	files    *project.Snapshot // of that revision, or nil
}

// NewDev loads the project. A broken project is served with its error, but a folder with no project is refused.
// jobs is how many Stories may run at once. The caller must call Close.
func NewDev(ctx context.Context, r *runner.Runner, jobs int) (*Dev, error) {
	d := &Dev{runner: r, jobs: jobs, instance: uuid.NewString(), results: map[string]result{}}
	d.lifetime, d.end = context.WithCancel(ctx)
	d.loaded.project = &project.Project{Root: r.Root(), Name: filepath.Base(r.Root())}
	if err := d.refresh().err; err != nil && (slices.Contains(noProject, err.Code) || ctx.Err() != nil) {
		d.end()
		return nil, err
	}
	return d, nil
}

// Close stops any run, and returns when its agent is gone.
func (d *Dev) Close() {
	d.update(d.end) // under the lock, so that no batch begins after it
	d.batches.Wait()
}

// Project returns the project as it last loaded, which may be empty, and why it does not load now.
func (d *Dev) Project() (*project.Project, error) {
	now := d.current()
	if now.err != nil {
		return now.project, now.err
	}
	return now.project, nil
}

func (d *Dev) current() loaded {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.loaded
}

// refresh loads the project again if its files have changed.
func (d *Dev) refresh() loaded {
	d.loading.Lock()
	defer d.loading.Unlock()
	next, reloaded := d.current(), false
	for range maxReloads { // a load can change what is watched, so look again after it
		stamp := d.runner.Stamp(d.lifetime)
		if stamp == d.stamp && (reloaded || next.revision > 0) {
			break
		}
		d.stamp, reloaded, next.err = stamp, true, nil
		p, err := d.runner.Inspect(d.lifetime)
		if err != nil {
			next.err = fault.From(err)
			continue // a file may have been half saved
		}
		next.project, next.files = p, d.runner.Snapshot(d.lifetime)
	}
	if reloaded {
		next.revision++
		next.since = map[*project.Snapshot][]fault.Problem{}
		d.update(func() { d.loaded = next })
	}
	return next
}

// invalidate makes the next refresh load the project, though no file looks touched.
func (d *Dev) invalidate() {
	d.loading.Lock()
	defer d.loading.Unlock()
	d.stamp++
}

func (d *Dev) update(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
	d.changes++
}

// Handler serves the page and its API, behind a [httpserver.Listener].
func (d *Dev) Handler() http.Handler {
	mux := http.NewServeMux()
	site.Routes(mux)
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		d.refresh()
		view := d.view(r.URL.Query().Get("story"), true)
		site.Render(w, http.StatusOK, webpage.Page{Title: view.Name, Subject: view.Name, Template: "dev", Data: view})
	})
	mux.HandleFunc("GET /view", func(w http.ResponseWriter, r *http.Request) {
		site.Fragment(w, http.StatusOK, "panes", d.view(r.URL.Query().Get("story"), r.URL.Query().Has("list")))
	})
	mux.HandleFunc("GET /view/status", d.serveStatus)
	mux.HandleFunc("POST /view/run", d.serveBatch)
	mux.HandleFunc("POST /view/stop", d.serveStop)
	mux.HandleFunc("GET /api/project", d.serveProject)
	mux.HandleFunc("POST /api/run", d.serveRun)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		httpserver.WriteJSON(w, http.StatusNotFound, map[string]any{"error": apiError{Code: codeNotFound, Message: "there is no such route"}})
	})
	return mux
}

// version changes when the page should be drawn again. d.mu must be held.
func (d *Dev) version() string { return d.instance + ":" + strconv.Itoa(d.changes) }

// A status holds the batch's progress. It changes often, so the page polls it without redrawing the view.
type status struct {
	Version  string `json:"version"`
	Done     int    `json:"done"`
	Total    int    `json:"total"` // 0 unless a batch is running
	Activity string `json:"activity"`
}

func (d *Dev) serveStatus(w http.ResponseWriter, _ *http.Request) {
	d.refresh()
	d.mu.Lock()
	now := status{Version: d.version()}
	if b := d.batch; b != nil {
		now.Done, now.Total, now.Activity = b.total-len(b.pending), b.total, b.activity
	}
	d.mu.Unlock()
	httpserver.WriteJSON(w, http.StatusOK, now)
}
