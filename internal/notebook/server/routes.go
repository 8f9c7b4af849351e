package server

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/httpserver"
	"github.com/ethogram/ethogram/internal/notebook/web"
	"github.com/ethogram/ethogram/internal/registry"
	"github.com/ethogram/ethogram/internal/transport"
	"github.com/ethogram/ethogram/internal/version"
)

const (
	minGzipBytes = 256
	healthPath   = "/health"
)

type callerKey struct{}

func (s *Server) routes(tokens []token, log *slog.Logger) (http.Handler, error) {
	servers := map[registry.Caller]func() *mcp.Server{}
	for _, t := range append([]token{{caller: s.caller}}, tokens...) {
		servers[t.caller] = sync.OnceValue(func() *mcp.Server { return mcpServer(s.tools, t.caller, len(tokens) > 0) })
	}
	endpoint := transport.MCPHandler(func(r *http.Request) *mcp.Server {
		return servers[r.Context().Value(callerKey{}).(registry.Caller)]()
	})

	mux := http.NewServeMux()
	for _, path := range mcpPaths {
		mux.Handle(path, endpoint)
		mux.Handle(path+"/{$}", http.RedirectHandler(path, http.StatusTemporaryRedirect))
	}
	get := func(pattern string, handler http.Handler) {
		mux.Handle("GET "+pattern, handler)
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", "GET, HEAD")
			httpserver.Refuse(w, r, http.StatusMethodNotAllowed, "Method Not Allowed")
		})
	}
	started := time.Now()
	get(healthPath, answer(func() any {
		return map[string]any{"ok": true, "version": version.Number, "uptime_seconds": time.Since(started).Seconds()}
	}))
	get("/admin/version", answer(func() any {
		return map[string]any{
			"name": serverName, "version": version.Number, "scope": s.options.Scope,
			"ebony_dir": s.store.Dir(), "ebony_exists": s.store.Exists(),
		}
	}))
	get("/openapi.json", answer(func() any { return openAPI() }))
	web.Assets(mux)
	for pattern, handler := range web.Routes(s.store, s.reference) {
		get(pattern, handler)
	}
	mux.Handle("/", web.NotFound(s.store))

	compress, err := gzhttp.NewWrapper(
		gzhttp.MinSize(minGzipBytes), gzhttp.EnableZstd(false), gzhttp.ExceptContentTypes([]string{"text/event-stream"}),
	)
	if err != nil {
		return nil, err
	}
	return s.admit(tokens, log, compress(mux)), nil
}

// mcpPaths are one endpoint. The first is the original's, and is Streamable HTTP despite its name.
var mcpPaths = []string{"/sse", "/mcp"}

func answer(body func() any) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { httpserver.WriteJSON(w, http.StatusOK, body()) })
}

// admit checks the token, if the server has any, and logs the request. The log has
// no header and no query, where a secret could be.
func (s *Server) admit(tokens []token, log *slog.Logger, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		started, recorder := time.Now(), &statusWriter{w, http.StatusOK}
		caller, err := s.caller, error(nil)
		if len(tokens) > 0 && r.URL.Path != healthPath {
			caller, err = authenticate(tokens, r)
		}
		if err == nil {
			next.ServeHTTP(recorder, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
		} else {
			w.Header().Add("WWW-Authenticate", `Bearer realm="notebook"`)
			w.Header().Add("WWW-Authenticate", `Basic realm="notebook", charset="UTF-8"`)
			httpserver.Refuse(recorder, r, http.StatusUnauthorized, err.Error())
		}
		level := slog.LevelInfo
		if r.URL.Path == healthPath {
			level = slog.LevelDebug // probes would drown the rest
		}
		log.Log(r.Context(), level, "request", "method", r.Method, "path", r.URL.Path, "status", recorder.status,
			"client", caller.Name, "took", time.Since(started).Round(time.Microsecond))
	})
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Flush()                      { _ = http.NewResponseController(w.ResponseWriter).Flush() }
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
