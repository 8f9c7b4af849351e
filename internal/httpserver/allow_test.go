package httpserver

import (
	"net/http/httptest"
	"strings"
	"testing"
)

// FuzzAllowed checks that an entry which passes its check admits what it names, and no longer name.
func FuzzAllowed(f *testing.F) {
	for _, seed := range []string{"a.test", "a.test:*", "[::1]:80", "*", "https://a.test", "http://a.test/", "null", "u@a.test"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		l := &Listener{opts: Options{AllowAddresses: []string{entry}, AllowOrigins: []string{entry}}}
		if host := strings.TrimSuffix(entry, ":*"); CheckAddress(entry) == nil && (!l.allowedAddress(host) || l.allowedAddress("x"+host)) {
			t.Errorf("%q admits the wrong hosts", entry)
		}
		shared := func(origin string) bool {
			r := httptest.NewRequestWithContext(t.Context(), "GET", "/", nil)
			r.Header.Set("Origin", origin)
			return l.shareWithOrigin(httptest.NewRecorder(), r)
		}
		if CheckOrigin(entry) == nil && (!shared(entry) || shared(entry+".x") || shared("") || shared("null")) {
			t.Errorf("%q admits the wrong origins", entry)
		}
	})
}
