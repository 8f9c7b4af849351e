package cli

import (
	"flag"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	behaviorserver "github.com/ethogram/ethogram/internal/behavior/server"
	"github.com/ethogram/ethogram/internal/story/runner"
	storyserver "github.com/ethogram/ethogram/internal/story/server"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/transport"
)

var conformanceNode = flag.String("conformance", "", "run the official conformance suite with this Node, of version 22 or later")

// The scenarios that need no fixture tools, by protocol version.
var scenarios = map[string][]string{
	"2025-11-25": {"server-initialize", "ping", "logging-set-level", "server-session-lifecycle"},
	"2026-07-28": {"caching", "http-header-validation", "sep-2164-resource-not-found", "input-required-result-unsupported-methods", "server-stateless"},
}

// These checks of server-stateless call tools that only the suite's own server has.
const needFixture = `server:
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  - server-stateless:sep-2575-server-no-log-without-loglevel
`

// The suite speaks only HTTP, so the two stdio servers are put behind the notebook's listener.
func TestConformance(t *testing.T) {
	if *conformanceNode == "" {
		t.Skip("run with make conformance")
	}
	dir := testkit.Write(t, t.TempDir(), map[string]string{"expected.yml": needFixture})
	runtime, err := (&behaviorScope{dir: dir}).engine()
	if err != nil {
		t.Fatal(err)
	}
	defer closeEngine(runtime)
	notebook, _ := testkit.Listening(t, testkit.Command(t, dir, "notebook", "serve", "--dir", dir, "--port", "0"))
	for _, s := range []struct {
		name, url string
		features  []string
	}{
		{"story", overHTTP(t, storyserver.New(runner.New(dir, runner.Options{}))), []string{"resources-list", "prompts-list", "completion-complete"}},
		{"behavior", overHTTP(t, behaviorserver.New(runtime)), []string{"resources-list", "prompts-list"}},
		{"notebook", notebook + "/mcp", nil},
	} {
		for protocol, own := range scenarios {
			for _, scenario := range slices.Concat([]string{"tools-list", "dns-rebinding-protection", "server-sse-multiple-streams"}, s.features, own) {
				if scenario == "sep-2164-resource-not-found" && s.features == nil {
					continue // it has no resources
				}
				t.Run(s.name+"/"+protocol+"/"+scenario, func(t *testing.T) {
					cmd := exec.Command(*conformanceNode, testkit.Path("internal", "tools", "node_modules", ".bin", "conformance"), "server",
						"--url", s.url, "--scenario", scenario, "--spec-version", protocol, "--expected-failures", filepath.Join(dir, "expected.yml"))
					cmd.Dir = t.TempDir()
					out := testkit.Run(t, cmd)
					if out.Code != 0 {
						t.Fatalf("%s%s", out.Stdout, out.Stderr)
					}
					t.Log(regexp.MustCompile(`Passed: .*`).FindString(out.Stdout))
				})
			}
		}
	}
}

func overHTTP(t *testing.T, server *mcp.Server) string {
	t.Helper()
	listener, err := transport.Listen(t.Context(), transport.HTTPOptions{})
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = listener.Serve(t.Context(), transport.MCPHandler(func(*http.Request) *mcp.Server { return server }))
	}()
	return listener.URL()
}
