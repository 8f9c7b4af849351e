package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
)

//go:embed referee.js
var referee string

// A verdict is what a page says of its episode. One that never ended has no reward.
type verdict struct {
	Reward float64 `json:"reward"`
	Note   string  `json:"note"`
}

// A site serves one task, with the referee added, and collects its verdicts.
type site struct {
	*httptest.Server
	task string

	mu    sync.Mutex
	pages []verdict // one for each time that the task was served
}

func newSite(pages, task string) *site {
	s := &site{task: task}
	mux := http.NewServeMux()
	files := http.FileServer(http.Dir(pages))
	mux.Handle("/", files)
	mux.HandleFunc("GET /miniwob/"+task+".html", func(w http.ResponseWriter, _ *http.Request) {
		page, err := os.ReadFile(filepath.Join(pages, "miniwob", task+".html"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprintf(w, "%s<script data-verdict=\"/verdict/%d\">%s</script>", page, len(s.pages), referee)
		s.pages = append(s.pages, verdict{Note: "the episode did not end"})
	})
	mux.HandleFunc("POST /verdict/{page}", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		page, err := strconv.Atoi(r.PathValue("page"))
		if err != nil || page < 0 || page >= len(s.pages) || json.NewDecoder(r.Body).Decode(&s.pages[page]) != nil {
			http.Error(w, "that is no verdict", http.StatusBadRequest)
		}
	})
	s.Server = httptest.NewServer(mux)
	return s
}

func (s *site) taskURL() string { return s.URL + "/miniwob/" + s.task + ".html" }

func (s *site) verdicts() []verdict {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.pages)
}
