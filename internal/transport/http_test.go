package transport

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/httpserver"
)

func serve(t *testing.T) (listener *httpserver.Listener, stop func() error) {
	t.Helper()
	listener, err := httpserver.Listen(t.Context(), httpserver.Options{AllowHosts: []string{"Proxy.test"}, MaxBody: 1 << 10})
	if err != nil {
		t.Fatal(err)
	}
	server, mux := newServer(), http.NewServeMux()
	mux.Handle("/mcp", MCPHandler(func(*http.Request) *mcp.Server { return server }))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "page") })
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- listener.Serve(ctx, mux) }()
	return listener, func() error { cancel(); return <-ended }
}

func TestGuardsAndRefusals(t *testing.T) {
	listener, stop := serve(t)
	defer stop() //nolint:errcheck // covered below
	good := call(1, "echo")
	for _, c := range []struct {
		request, header, body string
		status                int
		want                  string
	}{
		{"GET /", "", "", 200, "page"},
		{"GET /", "Host: localhost:1", "", 200, "page"},
		{"GET /", "Host: proxy.test", "", 200, "page"},
		{"GET /", "Host: rebound.test", "", 403, "Host header"},
		{"GET /", "Origin: " + listener.URL(), "", 200, "page"},
		{"GET /", "Origin: https://proxy.test", "", 200, "page"},
		{"GET /", "Origin: http://127.0.0.1:1", "", 403, "another origin"},
		{"GET /", "Origin: null", "", 403, "another origin"},
		{"GET /", "Sec-Fetch-Site: cross-site", "", 403, "another origin"},
		{"OPTIONS /mcp", "Origin: http://other.test", "", 403, "another origin"},
		{"POST /mcp", "Origin: http://other.test", good, 403, "another origin"},
		{"POST /mcp", "", good, 200, "event: message\r\ndata: {"},
		{"POST /mcp", "Accept: application/json", "\uFEFF" + good, 200, `{"jsonrpc":"2.0","id":1,"result"`},
		{"POST /mcp", "Mcp-Session-Id: stale", good, 200, "echo done"},
		{"POST /mcp", "", `{"jsonrpc":"2.0","method":"notifications/initialized"}`, 202, ""},
		{"POST /mcp", "Accept: text/html", good, 406, "Accept"},
		{"POST /mcp", "Content-Type: text/plain", good, 400, "Content-Type"},
		{"POST /mcp", "Mcp-Protocol-Version: banana", good, 400, `"id":1,"error":{"code":-32600`},
		{"POST /mcp", "", "{", 400, "-32700"},
		{"POST /mcp", "", "", 400, "-32700"},
		{"POST /mcp", "", "[" + good + "]", 400, "-32602"},
		{"POST /mcp", "", good + strings.Repeat(" ", 20<<20), 413, `"id":1,"error":{"code":-32600,"message":"the message is larger than the limit of 1 KiB`},
		{"DELETE /mcp", "", "", 405, "POST"},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		req, _ := http.NewRequestWithContext(t.Context(), method, listener.URL()+path, strings.NewReader(c.body))
		req.Header.Set("Content-Type", "application/json")
		if name, value, _ := strings.Cut(c.header, ": "); name == "Host" {
			req.Host = value
		} else if name != "" {
			req.Header.Set(name, value)
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatalf("%s %s: %v", c.request, c.header, err)
		}
		body, _ := io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		if resp.StatusCode != c.status || !strings.Contains(string(body), c.want) {
			t.Errorf("%s, %q, %.30q: got %d %q, want %d %q", c.request, c.header, c.body, resp.StatusCode, body, c.status, c.want)
		}
	}
}

func TestAnIdleStreamOpensAtOnceAndEndsCleanlyAtShutdown(t *testing.T) {
	listener, stop := serve(t)
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, listener.URL()+"/mcp", nil)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if err := stop(); err != nil {
		t.Error(err)
	}
	if body, err := io.ReadAll(resp.Body); err != nil || !strings.HasPrefix(string(body), ": ping") {
		t.Errorf("got %q, %v", body, err)
	}
}
