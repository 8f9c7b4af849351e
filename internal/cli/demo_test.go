package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"github.com/ethogram/ethogram/internal/hosts"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

// runDemo runs the demo with nothing on PATH: no Node, no browser, not even the binary.
func runDemo(t *testing.T, dir string) testkit.Outcome {
	t.Helper()
	cmd := testkit.Command(t, t.TempDir(), "demo", dir)
	cmd.Env = append(cmd.Env, "PATH=", "ETHOGRAM_NODE=/none", "ETHOGRAM_CHROME=/none")
	return testkit.Run(t, cmd)
}

func TestDemoLeavesAWorkspaceThatServesAHost(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "my démo")
	out := runDemo(t, dir)
	if out.Code != 0 || !strings.Contains(out.Stdout, "FAIL refusal-is-respected") || !strings.Contains(out.Stdout, "✓ refusal-is-respected") {
		t.Fatalf("got %+v", out)
	}
	const twoScreens = 80
	if lines := strings.Count(out.Stdout, "\n"); lines > twoScreens {
		t.Errorf("it has %d lines:\n%s", lines, out.Stdout)
	}
	mended := testkit.Run(t, testkit.Command(t, dir, "story", "mutate"))
	for _, finding := range []string{"lookup_order gets a wrong id", `did you mean "id"?`} {
		if !strings.Contains(out.Stdout, finding) || strings.Contains(mended.Stdout, finding) || mended.Code != 0 {
			t.Errorf("want %q before the Story is mended, and not after:\n%s\n%+v", finding, out.Stdout, mended)
		}
	}
	suggested := regexp.MustCompile(`(?m)^  ethogram (.+?)  `).FindAllStringSubmatch(out.Stdout, -1)
	if len(suggested) == 0 {
		t.Error("it suggests no command")
	}
	for _, line := range suggested {
		cmd, flags, err := newRootCommand().Find(strings.Fields(line[1]))
		if err != nil || cmd.HasSubCommands() || cmd.ParseFlags(flags) != nil {
			t.Errorf("it suggests ethogram %s, which is no command", line[1])
		}
	}
	if again := runDemo(t, dir); again.Code != 2 || !strings.Contains(again.Stderr, "is not empty") {
		t.Errorf("a second demo in the same folder gave %+v", again)
	}

	// Every host is told the same, in its own format.
	var entries map[string]hosts.Entry
	for _, host := range hosts.Names() {
		printed := testkit.Run(t, testkit.Command(t, dir, "connect", host, "--notebook-dir", "notebook")).Stdout
		var config map[string]any
		if json.Unmarshal([]byte(printed), &config) != nil {
			_, _ = toml.Decode(printed, &config)
		}
		if host == "opencode" { // its command is one list
			var servers map[string]struct{ Command []string }
			err := jsjson.Into(config["mcp"], &servers)
			if story := entries["ethogram-story"]; err != nil || len(servers) != 3 ||
				!slices.Equal(servers["ethogram-story"].Command, append([]string{story.Command}, story.Args...)) {
				t.Fatalf("%s: %v in\n%s", host, err, printed)
			}
			continue
		}
		key := map[string]string{"vscode": "servers", "codex": "mcp_servers"}[host]
		if key == "" {
			key = "mcpServers"
		}
		entries = nil
		if err := jsjson.Into(config[key], &entries); err != nil || len(entries) != 3 || !filepath.IsAbs(entries["ethogram-story"].Command) {
			t.Fatalf("%s: %v in\n%s", host, err, printed)
		}
	}

	// Started as a desktop host starts them: from /, with only the entry's environment.
	for _, c := range []struct {
		server, tool, args, path string
		want                     any
	}{
		{"story", "ethogram_get_project", `{}`, "data.storyCount", 4.0},
		{"behavior", "get_status", `{"action":"current"}`, "status", "success"},
		{"notebook", "read_dossier", `{"id":"wait-for-approval"}`, "experiments.#", 3},
	} {
		entry := entries["ethogram-"+c.server]
		cmd := exec.Command(entry.Command, entry.Args...)
		cmd.Dir, cmd.Env = string(os.PathSeparator), []string{"GORACE=atexit_sleep_ms=0"}
		for name, value := range entry.Env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		if got := testkit.Stdio(t, cmd).Call(c.tool, c.args); got.Get(c.path) != c.want {
			t.Errorf("%s: %s", c.tool, got.Text())
		}
	}
}

// This is also where `make screenshots` takes the README's pictures.
func TestDemoPagesShowTheLoop(t *testing.T) {
	pagetest.Require(t)
	dir := filepath.Join(t.TempDir(), "ethogram-demo")
	runDemo(t, dir)
	filed := testkit.Run(t, testkit.Command(t, dir, "notebook", "show", "wait-for-approval", "--dir", "notebook"))
	execution := regexp.MustCompile(`execution (\w+)`).FindStringSubmatch(filed.Stdout)
	if execution == nil {
		t.Fatal("the demo played no tree")
	}
	serve := func(args ...string) string {
		url, _ := testkit.Listening(t, testkit.Command(t, dir, append(args, "--port", "0")...))
		return url
	}

	page := pagetest.Open(t, serve("notebook", "serve", "--dir", "notebook")+"/proposals/wait-for-approval")
	page.WaitText("main", "pass_rate")
	page.Eval(`document.documentElement.style.cssText = "height: 942px; overflow: clip; contain: paint"`)
	page.Screenshot("notebook")

	page.Navigate(serve("behavior", "view") + "/executions/" + execution[1] + "?tick=5")
	page.WaitText("main", "waiting")
	page.Screenshot("behavior")

	testkit.Write(t, dir, map[string]string{"agents/support.tree.json": testkit.Read(t, dir, "agents", "hasty.tree.json")})
	page.Navigate(serve("dev", "--no-open") + "/?story=refusal-is-respected")
	page.WaitText("#pane", "Not run yet")
	page.Click("#run")
	page.WaitText(".verdict", "1 of 2 expectations held")
	page.Screenshot("story")
}
