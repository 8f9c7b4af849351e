package web

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/google/uuid"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/httpserver"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/webpage"
)

// maxReloads bounds one refresh, for files that keep changing.
const maxReloads = 3

// Dev is the state behind `ethogram dev`: the project as last loaded, and each Story's last result.
// It looks for changes when it is asked something, and so is idle while no page is open.
type Dev struct {
	runner   *runner.Runner
	lifetime context.Context // loads are shared, so they do not end with the request that began one
	instance string

	loading sync.Mutex // held while the files are looked at
	stamp   uint64

	mu       sync.Mutex
	loaded   loaded
	results  map[string]result
	running  string // a Story's id
	progress string
	changes  int // raised whenever the page would look different
}

// loaded is the outcome of the latest load.
type loaded struct {
	project  *project.Project // the last that did load
	err      *fault.Error
	revision int // counted from 1
}

type result struct {
	run      report.Run
	revision string // of the project that ran
}

// NewDev loads the project, which must succeed this first time.
func NewDev(ctx context.Context, r *runner.Runner) (*Dev, error) {
	d := &Dev{runner: r, lifetime: ctx, instance: uuid.NewString(), results: map[string]result{}}
	if now := d.refresh(); now.err != nil {
		return nil, now.err
	}
	return d, nil
}

// Project returns the project as it last loaded.
func (d *Dev) Project() *project.Project { return d.current().project }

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
			break
		}
		next.project = p
	}
	if reloaded {
		next.revision++
		d.update(func() { d.loaded = next })
	}
	return next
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
	mux.HandleFunc("GET /api/project", d.serveProject)
	mux.HandleFunc("POST /api/run", d.serveRun)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		httpserver.WriteJSON(w, http.StatusNotFound, map[string]any{"error": apiError{Code: codeNotFound, Message: "there is no such route"}})
	})
	return mux
}

// version changes when the page should be drawn again. d.mu must be held.
func (d *Dev) version() string { return d.instance + ":" + strconv.Itoa(d.changes) }

func (d *Dev) serveStatus(w http.ResponseWriter, _ *http.Request) {
	d.refresh()
	d.mu.Lock()
	status := map[string]string{"version": d.version(), "progress": d.progress}
	d.mu.Unlock()
	httpserver.WriteJSON(w, http.StatusOK, status)
}

type devView struct {
	Name, Version, Instance string
	Revision                int
	Problem                 *fault.Error // the project does not load
	Groups                  groups
	Story                   *storyView
	Missing                 string // the id that was asked for, if no Story has it
}

// view shows the Story with an id, or else the first.
func (d *Dev) view(id string, withList bool) devView {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.loaded.project
	view := devView{Name: p.Name, Version: d.version(), Instance: d.instance, Revision: d.loaded.revision, Problem: d.loaded.err}
	stale := func(r result) bool { return r.revision != p.Revision || d.loaded.err != nil }

	if id == "" {
		id = p.Stories[0].ID
	}
	if shown := p.Story(id); shown == nil {
		view.Missing = id
	} else {
		var runs []report.Run
		last, ran := d.results[id]
		if ran && d.running != id {
			runs = append(runs, last.run)
		}
		view.Story = viewStory(shown.Story, "story", runs)
		view.Story.Warnings, view.Story.Running = shown.Warnings, d.running
		view.Story.Live, view.Story.Stale = d.loaded.err == nil, len(runs) > 0 && stale(last)
	}
	if !withList {
		return view
	}
	for _, agent := range p.Agents {
		view.Groups.of(agent)
	}
	for _, s := range p.Stories {
		e := entry{ID: s.ID, Name: s.Name, URL: "/?story=" + url.QueryEscape(s.ID), Current: s.ID == id}
		if last, ran := d.results[s.ID]; ran {
			e.Verdict, e.Stale = last.run.Verdict(), stale(last)
		}
		view.Groups.add(s.Agent, e)
	}
	return view
}
