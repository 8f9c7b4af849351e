// Package web serves the live view of a project's executions: the tree coloured
// by status, the blackboard, triggers and tick times, a scrubber over the
// recording, trials, and the kill switch.
//
// It reads what executions store, so it shows those of every process. The
// server renders all the markup; the script only asks for the parts again and
// recolours the nodes.
package web

import (
	"embed"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/webpage"
)

//go:embed assets/*.html assets/page.css assets/app.js
var files embed.FS

const stopReason = "someone pressed stop in the live view"

type server struct {
	site     *webpage.Site
	engine   *engine.Engine
	scrubber scrubber
}

// Handler serves the pages of the engine's default project.
// It must sit behind a listener that refuses other origins.
func Handler(e *engine.Engine) http.Handler {
	web, _ := fs.Sub(files, "assets") // embedded, so it is there
	s := &server{site: webpage.New("behavior", web, functions), engine: e}
	mux := http.NewServeMux()
	s.site.Routes(mux)
	mux.HandleFunc("GET /{$}", s.page(s.whole))
	mux.HandleFunc("GET /executions", list(s, "Executions", "executions", allExecutions))
	mux.HandleFunc("GET /executions/{id}", s.page(s.whole))
	mux.HandleFunc("GET /executions/{id}/screenshot", s.page(screenshot))
	mux.HandleFunc("GET /trials", list(s, "Trials", "trials", allTrials))
	mux.HandleFunc("GET /trials/{id}", s.page(s.trials))
	mux.HandleFunc("GET /parts", s.parts)
	mux.HandleFunc("POST /stop", s.page(stop))
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, fault.New(store.CodeNotFound, "There is no page at %s.", r.URL.Path))
	})
	return mux
}

// A query says what to show.
type query struct {
	id        string // empty for the newest live execution, else the newest
	drawnTree string // the key of the tree that the browser has already
	withList  bool
}

func readTick(r *http.Request) (int64, error) {
	text := r.FormValue("tick")
	if text == "" {
		return 0, nil
	}
	tick, err := strconv.ParseInt(text, 10, 64)
	if err != nil || tick < 1 {
		return 0, fault.New(behavior.CodeValidation, "%q is not a tick.", text).WithRemedy("Ticks are counted from 1.")
	}
	return tick, nil
}

// page returns a handler that opens the project on every request, because the database may have been created since
// the last one.
func (s *server) page(serve func(http.ResponseWriter, *http.Request, *engine.Project) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		project, err := s.engine.Existing(r.Context(), "")
		if err == nil {
			err = serve(w, r, project)
		}
		if err != nil {
			s.fail(w, err)
		}
	}
}

func (s *server) whole(w http.ResponseWriter, r *http.Request, project *engine.Project) error {
	shown, err := s.compose(r, project, query{id: r.PathValue("id"), withList: true})
	if err != nil {
		return err
	}
	title := "Executions"
	if shown.Execution != nil {
		title = shown.Execution.BehaviorName
	}
	s.site.Render(w, http.StatusOK, webpage.Page{
		Title: title, Subject: shown.Project, Nav: navigation(r.URL.Path), Template: "view", Data: shown,
	})
	return nil
}

func (s *server) parts(w http.ResponseWriter, r *http.Request) {
	var shown *screen
	project, err := s.engine.Existing(r.Context(), "")
	if err == nil {
		shown, err = s.compose(r, project, query{id: r.FormValue("id"), drawnTree: r.FormValue("tree"), withList: r.FormValue("list") != ""})
	}
	if err != nil {
		s.site.Fragment(w, statusOf(err), "problem", fault.From(err))
		return
	}
	s.site.Fragment(w, http.StatusOK, "view", shown)
}

func screenshot(w http.ResponseWriter, r *http.Request, project *engine.Project) error {
	x, err := project.Execution(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	image, mediaType, ok := project.Screenshot(x)
	if !ok {
		return fault.New(store.CodeNotFound, "No screenshot is kept for this execution.")
	}
	w.Header().Set("Content-Type", mediaType)
	_, _ = w.Write(image) // the browser may have gone
	return nil
}

// ownPath matches the addresses that the stop button may return to.
var ownPath = lazy.Regexp(`^/(executions|trials)(/[\w%-]+)?$`)

func stop(w http.ResponseWriter, r *http.Request, project *engine.Project) error {
	if err := project.Kill(r.Context(), stopReason); err != nil {
		return err
	}
	back := "/"
	if id := r.FormValue("id"); id != "" {
		back = executionURL(id)
	} else if ownPath().MatchString(r.FormValue("back")) {
		back = r.FormValue("back")
	}
	http.Redirect(w, r, back, http.StatusSeeOther)
	return nil
}

func executionURL(id string) string { return "/executions/" + url.PathEscape(id) }

func (s *server) fail(w http.ResponseWriter, err error) {
	s.site.Fail(w, statusOf(err), webpage.Page{Title: "Problem"}, err)
}

func statusOf(err error) int {
	switch fault.From(err).Code {
	case store.CodeNotFound:
		return http.StatusNotFound
	case behavior.CodeValidation:
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}
