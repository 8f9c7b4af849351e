package cli

import (
	"flag"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	behaviorserver "github.com/ethogram/ethogram/internal/behavior/server"
	"github.com/ethogram/ethogram/internal/httpserver"
	"github.com/ethogram/ethogram/internal/story/runner"
	storyserver "github.com/ethogram/ethogram/internal/story/server"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/transport"
	"github.com/ethogram/ethogram/internal/version"
)

var conformanceNode = flag.String("conformance", "", "run the official conformance suite with this Node, of version 22 or later")

// The scenarios that need no fixture tools, by protocol version: those about any server,
// and those about HTTP, which only the notebook serves.
var (
	anyServer = map[string][]string{
		"2025-11-25": {"tools-list", "server-initialize", "ping", "logging-set-level"},
		"2026-07-28": {"tools-list", "caching", "input-required-result-unsupported-methods"},
	}
	httpServer = map[string][]string{
		"2025-11-25": {"dns-rebinding-protection", "server-sse-multiple-streams", "server-session-lifecycle"},
		"2026-07-28": {"dns-rebinding-protection", "server-sse-multiple-streams", "http-header-validation", "server-stateless"},
	}
)

// The checks that the notebook is expected to fail, by scenario.
var notebookExceptions = map[string][]string{
	// These call tools that only the suite's own server has.
	"server-stateless": {"sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400"},
	// It has neither prompts nor resources, and says so with -32601 as the original does.
	"caching": {"sep-2549-prompts-list-caching-hints", "sep-2549-resources-list-caching-hints", "sep-2549-resources-templates-list-caching-hints"},
}

// The suite speaks only HTTP, so the two stdio servers are put behind the same listener for it.
func TestConformance(t *testing.T) {
	if *conformanceNode == "" {
		t.Skip("run with make conformance")
	}
	dir := t.TempDir()
	runtime, err := (&behaviorScope{dir: dir}).engine()
	if err != nil {
		t.Fatal(err)
	}
	defer closeEngine(runtime)
	story, behavior := overHTTP(t, storyserver.New(runner.New(dir, runner.Options{}))), overHTTP(t, behaviorserver.New(runtime))
	notebook, _ := testkit.Listening(t, testkit.Command(t, dir, "notebook", "serve", "--dir", dir, "--port", "0"))
	for protocol, common := range anyServer {
		withResources := slices.Concat(common, []string{"resources-list", "prompts-list"})
		if protocol == version.ModernProtocol {
			withResources = append(withResources, "sep-2164-resource-not-found")
		}
		conform(t, "story", story, protocol, slices.Concat(withResources, []string{"completion-complete"}), nil)
		conform(t, "behavior", behavior, protocol, withResources, nil)
		conform(t, "notebook", notebook+"/mcp", protocol, slices.Concat(common, httpServer[protocol]), notebookExceptions)
	}
}

func conform(t *testing.T, server, url, protocol string, scenarios []string, exceptions map[string][]string) {
	for _, scenario := range scenarios {
		t.Run(server+"/"+protocol+"/"+scenario, func(t *testing.T) {
			cmd := exec.Command(*conformanceNode, testkit.Path("internal", "tools", "node_modules", ".bin", "conformance"),
				"server", "--url", url, "--scenario", scenario, "--spec-version", protocol)
			cmd.Dir = t.TempDir()
			if checks := exceptions[scenario]; checks != nil {
				entry := "\n  - " + scenario + ":"
				testkit.Write(t, cmd.Dir, map[string]string{"expected.yml": "server:" + entry + strings.Join(checks, entry)})
				cmd.Args = append(cmd.Args, "--expected-failures", "expected.yml")
			}
			out := testkit.Run(t, cmd)
			if out.Code != 0 {
				t.Fatalf("%s%s", out.Stdout, out.Stderr)
			}
			t.Log(regexp.MustCompile(`Passed: .*`).FindString(out.Stdout))
		})
	}
}

func overHTTP(t *testing.T, server *mcp.Server) string {
	t.Helper()
	listener, err := httpserver.Listen(t.Context(), httpserver.Options{})
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = listener.Serve(t.Context(), transport.MCPHandler(func(*http.Request) *mcp.Server { return server }))
	}()
	return listener.URL()
}
