package transport

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/httpserver"
	"github.com/ethogram/ethogram/internal/version"
)

const pingInterval = 15 * time.Second

// MCPHandler serves Streamable HTTP for the modern and the legacy protocol versions, behind a [httpserver.Listener].
// It is stateless: a call needs no initialize and no session id. serverFor runs for every request.
func MCPHandler(serverFor func(*http.Request) *mcp.Server) http.Handler {
	handler := func(plainJSON bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(serverFor, &mcp.StreamableHTTPOptions{
			Stateless: true, JSONResponse: plainJSON, PropagateRequestCancellation: true,
			DisableLocalhostProtection: true, MaxRequestBodyBytes: -1, // both are the listener's job
		})
	}
	return &endpoint{stream: handler(false), plain: handler(true)}
}

type endpoint struct{ stream, plain http.Handler }

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	protocol := r.Header.Get("Mcp-Protocol-Version")
	legacy := protocol == "" || slices.Contains(version.LegacyProtocols, protocol)
	accept := cmp.Or(strings.Join(r.Header.Values("Accept"), ","), "*/*")
	takesStream := strings.Contains(accept, "text/event-stream") || strings.Contains(accept, "*/*")
	contentType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	reject := func(status int, message string) {
		httpserver.WriteJSON(w, status, refuse(nil, jsonrpc.CodeInvalidRequest, "%s", message))
	}
	switch {
	case r.Method != http.MethodPost && (r.Method != http.MethodGet || !legacy):
		w.Header().Set("Allow", "GET, POST")
		reject(http.StatusMethodNotAllowed, "send MCP messages with POST")
	case !takesStream && (r.Method == http.MethodGet || !strings.Contains(accept, "application/json")):
		reject(http.StatusNotAcceptable, "send Accept: application/json, text/event-stream")
	case r.Method == http.MethodGet:
		idleStream(w, r)
	case contentType != "application/json":
		reject(http.StatusBadRequest, "send Content-Type: application/json")
	case takesStream:
		post(crlfWriter{w}, r, e.stream, legacy)
	default:
		post(w, r, e.plain, legacy)
	}
}

// post checks a POST request and passes it to the SDK. It refuses a bad body or version with a JSON-RPC error, where
// the SDK would use plain text.
func post(w http.ResponseWriter, r *http.Request, sdk http.Handler, legacy bool) {
	body, err := io.ReadAll(r.Body)
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		httpserver.WriteJSON(w, http.StatusRequestEntityTooLarge, tooLarge(body[:min(edge, len(body))], nil, over.Limit))
		return
	}
	body = trimFrame(body)
	message, refused := decode(body)
	if message == nil || err != nil {
		if refused == nil || err != nil {
			refused = refuse(nil, jsonrpc.CodeParseError, "the body is empty or cut short; send one JSON-RPC message")
		} else if body[0] == '[' && refused.Error.Code != jsonrpc.CodeParseError {
			refused.Error.Code = jsonrpc.CodeInvalidParams // the code that notebook clients know
		}
		httpserver.WriteJSON(w, http.StatusBadRequest, refused)
		return
	}
	// A modern request with an unknown version goes to the SDK, whose answer lists the supported versions.
	modern := r.Header.Get("Mcp-Protocol-Version") == version.ModernProtocol
	if call, ok := message.(*jsonrpc.Request); ok && call.IsCall() && !legacy && !modern && !namesItsVersion(call) {
		id, _ := json.Marshal(call.ID.Raw())
		httpserver.WriteJSON(w, http.StatusBadRequest, refuse(id, jsonrpc.CodeInvalidRequest, "unknown MCP-Protocol-Version; use %s, %s",
			version.ModernProtocol, strings.Join(version.LegacyProtocols, ", ")))
		return
	}
	r = r.Clone(r.Context())
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.Header.Set("Accept", "application/json, text/event-stream")
	sdk.ServeHTTP(w, r)
}

// idleStream answers a legacy client's GET. It sends only pings, because a stateless server has nothing to push.
func idleStream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache, no-transform")
	ping := time.NewTicker(pingInterval)
	defer ping.Stop()
	for {
		if _, err := io.WriteString(w, ": ping\r\n\r\n"); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-ping.C:
		case <-r.Context().Done():
			return
		case <-httpserver.Closing(r):
			return
		}
	}
}

// A crlfWriter ends each line of an event stream with CRLF. ebony-enriching does so, and some of its clients split on
// CRLF. Messages are compact JSON, so no newline is inside a message.
type crlfWriter struct{ http.ResponseWriter }

func (w crlfWriter) Write(p []byte) (int, error) {
	if _, err := w.ResponseWriter.Write(bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n"))); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w crlfWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
