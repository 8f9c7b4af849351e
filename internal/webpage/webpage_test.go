package webpage

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
)

var site = New("test", fstest.MapFS{"a.html": {Data: []byte(`{{define "a"}}<p>{{.}}</p>{{end}}`)}, "app.js": {Data: []byte("1 < 2")}}, nil)

func TestUsersTextStaysTextUnderAStrictPolicy(t *testing.T) {
	const hostile = "<script>x</script>"
	page := Page{Title: hostile, Subject: hostile, Nav: []Link{{Label: hostile, URL: "javascript:x"}}, Template: "a", Data: hostile}
	shown, failed := httptest.NewRecorder(), httptest.NewRecorder()
	site.Render(shown, http.StatusOK, page)
	site.Fail(failed, http.StatusNotFound, page, errors.New(hostile))
	for _, w := range []*httptest.ResponseRecorder{shown, failed} {
		if body := w.Body.String(); strings.Contains(body, hostile) || strings.Contains(body, "javascript:") || strings.Count(body, "&lt;script&gt;") != 4 {
			t.Errorf("got %s", body)
		}
		if got := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(got, "default-src 'none'") || strings.Contains(got, "unsafe") {
			t.Errorf("the policy is %q", got)
		}
	}
}

func TestAStandalonePageCarriesItsOwnAssets(t *testing.T) {
	var out strings.Builder
	if err := site.Standalone(&out, Page{Template: "a"}); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); !strings.Contains(got, frameCSS) || !strings.Contains(got, ">1 < 2</script>") || strings.Contains(got, `="/`) {
		t.Errorf("got %s", got)
	}
}
