package httpserver

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// CheckAddress says why text cannot be one of [Options.AllowAddresses], or returns nil.
func CheckAddress(text string) error {
	host := strings.TrimSuffix(text, ":*")
	if u, err := url.Parse("//" + host); err != nil || u.Host != host || u.Hostname() == "" || strings.Contains(host, "*") {
		return fmt.Errorf("%q is not a host: write it like example.com, example.com:8443 or, for any port, example.com:*", text)
	}
	return nil
}

// CheckOrigin says why text cannot be one of [Options.AllowOrigins], or returns nil.
func CheckOrigin(text string) error {
	if u, err := url.Parse(text); err != nil || u.Host == "" || !strings.EqualFold(u.Scheme+"://"+u.Host, text) ||
		strings.Contains(text, "*") {
		return fmt.Errorf("%q is not an origin: write it like https://app.example.com or http://localhost:3000, with no path or *", text)
	}
	return nil
}

func (l *Listener) allowedAddress(header string) bool {
	return slices.ContainsFunc(l.opts.AllowAddresses, func(address string) bool {
		if host, anyPort := strings.CutSuffix(address, ":*"); anyPort {
			return hostName(host) == hostName(header)
		}
		return strings.EqualFold(address, header)
	})
}

// shareWithOrigin reports whether the request comes from an allowed origin. If so, it sets the CORS headers that let
// the page read the answer. The page must send its own token, because the headers do not allow the browser's stored
// credentials.
func (l *Listener) shareWithOrigin(w http.ResponseWriter, r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if !slices.ContainsFunc(l.opts.AllowOrigins, func(allowed string) bool { return strings.EqualFold(allowed, origin) }) {
		return false
	}
	w.Header().Set("Access-Control-Allow-Origin", origin)
	w.Header().Add("Vary", "Origin")
	return true
}

// answerPreflight allows the method and headers that a CORS preflight request asks for. Browsers send no token with a
// preflight request.
func answerPreflight(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Methods", r.Header.Get("Access-Control-Request-Method"))
	w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.WriteHeader(http.StatusNoContent)
}
