package browser_test

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

// A stage serves testdata/scenes from three origins, and has a project that allows the first two.
type stage struct {
	t                     *testing.T
	dir                   string
	home, other, stranger string
	mux                   *http.ServeMux
}

func newStage(t *testing.T) *stage {
	t.Helper()
	pagetest.Require(t)
	s := &stage{t: t, mux: http.NewServeMux()}
	for _, origin := range []*string{&s.home, &s.other, &s.stranger} {
		server := httptest.NewServer(s.mux)
		t.Cleanup(server.Close)
		*origin = server.URL
	}
	s.other = strings.Replace(s.other, "127.0.0.1", "localhost", 1) // another site, and so another process
	origins := strings.NewReplacer("{{other}}", s.other, "{{stranger}}", s.stranger)
	s.mux.HandleFunc("/{page}", func(w http.ResponseWriter, r *http.Request) {
		page, _ := os.ReadFile(filepath.Join("testdata", "scenes", r.PathValue("page")))
		fmt.Fprint(w, origins.Replace(string(page)))
	})
	s.dir = testkit.Write(t, t.TempDir(), map[string]string{
		".behavior-mcp.json": fmt.Sprintf(`{"allowlistOrigins": [%q, %q]}`, s.home, s.other), "a.txt": "1", "docs/b.txt": "22",
	})
	return s
}

func (s *stage) run(env []string, args ...string) testkit.Outcome {
	s.t.Helper()
	cmd := testkit.Command(s.t, s.dir, append(append([]string{"behavior"}, args...), "--root", s.dir)...)
	cmd.Env = append(cmd.Env, env...)
	return testkit.Run(s.t, cmd)
}

// play runs a scene's tree on its page, and then replays the run. It returns what was printed.
func (s *stage) play(scene string, env []string, flags ...string) string {
	s.t.Helper()
	tree := testkit.Path("internal", "behavior", "browser", "testdata", "scenes", scene+".yaml")
	played := s.run(env, append([]string{"play", tree, "--once", "--json", "--url", s.home + "/" + scene + ".html"}, flags...)...)
	var status struct{ ID string }
	if err := json.Unmarshal([]byte(played.Stdout), &status); err != nil || played.Code != 0 {
		s.t.Fatalf("exit code %d:\n%s%s", played.Code, played.Stdout, played.Stderr)
	}
	if replayed := s.run(nil, "replay", status.ID); replayed.Code != 0 {
		s.t.Errorf("the replay:\n%s%s", replayed.Stdout, replayed.Stderr)
	}
	return played.Stdout + played.Stderr
}

// Each scene's tree says with expect what must be true.
func TestScenesPlayOnBothClocksAndReplay(t *testing.T) {
	t.Parallel()
	for scene, sensors := range map[string][]string{
		"form":    {`rows=read:{"selector": "role=row", "what": "count"}`, "first=read:td"},
		"pointer": {"state=state"},
		"frames":  {"count=read:#other >>> #count"},
		"tabs":    {"held=down.size"},
	} {
		for _, clock := range []string{"real", "stepped"} {
			t.Run(scene+"/"+clock, func(t *testing.T) {
				s := newStage(t)
				if scene == "frames" {
					config := fmt.Sprintf(`{"allowlistOrigins": [%q, %q], "deniedSelectors": ["#other >>> text=Buy now"]}`, s.home, s.other)
					testkit.Write(t, s.dir, map[string]string{".behavior-mcp.json": config})
				}
				flags := []string{"--clock", clock, "--viewport", "800x600", "--sensor", "log=log"}
				for _, sensor := range sensors {
					flags = append(flags, "--sensor", sensor)
				}
				s.play(scene, nil, flags...)
			})
		}
	}
}

func TestLoginOutlastsTheRunAndThePasswordDoesNot(t *testing.T) {
	t.Parallel()
	const password = "correct h0rse&battery"
	s := newStage(t)
	var logins, uploads atomic.Int32
	s.mux.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("password") == password {
			logins.Add(1)
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "yes", HttpOnly: true})
		}
		http.Redirect(w, r, "/site.html", http.StatusSeeOther)
	})
	s.mux.HandleFunc("GET /me", func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie("session"); err != nil {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	s.mux.HandleFunc("POST /store", func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) == "22" {
			uploads.Add(1)
		}
	})
	written := map[string]string{}
	for _, clock := range []string{"real", "stepped"} {
		written["the output on the "+clock+" clock"] = s.play("site", []string{"SITE_PASSWORD=" + password}, "--clock", clock,
			"--secret", "password=SITE_PASSWORD", "--storage", "auth/state.json", "--dialogs", "accept", "--tabs", "follow")
	}
	if logins.Load() != 1 || uploads.Load() != 2 {
		t.Errorf("two runs made %d logins and %d uploads, want 1 and 2", logins.Load(), uploads.Load())
	}
	err := filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			written[path] = testkit.Read(t, path)
		}
		return err
	})
	if state := written[filepath.Join(s.dir, "auth", "state.json")]; err != nil || !strings.Contains(state, `"httpOnly": true`) {
		t.Fatalf("the saved login is %q: %v", state, err)
	}
	for name, content := range written {
		if strings.Contains(content, "h0rse") {
			t.Errorf("%s has the password", name)
		}
	}
}

func TestDeclaredSensorsAndTryNeedNoJavaScript(t *testing.T) {
	t.Parallel()
	s := newServer(t, `{"allowSensors": false}`)
	s.register("idle", `{"type": "action", "name": "idle"}`)
	url := serve(t, `<p>7</p><script>document.cookie = "a=b"</script>`)
	testkit.Write(t, s.dir, map[string]string{"package.json": `{"name": "mine"}`})
	for storage, want := range map[string]string{
		"../login.json": "inside the project", ".behavior-mcp.json": "inside the project", "package.json": "as a saved login",
	} {
		refused := s.try("load_behavior", "load", params{"behavior_name": "idle", "target": params{"url": url, "storage": storage}})
		if !refused.IsError || !strings.Contains(refused.Text(), want) {
			t.Errorf("the storage %s: %s", storage, refused.Text())
		}
	}
	sensors := params{"text": "read:p", "n": params{"selector": "p", "what": "count"}}
	id := s.load("idle", params{"url": url, "storage": "new/login.json", "sensors": sensors})
	testkit.Eventually(t, "the sensors are read", func() bool { return s.board(id).Get("text") == "7" && s.board(id).Get("n") == 1.0 })
	tried := s.call("set_parameters", "try", params{"selector": "text=7"})
	if tried.Get("value") != "7" || tried.Get("matches.0.selector") != "p" {
		t.Errorf("try: %s", tried.Text())
	}
	tried = s.try("set_parameters", "try", params{"sensor": "1 + 1"})
	if !tried.IsError || !strings.Contains(tried.Text(), "allowSensors") {
		t.Errorf("try with JavaScript: %s", tried.Text())
	}
	s.call("load_behavior", "unload", params{"execution_id": id})
	if saved := testkit.Read(t, s.dir, "new", "login.json"); !strings.Contains(saved, `"value": "b"`) {
		t.Errorf("the saved login is %s", saved)
	}
}
