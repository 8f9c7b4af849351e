package browser_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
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
