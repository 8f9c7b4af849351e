// Package web shows a notebook to people. It only reads, and it runs no script:
// every view is a URL, and everything from the notebook is shown as text.
package web

import (
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"net/http"
	"path/filepath"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/httpserver"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/webpage"
)

//go:embed assets
var embedded embed.FS

var site = func() *webpage.Site {
	files, _ := fs.Sub(embedded, "assets") // the name is valid
	return webpage.New("notebook", files, functions)
}()

// Assets adds the stylesheet to mux.
func Assets(mux *http.ServeMux) { site.Routes(mux) }

var sections = []webpage.Link{
	{Label: "Overview", URL: "/"},
	{Label: "Proposals", URL: "/proposals"},
	{Label: "Compare", URL: "/compare"},
	{Label: "Gaps", URL: "/gaps"},
	{Label: "Search", URL: "/search"},
	{Label: "API", URL: "/docs"},
}

// A view gathers what one template shows. It may return a title more exact than its section's.
type view func(*http.Request) (title string, data any, err error)

type pages struct {
	store *store.Store
}

// Routes returns the pages by their [http.ServeMux] patterns, which name no method.
func Routes(s *store.Store, reference func() Reference) map[string]http.Handler {
	p := pages{s}
	docs := p.handler("API", "docs", func(*http.Request) (string, any, error) { return "", reference().describe(), nil })
	return map[string]http.Handler{
		"/{$}":             p.handler("Overview", "overview", p.overview),
		"/proposals":       p.handler("Proposals", "proposals", p.proposals),
		"/proposals/{id}":  p.handler("Proposals", "dossier", p.dossier),
		"/compare":         p.handler("Compare", "compare", p.compare),
		"/files/{path...}": p.handler("", "file", p.file),
		"/gaps":            p.handler("Gaps", "gaps", p.gaps),
		"/answers/{name}":  p.handler("Gaps", "answer", p.answer),
		"/search":          p.handler("Search", "search", p.search),
		"/docs":            docs,
		"/redoc":           docs,
	}
}

// NotFound answers for every other address: with a page to a browser, and with JSON to a program.
func NotFound(s *store.Store) http.Handler {
	page := pages{s}.handler("", "", func(r *http.Request) (string, any, error) {
		return "Not found", nil, fault.New(notebook.CodeNotFound, "There is no page at %.300s", r.URL.Path).WithRemedy("Try the search.")
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if httpserver.FromBrowser(r) {
			page.ServeHTTP(w, r)
		} else {
			httpserver.Refuse(w, r, http.StatusNotFound, "Not Found")
		}
	})
}

var failureStatuses = map[string]int{
	notebook.CodeNotFound:        http.StatusNotFound,
	notebook.CodeNotInitialized:  http.StatusNotFound,
	notebook.CodeAmbiguousID:     http.StatusConflict,
	notebook.CodeParseError:      http.StatusUnprocessableEntity,
	notebook.CodeInvalidValue:    http.StatusBadRequest,
	notebook.CodeMissingArgument: http.StatusBadRequest,
	notebook.CodeTooLarge:        http.StatusBadRequest,
}

func (p pages) handler(section, template string, show view) http.Handler {
	nav := make([]webpage.Link, len(sections))
	for i, link := range sections {
		link.Current = link.Label == section
		nav[i] = link
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		title, data, err := show(r)
		page := webpage.Page{Title: cmp.Or(title, section), Subject: filepath.Base(p.store.Dir()), Nav: nav, Template: template, Data: data}
		if err == nil {
			site.Render(w, http.StatusOK, page)
			return
		}
		if to, moved := errors.AsType[redirect](err); moved {
			http.Redirect(w, r, string(to), http.StatusFound)
			return
		}
		failure := fault.From(err)
		copies, _ := failure.Fields["matches"].([]string)
		for _, file := range copies {
			failure = failure.WithProblems(fault.Problem{Cause: file})
		}
		site.Fail(w, cmp.Or(failureStatuses[failure.Code], http.StatusInternalServerError), page, failure)
	})
}
