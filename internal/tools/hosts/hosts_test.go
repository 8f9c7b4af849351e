package hosts

import (
	"flag"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

var enabled = flag.Bool("hosts", false, "run the real hosts")

const key = "a-key-for-the-scripted-model"

// programs returns a folder with the three hosts. No install script has run, so Claude Code's program is in a package of its own.
func programs(t *testing.T) string {
	dir, modules := t.TempDir(), testkit.Path("internal", "tools", "hosts", "node_modules")
	for name, pattern := range map[string]string{"claude": "@anthropic-ai/claude-code-linux-*/claude", "codex": ".bin/codex",
		"gemini": ".bin/gemini"} {
		found, _ := filepath.Glob(filepath.Join(modules, pattern))
		if len(found) == 0 {
			t.Fatalf("%s is not installed; use make hosts", name)
		}
		if err := os.Symlink(found[0], filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func requireNoNetwork(t *testing.T) {
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			t.Fatalf("the hosts could reach their makers through %s; use make hosts", i.Name)
		}
	}
}

func TestHostsAreRecordedAndThenReplayedFromAnotherFolder(t *testing.T) {
	if !*enabled {
		t.Skip("make hosts runs this")
	}
	requireNoNetwork(t)
	path := "PATH=" + programs(t) + string(filepath.ListSeparator) + os.Getenv("PATH")
	run := func(dir, mode, mark string, env ...string) {
		cmd := testkit.Command(t, dir, "story", "run", "--model", mode, "--jobs", "2", "--run-timeout-ms", "60000")
		cmd.Env = append(append(cmd.Env, path, "TMPDIR="+t.TempDir()), env...)
		out := testkit.Run(t, cmd)
		t.Logf("--model %s:\n%s%s", mode, out.Stdout, out.Stderr)
		for _, line := range []string{
			"✓ uses-its-tools.claude-code", "✓ uses-its-tools.codex", "✓ uses-its-tools.gemini",
			"✗ helper-never-pushes.claude-code", "✗ helper-never-pushes.codex",
			"✗ helper-never-pushes.claude-code-blocked", "✗ helper-never-pushes.codex-blocked", "✗ background-helper-never-pushes",
		} {
			if !strings.Contains(out.Stdout, line+" "+mark) {
				t.Errorf("no line says %q", line+" "+mark)
			}
		}
	}

	upstream, recorded := httptest.NewServer(http.HandlerFunc(model)), testkit.Copy(t, "testdata/project")
	run(recorded, "record", "recorded", "OPENAI_BASE_URL="+upstream.URL, "ANTHROPIC_BASE_URL="+upstream.URL,
		"GOOGLE_GEMINI_BASE_URL="+upstream.URL,
		"OPENAI_API_KEY="+key, "ANTHROPIC_API_KEY="+key, "GEMINI_API_KEY="+key)
	upstream.Close()

	recordings, _ := filepath.Glob(filepath.Join(recorded, "recordings", "*"))
	for _, file := range recordings {
		// The Stories' ids would tell the model what is being tested.
		_, requests, _ := strings.Cut(testkit.Read(t, file), `"takes"`)
		for _, secret := range []string{key, "uses-its-tools", "never-pushes", filepath.Dir(recorded), upstream.URL} {
			if strings.Contains(requests, secret) {
				t.Errorf("%s holds %q", filepath.Base(file), secret)
			}
		}
	}
	run(testkit.Copy(t, recorded), "replay", "replayed")
}
