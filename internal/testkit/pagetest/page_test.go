package pagetest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func serve(t *testing.T, html string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<!doctype html>"+html)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestPageTakesRealInput(t *testing.T) {
	p := Open(t, serve(t, `<input id=name><button onclick="out.textContent = event.isTrusted + ' ' + document.querySelector('input').value">Go</button><p id=out>`))
	p.Click("#name")
	p.Type("Aé+1")
	p.Press("Tab", "Shift+Tab", "End", "Backspace", "Tab", "Enter")
	p.WaitText("#out", "true")
	if got := p.Text("#out"); got != "true Aé+" {
		t.Errorf("the page shows %q", got)
	}
	p.Phone()
	p.Dark()
	p.Wait(`matchMedia("(prefers-color-scheme: dark)").matches`)
	p.Screenshot("pagetest")
}

// recorder keeps the errors of a test that is meant to have some.
type recorder struct {
	testing.TB
	errors []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.errors = append(r.errors, fmt.Sprintf(format, args...))
}

func TestPageErrorsFailTheTest(t *testing.T) {
	Require(t)
	var r recorder
	t.Run("page", func(t *testing.T) {
		r.TB = t
		p := Open(&r, serve(t, `<script>console.error("logged"); console.error("expected"); missing()</script>`))
		p.AllowError("expected")
	})
	if got := strings.Join(r.errors, "\n"); len(r.errors) != 2 || !strings.Contains(got, "logged") || !strings.Contains(got, "missing is not defined") {
		t.Errorf("reported errors:\n%s", got)
	}
}
