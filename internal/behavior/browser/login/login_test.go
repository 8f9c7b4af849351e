package login

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const saved = `{"cookies": [{"name": "sid", "value": "1", "domain": "a.test", "path": "/", "expires": -1, "sameSite": "Lax"},
	{"name": "typed", "value": "x-hunter2", "domain": "a.test", "path": "/"}],
	"origins": [{"origin": "https://a.test", "localStorage": [{"name": "last", "value": "hunter2"}], "indexedDB": [7]}]}`

func TestWriteKeepsWhatItDoesNotUseAndNoSecret(t *testing.T) {
	state, err := Parse(saved)
	if err != nil {
		t.Fatal(err)
	}
	state.SetLocalStorage("https://b.test", []Item{{"theme", "dark"}})
	state.SetLocalStorage("https://c.test", nil)
	path := filepath.Join(t.TempDir(), "auth", "state.json")
	if err := state.Without(func(text string) bool { return strings.Contains(text, "hunter2") }).Write(path); err != nil {
		t.Fatal(err)
	}
	got, err := Read(path)
	if err != nil || len(got.Origins) != 2 || !strings.Contains(string(got.Origins[0].IndexedDB), "7") {
		t.Fatalf("Read = %+v, %v", got, err)
	}
	want := State{state.Cookies[:1], []Origin{{"https://a.test", []Item{}, got.Origins[0].IndexedDB}, state.Origins[1]}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file's mode is %v", info.Mode())
	}
}

func TestParseRefusesAnyOtherFile(t *testing.T) {
	for text, want := range map[string]string{
		`{"name": "my-package"}`:       "fields other than",
		"{\n\"cookies\": [,]}":         "line 2 is not JSON",
		`[]`:                           "the whole has the wrong type",
		`{"cookies": [{"value": 5}]}`:  "value has the wrong type",
		`{"cookies": [{"name": "a"}]}`: `cookies[0] needs "domain"`,
		`{"origins": [{"origin": "http://a/x?y=1"}]}`: "origins[0].origin is not an origin",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%s) = %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(saved)
	f.Add(`{"origins": [null], "cookies": null`)
	f.Fuzz(func(t *testing.T, text string) {
		if state, err := Parse(text); err == nil && len(state.Without(nil).Cookies) != len(state.Cookies) {
			t.Error("a cookie was lost")
		}
	})
}
