package httpserver

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// guard refuses the requests that a web page could forge through its visitor's browser: those with an unknown Host
// (DNS rebinding), and those from an origin that is not allowed. It also limits the body's size and the time of each
// write.
func (l *Listener) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if !l.knownHost(hostName(r.Host)) && !l.allowedAddress(r.Host) {
			Refuse(w, r, http.StatusForbidden, "the Host header does not name this server; "+
				"connect to localhost, or admit the name with --allow-host where the command has it")
			return
		}
		switch shared := l.shareWithOrigin(w, r); {
		case !shared && !l.sameOrigin(r):
			Refuse(w, r, http.StatusForbidden, "requests from another origin are refused")
		case shared && r.Method == http.MethodOptions:
			answerPreflight(w, r)
		default:
			r.Body = limitedBody{http.MaxBytesReader(w, r.Body, l.opts.MaxBody), r.Body}
			next.ServeHTTP(timedWriter{w}, r)
		}
	})
}

// FromBrowser reports whether a person will read the answer, as a page.
func FromBrowser(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

// Refuse says why a request is not served: to a program as {"detail": reason}, and to a person as text.
func Refuse(w http.ResponseWriter, r *http.Request, status int, reason string) {
	if FromBrowser(r) {
		http.Error(w, reason, status)
		return
	}
	WriteJSON(w, status, map[string]string{"detail": reason})
}

// WriteJSON sends v as the whole response.
func WriteJSON(w http.ResponseWriter, status int, v any) {
	data, err := json.Marshal(v)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(data) // an error means that the client has gone
}

func hostName(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

func (l *Listener) knownHost(name string) bool {
	if ip := net.ParseIP(name); ip != nil && (ip.IsLoopback() || !l.Loopback()) {
		return true // DNS rebinding needs a name, and this is an IP address
	}
	return name == "localhost" || name == hostName(l.opts.Host) || l.admitted(name)
}

func (l *Listener) admitted(name string) bool {
	return slices.ContainsFunc(l.opts.AllowHosts, func(host string) bool { return name != "" && hostName(host) == name })
}

func (l *Listener) sameOrigin(r *http.Request) bool {
	if header := r.Header.Get("Origin"); header != "" {
		origin, err := url.Parse(header)
		return err == nil && (strings.EqualFold(origin.Host, r.Host) || l.admitted(hostName(origin.Host)))
	}
	// Images and scripts carry no Origin. Following a link to one of our pages is fine.
	site := r.Header.Get("Sec-Fetch-Site")
	return site != "cross-site" && site != "same-site" || r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
}

// A timedWriter gives each write its own deadline, so a client that stops reading is dropped.
type timedWriter struct{ http.ResponseWriter }

func (w timedWriter) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTimeout))
	return w.ResponseWriter.Write(p)
}

func (w timedWriter) Flush()                      { _ = http.NewResponseController(w.ResponseWriter).Flush() }
func (w timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// maxDrain is how much of an oversized body is read and thrown away. A client that is still
// sending when we answer would see a reset connection instead of the reason.
const maxDrain = 64 << 20

type limitedBody struct {
	io.ReadCloser
	whole io.Reader
}

func (b limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		_, _ = io.CopyN(io.Discard, b.whole, maxDrain)
	}
	return n, err
}
