package web

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/webpage"
)

// listRows is the length of one page of a list.
const listRows = 100

// A surround holds what every page shows: the kill switch's state and its button.
type surround struct {
	Project string
	Latched *fault.Error
	Back    string // where the button returns to
}

func surroundOf(project *engine.Project, back string) surround {
	around := surround{Project: project.Slug, Back: back}
	if err := project.Latched(); err != nil {
		around.Latched = fault.From(err)
	}
	return around
}

func navigation(current string) []webpage.Link {
	links := []webpage.Link{{Label: "Latest", URL: "/"}, {Label: "Executions", URL: "/executions"}, {Label: "Trials", URL: "/trials"}}
	for i := range links {
		links[i].Current = links[i].URL == current
	}
	return links
}

// A listing is one page of a list.
type listing[T any] struct {
	surround
	Rows         []T
	Newer, Older string // the addresses of the pages beside it, if there are any
}

func list[T any](s *server, title, template string, fetch func(*http.Request, *engine.Project, store.Range) ([]T, error)) http.HandlerFunc {
	return s.page(func(w http.ResponseWriter, r *http.Request, project *engine.Project) (err error) {
		offset := 0
		if text := r.FormValue("offset"); text != "" {
			if offset, err = strconv.Atoi(text); err != nil || offset < 0 {
				return fault.New(behavior.CodeValidation, "%q is not a place in the list.", text).WithRemedy("Places are counted from 0.")
			}
		}
		shown := listing[T]{surround: surroundOf(project, r.URL.Path)}
		if shown.Rows, err = fetch(r, project, store.Range{Limit: listRows + 1, Offset: offset}); err != nil {
			return err
		}
		if offset > 0 {
			shown.Newer = fmt.Sprintf("%s?offset=%d", r.URL.Path, max(offset-listRows, 0))
		}
		if len(shown.Rows) > listRows {
			shown.Rows, shown.Older = shown.Rows[:listRows], fmt.Sprintf("%s?offset=%d", r.URL.Path, offset+listRows)
		}
		s.site.Render(w, http.StatusOK, webpage.Page{
			Title: title, Subject: project.Slug, Nav: navigation(r.URL.Path), Template: template, Data: shown,
		})
		return nil
	})
}

func allExecutions(r *http.Request, project *engine.Project, part store.Range) ([]store.Execution, error) {
	return project.Executions(r.Context(), "", part)
}

func allTrials(r *http.Request, project *engine.Project, part store.Range) ([]store.Trials, error) {
	return project.Stored().ListTrials(r.Context(), part)
}
